//! The tree that expressions are parsed into.

use std::sync::Arc;

#[derive(Debug)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Expression(Expression),
}

impl Piece<'_> {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::Text(_) => None,
            Self::Expression(expression) => Some(expression),
        }
    }
}

#[derive(Debug)]
pub(super) enum Expression {
    Null,
    Boolean(bool),
    /// Digits, because one that overflows is an error only once it is evaluated.
    Integer(String),
    Double(f64),
    Text(String),
    Variable(String),
    Unary(Unary, Box<Self>),
    /// Applied from left to right. Flat, so that a long sum makes no deep tree.
    Chain(Box<Self>, Vec<(Binary, Self)>),
    Choice(Box<[Self; 3]>),
    Sequence(Vec<Self>),
    /// Parses, but always fails: no variable can be written.
    Assignment(Box<[Self; 2]>),
    Access(Box<Self>, Vec<Suffix>),
    /// A lambda may return a lambda, so there can be several lists of arguments.
    Call {
        name: String,
        arguments: Vec<Vec<Self>>,
    },
    Lambda {
        lambda: Arc<Lambda>,
        arguments: Vec<Vec<Self>>,
    },
    List(Vec<Self>),
    Set(Vec<Self>),
    Map(Vec<[Self; 2]>),
}

/// `.key` or `[key]`, with arguments if it is a method call.
#[derive(Debug)]
pub(super) struct Suffix {
    pub key: Expression,
    pub arguments: Option<Vec<Expression>>,
}

#[derive(Debug)]
pub(super) struct Lambda {
    pub parameters: Vec<String>,
    pub body: Expression,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unary {
    Minus,
    Not,
    Empty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    AtMost,
    AtLeast,
    Join,
    Arithmetic(Arithmetic),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Expression {
    /// This expression and all that it holds, in the order written.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut ahead = vec![self];
        std::iter::from_fn(move || {
            let next = ahead.pop()?;
            ahead.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// The variables that every evaluation reads, except those of which a member is read.
    pub fn needed_variables(&self) -> Vec<&str> {
        let evaluated = match self {
            Self::Variable(name) => return vec![name],
            Self::Choice(parts) => vec![&parts[0]],
            Self::Chain(first, rest) if rest.iter().any(|(sign, _)| matches!(sign, Binary::And | Binary::Or)) => {
                vec![&**first]
            }
            Self::Access(base, _) if matches!(**base, Self::Variable(_)) => Vec::new(),
            Self::Lambda { .. } | Self::Assignment(_) | Self::Sequence(_) => Vec::new(),
            _ => self.children(),
        };
        evaluated.into_iter().flat_map(Self::needed_variables).collect()
    }

    fn children(&self) -> Vec<&Self> {
        match self {
            Self::Null | Self::Boolean(_) | Self::Integer(_) | Self::Double(_) | Self::Text(_) | Self::Variable(_) => {
                Vec::new()
            }
            Self::Unary(_, operand) => vec![operand],
            Self::Chain(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect(),
            Self::Choice(parts) => parts.iter().collect(),
            Self::Assignment(parts) => parts.iter().collect(),
            Self::Sequence(items) | Self::List(items) | Self::Set(items) => items.iter().collect(),
            Self::Access(base, suffixes) => {
                let parts = suffixes.iter().flat_map(|s| [&s.key].into_iter().chain(s.arguments.iter().flatten()));
                [&**base].into_iter().chain(parts).collect()
            }
            Self::Call { arguments, .. } => arguments.iter().flatten().collect(),
            Self::Lambda { lambda, arguments } => {
                [&lambda.body].into_iter().chain(arguments.iter().flatten()).collect()
            }
            Self::Map(entries) => entries.iter().flatten().collect(),
        }
    }

    /// A message and a remedy, if this expression does not do what it looks like.
    pub fn surprise(&self) -> Option<(String, String)> {
        match self {
            Self::Access(_, suffixes) if suffixes.iter().any(|suffix| suffix.arguments.is_some()) => {
                Some(("a method call gives nothing".to_owned(), "use a function such as replaceAll".to_owned()))
            }
            Self::Access(base, suffixes) => {
                let Self::Variable(first) = &**base else { return None };
                let keys = suffixes.iter().map(|suffix| match &suffix.key {
                    Self::Text(key) => Some(format!(".{key}")),
                    _ => None,
                });
                let name = format!("{first}{}", keys.collect::<Option<String>>()?);
                let message = format!("${{{name}}} reads a member of the variable {first}, not a property");
                Some((message, format!("write ${{wf:conf('{name}')}}")))
            }
            Self::Assignment(_) => Some(("\"=\" assigns, which always fails".to_owned(), "write eq".to_owned())),
            _ => None,
        }
    }
}
