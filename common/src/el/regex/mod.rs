//! Java's `String.replaceAll` and `String.split`.

mod classes;
mod translation;

use std::collections::HashMap;

use fancy_regex::Captures;

use super::{Error, check_length};
use crate::diagnostic::excerpt;

const MAX_PATTERN_BYTES: usize = 16 << 10;
const MAX_BACKTRACKS_PER_MATCH: usize = 1_000_000;

pub(crate) struct Regex {
    compiled: fancy_regex::Regex,
    group_numbers: HashMap<String, usize>,
}

/// Java's `String.matches`.
pub fn matches_whole(pattern: &str, text: &str) -> Result<bool, Error> {
    Regex::new(&format!("\\A(?:{pattern})\\z"))?
        .compiled
        .is_match(text)
        .map_err(|error| Error::Failed(error.to_string()))
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, Error> {
        let refuse =
            |reason: String| Error::Failed(format!("bad regular expression \"{}\": {reason}", excerpt(pattern)));
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(refuse(format!("it is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let (translated, group_numbers) = translation::translate(pattern).map_err(refuse)?;
        let compiled = fancy_regex::RegexBuilder::new(&translated).backtrack_limit(MAX_BACKTRACKS_PER_MATCH).build();
        Ok(Self { compiled: compiled.map_err(|error| refuse(excerpt(&error.to_string())))?, group_numbers })
    }

    pub fn replace_all(&self, text: &str, replacement: &str) -> Result<String, Error> {
        let mut out = String::new();
        let tail = self.scan(text, |before, groups| {
            out.push_str(before);
            self.expand(replacement, groups, &mut out)
        })?;
        Ok(out + tail)
    }

    pub fn replace_first(&self, text: &str, replacement: &str) -> Result<String, Error> {
        let groups = self.compiled.captures(text).map_err(|error| Error::Failed(error.to_string()))?;
        let Some((found, groups)) = groups.and_then(|groups| Some((groups.get(0)?, groups))) else {
            return Ok(text.to_owned());
        };
        let mut out = text[..found.start()].to_owned();
        self.expand(replacement, &groups, &mut out)?;
        Ok(out + &text[found.end()..])
    }

    /// Drops the empty pieces at the end, and the one that an empty match at the start would make.
    pub fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>, Error> {
        let mut pieces = Vec::new();
        let tail = self.scan(text, |before, groups| {
            pieces.extend(groups.get(0).filter(|found| found.end() > 0).map(|_| before));
            Ok(())
        })?;
        pieces.push(tail);
        while !text.is_empty() && pieces.pop_if(|last| last.is_empty()).is_some() {}
        Ok(pieces)
    }

    /// Visits each match with the text before it, and returns the text after the last.
    /// The library's own iterator will not do: it skips an empty match right after another match, and Java does not.
    fn scan<'t>(
        &self,
        text: &'t str,
        mut visit: impl FnMut(&'t str, &Captures<'t>) -> Result<(), Error>,
    ) -> Result<&'t str, Error> {
        let (mut matched_to, mut search_from) = (0, 0);
        while search_from <= text.len() {
            let groups = self.compiled.captures_from_pos(text, search_from).map_err(|_| {
                Error::Failed(format!("a regular expression backtracks more than {MAX_BACKTRACKS_PER_MATCH} times"))
            })?;
            let Some((found, groups)) = groups.and_then(|groups| Some((groups.get(0)?, groups))) else { break };
            visit(text.get(matched_to..found.start()).unwrap_or_default(), &groups)?;
            matched_to = found.end();
            let next = text.get(matched_to..).and_then(|rest| rest.chars().next());
            search_from = matched_to + if found.range().is_empty() { next.map_or(1, char::len_utf8) } else { 0 };
        }
        Ok(text.get(matched_to..).unwrap_or_default())
    }

    fn expand(&self, replacement: &str, groups: &Captures<'_>, out: &mut String) -> Result<(), Error> {
        let refuse = |reason| Error::Failed(format!("bad replacement \"{}\": {reason}", excerpt(replacement)));
        let mut rest = replacement.chars();
        while let Some(next) = rest.next() {
            match next {
                '\\' => out.push(rest.next().ok_or_else(|| refuse("it ends in a backslash"))?),
                '$' => {
                    let reference = self.group_reference(rest.as_str(), groups.len());
                    let (number, after) = reference.ok_or_else(|| refuse("a $ names no group of the pattern"))?;
                    out.push_str(groups.get(number).map_or("", |group| group.as_str()));
                    rest = after.chars();
                }
                plain => out.push(plain),
            }
            check_length(out)?;
        }
        Ok(())
    }

    /// The group that `text` starts by naming, and what follows. Digits count for as long as they name a group.
    fn group_reference<'r>(&self, text: &'r str, groups: usize) -> Option<(usize, &'r str)> {
        if let Some(named) = text.strip_prefix('{') {
            let (name, after) = named.split_once('}')?;
            return Some((*self.group_numbers.get(name)?, after));
        }
        let mut found = None;
        for (index, digit) in text.chars().map_while(|next| next.to_digit(10)).enumerate() {
            let number = found.map_or(0, |(number, _)| number * 10) + digit as usize;
            if number >= groups {
                break;
            }
            found = Some((number, text.get(index + 1..)?));
        }
        found
    }
}
