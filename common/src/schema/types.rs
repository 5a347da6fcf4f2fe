//! The kinds of text that schemas allow in an attribute or an element.

use crate::xml::is_space;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Text,
    Node,
    Identifier,
    Boolean,
    Short,
    Unsigned,
}

impl Type {
    pub fn named(name: &str) -> Self {
        match name {
            "node" => Self::Node,
            "identifier" => Self::Identifier,
            "boolean" => Self::Boolean,
            "short" => Self::Short,
            "unsigned" => Self::Unsigned,
            _ => Self::Text,
        }
    }

    pub fn allows(self, text: &str) -> bool {
        let is_name = |may_start: fn(char) -> bool| {
            text.starts_with(may_start) && text.chars().all(|next| next.is_ascii_alphanumeric() || "-_".contains(next))
        };
        let trimmed = text.trim_matches(is_space);
        match self {
            Self::Text => true,
            Self::Node => is_name(|first| first.is_ascii_alphabetic() || first == '_'),
            Self::Identifier => is_name(|first| first.is_ascii_alphabetic()),
            Self::Boolean => matches!(trimmed, "true" | "false" | "1" | "0"),
            Self::Short => trimmed.parse::<i16>().is_ok(),
            Self::Unsigned => trimmed.parse::<i64>().is_ok_and(|number| u32::try_from(number).is_ok()),
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Node => "ASCII letters, digits, hyphens and underscores, starting with a letter or an underscore",
            Self::Identifier => "ASCII letters, digits, hyphens and underscores, starting with a letter",
            Self::Boolean => "true or false",
            Self::Short => "a whole number up to 32767",
            Self::Unsigned => "a whole number that is not negative",
        }
    }
}
