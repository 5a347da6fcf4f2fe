//! The syntax of Hadoop's globs: braces, which may span folders, and wildcards within one name.

use std::{iter::Peekable, str::Chars};

/// Braces multiply, so that a short pattern could otherwise fill the memory.
const MAX_EXPANSION_BYTES: usize = 16 << 20;

/// What is wrong with a pattern.
pub(crate) type Fault = &'static str;

/// The patterns without braces that `pattern` stands for.
pub(crate) fn expand_braces(pattern: &str) -> Result<Vec<String>, Fault> {
    let (mut done, mut pending, mut bytes) = (Vec::new(), vec![pattern.to_owned()], 0);
    while let Some(pattern) = pending.pop() {
        let Some(Group { before, choices, after }) = first_group(&pattern)? else {
            done.push(pattern);
            continue;
        };
        for choice in choices {
            bytes += size_of::<String>() + before.len() + choice.len() + after.len();
            if bytes > MAX_EXPANSION_BYTES {
                return Err("its braces stand for too many paths");
            }
            pending.push([before, choice, after].concat());
        }
    }
    Ok(done)
}

struct Group<'a> {
    before: &'a str,
    choices: Vec<&'a str>,
    after: &'a str,
}

fn first_group(pattern: &str) -> Result<Option<Group<'_>>, Fault> {
    let (mut depth, mut in_class, mut start) = (0, false, 0);
    let (mut before, mut choices) = ("", Vec::new());
    let mut letters = pattern.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '[' | ']' => in_class = letter == '[',
            _ if in_class => {}
            '{' if depth == 0 => (depth, before, start) = (1, &pattern[..at], at + 1),
            '{' => depth += 1,
            ',' | '}' if depth == 1 => {
                choices.push(&pattern[start..at]);
                start = at + 1;
                if letter == '}' {
                    return Ok(Some(Group { before, choices, after: &pattern[start..] }));
                }
            }
            '}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    if depth > 0 { Err("Unclosed group") } else { Ok(None) }
}

/// A pattern for one name in a folder.
pub(crate) struct NamePattern(Vec<Token>);

enum Token {
    Letter(char),
    AnyLetter,
    AnyText,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

impl NamePattern {
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let mut letters = text.chars().peekable();
        let mut tokens = Vec::new();
        while let Some(letter) = letters.next() {
            tokens.push(match letter {
                '*' => Token::AnyText,
                '?' => Token::AnyLetter,
                '[' => parse_class(&mut letters)?,
                _ => Token::Letter(unescape(letter, &mut letters)?),
            });
        }
        Ok(Self(tokens))
    }

    /// The one name that it matches, if it has no wildcard.
    pub(crate) fn literal(&self) -> Option<String> {
        self.0.iter().map(|token| if let Token::Letter(letter) = token { Some(*letter) } else { None }).collect()
    }

    /// Goes back only to the latest star, so that many stars cannot take exponential time.
    pub(crate) fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        let (mut token, mut at, mut star) = (0, 0, None);
        while let Some(&letter) = name.get(at) {
            match (self.0.get(token), star) {
                (Some(Token::AnyText), _) => (token, star) = (token + 1, Some((token + 1, at))),
                (Some(next), _) if next.accepts(letter) => (token, at) = (token + 1, at + 1),
                (_, Some((after, from))) => (token, at, star) = (after, from + 1, Some((after, from + 1))),
                (_, None) => return false,
            }
        }
        self.0.iter().skip(token).all(|rest| matches!(rest, Token::AnyText))
    }
}

impl Token {
    fn accepts(&self, letter: char) -> bool {
        match self {
            Self::Letter(own) => *own == letter,
            Self::AnyLetter | Self::AnyText => true,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&letter)) != *negated
            }
        }
    }
}

fn unescape(letter: char, rest: &mut Peekable<Chars>) -> Result<char, Fault> {
    if letter == '\\' { rest.next().ok_or("Missing escaped character") } else { Ok(letter) }
}

fn parse_class(letters: &mut Peekable<Chars>) -> Result<Token, Fault> {
    const UNCLOSED: Fault = "Unclosed character class";
    let negated = letters.next_if(|letter| matches!(letter, '^' | '!')).is_some();
    let mut ranges = Vec::new();
    loop {
        let low = match letters.next().ok_or(UNCLOSED)? {
            ']' if !ranges.is_empty() => return Ok(Token::Class { negated, ranges }),
            letter => unescape(letter, letters)?,
        };
        let mut ahead = letters.clone();
        let mut high = low;
        if let (Some('-'), Some(end)) = (ahead.next(), ahead.next().filter(|end| *end != ']')) {
            *letters = ahead;
            high = unescape(end, letters)?;
        }
        if high < low {
            return Err("Illegal character range");
        }
        ranges.push((low, high));
    }
}
