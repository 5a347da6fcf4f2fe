//! Prints a tree as Oozie does. Expressions are evaluated over this text, so its details are observable.

use super::characters::is_allowed;
use super::{Element, Node, is_space};
use crate::text::trim;

const LINE_END: &str = "\r\n";

impl Element {
    /// Everything as it was read, with no white space added or removed.
    pub fn to_compact(&self) -> String {
        Printer::print(self, false)
    }

    /// Indented by two spaces, with text trimmed and CRLF line ends.
    pub fn to_pretty(&self) -> String {
        Printer::print(self, true)
    }

    /// The text that expressions are evaluated in: [pretty](Self::to_pretty), and without comments.
    pub fn to_template(&self) -> String {
        let pretty = self.to_pretty();
        // Oozie removes comments only after printing, which turns one in the middle of a text into a space.
        let reread = pretty.contains("<!--").then(|| Self::parse(&pretty).ok()).flatten();
        reread.map_or(pretty, |mut element| {
            element.remove_comments();
            element.to_pretty()
        })
    }
}

/// Escapes `&<>"'`, the way that Oozie does for values that it puts into XML.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_escaped(&mut out, text, |character| match character {
        '"' => Some("&quot;"),
        '\'' => Some("&#039;"),
        _ => None,
    });
    out
}

/// Makes any text fit between two tags. Characters that XML cannot carry become U+FFFD.
pub fn escape_text(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_escaped(&mut out, text, |character| match character {
        '\r' => Some("&#xD;"),
        _ => (!is_allowed(character)).then_some("\u{fffd}"),
    });
    out
}

fn push_escaped(out: &mut String, text: &str, more: impl Fn(char) -> Option<&'static str>) {
    for character in text.chars() {
        match (character, more(character)) {
            ('<', _) => out.push_str("&lt;"),
            ('>', _) => out.push_str("&gt;"),
            ('&', _) => out.push_str("&amp;"),
            (_, Some(escaped)) => out.push_str(escaped),
            (_, None) => out.push(character),
        }
    }
}

struct Printer<'a> {
    out: String,
    pretty: bool,
    prefixes: Vec<(&'a str, &'a str)>,
}

impl<'a> Printer<'a> {
    fn print(element: &'a Element, pretty: bool) -> String {
        let mut printer = Self { out: String::new(), pretty, prefixes: vec![("", "")] };
        printer.element(element, 0);
        printer.out
    }

    fn element(&mut self, element: &'a Element, depth: usize) {
        let outer_prefixes = self.prefixes.len();
        self.start_tag(element);
        let content = self.significant(&element.content);
        if content.is_empty() {
            self.out.push_str(" />");
        } else {
            self.out.push('>');
            if content.iter().all(|node| node.text().is_some()) {
                self.text_run(content);
            } else {
                self.mixed(content, depth + 1);
                self.new_line(depth);
            }
            self.out.push_str("</");
            self.name(&element.prefix, &element.name);
            self.out.push('>');
        }
        self.prefixes.truncate(outer_prefixes);
    }

    fn start_tag(&mut self, element: &'a Element) {
        self.out.push('<');
        self.name(&element.prefix, &element.name);
        self.declare(&element.prefix, &element.namespace);
        for (prefix, namespace) in element.declarations.iter().filter(|(prefix, _)| *prefix != element.prefix) {
            self.declare(prefix, namespace);
        }
        for attribute in &element.attributes {
            if !attribute.prefix.is_empty() {
                self.declare(&attribute.prefix, &attribute.namespace);
            }
            self.attribute(&attribute.prefix, &attribute.name, &attribute.value);
        }
    }

    fn declare(&mut self, prefix: &'a str, namespace: &'a str) {
        let bound = self.prefixes.iter().rev().find(|(bound, _)| *bound == prefix);
        if prefix == "xml" || bound == Some(&(prefix, namespace)) {
            return;
        }
        self.prefixes.push((prefix, namespace));
        match prefix {
            "" => self.attribute("", "xmlns", namespace),
            _ => self.attribute("xmlns", prefix, namespace),
        }
    }

    fn attribute(&mut self, prefix: &str, name: &str, value: &str) {
        self.out.push(' ');
        self.name(prefix, name);
        self.out.push_str("=\"");
        push_escaped(&mut self.out, value, |character| match character {
            '"' => Some("&quot;"),
            '\t' => Some("&#x9;"),
            '\n' => Some("&#xA;"),
            '\r' => Some("&#xD;"),
            _ => None,
        });
        self.out.push('"');
    }

    fn name(&mut self, prefix: &str, name: &str) {
        if !prefix.is_empty() {
            self.out.extend([prefix, ":"]);
        }
        self.out.push_str(name);
    }

    fn mixed(&mut self, content: &'a [Node], depth: usize) {
        for run in content.chunk_by(|left, right| left.text().is_some() && right.text().is_some()) {
            let run = self.significant(run);
            if !run.is_empty() {
                self.new_line(depth);
            }
            match run {
                [Node::Element(child)] => self.element(child, depth),
                [Node::Comment(text)] => self.out.extend(["<!--", text, "-->"]),
                [Node::Instruction(text)] => self.out.extend(["<?", text, "?>"]),
                _ => self.text_run(run),
            }
        }
    }

    /// Each piece is trimmed by itself, and one space stands for whatever white space lay between two.
    fn text_run(&mut self, run: &[Node]) {
        let mut previous: Option<&str> = None;
        for node in run {
            let Some(text) = node.text().filter(|text| !text.is_empty()) else { continue };
            if self.pretty
                && previous.is_some_and(|previous| previous.ends_with(is_space) || text.starts_with(is_space))
            {
                self.out.push(' ');
            }
            previous = Some(text);
            let text = if self.pretty { trim(text) } else { text };
            match node {
                Node::CData(_) => self.out.extend(["<![CDATA[", text, "]]>"]),
                _ => push_escaped(&mut self.out, text, |character| match character {
                    '\r' => Some("&#xD;"),
                    '\n' if self.pretty => Some(LINE_END),
                    _ => None,
                }),
            }
        }
    }

    /// `nodes` without the blank text at either end, where that is dropped.
    fn significant(&self, nodes: &'a [Node]) -> &'a [Node] {
        let counts = |node: &Node| !self.pretty || !node.text().is_some_and(|text| text.chars().all(is_space));
        match (nodes.iter().position(counts), nodes.iter().rposition(counts)) {
            (Some(first), Some(last)) => nodes.get(first..=last).unwrap_or_default(),
            _ => &[],
        }
    }

    fn new_line(&mut self, depth: usize) {
        if self.pretty {
            self.out.push_str(LINE_END);
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }
}
