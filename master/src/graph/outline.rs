//! As much of a definition and of a run as a drawing needs.

use std::collections::HashMap;

use howdah_common::workflow::{Definition, NodeKind};
use howdah_proto::api;
use howdah_proto::model::NodeStatus;

/// It has none of the actions' XML, and so is small and holds no secret.
pub struct Outline {
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub name: String,
    /// An action's type, or `fork`, `decision` and so on.
    pub kind: String,
    pub is_action: bool,
    /// The index of each step that it leads to, once, and whether an error leads there.
    pub targets: Vec<(usize, bool)>,
}

impl Outline {
    pub fn of(definition: &Definition) -> Self {
        let nodes = definition.nodes();
        let places: HashMap<&str, usize> = nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
        let steps = nodes.iter().map(|node| {
            let kind = match node.kind {
                NodeKind::Start { .. } => "start",
                NodeKind::End => "end",
                NodeKind::Kill { .. } => "kill",
                NodeKind::Fork { .. } => "fork",
                NodeKind::Join { .. } => "join",
                NodeKind::Decision { .. } => "decision",
                NodeKind::Action(_) => node.type_name(),
            };
            let (is_action, names) = (node.action().is_some(), node.targets());
            let distinct = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
            let targets = distinct.filter_map(|(index, name)| Some((*places.get(name)?, is_action && index > 0)));
            Step { name: node.name.clone(), kind: kind.to_owned(), is_action, targets: targets.collect() }
        });
        Self { steps: steps.collect() }
    }
}

impl Step {
    pub fn is_kill(&self) -> bool {
        !self.is_action && self.kind == "kill"
    }
}

/// The status and the transition of each node that a run has reached, by its name.
#[derive(Default)]
pub struct Progress(pub(super) HashMap<String, (NodeStatus, String)>);

impl Progress {
    pub fn of(reached: &[api::Node]) -> Self {
        Self(reached.iter().map(|node| (node.name.clone(), (node.status(), node.transition.clone()))).collect())
    }
}
