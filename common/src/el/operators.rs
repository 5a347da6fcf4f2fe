//! What the operators do with values that have been evaluated.

use std::cmp::Ordering;

use super::syntax::{Arithmetic, Binary, Unary};
use super::value::one_nan;
use super::{Error, Value};
use crate::diagnostic::excerpt;

pub(super) fn unary(operator: Unary, operand: &Value) -> Result<Value, Error> {
    Ok(match (operator, operand) {
        (Unary::Not, _) => Value::Boolean(!operand.to_boolean()?),
        (Unary::Empty, _) => Value::Boolean(is_empty(operand)),
        (Unary::Minus, Value::Text(text)) if text.is_empty() => return Err(operand.is_not("a number")),
        (Unary::Minus, _) if looks_double(operand) => Value::Double(-operand.to_double()?),
        (Unary::Minus, _) => Value::Integer(operand.to_integer()?.wrapping_neg()),
    })
}

/// The result, if `left` alone settles it. The right operand is then not evaluated.
pub(super) fn short_circuit(operator: Binary, left: &Value) -> Result<Option<Value>, Error> {
    let settled = match operator {
        Binary::Or => left.to_boolean()?.then_some(true),
        Binary::And => (!left.to_boolean()?).then_some(false),
        Binary::Less | Binary::Greater => (*left == Value::Null).then_some(false),
        _ => None,
    };
    Ok(settled.map(Value::Boolean))
}

/// For operands that [`short_circuit`] did not settle.
pub(super) fn binary(operator: Binary, left: &Value, right: &Value) -> Result<Value, Error> {
    let ordered = |test: fn(Ordering) -> bool| Ok::<_, Error>(order(left, right)?.is_some_and(test));
    Ok(Value::Boolean(match operator {
        Binary::Or | Binary::And => right.to_boolean()?,
        Binary::Equal => equal(left, right)?,
        Binary::NotEqual => !equal(left, right)?,
        Binary::Less => ordered(Ordering::is_lt)?,
        Binary::Greater => ordered(Ordering::is_gt)?,
        Binary::AtMost => ordered(Ordering::is_le)?,
        Binary::AtLeast => ordered(Ordering::is_ge)?,
        Binary::Join => return Ok(Value::Text(left.to_text() + &right.to_text())),
        Binary::Arithmetic(operator) => return arithmetic(operator, left, right),
    }))
}

/// `base[key]`, where neither is null.
pub(super) fn member(base: Value, key: &Value) -> Result<Value, Error> {
    match base {
        Value::Map(entries) => Ok(entries.into_iter().find(|(known, _)| known == key).map(|(_, value)| value).into()),
        Value::List(items) => {
            let index = match key {
                Value::Boolean(flag) => i32::from(*flag),
                Value::Integer(number) => *number as i32,
                Value::Double(number) => *number as i32,
                _ => key.to_text().parse().map_err(|_| key.is_not("an index"))?,
            };
            Ok(usize::try_from(index).ok().and_then(|index| items.into_iter().nth(index)).into())
        }
        Value::Text(_) | Value::Set(_) if *key == Value::from("empty") => Ok(Value::Boolean(is_empty(&base))),
        _ => Err(Error::Failed(format!(
            "only maps and lists have members, so there is no \"{}\" (wf:conf reads a property with a dot in its name)",
            excerpt(&key.to_text())
        ))),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Text(text) => text.is_empty(),
        Value::List(items) | Value::Set(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

fn looks_double(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.contains(['.', 'e', 'E']),
        other => matches!(other, Value::Double(_)),
    }
}

fn arithmetic(operator: Arithmetic, left: &Value, right: &Value) -> Result<Value, Error> {
    if let (Value::Null, Value::Null) = (left, right) {
        return Ok(Value::Integer(0));
    }
    let doubles = |apply: fn(f64, f64) -> f64| Ok(Value::Double(apply(left.to_double()?, right.to_double()?)));
    let either = |apply, on_integers: fn(i64, i64) -> Option<i64>| {
        if looks_double(left) || looks_double(right) {
            return doubles(apply);
        }
        let result = on_integers(left.to_integer()?, right.to_integer()?);
        result.map(Value::Integer).ok_or_else(|| Error::Failed("remainder of a division by zero".to_owned()))
    };
    match operator {
        Arithmetic::Add => either(|a, b| a + b, |a, b| Some(a.wrapping_add(b))),
        Arithmetic::Subtract => either(|a, b| a - b, |a, b| Some(a.wrapping_sub(b))),
        Arithmetic::Multiply => either(|a, b| a * b, |a, b| Some(a.wrapping_mul(b))),
        Arithmetic::Remainder => either(|a, b| a % b, |a, b| (b != 0).then(|| a.wrapping_rem(b))),
        Arithmetic::Divide => doubles(|a, b| a / b),
    }
}

/// The order as numbers, if either is one.
fn numeric_order(left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    Ok(match (left, right) {
        (Value::Double(_), _) | (_, Value::Double(_)) => {
            Some(one_nan(left.to_double()?).total_cmp(&one_nan(right.to_double()?)))
        }
        (Value::Integer(_), _) | (_, Value::Integer(_)) => Some(left.to_integer()?.cmp(&right.to_integer()?)),
        _ => None,
    })
}

fn equal(left: &Value, right: &Value) -> Result<bool, Error> {
    if *left == Value::Null || *right == Value::Null {
        return Ok(left == right);
    }
    Ok(match (numeric_order(left, right)?, left, right) {
        (Some(order), ..) => order.is_eq(),
        (_, Value::Boolean(_), _) | (_, _, Value::Boolean(_)) => left.to_boolean()? == right.to_boolean()?,
        (_, Value::Text(_), _) | (_, _, Value::Text(_)) => left.to_text() == right.to_text(),
        _ => left == right,
    })
}

/// None if just one is null.
fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    if equal(left, right)? {
        return Ok(Some(Ordering::Equal));
    }
    if *left == Value::Null || *right == Value::Null {
        return Ok(None);
    }
    Ok(Some(match (numeric_order(left, right)?, left, right) {
        (Some(order), ..) => order,
        (_, Value::Text(_), _) | (_, _, Value::Text(_)) => {
            left.to_text().encode_utf16().cmp(right.to_text().encode_utf16())
        }
        (_, Value::Boolean(left), Value::Boolean(right)) => left.cmp(right),
        _ => return Err(left.is_not("a value that has an order")),
    }))
}
