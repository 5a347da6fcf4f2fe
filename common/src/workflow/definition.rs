//! A parsed workflow definition, and the faults of its structure.

use super::forks;
use super::global::Global;
use super::graph::Graph;
use super::node::{Action, Inheritance, Node};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, MAX_REPORTED_PROBLEMS, Position, excerpt};
use crate::names;
use crate::parameters::Parameter;
use crate::schema::{self, Document};
use crate::settings::Settings;
use crate::text::{self, Decoded};
use crate::xml::Element;

/// Follows the schema, but may have other faults. Whether those count, and which comes first, depends on a job's
/// properties, so [`admit`](super::admit) reports them.
#[derive(Debug)]
pub struct Definition {
    text: String,
    pub(super) name: String,
    pub(super) position: Position,
    pub(super) parameters: Vec<Parameter>,
    /// Oozie's test for schemas with parameters overlooks 0.4.5.
    pub(super) ignores_parameters: bool,
    pub(super) global: Result<Option<Global>, Diagnostic>,
    pub(super) credentials: Option<Element>,
    pub(super) sla: Option<Element>,
    pub(super) graph: Graph,
    graph_problems: Vec<Diagnostic>,
    fork_problem: Option<Diagnostic>,
}

impl Definition {
    /// The text of a definition's file, unless it is too long.
    pub fn decode<'a>(file: &str, bytes: &'a [u8], settings: &Settings) -> Result<Decoded<'a>, Diagnostic> {
        if bytes.len() > settings.max_definition_bytes {
            let message = format!("the definition is longer than {} bytes", settings.max_definition_bytes);
            return Err(Diagnostic::error(Code::E0736, message).in_file(file));
        }
        Ok(text::decode(file, bytes))
    }

    /// `file` only names the place of a refusal, so the result depends on `text` alone.
    pub fn parse(file: &str, text: &str) -> Result<Self, Diagnostics> {
        Self::parse_on(file, text, |_| false)
    }

    /// For a definition that was admitted, whatever action types the site had then.
    pub fn parse_stored(file: &str, text: &str) -> Result<Self, Diagnostics> {
        Self::parse_on(file, text, |_| true)
    }

    /// On a site with action types of its own, as [`Settings::has_site_action`] tells.
    pub fn parse_on(file: &str, text: &str, is_site_action: impl Fn(&str) -> bool) -> Result<Self, Diagnostics> {
        let root = schema::parse(file, text)?;
        let definition = Self::read(text, &root);
        let Err(mut problems) = schema::validate_on(file, &root, Document::Workflow, is_site_action) else {
            return Ok(definition);
        };
        // A misspelled node would make every transition to it look wrong too.
        let is_section = |name: &str| matches!(name, "parameters" | "global" | "credentials" | "info");
        if root.elements().filter(|element| !is_section(&element.name)).count() == definition.graph.nodes.len() {
            problems.extend(definition.graph_problems.into_iter().map(|problem| problem.in_file(file)));
        }
        Err(problems)
    }

    fn read(text: &str, root: &Element) -> Self {
        let graph = Graph::new(root.elements().filter_map(Node::read).collect());
        let walk = graph.walk();
        let is_sound =
            walk.problems.is_empty() && graph.nodes.iter().all(|node| graph.node_problems(node).next().is_none());
        let fork_problem = is_sound.then(|| forks::check(&graph, &walk).err()).flatten();
        Self {
            text: text.to_owned(),
            name: root.attribute("name").unwrap_or_default().to_owned(),
            position: root.position,
            parameters: Parameter::all_of(root),
            ignores_parameters: root.namespace.ends_with(":0.4.5"),
            global: root.child("global").map(Global::read).transpose(),
            credentials: root.child("credentials").cloned(),
            sla: root.child("info").cloned(),
            graph_problems: walk.problems,
            fork_problem,
            graph,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The start node is named [`START`](super::START).
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.graph.node(name)
    }

    /// In the order written.
    pub fn nodes(&self) -> &[Node] {
        &self.graph.nodes
    }

    pub(super) fn actions(&self) -> impl Iterator<Item = (&Node, &Action)> {
        self.nodes().iter().filter_map(|node| Some((node, node.action()?)))
    }

    pub(super) fn effective_global(&self, properties: &Configuration) -> Result<Option<Global>, Diagnostic> {
        Global::effective(self.global.as_ref().map_err(Clone::clone)?.as_ref(), properties)
    }

    /// Those that count.
    pub(super) fn parameters(&self) -> &[Parameter] {
        if self.ignores_parameters { &[] } else { &self.parameters }
    }

    /// The faults of the nodes and of the graph, in the order in which Oozie would meet them.
    /// `attribute_fault` says what is wrong with the expressions in a retry attribute.
    pub(super) fn structure_problems(
        &self,
        properties: &Configuration,
        settings: &Settings,
        attribute_fault: impl Fn(&str) -> Option<Diagnostic>,
    ) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        let global = self.effective_global(properties).map(Option::unwrap_or_default);
        problems.extend(global.as_ref().err().cloned());
        if self.name.is_empty() {
            let problem = Diagnostic::error(Code::E0803, "the workflow's name is empty").with_remedy("name it");
            problems.push(problem.at(self.position));
        }
        for node in self.nodes() {
            if let (Some(action), Ok(global)) = (node.action(), &global) {
                problems.extend(action_problems(node, action, global, settings));
                problems.extend(action.retry_attributes().filter_map(|(name, text)| {
                    let fault = attribute_fault(text)?.with_code(Code::E0703).at(node.position);
                    Some(Diagnostic { message: format!("{name} of {}: {}", node.label(), fault.message), ..fault })
                }));
            }
            problems.extend(self.graph.node_problems(node));
            if problems.len() >= MAX_REPORTED_PROBLEMS {
                return problems;
            }
        }
        problems.extend(self.graph_problems.iter().cloned());
        if settings.validate_fork_join && properties.get_bool(names::VALIDATE_FORK_JOIN) != Some(false) {
            problems.extend(self.fork_problem.clone());
        }
        problems
    }
}

fn action_problems(node: &Node, action: &Action, global: &Global, settings: &Settings) -> Vec<Diagnostic> {
    let body = &action.body;
    let mut problems = Vec::new();
    match Inheritance::of(&body.name) {
        None if settings.has_site_action(&body.name) => {}
        None => {
            let message = format!("{} is a <{}>, which is no type of action", node.label(), excerpt(&body.name));
            problems.push(Diagnostic::error(Code::E0723, message).at(body.position));
        }
        Some(Inheritance::Launcher) => {
            let lacking = global.cluster(body, settings).into_iter().filter(|(_, text)| text.is_none());
            problems.extend(lacking.map(|(name, _)| {
                let wanted = if name == "name-node" { name } else { "job-tracker or resource-manager" };
                let remedy = format!("add it here or in <global>, or set oozie.actions.default.{name} on the server");
                let problem = Diagnostic::error(Code::E0701, format!("{} has no {wanted}", node.label()));
                problem.at(body.position).with_remedy(remedy)
            }));
        }
        Some(_) => {}
    }
    problems.extend(action.settings.as_ref().err().cloned());
    problems
}
