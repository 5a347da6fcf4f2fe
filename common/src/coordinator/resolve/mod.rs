//! All that happens to a coordinator at submission.

mod calendar;
mod datasets;
mod events;
mod review;

pub use review::review;

use super::context::{Place, Scope};
use super::header::{END_OF, UNIT};
use super::{Coordinator, Data};
use crate::calendar::Unit;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::el;
use crate::parameters::{Request, Resolved};
use crate::schema::{self, Document};
use crate::settings::Settings;
use crate::xml::Element;

/// Gives the text of an included file.
pub type ReadFile<'a> = dyn FnMut(&str) -> Result<String, Diagnostic> + 'a;

/// Reports every fault that it can. The first is the one that Oozie would report.
pub fn resolve(request: &Request, settings: &Settings, read: &mut ReadFile) -> Result<Resolved, Diagnostics> {
    let mut root = schema::parse(request.file, request.text)?;
    schema::validate(request.file, &root, Document::Coordinator)?;
    root.remove_comments();
    let (mut properties, warning) = request.merge(&root, settings)?;
    let mut resolver = Resolver::new(request.file, &properties, settings);
    let name = resolver.all(&mut root, read);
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
    /// Set in a review, which has no job and reads no other file.
    unknowns: Option<review::Unknowns>,
}

impl<'a> Resolver<'a> {
    fn new(file: &str, properties: &'a Configuration, settings: &'a Settings) -> Self {
        Self { file: file.to_owned(), properties, settings, problems: Vec::new(), unknowns: None }
    }

    /// Resolves `root` in place, and gives the job's name.
    fn all(&mut self, root: &mut Element, read: &mut ReadFile) -> String {
        let name = self.name(root);
        let header = self.header(root);
        let datasets = self.datasets(root, read);
        let data = self.events(root, &datasets);
        self.action(root, &data);
        if let Some(header) = header {
            self.check_calendar(&header, root);
        }
        name
    }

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
        let scope = Scope { has_job: self.unknowns.is_none(), ..scope };
        let located = |error: el::Error| {
            Diagnostic { message: format!("{what}: {error}"), ..error.diagnostic(Code::E1004) }.at(at.position)
        };
        let text = match (scope.evaluate(text), &mut self.unknowns) {
            (Err(el::Error::Undefined(_)), Some(unknowns)) => {
                return Some((unknowns.stand_in(what, scope.processing)?, (Unit::Minute, false)));
            }
            (Err(_), Some(unknowns)) if unknowns.has_names && scope.lacks_input.get() => return None,
            (text, _) => self.accept(text.map_err(located))?,
        };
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
        match name {
            Err(el::Error::Undefined(_)) if self.unknowns.is_some() => String::new(),
            name => self.accept(name.map_err(|it| it.diagnostic(Code::E0803).at(root.position))).unwrap_or_default(),
        }
    }
}
