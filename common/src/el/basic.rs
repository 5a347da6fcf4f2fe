//! The functions without a prefix that need nothing but their arguments.

use super::regex::Regex;
use super::{Arguments, Error, Function, Value, check_length};
use crate::configuration::Configuration;
use crate::text::trim;
use crate::xml;

pub(super) fn functions<C>() -> [Function<C>; 8] {
    [
        Function::new("firstNotNull", 2, |_, given| {
            Ok(given.value(usize::from(*given.value(0) == Value::Null)).clone())
        }),
        Function::new("concat", 2, |_, given| Ok((given.text(0) + &given.text(1)).into())),
        Function::new("replaceAll", 3, |_, given| {
            Regex::new(&given.text(1))?.replace_all(&given.text(0), &given.text(2)).map(Value::Text)
        }),
        Function::new("appendAll", 3, |_, given| append_all(&given.text(0), &given.text(1), &given.text(2))),
        Function::new("trim", 1, |_, given| Ok(trim(&given.text(0)).into())),
        Function::new("urlEncode", 1, |_, given| {
            Ok(Value::Text(form_urlencoded::byte_serialize(given.text(0).as_bytes()).collect()))
        }),
        Function::new("toJsonStr", 1, |_, given| match given.value(0) {
            map @ (Value::Map(_) | Value::Null) => Ok(xml::escape(&json(map)).into()),
            Value::Text(text) if text.is_empty() => Ok("null".into()),
            Value::Set(items) if items.is_empty() => Ok("{}".into()),
            other => Err(other.is_not("a map")),
        }),
        Function::new("toConfigurationStr", 1, |_, given| Ok(xml::escape(&string_map(given)?.to_pretty()).into())),
    ]
}

/// The only argument, which must be a map of strings.
pub(super) fn string_map(given: &Arguments) -> Result<Configuration, Error> {
    let entries = match given.value(0) {
        Value::Map(entries) => entries.as_slice(),
        // `{}` parses as a set.
        Value::Set(items) if items.is_empty() => &[],
        other => return Err(other.is_not("a map")),
    };
    let text = |value: &Value| match value {
        Value::Text(text) => Ok(text.clone()),
        other => Err(other.is_not("a string")),
    };
    entries.iter().map(|(name, value)| Ok((text(name)?, text(value)?))).collect()
}

fn append_all(text: &str, suffix: &str, delimiter: &str) -> Result<Value, Error> {
    let pieces = Regex::new(delimiter)?.split(text)?;
    let mut joined = String::new();
    if text.starts_with(delimiter) && pieces.first().is_some_and(|first| !first.is_empty()) {
        joined.push_str(suffix);
    }
    for (index, piece) in pieces.into_iter().enumerate() {
        joined.extend([if index == 0 { "" } else { delimiter }, piece, suffix]);
        check_length(&joined)?;
    }
    Ok(Value::Text(joined))
}

fn json(value: &Value) -> String {
    match value {
        Value::Text(text) => json_string(text),
        Value::Double(number) if !number.is_finite() => "null".to_owned(),
        Value::List(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",")),
        Value::Map(entries) => {
            let entry = |(key, value): &(Value, Value)| format!("{}:{}", json_string(&key.to_string()), json(value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

/// Oozie's JSON library escapes more than JSON needs, and scripts that parse the text see that.
fn json_string(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '/' => out.extend(['\\', character]),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{2000}'..='\u{20ff}' => {
                out.push_str(&format!("\\u{:04X}", u32::from(character)));
            }
            _ => out.push(character),
        }
    }
    out + "\""
}
