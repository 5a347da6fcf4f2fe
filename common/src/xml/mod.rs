//! A small owned XML tree that remembers where each element was written.

mod characters;
mod read;
mod write;

use std::sync::Arc;

pub use read::{Error, ErrorKind, MAX_DEPTH_ELEMENTS, MAX_DOCUMENT_BYTES, is_content};
pub use write::{escape, escape_text};

use crate::diagnostic::Position;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Element {
    /// Without its prefix.
    pub name: String,
    pub prefix: String,
    /// Empty for none.
    pub namespace: Arc<str>,
    /// The `xmlns` attributes written on this element, as prefix and namespace.
    pub declarations: Vec<(String, Arc<str>)>,
    pub attributes: Vec<Attribute>,
    pub content: Vec<Node>,
    pub position: Position,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attribute {
    pub name: String,
    pub prefix: String,
    pub namespace: Arc<str>,
    pub value: String,
}

/// CDATA, comments and instructions are kept because expressions see a node's serialised text, where they show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    Element(Element),
    Text(String),
    CData(String),
    Comment(String),
    Instruction(String),
}

impl Node {
    /// The characters of text or CDATA.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::CData(text) => Some(text),
            _ => None,
        }
    }

    pub fn element(&self) -> Option<&Element> {
        match self {
            Self::Element(element) => Some(element),
            _ => None,
        }
    }
}

impl Element {
    /// An empty element in no namespace.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            prefix: String::new(),
            namespace: Arc::default(),
            declarations: Vec::new(),
            attributes: Vec::new(),
            content: Vec::new(),
            position: Position::START,
        }
    }

    /// An empty element in this one's namespace, to be added to it.
    pub fn new_child(&self, name: &str) -> Self {
        Self {
            prefix: self.prefix.clone(),
            namespace: self.namespace.clone(),
            position: self.position,
            ..Self::new(name)
        }
    }

    pub fn with_text(mut self, text: &str) -> Self {
        self.content.push(Node::Text(text.to_owned()));
        self
    }

    pub fn push(&mut self, child: Self) {
        self.content.push(Node::Element(child));
    }

    /// Replaces all that it holds.
    pub fn set_text(&mut self, text: &str) {
        self.content = vec![Node::Text(text.to_owned())];
    }

    pub fn set_attribute(&mut self, name: &str, value: &str) {
        let (name, value) = (name.to_owned(), value.to_owned());
        match self.attributes.iter_mut().find(|attribute| attribute.name == name && attribute.prefix.is_empty()) {
            Some(attribute) => attribute.value = value,
            None => self.attributes.push(Attribute { name, prefix: String::new(), namespace: Arc::default(), value }),
        }
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.content.iter_mut().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn child_mut(&mut self, name: &str) -> Option<&mut Self> {
        self.elements_mut().find(|element| element.name == name)
    }

    /// An attribute that has no prefix.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|attribute| attribute.name == name && attribute.prefix.is_empty());
        found.map(|attribute| attribute.value.as_str())
    }

    /// All child elements.
    pub fn elements(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.content.iter().filter_map(Node::element)
    }

    /// The child elements with this local name, in any namespace.
    pub fn children<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Self> {
        self.elements().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children(name).next()
    }

    /// The text directly inside this element, untrimmed.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Node::text).collect()
    }

    pub fn trimmed_text(&self) -> String {
        crate::text::trim(&self.text()).to_owned()
    }

    /// The trimmed text of the first child with this name.
    pub fn child_text(&self, name: &str) -> Option<String> {
        self.child(name).map(Self::trimmed_text)
    }

    /// The trimmed text of each child with this name.
    pub fn child_texts(&self, name: &str) -> Vec<String> {
        self.children(name).map(Self::trimmed_text).collect()
    }

    /// This element and all those below it, in document order.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut ahead = vec![self];
        std::iter::from_fn(move || {
            let next = ahead.pop()?;
            ahead.extend(next.elements().rev());
            Some(next)
        })
    }

    /// Removes the comments at every depth. The text on either side of one stays two pieces.
    pub(crate) fn remove_comments(&mut self) {
        self.content.retain(|node| !matches!(node, Node::Comment(_)));
        for node in &mut self.content {
            if let Node::Element(child) = node {
                child.remove_comments();
            }
        }
    }
}

/// The four characters that XML counts as white space.
pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

#[cfg(test)]
mod tests;
