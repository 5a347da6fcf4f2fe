//! Checks the order and number of an element's children, and goes on after a fault so as to find the others.

use super::grammar::{Child, PREFIX, Slot};
use super::{Place, Validator, namespace_remedy};
use crate::diagnostic::{MAX_REPORTED_PROBLEMS, closest, excerpt};
use crate::xml::Element;

/// The children that have been given to one slot.
#[derive(Clone, Copy)]
struct Filling<'a> {
    choice: &'a Child,
    first: &'a Element,
    count: usize,
}

impl Validator {
    pub(super) fn children(&mut self, place: Place<'_>) {
        let slots = &place.rule.slots;
        let mut fillings: Vec<Option<Filling<'_>>> = vec![None; slots.len()];
        let mut reached = 0;
        let mut all_known = true;
        for child in place.element.elements() {
            if self.problems.len() >= MAX_REPORTED_PROBLEMS {
                return;
            }
            let candidates = (reached..slots.len()).chain((0..reached).rev());
            let found = candidates.filter_map(|index| Some((index, slots.get(index)?))).find_map(|(index, slot)| {
                Some((index, slot, slot.choices.iter().find(|choice| accepts(choice, child, place))?))
            });
            let Some((index, slot, choice)) = found else {
                all_known = false;
                self.unknown_child(place, child);
                continue;
            };
            self.placement(place, child, (index, slot, choice), &fillings);
            if let Some(filling) = fillings.get_mut(index) {
                filling.get_or_insert(Filling { choice, first: child, count: 0 }).count += 1;
            }
            reached = reached.max(index);
            match choice.name.starts_with('~') {
                true => self.root(child, true),
                false => self.element(child, place.schema, choice.rule),
            }
        }
        // A child that is not known is most often the missing one, misspelled.
        if all_known {
            slots.iter().zip(fillings).for_each(|(slot, filling)| self.shortfall(place, slot, filling));
        }
    }

    fn placement(
        &mut self,
        place: Place<'_>,
        child: &Element,
        at: (usize, &Slot, &Child),
        fillings: &[Option<Filling<'_>>],
    ) {
        let (index, slot, choice) = at;
        let (parent, name) = (&place.element.name, excerpt(&child.name));
        let rival = fillings.get(index).copied().flatten().filter(|_| !slot.any_order);
        if let Some(rival) = rival.filter(|rival| rival.choice.name != choice.name || !choice.repeats) {
            let (message, remedy) = if rival.first.name == child.name {
                let allows_more = |slot: &Slot| slot.choices.iter().any(|c| c.name == choice.name && c.repeats);
                (
                    format!("<{parent}> can have only one <{name}>"),
                    place.version_remedy(|rule| rule.slots.iter().any(allows_more)),
                )
            } else {
                (format!("<{parent}> cannot have both <{}> and <{name}>", excerpt(&rival.first.name)), None)
            };
            self.report(child, message, remedy.unwrap_or("remove one".to_owned()));
        } else if let Some(later) = fillings.iter().skip(index + 1).flatten().next() {
            let remedy =
                format!("move it before the <{}> of line {}", excerpt(&later.first.name), later.first.position.line);
            self.report(child, format!("<{name}> comes too late in <{parent}>"), remedy);
        }
    }

    fn shortfall(&mut self, place: Place<'_>, slot: &Slot, filling: Option<Filling<'_>>) {
        let parent = &place.element.name;
        match filling {
            Some(Filling { choice, count: 1, .. }) if choice.never_alone => {
                self.report(place.element, format!("<{parent}> has only one <{}>", choice.name), "give it two or more");
            }
            None if !slot.any_order && !slot.choices.iter().any(|choice| choice.optional) => {
                let wanted = match slot.choices.iter().any(|choice| choice.name == "~other") {
                    true => "a body such as <shell> or <fs>".to_owned(),
                    false => slot.choices.iter().map(|c| format!("<{}>", c.name)).collect::<Vec<_>>().join(" or "),
                };
                self.report(place.element, format!("<{parent}> lacks {wanted}"), "add it");
            }
            _ => {}
        }
    }

    fn unknown_child(&mut self, place: Place<'_>, child: &Element) {
        let choices = || place.rule.slots.iter().flat_map(|slot| &slot.choices);
        let names = || choices().map(|choice| choice.name).filter(|name| !name.starts_with('~'));
        let takes_roots = choices().any(|choice| choice.name.starts_with('~'));
        let other_version = place.version_remedy(|rule| {
            rule.slots.iter().flat_map(|slot| &slot.choices).any(|choice| accepts(choice, child, place))
        });
        let remedy = if place.rule.text.is_some() {
            "it holds only text, so write &lt; or use CDATA".to_owned()
        } else if names().any(|name| name == child.name) {
            format!(
                "it is in the namespace \"{}\", and must be in {}",
                excerpt(&child.namespace),
                place.schema.namespace
            )
        } else if let Some(remedy) = namespace_remedy(&child.name, |schema| schema.family.ends_with("-action"))
            .filter(|_| takes_roots && place.element.name == "action")
            .or(other_version)
        {
            remedy
        } else if let Some(meant) = closest(&child.name, names()) {
            format!("did you mean <{meant}>?")
        } else if place.rule.slots.is_empty() {
            "it must be empty".to_owned()
        } else {
            format!("it can hold {}", names().collect::<Vec<_>>().join(", "))
        };
        self.report(child, format!("<{}> cannot hold <{}>", place.element.name, excerpt(&child.name)), remedy);
    }
}

fn accepts(choice: &Child, child: &Element, place: Place<'_>) -> bool {
    let is_native = *child.namespace == place.schema.namespace;
    match choice.name.strip_prefix('~') {
        None => is_native && choice.name == child.name,
        Some("other") => !is_native && !child.namespace.is_empty(),
        Some(schema) => child.namespace.strip_prefix(PREFIX) == Some(schema),
    }
}
