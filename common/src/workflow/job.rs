//! Works out one node of an admitted job.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::admission::File;
use super::body::Body;
use super::definition::Definition;
use super::faults::{Fault, FaultClass, Stop};
use super::node::{Action, Inheritance, Node, NodeKind};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::el::{self, Scope};
use crate::names;
use crate::settings::{RetryPolicy, Settings};
use crate::xml::Element;

/// Oozie sets these itself. Hadoop takes the last two for one setting.
const FORBIDDEN_SETTINGS: [&str; 5] =
    [names::USER, names::MAPREDUCE_USER, "yarn.resourcemanager.address", "fs.default.name", "fs.defaultFS"];

/// A definition with what [`admit`](super::admit) gave for it.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    pub definition: &'a Definition,
    pub properties: &'a Configuration,
    pub action_defaults: &'a Configuration,
    pub settings: &'a Settings,
}

/// Either number may be negative, as written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UserRetry {
    pub max: i32,
    pub interval_minutes: i32,
    pub policy: RetryPolicy,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    pub name: String,
    pub kind: String,
    pub properties: Configuration,
}

impl Job<'_> {
    /// The node's XML before evaluation, with the global section and the defaults merged in.
    /// A kill node has its message, and other control nodes have nothing.
    pub fn template(&self, node: &Node) -> String {
        self.print(node, Element::to_pretty)
    }

    /// The [template](Self::template) of a decision or an action, evaluated as one text.
    pub fn evaluate(&self, node: &Node, scope: &dyn Scope) -> Result<String, Stop> {
        self.expand(&self.print(node, Element::to_template), scope, |error| FaultClass::Failed.fault("EL_ERROR", error))
    }

    /// On a fault (E0756) the kill node ends in ERROR, and the job is killed all the same.
    pub fn kill_message(&self, message: &str, scope: &dyn Scope) -> Result<String, Stop> {
        let context = el::Workflow { scope, zone: self.settings.processing_zone, is_xml: false };
        expand_in(&context, message, |error| {
            FaultClass::Error
                .fault(Code::E0756.as_str(), format!("E0756: Exception parsing Kill node message [{error}]"))
        })
    }

    /// Control nodes have the defaults. A number that is none fails the job (E0700), once the node is reached.
    pub fn user_retry(&self, node: &Node) -> Result<UserRetry, Fault> {
        let defaults = self.settings.user_retry;
        let clamp = |number: u64| i32::try_from(number).unwrap_or(i32::MAX);
        let mut retry =
            UserRetry { max: 0, interval_minutes: clamp(defaults.interval.as_secs() / 60), policy: defaults.policy };
        for (name, written) in node.action().into_iter().flat_map(Action::retry_attributes) {
            // Admission has evaluated this, so it fails only for a variable whose value was empty.
            let text = el::evaluate(written, &el::Properties::new(self.properties)).unwrap_or_default();
            let number = text.parse::<i32>().map_err(|_| {
                let message = format!("{name} of {} is \"{}\", which is no whole number", node.label(), excerpt(&text));
                FaultClass::Failed.fault(Code::E0700.as_str(), message)
            });
            match name {
                "retry-max" => retry.max = number?.min(clamp(defaults.max.into())),
                "retry-interval" => retry.interval_minutes = number?,
                _ => retry.policy = RetryPolicy::parse(&text).unwrap_or(defaults.policy),
            }
        }
        Ok(retry)
    }

    /// The credentials that the action's `cred` names. Only actions with a launcher use any.
    pub fn credentials(&self, action: &Action) -> Result<Vec<Credential>, Fault> {
        let has_launcher = Inheritance::of(&action.body.name) == Some(Inheritance::Launcher);
        let (Some(declared), Some(wanted), true) = (&self.definition.credentials, &action.credentials, has_launcher)
        else {
            return Ok(Vec::new());
        };
        let declared: HashMap<_, _> = declared
            .elements()
            .filter_map(|element| Some((element.attribute("name")?.to_lowercase(), element)))
            .collect();
        let wanted: IndexSet<_> = wanted.split(',').filter(|name| !name.is_empty()).map(str::to_lowercase).collect();
        let credential = |name: &String| match declared.get(name) {
            Some(element) => self.credential(element, name),
            None => Err(FaultClass::Error.fault("JA021", format!("no credential is named \"{}\"", excerpt(name)))),
        };
        wanted.iter().map(credential).collect()
    }

    fn credential(&self, element: &Element, name: &str) -> Result<Credential, Fault> {
        let field = |property: &Element, field| {
            let written = property.child(field).map(Element::text).unwrap_or_default();
            el::evaluate(&written, &el::Properties::new(self.properties)).map_err(|error| {
                // Other errors quote the text, which may be a password.
                let cause =
                    if matches!(error, el::Error::Undefined(_)) { error.to_string() } else { "bad expression".into() };
                let place = format!("credential \"{}\", line {}", excerpt(name), property.position.line);
                FaultClass::Error.fault("ELException", format!("{place}: {cause}"))
            })
        };
        let properties = element.elements().map(|property| Ok((field(property, "name")?, field(property, "value")?)));
        let attribute = |name| element.attribute(name).unwrap_or_default().to_owned();
        Ok(Credential {
            name: attribute("name"),
            kind: attribute("type"),
            properties: properties.collect::<Result<_, Fault>>()?,
        })
    }

    /// The action's configuration: the files of [`Body::job_xml_paths`] in turn, then its inline settings.
    pub fn configuration(&self, body: &Body, job_xml: &[File<'_>], scope: &dyn Scope) -> Result<Configuration, Stop> {
        let mut merged = Configuration::new();
        if !matches!(Inheritance::of(&body.element().name), Some(Inheritance::Launcher | Inheritance::Fs) | None) {
            return Ok(merged);
        }
        for file in job_xml {
            let (written, _) =
                Configuration::from_xml(file.name, file.bytes).map_err(|problem| body.unreadable(&problem))?;
            let settings = match self.evaluate_job_xml(file.name, &written, scope) {
                Ok(evaluated) => evaluated,
                Err(Stop::Pending(question)) => return Err(Stop::Pending(question)),
                // Site files are full of Hadoop's own `${...}`, so Oozie takes the whole file as it is.
                Err(Stop::Error(_)) => written,
            };
            merged.extend(permitted(settings, file.name)?);
        }
        merged.extend(permitted(body.inline_configuration()?, "the action's <configuration>")?);
        Ok(merged)
    }

    pub(super) fn evaluate_job_xml(
        &self,
        file: &str,
        written: &Configuration,
        scope: &dyn Scope,
    ) -> Result<Configuration, Stop<Diagnostic>> {
        let evaluated =
            self.expand(&written.to_pretty(), scope, |error| error.diagnostic(Code::E0803).in_file(file))?;
        Configuration::parse(file, &evaluated).map_err(|problem| Stop::Error(Diagnostic { position: None, ..problem }))
    }

    pub(super) fn expand<E>(
        &self,
        text: &str,
        scope: &dyn Scope,
        fail: impl Fn(el::Error) -> E,
    ) -> Result<String, Stop<E>> {
        expand_in(&el::Workflow { scope, zone: self.settings.processing_zone, is_xml: true }, text, fail)
    }

    pub(super) fn print(&self, node: &Node, print: fn(&Element) -> String) -> String {
        match &node.kind {
            NodeKind::Action(action) => {
                // Admission has refused any job whose global section cannot be read.
                let global = self.definition.effective_global(self.properties).ok().flatten().unwrap_or_default();
                print(&global.merge_into(action, self.action_defaults, self.settings))
            }
            NodeKind::Decision { switch, .. } => print(switch),
            NodeKind::Kill { message } => message.clone(),
            _ => String::new(),
        }
    }
}

fn permitted(settings: Configuration, source: &str) -> Result<Configuration, Fault> {
    match FORBIDDEN_SETTINGS.into_iter().find(|name| settings.contains(name)) {
        Some(name) => Err(FaultClass::Failed.fault("JA010", format!("{source} sets {name}, which an action may not"))),
        None => Ok(settings),
    }
}

fn expand_in<E>(context: &el::Workflow<'_>, text: &str, fail: impl Fn(el::Error) -> E) -> Result<String, Stop<E>> {
    el::evaluate(text, context).map_err(|error| match error {
        el::Error::Pending(question) => Stop::Pending(question),
        other => Stop::Error(fail(other)),
    })
}
