//! The ids of jobs, and of the nodes and slots within them, in the shapes that Oozie's clients tell apart.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use crate::time::Timestamp;

/// The highest counter that fits an id's seven digits. After it, ids take a new stamp.
pub const MAX_JOB_COUNTER: u32 = 9_999_999;
const MAX_SYSTEM_ID_CHARS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum JobKind {
    Workflow,
    Coordinator,
    Bundle,
}

impl JobKind {
    /// The last letter of this kind's ids.
    pub fn letter(self) -> char {
        match self {
            Self::Workflow => 'W',
            Self::Coordinator => 'C',
            Self::Bundle => 'B',
        }
    }
}

/// Such as `0000012-240131120000123-oozie-oozi-W`. Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(Arc<str>);

impl JobId {
    pub fn new(counter: u32, stamp: Timestamp, system_id: &str, kind: JobKind) -> Self {
        let stamp = stamp.utc().format("%y%m%d%H%M%S%3f");
        let system_id: String = system_id.chars().take(MAX_SYSTEM_ID_CHARS).collect();
        Self(format!("{counter:07}-{stamp}-{system_id}-{}", kind.letter()).into())
    }

    /// Like Oozie, takes whatever is neither a workflow's nor a bundle's id for a coordinator's.
    pub fn kind(&self) -> JobKind {
        if self.0.ends_with("-W") {
            JobKind::Workflow
        } else if self.0.ends_with("-B") {
            JobKind::Bundle
        } else {
            JobKind::Coordinator
        }
    }

    /// Splits `JOB@PART` into the job and its node name or slot number. A job's own id has no part.
    pub fn split(id: &str) -> (Self, Option<&str>) {
        match id.split_once('@') {
            Some((job, part)) => (job.into(), Some(part)),
            None => (id.into(), None),
        }
    }

    /// Whether Oozie or Howdah could have made it.
    pub fn is_well_formed(&self) -> bool {
        let is_digits = |part: &str, count| part.len() == count && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_name = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        matches!(self.0.splitn(3, '-').collect::<Vec<_>>()[..], [counter, stamp, rest]
            if is_digits(counter, 7) && is_digits(stamp, 15) && rest.len() <= 64 && is_name(rest))
            && ["-W", "-C", "-B"].iter().any(|kind| self.0.ends_with(kind))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for JobId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl Borrow<str> for JobId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_oozies_shape_and_cuts_the_system_id() {
        let id = JobId::new(12, Timestamp::from_millis(1_706_702_400_123), "oozie-oozie", JobKind::Workflow);
        assert_eq!(id.as_str(), "0000012-240131120000123-oozie-oozi-W");
        assert_eq!(JobId::split(&format!("{id}@load")), (id.clone(), Some("load")));
        assert_eq!(id.kind(), JobKind::Workflow);
    }
}
