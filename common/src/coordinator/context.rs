//! What an expression can see at each place in a coordinator.

use std::cell::Cell;

use super::dataset::{Dataset, TEMPLATE_VARIABLES};
use super::instances::Selector;
use super::slot::{Data, Occasion};
use super::{functions, hcat};
use crate::calendar::{Unit, Zone};
use crate::configuration::Configuration;
use crate::el::{self, Arguments, Context, Error, Function, Value};
use crate::text::trim;
use crate::time::ProcessingZone;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Times, zones, paths, templates and most controls.
    Plain,
    Frequency,
    Timeout,
    InitialInstance,
    Instance,
    /// `<start-instance>` and `<end-instance>`.
    RangeEnd,
    /// The workflow's properties.
    Property,
    Sla,
}

pub struct Scope<'a> {
    pub place: Place,
    pub properties: &'a Configuration,
    pub processing: ProcessingZone,
    /// The name as written, and the job's zone.
    pub job: (&'a str, Zone),
    /// `None` at submission, when text that belongs to a slot is only tried out.
    pub occasion: Option<&'a Occasion<'a>>,
    pub dataset: Option<&'a Dataset>,
    pub data: &'a Data,
    /// Frequency functions give a number, and leave here their unit and whether they are of the `endOf` kind.
    pub unit: Cell<(Unit, bool)>,
    /// Functions that name instances which cannot be worked out yet leave here what they were asked for.
    pub selector: Cell<Option<Selector>>,
    /// Set when an input is asked for that is not in `data`.
    pub lacks_input: Cell<bool>,
    /// Without a job, an absent property is unknown, and not null.
    pub has_job: bool,
}

impl<'a> Scope<'a> {
    pub fn new(place: Place, properties: &'a Configuration, processing: ProcessingZone, data: &'a Data) -> Self {
        let (unit, selector) = (Cell::new((Unit::Minute, false)), Cell::new(None));
        Self {
            place,
            properties,
            processing,
            job: ("", Zone::UTC),
            occasion: None,
            dataset: None,
            data,
            unit,
            selector,
            lacks_input: Cell::new(false),
            has_job: true,
        }
    }

    pub fn evaluate(&self, text: &str) -> Result<String, Error> {
        el::evaluate(trim(text), self)
    }

    pub fn property(&self, name: &str) -> Result<Value, Error> {
        if self.has_job { Ok(self.properties.get(name).into()) } else { Err(Error::Undefined(name.to_owned())) }
    }

    /// Fails unless the function `name` belongs in one of `places`.
    pub fn allow(&self, name: &str, places: &[Place]) -> Result<(), Error> {
        if places.contains(&self.place) { Ok(()) } else { Err(Error::Syntax(format!("{name} cannot be used here"))) }
    }

    /// For a function that needs a slot. At submission it gives placeholder text, on which arithmetic fails.
    pub fn with_slot(
        &self,
        name: &str,
        places: &[Place],
        value: impl FnOnce(&Occasion) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        self.allow(name, places)?;
        self.occasion.map_or_else(|| Ok(format!("{name}(...)").into()), value)
    }
}

/// Java's `int`: a fraction is cut off.
pub fn integer(given: &Arguments, index: usize) -> Result<i64, Error> {
    Ok((given.value(index).to_double()? as i32).into())
}

impl Context for Scope<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        match (self.place, name) {
            (Place::Plain, _) if TEMPLATE_VARIABLES.contains(&name) => Some(format!("${{{name}}}").into()),
            (Place::Sla, "MINUTES") => Some(Value::Integer(1)),
            (Place::Sla, "HOURS") => Some(Value::Integer(60)),
            (Place::Sla, "DAYS") => Some(Value::Integer(1440)),
            _ => self.properties.get(name).map(|value| trim(value).into()),
        }
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        functions::all().chain(super::instances::functions()).chain(hcat::functions())
    }
}
