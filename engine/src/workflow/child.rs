//! Sub-workflows: starting one, and hearing of its end.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::names;
use howdah_common::workflow::{Body, Parent, Purpose};
use howdah_proto::model::JobStatus;
use howdah_proto::record::{self, job::Detail, node::Phase};
use howdah_proto::worker::outcome::Ending;

use super::ending::{Halt, Mishap};
use super::flow::{Flow, Program};
use super::submission;
use crate::agenda::Task;
use crate::messages::{Rejection, RejectionKind};
use crate::records::JOBS;
use crate::turn::{Outcome, refusal};

pub const SUB_WORKFLOW: &str = "sub-workflow";

impl Flow<'_, '_> {
    pub fn start_child(&mut self, program: &Program, body: &Body, node: &mut record::Node) -> Result<(), Halt> {
        let properties = &program.captured.properties;
        let parent = Parent {
            id: &self.job.id,
            run: self.state.run,
            own_parent_id: Some(self.job.parent_id.as_str()).filter(|id| !id.is_empty()),
            properties,
            libraries: &program.captured.libraries,
            node: &node.name,
        };
        let given = body.child_properties(parent, self.turn.settings)?;
        let resumes = !node.external_id.is_empty() && properties.get_bool(names::RERUN_FAIL_NODES) == Some(true);
        let started =
            if resumes { self.rerun_child(&node.external_id, given) } else { self.submit_child(&node.name, given) };
        node.external_id = refusal(started)?.map_err(|rejection| match rejection.kind {
            RejectionKind::Busy { .. } => Mishap::coded(Ending::Transient, "JA009", rejection),
            _ => Mishap::new(Ending::Error, "OozieClientException", rejection.to_string()),
        })?;
        (node.tracker_uri, node.external_status) = ("local".to_owned(), JobStatus::Running.to_string());
        node.phase = Some(Phase::Delegated(record::node::Delegated {}));
        self.record(node, &format!("started the sub-workflow {}", node.external_id));
        Ok(self.announce(node)?)
    }

    fn submit_child(&mut self, node: &str, properties: Configuration) -> Outcome<String> {
        let properties = properties.resolved(self.turn.settings.max_substitutions)?;
        let prepared = submission::prepare(self.turn, properties, Purpose::Run)?;
        let mut child = submission::create(self.turn, prepared, node)?;
        child.start(&format!("started by {}@{node}", self.job.id))?;
        let id = child.job.id.clone();
        self.cascades.extend(child.save()?.1);
        Ok(id)
    }

    fn rerun_child(&mut self, id: &str, mut properties: Configuration) -> Outcome<String> {
        properties.set(names::SUB_WORKFLOW_RERUN, "true");
        let properties = properties.resolved(self.turn.settings.max_substitutions)?;
        let mut child = Flow::open(self.turn, id)?.ok_or_else(|| Rejection::no_such_job(Code::E0604, id))?;
        child.rerun(properties, &format!("rerun by {}", self.job.id))?;
        // This job is open, so what the child asks of it has to wait until it is stored.
        self.cascades.extend(child.save()?.1);
        Ok(id.to_owned())
    }

    pub fn look_at_child(&mut self, mut node: record::Node) -> Outcome {
        let status = JOBS.get(self.turn.records, &node.external_id)?.map_or(JobStatus::Failed, |child| child.status());
        if status.has_ended() {
            node.external_status = status.to_string();
            self.note_done(
                node,
                if status == JobStatus::Succeeded { Ending::Succeeded } else { Ending::ProgramFailed },
            );
        }
        Ok(())
    }

    pub fn wake_parent(&mut self) -> Outcome {
        if !self.state.parent_node.is_empty()
            && let Some(Detail::Workflow(parent)) =
                JOBS.get(self.turn.records, &self.job.parent_id)?.and_then(|job| job.detail)
        {
            let (job, name) = (self.job.parent_id.clone(), self.state.parent_node.clone());
            self.turn.wake(Task::Node { job, run: parent.run, name });
        }
        Ok(())
    }
}
