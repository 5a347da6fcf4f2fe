//! The values of expressions, and their coercions.

use std::fmt;
use std::sync::Arc;

use super::Error;
use super::number::{format_double, parse_double};
use super::syntax::Lambda;
use crate::diagnostic::excerpt;
use crate::hash_order;

#[derive(Debug, Clone)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    Text(String),
    List(Vec<Self>),
    /// In the order in which Java lists it, as is a map.
    Set(Vec<Self>),
    Map(Vec<(Self, Self)>),
    Lambda(Closure),
}

#[derive(Debug, Clone)]
pub struct Closure {
    pub(super) lambda: Arc<Lambda>,
    pub(super) captured: Vec<(String, Value)>,
}

impl Value {
    /// As a `HashMap` given these entries in turn.
    pub fn map(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let distinct: indexmap::IndexMap<_, _> = entries.into_iter().collect();
        Self::Map(hash_order::hash_map(distinct, |(key, _)| key.java_hash()))
    }

    pub fn set(items: impl IntoIterator<Item = Self>) -> Self {
        let distinct: indexmap::IndexSet<_> = items.into_iter().collect();
        Self::Set(hash_order::hash_map(distinct, Self::java_hash))
    }

    /// Null gives the empty string.
    pub fn to_text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Text(text) => text.clone(),
            other => other.to_string(),
        }
    }

    pub fn to_boolean(&self) -> Result<bool, Error> {
        match self {
            Self::Null => Ok(false),
            Self::Boolean(flag) => Ok(*flag),
            Self::Text(text) => Ok(text.eq_ignore_ascii_case("true")),
            _ => Err(self.is_not("a boolean")),
        }
    }

    pub fn to_integer(&self) -> Result<i64, Error> {
        match self {
            Self::Integer(number) => Ok(*number),
            Self::Double(number) => Ok(*number as i64),
            Self::Null => Ok(0),
            Self::Text(text) if text.is_empty() => Ok(0),
            Self::Text(text) => text.parse().map_err(|_| self.is_not("an integer")),
            _ => Err(self.is_not("a number")),
        }
    }

    pub fn to_double(&self) -> Result<f64, Error> {
        match self {
            Self::Double(number) => Ok(*number),
            Self::Text(text) if !text.is_empty() => parse_double(text).ok_or_else(|| self.is_not("a number")),
            _ => self.to_integer().map(|number| number as f64),
        }
    }

    pub(super) fn is_not(&self, wanted: &str) -> Error {
        let shown = excerpt(&self.to_string());
        Error::Failed(match self {
            Self::Text(_) => format!("\"{shown}\" is not {wanted}"),
            _ => format!("{shown} is not {wanted}"),
        })
    }

    /// Roughly the memory that this value takes, and how deeply it nests.
    pub(super) fn bytes_and_depth(&self) -> (usize, usize) {
        fn around<'a>(parts: impl Iterator<Item = &'a Value>) -> (usize, usize) {
            parts
                .map(Value::bytes_and_depth)
                .fold((size_of::<Value>(), 1), |(bytes, depth), part| (bytes + part.0, depth.max(part.1 + 1)))
        }
        match self {
            Self::Text(text) => (size_of::<Self>() + text.len(), 0),
            Self::List(items) | Self::Set(items) => around(items.iter()),
            Self::Map(entries) => around(entries.iter().flat_map(|(key, value)| [key, value])),
            Self::Lambda(closure) => around(closure.captured.iter().map(|(_, value)| value)),
            _ => (size_of::<Self>(), 0),
        }
    }

    fn java_hash(&self) -> u32 {
        let fold = |bits: u64| (bits ^ (bits >> 32)) as u32;
        match self {
            Self::Null | Self::Lambda(_) => 0,
            Self::Boolean(true) => 1231,
            Self::Boolean(false) => 1237,
            Self::Integer(number) => fold(number.cast_unsigned()),
            Self::Double(number) => fold(one_nan(*number).to_bits()),
            Self::Text(text) => hash_order::string_hash(text),
            Self::List(items) => {
                items.iter().fold(1, |hash, item| hash.wrapping_mul(31).wrapping_add(item.java_hash()))
            }
            Self::Set(items) => items.iter().map(Self::java_hash).fold(0, u32::wrapping_add),
            Self::Map(entries) => {
                entries.iter().map(|(key, value)| key.java_hash() ^ value.java_hash()).fold(0, u32::wrapping_add)
            }
        }
    }
}

/// Java has one NaN, which equals itself and is above every other double.
pub(super) fn one_nan(number: f64) -> f64 {
    if number.is_nan() { f64::NAN.abs() } else { number }
}

/// Java's `equals`, which coerces nothing.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        fn same_items<T: Eq + std::hash::Hash>(left: &[T], right: &[T]) -> bool {
            left.iter().collect::<indexmap::IndexSet<_>>() == right.iter().collect::<indexmap::IndexSet<_>>()
        }
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(left), Self::Boolean(right)) => left == right,
            (Self::Integer(left), Self::Integer(right)) => left == right,
            (Self::Double(left), Self::Double(right)) => one_nan(*left).total_cmp(&one_nan(*right)).is_eq(),
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Set(left), Self::Set(right)) => same_items(left, right),
            (Self::Map(left), Self::Map(right)) => same_items(left, right),
            (Self::Lambda(left), Self::Lambda(right)) => Arc::ptr_eq(&left.lambda, &right.lambda),
            _ => false,
        }
    }
}

impl Eq for Value {}

impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            other => other.java_hash().hash(state),
        }
    }
}

/// Java's `toString`.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Boolean(flag) => flag.fmt(out),
            Self::Integer(number) => number.fmt(out),
            Self::Double(number) => out.write_str(&format_double(*number)),
            Self::Text(text) => out.write_str(text),
            Self::List(items) | Self::Set(items) => {
                write!(out, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}={value}")).collect();
                write!(out, "{{{}}}", entries.join(", "))
            }
            Self::Lambda(_) => out.write_str("javax.el.LambdaExpression"),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
