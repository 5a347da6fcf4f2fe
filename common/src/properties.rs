//! Java's `.properties` format, which holds a job's properties and an action's captured output.

use std::fmt::Write;

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, Position};
use crate::hash_order;
use crate::text;
use crate::time::Timestamp;

const BLANKS: [char; 3] = [' ', '\t', '\u{c}'];

/// Reads a file's bytes. A warning names bytes that did not decode.
pub fn read(file: &str, bytes: &[u8]) -> Result<(Configuration, Option<Diagnostic>), Diagnostics> {
    let decoded = text::decode(file, bytes);
    Ok((parse(file, &decoded.text)?, decoded.warning))
}

/// As `Properties.load` reads: values keep their trailing spaces, and may be empty.
pub fn parse(file: &str, text: &str) -> Result<Configuration, Diagnostics> {
    let mut properties = Configuration::new();
    let mut problems = Vec::new();
    for (line, entry) in logical_lines(&text.replace("\r\n", "\n")) {
        let (name, value) = split_entry(&entry);
        match unescape(name).zip(unescape(value)) {
            Some((name, value)) => properties.set(name, value),
            None => problems.push(
                Diagnostic::error(Code::E0302, "\\u is not followed by four hexadecimal digits")
                    .in_file(file)
                    .at(Position { line, column: 1 })
                    .with_remedy("write \\\\ for a backslash"),
            ),
        }
    }
    Diagnostics::check(problems).map(|()| properties)
}

/// As `Properties.store` writes: an empty comment, the date, and the entries in Java's order.
pub fn write(properties: &Configuration, now: Timestamp) -> String {
    write_entries(hash_order::hashtable(properties.iter(), |(name, _)| hash_order::string_hash(name)), now)
}

fn write_entries(entries: Vec<(&str, &str)>, now: Timestamp) -> String {
    let mut out = String::new();
    // Writing to a string cannot fail.
    let _ = writeln!(out, "#\n#{}", now.utc().format("%a %b %d %H:%M:%S UTC %Y"));
    for (name, value) in entries {
        push_escaped(&mut out, name, true);
        out.push('=');
        push_escaped(&mut out, value, false);
        out.push('\n');
    }
    out
}

fn push_escaped(out: &mut String, text: &str, is_name: bool) {
    for (index, character) in text.chars().enumerate() {
        match character {
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\u{c}' => out.push_str("\\f"),
            ' ' if is_name || index == 0 => out.push_str("\\ "),
            '\\' | '=' | ':' | '#' | '!' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
}

/// Each entry with its continuation lines joined, and the number of the line where it starts.
fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut entries = Vec::new();
    let mut lines = (1..).zip(text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)));
    while let Some((number, mut line)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut entry = String::new();
        while let Some(continued) = without_continuation(line) {
            entry.push_str(continued);
            line = lines.next().map_or("", |(_, next)| next);
        }
        entry.push_str(line);
        if !entry.is_empty() {
            entries.push((number, entry));
        }
    }
    entries
}

fn without_continuation(line: &str) -> Option<&str> {
    let backslashes = line.len() - line.trim_end_matches('\\').len();
    line.strip_suffix('\\').filter(|_| backslashes % 2 == 1)
}

fn split_entry(entry: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = entry.find(|character| {
        let ends = !escaped && (matches!(character, '=' | ':') || BLANKS.contains(&character));
        escaped = !escaped && character == '\\';
        ends
    });
    let (name, rest) = entry.split_at(end.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (name, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

/// Works in UTF-16, because two `\u` escapes may spell one character.
fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let plain = match (character == '\\').then(|| characters.next()).flatten() {
            Some('u') => {
                let digit = |_| characters.next()?.to_digit(16);
                let unit = (0..4).map(digit).try_fold(0, |unit, digit| Some(unit * 16 + digit?))?;
                units.push(u16::try_from(unit).ok()?);
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\u{c}',
            Some(other) => other,
            None => character,
        };
        units.extend_from_slice(plain.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javas_dialect_is_read() {
        let text =
            "# comment \\\na = 1 \r\n b:2\rc 3\n!x\nd==\\\n   # 4\ne\\ f\\=\\u00e9\\ud83d\\udc18\\q\\\\\ng=\\\n\nh=x\\";
        let wanted = [("a", "1 "), ("b", "2"), ("c", "3"), ("d", "=# 4"), ("e f=é🐘q\\", ""), ("g", ""), ("h", "x")];
        assert_eq!(parse("f", text).unwrap(), Configuration::from_iter(wanted));
    }

    #[test]
    fn every_bad_escape_is_reported_with_its_line() {
        let problems = parse("job.properties", "a=C:\\users\nb=1\nc=\\u12").unwrap_err();
        assert_eq!(problems.iter().map(|problem| problem.position.unwrap().line).collect::<Vec<_>>(), [1, 3]);
    }

    #[test]
    fn writing_escapes_and_orders_as_java_does() {
        let properties = Configuration::from_iter([("a", " x y"), ("b", "é=\n"), ("k :", "#")]);
        let text = write(&properties, Timestamp::from_millis(0));
        assert!(text.starts_with("#\n#Thu Jan 01 00:00:00 UTC 1970\nb=é\\=\\n\na=\\ x y\n"), "{text}");
        assert_eq!(parse("f", &text).unwrap(), properties);
    }
}
