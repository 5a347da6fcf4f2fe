//! The findings of a check by file, as text with lines of the source, and as JSON.

use std::collections::HashMap;

use howdah_common::diagnostic::{Diagnostic, MAX_REPORTED_PROBLEMS, Position, Severity};
use howdah_common::secrets::Secrets;
use howdah_common::text;
use serde_json::json;

use super::estate::Estate;
use super::summary::Summary;

const MAX_QUOTED_CHARS: usize = 140;
/// A line is not quoted if it, or one of the two before it, has one of these. The file may be too broken to tell more.
const SIGNS_OF_SECRETS: [&str; 7] = ["pass", "pwd", "secret", "token", "credential", "key", "webhook"];

#[derive(Default)]
pub struct Report {
    pub files: Vec<Checked>,
    places: HashMap<String, usize>,
    pub summary: Summary,
}

pub struct Checked {
    /// A URI, until the report is finished.
    pub file: String,
    pub findings: Vec<Finding>,
}

pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The first job that it holds for, unless it holds for all.
    job: Option<String>,
    quotation: Option<String>,
}

impl Checked {
    fn count(&self, severity: Severity) -> u64 {
        self.findings.iter().filter(|finding| finding.diagnostic.severity == severity).count() as u64
    }
}

impl Report {
    fn entry(&mut self, file: &str) -> &mut Vec<Finding> {
        let place = *self.places.entry(file.to_owned()).or_insert(self.files.len());
        if place == self.files.len() {
            self.files.push(Checked { file: file.to_owned(), findings: Vec::new() });
        }
        &mut self.files[place].findings
    }

    /// The file counts as checked from then on.
    pub fn add(&mut self, file: &str, findings: impl IntoIterator<Item = Diagnostic>) {
        self.entry(file).extend(findings.into_iter().map(|diagnostic| Finding {
            diagnostic,
            job: None,
            quotation: None,
        }));
    }

    /// Unless the file, or another job, has given the same.
    pub fn add_once(&mut self, file: &str, diagnostic: Diagnostic, job: Option<String>) {
        let known = self.entry(file);
        let is_new = known.iter().all(|known| known.diagnostic.message != diagnostic.message);
        if is_new && known.len() < 2 * MAX_REPORTED_PROBLEMS {
            known.push(Finding { diagnostic, job, quotation: None });
        }
    }

    pub fn withdraw(&mut self, file: &str, is_wrong: impl Fn(&Diagnostic) -> bool) {
        self.entry(file).retain(|finding| !is_wrong(&finding.diagnostic));
    }

    pub fn has(&self, file: &str) -> bool {
        self.places.contains_key(file)
    }

    pub fn accepts(&self, file: &str) -> bool {
        self.places.get(file).is_some_and(|place| self.files[*place].count(Severity::Error) == 0)
    }

    pub fn is_accepted(&self) -> bool {
        self.total(Severity::Error) == 0
    }

    fn total(&self, severity: Severity) -> u64 {
        self.files.iter().map(|file| file.count(severity)).sum()
    }

    /// Names the files as the user did, and quotes them.
    pub fn finish(&mut self, estate: &Estate) {
        for Checked { file, findings } in &mut self.files {
            let has_place = findings.iter().any(|finding| finding.diagnostic.position.is_some());
            let bytes = has_place.then(|| estate.known(file)).flatten().unwrap_or_default();
            let (source, mut secrets) = (text::decode("", &bytes).text, Secrets::default());
            secrets.hide_in_xml(&mut source.to_string());
            let lines: Vec<_> = source.lines().collect();
            *file = estate.shown(file);
            for Finding { diagnostic, quotation, .. } in findings {
                diagnostic.file = Some(file.clone());
                *quotation = diagnostic.position.and_then(|at| quote(&lines, at, &secrets));
            }
        }
    }

    pub fn text(&self) -> String {
        let show = |Finding { diagnostic, job, quotation }: &Finding| {
            let job = job.as_ref().map(|job| format!("      | for the job {job}\n")).unwrap_or_default();
            format!("{diagnostic}\n{}{job}", quotation.as_deref().unwrap_or_default())
        };
        let findings: String = self.files.iter().flat_map(|file| &file.findings).map(show).collect();
        let gap = if findings.is_empty() { "" } else { "\n" };
        let files = text::counted(self.files.len() as u64, "file");
        let errors = text::counted(self.total(Severity::Error), "error");
        let warnings = text::counted(self.total(Severity::Warning), "warning");
        format!("{findings}{gap}{}{files} checked: {errors}, {warnings}\n", self.summary.text())
    }

    pub fn json(&self) -> serde_json::Value {
        let finding = |finding: &Finding| {
            let mut object = finding_json(&finding.diagnostic);
            object["job"] = json!(finding.job);
            object
        };
        let file = |file: &Checked| {
            let diagnostics: Vec<_> = file.findings.iter().map(finding).collect();
            json!({ "file": file.file, "accepted": file.count(Severity::Error) == 0, "diagnostics": diagnostics })
        };
        let files: Vec<_> = self.files.iter().map(file).collect();
        json!({ "accepted": self.is_accepted(), "files": files, "summary": self.summary.json() })
    }
}

fn quote(lines: &[&str], at: Position, secrets: &Secrets) -> Option<String> {
    let number = at.line as usize;
    let around = lines.get(number.saturating_sub(3)..number)?;
    let may_be_secret = |line: &&str| SIGNS_OF_SECRETS.iter().any(|sign| line.to_lowercase().contains(sign));
    let line = secrets.text(around.last().filter(|_| !around.iter().any(may_be_secret))?);
    // A long line is shown from the place itself.
    let skipped = if line.trim().chars().count() > MAX_QUOTED_CHARS { at.column.saturating_sub(1) as usize } else { 0 };
    let shown = line.chars().skip(skipped).skip_while(|next| next.is_whitespace()).take(MAX_QUOTED_CHARS);
    let shown: String = shown.map(|next| if next.is_control() { ' ' } else { next }).collect();
    Some(format!("{number:>5} | {}\n", shown.trim_end()))
}

pub fn finding_json(finding: &Diagnostic) -> serde_json::Value {
    json!({
        "severity": if finding.severity == Severity::Error { "error" } else { "warning" },
        "code": finding.code.as_str(),
        "file": finding.file,
        "line": finding.position.map(|at| at.line),
        "column": finding.position.map(|at| at.column),
        "message": finding.message,
        "remedy": finding.remedy,
    })
}
