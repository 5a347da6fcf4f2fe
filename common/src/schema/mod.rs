//! Checks a document against Oozie's schemas, which `schemas.txt` describes.

mod children;
mod grammar;
mod types;

use grammar::{Rule, SCHEMAS, Schema};
use types::Type;

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Diagnostics, MAX_REPORTED_PROBLEMS, excerpt};
use crate::xml::{self, Attribute, Element, Node, is_space};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Document {
    Workflow,
    Coordinator,
    /// A file that a coordinator includes.
    Datasets,
    Bundle,
    Sla,
}

impl Document {
    /// What a document with this root is meant to be, whatever its namespace.
    pub fn of(root: &Element) -> Option<Self> {
        let all = [Self::Workflow, Self::Coordinator, Self::Datasets, Self::Bundle, Self::Sla];
        all.into_iter().find(|document| document.root() == root.name)
    }

    fn root(self) -> &'static str {
        match self {
            Self::Workflow => "workflow-app",
            Self::Coordinator => "coordinator-app",
            Self::Datasets => "datasets",
            Self::Bundle => "bundle-app",
            Self::Sla => "info",
        }
    }
}

/// Parses a definition, with the codes that Oozie gives for one that is empty or not well-formed.
pub fn parse(file: &str, text: &str) -> Result<Element, Diagnostic> {
    Element::parse(text).map_err(|error| {
        let code = match error.kind {
            _ if text.is_empty() => Code::E0803,
            xml::ErrorKind::Doctype => Code::E0700,
            _ => Code::E0701,
        };
        error.diagnostic(code, file)
    })
}

/// Every way in which `root` breaks the schema that its namespace names, in the order of the file.
pub fn validate(file: &str, root: &Element, document: Document) -> Result<(), Diagnostics> {
    validate_on(file, root, document, |_| false)
}

/// On a site with action types of its own. Their elements need a namespace, and may hold anything.
pub fn validate_on(
    file: &str,
    root: &Element,
    document: Document,
    is_site_action: impl Fn(&str) -> bool,
) -> Result<(), Diagnostics> {
    let names = root.children("action").flat_map(Element::elements).map(|body| &body.name);
    let site_actions = names.filter(|name| is_site_action(name)).cloned().collect();
    let mut validator = Validator { problems: Vec::new(), site_actions };
    if root.name == document.root() {
        validator.root(root, document == Document::Workflow);
    } else {
        validator.report(
            root,
            format!("the root is <{}>", excerpt(&root.name)),
            format!("it must be <{}>", document.root()),
        );
    }
    validator.problems.sort_by_key(|problem| problem.position);
    Diagnostics::check(validator.problems.into_iter().map(|problem| problem.in_file(file)))
}

struct Validator {
    site_actions: std::collections::HashSet<String>,
    problems: Vec<Diagnostic>,
}

impl Validator {
    /// An element that its own namespace defines: the document's root, an action's body or an SLA.
    fn root(&mut self, element: &Element, in_workflow: bool) {
        let is_known = |schema: &&Schema| !(in_workflow && matches!(schema.family, "coordinator" | "bundle"));
        let (name, namespace) = (excerpt(&element.name), excerpt(&element.namespace));
        let message = match grammar::schema(&element.namespace).filter(is_known) {
            Some(schema) if schema.roots.contains(&element.name.as_str()) => {
                return self.element(element, schema, &element.name);
            }
            Some(_) => format!("{namespace} does not define <{name}> here"),
            None if namespace.is_empty() => format!("<{name}> has no namespace"),
            None if self.site_actions.contains(&element.name) => return,
            None => format!("<{name}> is in the unknown namespace \"{namespace}\""),
        };
        let remedy = namespace_remedy(&element.name, is_known).unwrap_or("use one of Oozie's action types".to_owned());
        self.report(element, message, remedy);
    }

    fn element(&mut self, element: &Element, schema: &Schema, rule_name: &str) {
        if self.problems.len() >= MAX_REPORTED_PROBLEMS {
            return;
        }
        let plain = [Rule { text: Some(Type::Text), ..Rule::default() }];
        let rules = schema.rules.get(rule_name).map_or(&plain[..], Vec::as_slice);
        let knows =
            |rule: &Rule, name| rule.slots.iter().flat_map(|slot| &slot.choices).any(|child| child.name == name);
        let strangers = |rule: &&Rule| element.elements().filter(|child| !knows(rule, &child.name)).count();
        if let Some(rule) = rules.iter().min_by_key(strangers) {
            let place = Place { element, schema, rule_name, rule };
            self.attributes(place);
            self.text(place);
            self.children(place);
        }
    }

    fn attributes(&mut self, place: Place<'_>) {
        let Place { element, rule, .. } = place;
        let mut misspelled = Vec::new();
        for attribute in element.attributes.iter().filter(|attribute| !is_schema_hint(attribute)) {
            match rule.attributes.iter().find(|known| known.name == attribute.name && attribute.prefix.is_empty()) {
                Some(known) => self.value(element, &format!("{} of ", known.name), &attribute.value, known.value),
                None => misspelled.extend(self.unknown_attribute(place, attribute)),
            }
        }
        for known in rule.attributes.iter().filter(|known| known.required && !misspelled.contains(&known.name)) {
            if element.attribute(known.name).is_none() {
                self.report(element, format!("<{}> lacks the attribute {}", element.name, known.name), "add it");
            }
        }
    }

    /// Returns the attribute that was probably meant.
    fn unknown_attribute(&mut self, place: Place<'_>, attribute: &Attribute) -> Option<&'static str> {
        let names = || place.rule.attributes.iter().map(|known| known.name);
        let meant = crate::diagnostic::closest(&attribute.name, names());
        let remedy = place.version_remedy(|rule| rule.attributes.iter().any(|known| known.name == attribute.name));
        let remedy =
            remedy.filter(|_| attribute.prefix.is_empty()).or(meant.map(|name| format!("did you mean {name}?")));
        let written =
            [attribute.prefix.as_str(), if attribute.prefix.is_empty() { "" } else { ":" }, &attribute.name].concat();
        let message = format!("<{}> cannot have the attribute {}", place.element.name, excerpt(&written));
        self.report(place.element, message, remedy.unwrap_or("remove it".to_owned()));
        meant
    }

    fn text(&mut self, Place { element, rule, .. }: Place<'_>) {
        let mut pieces = element.content.iter().filter_map(Node::text);
        match rule.text {
            Some(Type::Text) => {}
            Some(wanted) => self.value(element, "", &element.text(), wanted),
            None if rule.slots.is_empty() => {
                if pieces.any(|text| !text.is_empty()) {
                    let message = format!("<{}> must be empty, even of white space", element.name);
                    self.report(element, message, "close it with />");
                }
            }
            None => {
                if let Some(stray) = pieces.map(|text| text.trim_matches(is_space)).find(|text| !text.is_empty()) {
                    let message = format!("<{}> holds the stray text \"{}\"", element.name, excerpt(stray));
                    self.report(element, message, "remove it, or make it a comment");
                }
            }
        }
    }

    fn value(&mut self, element: &Element, owner: &str, text: &str, wanted: Type) {
        if !wanted.allows(text) {
            let note = if text.contains("${") { " (expressions do not work here)" } else { "" };
            let message = format!("{owner}<{}> cannot be \"{}\"", element.name, excerpt(text));
            self.report(element, message, format!("use {}{note}", wanted.description()));
        }
    }

    fn report(&mut self, element: &Element, message: String, remedy: impl Into<String>) {
        self.problems.push(Diagnostic::error(Code::E0701, message).at(element.position).with_remedy(remedy));
    }
}

/// An element, with the rule that it is being held to.
#[derive(Clone, Copy)]
struct Place<'a> {
    element: &'a Element,
    schema: &'a Schema,
    rule_name: &'a str,
    rule: &'a Rule,
}

impl Place<'_> {
    /// Names the newest other version of the schema in which this element's rule passes `test`.
    fn version_remedy(self, test: impl Fn(&Rule) -> bool) -> Option<String> {
        let passes = |schema: &&Schema| schema.rules.get(self.rule_name).into_iter().flatten().any(&test);
        let family = SCHEMAS.iter().filter(|schema| schema.family == self.schema.family);
        let other = family.rev().find(passes).filter(|_| !passes(&self.schema))?;
        Some(format!("{} allows it, but this is {}", other.namespace, self.schema.version))
    }
}

/// Names the newest schema that has `name` for a root.
fn namespace_remedy(name: &str, is_known: impl Fn(&&Schema) -> bool) -> Option<String> {
    let newest = SCHEMAS.iter().filter(is_known).rfind(|schema| schema.roots.contains(&name))?;
    Some(format!("give it a namespace such as xmlns=\"{}\"", newest.namespace))
}

fn is_schema_hint(attribute: &Attribute) -> bool {
    &*attribute.namespace == SCHEMA_INSTANCE
        && matches!(&*attribute.name, "schemaLocation" | "noNamespaceSchemaLocation")
}

#[cfg(test)]
mod tests;
