//! Evaluates a whole definition at once, as Oozie's dry run does.

use super::admission::File;
use super::faults::Stop;
use super::job::Job;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, MAX_REPORTED_PROBLEMS};
use crate::el::Scope;
use crate::location;
use crate::schema;
use crate::xml::{Element, Node};

impl Job<'_> {
    /// Returns the job-xml files, as full URIs. Each must exist (else E0803), and pass [`Self::dry_run_job_xml`].
    /// `file` is the definition's URI.
    pub fn dry_run(&self, file: &str, scope: &dyn Scope) -> Result<Vec<String>, Stop<Diagnostics>> {
        let mut root = schema::parse(file, self.definition.text()).map_err(Diagnostics::from)?;
        remove_slas(&mut root);
        let evaluated = match self.evaluate_element(file, &root, scope) {
            Ok(evaluated) => evaluated,
            Err(Stop::Pending(question)) => return Err(Stop::Pending(question)),
            Err(Stop::Error(whole)) => {
                return Err(self.locate_faults(file, &root, scope).unwrap_or(whole.into()).into());
            }
        };
        let folder = location::resolve(file, "..");
        let paths = evaluated.descendants().filter(|element| element.name == "job-xml");
        let distinct: indexmap::IndexSet<_> =
            paths.map(|path| location::resolve(&folder, &path.trimmed_text())).collect();
        Ok(distinct.into_iter().collect())
    }

    /// Unlike a real run, refuses a file whose expressions fail.
    pub fn dry_run_job_xml(&self, file: File<'_>, scope: &dyn Scope) -> Result<(), Stop<Diagnostics>> {
        let refuse = |problem: Diagnostic| Stop::Error(problem.with_code(Code::E0803).into());
        let (written, _) = Configuration::from_xml(file.name, file.bytes).map_err(refuse)?;
        let fail = |error: crate::el::Error| error.diagnostic(Code::E0803).in_file(file.name).into();
        self.expand(&written.to_pretty(), scope, fail).map(drop)
    }

    fn evaluate_element(&self, file: &str, element: &Element, scope: &dyn Scope) -> Result<Element, Stop<Diagnostic>> {
        let place = |problem: Diagnostic| problem.in_file(file).at(element.position);
        let evaluated = self.expand(&element.to_template(), scope, |error| place(error.diagnostic(Code::E0803)))?;
        Element::parse(&evaluated).map_err(|error| {
            let problem =
                Diagnostic::error(Code::E0803, format!("the XML is broken after evaluation: {}", error.message));
            Stop::Error(place(problem.with_remedy("keep & and < out of the results of functions")))
        })
    }

    /// Oozie names the first fault and no place. Evaluating each node by itself finds them all, with their lines.
    fn locate_faults(&self, file: &str, root: &Element, scope: &dyn Scope) -> Option<Diagnostics> {
        let faults = root.elements().filter_map(|element| match self.evaluate_element(file, element, scope) {
            Err(Stop::Error(problem)) => Some(problem),
            _ => None,
        });
        Diagnostics::check(faults.take(MAX_REPORTED_PROBLEMS)).err()
    }
}

/// They have been evaluated at admission, with constants that nodes do not have.
fn remove_slas(root: &mut Element) {
    let is_other = |node: &Node| node.element().is_none_or(|element| element.name != "info");
    root.content.retain(is_other);
    for node in &mut root.content {
        if let Node::Element(child) = node {
            child.content.retain(is_other);
        }
    }
}
