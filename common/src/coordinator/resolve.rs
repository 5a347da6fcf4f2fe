//! All that happens to a coordinator at submission.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::context::{Place, Scope};
use super::header::{self, END_OF, Frequency, Header, UNIT};
use super::{Coordinator, Data, Dataset};
use crate::calendar::Unit;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, excerpt};
use crate::el;
use crate::parameters::{Request, Resolved};
use crate::schema::{self, Document};
use crate::settings::Settings;
use crate::xml::{Element, Node};

const MAX_INCLUDED_FILES: usize = 200;

/// Gives the text of an included file.
pub type ReadFile<'a> = dyn FnMut(&str) -> Result<String, Diagnostic> + 'a;

/// Reports every fault that it can. The first is the one that Oozie would report.
pub fn resolve(request: &Request, settings: &Settings, read: &mut ReadFile) -> Result<Resolved, Diagnostics> {
    let mut root = schema::parse(request.file, request.text)?;
    schema::validate(request.file, &root, Document::Coordinator)?;
    root.remove_comments();
    let (mut properties, warning) = request.merge(&root, settings)?;
    let mut resolver =
        Resolver { file: request.file.to_owned(), properties: &properties, settings, problems: Vec::new() };
    let name = resolver.name(&root);
    let header = resolver.header(&mut root);
    let datasets = resolver.datasets(&mut root, read);
    let data = resolver.events(&mut root, &datasets);
    resolver.action(&mut root, &data);
    if let Some(header) = header {
        resolver.check_calendar(&header, &root);
    }
    Diagnostics::check(resolver.problems)?;
    let xml = root.to_pretty();
    Coordinator::from_resolved(request.file, root).map_err(|problem| problem.in_file(request.file))?;
    properties.retain(|_, value| !value.is_empty());
    Ok(Resolved { name, properties, xml, warnings: Vec::from_iter(warning) })
}

struct Resolver<'a> {
    /// The one being looked at, which may be an included one.
    file: String,
    properties: &'a Configuration,
    settings: &'a Settings,
    problems: Vec<Diagnostic>,
}

impl Resolver<'_> {
    fn report(&mut self, problem: Diagnostic) {
        self.problems.push(if problem.file.is_some() { problem } else { problem.in_file(&self.file) });
    }

    fn accept<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    /// The text, and the unit that it implies.
    fn evaluate(
        &mut self,
        place: Place,
        data: &Data,
        at: &Element,
        what: &str,
        text: &str,
    ) -> Option<(String, (Unit, bool))> {
        let scope = Scope::new(place, self.properties, self.settings.processing_zone, data);
        let located = |error: el::Error| {
            Diagnostic { message: format!("{what}: {error}"), ..error.diagnostic(Code::E1004) }.at(at.position)
        };
        let text = self.accept(scope.evaluate(text).map_err(located))?;
        Some((text, scope.unit.get()))
    }

    /// Evaluates an attribute in place, if it is there. `None` if that fails.
    fn attribute(&mut self, place: Place, element: &mut Element, name: &str) -> Option<(Unit, bool)> {
        let Some(written) = element.attribute(name) else { return Some((Unit::Minute, false)) };
        let (text, unit) = self.evaluate(place, &Data::default(), element, name, written)?;
        element.set_attribute(name, &text);
        Some(unit)
    }

    fn text(&mut self, place: Place, element: &mut Element) -> Option<(Unit, bool)> {
        let (text, unit) = self.evaluate(place, &Data::default(), element, &element.name, &element.text())?;
        element.set_text(&text);
        Some(unit)
    }

    fn frequency(&mut self, element: &mut Element) -> Option<()> {
        let (unit, end_of) = self.attribute(Place::Frequency, element, "frequency")?;
        let is_number = element.attribute("frequency").is_some_and(|text| text.parse::<i32>().is_ok());
        element.set_attribute(UNIT, if is_number { unit.name() } else { "CRON" });
        element.set_attribute(END_OF, &if end_of { format!("END_OF_{}", unit.name()) } else { "NONE".to_owned() });
        Some(())
    }

    fn time(&mut self, place: Place, element: &mut Element, name: &str) -> Option<()> {
        self.attribute(place, element, name)?;
        let (zone, text) = (self.settings.processing_zone, element.attribute(name).unwrap_or_default());
        let unfit = || Diagnostic::error(Code::E1003, format!("{name}: {}", zone.misread(text))).at(element.position);
        let time = self.accept(zone.read(text).ok_or_else(unfit))?;
        element.set_attribute(name, &zone.format(time));
        Some(())
    }

    fn name(&mut self, root: &Element) -> String {
        let name = el::evaluate(root.attribute("name").unwrap_or_default(), &el::Properties::new(self.properties));
        self.accept(name.map_err(|error| error.diagnostic(Code::E0803).at(root.position))).unwrap_or_default()
    }

    fn header(&mut self, root: &mut Element) -> Option<Header> {
        let parts = [
            self.frequency(root),
            self.time(Place::Plain, root, "start"),
            self.time(Place::Plain, root, "end"),
            self.attribute(Place::Plain, root, "timezone").map(drop),
            self.controls(root),
        ];
        parts.into_iter().collect::<Option<()>>()?;
        self.accept(Header::from_resolved(root))
    }

    /// Leaves all four controls written out, so that the job does not change with the server's defaults.
    fn controls(&mut self, root: &mut Element) -> Option<()> {
        let limits = &self.settings.coordinators;
        let written = root.child("controls").cloned().unwrap_or_else(|| root.new_child("controls"));
        let mut controls = Element { content: Vec::new(), ..written.clone() };
        let defaults = [
            ("timeout", limits.default_timeout_minutes.to_string()),
            ("concurrency", limits.default_concurrency.to_string()),
            ("execution", "FIFO".to_owned()),
            ("throttle", limits.default_throttle.to_string()),
        ];
        for (name, default) in defaults {
            let mut control = written.child(name).cloned().unwrap_or_else(|| written.new_child(name));
            let (unit, _) = self.text(if name == "timeout" { Place::Timeout } else { Place::Plain }, &mut control)?;
            let text = Some(control.trimmed_text()).filter(|text| !text.is_empty()).unwrap_or(default);
            let within =
                |number: i32, least: i32, most: i32| if (least..=most).contains(&number) { number } else { most };
            control.set_text(&match (name, text.parse::<i32>(), unit) {
                ("timeout", Ok(count), _) => {
                    let minutes_each = match unit {
                        Unit::Day => 1440,
                        Unit::Month => 30 * 1440,
                        _ => 1,
                    };
                    within(count.saturating_mul(minutes_each), 0, limits.max_timeout_minutes).to_string()
                }
                ("throttle", Ok(count), _) => within(count, 1, limits.max_throttle).to_string(),
                _ => text,
            });
            controls.push(control);
        }
        match root.child_mut("controls") {
            Some(written) => *written = controls,
            None => root.content.insert(0, Node::Element(controls)),
        }
        Some(())
    }

    fn check_calendar(&mut self, header: &Header, root: &Element) {
        let (least, text) = (self.settings.coordinators.min_frequency_minutes, header.frequency.text());
        let first = header.schedule(self.properties, self.settings.processing_zone).first();
        let problem = match &header.frequency {
            _ if header.start >= header.end => {
                header::invalid(root, "end", root.attribute("end").unwrap_or_default(), "it is not after the start")
            }
            Frequency::Every(period) if period.unit == Unit::Minute && period.count < least => {
                header::invalid(root, "frequency", &text, &format!("this site allows none below {least} minutes"))
            }
            Frequency::Cron { .. } if first.is_none_or(|first| first >= header.end) => {
                header::invalid(root, "frequency", &text, "it does not fire between the start and the end")
            }
            _ => return,
        };
        self.report(problem);
    }

    /// Takes `<datasets>` out of the definition. One that has faults is `None`, so that it is not also called undefined.
    fn datasets(&mut self, root: &mut Element, read: &mut ReadFile) -> IndexMap<String, Option<Element>> {
        let Some(mut section) = root.child("datasets").cloned() else { return IndexMap::new() };
        root.content.retain(|node| node.element().is_none_or(|element| element.name != "datasets"));
        let (mut inline, mut paths) = (IndexMap::new(), Vec::new());
        for element in section.elements_mut() {
            if element.name == "include" {
                paths.extend(self.text(Place::Plain, element).map(|_| element.trimmed_text()));
            } else {
                inline.insert(element.attribute("name").unwrap_or_default().to_owned(), self.dataset(element, root));
            }
        }
        let own_file = self.file.clone();
        let mut datasets = self.included(paths, root, read);
        self.file = own_file;
        datasets.extend(inline);
        datasets
    }

    fn included(
        &mut self,
        mut paths: Vec<String>,
        root: &Element,
        read: &mut ReadFile,
    ) -> IndexMap<String, Option<Element>> {
        let mut datasets = IndexMap::new();
        paths.reverse();
        for count in 0.. {
            let Some(path) = paths.pop() else { break };
            if count == MAX_INCLUDED_FILES {
                let message = format!("more than {MAX_INCLUDED_FILES} files are included");
                self.report(Diagnostic::error(Code::E0803, message).with_remedy("check that no file includes itself"));
                break;
            }
            let parsed = read(&path)
                .and_then(|text| Element::parse(&text).map_err(|error| error.diagnostic(Code::E0700, &path)));
            let Some(mut file) = self.accept(parsed) else { continue };
            self.file = path;
            file.remove_comments();
            // As in Oozie, these paths are not evaluated, and a dataset in a namespace goes unseen.
            paths.extend(file.child_texts("include").into_iter().rev());
            for element in
                file.elements_mut().filter(|element| element.name == "dataset" && element.namespace.is_empty())
            {
                let name = element.attribute("name").unwrap_or_default().to_owned();
                let twice = Diagnostic::error(Code::E0803, format!("the dataset {} is included twice", excerpt(&name)));
                if datasets.insert(name, self.dataset(element, root)).is_some() {
                    self.report(twice.at(element.position).with_remedy("define it in one file, and include that once"));
                }
            }
        }
        datasets
    }

    /// A resolved copy, in the namespace of `root`.
    fn dataset(&mut self, element: &mut Element, root: &Element) -> Option<Element> {
        let mut parts = vec![
            self.frequency(element),
            self.time(Place::InitialInstance, element, "initial-instance"),
            self.attribute(Place::Plain, element, "timezone").map(drop),
        ];
        let mut copy = Element { attributes: element.attributes.clone(), ..root.new_child("dataset") };
        copy.attributes.retain(|attribute| attribute.prefix.is_empty());
        for child in element.elements_mut().filter(|child| matches!(child.name.as_str(), "uri-template" | "done-flag"))
        {
            parts.push(self.text(Place::Plain, child).map(drop));
            copy.push(root.new_child(&child.name).with_text(&child.text()));
        }
        parts.into_iter().collect::<Option<()>>()?;
        self.accept(Dataset::from_resolved(element)).map(|_| copy)
    }

    /// Gives each event its dataset, and tries out its instances. Returns the names that expressions may use.
    fn events(&mut self, root: &mut Element, datasets: &IndexMap<String, Option<Element>>) -> Data {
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

    fn action(&mut self, root: &mut Element, data: &Data) {
        let parts = root.child_mut("action").into_iter().flat_map(Element::elements_mut);
        for part in parts.flat_map(|section| {
            let is_sla = section.name == "info";
            section.elements_mut().map(move |part| (is_sla, part))
        }) {
            match part {
                (true, field) => drop(self.evaluate(Place::Sla, data, field, &field.name, &field.text())),
                (false, path) if path.name == "app-path" => drop(self.text(Place::Plain, path)),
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
