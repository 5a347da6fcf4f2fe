//! One slot of a coordinator: its instances, and what is evaluated for it.

use super::context::{Place, Scope};
use super::instances::{self, Search, Selection};
use super::{Coordinator, Dataset, Event, NOMINAL_TIME, Operator};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::Diagnostic;
use crate::names;
use crate::time::{ProcessingZone, Timestamp};
use crate::xml::{Element, Node};

/// Which slot, of which job.
pub struct Occasion<'a> {
    pub job_id: &'a str,
    pub number: u64,
    pub nominal: Timestamp,
    pub created: Timestamp,
    pub properties: &'a Configuration,
    pub processing: ProcessingZone,
}

/// URIs by the name of their event, in the coordinator's order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Data {
    pub inputs: Vec<(String, Vec<String>)>,
    pub outputs: Vec<(String, Vec<String>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    pub data: Data,
    /// For each input, what it names beyond its URIs.
    pub searches: Vec<Vec<Search>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Foreseen {
    Value(String),
    /// As written, since it depends on which files exist when the slot is due.
    Unresolved(String),
}

impl Coordinator {
    pub fn materialise(&self, occasion: &Occasion) -> Result<Slot, Diagnostic> {
        let mut slot = Slot { data: Data::default(), searches: Vec::new() };
        for input in &self.inputs {
            let (uris, searches) = self.instances(input, occasion)?;
            slot.data.inputs.push((input.name.clone(), uris));
            slot.searches.push(searches);
        }
        for output in &self.outputs {
            let (uris, searches) = self.instances(output, occasion)?;
            if !searches.is_empty() {
                let message = format!("the data-out {} uses coord:latest or coord:future", output.name);
                return Err(Diagnostic::error(Code::E1006, message).in_file(&self.file));
            }
            slot.data.outputs.push((output.name.clone(), uris));
        }
        self.check_combinations(&slot)?;
        Ok(slot)
    }

    fn instances(&self, event: &Event, occasion: &Occasion) -> Result<(Vec<String>, Vec<Search>), Diagnostic> {
        // Only a backfill has such a slot. It would read and write nothing, since datasets often begin with their job.
        let is_too_early = occasion.nominal < self.header.start.min(event.dataset.series.first);
        let earlier = is_too_early.then(|| event.dataset.begun_long_before(occasion.nominal));
        let named = self.select(event, earlier.as_ref().unwrap_or(&event.dataset), occasion).and_then(|named| {
            let uris = named.times.iter().map(|time| event.dataset.uri(*time, occasion.processing));
            Ok((uris.collect::<Result<_, _>>()?, named.searches))
        });
        named.map_err(|problem| self.about(&format!("{} {}", event.element.name, event.name), problem))
    }

    pub(super) fn select(
        &self,
        event: &Event,
        dataset: &Dataset,
        occasion: &Occasion,
    ) -> Result<Selection, Diagnostic> {
        let no_data = Data::default();
        let mut scope = Scope { dataset: Some(dataset), ..self.scope(Place::Instance, occasion, &no_data) };
        instances::of_event(&event.element, &mut scope, &dataset.series, occasion.nominal)
    }

    /// Positions in the resolved XML would mislead, so a problem names its element.
    fn about(&self, what: &str, problem: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{what}: {}", problem.message), ..problem }.in_file(&self.file)
    }

    fn check_combinations(&self, slot: &Slot) -> Result<(), Diagnostic> {
        let searches = |input: &usize| slot.searches.get(*input).is_some_and(|searches| !searches.is_empty());
        for part in self.logic.iter().flat_map(|logic| logic.parts()) {
            if matches!(&part.operator, Operator::Combine(inputs, _) if inputs.iter().any(searches)) {
                let message = "combine takes no data-in that uses coord:latest or coord:future";
                return Err(Diagnostic::error(Code::E1028, message).in_file(&self.file));
            }
        }
        Ok(())
    }

    fn scope<'a>(&'a self, place: Place, occasion: &'a Occasion, data: &'a Data) -> Scope<'a> {
        let scope = Scope::new(place, occasion.properties, occasion.processing, data);
        Scope { job: (&self.header.name, self.header.zone), occasion: Some(occasion), ..scope }
    }

    /// The properties in the coordinator's `<workflow>`, evaluated. `data` has the inputs as they were found.
    pub fn passed_properties(&self, occasion: &Occasion, data: &Data) -> Result<Configuration, Diagnostic> {
        let scope = self.scope(Place::Property, occasion, data);
        self.written_properties().map(|(name, text)| self.value(&scope, &name, &text).map(|it| (name, it))).collect()
    }

    /// The same before any file has been looked for.
    pub fn foreseen_properties(&self, occasion: &Occasion, slot: &Slot) -> Result<Vec<(String, Foreseen)>, Diagnostic> {
        let mut data = slot.data.clone();
        let mut searches = slot.searches.iter();
        data.inputs.retain(|_| searches.next().is_some_and(Vec::is_empty) && self.logic.is_none());
        let foresee = |(name, text): (String, String)| {
            let scope = self.scope(Place::Property, occasion, &data);
            match self.value(&scope, &name, &text) {
                Err(_) if scope.lacks_input.get() => Ok((name, Foreseen::Unresolved(text))),
                value => Ok((name, Foreseen::Value(value?))),
            }
        };
        self.written_properties().map(foresee).collect()
    }

    /// With the expressions that only a slot can evaluate still in them.
    pub fn written_properties(&self) -> impl Iterator<Item = (String, String)> {
        let rows = self.workflow().and_then(|workflow| workflow.child("configuration"));
        let field = |row: &Element, name| row.child_text(name).unwrap_or_default();
        rows.into_iter().flat_map(Element::elements).map(move |row| (field(row, "name"), field(row, "value")))
    }

    fn value(&self, scope: &Scope, name: &str, text: &str) -> Result<String, Diagnostic> {
        scope.evaluate(text).map_err(|error| self.about(&format!("property {name}"), error.diagnostic(Code::E1004)))
    }

    /// All that the slot's workflow is submitted with.
    pub fn workflow_properties(&self, occasion: &Occasion, data: &Data) -> Result<Configuration, Diagnostic> {
        let mut properties = occasion.properties.clone();
        // An empty value is no value, so it cannot hide the job's own.
        properties.extend(self.passed_properties(occasion, data)?.iter().filter(|(_, value)| !value.is_empty()));
        properties.extend(occasion.properties.get(names::USER).map(|owner| (names::USER, owner)));
        properties.set(names::APP_PATH, self.app_path());
        properties.set(NOMINAL_TIME, occasion.nominal.millis().to_string());
        Ok(properties)
    }

    /// The action's `<sla:info>`, evaluated.
    pub fn sla_of(&self, occasion: &Occasion, data: &Data) -> Result<Option<Element>, Diagnostic> {
        let Some(mut info) = self.sla().cloned() else { return Ok(None) };
        let scope = self.scope(Place::Sla, occasion, data);
        for field in info.elements_mut() {
            let value = scope
                .evaluate(&field.text())
                .map_err(|error| self.about(&field.name, error.diagnostic(Code::E1004)))?;
            field.set_text(&value);
        }
        Ok(Some(info))
    }

    /// The slot as Oozie's dry run shows it.
    pub fn slot_xml(&self, occasion: &Occasion, slot: &Slot) -> Result<String, Diagnostic> {
        let mut root = self.root.clone();
        root.attributes.retain(|attribute| !matches!(attribute.name.as_str(), "start" | "end"));
        root.set_attribute("instance-number", &occasion.number.to_string());
        root.set_attribute("action-nominal-time", &occasion.processing.format(occasion.nominal));
        root.set_attribute("action-actual-time", &occasion.processing.format(occasion.created));
        let searches = slot.searches.iter().map(Vec::as_slice).chain(std::iter::repeat(&[][..]));
        let events = root.elements_mut().filter(|list| list.name.ends_with("-events")).flat_map(Element::elements_mut);
        for ((event, (_, uris)), searches) in
            events.zip(slot.data.inputs.iter().chain(&slot.data.outputs)).zip(searches)
        {
            event.content.retain(|node| node.element().is_some_and(|element| element.name == "dataset"));
            let searches: Vec<_> = searches.iter().map(Search::to_string).collect();
            for (name, items) in [("uris", uris), ("unresolved-instances", &searches)] {
                if !items.is_empty() {
                    event.content.insert(0, Node::Element(event.new_child(name).with_text(&items.join("#"))));
                }
            }
        }
        if let (Some(action), Some(sla)) = (root.child_mut("action"), self.sla_of(occasion, &slot.data)?) {
            action.child_mut("info").into_iter().for_each(|info| *info = sla.clone());
        }
        // Otherwise the values depend on which files exist when the slot is due.
        if self.logic.is_none() && slot.searches.iter().all(Vec::is_empty) {
            let passed = self.passed_properties(occasion, &slot.data)?;
            let rows = ["action", "workflow", "configuration"]
                .iter()
                .try_fold(&mut root, |parent, name| parent.child_mut(name));
            for row in rows.into_iter().flat_map(Element::elements_mut) {
                let value = passed.get(&row.child_text("name").unwrap_or_default()).unwrap_or_default();
                row.child_mut("value").into_iter().for_each(|element| element.set_text(value));
            }
        }
        Ok(root.to_pretty())
    }
}
