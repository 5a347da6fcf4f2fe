//! Walks a parsed template and works out its text.

use std::sync::Arc;

use super::syntax::{Binary, Expression, Lambda, Piece, Suffix};
use super::value::Closure;
use super::{Arguments, Context, Error, Value, check_length, operators, unknown_function};
use crate::diagnostic::excerpt;

/// Lambdas can call themselves, so the parser's limit on nesting is not enough.
const MAX_EVALUATION_DEPTH: usize = 250;
const MAX_VALUE_DEPTH: usize = 100;
/// The sizes of all intermediate values, added up. It bounds time as well as memory.
const MAX_WORK_BYTES: usize = 128 << 20;

type Evaluated<T = Value> = Result<T, Error>;

pub(super) fn render<C: Context>(pieces: &[Piece<'_>], context: &C) -> Evaluated<String> {
    let mut evaluation = Evaluation { context, bound: Vec::new(), depth: 0, work_bytes: 0, has_read_a_name: false };
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Text(plain) => text.push_str(plain),
            Piece::Expression(expression) => text.push_str(&evaluation.value(expression)?.to_text()),
        }
        check_length(&text)?;
    }
    Ok(text)
}

struct Evaluation<'a, C> {
    context: &'a C,
    /// The arguments of the lambdas being run, innermost last.
    bound: Vec<(String, Value)>,
    depth: usize,
    work_bytes: usize,
    /// In Oozie a member of null is an error until the template has read a variable or a member, and null afterwards.
    has_read_a_name: bool,
}

impl<C: Context> Evaluation<'_, C> {
    fn value(&mut self, expression: &Expression) -> Evaluated {
        if self.depth >= MAX_EVALUATION_DEPTH {
            return Err(Error::Failed(format!("evaluation goes more than {MAX_EVALUATION_DEPTH} levels deep")));
        }
        self.depth += 1;
        let value = self.unmetered(expression)?;
        self.depth -= 1;
        self.meter(value)
    }

    fn meter(&mut self, value: Value) -> Evaluated {
        let (bytes, depth) = value.bytes_and_depth();
        self.work_bytes += bytes;
        if self.work_bytes > MAX_WORK_BYTES {
            return Err(Error::Failed(format!("evaluation handles more than {MAX_WORK_BYTES} bytes")));
        }
        if depth > MAX_VALUE_DEPTH {
            return Err(Error::Failed(format!("a value is nested more than {MAX_VALUE_DEPTH} levels deep")));
        }
        Ok(value)
    }

    fn unmetered(&mut self, expression: &Expression) -> Evaluated {
        match expression {
            Expression::Null => Ok(Value::Null),
            Expression::Boolean(flag) => Ok(Value::Boolean(*flag)),
            Expression::Integer(digits) => integer(digits),
            Expression::Double(number) => Ok(Value::Double(*number)),
            Expression::Text(text) => Ok(text.as_str().into()),
            Expression::Variable(name) => self.variable(name),
            Expression::Unary(operator, operand) => self.value(operand).and_then(|v| operators::unary(*operator, &v)),
            Expression::Chain(first, rest) => self.chain(first, rest),
            Expression::Choice(parts) => self.choice(parts),
            Expression::Sequence(steps) => self.values(steps).map(|mut values| values.pop().into()),
            Expression::Assignment(_) => Err(Error::Failed("nothing can be assigned; eq compares".to_owned())),
            Expression::Access(base, suffixes) => self.access(base, suffixes),
            Expression::Call { name, arguments } => self.call(name, arguments),
            Expression::Lambda { lambda, arguments } => self.lambda(lambda, arguments),
            Expression::List(items) => self.values(items).map(Value::List),
            Expression::Set(items) => self.values(items).map(Value::set),
            Expression::Map(entries) => self.map(entries),
        }
    }

    fn values(&mut self, expressions: &[Expression]) -> Evaluated<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.value(expression)?);
        }
        Ok(values)
    }

    fn variable(&mut self, name: &str) -> Evaluated {
        if let Some((_, argument)) = self.bound.iter().rev().find(|(parameter, _)| parameter == name) {
            return Ok(argument.clone());
        }
        self.has_read_a_name = true;
        self.context.variable(name).ok_or_else(|| Error::Undefined(excerpt(name)))
    }

    fn chain(&mut self, first: &Expression, rest: &[(Binary, Expression)]) -> Evaluated {
        let mut left = self.value(first)?;
        for (operator, right) in rest {
            let result = match operators::short_circuit(*operator, &left)? {
                Some(settled) => settled,
                None => operators::binary(*operator, &left, &self.value(right)?)?,
            };
            left = self.meter(result)?;
        }
        Ok(left)
    }

    fn choice(&mut self, [test, then, otherwise]: &[Expression; 3]) -> Evaluated {
        let chosen = if self.value(test)?.to_boolean()? { then } else { otherwise };
        self.value(chosen)
    }

    fn map(&mut self, entries: &[[Expression; 2]]) -> Evaluated {
        let mut evaluated = Vec::with_capacity(entries.len());
        for [key, value] in entries {
            evaluated.push((self.value(key)?, self.value(value)?));
        }
        Ok(Value::map(evaluated))
    }

    fn access(&mut self, base: &Expression, suffixes: &[Suffix]) -> Evaluated {
        let mut value = self.value(base)?;
        for Suffix { key, arguments } in suffixes {
            if value == Value::Null {
                break;
            }
            value = match (self.value(key)?, arguments) {
                // Oozie finds no method on anything, and says nothing.
                (_, Some(arguments)) => self.values(arguments).map(|_| Value::Null)?,
                (Value::Null, None) => return Ok(Value::Null),
                (key, None) => {
                    self.has_read_a_name = true;
                    operators::member(value, &key)?
                }
            };
        }
        match self.has_read_a_name {
            true => Ok(value),
            false => Err(Error::Failed("null has no members, and no value has methods".to_owned())),
        }
    }

    fn call(&mut self, name: &str, argument_lists: &[Vec<Expression>]) -> Evaluated {
        match (C::functions().find(|function| function.name == name), argument_lists) {
            (Some(function), [arguments]) => {
                let arguments = Arguments(self.values(arguments)?);
                (function.call)(self.context, &arguments)
            }
            (Some(_), _) => Err(Error::Failed(format!("function {name} takes one list of arguments"))),
            (None, _) => match self.variable(name) {
                Ok(lambda @ Value::Lambda(_)) => self.apply(lambda, argument_lists),
                _ => Err(Error::Failed(unknown_function::<C>(name))),
            },
        }
    }

    fn lambda(&mut self, lambda: &Arc<Lambda>, argument_lists: &[Vec<Expression>]) -> Evaluated {
        if lambda.parameters.is_empty() && argument_lists.is_empty() {
            return self.value(&lambda.body);
        }
        let closure = self.meter(Value::Lambda(Closure { lambda: lambda.clone(), captured: self.bound.clone() }))?;
        self.apply(closure, argument_lists)
    }

    fn apply(&mut self, mut value: Value, argument_lists: &[Vec<Expression>]) -> Evaluated {
        for arguments in argument_lists {
            let Value::Lambda(Closure { lambda, mut captured }) = value else { return Err(value.is_not("a lambda")) };
            let arguments = self.values(arguments)?;
            if arguments.len() < lambda.parameters.len() {
                return Err(Error::Failed("a lambda is given too few arguments".to_owned()));
            }
            captured.extend(lambda.parameters.iter().cloned().zip(arguments));
            let outer = std::mem::replace(&mut self.bound, captured);
            value = self.value(&lambda.body)?;
            self.bound = outer;
        }
        Ok(value)
    }
}

fn integer(digits: &str) -> Evaluated {
    digits
        .parse()
        .map(Value::Integer)
        .map_err(|_| Error::Failed(format!("{} does not fit in 64 bits", excerpt(digits))))
}
