//! Turns an action into an attempt for a worker, and takes in how that ended.

use howdah_common::configuration::Configuration;
use howdah_common::id::JobId;
use howdah_common::properties;
use howdah_common::workflow::{self as language, Body, File};
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::model::{JobStatus, NodeStatus, Property};
use howdah_proto::record::{self, node::Phase};
use howdah_proto::worker::{self, Assignment, outcome::Ending};

use super::child::SUB_WORKFLOW;
use super::ending::{Halt, Mishap};
use super::flow::{Flow, Program};
use crate::definitions::MAX_CONFIGURATION_BYTES;
use crate::facts::FaultKind;
use crate::records::SLOTS;
use crate::turn::Outcome;
use crate::{fleet, jobs, masking};

/// Oozie runs these in its server, at once. Workers run them outside their slots.
fn is_immediate(action_type: &str) -> bool {
    matches!(action_type, "fs" | "email")
}

impl Flow<'_, '_> {
    pub fn start_action(&mut self, program: &Program, written: &language::Node, mut node: record::Node) -> Outcome {
        node.tries.push(record::node::Try { start_time: self.turn.now.millis(), ..Default::default() });
        (node.error_code, node.error_message, node.stderr_tail, node.external_status) = Default::default();
        (node.child_ids, node.stats, node.counters) = Default::default();
        let started = self.evaluate(program, written, &mut node).and_then(|body| match node.r#type.as_str() {
            SUB_WORKFLOW => self.start_child(program, &body, &mut node),
            _ => self.dispatch(program, written, &body, &mut node),
        });
        started.or_else(|halt| self.suffer(node, halt.mishap()?))
    }

    /// Evaluates the node's XML once: a retry keeps the first attempt's values.
    pub fn evaluate(&self, program: &Program, written: &language::Node, node: &mut record::Node) -> Result<Body, Halt> {
        if !node.evaluated {
            node.conf = self.in_scope(program, &node.name, |job, scope| job.evaluate(written, scope))?;
            node.evaluated = true;
        }
        Ok(Body::parse(written, &node.conf)?)
    }

    fn dispatch(
        &mut self,
        program: &Program,
        written: &language::Node,
        body: &Body,
        node: &mut record::Node,
    ) -> Result<(), Halt> {
        let captured = &program.captured;
        let is_setting = |(name, _): &(&str, &str)| name.starts_with("oozie.") || name.starts_with("howdah.");
        let job_settings =
            captured.properties.iter().filter(is_setting).map(|(name, value)| Property::new(name, value));
        let mut configuration = self.configuration(program, written, body)?;
        let credentials = written.action().map(|action| program.job(self.turn.settings).credentials(action));
        let mut credentials = credentials.transpose()?.unwrap_or_default();
        configuration.extend(credentials.iter().flat_map(|credential| credential.properties.iter()));
        credentials.retain(|_| self.turn.fleet.has_risen);
        let secrets = masking::copied_secrets(&captured.properties, &node.conf, &configuration);
        let credential = |it: language::Credential| worker::Credential {
            r#type: it.kind,
            properties: jobs::properties(&it.properties),
        };
        let assignment = Assignment {
            credentials: credentials.into_iter().map(credential).collect(),
            secrets: self.turn.fleet.has_risen.then_some(secrets),
            version: ASSIGNMENT_VERSION,
            job_id: self.job.id.clone(),
            job_name: self.job.name.clone(),
            node: node.name.clone(),
            user: self.job.user.clone(),
            action_type: node.r#type.clone(),
            action_xml: node.conf.clone(),
            configuration: jobs::properties(&configuration),
            app_folder: captured.folder.clone(),
            libraries: captured.libraries.clone(),
            job_settings: job_settings.collect(),
            earlier_attempts: node
                .tries
                .iter()
                .filter(|it| !it.attempt_id.is_empty())
                .count()
                .try_into()
                .unwrap_or(u32::MAX),
            takes_slot: !is_immediate(&node.r#type),
            parent_id: self.job.parent_id.clone(),
            is_rerun: self.is_rerun()?,
            ..Default::default()
        };
        let id = fleet::queue(self.turn, &mut self.job, assignment);
        let text = |name| body.element().child_text(name);
        let login =
            text("host").map(|host| if host.contains('@') { host } else { format!("{}@{host}", self.job.user) });
        let tracker = text("resource-manager").or(text("job-tracker")).or(login);
        (node.external_id, node.tracker_uri) = if is_immediate(&node.r#type) {
            ("-".into(), "-".into())
        } else {
            (id.clone(), tracker.unwrap_or_default())
        };
        if let Some(this_try) = node.tries.last_mut() {
            this_try.attempt_id = id;
        }
        node.external_status = NodeStatus::Running.to_string();
        node.phase = Some(Phase::Dispatched(record::node::Dispatched {}));
        self.put(node);
        Ok(())
    }

    /// Whether an earlier run may have left applications with this run's YARN tags.
    pub fn is_rerun(&self) -> Outcome<bool> {
        let coordinator = JobId::split(&self.job.parent_id).0.to_string();
        let slot = match self.state.parent_slot {
            0 => None,
            number => SLOTS.get(self.turn.records, (&coordinator, number))?,
        };
        Ok(self.state.run > 0 || self.state.follows_rerun || slot.is_some_and(|it| !it.earlier_workflow_ids.is_empty()))
    }

    fn configuration(&self, program: &Program, written: &language::Node, body: &Body) -> Result<Configuration, Halt> {
        let (paths, facts) = (body.job_xml_paths(&program.captured.folder), self.turn.facts);
        let answers: Vec<_> =
            paths.iter().map(|path| facts.content(&self.job.user, path, MAX_CONFIGURATION_BYTES)).collect();
        let mut files = Vec::new();
        for (name, answer) in paths.iter().zip(answers) {
            let bytes = answer?.map_err(|fault| match fault.kind {
                FaultKind::Denied => Mishap::coded(Ending::NonTransient, "JA002", fault),
                FaultKind::Unreachable => Mishap::coded(Ending::Transient, "JA009", fault),
                FaultKind::TooLarge | FaultKind::Other => Mishap::coded(Ending::Error, "JA008", fault),
            })?;
            files.push(File { name, bytes: bytes.ok_or_else(|| body.missing_job_xml(name))? });
        }
        self.in_scope(program, &written.name, |job, scope| job.configuration(body, &files, scope))
    }

    /// The node that waits for this attempt.
    pub fn node_of(&self, assignment: &Assignment) -> Outcome<Option<record::Node>> {
        let waits = |node: &record::Node| {
            matches!(node.phase, Some(Phase::Dispatched(_))) && node.attempt_id() == assignment.attempt_id
        };
        Ok(self.node(&assignment.node)?.filter(waits))
    }

    pub fn launch(&mut self, assignment: &Assignment, worker: &str) -> Outcome<bool> {
        let Some(node) = self.node_of(assignment)?.filter(|_| self.job.status() == JobStatus::Running) else {
            return Ok(false);
        };
        self.record(&node, &format!("runs on {worker}, as attempt {}", assignment.attempt_id));
        self.note_progress(&node)?;
        if !is_immediate(&node.r#type) {
            self.announce(&node)?;
        }
        Ok(true)
    }

    pub fn note_children(&mut self, assignment: &Assignment, ids: &[String]) -> Outcome {
        let Some(mut node) = self.node_of(assignment)?.filter(|node| node.child_ids != ids) else { return Ok(()) };
        let new: Vec<_> = ids.iter().filter(|id| !node.child_ids.contains(id)).map(String::as_str).collect();
        let news = format!("started {}", new.join(", "));
        node.child_ids = ids.to_vec();
        self.record(&node, &news);
        Ok(())
    }

    pub fn take_outcome(&mut self, assignment: &Assignment, outcome: worker::Outcome) -> Outcome {
        let Some(mut node) = self.node_of(assignment)? else { return Ok(()) };
        let mut ending = outcome.ending();
        (node.error_code, node.error_message) = (outcome.error_code, outcome.error_message);
        (node.stderr_tail, node.child_ids, node.stats) = (outcome.stderr_tail, outcome.child_ids, outcome.stats);
        node.counters = outcome.counters;
        let is_launched = !is_immediate(&node.r#type) && node.r#type != "ssh";
        node.external_status = match ending {
            Ending::Succeeded if is_launched => "SUCCEEDED",
            Ending::Succeeded => "OK",
            Ending::ProgramFailed | Ending::Killed if is_launched => "FAILED/KILLED",
            _ => "ERROR",
        }
        .to_owned();
        match outcome.captured_output.map(|text| properties::parse("the captured output", &text)) {
            Some(Ok(captured)) => node.data = properties::write(&captured, self.turn.now),
            Some(Err(problems)) => {
                let fault = problems.first();
                let line = fault.position.map_or(1, |position| position.line);
                node.error_code = "IllegalArgumentException".to_owned();
                node.error_message = format!("line {line} of the captured output: {}; {}", fault.message, fault.remedy);
                ending = Ending::Failed;
            }
            None => {}
        }
        self.note_done(node, ending);
        Ok(())
    }
}
