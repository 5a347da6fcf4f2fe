//! Named string values, their Hadoop XML form, and Hadoop's `${name}` substitution among them.

use std::ops::Range;

use indexmap::IndexMap;

use crate::code::Code;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::hash_order;
use crate::text::{self, trim};
use crate::xml::{Element, Node, escape_text};

/// Oozie's default for `oozie.configuration.substitute.depth`.
pub const DEFAULT_MAX_SUBSTITUTIONS: usize = 20;
/// Holds even where the setting lifts the limit, so that a value that refers to itself cannot hang a master.
pub const CEILING_SUBSTITUTIONS: usize = 10_000;
/// How much longer substitution may make one value.
pub const MAX_VALUE_GROWTH_BYTES: usize = 1 << 20;
/// How much longer substitution may make all the values together.
pub const MAX_TOTAL_GROWTH_BYTES: usize = 16 << 20;

/// Keeps its entries in the order in which they were first set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Configuration(IndexMap<String, String>);

impl Configuration {
    pub fn new() -> Self {
        Self::default()
    }

    /// The value as it was set, with no substitution.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// As Hadoop reads a boolean: anything but `true` or `false`, in any case, counts as unset.
    pub fn get_bool(&self, name: &str) -> Option<bool> {
        trim(self.get(name)?).to_ascii_lowercase().parse().ok()
    }

    /// The trimmed, non-empty items of a comma-separated value.
    pub fn get_list(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.get(name).unwrap_or_default().split(',').map(trim).filter(|item| !item.is_empty())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Sets `name` unless it has a value.
    pub fn set_default(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.entry(name.into()).or_insert_with(|| value.into());
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.0.shift_remove(name)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &str) -> bool) {
        self.0.retain(|name, value| keep(name, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Exactly as Oozie prints a configuration: in Java's order, and trimmed.
    pub fn to_pretty(&self) -> String {
        let hash = |(name, _): &(&str, &str)| hash_order::string_hash(name);
        let mut root = Element::new("configuration");
        for (name, value) in hash_order::hash_map(hash_order::hashtable(self.iter(), hash), hash) {
            let mut property = Element::new("property");
            property.push(Element::new("name").with_text(name));
            property.push(Element::new("value").with_text(value));
            root.push(property);
        }
        root.to_pretty()
    }

    /// Reads a file of configuration XML. Errors carry E0700; a warning names bytes that did not decode.
    pub fn from_xml(file: &str, bytes: &[u8]) -> Result<(Self, Option<Diagnostic>), Diagnostic> {
        let decoded = text::decode_as_declared(file, bytes);
        Ok((Self::parse(file, &decoded.text)?, decoded.warning))
    }

    /// Reads configuration XML that is already text.
    pub fn parse(file: &str, text: &str) -> Result<Self, Diagnostic> {
        let root = Element::parse(text).map_err(|error| error.diagnostic(Code::E0700, file))?;
        Self::from_element(&root).map_err(|problem| problem.in_file(file))
    }

    /// Reads a `<configuration>`. Names are trimmed and values are not. A property with an empty value is dropped.
    pub fn from_element(root: &Element) -> Result<Self, Diagnostic> {
        if root.name != "configuration" {
            return Err(misplaced(root, "the root element must be <configuration>"));
        }
        let mut configuration = Self::new();
        for child in root.elements() {
            match child.name.as_str() {
                "configuration" => configuration.extend(Self::from_element(child)?),
                "property" => {
                    if let (Some(name), Some(value)) = (field(child, "name")?, field(child, "value")?) {
                        configuration.set(trim(&name), value);
                    }
                }
                _ => return Err(misplaced(child, "<configuration> holds only <property> elements")),
            }
        }
        Ok(configuration)
    }

    /// Reads a `<configuration>` that is part of a definition, where values are trimmed too.
    pub fn from_inline(element: &Element) -> Result<Self, Diagnostic> {
        let printed = Element::parse(&element.to_pretty());
        let printed = printed.map_err(|error| Diagnostic::error(Code::E0700, error.message).at(element.position))?;
        Self::from_element(&printed).map_err(|problem| problem.at(element.position))
    }

    /// Laid out as Oozie shows a job's `conf`, but with each value exactly as it is.
    pub fn to_xml(&self) -> String {
        if self.is_empty() {
            return "<configuration />".to_owned();
        }
        let mut xml = "<configuration>\r\n".to_owned();
        for (name, value) in self.iter() {
            xml.extend(["  <property>\r\n    <name>", &escape_text(name), "</name>\r\n    "]);
            match value {
                "" => xml.push_str("<value />"),
                _ => xml.extend(["<value>", &escape_text(value), "</value>"]),
            }
            xml.push_str("\r\n  </property>\r\n");
        }
        xml + "</configuration>"
    }

    /// The value of `name` with its references replaced, leftmost first, up to the first that is undefined.
    /// The replacement numbered `max_substitutions` is an error (E0803).
    pub fn substituted(&self, name: &str, max_substitutions: usize) -> Result<Option<String>, Diagnostic> {
        let Some(written) = self.get(name) else { return Ok(None) };
        let limit = max_substitutions.min(CEILING_SUBSTITUTIONS);
        let mut value = written.to_owned();
        for _ in 0..limit {
            let found = first_reference(&value).and_then(|(span, name)| Some((span, self.get(name)?)));
            let Some((span, replacement)) = found else { return Ok(Some(value)) };
            value.replace_range(span, replacement);
            if value.len() > written.len() + MAX_VALUE_GROWTH_BYTES {
                return Err(overgrown(name, MAX_VALUE_GROWTH_BYTES));
            }
        }
        let message = format!("property \"{}\" needs {limit} or more substitutions", excerpt(name));
        let remedy = "check that it does not refer to itself, or raise oozie.configuration.substitute.depth";
        Err(Diagnostic::error(Code::E0803, message).with_remedy(remedy))
    }

    /// Every value, [substituted](Self::substituted).
    pub fn resolved(&self, max_substitutions: usize) -> Result<Self, Diagnostic> {
        let mut resolved = Self::new();
        let mut growth = 0;
        for (name, written) in self.iter() {
            let value = self.substituted(name, max_substitutions)?.unwrap_or_default();
            growth += value.len().saturating_sub(written.len());
            if growth > MAX_TOTAL_GROWTH_BYTES {
                return Err(overgrown(name, MAX_TOTAL_GROWTH_BYTES));
            }
            resolved.set(name, value);
        }
        Ok(resolved)
    }
}

fn overgrown(name: &str, limit: usize) -> Diagnostic {
    let message = format!("substitution adds more than {limit} bytes, at property \"{}\"", excerpt(name));
    Diagnostic::error(Code::E0803, message).with_remedy("pass large values in files")
}

fn misplaced(element: &Element, rule: &str) -> Diagnostic {
    let message = format!("<{}> is out of place", excerpt(&element.name));
    Diagnostic::error(Code::E0700, message).at(element.position).with_remedy(rule)
}

/// The last field of this name that is not empty. Like Oozie, takes only its first run of text or its first CDATA.
fn field(property: &Element, name: &str) -> Result<Option<String>, Diagnostic> {
    let mut found = None;
    for field in property.children(name) {
        let mut nodes = field.content.iter().filter(|node| !matches!(node, Node::Comment(_))).peekable();
        match nodes.peek() {
            None => {}
            Some(Node::CData(text)) => found = Some(text.clone()),
            Some(Node::Text(_)) => {
                found = Some(nodes.take_while(|node| matches!(node, Node::Text(_))).filter_map(Node::text).collect());
            }
            Some(_) => {
                let problem = Diagnostic::error(Code::E0700, format!("<{name}> holds markup")).at(field.position);
                return Err(problem.with_remedy("escape it, or put it in CDATA"));
            }
        }
    }
    Ok(found)
}

/// The leftmost `${name}` whose name is not empty and has no space or `$`.
fn first_reference(text: &str) -> Option<(Range<usize>, &str)> {
    text.match_indices("${").find_map(|(start, _)| {
        let rest = text.get(start + 2..)?;
        let (name, after) = rest.split_at(rest.find(['}', '$', ' '])?);
        (!name.is_empty() && after.starts_with('}')).then_some((start..start + name.len() + 3, name))
    })
}

impl<N: Into<String>, V: Into<String>> Extend<(N, V)> for Configuration {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, entries: I) {
        self.0.extend(entries.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Configuration {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(entries: I) -> Self {
        let mut configuration = Self::new();
        configuration.extend(entries);
        configuration
    }
}

impl IntoIterator for Configuration {
    type Item = (String, String);
    type IntoIter = indexmap::map::IntoIter<String, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn substitute(value: &str) -> Result<String, String> {
        let entries = [("v", value), ("a", "A"), ("b.c", "${a}!"), ("url.A", "found")];
        let result = Configuration::from_iter(entries).substituted("v", DEFAULT_MAX_SUBSTITUTIONS);
        result.map(Option::unwrap).map_err(|problem| problem.message)
    }

    #[test]
    fn substitution_rescans_and_stops_at_the_first_undefined_name() {
        assert_eq!(substitute("${b.c} ${url.${a}} ${ a } $${a}").unwrap(), "A! found ${ a } $A");
        assert_eq!(substitute("${a} ${wf:id()} ${a}").unwrap(), "A ${wf:id()} ${a}");
    }

    #[test]
    fn the_twentieth_substitution_is_refused() {
        assert_eq!(substitute(&"${a}".repeat(19)).unwrap(), "A".repeat(19));
        assert_eq!(substitute(&"${a}".repeat(20)).unwrap_err(), "property \"v\" needs 20 or more substitutions");
    }

    #[test]
    fn growth_is_bounded_even_without_a_depth_limit() {
        let bomb = Configuration::from_iter([("v", format!("${{v}}{}", "x".repeat(4096)))]);
        assert!(bomb.resolved(usize::MAX).unwrap_err().message.starts_with("substitution adds more than"));
    }

    #[test]
    fn reading_drops_empty_values_and_takes_the_first_piece_of_text() {
        let xml = "<configuration><property><name> a </name><value> 1<!-- c -->2 <![CDATA[3]]></value></property>
            <property><name>empty</name><value/></property>
            <configuration><property><value><![CDATA[<]]></value><name>b</name></property></configuration>
            </configuration>";
        assert_eq!(Configuration::parse("f", xml).unwrap(), Configuration::from_iter([("a", " 12 "), ("b", "<")]));
    }

    #[test]
    fn what_is_written_reads_back() {
        let original = Configuration::from_iter([("a&b", " <x>\r\n\t\"é\" ")]);
        assert_eq!(Configuration::parse("f", &original.to_xml()).unwrap(), original);
    }

    #[test]
    fn a_foreign_element_is_refused_with_its_place() {
        let problem = Configuration::parse("f", "<configuration>\n<propery/></configuration>").unwrap_err();
        assert_eq!(
            problem.to_string(),
            "f:2:1: E0700 <propery> is out of place; <configuration> holds only <property> elements"
        );
    }
}
