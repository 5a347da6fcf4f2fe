//! How a job moves along its transitions, and its control nodes.

use std::collections::VecDeque;

use howdah_common::code::Code;
use howdah_common::names;
use howdah_common::settings::RetryPolicy;
use howdah_common::workflow::{self as language, Body, NodeKind, START};
use howdah_proto::model::{JobStatus, NodeStatus};
use howdah_proto::record::{self, node::Phase, workflow::Fork};

use super::ending::{Halt, Mishap};
use super::flow::Flow;
use crate::turn::Outcome;

/// A node to be reached, and the fork within which that happens. Empty means outside any.
struct Arrival {
    node: String,
    fork: String,
}

impl Flow<'_, '_> {
    pub fn reach_start(&mut self) -> Outcome {
        self.reach(vec![Arrival { node: START.to_owned(), fork: String::new() }])
    }

    /// Ends the node as OK or ERROR, and takes that transition.
    pub fn leave(&mut self, mut node: record::Node, status: NodeStatus) -> Outcome {
        let program = self.program()?;
        let kind = &program.node(&node.name)?.kind;
        let next = self.successors(kind, &node, status);
        node.transition = match (kind, next.first()) {
            (NodeKind::Fork { .. }, _) => "*".to_owned(),
            (_, next) => next.map(|next| next.node.clone()).unwrap_or_default(),
        };
        if status == NodeStatus::Ok {
            (node.error_code, node.error_message) = Default::default();
        }
        self.end_node(&mut node, status)?;
        self.reach(next)
    }

    fn successors(&mut self, kind: &NodeKind, node: &record::Node, status: NodeStatus) -> Vec<Arrival> {
        let to = match kind {
            NodeKind::Start { to } | NodeKind::Join { to } => to,
            NodeKind::Action(action) if status == NodeStatus::Ok => &action.ok,
            NodeKind::Action(action) => &action.error,
            NodeKind::Decision { .. } => &node.external_status,
            NodeKind::End | NodeKind::Kill { .. } => return Vec::new(),
            NodeKind::Fork { paths } => {
                let branches_running = paths.len().try_into().unwrap_or(u32::MAX);
                self.state.forks.push(Fork { name: node.name.clone(), outer: node.fork.clone(), branches_running });
                return paths.iter().map(|path| Arrival { node: path.clone(), fork: node.name.clone() }).collect();
            }
        };
        vec![Arrival { node: to.clone(), fork: node.fork.clone() }]
    }

    /// A loop, not recursion, because a rerun may pass through thousands of skipped nodes at once.
    fn reach(&mut self, arrivals: Vec<Arrival>) -> Outcome {
        let (program, mut arrivals) = (self.program()?, VecDeque::from(arrivals));
        while let Some(Arrival { node: name, mut fork }) = arrivals.pop_front()
            && !self.job.status().has_ended()
        {
            let Some(written) = program.definition.node(&name) else {
                return self.derail(Code::E0721, &format!("a kept decision leads to {name}, which no longer exists"));
            };
            if matches!(written.kind, NodeKind::Join { .. }) {
                // As in Oozie, a join counts down the fork that it is reached in, whatever its own name.
                let Some((place, open)) = self.state.forks.iter_mut().enumerate().find(|(_, open)| open.name == fork)
                else {
                    return self.derail(Code::E0720, &format!("the join {name} is reached outside any fork"));
                };
                open.branches_running -= 1;
                if open.branches_running > 0 {
                    continue;
                }
                fork = self.state.forks.remove(place).outer;
            }
            let is_last = matches!(written.kind, NodeKind::End | NodeKind::Kill { .. });
            match self.node(&name)? {
                Some(node) if node.run == self.state.run && is_last => {}
                Some(node) if node.run == self.state.run => {
                    return self.derail(Code::E0709, &format!("{name} is reached a second time"));
                }
                Some(mut node) if node.skipped && !is_last => {
                    (node.run, node.fork) = (self.state.run, fork);
                    self.put(&node);
                    arrivals.extend(self.successors(&written.kind, &node, node.status()));
                }
                earlier => self.enter(program.job(self.turn.settings), written, fork, earlier)?,
            }
        }
        Ok(())
    }

    fn derail(&mut self, code: Code, cause: &str) -> Outcome {
        self.end(JobStatus::Failed, &format!("{code} {cause}; {}", code.remedy()))
    }

    /// `earlier` is what a rerun kept of the node.
    fn enter(
        &mut self,
        job: language::Job,
        written: &language::Node,
        fork: String,
        earlier: Option<record::Node>,
    ) -> Outcome {
        let retry = match job.user_retry(written) {
            Ok(retry) => retry,
            Err(fault) => return self.derail(Code::E0700, &fault.message),
        };
        let earlier = earlier.filter(|earlier| earlier.r#type == written.type_name()).unwrap_or_default();
        let node = record::Node {
            name: written.name.clone(),
            r#type: written.type_name().to_owned(),
            order: self.state.nodes_reached,
            run: self.state.run,
            skipped: earlier.skipped,
            external_id: earlier.external_id,
            fork,
            phase: Some(Phase::Reached(record::node::Reached {})),
            conf: job.template(written),
            credentials: written.action().and_then(|action| action.credentials.clone()).unwrap_or_default(),
            user_retry_max: retry.max,
            user_retry_minutes: retry.interval_minutes,
            user_retry_doubles: retry.policy == RetryPolicy::Exponential,
            ..Default::default()
        };
        self.state.nodes_reached += 1;
        self.state.nodes_open += 1;
        self.put(&node);
        self.wake(&node.name);
        let stops: Vec<_> = job.properties.get_list(names::SUSPEND_ON_NODES).collect();
        if node.name != START && !node.skipped && (stops == ["*"] || stops.contains(&node.name.as_str())) {
            self.suspend_with_parent(&format!("{} stops it before {}", names::SUSPEND_ON_NODES, node.name))?;
        }
        Ok(())
    }

    /// Starts a node for the first time, or again.
    pub fn start_node(&mut self, mut node: record::Node) -> Outcome {
        let program = self.program()?;
        let (written, now) = (program.node(&node.name)?, self.turn.now.millis());
        node.start_time.get_or_insert(now);
        if written.action().is_some() {
            return self.start_action(&program, written, node);
        }
        (node.external_id, node.tracker_uri, node.external_status) =
            ("-".into(), "-".into(), NodeStatus::Ok.to_string());
        match &written.kind {
            NodeKind::Decision { .. } => match self.evaluate(&program, written, &mut node) {
                Ok(body) => self.decide(node, &body),
                Err(halt) => self.suffer(record::Node { external_status: String::new(), ..node }, halt.mishap()?),
            },
            NodeKind::Kill { message } => {
                let said = self.in_scope(&program, &node.name, |job, scope| job.kill_message(message, scope));
                self.kill_with(node, said)
            }
            NodeKind::End => {
                self.end_node(&mut node, NodeStatus::Ok)?;
                self.end(JobStatus::Succeeded, &format!("it reached {}", node.name))
            }
            _ => self.leave(node, NodeStatus::Ok),
        }
    }

    fn decide(&mut self, mut node: record::Node, body: &Body) -> Outcome {
        node.external_status = body.chosen_target().to_owned();
        node.transient_retries = 0;
        self.leave(node, NodeStatus::Ok)
    }

    fn kill_with(&mut self, mut node: record::Node, said: Result<String, Halt>) -> Outcome {
        let status;
        (status, node.error_code, node.error_message) = match said {
            Ok(message) => (NodeStatus::Ok, Code::E0729.to_string(), message),
            Err(halt) => {
                let Mishap { message, .. } = halt.mishap()?;
                (NodeStatus::Error, Code::E0756.to_string(), message)
            }
        };
        self.end_node(&mut node, status)?;
        self.end(JobStatus::Killed, &format!("it reached the kill node {}", node.name))
    }
}
