//! Why a workflow did not succeed.

use howdah_proto::model::{JobStatus, NodeStatus, event::What};
use howdah_proto::record;

use super::Reading;
use crate::records::{JOBS, NODES, StorageFault};

const KILL: &str = ":KILL:";
/// Starts a line that the worker added to stderr.
const OWN_LINE: &str = "howdah: ";
/// The event that ended a job is among its last few.
const LAST_EVENTS_READ: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cause {
    /// The workflow that was asked about, or the sub-workflow in which the trouble began.
    pub workflow_id: String,
    /// Empty if the workflow was killed from outside.
    pub node: String,
    pub message: String,
    pub stderr_tail: String,
}

impl Cause {
    pub fn sentence(&self) -> String {
        if self.node.is_empty() { self.message.clone() } else { format!("{}: {}", self.node, self.message) }
    }

    /// The last line of stderr that is the program's own, and no frame of a stack trace.
    pub fn last_line(&self) -> &str {
        let says_something =
            |line: &&str| line.starts_with(|it: char| !it.is_whitespace()) && !line.starts_with(OWN_LINE);
        self.stderr_tail.lines().rfind(says_something).unwrap_or_default()
    }

    /// Oozie's message for a script that fails is always the same, with exit code 1. The worker's own has the true one.
    fn message_of(node: &record::Node) -> String {
        let own = node.stderr_tail.lines().next_back().and_then(|line| line.strip_prefix(OWN_LINE));
        own.filter(|_| node.error_message.contains(".ShellMain]")).map_or_else(|| node.fault(), str::to_owned)
    }
}

impl Reading<'_> {
    /// `None` unless the workflow is KILLED or FAILED.
    pub fn cause(&self, workflow: &str) -> Result<Option<Cause>, StorageFault> {
        let (mut next, mut found) = (JOBS.get(self.records, workflow)?, None);
        while let Some(job) = next.take().filter(|job| matches!(job.status(), JobStatus::Killed | JobStatus::Failed)) {
            let mut cause = Cause { workflow_id: job.id.clone(), ..Cause::default() };
            match self.culprit(&job)? {
                Some(node) => {
                    cause.message = Cause::message_of(&node);
                    if node.r#type == "sub-workflow" {
                        next = JOBS.get(self.records, &node.external_id)?.filter(|child| child.sequence > job.sequence);
                    }
                    (cause.node, cause.stderr_tail) = (node.name, node.stderr_tail);
                }
                None => {
                    let mut events = self.last_events(&job.id, u64::MAX, LAST_EVENTS_READ)?.into_iter();
                    let ending = events.find(|event| matches!(event.what, Some(What::Job(_))));
                    cause.message = ending.map(|event| event.message).unwrap_or_default();
                }
            }
            self.hide_secrets(&job.id, [&mut cause.message, &mut cause.stderr_tail].into_iter())?;
            found = Some(cause);
        }
        Ok(found)
    }

    /// Whether an operator or its parent killed it, and nothing went wrong within it.
    pub(super) fn was_stopped(&self, workflow: &record::Job) -> Result<bool, StorageFault> {
        Ok(workflow.status() == JobStatus::Killed && self.culprit(workflow)?.is_none())
    }

    fn culprit(&self, job: &record::Job) -> Result<Option<record::Node>, StorageFault> {
        let nodes = NODES.all(self.records, &job.id)?;
        if job.status() == JobStatus::Killed && nodes.iter().all(|node| node.r#type != KILL) {
            return Ok(None);
        }
        // The mail that reports a failure often fails too, and is then the last to do so.
        let blame = |node: &record::Node| match (node.status(), node.r#type.as_str()) {
            (_, KILL) => Some(0),
            (NodeStatus::Error | NodeStatus::Failed, "email") => Some(1),
            (NodeStatus::Error | NodeStatus::Failed, _) => Some(2),
            _ => None,
        };
        Ok(nodes.into_iter().filter(|node| blame(node).is_some()).max_by_key(|node| (blame(node), node.order)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_explained_by_its_own_words_and_its_true_exit_status() {
        let stderr_tail =
            "INFO x\nIOException: full\n\tat A.b(A.java:1)\n\nhowdah: a.sh ended with exit status: 2\n".to_owned();
        let message = |error_message: &str| {
            Cause::message_of(&record::Node {
                error_message: error_message.into(),
                stderr_tail: stderr_tail.clone(),
                ..Default::default()
            })
        };
        assert_eq!(
            message("Main Class [org.apache.oozie.action.hadoop.ShellMain], exit code [1]"),
            "a.sh ended with exit status: 2"
        );
        assert_eq!(message("too much output"), "too much output");
        assert_eq!(Cause { stderr_tail, ..Cause::default() }.last_line(), "IOException: full");
    }
}
