//! Judges a definition without a job: what Oozie would refuse whatever the properties, and what would surprise.

use super::definition::Definition;
use super::job::Job;
use super::node::{Action, Node};
use super::sla;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, MAX_REPORTED_PROBLEMS, Position, Severity, excerpt};
use crate::el::{self, Template};
use crate::parameters;
use crate::settings::{RetryPolicy, Settings};
use crate::xml::Element;

impl Definition {
    /// The errors, in the order in which Oozie would meet them, and then the warnings.
    pub fn review(&self, file: &str, settings: &Settings) -> Vec<Diagnostic> {
        let mut properties = Configuration::new();
        parameters::apply(self.parameters(), &mut properties);
        let mut findings: Vec<_> = parameters::unnamed(self.parameters()).collect();
        findings.extend(self.structure_problems(&properties, settings, submission_fault));
        findings.extend(submission_fault(&self.name).map(|problem| problem.at(self.position)));
        findings.extend(
            sla::blocks(self).filter_map(|(_, sla)| Some(submission_fault(&sla.to_template())?.at(sla.position))),
        );
        findings.truncate(MAX_REPORTED_PROBLEMS);

        let job = Job { definition: self, properties: &properties, action_defaults: &Configuration::new(), settings };
        let walk = self.graph.walk();
        let node_warnings = self.nodes().iter().flat_map(|node| {
            // A node that a misspelled transition was meant for is unreachable too, and one report is enough.
            let unreachable = (walk.problems.is_empty() && !walk.reached(node)).then(|| {
                warning(
                    node.position,
                    format!("no path from the start leads to {}", node.label()),
                    "lead to it, or remove it",
                )
            });
            // Oozie follows transitions from the start, so it meets these only once something leads here.
            let unknown = node.targets().into_iter().filter(|name| !name.is_empty() && self.node(name).is_none());
            let dangling: Vec<_> =
                unknown.filter(|_| !walk.reached(node)).map(|name| self.graph.unknown_target(node, name)).collect();
            let dangling = dangling.into_iter().map(|problem| Diagnostic { severity: Severity::Warning, ..problem });
            let of_action = node.action().map(|action| self.action_warnings(node, action, settings));
            unreachable
                .into_iter()
                .chain(dangling)
                .chain(expression_warnings(job, node))
                .chain(of_action.into_iter().flatten())
        });
        // One slip is often in every action, or in the global section.
        let mut seen = std::collections::HashSet::new();
        let node_warnings = node_warnings.filter(|warning| {
            let slip = warning.message.strip_prefix("in ").and_then(|rest| rest.split_once(", "));
            slip.is_none_or(|(_, slip)| seen.insert(slip.to_owned()))
        });
        findings.extend(self.parameter_warnings().chain(node_warnings).take(MAX_REPORTED_PROBLEMS));
        findings.into_iter().map(|finding| finding.in_file(file)).collect()
    }

    fn parameter_warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let ignored = self.parameters.first().filter(|_| self.ignores_parameters).map(|first| {
            warning(first.position, "schema 0.4.5 ignores <parameters>".to_owned(), "use uri:oozie:workflow:0.5")
        });
        let empty =
            self.parameters.iter().filter(|parameter| parameter.default.as_deref() == Some("")).map(|parameter| {
                let name = excerpt(&parameter.name);
                let message = format!("the empty default of parameter \"{name}\" leaves it undefined");
                warning(parameter.position, message, &format!("read it with ${{wf:conf('{name}')}}"))
            });
        ignored.into_iter().chain(empty)
    }

    fn action_warnings(&self, node: &Node, action: &Action, settings: &Settings) -> Vec<Diagnostic> {
        let mut warnings = retry_warnings(node, action, settings);
        let declared =
            || self.credentials.iter().flat_map(Element::elements).filter_map(|element| element.attribute("name"));
        for name in action.credentials.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()) {
            if !declared().any(|declared| declared.eq_ignore_ascii_case(name)) {
                let message =
                    format!("{} uses the credential \"{}\", which is not declared", node.label(), excerpt(name));
                warnings.push(warning(node.position, message, "add it to <credentials>").suggesting(name, declared()));
            }
        }
        let properties = action.body.children("configuration").flat_map(Element::elements);
        warnings.extend(properties.filter(|property| property.child_text("value").as_deref() == Some("")).map(
            |property| {
                let name = excerpt(&property.child_text("name").unwrap_or_default());
                warning(
                    property.position,
                    format!("the empty value of {name} is dropped, and overrides nothing"),
                    "remove it",
                )
            },
        ));
        warnings
    }
}

/// Why text that is evaluated at submission, where there are no functions, would fail for any properties.
fn submission_fault(text: &str) -> Option<Diagnostic> {
    Some(Template::checked::<el::Properties<'_>>(text).err()?.diagnostic(Code::E0803))
}

fn expression_warnings(job: Job<'_>, node: &Node) -> Vec<Diagnostic> {
    let text = job.print(node, Element::to_template);
    match Template::checked::<el::Workflow<'_>>(&text) {
        Err(first) => {
            // Evaluation stops at one fault of the whole text. Each element by itself shows them all, with their lines.
            let elements = node.action().into_iter().flat_map(|action| action.body.descendants());
            let leaves = elements.filter(|element| element.elements().next().is_none());
            let fault = |leaf: &Element| Template::checked::<el::Workflow<'_>>(&leaf.to_template()).err();
            let mut faults: Vec<_> = leaves.filter_map(|leaf| Some((leaf.position, fault(leaf)?))).collect();
            if faults.is_empty() {
                faults.push((node.position, first));
            }
            let warn = |(position, error)| {
                let message = format!("{} will fail when it is reached: {error}", node.label());
                warning(position, message, "correct the expression, or write \\${ for a plain ${")
            };
            faults.into_iter().map(warn).collect()
        }
        Ok(template) => {
            let distinct: indexmap::IndexSet<_> = template.surprises::<el::Workflow<'_>>().collect();
            let warn = |(message, remedy): (String, String)| {
                warning(node.position, format!("in {}, {message}", node.label()), &remedy)
            };
            distinct.into_iter().map(warn).collect()
        }
    }
}

fn retry_warnings(node: &Node, action: &Action, settings: &Settings) -> Vec<Diagnostic> {
    let server = |name: &str| format!("oozie.service.LiteWorkflowStoreService.user.retry.{name} on the server");
    let mut warnings = Vec::new();
    for (name, text) in action.retry_attributes().filter(|(_, text)| !text.contains('{')) {
        let mut warn = |what: String, remedy: &str| {
            warnings.push(warning(
                node.position,
                format!("{name}=\"{}\" of {} {what}", excerpt(text), node.label()),
                remedy,
            ));
        };
        match (name, text.parse::<i32>()) {
            ("retry-policy", _) if RetryPolicy::parse(text).is_some() => {}
            ("retry-policy", _) => warn("is ignored".to_owned(), "use periodic or exponential"),
            (_, Err(_)) => warn("will fail the job".to_owned(), "use a whole number"),
            ("retry-max", Ok(max @ 1..)) => {
                if max.unsigned_abs() > settings.user_retry.max {
                    warn(format!("counts as {}", settings.user_retry.max), &format!("raise {}", server("max")));
                }
                if action.body.name == "shell" && !settings.retries_error(Some("1")) {
                    warn(
                        "does not cover a script that fails".to_owned(),
                        &format!("add 1 to {}", server("error.code.ext")),
                    );
                }
            }
            _ => {}
        }
    }
    warnings
}

fn warning(position: Position, message: String, remedy: &str) -> Diagnostic {
    Diagnostic::warning(Code::W0002, message).at(position).with_remedy(remedy)
}
