//! Reads `schemas.txt` into one [`Schema`] for each namespace.
//!
//! `schema FAMILY VERSION...` opens the rules of `uri:oozie:FAMILY:VERSION`; those under `shared` serve every family
//! that has none of that name. A rule is `ELEMENT: TERM...`, and goes on in lines that are indented further. An element
//! with no rule holds text, and one with several follows the one that knows most of its children. `roots` can stand alone.
//!
//! | Term | Meaning |
//! |---|---|
//! | `a` `a?` `a*` `a+` `a++` `a**` | a child: once, at most once, any number, one or more, two or more, any but one |
//! | `a\|b` | one of these |
//! | `(a\|b)` | any number of these, in any order |
//! | `a=rule` | a child that follows a rule of another name |
//! | `~other`, `~sla:0.1` | a root of another namespace, or of that one |
//! | `@a` `@a?` `@a#type` | an attribute |
//! | `#type` | text of that [`Type`] |
//! | `[0.2..0.4]` after any of these, or after the element | only in these versions; either end may be open |

use std::collections::HashMap;
use std::sync::LazyLock;

use super::types::Type;

pub(super) const PREFIX: &str = "uri:oozie:";

pub(super) static SCHEMAS: LazyLock<Vec<Schema>> = LazyLock::new(|| read(include_str!("schemas.txt")));

pub(super) struct Schema {
    pub family: &'static str,
    pub version: &'static str,
    pub namespace: String,
    pub roots: Vec<&'static str>,
    pub rules: HashMap<&'static str, Vec<Rule>>,
}

#[derive(Default)]
pub(super) struct Rule {
    pub attributes: Vec<AttributeRule>,
    pub text: Option<Type>,
    pub slots: Vec<Slot>,
}

pub(super) struct AttributeRule {
    pub name: &'static str,
    pub required: bool,
    pub value: Type,
}

/// One place in an element's sequence of children.
pub(super) struct Slot {
    pub choices: Vec<Child>,
    pub any_order: bool,
}

pub(super) struct Child {
    pub name: &'static str,
    pub rule: &'static str,
    pub optional: bool,
    pub repeats: bool,
    pub never_alone: bool,
}

pub(super) fn schema(namespace: &str) -> Option<&'static Schema> {
    SCHEMAS.iter().find(|schema| schema.namespace == namespace)
}

struct Section {
    heading: Vec<&'static str>,
    /// Each is the element and its terms.
    rules: Vec<(&'static str, Vec<&'static str>)>,
}

fn read(text: &'static str) -> Vec<Schema> {
    let sections = sections(text);
    let shared = || sections.iter().filter(|section| section.heading == ["shared"]);
    let mut schemas = Vec::new();
    for section in &sections {
        let ["schema", family, versions @ ..] = section.heading.as_slice() else { continue };
        schemas.extend(versions.iter().map(|version| {
            let mut rules: HashMap<_, _> = shared().chain([section]).flat_map(|s| rules(s, Version(version))).collect();
            let roots = rules.remove("roots").into_iter().flatten().flat_map(|rule| rule.slots);
            let roots = roots.flat_map(|slot| slot.choices).map(|root| root.name).collect();
            Schema { family, version, namespace: format!("{PREFIX}{family}:{version}"), roots, rules }
        }));
    }
    schemas
}

fn sections(text: &'static str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let mut words = line.split_whitespace();
        match sections.last_mut().filter(|_| line.starts_with(' ')) {
            None => sections.push(Section { heading: words.collect(), rules: Vec::new() }),
            Some(section) => match section.rules.last_mut().filter(|_| line.starts_with("    ")) {
                Some((_, terms)) => terms.extend(words),
                None => section.rules.push((words.next().unwrap_or_default().trim_end_matches(':'), words.collect())),
            },
        }
    }
    sections
}

fn rules(section: &Section, version: Version) -> HashMap<&'static str, Vec<Rule>> {
    let mut rules: HashMap<_, Vec<_>> = HashMap::new();
    for (element, terms) in &section.rules {
        if let Some(element) = version.select(element) {
            rules.entry(element).or_default().push(rule(terms, version));
        }
    }
    rules
}

fn rule(terms: &[&'static str], version: Version) -> Rule {
    let mut rule = Rule::default();
    for term in terms {
        if let Some(attribute) = term.strip_prefix('@') {
            rule.attributes.extend(version.select(attribute).map(attribute_rule));
        } else if let Some(name) = term.strip_prefix('#') {
            rule.text = Some(Type::named(name));
        } else {
            let choices: Vec<_> =
                term.trim_matches(['(', ')']).split('|').filter_map(|c| version.select(c)).map(child).collect();
            if !choices.is_empty() {
                rule.slots.push(Slot { choices, any_order: term.starts_with('(') });
            }
        }
    }
    rule
}

fn attribute_rule(term: &'static str) -> AttributeRule {
    let typed = term.trim_end_matches('?');
    let (name, value) = typed.split_once('#').map_or((typed, Type::Text), |(name, value)| (name, Type::named(value)));
    AttributeRule { name, required: typed == term, value }
}

fn child(term: &'static str) -> Child {
    let (names, count) = term.split_at(term.find(['?', '*', '+']).unwrap_or(term.len()));
    let (name, rule) = names.split_once('=').unwrap_or((names, names));
    let (optional, repeats) = (count.starts_with(['?', '*']), count.starts_with(['*', '+']));
    Child { name, rule, optional, repeats, never_alone: count.len() == 2 }
}

/// Every part of every version is one digit, so versions order as text.
#[derive(Clone, Copy)]
struct Version(&'static str);

impl Version {
    /// `term` without its range, if this version is in it.
    fn select(self, term: &'static str) -> Option<&'static str> {
        let Some((term, range)) = term.split_once('[') else { return Some(term) };
        let (first, last) = range.trim_end_matches(']').split_once("..")?;
        (first <= self.0 && (last.is_empty() || self.0 <= last)).then_some(term)
    }
}
