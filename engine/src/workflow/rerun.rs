//! Runs a finished workflow again, under the same id.

use std::collections::BTreeSet;

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::names;
use howdah_common::workflow::Purpose;
use howdah_proto::model::NodeStatus;
use howdah_proto::record;

use super::child::SUB_WORKFLOW;
use super::flow::Flow;
use super::submission::prepare;
use crate::messages::Rejection;
use crate::records::{DEFINITIONS, NODES};
use crate::turn::Outcome;

impl Flow<'_, '_> {
    /// At an operator's request, not at its parent's.
    pub fn rerun_alone(&mut self, given: Configuration, cause: &str) -> Outcome {
        if self.turn.settings.disable_child_rerun && !self.job.parent_id.is_empty() {
            let message =
                format!("{} was started by {}, and this site reruns only parents", self.job.id, self.job.parent_id);
            return Err(Rejection::wrong_state(Code::E0755, message).into());
        }
        self.rerun(given, cause)
    }

    /// `given` is laid over the job's properties. Nothing is written before a refusal.
    pub fn rerun(&mut self, given: Configuration, cause: &str) -> Outcome {
        let mut properties = self.captured()?.properties.clone();
        properties.extend(given.iter().filter(|(_, value)| !value.is_empty()));
        let only_failed = properties.get_bool(names::RERUN_FAIL_NODES) == Some(true);
        if only_failed && properties.contains(names::RERUN_SKIP_NODES) {
            let message = format!("the job has both {} and {}", names::RERUN_FAIL_NODES, names::RERUN_SKIP_NODES);
            let remedy = format!("an option stays with the job: set {}=false to use the list", names::RERUN_FAIL_NODES);
            return Err(Diagnostic::error(Code::E0404, message).with_remedy(remedy).into());
        } else if !self.job.status().has_ended() {
            return Err(Rejection::wrong_state(Code::E0805, format!("{} is {}", self.job.id, self.job.status())).into());
        }
        let nodes = NODES.all(self.turn.records, &self.job.id)?;
        let listed: BTreeSet<String> = properties.get_list(names::RERUN_SKIP_NODES).map(str::to_owned).collect();
        check_skippable(&listed, &nodes)?;
        let captured = self.captured()?;
        let stored =
            || DEFINITIONS.get(self.turn.records, &captured.definition).map(|stored| stored.unwrap_or_default().xml);
        let given_text = self.state.has_no_file.then(stored).transpose()?;
        let prepared = prepare(self.turn, properties, Purpose::Rerun, given_text.as_deref())?;

        for mut node in nodes {
            node.skipped = if only_failed { node.status() == NodeStatus::Ok } else { listed.contains(&node.name) };
            // A sub-workflow's record stays, so that the same child is rerun from its own failed nodes.
            if node.skipped || (only_failed && node.r#type == SUB_WORKFLOW) {
                self.put(&node);
            } else {
                NODES.delete(self.turn.records, (&self.job.id, &node.name));
            }
        }
        self.state.run += 1;
        self.state.last_error_node.clear();
        self.job.end_time = None;
        self.adopt(prepared)?;
        self.start(cause)
    }
}

fn check_skippable(listed: &BTreeSet<String>, nodes: &[record::Node]) -> Result<(), Diagnostics> {
    let unfinished = nodes
        .iter()
        .filter(|node| listed.contains(&node.name) && !matches!(node.status(), NodeStatus::Ok | NodeStatus::Error));
    let unfinished = unfinished.map(|node| {
        Diagnostic::error(Code::E0806, format!("{} is {}, and cannot be skipped", node.name, node.status()))
    });
    let names: BTreeSet<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
    let unknown = listed.iter().filter(|name| !names.contains(name.as_str())).map(|name| {
        let problem = Diagnostic::error(Code::E0807, format!("\"{}\" never ran, and cannot be skipped", excerpt(name)));
        problem.suggesting(name, names.iter().copied())
    });
    Diagnostics::check(unfinished.chain(unknown))
}
