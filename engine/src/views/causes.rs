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
    pub(super) fn message_of(node: &record::Node) -> String {
        let own = node.stderr_tail.lines().next_back().and_then(|line| line.strip_prefix(OWN_LINE));
        own.filter(|_| node.error_message.contains(".ShellMain]")).map_or_else(|| node.fault(), str::to_owned)
    }
}

impl Reading<'_> {
    /// `None` unless the workflow is KILLED or FAILED.
    pub fn cause(&self, workflow: &str) -> Result<Option<Cause>, StorageFault> {
        let Some(job) = JOBS.get(self.records, workflow)?.filter(has_cause) else { return Ok(None) };
        self.cause_among(&job, &NODES.all(self.records, workflow)?)
    }

    /// The same, for a caller that has read the workflow and its nodes.
    pub(super) fn cause_among(&self, job: &record::Job, nodes: &[record::Node]) -> Result<Option<Cause>, StorageFault> {
        if !has_cause(job) {
            return Ok(None);
        }
        let (mut cause, mut blamed) = self.own_cause(job, nodes)?;
        while let Some(child) = blamed {
            (cause, blamed) = self.own_cause(&child, &NODES.all(self.records, &child.id)?)?;
        }
        self.hide_secrets(&cause.workflow_id, [&mut cause.message, &mut cause.stderr_tail].into_iter())?;
        Ok(Some(cause))
    }

    /// With its secrets, and with the sub-workflow that knows more.
    fn own_cause(
        &self,
        job: &record::Job,
        nodes: &[record::Node],
    ) -> Result<(Cause, Option<record::Job>), StorageFault> {
        let workflow_id = job.id.clone();
        let Some(node) = culprit(job, nodes) else {
            let mut events = self.last_events(&job.id, u64::MAX, LAST_EVENTS_READ)?.into_iter();
            let ending = events.find(|event| matches!(event.what, Some(What::Job(_))));
            let message = ending.map(|event| event.message).unwrap_or_default();
            return Ok((Cause { workflow_id, message, ..Cause::default() }, None));
        };
        let child = if node.r#type == "sub-workflow" { JOBS.get(self.records, &node.external_id)? } else { None };
        let (message, stderr_tail) = (Cause::message_of(node), node.stderr_tail.clone());
        let cause = Cause { workflow_id, node: node.name.clone(), message, stderr_tail };
        Ok((cause, child.filter(|child| child.sequence > job.sequence && has_cause(child))))
    }

    /// Whether an operator or its parent killed it, and nothing went wrong within it.
    pub(crate) fn was_stopped(&self, workflow: &record::Job) -> Result<bool, StorageFault> {
        Ok(workflow.status() == JobStatus::Killed
            && culprit(workflow, &NODES.all(self.records, &workflow.id)?).is_none())
    }
}

fn has_cause(job: &record::Job) -> bool {
    matches!(job.status(), JobStatus::Killed | JobStatus::Failed)
}

fn culprit<'a>(job: &record::Job, nodes: &'a [record::Node]) -> Option<&'a record::Node> {
    if job.status() == JobStatus::Killed && nodes.iter().all(|node| node.r#type != KILL) {
        return None;
    }
    // The mail that reports a failure often fails too, and is then the last to do so.
    let blame = |node: &record::Node| match (node.status(), node.r#type.as_str()) {
        (_, KILL) => Some(0),
        (NodeStatus::Error | NodeStatus::Failed, "email") => Some(1),
        (NodeStatus::Error | NodeStatus::Failed, _) => Some(2),
        _ => None,
    };
    nodes.iter().filter(|node| blame(node).is_some()).max_by_key(|node| (blame(node), node.order))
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
