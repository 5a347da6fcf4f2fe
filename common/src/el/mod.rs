//! Oozie's expression language: text with `${...}` in it, as Tomcat's EL 3.0 evaluates it.
//!
//! The core knows no variable or function. Each place where expressions may stand has a [`Context`] that supplies
//! them: [`Properties`] for app names and the like, [`Workflow`] for a workflow's nodes.

mod basic;
mod evaluation;
mod lexer;
pub(crate) mod number;
mod operators;
mod parser;
pub(crate) mod regex;
mod syntax;
mod value;
mod workflow;

pub use regex::matches_whole;
pub use value::Value;
pub use workflow::{FileAnswer, FileFact, FileQuestion, NodeFact, Scope, Workflow};

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, closest, excerpt};
use syntax::{Expression, Piece};

/// The longest text that an expression or a template may give.
pub const MAX_RESULT_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No fault: evaluate again once the scope can answer this.
    #[error("waiting for the file system to answer about {}", .0.path)]
    Pending(FileQuestion),
    #[error("variable [{0}] cannot be resolved")]
    Undefined(String),
    /// Found before anything is evaluated, so no property or outcome can avoid it.
    #[error("{0}")]
    Syntax(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn diagnostic(&self, code: Code) -> Diagnostic {
        let remedy = match self {
            Self::Undefined(_) => "give the job a property of that name, with a value that is not empty",
            _ => "correct the expression",
        };
        Diagnostic::error(code, self.to_string()).with_remedy(remedy)
    }
}

/// What expressions can refer to in one kind of place.
pub trait Context: Sized {
    fn variable(&self, name: &str) -> Option<Value>;

    fn functions() -> impl Iterator<Item = Function<Self>>;
}

pub type Call<C> = fn(&C, &Arguments) -> Result<Value, Error>;

pub struct Function<C> {
    /// With its prefix, such as `wf:conf`.
    pub name: &'static str,
    pub arity: usize,
    pub call: Call<C>,
}

impl<C> Function<C> {
    pub const fn new(name: &'static str, arity: usize, call: Call<C>) -> Self {
        Self { name, arity, call }
    }
}

/// The values given to a function. Their number has been checked against its arity.
pub struct Arguments(Vec<Value>);

impl Arguments {
    pub fn value(&self, index: usize) -> &Value {
        self.0.get(index).unwrap_or(&Value::Null)
    }

    /// Null arrives as the empty string.
    pub fn text(&self, index: usize) -> String {
        self.value(index).to_text()
    }
}

/// Job properties, and perhaps some numeric constants, with no functions.
pub struct Properties<'a> {
    pub properties: &'a Configuration,
    pub constants: &'a [(&'a str, i64)],
}

impl<'a> Properties<'a> {
    pub fn new(properties: &'a Configuration) -> Self {
        Self { properties, constants: &[] }
    }
}

impl Context for Properties<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        let constant = || self.constants.iter().find(|(known, _)| *known == name).map(|(_, n)| Value::Integer(*n));
        self.properties.get(name).map(Value::from).or_else(constant)
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        std::iter::empty()
    }
}

/// Parsed text, ready to be evaluated any number of times.
#[derive(Debug)]
pub struct Template<'a>(Vec<Piece<'a>>);

impl<'a> Template<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        parser::template(text).map(Self)
    }

    /// Parses text, and checks its calls against the functions of `C`.
    pub fn checked<C: Context>(text: &'a str) -> Result<Self, Error> {
        let template = Self::parse(text)?;
        template.check_calls::<C>()?;
        Ok(template)
    }

    /// Refuses unknown prefixed functions and wrong numbers of arguments, even in branches that would not run.
    pub fn check_calls<C: Context>(&self) -> Result<(), Error> {
        self.expressions().try_for_each(|expression| match expression {
            Expression::Call { name, arguments } => check_call::<C>(name, arguments.first().map_or(0, Vec::len)),
            _ => Ok(()),
        })
    }

    /// What the expressions do that Oozie allows, but that their author can hardly have meant.
    /// Each is a message and a remedy.
    pub fn surprises<C: Context>(&self) -> impl Iterator<Item = (String, String)> {
        self.expressions().filter_map(|expression| match expression {
            Expression::Call { name, .. } if !C::functions().any(|function| function.name == name) => {
                Some((unknown_function::<C>(name), "correct its name".to_owned()))
            }
            other => other.surprise(),
        })
    }

    /// The variables without which it fails, whichever way its conditions go.
    pub fn needed_variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Piece::expression).flat_map(Expression::needed_variables)
    }

    /// Whether `character` stands outside any expression.
    pub fn has_plain(&self, character: char) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains(character)))
    }

    pub fn evaluate<C: Context>(&self, context: &C) -> Result<String, Error> {
        self.check_calls::<C>()?;
        evaluation::render(&self.0, context)
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.0.iter().filter_map(Piece::expression).flat_map(Expression::descendants)
    }
}

/// Parses and evaluates `text`.
pub fn evaluate<C: Context>(text: &str, context: &C) -> Result<String, Error> {
    Template::parse(text)?.evaluate(context)
}

fn check_call<C: Context>(name: &str, given: usize) -> Result<(), Error> {
    match C::functions().find(|function| function.name == name) {
        Some(Function { arity, .. }) if arity != given => {
            Err(Error::Syntax(format!("function {name} takes {arity} argument(s), but is given {given}")))
        }
        None if name.contains(':') => Err(Error::Syntax(unknown_function::<C>(name))),
        _ => Ok(()),
    }
}

fn unknown_function<C: Context>(name: &str) -> String {
    let hint =
        closest(name, C::functions().map(|function| function.name)).map(|near| format!(" (did you mean {near}?)"));
    format!("there is no function {} here{}", excerpt(name), hint.unwrap_or_default())
}

fn check_length(text: &str) -> Result<(), Error> {
    if text.len() > MAX_RESULT_BYTES {
        return Err(Error::Failed(format!("the result is longer than {MAX_RESULT_BYTES} bytes")));
    }
    Ok(())
}

#[cfg(test)]
pub(crate) mod tests;
