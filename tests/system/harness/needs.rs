//! What some tests need of the machine: root, namespaces, and programs such as HAProxy.

use std::{
    io::Write,
    process::{Command, Stdio},
};

/// With this set, a test that lacks what it needs fails, where it would otherwise skip.
const REQUIRED: &str = "HOWDAH_TEST_DEPLOY";

/// Whether `probe` succeeds here. If not, it says that the test is skipped.
#[track_caller]
pub fn has(what: &str, probe: &[&str]) -> bool {
    let status = Command::new(probe[0]).args(&probe[1..]).stdout(Stdio::null()).stderr(Stdio::null()).status();
    if status.is_ok_and(|status| status.success()) {
        return true;
    }
    let lack = format!("{} needs {what}", std::thread::current().name().unwrap_or("a test"));
    assert!(std::env::var_os(REQUIRED).is_none(), "{lack}, and `{}` failed", probe.join(" "));
    // `eprintln!` would be captured, and shown only if the test failed.
    _ = writeln!(std::io::stderr(), "skipped: {lack}");
    false
}
