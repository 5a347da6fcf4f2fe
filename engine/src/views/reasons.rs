//! Why a job or node has not ended, in words. It is worked out from the records when asked, so it is never stale.

use howdah_common::time::Timestamp;
use howdah_proto::model::JobStatus;
use howdah_proto::record::{self, job::Detail, node::Phase};

use super::Reading;
use crate::records::{JOBS, NODES, Order, StorageFault};

const MAX_NODES_NAMED: usize = 3;
pub(super) const HOLD: &str = "waits for `howdah cluster release`: the cluster was restored from a backup";

impl Reading<'_> {
    pub(super) fn reason_of_job(&self, job: &record::Job) -> Result<String, StorageFault> {
        match (&job.detail, job.status()) {
            _ if let Some(reason) = job.tenure().reason() => Ok(reason.to_owned()),
            (Some(Detail::Coordinator(_) | Detail::Bundle(_)), status)
                if !status.has_ended() && !status.is_suspended() && self.is_holding()? =>
            {
                Ok(HOLD.to_owned())
            }
            (Some(Detail::Coordinator(state)), _) => self.reason_of_coordinator(job, state),
            (Some(Detail::Bundle(state)), _) => self.reason_of_bundle(job, state),
            (_, JobStatus::Prep) => Ok("submitted, and waits to be started".to_owned()),
            (Some(Detail::Workflow(state)), _) if state.is_stranded => self.of_open_nodes(job, state),
            (_, JobStatus::Suspended) => Ok(format!("{}; waits to be resumed", job.suspension)),
            (Some(Detail::Workflow(state)), JobStatus::Running) => self.of_open_nodes(job, state),
            _ => Ok(String::new()),
        }
    }

    fn of_open_nodes(&self, job: &record::Job, state: &record::Workflow) -> Result<String, StorageFault> {
        let (mut parts, open) = (Vec::new(), state.nodes_open as usize);
        let mut nodes = NODES.scan(self.records, &job.id, Order::Ascending)?;
        while parts.len() < open.min(MAX_NODES_NAMED)
            && let Some(node) = nodes.next().transpose()?
        {
            if !node.status().has_ended() {
                parts.push(format!("{} {}", node.name, self.reason_of_node(job, &node)?));
            }
        }
        if open > parts.len() {
            parts.push(format!("{} more nodes have not ended", open - parts.len()));
        }
        Ok(parts.join("; "))
    }

    /// Reads on from the node's name.
    pub(super) fn reason_of_node(&self, job: &record::Job, node: &record::Node) -> Result<String, StorageFault> {
        let suspended = job.status() == JobStatus::Suspended;
        let fault = node.fault();
        Ok(match &node.phase {
            None | Some(Phase::Ended(_)) => String::new(),
            Some(Phase::Reached(_) | Phase::Done(_) | Phase::Pausing(_)) if !suspended && self.is_holding()? => {
                HOLD.to_owned()
            }
            Some(Phase::Reached(_)) if suspended => "starts when the job is resumed".to_owned(),
            Some(Phase::Reached(_)) => "is starting, and waits for the files that it names to be read".to_owned(),
            Some(Phase::Done(_)) if suspended => "is done, and goes on when the job is resumed".to_owned(),
            Some(Phase::Done(_)) => "is done, and is about to go on".to_owned(),
            Some(Phase::Held(_)) => format!("starts again when the job is resumed, after: {fault}"),
            Some(Phase::Pausing(pause)) => {
                let condition = if suspended { " if the job is resumed by then" } else { "" };
                format!("is retried at {}{condition}, after: {fault}", Timestamp::from_millis(pause.until))
            }
            Some(Phase::Delegated(_)) => {
                let child = JOBS.get(self.records, &node.external_id)?.unwrap_or_default();
                format!("waits for the sub-workflow {}, which is {}", node.external_id, child.status())
            }
            Some(Phase::Dispatched(_)) => self.reason_of_attempt(node.attempt_id(), suspended)?,
        })
    }
}
