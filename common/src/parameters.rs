//! The properties of a coordinator or bundle: what was submitted, over its file of defaults, over its `<parameters>`.

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, excerpt};
use crate::names;
use crate::settings::Settings;
use crate::workflow::File;
use crate::xml::Element;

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
    pub position: crate::diagnostic::Position,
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

/// Adds the parameters' defaults, and says which parameters have no name or are left without a value.
pub(crate) fn apply(parameters: &[Parameter], properties: &mut Configuration) -> Vec<Diagnostic> {
    let (mut unnamed, mut missing) = (Vec::new(), Vec::new());
    for Parameter { name, default, position } in parameters {
        match default {
            _ if name.is_empty() => {
                unnamed.push(Diagnostic::error(Code::E0739, "a parameter has an empty name").at(*position))
            }
            Some(default) => properties.set_default(name, default),
            None if properties.contains(name) => {}
            None => {
                let problem = Diagnostic::error(
                    Code::E0738,
                    format!("the required parameter \"{}\" has no value", excerpt(name)),
                );
                missing.push(problem.at(*position).with_remedy("set it in the job's properties, or give it a <value>"));
            }
        }
    }
    unnamed.into_iter().chain(missing).collect()
}
