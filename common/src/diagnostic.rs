//! Problems in what a user wrote, each with its place, Oozie's code and a remedy.

use std::fmt;

use crate::code::Code;

/// More problems than this in one file help nobody, and would let a small input make a huge answer.
pub const MAX_REPORTED_PROBLEMS: usize = 100;
const MAX_EXCERPT_CHARS: usize = 160;

/// A place in a file. Both count from 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where a reader stands after `text`, having begun here.
    pub fn after(self, text: &str) -> Self {
        text.chars().fold(self, |at, character| match character {
            '\n' => Self { line: at.line.saturating_add(1), column: 1 },
            _ => Self { column: at.column.saturating_add(1), ..at },
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub file: Option<String>,
    pub position: Option<Position>,
    /// Starts as the code's general advice.
    pub remedy: String,
    pub severity: Severity,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        let remedy = code.remedy().to_owned();
        Self { code, message: message.into(), file: None, position: None, remedy, severity: Severity::Error }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn in_file(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    /// Oozie reports one fault under different codes, depending on who meets it.
    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// Makes "did you mean" the remedy, if one of `known` is close to `written`.
    pub fn suggesting<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(written, known) {
            Some(name) => self.with_remedy(format!("did you mean \"{name}\"?")),
            None => self,
        }
    }
}

/// `workflow.xml:14:9: E0708 what is wrong; what to do`
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some(at)) => write!(out, "{file}:{}:{}: ", at.line, at.column)?,
            (Some(file), None) => write!(out, "{file}: ")?,
            (None, Some(at)) => write!(out, "line {}, column {}: ", at.line, at.column)?,
            (None, None) => {}
        }
        if self.severity == Severity::Warning {
            out.write_str("warning: ")?;
        }
        write!(out, "{} {}", self.code, self.message)?;
        if self.remedy.is_empty() { Ok(()) } else { write!(out, "; {}", self.remedy) }
    }
}

impl std::error::Error for Diagnostic {}

/// The reasons for a refusal. There is at least one, and the first carries the code that Oozie would give.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostics {
    first: Box<Diagnostic>,
    rest: Vec<Diagnostic>,
}

impl Diagnostics {
    /// Fails with `problems` if there are any.
    pub fn check(problems: impl IntoIterator<Item = Diagnostic>) -> Result<(), Self> {
        let mut problems = problems.into_iter().take(MAX_REPORTED_PROBLEMS);
        match problems.next() {
            Some(first) => Err(Self { first: Box::new(first), rest: problems.collect() }),
            None => Ok(()),
        }
    }

    pub fn first(&self) -> &Diagnostic {
        &self.first
    }

    pub fn code(&self) -> Code {
        self.first.code
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        std::iter::once(&*self.first).chain(&self.rest)
    }

    pub fn map(self, change: impl Fn(Diagnostic) -> Diagnostic) -> Self {
        Self { first: Box::new(change(*self.first)), rest: self.rest.into_iter().map(change).collect() }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(first: Diagnostic) -> Self {
        Self { first: Box::new(first), rest: Vec::new() }
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, more: I) {
        self.rest.extend(more);
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::iter::Chain<std::iter::Once<Diagnostic>, std::vec::IntoIter<Diagnostic>>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(*self.first).chain(self.rest)
    }
}

/// One to a line.
impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first.fmt(out)?;
        self.rest.iter().try_for_each(|problem| write!(out, "\n{problem}"))
    }
}

impl std::error::Error for Diagnostics {}

/// The name in `known` that `written` is most likely a misspelling of.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > MAX_EXCERPT_CHARS {
        return None;
    }
    let lower = written.to_lowercase();
    let allowed_edits = (written.len() / 3).min(3);
    known
        .into_iter()
        .filter(|name| *name != written && name.len().abs_diff(written.len()) <= allowed_edits)
        .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
        .filter(|(edits, _)| *edits <= allowed_edits)
        .min()
        .map(|(_, name)| name)
}

/// A user's text, made fit for one line of a message: cut short, with invisible characters spelled out.
pub fn excerpt(text: &str) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == MAX_EXCERPT_CHARS => return shown + "...",
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_gives_place_code_cause_and_remedy() {
        let problem = Diagnostic::error(Code::E0708, "\"clenup\" does not exist")
            .in_file("workflow.xml")
            .at(Position { line: 14, column: 9 })
            .suggesting("clenup", ["load", "cleanup"]);
        assert_eq!(
            problem.to_string(),
            "workflow.xml:14:9: E0708 \"clenup\" does not exist; did you mean \"cleanup\"?"
        );
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(closest("End", ["end", "fail"]), Some("end"));
        assert_eq!(closest("nowhere", ["end", "fail"]), None);
    }

    #[test]
    fn an_excerpt_shows_invisible_characters() {
        assert_eq!(excerpt("é\u{a0}\n'"), "é\\u{a0}\\n'");
    }
}
