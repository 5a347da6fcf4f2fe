//! Coordinators: when their slots fall, which data each one waits for, and what it passes to its workflow.
//!
//! [`resolve`] does all that happens at submission, and gives XML that stands alone: expressions that can be evaluated
//! by then are, and each event holds its dataset. [`Coordinator::parse`] reads that XML, and
//! [`Coordinator::materialise`] makes a slot of it.

mod context;
mod dataset;
mod functions;
mod hcat;
mod header;
mod instances;
mod logic;
mod offsets;
mod resolve;
mod settings;
mod slot;
#[cfg(test)]
mod tests;

pub use dataset::Dataset;
pub use header::{Controls, Execution, Frequency, Header};
pub use instances::{MAX_INSTANCES_PER_EVENT, Search};
pub use logic::{Logic, Operator, Threshold};
pub use resolve::{ReadFile, resolve, review};
pub use settings::CoordinatorSettings;
pub use slot::{Data, Foreseen, Occasion, Slot};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::xml::Element;

pub const FILE_NAME: &str = "coordinator.xml";
pub const DEFAULTS_FILE_NAME: &str = "coord-config-default.xml";
/// With the value `job`, a cron frequency follows the clock of the coordinator's own zone.
pub const CRON_TIMEZONE: &str = "howdah.cron.timezone";
pub const NOMINAL_TIME: &str = "oozie.coord.action.nominal_time";

/// A resolved coordinator.
#[derive(Debug)]
pub struct Coordinator {
    pub header: Header,
    pub inputs: Vec<Event>,
    pub outputs: Vec<Event>,
    /// Without it, every input is needed.
    pub logic: Option<Logic>,
    file: String,
    root: Element,
}

/// A `<data-in>` or `<data-out>`.
#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub dataset: Dataset,
    /// `nocleanup="true"`: a rerun leaves this output alone.
    pub survives_rerun: bool,
    element: Element,
}

impl Coordinator {
    /// Reads what [`resolve`] gave. `file` only names it in messages.
    pub fn parse(file: &str, resolved_xml: &str) -> Result<Self, Diagnostics> {
        let root = Element::parse(resolved_xml).map_err(|error| error.diagnostic(Code::E0700, file))?;
        Self::from_resolved(file, root).map_err(|problem| problem.in_file(file).into())
    }

    fn from_resolved(file: &str, root: Element) -> Result<Self, Diagnostic> {
        let events = |list: &str| {
            let events = root.child(list).into_iter().flat_map(Element::elements);
            events.map(Event::from_resolved).collect::<Result<Vec<_>, _>>()
        };
        let (inputs, outputs) = (events("input-events")?, events("output-events")?);
        let logic = root.child("input-logic").map(|logic| Logic::from_resolved(logic, &inputs)).transpose()?;
        Ok(Self {
            header: Header::from_resolved(&root)?,
            inputs,
            outputs,
            logic: logic.flatten(),
            file: file.to_owned(),
            root,
        })
    }

    fn workflow(&self) -> Option<&Element> {
        self.root.child("action")?.child("workflow")
    }

    fn sla(&self) -> Option<&Element> {
        self.root.child("action")?.child("info")
    }

    /// A bundle refuses these.
    pub fn is_of_first_schema(&self) -> bool {
        self.root.namespace.ends_with(":0.1")
    }

    pub fn has_sla(&self) -> bool {
        self.sla().is_some()
    }

    pub fn app_path(&self) -> String {
        self.workflow().and_then(|workflow| workflow.child_text("app-path")).unwrap_or_default()
    }
}

impl Event {
    fn from_resolved(element: &Element) -> Result<Self, Diagnostic> {
        let name = element.attribute("name").unwrap_or_default().to_owned();
        let dataset =
            element.child("dataset").ok_or_else(|| Diagnostic::error(Code::E0803, format!("{name} has no dataset")))?;
        let survives_rerun = element.attribute("nocleanup").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        Ok(Self { name, dataset: Dataset::from_resolved(dataset)?, survives_rerun, element: element.clone() })
    }
}
