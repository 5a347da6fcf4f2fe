//! The `<global>` section: how it is read, handed down to sub-workflows, and merged into an action.

use std::collections::HashSet;

use super::node::{Action, Inheritance};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};

use crate::names;
use crate::settings::Settings;
use crate::xml::{Element, Node};

/// Each child of `<launcher>`, and the last part of the property that it sets.
const LAUNCHER_SETTINGS: [(&str, &str); 8] = [
    ("memory.mb", "memory.mb"),
    ("vcores", "vcores"),
    ("java-opts", "javaopts"),
    ("env", "env"),
    ("queue", "queue"),
    ("sharelib", "sharelib"),
    ("view-acl", "view.acl"),
    ("modify-acl", "modify.acl"),
];

#[derive(Debug, Clone, Default)]
pub(super) struct Global {
    name_node: Option<String>,
    tracker: Option<String>,
    tracker_is_resource_manager: bool,
    job_xml: Vec<String>,
    settings: Configuration,
}

impl Global {
    pub fn read(element: &Element) -> Result<Self, Diagnostic> {
        Ok(Self {
            name_node: element.child("name-node").map(Element::text),
            tracker: tracker(element).map(Element::text),
            tracker_is_resource_manager: element.child("resource-manager").is_some(),
            job_xml: element.children("job-xml").map(Element::text).collect(),
            settings: inline_settings(element, true)?,
        })
    }

    /// `own` laid over what a parent handed down in `properties`. None if there is neither.
    pub fn effective(own: Option<&Self>, properties: &Configuration) -> Result<Option<Self>, Diagnostic> {
        let Some(encoded) = properties.get(names::GLOBAL_SECTION) else { return Ok(own.cloned()) };
        let (mut inherited, own) = (Self::decode(encoded)?, own.cloned().unwrap_or_default());
        let own_job_xml: HashSet<_> = own.job_xml.iter().collect();
        inherited.job_xml.retain(|path| !own_job_xml.contains(path));
        inherited.job_xml.extend(own.job_xml);
        inherited.settings.extend(own.settings);
        Ok(Some(Self {
            name_node: own.name_node.or(inherited.name_node),
            tracker: own.tracker.or(inherited.tracker),
            tracker_is_resource_manager: own.tracker_is_resource_manager,
            ..inherited
        }))
    }

    /// Percent-encoded, so that property substitution leaves the expressions in it alone.
    pub fn encode(&self) -> String {
        let mut encoded = form_urlencoded::Serializer::new(String::new());
        encoded.append_pair("version", "1");
        encoded.extend_pairs(self.name_node.iter().map(|value| ("name-node", value)));
        encoded.extend_pairs(self.tracker.iter().map(|value| ("tracker", value)));
        encoded.extend_pairs(self.job_xml.iter().map(|value| ("job-xml", value)));
        encoded.extend_pairs(self.settings.iter().map(|(name, value)| (format!(".{name}"), value)));
        encoded.finish()
    }

    fn decode(encoded: &str) -> Result<Self, Diagnostic> {
        let mut global = Self::default();
        for (key, value) in form_urlencoded::parse(encoded.as_bytes()) {
            match (&*key, key.strip_prefix('.')) {
                (_, Some(name)) => global.settings.set(name, value),
                ("name-node", _) => global.name_node = Some(value.into_owned()),
                ("tracker", _) => global.tracker = Some(value.into_owned()),
                ("job-xml", _) => global.job_xml.push(value.into_owned()),
                ("version", _) if value == "1" => {}
                _ => {
                    let problem = Diagnostic::error(Code::E0700, format!("{} cannot be read", names::GLOBAL_SECTION));
                    return Err(problem.with_remedy("remove it: only a parent workflow sets it"));
                }
            }
        }
        Ok(global)
    }

    /// The elements that name the cluster, where `body` has none of its own. The text is None if nothing supplies one.
    pub fn cluster<'a>(&'a self, body: &Element, settings: &'a Settings) -> Vec<(&'static str, Option<&'a str>)> {
        let inheritance = Inheritance::of(&body.name).unwrap_or(Inheritance::Nothing);
        let mut added = Vec::new();
        if inheritance != Inheritance::Nothing && body.child("name-node").is_none() {
            added.push(("name-node", self.name_node.as_deref().or(settings.default_name_node.as_deref())));
        }
        if matches!(inheritance, Inheritance::Launcher | Inheritance::SubWorkflow) && tracker(body).is_none() {
            added.push(match (self.tracker.as_deref(), settings.default_resource_manager.as_deref()) {
                (Some(global), _) if self.tracker_is_resource_manager => ("resource-manager", Some(global)),
                (None, Some(default)) => ("resource-manager", Some(default)),
                (global, _) => ("job-tracker", global.or(settings.default_job_tracker.as_deref())),
            });
        }
        added
    }

    /// The action's body with this section and the defaults merged in.
    pub fn merge_into(&self, action: &Action, defaults: &Configuration, settings: &Settings) -> Element {
        let mut body = action.body.clone();
        let mut merged = match Inheritance::of(&body.name) {
            Some(Inheritance::Launcher | Inheritance::Fs) => defaults.clone(),
            Some(Inheritance::SubWorkflow) => Configuration::new(),
            Some(Inheritance::Nothing) | None => return body,
        };
        let child = |name: &str, text: &str| Node::Element(action.body.new_child(name).with_text(text));
        let cluster = self.cluster(&action.body, settings);
        body.content.extend(cluster.into_iter().filter_map(|(name, text)| Some(child(name, text?))));

        let own_job_xml: HashSet<_> = action.body.children("job-xml").map(Element::text).collect();
        let added = self.job_xml.iter().filter(|path| !own_job_xml.contains(*path));
        body.content.splice(..0, added.map(|path| child("job-xml", path)));

        merged.extend(self.settings.iter());
        merged.extend(action.settings.iter().flat_map(Configuration::iter));
        let written = body.content.iter().position(|node| node.element().is_some_and(|e| e.name == "configuration"));
        body.content.retain(|node| node.element().is_none_or(|element| element.name != "configuration"));
        let place = written.filter(|index| *index > 0).unwrap_or(body.content.len());
        body.content.insert(place, Node::Element(configuration_element(&action.body, &merged)));
        body
    }
}

fn tracker(element: &Element) -> Option<&Element> {
    element.child("resource-manager").or(element.child("job-tracker"))
}

/// As Hadoop writes it, with the properties in no namespace. They stay in order of precedence, not in Java's order:
/// many settings have an old and a new name, and Hadoop lets the later of the two win.
fn configuration_element(body: &Element, settings: &Configuration) -> Element {
    let mut configuration = body.new_child("configuration");
    for (name, value) in settings.iter() {
        let mut property = Element::new("property");
        for (field, text) in [("name", name), ("value", value), ("final", "false"), ("source", "programatically")] {
            property.push(Element::new(field).with_text(text));
        }
        configuration.push(property);
    }
    configuration
}

/// What the `<launcher>` and `<configuration>` of an action or of the global section set.
pub(super) fn inline_settings(parent: &Element, launcher_wins: bool) -> Result<Configuration, Diagnostic> {
    let launcher = parent.child("launcher").map(launcher_settings).transpose()?.unwrap_or_default();
    let written = parent.child("configuration").map(Configuration::from_inline).transpose()?.unwrap_or_default();
    let (mut lower, upper) = if launcher_wins { (written, launcher) } else { (launcher, written) };
    lower.extend(upper);
    Ok(lower)
}

fn launcher_settings(launcher: &Element) -> Result<Configuration, Diagnostic> {
    let mut settings = Configuration::new();
    for (tag, key) in LAUNCHER_SETTINGS {
        let Some(element) = launcher.child(tag) else { continue };
        let mut value = element.text();
        if matches!(tag, "memory.mb" | "vcores") {
            let number: i32 = value.parse().map_err(|_| {
                let problem = Diagnostic::error(Code::E0803, format!("<{tag}> cannot be \"{}\"", excerpt(&value)));
                problem.at(element.position).with_remedy("write a whole number, with no spaces around it")
            })?;
            value = number.to_string();
        }
        settings.set(format!("oozie.launcher.{key}"), value);
    }
    Ok(settings)
}
