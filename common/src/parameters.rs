//! A definition's `<parameters>`, and the properties that a coordinator or bundle gets from them and from its defaults.

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, Position, excerpt};
use crate::settings::Settings;
use crate::workflow::File;
use crate::xml::Element;
use crate::{location, names};

/// They are variables of a `uri-template` or constants of an SLA.
const RESERVED: [&str; 8] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "DAYS", "HOURS", "MINUTES"];

/// A coordinator or bundle as it is submitted.
pub struct Request<'a> {
    /// The definition's file, for diagnostics.
    pub file: &'a str,
    pub text: &'a str,
    pub properties: Configuration,
    /// The file of defaults beside it, if there is one.
    pub defaults: Option<File<'a>>,
}

/// What is stored for a coordinator or bundle.
#[derive(Debug)]
pub struct Resolved {
    /// Evaluated.
    pub name: String,
    pub properties: Configuration,
    pub xml: String,
    pub warnings: Vec<Diagnostic>,
}

/// Makes the text of an `<app-path>` in `file` a full URI, if it is relative and the job asks for that.
pub(crate) fn anchor_path(element: &mut Element, file: &str, properties: &Configuration) {
    let path = element.trimmed_text();
    if properties.get(names::RELATIVE_PATHS) == Some("definition") && !location::is_absolute(&path) {
        element.set_text(&location::resolve(&location::resolve(file, ".."), &path));
    }
}

impl Request<'_> {
    /// The merged and substituted properties, and any warning about the file of defaults.
    pub(crate) fn merge(
        &self,
        root: &Element,
        settings: &Settings,
    ) -> Result<(Configuration, Option<Diagnostic>), Diagnostics> {
        let (mut properties, mut warning) = (self.properties.clone(), None);
        let reserved = |name: &str| Diagnostic::error(Code::E0808, format!("the property {name} is reserved"));
        if let Some(file) = self.defaults {
            let defaults;
            (defaults, warning) =
                Configuration::from_xml(file.name, file.bytes).map_err(|it| it.with_code(Code::E0702))?;
            let owners = [names::USER, names::MAPREDUCE_USER].into_iter().filter(|name| defaults.contains(name));
            Diagnostics::check(owners.map(|name| reserved(name).in_file(file.name)))?;
            defaults.iter().for_each(|(name, value)| properties.set_default(name, value));
        }
        Diagnostics::check(RESERVED.into_iter().filter(|name| properties.contains(name)).map(reserved))?;
        let problems = apply(&Parameter::all_of(root), &mut properties);
        Diagnostics::check(problems.into_iter().map(|problem| problem.in_file(self.file)))?;
        Ok((properties.resolved(settings.max_substitutions)?, warning))
    }
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub default: Option<String>,
    pub position: Position,
}

impl Parameter {
    pub fn all_of(root: &Element) -> Vec<Self> {
        let read = |property: &Element| Self {
            name: property.child_text("name").unwrap_or_default(),
            default: property.child_text("value"),
            position: property.position,
        };
        root.children("parameters").flat_map(Element::elements).map(read).collect()
    }
}

pub(crate) fn unnamed(parameters: &[Parameter]) -> impl Iterator<Item = Diagnostic> {
    let unnamed = parameters.iter().filter(|parameter| parameter.name.is_empty());
    unnamed.map(|parameter| Diagnostic::error(Code::E0739, "a parameter has an empty name").at(parameter.position))
}

/// Adds the parameters' defaults, and says which parameters have no name or are left without a value.
pub(crate) fn apply(parameters: &[Parameter], properties: &mut Configuration) -> Vec<Diagnostic> {
    let mut problems: Vec<_> = unnamed(parameters).collect();
    for Parameter { name, default, position } in parameters.iter().filter(|parameter| !parameter.name.is_empty()) {
        match default {
            Some(default) => properties.set_default(name, default),
            None if properties.contains(name) => {}
            None => {
                let message = format!("the required parameter \"{}\" has no value", excerpt(name));
                let remedy = "set it in the job's properties, or give it a <value>";
                problems.push(Diagnostic::error(Code::E0738, message).at(*position).with_remedy(remedy));
            }
        }
    }
    problems
}
