//! What a job will need, as far as that can be told before it runs.

use indexmap::IndexMap;

use super::body::{Body, Parent};
use super::job::Job;
use super::node::Node;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Position, excerpt};
use crate::el::{self, Context, Function, Template, Value};
use crate::xml::Element;
use crate::{names, traps};

/// Stands in a text for what only a run can tell.
pub const UNKNOWN: &str = "\u{fffc}";
const FILE_ELEMENTS: [&str; 4] = ["script", "file", "archive", "job-xml"];

#[derive(Debug, Default)]
pub struct Outline {
    /// One for each variable that nothing defines.
    pub undefined: Vec<Diagnostic>,
    /// What the actions take with them.
    pub files: Vec<Reference>,
    pub children: Vec<Child>,
}

#[derive(Debug)]
pub struct Reference {
    /// It may be relative to the application's folder.
    pub path: String,
    pub position: Position,
}

/// A sub-workflow.
#[derive(Debug)]
pub struct Child {
    pub properties: Configuration,
    pub position: Position,
}

impl Job<'_> {
    /// Of the nodes that can be reached.
    pub fn outline(&self) -> Outline {
        let (walk, known) = (self.definition.graph.walk(), Known(self.properties));
        let (mut outline, mut undefined) = (Outline::default(), IndexMap::new());
        for node in self.definition.nodes().iter().filter(|node| walk.reached(node)) {
            let text = self.print(node, Element::to_template);
            let explained: Vec<_> = traps::dashed_names(&text).flat_map(|name| name.split('-')).collect();
            for name in Template::parse(&text).iter().flat_map(Template::needed_variables) {
                if known.variable(name).is_none() && !explained.contains(&name) && !undefined.contains_key(name) {
                    undefined.insert(name.to_owned(), self.undefined(node, name));
                }
            }
            if let (Some(_), Ok(mut body)) = (node.action(), Element::parse(&text)) {
                known.fill(&mut body);
                outline.files.extend(files(node, &body));
                outline.children.extend(self.child(node, &body));
            }
        }
        Outline { undefined: undefined.into_values().collect(), ..outline }
    }

    fn undefined(&self, node: &Node, name: &str) -> Diagnostic {
        let reads_it = |element: &&Element| {
            Template::parse(&element.text()).is_ok_and(|text| text.needed_variables().any(|read| read == name))
        };
        let element = node.action().and_then(|action| action.body.descendants().find(reads_it));
        let message = format!("nothing defines ${{{}}}, which {} needs", excerpt(name), node.label());
        let problem = Diagnostic::warning(Code::W0002, message).at(element.map_or(node.position, |it| it.position));
        let problem = problem.with_remedy("give the job a property of that name, with a value that is not empty");
        problem.suggesting(name, self.properties.iter().map(|(known, _)| known))
    }

    fn child(&self, node: &Node, body: &Element) -> Option<Child> {
        let body = Body::parse(node, &Some(body).filter(|body| body.name == "sub-workflow")?.to_pretty()).ok()?;
        let (properties, name) = (self.properties, node.name.as_str());
        let parent = Parent { id: UNKNOWN, run: 0, own_parent_id: None, properties, libraries: &[], node: name };
        Some(Child { properties: body.child_properties(parent, self.settings).ok()?, position: node.position })
    }
}

fn files(node: &Node, body: &Element) -> Vec<Reference> {
    let named = body.elements().filter(|element| FILE_ELEMENTS.contains(&element.name.as_str()));
    let lists = named.map(|element| {
        let own = node.action().and_then(|action| action.body.child(&element.name));
        (element.text(), own.map_or(node.position, |own| own.position))
    });
    let mut references = Vec::new();
    for (list, position) in lists {
        let paths = list.split(',').filter_map(|path| Some(path.split('#').next()?.trim()));
        let paths = paths.filter(|path| !path.is_empty() && !path.contains(UNKNOWN) && !path.contains("${"));
        references.extend(paths.map(|path| Reference { path: path.to_owned(), position }));
    }
    references
}

/// A job's properties, and the functions that read only them.
struct Known<'a>(&'a Configuration);

impl Known<'_> {
    fn fill(&self, element: &mut Element) {
        if element.elements().next().is_none() {
            let text = el::evaluate(&element.text(), self).unwrap_or_else(|_| UNKNOWN.to_owned());
            element.set_text(&text);
        }
        element.elements_mut().for_each(|child| self.fill(child));
    }

    fn text(&self, name: &str) -> Result<Value, el::Error> {
        Ok(self.0.get(name).unwrap_or_default().trim().into())
    }
}

impl Context for Known<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.0.get(name).map(|value| value.trim().into()).or_else(|| el::Workflow::constant(name))
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        [
            Function::new("wf:conf", 1, |known: &Self, given| known.text(&given.text(0))),
            Function::new("wf:appPath", 0, |known: &Self, _| known.text(names::APP_PATH)),
            Function::new("wf:user", 0, |known: &Self, _| known.text(names::USER)),
        ]
        .into_iter()
    }
}
