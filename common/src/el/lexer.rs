//! Cuts the inside of one `${...}` into tokens.

/// Longest first, where one begins another.
const SYMBOLS: [&str; 28] = [
    "->", "+=", "==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "=", "+", "-", "*", "/", "%", "?", ":", ";", ",",
    ".", "(", ")", "[", "]", "{", "}",
];
const WORDS: [&str; 16] = [
    "true",
    "false",
    "null",
    "empty",
    "not",
    "and",
    "or",
    "eq",
    "ne",
    "lt",
    "gt",
    "le",
    "ge",
    "div",
    "mod",
    "instanceof",
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token<'a> {
    /// Punctuation, or one of the language's own words.
    Symbol(&'a str),
    Name(&'a str),
    Integer(&'a str),
    Double(&'a str),
    Text(String),
}

/// The tokens up to the brace that closes the expression, and the text after that brace.
pub(super) fn tokens(mut rest: &str) -> Result<(Vec<Token<'_>>, &str), String> {
    let mut tokens = Vec::new();
    let mut open_braces = 0_usize;
    loop {
        let (token, after) = token(rest.trim_start_matches([' ', '\t', '\n', '\r']))?;
        match token {
            Token::Symbol("}") if open_braces == 0 => return Ok((tokens, after)),
            Token::Symbol("}") => open_braces -= 1,
            Token::Symbol("{") => open_braces += 1,
            _ => {}
        }
        tokens.push(token);
        rest = after;
    }
}

fn token(text: &str) -> Result<(Token<'_>, &str), String> {
    let mut characters = text.chars();
    let first = characters.next().ok_or("the closing brace is missing")?;
    if first == '\'' || first == '"' {
        return string(characters, first);
    }
    if first.is_ascii_digit() || (first == '.' && characters.next().is_some_and(|next| next.is_ascii_digit())) {
        return Ok(number(text));
    }
    if is_letter(first) {
        let end = text.find(|next: char| !is_letter(next) && !next.is_ascii_digit());
        let (name, after) = text.split_at(end.unwrap_or(text.len()));
        return Ok((if WORDS.contains(&name) { Token::Symbol(name) } else { Token::Name(name) }, after));
    }
    let symbol = SYMBOLS.iter().find_map(|symbol| Some((Token::Symbol(symbol), text.strip_prefix(symbol)?)));
    symbol.ok_or_else(|| match first {
        '&' if text.starts_with("&quot;") => "inside an attribute, strings need single quotes".to_owned(),
        '&' => "in XML, <, > and && must be written lt, gt and and".to_owned(),
        _ => format!("\"{}\" cannot stand here", first.escape_debug()),
    })
}

fn is_letter(character: char) -> bool {
    character == '_' || character == '$' || character.is_alphabetic()
}

fn string(mut characters: std::str::Chars<'_>, quote: char) -> Result<(Token<'_>, &str), String> {
    let mut text = String::new();
    loop {
        match characters.next().ok_or("a string is never closed")? {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | '\'' | '"')) => text.push(escaped),
                _ => return Err("a backslash in a string must be doubled".to_owned()),
            },
            last if last == quote => return Ok((Token::Text(text), characters.as_str())),
            plain => text.push(plain),
        }
    }
}

fn number(text: &str) -> (Token<'_>, &str) {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|next: char| next.is_ascii_digit())
    }
    let after_whole = after_digits(text);
    let mut after = after_whole.strip_prefix('.').map_or(after_whole, after_digits);
    let exponent = after.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    if let Some(digits) = exponent.filter(|digits| digits.starts_with(|first: char| first.is_ascii_digit())) {
        after = after_digits(digits);
    }
    let (written, _) = text.split_at(text.len() - after.len());
    (if after.len() == after_whole.len() { Token::Integer(written) } else { Token::Double(written) }, after)
}
