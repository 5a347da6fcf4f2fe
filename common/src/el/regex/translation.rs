//! Rewrites a Java 8 regular expression for `fancy_regex`.
//!
//! Passing the pattern through fails quietly: there `\w`, `\d` and `(?i)` cover all of Unicode, `$` and `.` treat line
//! ends differently, and `\<` or `[[:digit:]]` mean something else. So every flag is applied here, and every literal
//! is spelled by its number.

use std::collections::HashMap;

use super::classes::{Escape, range};

const MAX_NESTED_GROUPS: usize = 30;
const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

pub(super) type Translated<T = String> = Result<T, String>;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub unicode_case: bool,
    pub unicode_classes: bool,
    multi_line: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

pub(super) struct Translator<'a> {
    pub rest: &'a str,
    pub flags: Flags,
    depth: usize,
    groups: usize,
    text_atoms: usize,
    group_numbers: HashMap<String, usize>,
}

/// One item of a pattern, before any quantifier.
enum Atom {
    Text(String),
    /// Matches no characters, so the library refuses to repeat it.
    Assertion(String),
    Flags,
}

/// The new pattern, and the numbers of the named groups.
pub(super) fn translate(pattern: &str) -> Translated<(String, HashMap<String, usize>)> {
    let pattern = without_quoting(pattern);
    let mut translator = Translator {
        rest: &pattern,
        flags: Flags::default(),
        depth: 0,
        groups: 0,
        text_atoms: 0,
        group_numbers: HashMap::new(),
    };
    let translated = translator.alternatives()?;
    if translator.rest.is_empty() {
        Ok((translated, translator.group_numbers))
    } else {
        Err("\")\" closes nothing".into())
    }
}

/// Replaces each `\Q...\E` with escapes.
fn without_quoting(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        out.push_str(plain);
        let mut after = escaped.chars();
        rest = match after.next() {
            Some('Q') => {
                let (quoted, after) = after.as_str().split_once("\\E").unwrap_or((after.as_str(), ""));
                out.extend(quoted.chars().map(|character| format!("\\x{{{:x}}}", u32::from(character))));
                after
            }
            other => {
                out.extend(['\\'].into_iter().chain(other));
                after.as_str()
            }
        };
    }
    out + rest
}

impl<'a> Translator<'a> {
    fn alternatives(&mut self) -> Translated {
        let mut out = String::new();
        loop {
            self.skip_comments();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok(out);
            }
            if self.take("|") {
                out.push('|');
                continue;
            }
            match self.atom()? {
                Atom::Flags => {}
                Atom::Text(text) => {
                    self.text_atoms += 1;
                    out.push_str(&self.repeated(&text)?);
                }
                Atom::Assertion(text) => {
                    let optional = self.quantifier()?.is_some_and(|(least, ..)| least == 0);
                    out.push_str(&if optional { format!("(?:{text}|)") } else { text });
                }
            }
        }
    }

    fn repeated(&mut self, atom: &str) -> Translated {
        Ok(match self.quantifier()? {
            None => atom.to_owned(),
            Some((least, most, "+")) => format!("(?>{atom}{{{least},{most}}})"),
            Some((least, most, manner)) => format!("{atom}{{{least},{most}}}{manner}"),
        })
    }

    /// The least count, the highest (empty for none), and `?` if lazy or `+` if possessive.
    fn quantifier(&mut self) -> Translated<Option<(u32, &'a str, &'static str)>> {
        self.skip_comments();
        let (least, most) = match () {
            () if self.take("*") => (0, ""),
            () if self.take("+") => (1, ""),
            () if self.take("?") => (0, "1"),
            () if self.take("{") => self.counts().ok_or("\"{\" starts no valid repetition")?,
            () => return Ok(None),
        };
        self.skip_comments();
        Ok(Some((least, most, ["?", "+"].into_iter().find(|manner| self.take(manner)).unwrap_or_default())))
    }

    fn counts(&mut self) -> Option<(u32, &'a str)> {
        let inside = self.until('}')?;
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        let count = |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+'));
        let least = count(least)?;
        (most.is_empty() || count(most)? >= least).then_some((least, most))
    }

    fn atom(&mut self) -> Translated<Atom> {
        // Java repeats the empty string here.
        if self.rest.starts_with('{') {
            return Ok(Atom::Assertion(String::new()));
        }
        let line_ends = if self.flags.unix_lines { r"\n" } else { LINE_ENDS };
        Ok(match self.next()? {
            '(' => self.nested(Self::group)?,
            '[' => Atom::Text(self.nested(Self::class)?),
            '\\' => self.escaped_atom()?,
            '.' if self.flags.dot_all => Atom::Text("(?s:.)".to_owned()),
            '.' => Atom::Text(format!("[^{line_ends}]")),
            '^' if self.flags.multi_line => {
                Atom::Assertion(format!(r"(?:(?:\A|(?<=[{line_ends}])){}(?!\z))", self.not_inside_crlf()))
            }
            '^' => Atom::Assertion(r"\A".to_owned()),
            '$' if self.flags.multi_line => {
                Atom::Assertion(format!(r"(?:(?=[{line_ends}]|\z){})", self.not_inside_crlf()))
            }
            '$' => self.end_of_last_line(),
            dangling @ ('*' | '+' | '?') => return Err(format!("\"{dangling}\" has nothing to repeat")),
            plain => self.literal(plain),
        })
    }

    fn not_inside_crlf(&self) -> &'static str {
        if self.flags.unix_lines { "" } else { r"(?!(?<=\r)\n)" }
    }

    fn end_of_last_line(&self) -> Atom {
        let line_end = if self.flags.unix_lines { r"\n".to_owned() } else { format!(r"\r\n|[{LINE_ENDS}]") };
        Atom::Assertion(format!(r"(?:(?=(?:{line_end})?\z){})", self.not_inside_crlf()))
    }

    fn literal(&self, character: char) -> Atom {
        Atom::Text(format!("[{}]", range(character, character, self.flags)))
    }

    fn escaped_atom(&mut self) -> Translated<Atom> {
        if let Some(anchor) = ["b", "B", "A", "z"].into_iter().find(|anchor| self.take(anchor)) {
            return Ok(Atom::Assertion(format!("\\{anchor}")));
        }
        Ok(match () {
            () if self.take("Z") => self.end_of_last_line(),
            () if self.take("R") => Atom::Text(format!(r"(?>\r\n|[\x0b\x0c{LINE_ENDS}])")),
            () if self.take("k<") => {
                let number = self.until('>').and_then(|name| self.group_numbers.get(name));
                self.back_reference(*number.ok_or("\\k names no group")?)
            }
            () if self.rest.starts_with(|first| matches!(first, '1'..='9')) => {
                let mut number = 0;
                while let Some(longer) = self.peek_digit(10).map(|digit| number * 10 + digit as usize) {
                    if number > 0 && longer > self.groups {
                        break;
                    }
                    (number, _) = (longer, self.next()?);
                }
                self.back_reference(number)
            }
            () => match self.escape()? {
                Escape::Character(character) => self.literal(character),
                Escape::Class(class) => Atom::Text(class),
            },
        })
    }

    fn back_reference(&self, number: usize) -> Atom {
        Atom::Text(match (number <= self.groups, self.flags.ignore_case) {
            (false, _) => r"[^\s\S]".to_owned(),
            (true, false) => format!(r"(?:\{number})"),
            (true, true) => format!(r"(?i:\{number})"),
        })
    }

    fn group(&mut self) -> Translated<Atom> {
        let (outer_flags, earlier_atoms) = (self.flags, self.text_atoms);
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|kind| self.take(kind));
        let kind = match look {
            Some(kind) => kind,
            None if self.take("?>") => "?>",
            None if self.take("?<") => self.name_group().map(|()| "")?,
            None if self.take("?") => match self.set_flags()? {
                ')' => return Ok(Atom::Flags),
                _ => "?:",
            },
            None => {
                self.groups += 1;
                ""
            }
        };
        let inside = self.alternatives()?;
        self.flags = outer_flags;
        if !self.take(")") {
            return Err("a group is never closed".to_owned());
        }
        let group = format!("({kind}{inside})");
        if look.is_some() {
            self.text_atoms = earlier_atoms;
        }
        Ok(if self.text_atoms == earlier_atoms { Atom::Assertion(group) } else { Atom::Text(group) })
    }

    fn name_group(&mut self) -> Translated<()> {
        let is_valid = |name: &&str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|b| b.is_ascii_alphanumeric())
        };
        let name = self.until('>').filter(is_valid).ok_or("a group's name must be letters and digits")?;
        self.groups += 1;
        match self.group_numbers.insert(name.to_owned(), self.groups) {
            None => Ok(()),
            Some(_) => Err(format!("two groups are named {name}")),
        }
    }

    /// Returns the `)` or `:` that ends the flags.
    fn set_flags(&mut self) -> Translated<char> {
        let mut on = true;
        loop {
            match self.next()? {
                end @ (')' | ':') => return Ok(end),
                '-' if on => on = false,
                'i' => self.flags.ignore_case = on,
                'u' => self.flags.unicode_case = on,
                'U' => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                'm' => self.flags.multi_line = on,
                's' => self.flags.dot_all = on,
                'd' => self.flags.unix_lines = on,
                'x' => self.flags.comments = on,
                other => return Err(format!("\"{}\" is no flag", other.escape_debug())),
            }
        }
    }

    pub fn nested<T>(&mut self, translate: fn(&mut Self) -> Translated<T>) -> Translated<T> {
        if self.depth >= MAX_NESTED_GROUPS {
            return Err(format!("it is nested more than {MAX_NESTED_GROUPS} deep"));
        }
        self.depth += 1;
        let translated = translate(self);
        self.depth -= 1;
        translated
    }

    pub fn skip_comments(&mut self) {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
            let Some(comment) = self.rest.strip_prefix('#') else { return };
            self.rest = comment.trim_start_matches(|next| next != '\n' && next != '\r');
        }
    }

    pub fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn next(&mut self) -> Translated<char> {
        let mut characters = self.rest.chars();
        let next = characters.next().ok_or("it ends too soon")?;
        self.rest = characters.as_str();
        Ok(next)
    }

    pub fn peek_digit(&self, radix: u32) -> Option<u32> {
        self.rest.chars().next()?.to_digit(radix)
    }

    /// Takes the text up to `end`, and `end` too.
    pub fn until(&mut self, end: char) -> Option<&'a str> {
        let (inside, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(inside)
    }
}
