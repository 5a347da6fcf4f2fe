//! What an operator can do to a workflow.

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_proto::api::{self, control_request::Operation};
use howdah_proto::model::JobStatus;

use super::flow::{Cascade, Flow};
use crate::messages::Rejection;
use crate::records::SLAS;
use crate::requests::{Caller, given_properties};
use crate::sla;
use crate::turn::{Outcome, Stop};

/// As in Oozie, most operations that do not apply to the job's state do nothing, and succeed.
pub fn operate(flow: &mut Flow, operation: &Operation, caller: Caller) -> Outcome<api::ControlReply> {
    match (operation, flow.job.status()) {
        (Operation::Start(_), JobStatus::Prep) => flow.start(&caller.did("started")),
        (Operation::Start(_), JobStatus::Running) => {
            Err(Rejection::wrong_state(Code::E0801, format!("the workflow {} is already running", flow.job.id)).into())
        }
        (Operation::Start(_), _) => Ok(()),
        (Operation::Suspend(_), _) => flow.suspend_with_parent(&caller.did("suspended")),
        (Operation::Resume(_), _) => flow.resume(&caller.did("resumed")),
        (Operation::Kill(_), _) => flow.end(JobStatus::Killed, &caller.did("killed")),
        (Operation::Rerun(rerun), _) => {
            let captured = flow.captured()?;
            let given =
                given_properties(flow.turn, caller.or(&flow.job.user), &rerun.properties, &captured.properties)?;
            flow.rerun_alone(given, &caller.did("rerun"))
        }
        (Operation::SetSla(request), _) => {
            let (adjustment, job) = (sla::Adjustment::of(request, flow.turn.settings)?, &flow.job.id);
            SLAS.all(flow.turn.records, job)?.iter().try_for_each(|sla| adjustment.apply(flow.turn, job, &sla.id))
        }
        (Operation::Change(_), _) => Err(for_coordinators(Code::E0604)),
        (Operation::RerunSlots(_) | Operation::Update(_) | Operation::Ignore(_) | Operation::Backfill(_), _) => {
            Err(for_coordinators(Code::E0302))
        }
    }?;
    Ok(api::ControlReply::default())
}

fn for_coordinators(code: Code) -> Stop {
    Diagnostic::error(code, "a workflow has no such operation").with_remedy("give a coordinator's id").into()
}

impl Flow<'_, '_> {
    pub fn start(&mut self, cause: &str) -> Outcome {
        self.job.start_time = Some(self.turn.now.millis());
        self.set_status(JobStatus::Running, cause)?;
        self.reach_start()
    }

    /// Running attempts and children go on. Nothing new starts.
    pub fn suspend(&mut self, cause: &str) -> Outcome {
        if self.job.status() != JobStatus::Running && !self.state.is_stranded {
            return Ok(());
        }
        // For a stranded job too, which from now on waits for whoever suspends it here.
        self.set_status(JobStatus::Suspended, cause)?;
        // Its queued attempts leave their queues, so that no worker saves up for one.
        self.wake_open_nodes()
    }

    pub fn suspend_with_parent(&mut self, cause: &str) -> Outcome {
        if (self.job.status() == JobStatus::Running || self.state.is_stranded) && !self.state.parent_node.is_empty() {
            let cause = format!("its sub-workflow {} was suspended", self.job.id);
            self.turn.cascades.push(Cascade::Suspend { job: self.job.parent_id.clone(), cause });
        }
        self.suspend(cause)
    }

    pub fn resume(&mut self, cause: &str) -> Outcome {
        if self.job.status() != JobStatus::Suspended {
            return Ok(());
        }
        self.set_status(JobStatus::Running, cause)?;
        self.wake_open_nodes()
    }
}
