//! The programs that a worker needs for each type of action.

/// Each type, and the tools of which it needs one, the preferred first.
pub const NEEDS: [(&str, &[&str]); 15] = [
    ("shell", &[]),
    ("fs", &[]),
    ("email", &[]),
    ("java", &["hadoop", "java"]),
    ("map-reduce", &["hadoop"]),
    ("distcp", &["hadoop"]),
    ("pig", &["pig"]),
    ("hive", &["hive"]),
    ("hive2", &["beeline"]),
    ("sqoop", &["sqoop"]),
    ("spark", &["spark-submit"]),
    ("spark3", &["spark3-submit", "spark-submit"]),
    ("ssh", &["ssh"]),
    ("git", &["git"]),
    (crate::names::SWEEP_TYPE, &["hadoop"]),
];
