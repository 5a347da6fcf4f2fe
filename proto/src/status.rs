//! Statuses under the names that Oozie gives them.

use crate::model::{Execution, JobKind, JobStatus, NodeStatus, SlotStatus, SystemMode, Tenure};

macro_rules! oozie_names {
    ($status:ty, $prefix:literal) => {
        impl $status {
            /// Such as `RUNNING`.
            pub fn name(self) -> &'static str {
                self.as_str_name().trim_start_matches($prefix)
            }

            /// The inverse of [`Self::name`].
            pub fn from_name(name: &str) -> Option<Self> {
                Self::from_str_name(&format!("{}{name}", $prefix)).filter(|status| *status != Self::Unspecified)
            }
        }

        impl std::fmt::Display for $status {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(self.name())
            }
        }
    };
}

oozie_names!(JobStatus, "JOB_STATUS_");
oozie_names!(NodeStatus, "NODE_STATUS_");
oozie_names!(SlotStatus, "SLOT_STATUS_");
oozie_names!(Execution, "EXECUTION_");

impl JobKind {
    /// Such as `workflow`.
    pub fn noun(self) -> String {
        self.as_str_name().trim_start_matches("JOB_KIND_").to_ascii_lowercase()
    }
}

impl SystemMode {
    pub const ALL: [Self; 3] = [Self::Normal, Self::Nowebservice, Self::Safemode];

    /// Such as `NORMAL`.
    pub fn name(self) -> &'static str {
        self.as_str_name().trim_start_matches("SYSTEM_MODE_")
    }
}

impl JobStatus {
    pub fn is_suspended(self) -> bool {
        matches!(self, Self::Suspended | Self::Prepsuspended | Self::Suspendedwitherror)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Killed | Self::Failed | Self::Donewitherror | Self::Ignored)
    }
}

impl NodeStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Ok | Self::Error | Self::Failed | Self::Killed)
    }
}

impl SlotStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Killed | Self::Failed | Self::Timedout)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Killed | Self::Failed | Self::Timedout | Self::Skipped | Self::Ignored)
    }
}

impl Tenure {
    /// Whether Howdah starts the job's slots, and takes orders for it.
    pub fn is_ours(self) -> bool {
        matches!(self, Self::Unspecified | Self::Imported)
    }

    /// Why it is not. Reads on from "it".
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Unspecified | Self::Imported => None,
            Self::Arriving => Some("is still Oozie's, until `howdah import --cutover` has finished"),
            Self::Leaving => Some("starts no more slots, and is Oozie's once `howdah import --rollback` has finished"),
            Self::HandedBack => Some("was handed back to Oozie"),
        }
    }
}
