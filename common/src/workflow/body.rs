//! Reads what a decision or an action has become after evaluation.

use super::admission::forbidden_default;
use super::faults::{Fault, FaultClass};
use super::node::{Inheritance, Node, NodeKind};
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::location;
use crate::names;
use crate::settings::Settings;
use crate::text::trim;
use crate::xml::Element;

#[derive(Debug, Clone)]
pub struct Body(Element);

/// The job and the node that start a sub-workflow.
#[derive(Debug, Clone, Copy)]
pub struct Parent<'a> {
    pub id: &'a str,
    pub run: u32,
    /// The job or coordinator action that started the parent.
    pub own_parent_id: Option<&'a str>,
    pub properties: &'a Configuration,
    pub libraries: &'a [String],
    pub node: &'a str,
}

impl Body {
    /// Fails where an expression has put a bare `&` or `<` into the XML.
    pub fn parse(node: &Node, evaluated: &str) -> Result<Self, Fault> {
        Element::parse(evaluated).map(Self).map_err(|error| {
            let (class, code) = match (&node.kind, Inheritance::of(node.type_name())) {
                (NodeKind::Decision { .. }, _) => (FaultClass::Failed, "XML_ERROR"),
                (_, Some(Inheritance::Launcher)) => (FaultClass::Error, "JA007"),
                _ => (FaultClass::Error, "JDOMParseException"),
            };
            class.fault(
                code,
                format!(
                    "the node's XML is broken once its expressions are replaced, at {error}; a function's result is \
                     not escaped, nor is a quote or control character in a property"
                ),
            )
        })
    }

    pub fn element(&self) -> &Element {
        &self.0
    }

    /// The first case that is exactly `true`, or else the default.
    pub fn chosen_target(&self) -> &str {
        let chosen = self.0.children("case").find(|case| case.trimmed_text() == "true").or(self.0.child("default"));
        chosen.and_then(|chosen| chosen.attribute("to")).unwrap_or_default()
    }

    /// The files that the action's configuration needs, as full URIs.
    pub fn job_xml_paths(&self, application_folder: &str) -> Vec<String> {
        let reads_them = Inheritance::of(&self.0.name) != Some(Inheritance::SubWorkflow);
        let paths = self.0.children("job-xml").filter(|_| reads_them);
        paths.map(|path| location::resolve(application_folder, &path.trimmed_text())).collect()
    }

    /// The fault for a job-xml file that does not exist.
    pub fn missing_job_xml(&self, path: &str) -> Fault {
        let code = if self.has_launcher() { "JA008" } else { "FileNotFoundException" };
        FaultClass::Error.fault(code, format!("the job-xml {path} does not exist"))
    }

    /// The properties that a sub-workflow is admitted with. The parent's own notification URL is not among them.
    pub fn child_properties(&self, parent: Parent<'_>, settings: &Settings) -> Result<Configuration, Fault> {
        let propagates = self.0.child("propagate-configuration").is_some();
        let is_passed = |name: &str| {
            propagates
                || name.starts_with("oozie.")
                || name.starts_with("howdah.alerts.")
                || [names::USER, names::GROUP, names::BACKFILL_OF].contains(&name)
        };
        let passed = parent.properties.iter().map(|(name, value)| (name, trim(value)));
        let mut child: Configuration = passed.filter(|(name, value)| is_passed(name) && !value.is_empty()).collect();
        child.set(names::APP_LIBRARIES, parent.libraries.join(","));
        child.set(names::APP_PATH, self.0.child_text("app-path").unwrap_or_default());

        let inline = self.inline_configuration()?;
        if let Some(name) = forbidden_default(&inline) {
            let message = format!("E0808: the property {} is reserved", excerpt(name));
            return Err(FaultClass::Error.fault("CommandException", message));
        }
        child.extend(inline);
        child.remove(names::WORKFLOW_NOTIFICATION_URL);
        child.extend(parent.lineage(settings)?);
        Ok(child)
    }

    pub(super) fn inline_configuration(&self) -> Result<Configuration, Fault> {
        let settings = self.0.child("configuration").map(Configuration::from_inline).transpose();
        settings
            .map(Option::unwrap_or_default)
            .map_err(|problem| self.unreadable(&Diagnostic { position: None, ..problem }))
    }

    pub(super) fn unreadable(&self, problem: &Diagnostic) -> Fault {
        match self.has_launcher() {
            true => FaultClass::Transient.fault("JA009", problem),
            false => FaultClass::Error.fault("IOException", problem),
        }
    }

    fn has_launcher(&self) -> bool {
        Inheritance::of(&self.0.name) == Some(Inheritance::Launcher)
    }
}

impl Parent<'_> {
    /// The properties that tell a child where it stands in its family.
    fn lineage(self, settings: &Settings) -> Result<[(&'static str, String); 5], Fault> {
        let Self { id, run, node, properties, .. } = self;
        let own_depth = properties.get(names::SUB_WORKFLOW_DEPTH).and_then(|depth| trim(depth).parse::<u32>().ok());
        let (depth, max) = (own_depth.unwrap_or(0).saturating_add(1), settings.max_sub_workflow_depth);
        if depth > max {
            let message = format!("Depth [{depth}] cannot exceed maximum subworkflow depth [{max}]");
            return Err(FaultClass::Error.fault("SUBWF001", message));
        }
        let inherited = |name| properties.get(name).or(self.own_parent_id).unwrap_or(id);
        Ok([
            (names::EXTERNAL_ID, format!("{id}@{node}@{run}")),
            (names::PARENT_ID, id.to_owned()),
            (names::SUPER_PARENT_ID, inherited(names::SUPER_PARENT_ID).to_owned()),
            (names::SUB_WORKFLOW_DEPTH, depth.to_string()),
            (names::YARN_TAG, format!("{}@{node}", inherited(names::YARN_TAG))),
        ])
    }
}
