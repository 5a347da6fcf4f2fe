//! The nodes of a workflow, as its definition writes them.

use super::global::inline_settings;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Position};
use crate::xml::Element;

/// The name of the start node, which a definition leaves unnamed.
pub const START: &str = ":start:";

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub position: Position,
    pub kind: NodeKind,
}

#[derive(Debug)]
pub enum NodeKind {
    Start {
        to: String,
    },
    End,
    Kill {
        message: String,
    },
    Fork {
        paths: Vec<String>,
    },
    Join {
        to: String,
    },
    /// The last target is the default.
    Decision {
        targets: Vec<String>,
        switch: Box<Element>,
    },
    Action(Box<Action>),
}

#[derive(Debug)]
pub struct Action {
    pub ok: String,
    pub error: String,
    /// The `cred` attribute: names joined by commas.
    pub credentials: Option<String>,
    pub(super) body: Element,
    /// From its own `<launcher>` and `<configuration>`.
    pub(super) settings: Result<Configuration, Diagnostic>,
    pub(super) retry_max: Option<String>,
    pub(super) retry_interval: Option<String>,
    pub(super) retry_policy: Option<String>,
    pub(super) sla: Option<Element>,
}

/// What an action of some type takes from the global section and the server's defaults.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Inheritance {
    /// Everything, and it cannot do without a cluster.
    Launcher,
    Fs,
    SubWorkflow,
    Nothing,
}

impl Inheritance {
    /// None for a type that Oozie cannot run.
    pub fn of(action_type: &str) -> Option<Self> {
        match action_type {
            "shell" | "java" | "map-reduce" | "pig" | "hive" | "hive2" | "sqoop" | "spark" | "spark3" | "distcp"
            | "git" => Some(Self::Launcher),
            "fs" => Some(Self::Fs),
            "sub-workflow" => Some(Self::SubWorkflow),
            "email" | "ssh" => Some(Self::Nothing),
            _ => None,
        }
    }
}

impl Node {
    /// None for an element that is no node. What the schema requires and the element lacks is left empty.
    pub(super) fn read(element: &Element) -> Option<Self> {
        let kind = match element.name.as_str() {
            "start" => NodeKind::Start { to: target(element) },
            "end" => NodeKind::End,
            "kill" => NodeKind::Kill { message: element.child("message").map(Element::text).unwrap_or_default() },
            "join" => NodeKind::Join { to: target(element) },
            "fork" => NodeKind::Fork { paths: element.children("path").map(|path| attribute(path, "start")).collect() },
            "decision" => {
                let switch = element.child("switch").cloned().unwrap_or_else(|| element.new_child("switch"));
                NodeKind::Decision { targets: switch.elements().map(target).collect(), switch: Box::new(switch) }
            }
            "action" => NodeKind::Action(Box::new(Action::read(element))),
            _ => return None,
        };
        let name = if matches!(kind, NodeKind::Start { .. }) { START.to_owned() } else { attribute(element, "name") };
        Some(Self { name, position: element.position, kind })
    }

    /// The `type` that Oozie's clients see: `:START:`, `switch`, `shell` and so on.
    pub fn type_name(&self) -> &str {
        match &self.kind {
            NodeKind::Start { .. } => ":START:",
            NodeKind::End => ":END:",
            NodeKind::Kill { .. } => ":KILL:",
            NodeKind::Fork { .. } => ":FORK:",
            NodeKind::Join { .. } => ":JOIN:",
            NodeKind::Decision { .. } => "switch",
            NodeKind::Action(action) => &action.body.name,
        }
    }

    /// Every node that this one can lead to, in the order written.
    pub fn targets(&self) -> Vec<&str> {
        match &self.kind {
            NodeKind::End | NodeKind::Kill { .. } => Vec::new(),
            NodeKind::Start { to } | NodeKind::Join { to } => vec![to],
            NodeKind::Fork { paths: targets } | NodeKind::Decision { targets, .. } => {
                targets.iter().map(String::as_str).collect()
            }
            NodeKind::Action(action) => vec![&action.ok, &action.error],
        }
    }

    pub fn action(&self) -> Option<&Action> {
        match &self.kind {
            NodeKind::Action(action) => Some(action),
            _ => None,
        }
    }

    /// For a message: `action "load"`.
    pub(super) fn label(&self) -> String {
        let kind = match self.kind {
            NodeKind::Start { .. } => return "<start>".to_owned(),
            NodeKind::End => "end node",
            NodeKind::Kill { .. } => "kill node",
            NodeKind::Fork { .. } => "fork",
            NodeKind::Join { .. } => "join",
            NodeKind::Decision { .. } => "decision",
            NodeKind::Action(_) => "action",
        };
        format!("{kind} \"{}\"", crate::diagnostic::excerpt(&self.name))
    }
}

impl Action {
    fn read(element: &Element) -> Self {
        let optional = |name| element.attribute(name).map(str::to_owned);
        let body = element.elements().next().cloned().unwrap_or_else(|| element.new_child(""));
        Self {
            ok: element.child("ok").map(target).unwrap_or_default(),
            error: element.child("error").map(target).unwrap_or_default(),
            credentials: optional("cred"),
            settings: inline_settings(&body, false),
            body,
            retry_max: optional("retry-max"),
            retry_interval: optional("retry-interval"),
            retry_policy: optional("retry-policy"),
            sla: element.child("info").cloned(),
        }
    }

    pub(super) fn retry_attributes(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("retry-max", &self.retry_max),
            ("retry-interval", &self.retry_interval),
            ("retry-policy", &self.retry_policy),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }
}

fn attribute(element: &Element, name: &str) -> String {
    element.attribute(name).unwrap_or_default().to_owned()
}

fn target(element: &Element) -> String {
    attribute(element, "to")
}
