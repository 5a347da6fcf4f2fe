//! One workflow job, open for change within a turn.

use std::sync::Arc;

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::settings::Settings;
use howdah_common::workflow::{self as language, Definition};
use howdah_proto::model::{JobStatus, NodeStatus, event};
use howdah_proto::record::{self, job::Detail, node::Phase};

use crate::agenda::Task;
use crate::cache::Captured;
use crate::open::{Open, State};
use crate::records::NODES;
use crate::turn::{Outcome, Turn};
use crate::{fleet, jobs, notifications, sla};

/// A change to a workflow that follows from a change to another job, in the same turn.
pub enum Cascade {
    Suspend { job: String, cause: String },
    Resume { job: String, cause: String },
    Kill { job: String, cause: String },
}

/// What a job runs.
pub struct Program {
    pub captured: Arc<Captured>,
    pub definition: Arc<Definition>,
}

impl Program {
    pub fn job<'a>(&'a self, settings: &'a Settings) -> language::Job<'a> {
        let Captured { properties, action_defaults, .. } = &*self.captured;
        language::Job { definition: &self.definition, properties, action_defaults, settings }
    }

    pub fn node(&self, name: &str) -> Result<&language::Node, Diagnostic> {
        self.definition.node(name).ok_or_else(|| Diagnostic::error(Code::E0708, format!("there is no node {name}")))
    }
}

pub type Flow<'t, 'a> = Open<'t, 'a, record::Workflow>;

impl State for record::Workflow {
    fn from_detail(detail: Detail) -> Option<Self> {
        if let Detail::Workflow(state) = detail { Some(state) } else { None }
    }

    fn into_detail(self) -> Detail {
        Detail::Workflow(self)
    }
}

/// A loop, not recursion, because users choose how deep sub-workflows nest.
pub fn cascade(turn: &mut Turn) -> Outcome {
    while let Some(cascade) = turn.cascades.pop() {
        match cascade {
            Cascade::Suspend { job, cause } => Flow::edit(turn, &job, |flow| flow.suspend_with_parent(&cause)),
            Cascade::Resume { job, cause } => Flow::edit(turn, &job, |flow| flow.resume(&cause)),
            Cascade::Kill { job, cause } => Flow::edit(turn, &job, |flow| flow.end(JobStatus::Killed, &cause)),
        }?;
    }
    Ok(())
}

impl Flow<'_, '_> {
    pub fn program(&mut self) -> Outcome<Program> {
        let captured = self.captured()?;
        Ok(Program { definition: self.turn.cache.stored_workflow(self.turn.records, &captured)?, captured })
    }

    pub fn node(&self, name: &str) -> Outcome<Option<record::Node>> {
        Ok(NODES.get(self.turn.records, (&self.job.id, name))?)
    }

    pub fn put(&mut self, node: &record::Node) {
        NODES.put(self.turn.records, (&self.job.id, &node.name), node);
    }

    pub fn task(&self, node: &str) -> Task {
        Task::Node { job: self.job.id.clone(), run: self.state.run, name: node.to_owned() }
    }

    pub fn wake(&mut self, node: &str) {
        self.turn.wake(self.task(node));
    }

    pub fn open_nodes(&self) -> Outcome<Vec<record::Node>> {
        let mut nodes =
            if self.state.nodes_open == 0 { Vec::new() } else { NODES.all(self.turn.records, &self.job.id)? };
        nodes.retain(|node| !node.status().has_ended());
        nodes.sort_unstable_by_key(|node| node.order);
        Ok(nodes)
    }

    pub fn wake_open_nodes(&mut self) -> Outcome {
        self.open_nodes()?.iter().for_each(|node| self.wake(&node.name));
        Ok(())
    }

    pub fn set_status(&mut self, status: JobStatus, cause: &str) -> Outcome {
        jobs::set_status(self.turn, &mut self.job, status, cause);
        self.state.is_stranded = false;
        self.wake_slot();
        if self.state.has_slas {
            sla::note(self.turn, &self.job.id, &self.job.id, status.name(), sla::Progress::of_job(status))?;
        }
        // The parent hears of its child directly, and the URL that the child inherits is meant for the parent alone.
        if self.state.parent_node.is_empty() {
            let captured = self.captured()?;
            let tokens = [("$jobId", &*self.job.id), ("$status", status.name()), ("$parentId", &self.job.parent_id)];
            notifications::WORKFLOW.announce(self.turn, &self.job, &captured.properties, &tokens);
        }
        Ok(())
    }

    /// Stores the node, and logs `news` of it, which reads on from its name.
    pub fn record(&mut self, node: &record::Node, news: &str) {
        self.put(node);
        let changed = event::NodeChanged {
            name: node.name.clone(),
            r#type: node.r#type.clone(),
            status: node.status().into(),
            attempt_id: if matches!(node.phase, Some(Phase::Dispatched(_))) { node.attempt_id() } else { "" }.into(),
            child_id: if matches!(node.phase, Some(Phase::Delegated(_))) { &node.external_id } else { "" }.into(),
            transition: node.transition.clone(),
            error_code: node.error_code.clone(),
            error_message: node.error_message.clone(),
        };
        jobs::log(self.turn, &mut self.job, format!("{} {news}", node.name), Some(event::What::Node(changed)));
    }

    /// Tells the node's SLA of its status.
    pub fn note_progress(&mut self, node: &record::Node) -> Outcome {
        if !self.state.has_slas {
            return Ok(());
        }
        let id = format!("{}@{}", self.job.id, node.name);
        sla::note(self.turn, &self.job.id, &id, node.status().name(), sla::Progress::of_node(node.status()))
    }

    /// Announces what was last [recorded](Self::record) of the node.
    pub fn announce(&mut self, node: &record::Node) -> Outcome {
        let status = match node.status() {
            NodeStatus::Ok | NodeStatus::Error | NodeStatus::Killed if node.transition.is_empty() => {
                "T:null".to_owned()
            }
            NodeStatus::Ok | NodeStatus::Error | NodeStatus::Killed => format!("T:{}", node.transition),
            status => format!("S:{status}"),
        };
        let captured = self.captured()?;
        let tokens = [("$jobId", &*self.job.id), ("$nodeName", &node.name), ("$status", &status)];
        notifications::NODE.announce(self.turn, &self.job, &captured.properties, &tokens);
        Ok(())
    }

    pub fn end_node(&mut self, node: &mut record::Node, status: NodeStatus) -> Outcome {
        node.phase = Some(Phase::Ended(record::node::Ended { status: status.into() }));
        node.end_time = Some(self.turn.now.millis());
        node.end_try(self.turn.now.millis());
        self.state.nodes_open = self.state.nodes_open.saturating_sub(1);
        let mut news = format!("ended {status}");
        if !node.transition.is_empty() {
            news += &format!(", and leads to {}", if node.transition == "*" { "its paths" } else { &node.transition });
        }
        if status != NodeStatus::Killed && !node.fault().is_empty() {
            news += &format!(": {}", node.fault());
        }
        // The log gets the whole message.
        super::ending::cut_message(node);
        self.record(node, &news);
        self.note_progress(node)?;
        if node.skipped { Ok(()) } else { self.announce(node) }
    }

    /// Ends the job, unless it has ended, and kills whatever of it has not.
    pub fn end(&mut self, status: JobStatus, cause: &str) -> Outcome {
        if self.job.status().has_ended() {
            return Ok(());
        }
        for mut node in self.open_nodes()? {
            match node.phase {
                Some(Phase::Dispatched(_)) => fleet::withdraw(self.turn, node.attempt_id())?,
                Some(Phase::Delegated(_)) => {
                    let cause = format!("its parent {} is {status}", self.job.id);
                    self.turn.cascades.push(Cascade::Kill { job: node.external_id.clone(), cause });
                }
                _ => {}
            }
            if node.status() == NodeStatus::Running {
                node.external_status = NodeStatus::Killed.to_string();
            }
            self.end_node(&mut node, NodeStatus::Killed)?;
        }
        self.state.forks.clear();
        self.job.end_time = Some(self.turn.now.millis());
        self.set_status(status, cause)?;
        self.wake_parent()
    }
}
