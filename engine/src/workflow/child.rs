//! Workflows that another job starts: sub-workflows, and those of slots.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::id::{JobId, JobKind};
use howdah_common::names;
use howdah_common::workflow::{Body, Parent, Purpose};
use howdah_proto::model::JobStatus;
use howdah_proto::record::{self, job::Detail, node::Phase};
use howdah_proto::worker::outcome::Ending;

use super::ending::{Halt, Mishap};
use super::flow::{Flow, Program};
use super::submission;
use crate::agenda::Task;
use crate::jobs;
use crate::messages::{Rejection, RejectionKind};
use crate::records::JOBS;
use crate::turn::{Outcome, Turn, refusal};

pub const SUB_WORKFLOW: &str = "sub-workflow";

/// Gives the workflow's id. Nothing is written before a refusal.
pub fn start_for_slot(turn: &mut Turn, properties: Configuration, coordinator: &str, number: u64) -> Outcome<String> {
    start(turn, &properties, coordinator, record::Workflow { parent_slot: number, ..Default::default() })
}

fn start(turn: &mut Turn, properties: &Configuration, parent: &str, state: record::Workflow) -> Outcome<String> {
    let prepared =
        submission::prepare(turn, properties.resolved(turn.settings.max_substitutions)?, Purpose::Run, None)?;
    let mut job = jobs::blank(turn, JobKind::Workflow)?;
    jobs::adopt(turn, (parent, state.parent_slot), &mut job);
    let mut child = Flow::new(turn, job, state);
    child.adopt(prepared)?;
    let node = Some(&child.state.parent_node).filter(|node| !node.is_empty()).map(|node| format!("@{node}"));
    child.start(&format!("started by {}{}", child.job.parent_id, node.unwrap_or_default()))?;
    child.close()
}

/// Gives the workflow's id. Nothing is written before a refusal.
pub fn rerun_child(turn: &mut Turn, id: &str, properties: &Configuration, parent: &str) -> Outcome<String> {
    let mut properties = properties.resolved(turn.settings.max_substitutions)?;
    properties.set(names::SUB_WORKFLOW_RERUN, "true");
    let found = Flow::edit(turn, id, |child| child.rerun(properties, &format!("rerun by {parent}")))?;
    Ok(found.map(|()| id.to_owned()).ok_or_else(|| Rejection::no_such_job(Code::E0604, id))?)
}

impl Flow<'_, '_> {
    pub fn wake_slot(&mut self) {
        if self.state.parent_slot > 0 {
            let job = JobId::split(&self.job.parent_id).0.to_string();
            self.turn.wake(Task::Slot { job, number: self.state.parent_slot });
        }
    }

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
        let started = if resumes {
            rerun_child(self.turn, &node.external_id, &given, &self.job.id)
        } else {
            self.submit_child(node, given)
        };
        node.external_id = refusal(started)?.map_err(|rejection| match rejection.kind {
            RejectionKind::Busy { .. } => Mishap::coded(Ending::Transient, "JA009", rejection),
            _ => Mishap::new(Ending::Error, "OozieClientException", rejection.to_string()),
        })?;
        (node.tracker_uri, node.external_status) = ("local".to_owned(), JobStatus::Running.to_string());
        node.phase = Some(Phase::Delegated(record::node::Delegated {}));
        self.record(node, &format!("started the sub-workflow {}", node.external_id));
        self.note_progress(node)?;
        Ok(self.announce(node)?)
    }

    fn submit_child(&mut self, node: &record::Node, properties: Configuration) -> Outcome<String> {
        let follows_rerun = node.tries.len() > 1 || self.is_rerun()?;
        let state = record::Workflow { parent_node: node.name.clone(), follows_rerun, ..Default::default() };
        start(self.turn, &properties, &self.job.id, state)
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
