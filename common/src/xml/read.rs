//! Reads XML into a tree, refusing whatever is not well-formed. Nothing is fetched and no entity is defined.

use std::borrow::Cow;
use std::sync::Arc;

use quick_xml::errors::{Error as ReadError, IllFormedError};
use quick_xml::events::{BytesDecl, BytesStart, Event};

use super::characters::{is_allowed, is_name, referenced};
use super::{Attribute, Element, Node, is_space};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Position, excerpt};

pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// Also bounds the recursion of everything that walks, prints or drops a tree.
pub const MAX_DEPTH_ELEMENTS: usize = 100;
const MAX_DOCUMENT_NODES: usize = 2_000_000;
const MAX_ELEMENT_ATTRIBUTES: usize = 200;
const MAX_PREFIXES_IN_SCOPE: usize = 200;
const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Malformed,
    Doctype,
    TooBig,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {message}", position.line, position.column)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub position: Position,
    pub remedy: &'static str,
}

impl Error {
    pub fn diagnostic(self, code: Code, file: &str) -> Diagnostic {
        Diagnostic::error(code, self.message).in_file(file).at(self.position).with_remedy(self.remedy)
    }
}

impl Element {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = match text.contains('\r') {
            true => Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")),
            false => Cow::Borrowed(text),
        };
        let parser = Parser {
            text: &text,
            offset: 0,
            position: Position::START,
            open: Vec::new(),
            prefixes: vec![("xml".to_owned(), XML_NAMESPACE.into())],
            nodes: 0,
            root: None,
        };
        parser.document()
    }
}

/// Whether `text` could stand between two tags as it is.
pub fn is_content(text: &str) -> bool {
    let plain = !text.contains(['<', '&', '>']) && text.chars().all(is_allowed);
    plain || Element::parse(&format!("<a>{text}</a>")).is_ok()
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
    /// Of `offset`, which is where the current piece of markup begins.
    position: Position,
    open: Vec<Element>,
    prefixes: Vec<(String, Arc<str>)>,
    nodes: usize,
    root: Option<Element>,
}

impl Parser<'_> {
    fn document(mut self) -> Result<Element, Error> {
        self.check_characters()?;
        let mut reader = quick_xml::Reader::from_str(self.text);
        reader.config_mut().check_comments = true;
        loop {
            self.advance(reader.buffer_position());
            match reader.read_event() {
                Ok(Event::Eof) => return self.finish(),
                Ok(event) => self.event(event)?,
                Err(error) => {
                    self.advance(reader.error_position());
                    return Err(self.explain(&error));
                }
            }
        }
    }

    fn check_characters(&mut self) -> Result<(), Error> {
        if self.text.len() > MAX_DOCUMENT_BYTES {
            return Err(self.too_big(format!("the document is longer than {MAX_DOCUMENT_BYTES} bytes")));
        }
        // The reader would skip a mark without counting it, and every position would be off.
        if self.text.starts_with('\u{feff}') {
            return Err(self.malformed("a second byte order mark starts the document", "remove it"));
        }
        let Some((offset, bad)) = self.text.char_indices().find(|(_, character)| !is_allowed(*character)) else {
            return Ok(());
        };
        self.advance(offset as u64);
        Err(self.malformed(format!("character U+{:04X} is not allowed in XML", u32::from(bad)), "remove it"))
    }

    fn advance(&mut self, offset: u64) {
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        if let Some(passed) = self.text.get(self.offset..offset) {
            (self.offset, self.position) = (offset, self.position.after(passed));
        }
    }

    fn event(&mut self, event: Event<'_>) -> Result<(), Error> {
        match event {
            Event::Start(tag) => self.open(&tag),
            Event::Empty(tag) => self.open(&tag).and_then(|()| self.close()),
            Event::End(_) => self.close(),
            Event::Text(text) => self.plain_text(&utf8(&text)),
            Event::GeneralRef(name) => {
                let character = self.reference(&utf8(&name))?;
                self.characters(character.encode_utf8(&mut [0; 4]))
            }
            Event::CData(_) if self.open.is_empty() => Err(self.outside_root("CDATA")),
            Event::CData(text) => self.cdata(&utf8(&text)),
            Event::Comment(text) => self.add(Node::Comment(utf8(&text).into_owned())),
            Event::PI(instruction) => {
                let target = utf8(instruction.target());
                if !is_name(&target) || target.contains(':') || target.eq_ignore_ascii_case("xml") {
                    return Err(self.malformed("this processing instruction has no valid name", "remove it"));
                }
                self.add(Node::Instruction(utf8(&instruction).into_owned()))
            }
            Event::Decl(declaration) => self.declaration(&declaration),
            Event::DocType(_) => {
                Err(Error { kind: ErrorKind::Doctype, ..self.malformed("a DOCTYPE is not allowed", "remove it") })
            }
            Event::Eof => Ok(()),
        }
    }

    fn declaration(&self, declaration: &BytesDecl<'_>) -> Result<(), Error> {
        if self.offset > 0 {
            let remedy = "remove everything before <?xml, blank lines and comments too";
            return Err(self.malformed("the XML declaration is not at the very start", remedy));
        }
        let tag = BytesStart::from_content(utf8(declaration), "xml".len());
        let fields = self.raw_attributes(&tag)?;
        let mut allowed = ["version", "encoding", "standalone"].into_iter();
        let sound = fields.iter().all(|(name, value)| {
            allowed.any(|next| next == name)
                && match name.as_str() {
                    "version" => value == "1.0" || value == "1.1",
                    "standalone" => value == "yes" || value == "no",
                    _ => true,
                }
        });
        if sound && fields.first().is_some_and(|(name, _)| name == "version") {
            return Ok(());
        }
        Err(self.malformed("the XML declaration is malformed", r#"write <?xml version="1.0" encoding="UTF-8"?>"#))
    }

    fn open(&mut self, tag: &BytesStart<'_>) -> Result<(), Error> {
        if self.root.is_some() {
            return Err(self.outside_root("an element"));
        }
        if self.open.len() >= MAX_DEPTH_ELEMENTS {
            return Err(self.too_big(format!("elements are nested more than {MAX_DEPTH_ELEMENTS} deep")));
        }
        let qualified = utf8(tag.name().into_inner());
        let (prefix, name) = self.split_name(&qualified)?;
        let mut declarations = Vec::new();
        let mut written = Vec::new();
        for (name, value) in self.raw_attributes(tag)? {
            match self.split_name(&name)? {
                ("", "xmlns") => declarations.push((String::new(), value.into())),
                ("xmlns", prefix)
                    if value.is_empty() || prefix == "xmlns" || (prefix == "xml") != (value == XML_NAMESPACE) =>
                {
                    return Err(self.malformed(format!("{name} cannot have this value"), "give it a namespace"));
                }
                ("xmlns", prefix) => declarations.push((prefix.to_owned(), value.into())),
                (prefix, local) => written.push((prefix.to_owned(), local.to_owned(), value)),
            }
        }
        self.prefixes.extend(declarations.iter().cloned());
        if self.prefixes.len() > MAX_PREFIXES_IN_SCOPE {
            return Err(self.too_big(format!("more than {MAX_PREFIXES_IN_SCOPE} namespace prefixes are in scope")));
        }
        self.nodes += written.len();
        self.open.push(Element {
            name: name.to_owned(),
            prefix: prefix.to_owned(),
            namespace: self.namespace(prefix)?,
            declarations,
            attributes: self.qualify(written)?,
            content: Vec::new(),
            position: self.position,
        });
        Ok(())
    }

    fn qualify(&self, written: Vec<(String, String, String)>) -> Result<Vec<Attribute>, Error> {
        let mut attributes: Vec<Attribute> = Vec::with_capacity(written.len());
        for (prefix, name, value) in written {
            let namespace = if prefix.is_empty() { Arc::default() } else { self.namespace(&prefix)? };
            if attributes.iter().any(|other| other.name == name && other.namespace == namespace) {
                return Err(self.repeated(&name));
            }
            attributes.push(Attribute { name, prefix, namespace, value });
        }
        Ok(attributes)
    }

    fn raw_attributes(&self, tag: &BytesStart<'_>) -> Result<Vec<(String, String)>, Error> {
        let misspelled = || {
            let message = format!("the attributes of <{}> are malformed", excerpt(&utf8(tag.name().into_inner())));
            self.malformed(message, r#"write each as name="value", with straight quotes and a space between them"#)
        };
        let mut found: Vec<(String, String)> = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|_| misspelled())?;
            let name = utf8(attribute.key.into_inner()).into_owned();
            if found.len() >= MAX_ELEMENT_ATTRIBUTES {
                return Err(self.too_big(format!("an element has more than {MAX_ELEMENT_ATTRIBUTES} attributes")));
            }
            if found.iter().any(|(other, _)| *other == name) {
                return Err(self.repeated(&name));
            }
            found.push((name, self.attribute_value(&utf8(&attribute.value))?));
        }
        if values_are_set_apart(tag.attributes_raw()) { Ok(found) } else { Err(misspelled()) }
    }

    fn attribute_value(&self, raw: &str) -> Result<String, Error> {
        if raw.contains('<') {
            return Err(self.malformed("an attribute's value holds \"<\"", "write &lt;"));
        }
        let raw = raw.replace(['\t', '\n'], " ");
        let mut pieces = raw.split('&');
        let mut value = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once(';').ok_or_else(|| self.bare_ampersand())?;
            value.push(self.reference(name)?);
            value.push_str(rest);
        }
        Ok(value)
    }

    fn reference(&self, name: &str) -> Result<char, Error> {
        if !name.starts_with('#') && !is_name(name) {
            return Err(self.bare_ampersand());
        }
        referenced(name).ok_or_else(|| {
            let remedy = "write the character itself, or &amp; for an ampersand";
            self.malformed(format!("XML has no character &{};", excerpt(name)), remedy)
        })
    }

    fn split_name<'n>(&self, qualified: &'n str) -> Result<(&'n str, &'n str), Error> {
        match qualified.split_once(':') {
            Some((prefix, local)) if is_name(prefix) && is_name(local) && !local.contains(':') => Ok((prefix, local)),
            None if is_name(qualified) => Ok(("", qualified)),
            _ => Err(self.malformed(
                format!("\"{}\" is no valid name for an element or attribute", excerpt(qualified)),
                "correct the tag, or write &lt; for a \"<\" in text",
            )),
        }
    }

    fn namespace(&self, prefix: &str) -> Result<Arc<str>, Error> {
        match self.prefixes.iter().rev().find(|(bound, _)| bound == prefix) {
            Some((_, namespace)) => Ok(namespace.clone()),
            None if prefix.is_empty() => Ok(Arc::default()),
            None => {
                let message = format!("prefix \"{}\" is not bound to a namespace", excerpt(prefix));
                Err(self.malformed(message, "declare it with an xmlns: attribute"))
            }
        }
    }

    fn close(&mut self) -> Result<(), Error> {
        let element = self.open.pop().ok_or_else(|| self.outside_root("an end tag"))?;
        self.prefixes.truncate(self.prefixes.len().saturating_sub(element.declarations.len()));
        if self.open.is_empty() {
            self.root = Some(element);
            return Ok(());
        }
        self.add(Node::Element(element))
    }

    fn plain_text(&mut self, text: &str) -> Result<(), Error> {
        if self.open.is_empty() {
            let stray = text.trim_start_matches(is_space);
            self.advance((self.offset + text.len() - stray.len()) as u64);
            if stray.is_empty() {
                return Ok(());
            }
        } else if let Some(offset) = text.find("]]>") {
            self.advance((self.offset + offset) as u64);
            return Err(self.malformed("\"]]>\" ends no CDATA section", "write ]]&gt;"));
        }
        self.characters(text)
    }

    fn characters(&mut self, text: &str) -> Result<(), Error> {
        match self.open.last_mut().map(|parent| parent.content.last_mut()) {
            None => Err(self.outside_root("text")),
            Some(Some(Node::Text(earlier))) => {
                earlier.push_str(text);
                Ok(())
            }
            Some(_) => self.add(Node::Text(text.to_owned())),
        }
    }

    /// Joins adjacent sections as Oozie does, unless that is how their author wrote "]]>".
    fn cdata(&mut self, text: &str) -> Result<(), Error> {
        match self.open.last_mut().and_then(|parent| parent.content.last_mut()) {
            Some(Node::CData(earlier)) if !earlier.ends_with(']') => {
                earlier.push_str(text);
                Ok(())
            }
            _ => self.add(Node::CData(text.to_owned())),
        }
    }

    fn add(&mut self, node: Node) -> Result<(), Error> {
        self.nodes += 1;
        if self.nodes > MAX_DOCUMENT_NODES {
            return Err(self.too_big(format!("the document has more than {MAX_DOCUMENT_NODES} nodes")));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.content.push(node);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Element, Error> {
        if let Some(unclosed) = self.open.last() {
            let error = self.malformed(format!("<{}> is never closed", excerpt(&unclosed.name)), "add its end tag");
            return Err(Error { position: unclosed.position, ..error });
        }
        self.root.take().ok_or_else(|| self.malformed("the document has no element", "check that it was saved whole"))
    }

    fn explain(&self, error: &ReadError) -> Error {
        match error {
            ReadError::IllFormed(IllFormedError::UnclosedReference) => self.bare_ampersand(),
            ReadError::IllFormed(IllFormedError::DoubleHyphenInComment) => {
                self.malformed("a comment holds \"--\"", "put a space between the hyphens")
            }
            ReadError::IllFormed(IllFormedError::MismatchedEndTag { expected, found }) => {
                let line = self.open.last().map_or(1, |element| element.position.line);
                let message = format!("</{}> does not close <{}> of line {line}", excerpt(found), excerpt(expected));
                self.malformed(message, "add the missing end tag, or correct this one")
            }
            other => self.malformed(excerpt(&other.to_string()), "correct the markup"),
        }
    }

    fn malformed(&self, message: impl Into<String>, remedy: &'static str) -> Error {
        Error { kind: ErrorKind::Malformed, message: message.into(), position: self.position, remedy }
    }

    fn too_big(&self, message: String) -> Error {
        Error { kind: ErrorKind::TooBig, ..self.malformed(message, "make the document smaller") }
    }

    fn bare_ampersand(&self) -> Error {
        self.malformed("\"&\" starts no character reference", "write &amp;")
    }

    fn repeated(&self, attribute: &str) -> Error {
        self.malformed(format!("attribute \"{}\" is given twice", excerpt(attribute)), "remove one")
    }

    fn outside_root(&self, what: &str) -> Error {
        self.malformed(format!("there is {what} outside the root element"), "remove it, or move it inside")
    }
}

/// The reader cuts a `str` at ASCII delimiters, so nothing is lost.
fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The reader accepts `a="1"b="2"`, which XML does not.
fn values_are_set_apart(attributes: &[u8]) -> bool {
    let mut bytes = attributes.iter();
    while let Some(quote) = bytes.find(|byte| matches!(byte, b'"' | b'\'')) {
        bytes.find(|byte| *byte == quote);
        if bytes.next().is_some_and(|next| !next.is_ascii_whitespace()) {
            return false;
        }
    }
    true
}
