//! Resolves a coordinator's datasets, and those of the files that it includes.

use indexmap::IndexMap;

use super::{ReadFile, Resolver};
use crate::code::Code;
use crate::coordinator::Dataset;
use crate::coordinator::context::Place;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::xml::Element;

const MAX_INCLUDED_FILES: usize = 200;

impl Resolver<'_> {
    /// Takes `<datasets>` out of the definition. One that has faults is `None`, so that it is not also called undefined.
    pub(super) fn datasets(&mut self, root: &mut Element, read: &mut ReadFile) -> IndexMap<String, Option<Element>> {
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
        if let Some(unknowns) = &mut self.unknowns {
            unknowns.has_datasets = !std::mem::take(&mut paths).is_empty();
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
}
