//! What an operator can do to a workflow.

use howdah_common::code::Code;
use howdah_proto::api::{self, control_request::Operation};
use howdah_proto::model::JobStatus;

use super::flow::{Cascade, Flow};
use crate::messages::Rejection;
use crate::requests::given_properties;
use crate::turn::{Outcome, Turn};

/// As in Oozie, most operations that do not apply to the job's state do nothing, and succeed.
pub fn control(turn: &mut Turn, request: &api::ControlRequest) -> Outcome<api::ControlReply> {
    let Some(operation) = &request.operation else {
        return Err(Rejection::invalid(Code::E0305, "the request names no operation that this release knows").into());
    };
    let by = |verb: &str| {
        if request.user.is_empty() { format!("{verb} on request") } else { format!("{verb} by {}", request.user) }
    };
    let done = Flow::edit(turn, &request.job_id, |flow| match (operation, flow.job.status()) {
        (Operation::Start(_), JobStatus::Prep) => flow.start(&by("started")),
        (Operation::Start(_), JobStatus::Running) => {
            Err(Rejection::wrong_state(Code::E0801, format!("the workflow {} is already running", flow.job.id)).into())
        }
        (Operation::Suspend(_), _) => flow.suspend_with_parent(&by("suspended")),
        (Operation::Resume(_), JobStatus::Suspended) => flow.resume(&by("resumed")),
        (Operation::Kill(_), _) => flow.end(JobStatus::Killed, &by("killed")),
        (Operation::Rerun(rerun), _) => {
            let user = if request.user.is_empty() { &flow.job.user } else { &request.user };
            flow.rerun_alone(given_properties(flow.turn, user, &rerun.properties)?, &by("rerun"))
        }
        (Operation::Start(_) | Operation::Resume(_), _) => Ok(()),
    })?;
    let code = match operation {
        Operation::Kill(_) => Code::E0605,
        Operation::Suspend(_) => Code::E0603,
        _ => Code::E0604,
    };
    Ok(done.map(|()| api::ControlReply {}).ok_or_else(|| Rejection::no_such_job(code, &request.job_id))?)
}

impl Flow<'_, '_> {
    pub fn start(&mut self, cause: &str) -> Outcome {
        self.job.start_time = Some(self.turn.now.millis());
        self.set_status(JobStatus::Running, cause)?;
        self.reach_start()
    }

    /// Running attempts and children go on. Nothing new starts.
    pub fn suspend(&mut self, cause: &str) -> Outcome {
        if self.job.status() == JobStatus::Running { self.set_status(JobStatus::Suspended, cause) } else { Ok(()) }
    }

    pub fn suspend_with_parent(&mut self, cause: &str) -> Outcome {
        if self.job.status() == JobStatus::Running && !self.state.parent_node.is_empty() {
            let cause = format!("its sub-workflow {} was suspended", self.job.id);
            self.cascades.push(Cascade::Suspend { job: self.job.parent_id.clone(), cause });
        }
        self.suspend(cause)
    }

    fn resume(&mut self, cause: &str) -> Outcome {
        self.set_status(JobStatus::Running, cause)?;
        self.wake_open_nodes()
    }
}
