//! Searches folders for definitions and properties, and judges each file by itself.

use std::path::Path;
use std::rc::Rc;

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, Severity, excerpt};
use howdah_common::schema::{self, Document};
use howdah_common::settings::Settings;
use howdah_common::workflow::{self, Definition, File};
use howdah_common::xml::Element;
use howdah_common::{bundle, coordinator, location, properties, text, traps};

use super::estate::{Entry, Estate, child};
use super::report::Report;
use crate::run::{BUNDLE, COORDINATOR, KINDS, WORKFLOW};

pub const DEFAULTS_FILE: &str = "config-default.xml";
const USUAL_FILES: [&str; 5] = [WORKFLOW.file, COORDINATOR.file, BUNDLE.file, "job.properties", DEFAULTS_FILE];

/// A file that Oozie would accept, and that leads to others.
pub enum Found {
    Job { file: String, properties: Configuration },
    Workflow { file: String, definition: Rc<Definition> },
}

pub fn judge_all(path: &Path, estate: &mut Estate, report: &mut Report) -> Vec<Found> {
    let mut found = Vec::new();
    match estate.enter(path) {
        Err(cause) => report.add(&path.to_string_lossy(), [unreadable(&cause)]),
        Ok((file, false)) => found.extend(judge(&file, true, estate, report)),
        Ok((folder, true)) => {
            if !search(&folder, estate, report, &mut found) {
                let problem = Diagnostic::error(Code::E0307, "the folder holds no workflow, coordinator or bundle");
                report.add(&folder, [problem]);
            }
        }
    }
    found
}

fn unreadable(cause: &str) -> Diagnostic {
    Diagnostic::error(Code::E0710, format!("cannot be read: {cause}")).with_remedy("check the path and its permissions")
}

/// Whether there was anything to report on. It passes over hidden entries.
fn search(folder: &str, estate: &mut Estate, report: &mut Report, found: &mut Vec<Found>) -> bool {
    let listing = estate.list(folder).unwrap_or_else(|cause| {
        report.add(folder, [unreadable(&cause)]);
        Rc::default()
    });
    let mut has_any = report.has(folder);
    for (name, entry) in listing.iter().filter(|(name, _)| !name.starts_with('.')) {
        let (uri, is_usual) = (child(folder, name), USUAL_FILES.contains(&name.as_str()));
        if *entry == Entry::Folder {
            has_any |= search(&uri, estate, report, found);
        } else if *entry == Entry::File && (has_extension(name, "xml") || has_extension(name, "properties")) {
            found.extend(judge(&uri, is_usual, estate, report));
            has_any |= report.has(&uri);
        }
    }
    has_any
}

fn has_extension(file: &str, wanted: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(wanted))
}

/// Unless it `is_wanted`, a file that is no definition and names no application is passed over.
pub fn judge(file: &str, is_wanted: bool, estate: &mut Estate, report: &mut Report) -> Option<Found> {
    if report.has(file) {
        return None;
    }
    let bytes = estate.read(file).map_err(|cause| report.add(file, [unreadable(&cause)])).ok()?;
    if !is_wanted && !is_of_interest(file, &text::decode("", &bytes).text) {
        return None;
    }
    let (findings, found) = read(File { name: file, bytes: &bytes }, estate.settings(), report);
    report.add(file, findings);
    found.filter(|_| report.accepts(file))
}

/// Goes by the text where there is no tree, so that a definition is not passed over for being malformed.
fn is_of_interest(file: &str, text: &str) -> bool {
    let mentions_root = KINDS.iter().any(|kind| text.contains(kind.root));
    let mentions_path = KINDS.iter().any(|kind| text.contains(kind.path_name));
    if has_extension(file, "properties") || !mentions_root && !mentions_path {
        return mentions_path;
    }
    match schema::parse("", text) {
        Ok(root) => KINDS.iter().any(|kind| kind.root == root.name) || job_in(&root).is_some(),
        Err(_) => mentions_root,
    }
}

fn job_in(root: &Element) -> Option<Configuration> {
    let properties = Configuration::from_element(Some(root).filter(|root| root.name == "configuration")?).ok()?;
    KINDS.iter().any(|kind| properties.contains(kind.path_name)).then_some(properties)
}

fn read(file: File<'_>, settings: &Settings, report: &mut Report) -> (Vec<Diagnostic>, Option<Found>) {
    let decoded = match Definition::decode(file.name, file.bytes, settings) {
        Ok(decoded) => decoded,
        Err(problem) => return (vec![problem], None),
    };
    if location::file_name(file.name) == DEFAULTS_FILE {
        return (workflow::review_defaults(file).into_iter().collect(), None);
    }
    let job = |properties| (Vec::new(), Some(Found::Job { file: file.name.to_owned(), properties }));
    let reviewed = match has_extension(file.name, "properties") {
        true => properties::parse(file.name, &decoded.text).map(job),
        false => {
            schema::parse(file.name, &decoded.text).map_err(Diagnostics::from).and_then(|root| match job_in(&root) {
                Some(properties) => Ok(job(properties)),
                None => review(file.name, &decoded.text, &root, settings, report),
            })
        }
    };
    let (mut findings, found) = reviewed.unwrap_or_else(|problems| (Vec::from_iter(problems), None));
    findings.extend(decoded.warning);
    (findings, found)
}

fn review(
    file: &str,
    text: &str,
    root: &Element,
    settings: &Settings,
    report: &mut Report,
) -> Result<(Vec<Diagnostic>, Option<Found>), Diagnostics> {
    let (mut findings, found) = match Document::of(root) {
        Some(Document::Workflow) => {
            let definition = Rc::new(Definition::parse_on(file, text, |name| settings.has_site_action(name))?);
            (definition.review(file, settings), Some(Found::Workflow { file: file.to_owned(), definition }))
        }
        Some(other) => {
            schema::validate(file, root, other)?;
            let findings = match other {
                Document::Coordinator => coordinator::review(file, root, settings),
                Document::Bundle => bundle::review(file, root, settings),
                _ => Vec::new(),
            };
            (findings.into_iter().map(beyond_the_schema).collect(), None)
        }
        None => {
            let problem = Diagnostic::error(Code::E0701, format!("the root is <{}>", excerpt(&root.name)));
            let remedy = "a definition starts with <workflow-app>, <coordinator-app> or <bundle-app>";
            return Err(problem.in_file(file).at(root.position).with_remedy(remedy).into());
        }
    };
    report.summary.count(root);
    findings.extend(traps::review(file, root, settings));
    Ok((findings, found))
}

/// The verdict on a file is that of `oozie validate`, which reads only the schema of a coordinator or bundle.
pub fn beyond_the_schema(finding: Diagnostic) -> Diagnostic {
    if finding.severity != Severity::Error {
        return finding;
    }
    let message = format!("a submission will be refused: {}", finding.message);
    Diagnostic { severity: Severity::Warning, message, ..finding }
}
