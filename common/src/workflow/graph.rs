//! Finds unknown targets, loops and bad names among the nodes that `start` leads to.

use std::collections::HashMap;

use super::node::{Node, NodeKind, START};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, MAX_REPORTED_PROBLEMS, excerpt};

const MAX_NODE_NAME_CHARS: usize = 128;
const MAX_LOOP_NODES_SHOWN: usize = 20;

#[derive(Debug)]
pub(super) struct Graph {
    /// In the order written, duplicates included.
    pub nodes: Vec<Node>,
    index: HashMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    OnPath,
    Finished,
}

pub(super) struct Walk<'a> {
    /// In the order in which Oozie would meet them.
    pub problems: Vec<Diagnostic>,
    progress: HashMap<&'a str, Progress>,
}

impl Walk<'_> {
    pub fn reached(&self, node: &Node) -> bool {
        self.progress.contains_key(node.name.as_str())
    }
}

impl Graph {
    pub fn new(nodes: Vec<Node>) -> Self {
        let index = nodes.iter().enumerate().rev().map(|(index, node)| (node.name.clone(), index)).collect();
        Self { nodes, index }
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(*self.index.get(name)?)
    }

    /// The faults of one node that count even where nothing leads to it.
    pub fn node_problems(&self, node: &Node) -> impl Iterator<Item = Diagnostic> {
        let first = self.node(&node.name).filter(|first| !std::ptr::eq(*first, node));
        let duplicate = first.map(|first| {
            let message = format!("{} has the same name as the node of line {}", node.label(), first.position.line);
            Diagnostic::error(Code::E0705, message)
        });
        let is_loop = node.targets().contains(&node.name.as_str());
        let own_target =
            is_loop.then(|| Diagnostic::error(Code::E0706, format!("{} continues to itself", node.label())));
        duplicate.into_iter().chain(own_target).map(|problem| problem.at(node.position))
    }

    /// Depth first, with a stack of its own, so that a long chain cannot overflow the thread's.
    pub fn walk(&self) -> Walk<'_> {
        let mut walk = Walk { problems: Vec::new(), progress: HashMap::from([(START, Progress::OnPath)]) };
        let mut path: Vec<_> = self.node(START).map(|start| (start, start.targets().into_iter())).into_iter().collect();
        while let Some((node, targets)) = path.last_mut() {
            let node = *node;
            let Some(name) = targets.next() else {
                walk.progress.insert(&node.name, Progress::Finished);
                path.pop();
                continue;
            };
            let has_room = walk.problems.len() < MAX_REPORTED_PROBLEMS;
            match (self.node(name), walk.progress.get(name)) {
                (Some(target), None) => {
                    walk.problems.extend(overlong_name(target));
                    walk.progress.insert(name, Progress::OnPath);
                    path.push((target, target.targets().into_iter()));
                }
                // An empty target is the schema's to report, and a node that is its own target has a code of its own.
                _ if !has_room || name.is_empty() || name == node.name => {}
                (None, _) => walk.problems.push(self.unknown_target(node, name)),
                (Some(_), Some(Progress::OnPath)) => {
                    walk.problems.push(closes_loop(node, name, path.iter().map(|(step, _)| step.name.as_str())));
                }
                (Some(_), Some(Progress::Finished)) => {}
            }
        }
        walk.problems.dedup();
        walk
    }

    pub fn unknown_target(&self, node: &Node, target: &str) -> Diagnostic {
        let message = format!("{} continues to \"{}\", which does not exist", node.label(), excerpt(target));
        let others =
            self.nodes.iter().filter(|other| !matches!(other.kind, NodeKind::Start { .. }) && other.name != node.name);
        Diagnostic::error(Code::E0708, message)
            .at(node.position)
            .suggesting(target, others.map(|other| other.name.as_str()))
    }
}

fn overlong_name(node: &Node) -> Option<Diagnostic> {
    (node.name.len() > MAX_NODE_NAME_CHARS).then(|| {
        let message = format!("the name of {} is longer than {MAX_NODE_NAME_CHARS} characters", node.label());
        Diagnostic::error(Code::E0724, message).at(node.position).with_remedy("shorten it")
    })
}

fn closes_loop<'a>(node: &Node, target: &str, path: impl Iterator<Item = &'a str>) -> Diagnostic {
    let mut steps: Vec<_> =
        path.skip_while(|name| *name != target).take(MAX_LOOP_NODES_SHOWN + 1).map(excerpt).collect();
    if let Some(beyond) = steps.get_mut(MAX_LOOP_NODES_SHOWN) {
        *beyond = "...".to_owned();
    }
    let message = format!("{} closes the loop {}->{}", node.label(), steps.join("->"), excerpt(target));
    Diagnostic::error(Code::E0707, message).at(node.position)
}
