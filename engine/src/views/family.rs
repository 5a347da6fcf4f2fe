//! What started a job, and what it started.

use howdah_common::id::JobId;
use howdah_proto::record;

use super::{Reading, Status};
use crate::records::{CHILDREN, JOBS, StorageFault};

const MAX_CHILDREN_SHOWN: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relative {
    pub id: String,
    pub name: String,
    pub status: Status,
    /// The slot through which it is related, if it is a coordinator.
    pub slot: Option<u64>,
}

impl Relative {
    pub(super) fn of(job: &record::Job) -> Self {
        Self { id: job.id.clone(), name: job.name.clone(), status: Status::Job(job.status()), slot: None }
    }
}

impl Reading<'_> {
    /// The furthest first, as far as the viewer may see.
    pub fn ancestors(&self, id: &str) -> Result<Vec<Relative>, StorageFault> {
        let (mut job, mut line) = (JOBS.get(self.records, id)?.unwrap_or_default(), Vec::new());
        loop {
            let (parent, part) = JobId::split(&job.parent_id);
            // A property can name any job as the parent, also one that names this one.
            let parent = JOBS.get(self.records, parent.as_str())?.filter(|parent| parent.sequence < job.sequence);
            match parent {
                Some(parent) if self.shows(&parent.id)? => {
                    line.insert(0, Relative { slot: part.and_then(|part| part.parse().ok()), ..Relative::of(&parent) });
                    job = parent;
                }
                _ => return Ok(line),
            }
        }
    }

    /// A workflow's sub-workflows.
    pub fn children(&self, id: &str) -> Result<Vec<Relative>, StorageFault> {
        let children = CHILDREN.first(self.records, id, MAX_CHILDREN_SHOWN)?;
        let jobs = children.iter().filter_map(|child| JOBS.get(self.records, &child.id).transpose());
        jobs.map(|job| Ok(Relative::of(&job?))).collect()
    }
}
