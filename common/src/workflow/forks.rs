//! Checks that forks and joins pair up, with Oozie's verdicts, in time linear in the size of the graph.
//!
//! Oozie follows every path, which takes exponential time. Remembering each (node, fork) pair is quadratic where many
//! forks share one long error handler. But the fork around a node matters only if the node leads on to a join or to the
//! end, and then meeting it in a second fork is a fault, which ends the walk. So each node is walked at most once
//! after an error transition, once without one, and once more on the way to a fault.

use std::collections::{HashMap, HashSet};

use super::graph::{Graph, Walk};
use super::node::{Node, NodeKind, START};
use crate::code::Code;
use crate::diagnostic::Diagnostic;

/// How a node was come to.
#[derive(Clone, Copy)]
struct Route<'a> {
    from: &'a Node,
    fork: Option<&'a Node>,
    first_decision: Option<&'a str>,
    without_errors: bool,
}

enum Step<'a> {
    Enter(&'a str, Route<'a>),
    PassJoin(&'a Node, Route<'a>),
    Leave(&'a Node, Route<'a>),
}

struct Walked<'a> {
    fork: Option<&'a str>,
    without_errors: bool,
    /// It leads to a join or the end, other than within a fork of its own.
    depends_on_fork: bool,
}

#[derive(Default)]
struct Pairing<'a> {
    steps: Vec<Step<'a>>,
    walked: HashMap<&'a str, Walked<'a>>,
    /// For each node reached without an error transition, the first decision on the way to it.
    decisions: HashMap<&'a str, Option<&'a str>>,
    fork_of_join: HashMap<&'a str, &'a Node>,
    joins_of_fork: HashMap<&'a str, Vec<&'a Node>>,
}

/// The first fault, since later ones mostly follow from it. `walk` must have found no loop.
pub(super) fn check(graph: &Graph, walk: &Walk<'_>) -> Result<(), Diagnostic> {
    let reached =
        |is_kind: fn(&NodeKind) -> bool| graph.nodes.iter().filter(move |n| is_kind(&n.kind) && walk.reached(n));
    let forks = reached(|kind| matches!(kind, NodeKind::Fork { .. }));
    let joins = reached(|kind| matches!(kind, NodeKind::Join { .. }));
    let (fork_count, join_count) = (forks.clone().count(), joins.clone().count());
    let pairing = pair(graph);
    match forks.chain(joins).next().filter(|_| fork_count != join_count) {
        None => pairing,
        Some(first) => {
            let counts = format!("the workflow reaches {fork_count} fork(s) but {join_count} join(s)");
            Err(match pairing {
                Err(cause) => {
                    Diagnostic { code: Code::E0730, message: format!("{counts}: {}", cause.message), ..cause }
                }
                Ok(()) => fault(Code::E0730, first, counts),
            })
        }
    }
}

fn pair(graph: &Graph) -> Result<(), Diagnostic> {
    let mut pairing = Pairing::default();
    let route = |from| Route { from, fork: None, first_decision: None, without_errors: true };
    pairing.steps.extend(graph.node(START).map(|start| Step::Enter(START, route(start))));
    while let Some(step) = pairing.steps.pop() {
        match step {
            Step::Enter(name, route) => graph.node(name).map_or(Ok(()), |node| pairing.enter(graph, node, route))?,
            Step::PassJoin(fork, route) => pairing.pass_join(fork, route)?,
            Step::Leave(node, route) => pairing.leave(node, route),
        }
    }
    Ok(())
}

impl<'a> Pairing<'a> {
    fn enter(&mut self, graph: &Graph, node: &'a Node, route: Route<'a>) -> Result<(), Diagnostic> {
        self.check_runs_once(node, route)?;
        if self.adds_nothing(node, route) {
            return Ok(());
        }
        self.steps.push(Step::Leave(node, route));
        let onward = Route { from: node, ..route };
        match &node.kind {
            NodeKind::Start { to } => self.steps.push(Step::Enter(to, onward)),
            NodeKind::Action(action) => {
                self.steps.push(Step::Enter(&action.error, Route { without_errors: false, ..onward }));
                self.steps.push(Step::Enter(&action.ok, onward));
            }
            NodeKind::Decision { targets, .. } => {
                self.enter_each(targets, Route { first_decision: route.first_decision.or(Some(&node.name)), ..onward });
            }
            NodeKind::Fork { paths } => {
                check_distinct_paths(graph, node, paths)?;
                self.steps.push(Step::PassJoin(node, route));
                self.enter_each(paths, Route { fork: Some(node), ..onward });
            }
            NodeKind::Join { .. } => self.arrive(node, route)?,
            NodeKind::End => {
                if let Some(fork) = route.fork {
                    let message = format!("{} continues to the end from inside {}", route.from.label(), fork.label());
                    return Err(fault(Code::E0737, route.from, message));
                }
            }
            NodeKind::Kill { .. } => {}
        }
        Ok(())
    }

    fn enter_each(&mut self, targets: &'a [String], route: Route<'a>) {
        self.steps.extend(targets.iter().rev().map(|target| Step::Enter(target, route)));
    }

    /// Two routes without errors may meet only if they parted below one and the same first decision.
    fn check_runs_once(&mut self, node: &'a Node, route: Route<'a>) -> Result<(), Diagnostic> {
        if !route.without_errors || matches!(node.kind, NodeKind::Kill { .. } | NodeKind::Join { .. } | NodeKind::End) {
            return Ok(());
        }
        match self.decisions.insert(&node.name, route.first_decision) {
            Some(earlier) if earlier.is_none() || earlier != route.first_decision => {
                let message = format!("{} continues to {}, as another branch does", route.from.label(), node.label());
                Err(fault(Code::E0743, route.from, message))
            }
            _ => Ok(()),
        }
    }

    fn adds_nothing(&self, node: &Node, route: Route<'a>) -> bool {
        self.walked.get(node.name.as_str()).is_some_and(|walked| {
            let same_fork = walked.fork == route.fork.map(|fork| fork.name.as_str());
            (walked.without_errors || !route.without_errors) && (same_fork || !walked.depends_on_fork)
        })
    }

    fn arrive(&mut self, join: &'a Node, route: Route<'a>) -> Result<(), Diagnostic> {
        let arrival = || format!("{} continues to {}", route.from.label(), join.label());
        let Some(fork) = route.fork else {
            return Err(fault(Code::E0742, route.from, format!("{} from outside any fork", arrival())));
        };
        match self.fork_of_join.insert(&join.name, fork) {
            None => self.joins_of_fork.entry(&fork.name).or_default().push(join),
            Some(other) if other.name == fork.name => {}
            Some(other) => {
                let message = format!("{} from inside {}, but it joins {}", arrival(), fork.label(), other.label());
                return Err(fault(Code::E0758, route.from, message));
            }
        }
        Ok(())
    }

    fn pass_join(&mut self, fork: &'a Node, route: Route<'a>) -> Result<(), Diagnostic> {
        match self.joins(fork) {
            [] => Err(fault(Code::E0733, fork, format!("no branch of {} reaches a join", fork.label()))),
            &[join] => {
                self.steps.extend(join.targets().into_iter().map(|to| Step::Enter(to, Route { from: join, ..route })));
                Ok(())
            }
            [one, other, ..] => {
                let message = format!("{} leads to both {} and {}", fork.label(), one.label(), other.label());
                Err(fault(Code::E0757, fork, message))
            }
        }
    }

    fn joins(&self, fork: &Node) -> &[&'a Node] {
        self.joins_of_fork.get(fork.name.as_str()).map_or(&[], Vec::as_slice)
    }

    fn leave(&mut self, node: &'a Node, route: Route<'a>) {
        let any_depends = |node: &Node| {
            node.targets().iter().any(|target| self.walked.get(target).is_some_and(|walked| walked.depends_on_fork))
        };
        let depends_on_fork = match node.kind {
            NodeKind::Join { .. } | NodeKind::End => true,
            NodeKind::Fork { .. } => self.joins(node).iter().any(|join| any_depends(join)),
            _ => any_depends(node),
        };
        let fork = route.fork.map(|fork| fork.name.as_str());
        self.walked.insert(&node.name, Walked { fork, without_errors: route.without_errors, depends_on_fork });
    }
}

fn check_distinct_paths(graph: &Graph, fork: &Node, paths: &[String]) -> Result<(), Diagnostic> {
    let mut seen = HashSet::new();
    let mut repeated = paths.iter().filter(|path| !seen.insert(*path)).filter_map(|path| graph.node(path));
    match repeated.find(|node| !matches!(node.kind, NodeKind::Join { .. } | NodeKind::Kill { .. })) {
        Some(node) => Err(fault(Code::E0744, fork, format!("{} starts {} twice", fork.label(), node.label()))),
        None => Ok(()),
    }
}

fn fault(code: Code, node: &Node, message: String) -> Diagnostic {
    Diagnostic::error(code, message).at(node.position)
}
