//! What a node's expressions can see of their job, and of the files.

use std::cell::{Cell, OnceCell};

use howdah_common::configuration::Configuration;
use howdah_common::el::{FileAnswer, FileFact, FileQuestion, NodeFact, Scope};
use howdah_common::time::Timestamp;
use howdah_common::workflow::{self as language, Stop};
use howdah_common::{properties, secrets};
use howdah_proto::model::NodeStatus;
use howdah_proto::record;
use howdah_proto::worker::outcome::Ending;

use super::ending::{Halt, Mishap};
use super::flow::{Flow, Program};
use crate::facts::{About, FaultKind, FileFault, FileStatus, Known};
use crate::records::{NODES, StorageFault};
use crate::turn::Turn;

pub struct JobScope<'s, 'a> {
    turn: &'s Turn<'a>,
    job: &'s record::Job,
    state: &'s record::Workflow,
    properties: &'s Configuration,
    node: &'s str,
    nodes: Loaded,
    /// The trait has no way to fail with these, so they are looked at when the evaluation is over.
    storage_fault: Cell<Option<StorageFault>>,
    unreachable: Cell<Option<FileFault>>,
}

/// The nodes that have been asked about. A list that only grows, so that references into it stay good.
#[derive(Default)]
struct Loaded(OnceCell<Box<(record::Node, Loaded)>>);

impl Flow<'_, '_> {
    /// Runs something that evaluates expressions for `node`.
    pub fn in_scope<T>(
        &self,
        program: &Program,
        node: &str,
        evaluate: impl FnOnce(language::Job, &dyn Scope) -> Result<T, Stop>,
    ) -> Result<T, Halt> {
        let scope = JobScope::new(self.turn, &self.job, &self.state, &program.captured.properties, node);
        let result = evaluate(program.job(self.turn.settings), &scope);
        if let Some(fault) = scope.storage_fault.take() {
            return Err(Halt::Stop(fault.into()));
        } else if let Some(fault) = scope.unreachable.take() {
            return Err(Mishap::coded(Ending::Transient, "JA009", fault).into());
        }
        result.map_err(|stop| match stop {
            Stop::Pending(_) => crate::facts::Pending.into(),
            Stop::Error(fault) => fault.into(),
        })
    }
}

impl<'s, 'a> JobScope<'s, 'a> {
    pub fn new(
        turn: &'s Turn<'a>,
        job: &'s record::Job,
        state: &'s record::Workflow,
        properties: &'s Configuration,
        node: &'s str,
    ) -> Self {
        let (nodes, storage_fault, unreachable) = Default::default();
        Self { turn, job, state, properties, node, nodes, storage_fault, unreachable }
    }

    /// A node that took a transition in this run, or whose outcome this run repeats.
    fn ended(&self, name: &str) -> Option<&record::Node> {
        let mut place = &self.nodes;
        while let Some(entry) = place.0.get().filter(|entry| entry.0.name != name) {
            place = &entry.1;
        }
        if place.0.get().is_none() {
            let found = NODES.get(self.turn.records, (&self.job.id, name));
            let node = found.map_err(|fault| self.storage_fault.set(Some(fault))).ok()??;
            place.0.get_or_init(|| Box::new((node, Loaded::default())));
        }
        let counts = |node: &&record::Node| node.run == self.state.run || node.skipped;
        place
            .0
            .get()
            .map(|entry| &entry.0)
            .filter(counts)
            .filter(|node| matches!(node.status(), NodeStatus::Ok | NodeStatus::Error))
    }

    fn look(&self, question: &FileQuestion) -> Known<FileAnswer> {
        let (facts, user, path) = (self.turn.facts, &self.job.user, &question.path);
        let size =
            |bytes: Option<u64>| FileAnswer::Size(bytes.map_or(-1, |bytes| bytes.try_into().unwrap_or(i64::MAX)));
        let of_file = |bytes: fn(&FileStatus) -> u64| {
            let status = facts.status(user, path)?;
            Ok(status.map(|status| size(status.map(|status| if status.is_folder { 0 } else { bytes(status) }))))
        };
        Ok(match question.fact {
            FileFact::Exists => {
                facts.files(user, path, About::Matches)?.map(|found| FileAnswer::Flag(!found.is_empty()))
            }
            FileFact::PartitionExists => facts.status(user, path)?.map(|found| FileAnswer::Flag(found.is_some())),
            FileFact::IsDir => {
                facts.status(user, path)?.map(|found| FileAnswer::Flag(found.is_some_and(|it| it.is_folder)))
            }
            FileFact::FileSize => of_file(|status| status.bytes)?,
            FileFact::BlockSize => of_file(|status| status.block_bytes)?,
            FileFact::DirSize => match facts.status(user, path)? {
                Ok(Some(FileStatus { is_folder: true, .. })) => {
                    facts.files(user, path, About::Children)?.map(|inside| {
                        size(Some(inside.iter().filter(|entry| !entry.is_folder).map(|entry| entry.bytes).sum()))
                    })
                }
                other => other.map(|_| size(None)),
            },
        })
    }
}

impl Scope for JobScope<'_, '_> {
    fn job_id(&self) -> &str {
        &self.job.id
    }

    fn job_name(&self) -> &str {
        &self.job.name
    }

    fn run(&self) -> u32 {
        self.state.run
    }

    fn properties(&self) -> &Configuration {
        self.properties
    }

    fn now(&self) -> Timestamp {
        self.turn.now
    }

    fn callback_url(&self, status: &str) -> String {
        let base = self.turn.settings.site.get("oozie.base.url").unwrap_or("http://localhost:11000/oozie");
        format!("{base}/callback?id={}@{}&status={status}", self.job.id, self.node)
    }

    fn last_error_node(&self) -> Option<&str> {
        Some(self.state.last_error_node.as_str()).filter(|name| !name.is_empty())
    }

    fn node_fact(&self, node: &str, fact: NodeFact) -> Option<&str> {
        let node = self.ended(node)?;
        let text = match fact {
            NodeFact::Transition => &node.transition,
            NodeFact::ErrorCode => &node.error_code,
            NodeFact::ErrorMessage => &node.error_message,
            NodeFact::ExternalId => &node.external_id,
            NodeFact::TrackerUri => &node.tracker_uri,
            NodeFact::ExternalStatus => &node.external_status,
            NodeFact::Stats => &node.counters,
        };
        Some(text.as_str()).filter(|text| !text.is_empty())
    }

    fn action_data(&self, node: &str) -> Configuration {
        match self.ended(node) {
            Some(node) if node.data.is_empty() && !node.child_ids.is_empty() => {
                Configuration::from_iter([("hadoopJobs", node.child_ids.join(","))])
            }
            // The engine wrote this text itself, so it parses.
            Some(node) => properties::parse("", &node.data).unwrap_or_default(),
            None => Configuration::new(),
        }
    }

    fn hadoop_setting(&self, cluster: &str, name: &str) -> Option<String> {
        let cluster = self.turn.settings.clusters.of([cluster]);
        match name {
            "fs.defaultFS" | "fs.default.name" => Some(cluster.default_file_system().to_owned()),
            // The site's keys are not every user's to read.
            _ => cluster.get(name).filter(|value| !secrets::is_secret(name, value)).map(str::to_owned),
        }
    }

    fn file_fact(&self, question: &FileQuestion) -> FileAnswer {
        match self.look(question) {
            Ok(Ok(answer)) => answer,
            Ok(Err(fault)) => {
                if fault.kind == FaultKind::Unreachable {
                    self.unreachable.set(Some(fault.clone()));
                }
                FileAnswer::Failed(fault.message)
            }
            Err(_) => FileAnswer::Pending,
        }
    }
}
