//! Translates the parts of a Java pattern that stand for one character: classes, escapes and properties.

use super::translation::{Flags, Translated, Translator};

const CATEGORIES: &str = "L Lu Ll Lt Lm Lo LC M Mn Me Mc N Nd Nl No Z Zs Zl Zp C Cc Cf Co Cn P Pd Ps Pe Pc Po Pi Pf \
    S Sm Sc Sk So";

pub(super) enum Escape {
    Character(char),
    /// In brackets, so that it can stand alone or inside another class.
    Class(String),
}

/// The inside of a class that matches `first..=last`, in either case where the flags ask for it.
pub(super) fn range(first: char, last: char, flags: Flags) -> String {
    let span = |first: char, last: char| format!("\\x{{{:x}}}-\\x{{{:x}}}", u32::from(first), u32::from(last));
    let mut out = span(first, last);
    if flags.ignore_case {
        // No letter above this has another case that Java 8 knows, short of the full-width forms.
        let last_cased = if flags.unicode_case { '\u{2dff}' } else { 'z' };
        for character in (first..=last.min(last_cased)).filter(|character| character.is_alphabetic()) {
            let cases = [character.to_lowercase().to_string(), character.to_uppercase().to_string()];
            let others =
                cases.iter().filter_map(|case| case.parse().ok()).filter(|case| !(first..=last).contains(case));
            out.extend(others.map(|other| span(other, other)));
        }
    }
    out
}

impl Translator<'_> {
    /// After the opening bracket.
    pub fn class(&mut self) -> Translated {
        let negated = self.take("^");
        let mut operands: Vec<String> = Vec::new();
        let mut is_first = true;
        loop {
            let (plain, nested) = self.class_operand(std::mem::take(&mut is_first))?;
            // In Java 8 a "^" covers neither nested classes nor what follows "&&".
            let plain = if negated && operands.is_empty() && !plain.is_empty() { format!("[^{plain}]") } else { plain };
            operands.extend(Some(plain + &nested).filter(|operand| !operand.is_empty()));
            if !self.take("&&") {
                self.next()?;
                return Ok(format!("[{}]", operands.join("&&")));
            }
        }
    }

    /// The items up to `&&` or the closing bracket: the plain ones, and the nested classes.
    fn class_operand(&mut self, is_first: bool) -> Translated<(String, String)> {
        let (mut plain, mut nested) = (String::new(), String::new());
        loop {
            self.skip_comments();
            let may_close = !is_first || !plain.is_empty() || !nested.is_empty();
            if self.rest.starts_with("&&") || (may_close && self.rest.starts_with(']')) {
                return Ok((plain, nested));
            }
            if self.take("[") {
                nested.push_str(&self.nested(Self::class)?);
            } else {
                plain.push_str(&self.class_item()?);
            }
        }
    }

    fn class_item(&mut self) -> Translated {
        let first = match self.class_member()? {
            Escape::Class(class) => return Ok(class),
            Escape::Character(first) => first,
        };
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.take("-") {
            return Ok(range(first, first, self.flags));
        }
        match self.class_member()? {
            Escape::Character(last) if first <= last => Ok(range(first, last, self.flags)),
            _ => Err("a range of characters runs backwards".to_owned()),
        }
    }

    fn class_member(&mut self) -> Translated<Escape> {
        match self.next().map_err(|_| "a class is never closed")? {
            '\\' => self.escape(),
            plain => Ok(Escape::Character(plain)),
        }
    }

    /// After the backslash.
    pub fn escape(&mut self) -> Translated<Escape> {
        let letter = self.next()?;
        let members = match (letter.to_ascii_lowercase(), self.flags.unicode_classes) {
            (short @ ('d' | 's' | 'w'), true) => format!("\\{short}"),
            ('d', _) => "0-9".to_owned(),
            ('s', _) => r"\x20\t-\r".to_owned(),
            ('w', _) => "a-zA-Z0-9_".to_owned(),
            ('h', _) => r"\t\x{180e}\p{Zs}".to_owned(),
            ('v', _) => r"\n-\r\x{85}\x{2028}\x{2029}".to_owned(),
            ('p', _) => self.property()?,
            _ => return self.escaped_character(letter).map(Escape::Character),
        };
        Ok(Escape::Class(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })))
    }

    fn escaped_character(&mut self, letter: char) -> Translated<char> {
        let code = match letter {
            't' => Some(0x09),
            'n' => Some(0x0a),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            'a' => Some(0x07),
            'e' => Some(0x1b),
            'c' => Some(u32::from(self.next()?) ^ 0x40),
            '0' => self.digits(8, 1, if self.peek_digit(4).is_some() { 3 } else { 2 }),
            'x' if self.take("{") => self.digits(16, 1, 7).filter(|_| self.take("}")),
            'x' => self.digits(16, 2, 2),
            'u' => self.utf16_escape(),
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        code.and_then(char::from_u32).ok_or_else(|| format!("\\{} is no supported escape", letter.escape_debug()))
    }

    fn utf16_escape(&mut self) -> Option<u32> {
        let mut units = vec![u16::try_from(self.digits(16, 4, 4)?).ok()?];
        if units.iter().any(|unit| char::from_u32((*unit).into()).is_none()) && self.take("\\u") {
            units.push(u16::try_from(self.digits(16, 4, 4)?).ok()?);
        }
        char::decode_utf16(units).next()?.ok().map(u32::from)
    }

    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Option<u32> {
        let count = self.rest.chars().take(most).take_while(|next| next.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok().filter(|_| count >= least)
    }

    /// The members of `\p{NAME}` or `\pN`, after the `p`.
    fn property(&mut self) -> Translated {
        let name = match self.next()? {
            '{' => self.until('}').ok_or("\\p{ is never closed")?.to_owned(),
            letter => letter.to_string(),
        };
        if let Some(members) = named_class(&name, self.flags.unicode_classes) {
            return Ok(members.to_owned());
        }
        let is_category = CATEGORIES.split(' ').any(|category| category == name);
        let qualified = name.strip_prefix("Is").or(name.split_once('=').map(|(_, value)| value));
        let known = qualified.or(is_category.then_some(&name));
        let known = known.filter(|name| name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_'));
        let known = known.ok_or("\\p names no supported property")?;
        Ok(named_class(known, true).map_or_else(|| format!("\\p{{{known}}}"), str::to_owned))
    }
}

fn named_class(name: &str, unicode: bool) -> Option<&'static str> {
    let (ascii, wide) = match name {
        "Lower" => ("a-z", r"\p{Lowercase}"),
        "Upper" => ("A-Z", r"\p{Uppercase}"),
        "Alpha" => ("a-zA-Z", r"\p{Alphabetic}"),
        "Digit" => ("0-9", r"\p{Nd}"),
        "Alnum" => ("a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
        "Punct" => (r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e", r"\p{P}"),
        "Graph" => (r"\x21-\x7e", r"[^\s\p{Cc}\p{Cn}]"),
        "Print" => (r"\x20-\x7e", r"\p{Zs}[^\s\p{Cc}\p{Cn}]"),
        "Blank" => (r"\x20\t", r"\p{Zs}\t"),
        "Cntrl" => (r"\x00-\x1f\x7f", r"\p{Cc}"),
        "XDigit" => ("0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
        "Space" => (r"\x20\t-\r", r"\s"),
        "ASCII" | "InBasicLatin" => return Some(r"\x00-\x7f"),
        "javaLowerCase" => return Some(r"\p{Lowercase}"),
        "javaUpperCase" => return Some(r"\p{Uppercase}"),
        "javaLetter" => return Some(r"\p{L}"),
        "javaDigit" => return Some(r"\p{Nd}"),
        "javaLetterOrDigit" => return Some(r"\p{L}\p{Nd}"),
        "javaWhitespace" => return Some(r"\t-\r\x1c-\x1f[\p{Z}&&[^\x{a0}\x{2007}\x{202f}]]"),
        _ => return None,
    };
    Some(if unicode { wide } else { ascii })
}
