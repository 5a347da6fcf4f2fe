//! Resolves a coordinator's events and action, and tries out the expressions that belong to a slot.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Resolver;
use crate::code::Code;
use crate::coordinator::Data;
use crate::coordinator::context::Place;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::el;
use crate::parameters::anchor_path;
use crate::xml::{Element, Node};

impl Resolver<'_> {
    /// Gives each event its dataset, and tries out its instances. Returns the names that expressions may use.
    pub(super) fn events(&mut self, root: &mut Element, datasets: &IndexMap<String, Option<Element>>) -> Data {
        let mut data = Data::default();
        for (list, names) in [("input-events", &mut data.inputs), ("output-events", &mut data.outputs)] {
            let mut seen = HashSet::new();
            for (place, event) in root.child_mut(list).into_iter().flat_map(Element::elements_mut).enumerate() {
                let name = event.attribute("name").unwrap_or_default().to_owned();
                if !seen.insert(name.clone()) {
                    let twice = Diagnostic::error(Code::E0803, format!("there are two of {} {name}", event.name));
                    self.report(twice.at(event.position).with_remedy("give each a name of its own"));
                }
                names.push((name, Vec::new()));
                // Oozie looks for these faults in the first event of each list alone.
                event.elements().for_each(|instance| self.try_instance(instance, place == 0));
                self.give_dataset(event, datasets);
            }
        }
        if let Some(logic) = root.child_mut("input-logic") {
            self.logic(logic, &mut data);
        }
        data
    }

    fn try_instance(&mut self, instance: &Element, is_checked: bool) {
        let place = if instance.name == "instance" { Place::Instance } else { Place::RangeEnd };
        let tried = self.evaluate(place, &Data::default(), instance, &instance.name, &instance.text());
        let is_list = el::Template::parse(&instance.text()).is_ok_and(|template| template.has_plain(','));
        if is_checked && tried.is_some() && (is_list || instance.content.is_empty()) {
            let problem =
                Diagnostic::error(Code::E1021, format!("<{}> does not hold exactly one instance", instance.name));
            self.report(problem.at(instance.position));
        }
    }

    fn give_dataset(&mut self, event: &mut Element, datasets: &IndexMap<String, Option<Element>>) {
        if self.attribute(Place::Plain, event, "dataset").is_none() {
            return;
        }
        let name = event.attribute("dataset").unwrap_or_default();
        match datasets.get(name) {
            Some(Some(dataset)) => event.content.insert(0, Node::Element(dataset.clone())),
            Some(None) => {}
            None if self.unknowns.as_ref().is_some_and(|unknowns| unknowns.has_datasets) => {}
            None => {
                let unknown = Diagnostic::error(Code::E0803, format!("there is no dataset \"{}\"", excerpt(name)));
                let remedy = "define it in <datasets>, or in an included file that has no namespace";
                self.report(
                    unknown
                        .at(event.position)
                        .with_remedy(remedy)
                        .suggesting(name, datasets.keys().map(String::as_str)),
                );
            }
        }
    }

    fn logic(&mut self, parent: &mut Element, data: &mut Data) {
        for part in parent.elements_mut() {
            for name in ["dataset", "name", "min", "wait"] {
                self.attribute(Place::Plain, part, name);
            }
            data.inputs.extend(part.attribute("name").map(|name| (name.to_owned(), Vec::new())));
            self.logic(part, data);
        }
    }

    pub(super) fn action(&mut self, root: &mut Element, data: &Data) {
        let parts = root.child_mut("action").into_iter().flat_map(Element::elements_mut);
        for part in parts.flat_map(|section| {
            let is_sla = section.name == "info";
            section.elements_mut().map(move |part| (is_sla, part))
        }) {
            match part {
                (true, field) => drop(self.evaluate(Place::Sla, data, field, &field.name, &field.text())),
                (false, path) if path.name == "app-path" => {
                    self.text(Place::Plain, path);
                    anchor_path(path, &self.file, self.properties);
                }
                (false, configuration) => {
                    configuration.elements_mut().for_each(|property| self.property(property, data))
                }
            }
        }
    }

    fn property(&mut self, property: &mut Element, data: &Data) {
        if let Some(name) = property.child_mut("name") {
            self.text(Place::Plain, name);
        }
        if let Some(value) = property.child("value") {
            let what = format!("property {}", excerpt(&property.child_text("name").unwrap_or_default()));
            self.evaluate(Place::Property, data, value, &what, &value.text());
        }
    }
}
