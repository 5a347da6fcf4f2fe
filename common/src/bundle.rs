//! Bundles: sets of coordinators that are started and steered together.

use std::collections::HashSet;

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, MAX_REPORTED_PROBLEMS, excerpt};
use crate::el::{self, Context, Function, Value};
use crate::names;
use crate::parameters::{self, Parameter, Request, Resolved, anchor_path};
use crate::schema::{self, Document};
use crate::settings::Settings;
use crate::text::trim;
use crate::time::{ProcessingZone, Timestamp};
use crate::xml::Element;

pub const FILE_NAME: &str = "bundle.xml";
pub const DEFAULTS_FILE_NAME: &str = "bundle-config-default.xml";
pub const BUNDLE_ID: &str = "oozie.bundle.id";

/// A resolved bundle.
#[derive(Debug)]
pub struct Bundle {
    /// The enabled ones.
    pub members: Vec<Member>,
    kick_off: Option<String>,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    path: String,
    own: Configuration,
}

/// Evaluates the whole definition. Past the schema, Oozie gives every refusal the code E1310.
pub fn resolve(request: &Request, settings: &Settings) -> Result<Resolved, Diagnostics> {
    let mut root = schema::parse(request.file, request.text)?;
    schema::validate(request.file, &root, Document::Bundle)?;
    root.remove_comments();
    let (mut properties, warning) = request.merge(&root, settings).map_err(|problems| problems.map(wrap))?;
    let mut problems = Vec::new();
    evaluate(&mut root, &Scope(&properties), &mut problems);
    for path in root.elements_mut().filter_map(|member| member.child_mut("app-path")) {
        anchor_path(path, request.file, &properties);
    }
    if problems.is_empty() {
        problems.extend(repeated_names(&root));
        problems.extend(Bundle::read(&root).and_then(|bundle| bundle.kick_off(settings.processing_zone)).err());
    }
    Diagnostics::check(problems.into_iter().map(|problem| wrap(problem.in_file(request.file))))?;
    properties.retain(|_, value| !value.is_empty());
    let name = root.attribute("name").unwrap_or_default().to_owned();
    Ok(Resolved { name, properties, xml: root.to_pretty(), warnings: Vec::from_iter(warning) })
}

fn wrap(problem: Diagnostic) -> Diagnostic {
    match problem.code {
        Code::E0702 | Code::E0808 | Code::E1310 => problem,
        code => Diagnostic { code: Code::E1310, message: format!("({code}) {}", problem.message), ..problem },
    }
}

/// What Oozie would refuse whatever the properties, and then what would surprise. `root` must follow the schema.
pub fn review(file: &str, root: &Element, settings: &Settings) -> Vec<Diagnostic> {
    let mut errors: Vec<_> = parameters::unnamed(&Parameter::all_of(root)).collect();
    for element in root.descendants() {
        let texts = element.attributes.iter().map(|attribute| attribute.value.clone()).chain([element.text()]);
        let faults = texts.filter_map(|text| el::Template::checked::<Scope>(&text).err());
        errors.extend(faults.map(|fault| fault.diagnostic(Code::E1004).at(element.position)));
    }
    errors.extend(repeated_names(root));
    if let Some(element) = root.child("controls").and_then(|controls| controls.child("kick-off-time")) {
        let literal =
            Bundle { members: Vec::new(), kick_off: Some(element.trimmed_text()).filter(|it| !it.contains('{')) };
        errors.extend(literal.kick_off(settings.processing_zone).err().map(|problem| problem.at(element.position)));
    }
    let critical = root.children("coordinator").filter(|member| member.attribute("critical") == Some("true"));
    let warnings = critical.map(|member| {
        let warning = Diagnostic::warning(Code::W0002, "critical=\"true\" has no effect").at(member.position);
        warning.with_remedy("do not count on the bundle to stop when this coordinator fails")
    });
    errors.into_iter().map(wrap).chain(warnings).take(MAX_REPORTED_PROBLEMS).map(|it| it.in_file(file)).collect()
}

/// Each text on its own, so that a value with `&` or `<` stays text.
fn evaluate(element: &mut Element, scope: &Scope, problems: &mut Vec<Diagnostic>) {
    let position = element.position;
    let mut value = |text: &str| {
        el::evaluate(text, scope)
            .map_err(|error| problems.push(error.diagnostic(Code::E1004).at(position)))
            .unwrap_or_default()
    };
    element.attributes.iter_mut().for_each(|attribute| attribute.value = value(&attribute.value));
    if element.elements().next().is_none() && !element.content.is_empty() {
        element.set_text(&value(&element.text()));
    }
    element.elements_mut().for_each(|child| evaluate(child, scope, problems));
}

fn repeated_names(root: &Element) -> impl Iterator<Item = Diagnostic> {
    let mut seen = HashSet::new();
    root.children("coordinator").filter(move |member| !seen.insert(member.attribute("name"))).map(|member| {
        let name = excerpt(member.attribute("name").unwrap_or_default());
        Diagnostic::error(Code::E1304, format!("two coordinators are named \"{name}\"")).at(member.position)
    })
}

impl Bundle {
    /// Reads what [`resolve`] gave.
    pub fn parse(file: &str, resolved_xml: &str) -> Result<Self, Diagnostic> {
        let root = Element::parse(resolved_xml).map_err(|error| error.diagnostic(Code::E1301, file))?;
        Self::read(&root).map_err(|problem| problem.in_file(file))
    }

    fn read(root: &Element) -> Result<Self, Diagnostic> {
        let is_enabled =
            |member: &&Element| member.attribute("enabled").is_none_or(|flag| flag.eq_ignore_ascii_case("true"));
        let member = |element: &Element| {
            Ok(Member {
                name: element.attribute("name").unwrap_or_default().to_owned(),
                path: element.child_text("app-path").unwrap_or_default(),
                own: element.child("configuration").map(Configuration::from_inline).transpose()?.unwrap_or_default(),
            })
        };
        Ok(Self {
            members: root.children("coordinator").filter(is_enabled).map(member).collect::<Result<_, Diagnostic>>()?,
            kick_off: root.child("controls").and_then(|controls| controls.child_text("kick-off-time")),
        })
    }

    pub fn kick_off(&self, zone: ProcessingZone) -> Result<Option<Timestamp>, Diagnostic> {
        let unfit = |text| Diagnostic::error(Code::E1003, format!("kick-off-time: {}", zone.misread(text)));
        let written = self.kick_off.as_deref().filter(|text| !text.is_empty());
        written.map(|text| zone.read(text).ok_or_else(|| unfit(text))).transpose()
    }
}

impl Member {
    /// What its coordinator is submitted with.
    pub fn properties(&self, bundle_id: &str, of_bundle: &Configuration) -> Configuration {
        let mut properties = of_bundle.clone();
        properties.extend(self.own.iter().filter(|(name, _)| *name != names::USER));
        properties.extend([(BUNDLE_ID, bundle_id), (names::COORDINATOR_APP_PATH, &self.path)]);
        properties
    }
}

struct Scope<'a>(&'a Configuration);

impl Context for Scope<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.0.get(name).map(|value| trim(value).into())
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        [Function::new("bundle:conf", 1, |scope: &Self, given| Ok(scope.variable(&given.text(0)).into()))].into_iter()
    }
}
