//! Parses a template into its text and its expressions.

use std::sync::Arc;

use super::Error;
use super::lexer::{self, Token};
use super::syntax::{Arithmetic, Binary, Expression, Lambda, Piece, Suffix, Unary};
use crate::diagnostic::excerpt;

/// Bounds the recursion of the parser, and so of everything that walks its tree.
const MAX_NESTING_LEVELS: usize = 100;
const JAVA_KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue default do \
    double else enum extends final finally float for goto if implements import int interface long native new package \
    private protected public return short static strictfp super switch synchronized this throw throws transient try \
    void volatile while";

type Parsed<T = Expression> = Result<T, String>;

pub(super) fn template(text: &str) -> Result<Vec<Piece<'_>>, Error> {
    let mut pieces = Vec::new();
    let mut form = None;
    let mut rest = text;
    while let Some(start) = next_opening(rest) {
        let (before, source) = rest.split_at(start);
        let (opening, inside) = source.split_at("${".len());
        if let Some(before) = before.strip_suffix('\\') {
            pieces.extend([Piece::Text(before), Piece::Text(opening)]);
            rest = inside;
            continue;
        }
        let refuse = |reason: String| {
            let shown = source.split_inclusive('}').next().unwrap_or(source);
            Error::Syntax(format!("cannot parse {}: {reason}", excerpt(shown)))
        };
        if *form.get_or_insert(opening) != opening {
            return Err(refuse("${...} and #{...} cannot both be used in one node".to_owned()));
        }
        let (tokens, after) = lexer::tokens(inside).map_err(refuse)?;
        let expression = Parser { rest: &tokens, depth: 0 }.whole().map_err(refuse)?;
        pieces.extend([Piece::Text(before), Piece::Expression(expression)]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn next_opening(text: &str) -> Option<usize> {
    text.as_bytes().windows(2).position(|pair| matches!(pair, [b'$' | b'#', b'{']))
}

/// The operator that `symbol` spells, and how tightly it binds.
fn binary(symbol: &str) -> Option<(Binary, u8)> {
    Some(match symbol {
        "||" | "or" => (Binary::Or, 0),
        "&&" | "and" => (Binary::And, 1),
        "==" | "eq" => (Binary::Equal, 2),
        "!=" | "ne" => (Binary::NotEqual, 2),
        "<" | "lt" => (Binary::Less, 3),
        ">" | "gt" => (Binary::Greater, 3),
        "<=" | "le" => (Binary::AtMost, 3),
        ">=" | "ge" => (Binary::AtLeast, 3),
        "+=" => (Binary::Join, 4),
        "+" => (Binary::Arithmetic(Arithmetic::Add), 5),
        "-" => (Binary::Arithmetic(Arithmetic::Subtract), 5),
        "*" => (Binary::Arithmetic(Arithmetic::Multiply), 6),
        "/" | "div" => (Binary::Arithmetic(Arithmetic::Divide), 6),
        "%" | "mod" => (Binary::Arithmetic(Arithmetic::Remainder), 6),
        _ => return None,
    })
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn whole(mut self) -> Parsed {
        let expression = self.sequence()?;
        if self.rest.is_empty() { Ok(expression) } else { Err(self.unexpected("an operator")) }
    }

    fn sequence(&mut self) -> Parsed {
        let first = self.assignment()?;
        if self.symbol() != Some(";") {
            return Ok(first);
        }
        let mut steps = vec![first];
        while self.take(";") {
            steps.push(self.assignment()?);
        }
        Ok(Expression::Sequence(steps))
    }

    fn assignment(&mut self) -> Parsed {
        if starts_lambda(self.rest) {
            return self.lambda_or_choice();
        }
        let target = self.choice()?;
        if !self.take("=") {
            return Ok(target);
        }
        Ok(Expression::Assignment(Box::new([target, self.nested(Self::assignment)?])))
    }

    fn lambda_or_choice(&mut self) -> Parsed {
        if !starts_lambda(self.rest) {
            return self.choice();
        }
        Ok(Expression::Lambda { lambda: self.lambda()?, arguments: Vec::new() })
    }

    fn lambda(&mut self) -> Parsed<Arc<Lambda>> {
        let parameters = if self.take("(") { self.items(")", Self::name)? } else { vec![self.name()?] };
        self.expect("->")?;
        if let [Token::Symbol("("), Token::Name(_), Token::Symbol(")"), ..] = self.rest
            && !starts_lambda(self.rest)
        {
            return Err("a lambda's body cannot start with a name in brackets".to_owned());
        }
        Ok(Arc::new(Lambda { parameters, body: self.nested(Self::lambda_or_choice)? }))
    }

    fn choice(&mut self) -> Parsed {
        let test = self.chain(0)?;
        if !self.take("?") {
            return Ok(test);
        }
        let then = self.nested(Self::choice)?;
        if self.symbol() != Some(":") && matches!(&then, Expression::Call { name, .. } if name.contains(':')) {
            return Err("\":\" is missing; x : f() reads as a call of x:f, so write c ? (x) : f()".to_owned());
        }
        self.expect(":")?;
        Ok(Expression::Choice(Box::new([test, then, self.nested(Self::choice)?])))
    }

    fn chain(&mut self, loosest: u8) -> Parsed {
        let first = self.unary()?;
        let mut rest = Vec::new();
        while let Some((operator, binding)) = self.symbol().and_then(binary).filter(|(_, binding)| *binding >= loosest)
        {
            self.next();
            rest.push((operator, self.nested(|parser| parser.chain(binding + 1))?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest) })
    }

    fn unary(&mut self) -> Parsed {
        let operator = match self.symbol() {
            Some("-") => Unary::Minus,
            Some("!" | "not") => Unary::Not,
            Some("empty") => Unary::Empty,
            _ => return self.access(),
        };
        self.next();
        Ok(Expression::Unary(operator, Box::new(self.nested(Self::unary)?)))
    }

    fn access(&mut self) -> Parsed {
        let base = self.nested(Self::operand)?;
        let mut suffixes = Vec::new();
        loop {
            let key = if self.take(".") {
                Expression::Text(self.name()?)
            } else if self.take("[") {
                self.nested(|parser| parser.enclosed("]"))?
            } else {
                return Ok(if suffixes.is_empty() { base } else { Expression::Access(Box::new(base), suffixes) });
            };
            suffixes.push(Suffix { key, arguments: self.nested(Self::arguments)? });
        }
    }

    fn operand(&mut self) -> Parsed {
        use Token::{Name, Symbol};
        let ahead = self.rest;
        match ahead {
            [Name(prefix), Symbol(":"), Name(name), Symbol("("), ..] => self.call(format!("{prefix}:{name}"), 3),
            [Name(name), Symbol("("), ..] => self.call((*name).to_owned(), 1),
            [Name(_), ..] => self.name().map(Expression::Variable),
            [Symbol("("), inside @ ..] if starts_lambda(inside) => {
                self.next();
                let lambda = self.lambda()?;
                self.expect(")")?;
                Ok(Expression::Lambda { lambda, arguments: self.argument_lists()? })
            }
            _ if self.take("(") => self.enclosed(")"),
            _ if self.take("[") => self.items("]", Self::sequence).map(Expression::List),
            // Oozie tells a map from a set by its first tokens alone, so the first key must be a literal.
            [Symbol("{"), key, Symbol(":"), ..] if !matches!(key, Name(_) | Symbol("}")) => {
                self.next();
                self.items("}", Self::entry).map(Expression::Map)
            }
            _ if self.take("{") => self.items("}", Self::sequence).map(Expression::Set),
            _ => self.literal(),
        }
    }

    fn literal(&mut self) -> Parsed {
        let literal = match self.rest.first() {
            Some(Token::Symbol("null")) => Expression::Null,
            Some(Token::Symbol(word @ ("true" | "false"))) => Expression::Boolean(*word == "true"),
            Some(Token::Integer(digits)) => Expression::Integer((*digits).to_owned()),
            Some(Token::Double(written)) => {
                Expression::Double(written.parse().map_err(|_| self.unexpected("a number"))?)
            }
            Some(Token::Text(text)) => Expression::Text(text.clone()),
            _ => return Err(self.unexpected("a value")),
        };
        self.next();
        Ok(literal)
    }

    fn call(&mut self, name: String, name_tokens: usize) -> Parsed {
        self.rest = self.rest.get(name_tokens..).unwrap_or_default();
        Ok(Expression::Call { name, arguments: self.argument_lists()? })
    }

    fn argument_lists(&mut self) -> Parsed<Vec<Vec<Expression>>> {
        std::iter::from_fn(|| self.arguments().transpose()).collect()
    }

    fn arguments(&mut self) -> Parsed<Option<Vec<Expression>>> {
        self.take("(").then(|| self.items(")", Self::sequence)).transpose()
    }

    fn entry(&mut self) -> Parsed<[Expression; 2]> {
        let key = self.sequence()?;
        self.expect(":")?;
        Ok([key, self.sequence()?])
    }

    fn enclosed(&mut self, closing: &str) -> Parsed {
        let inside = self.sequence()?;
        self.expect(closing).map(|()| inside)
    }

    fn items<T>(&mut self, closing: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(closing) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.unexpected(&format!("\",\" or \"{closing}\"")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<String> {
        let Some(Token::Name(name)) = self.rest.first() else { return Err(self.unexpected("a name")) };
        if JAVA_KEYWORDS.split(' ').any(|keyword| keyword == *name) {
            return Err(format!("\"{name}\" is a Java keyword, so it cannot be a name"));
        }
        self.next();
        Ok((*name).to_owned())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING_LEVELS {
            return Err(format!("it is nested more than {MAX_NESTING_LEVELS} levels deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn symbol(&self) -> Option<&'a str> {
        match self.rest.first() {
            Some(Token::Symbol(symbol)) => Some(symbol),
            _ => None,
        }
    }

    fn next(&mut self) {
        self.rest.split_off_first();
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.symbol() == Some(symbol);
        if found {
            self.next();
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("\"{symbol}\""))) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.rest.first() {
            None => format!("{wanted} is missing at the end"),
            Some(Token::Text(_)) => format!("found a string in place of {wanted}"),
            Some(Token::Symbol(found) | Token::Name(found) | Token::Integer(found) | Token::Double(found)) => {
                format!("found \"{}\" in place of {wanted}", excerpt(found))
            }
        }
    }
}

fn starts_lambda(tokens: &[Token<'_>]) -> bool {
    use Token::{Name, Symbol};
    matches!(
        tokens,
        [Name(_), Symbol("->"), ..]
            | [Symbol("("), Symbol(")"), ..]
            | [Symbol("("), Name(_), Symbol(","), ..]
            | [Symbol("("), Name(_), Symbol(")"), Symbol("->"), ..]
    )
}
