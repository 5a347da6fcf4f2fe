//! `howdah check`: finds the faults of definitions without a server, and without running anything.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, Severity, excerpt};
use howdah_common::schema::{self, Document};
use howdah_common::settings::Settings;
use howdah_common::workflow::{self, Definition, File};
use howdah_common::{bundle, coordinator, properties, text};
use serde_json::json;

const DEFAULTS_FILE: &str = "config-default.xml";
const USUAL_FILES: [&str; 5] = ["workflow.xml", "coordinator.xml", "bundle.xml", "job.properties", DEFAULTS_FILE];
const DEFINITION_ROOTS: [&str; 3] = ["workflow-app", "coordinator-app", "bundle-app"];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Workflow, coordinator or bundle definitions, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

struct Report {
    file: String,
    findings: Vec<Diagnostic>,
}

impl Report {
    fn refusal(path: &Path, problem: Diagnostic) -> Self {
        let file = path.display().to_string();
        Self { findings: vec![problem.in_file(&file)], file }
    }

    fn unreadable(path: &Path, error: &io::Error) -> Self {
        let problem = Diagnostic::error(Code::E0710, format!("cannot be read: {error}"));
        Self::refusal(path, problem.with_remedy("check the path and its permissions"))
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    fn is_accepted(&self) -> bool {
        self.count(Severity::Error) == 0
    }
}

/// Exits with 1 if Oozie would refuse any of the files.
pub fn run(args: Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let reports: Vec<_> = args.paths.iter().flat_map(|path| check_path(path, settings)).collect();
    let printed = if args.json { format!("{:#}\n", as_json(&reports)) } else { as_text(&reports) };
    print(&printed)?;
    Ok(if reports.iter().all(Report::is_accepted) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A reader that has left, such as `head`, is no fault.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn check_path(path: &Path, settings: &Settings) -> Vec<Report> {
    if !path.is_dir() {
        return check_file(path, settings, |_| true).into_iter().collect();
    }
    let mut reports = Vec::new();
    search(path, settings, &mut reports);
    if reports.is_empty() {
        let problem = Diagnostic::error(Code::E0307, "the folder holds no workflow, coordinator or bundle");
        reports.push(Report::refusal(path, problem));
    }
    reports
}

/// Passes over hidden entries, and over links to folders, which may form a loop.
fn search(folder: &Path, settings: &Settings, reports: &mut Vec<Report>) {
    let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listing {
        Ok(paths) => paths,
        Err(error) => return reports.push(Report::unreadable(folder, &error)),
    };
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_usual = USUAL_FILES.contains(&&*name);
        if name.starts_with('.') {
            continue;
        } else if path.is_dir() && !path.is_symlink() {
            search(&path, settings, reports);
        } else if path.is_file() && (is_usual || has_extension(&path, "xml")) {
            reports.extend(check_file(&path, settings, |bytes| is_usual || looks_like_a_definition(bytes)));
        }
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Goes by the text where there is no tree, so that a definition is not passed over for being malformed.
fn looks_like_a_definition(bytes: &[u8]) -> bool {
    let text = text::decode("", bytes).text;
    match schema::parse("", &text) {
        Ok(root) => DEFINITION_ROOTS.contains(&root.name.as_str()),
        Err(_) => DEFINITION_ROOTS.iter().any(|root| text.contains(root)),
    }
}

fn check_file(path: &Path, settings: &Settings, is_wanted: impl Fn(&[u8]) -> bool) -> Option<Report> {
    let mut bytes = Vec::new();
    let enough = u64::try_from(settings.max_definition_bytes).unwrap_or(u64::MAX).saturating_add(1);
    if let Err(error) = fs::File::open(path).and_then(|file| file.take(enough).read_to_end(&mut bytes)) {
        return Some(Report::unreadable(path, &error));
    }
    let file = path.display().to_string();
    is_wanted(&bytes).then(|| Report { findings: findings(File { name: &file, bytes: &bytes }, settings), file })
}

fn findings(file: File<'_>, settings: &Settings) -> Vec<Diagnostic> {
    let decoded = match Definition::decode(file.name, file.bytes, settings) {
        Ok(decoded) => decoded,
        Err(problem) => return vec![problem],
    };
    if Path::new(file.name).ends_with(DEFAULTS_FILE) {
        return workflow::review_defaults(file).into_iter().collect();
    }
    let reviewed = match has_extension(Path::new(file.name), "properties") {
        true => properties::parse(file.name, &decoded.text).map(|_| Vec::new()),
        false => review(file.name, &decoded.text, settings),
    };
    reviewed.unwrap_or_else(Vec::from_iter).into_iter().chain(decoded.warning).collect()
}

fn review(file: &str, text: &str, settings: &Settings) -> Result<Vec<Diagnostic>, Diagnostics> {
    let root = schema::parse(file, text)?;
    match Document::of(&root) {
        Some(Document::Workflow) => {
            Ok(Definition::parse_on(file, text, |name| settings.has_site_action(name))?.review(file, settings))
        }
        Some(other) => {
            schema::validate(file, &root, other)?;
            let findings = match other {
                Document::Coordinator => coordinator::review(file, &root, settings),
                Document::Bundle => bundle::review(file, &root, settings),
                _ => Vec::new(),
            };
            Ok(findings.into_iter().map(beyond_the_schema).collect())
        }
        None => {
            let problem = Diagnostic::error(Code::E0701, format!("the root is <{}>", excerpt(&root.name)));
            let remedy = "a definition starts with <workflow-app>, <coordinator-app> or <bundle-app>";
            Err(problem.in_file(file).at(root.position).with_remedy(remedy).into())
        }
    }
}

/// The verdict on a coordinator or bundle is that of `oozie validate`, which reads only the schema.
fn beyond_the_schema(finding: Diagnostic) -> Diagnostic {
    if finding.severity != Severity::Error {
        return finding;
    }
    let message = format!("a submission will be refused: {}", finding.message);
    Diagnostic { severity: Severity::Warning, message, ..finding }
}

fn as_text(reports: &[Report]) -> String {
    let counted = |count: usize, noun: &str| text::counted(count as u64, noun);
    let total = |severity| reports.iter().map(|report| report.count(severity)).sum();
    let findings: String =
        reports.iter().flat_map(|report| &report.findings).map(|found| format!("{found}\n")).collect();
    let (errors, warnings) = (counted(total(Severity::Error), "error"), counted(total(Severity::Warning), "warning"));
    format!("{findings}{} checked: {errors}, {warnings}\n", counted(reports.len(), "file"))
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

fn as_json(reports: &[Report]) -> serde_json::Value {
    let file = |report: &Report| {
        let diagnostics: Vec<_> = report.findings.iter().map(finding_json).collect();
        json!({ "file": report.file, "accepted": report.is_accepted(), "diagnostics": diagnostics })
    };
    json!({ "accepted": reports.iter().all(Report::is_accepted), "files": reports.iter().map(file).collect::<Vec<_>>() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str =
        "<workflow-app xmlns='uri:oozie:workflow:1.0' name='é'>\n<start to='end'/><end name='end'/></workflow-app>";

    fn check_folder(files: &[(&str, &[u8])]) -> Vec<Report> {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        check_path(folder.path(), &Settings::default())
    }

    fn codes(reports: &[Report]) -> Vec<(&str, Vec<Code>)> {
        let codes = |report: &Report| report.findings.iter().map(|finding| finding.code).collect();
        reports.iter().map(|report| (report.file.rsplit('/').next().unwrap(), codes(report))).collect()
    }

    #[test]
    fn a_folder_is_searched_for_definitions_and_their_properties() {
        let broken = SOUND.replace("to='end'", "to='ned'");
        let reports = check_folder(&[
            (
                "a/config-default.xml",
                b"<configuration><property><name>KB</name><value>1</value></property></configuration>",
            ),
            ("a/hive-site.xml", b"<configuration/>"),
            ("a/job.properties", b"home=C:\\users"),
            ("a/workflow.xml", SOUND.as_bytes()),
            ("b/cut.xml", b"<bundle-app>"),
            ("b/daily.xml", broken.as_bytes()),
            (".git/workflow.xml", b""),
        ]);
        let wanted = [
            ("config-default.xml", vec![Code::E0803]),
            ("job.properties", vec![Code::E0302]),
            ("workflow.xml", vec![]),
            ("cut.xml", vec![Code::E0701]),
            ("daily.xml", vec![Code::E0708]),
        ];
        assert_eq!(codes(&reports), wanted);
        assert!(as_text(&reports).ends_with("did you mean \"end\"?\n5 files checked: 4 errors, 0 warnings\n"));
        assert_eq!(as_json(&reports)["files"][4]["diagnostics"][0]["line"], 2);
    }

    #[test]
    fn files_are_accepted_as_editors_save_them() {
        let windows = format!("\u{feff}{}", SOUND.replace('\n', "\r\n"));
        let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin_1: Vec<u8> = SOUND.chars().map(|character| character as u8).collect();
        let reports = check_folder(&[("1.xml", windows.as_bytes()), ("2.XML", &utf_16), ("3.xml", &latin_1)]);
        assert_eq!(codes(&reports), [("1.xml", vec![]), ("2.XML", vec![]), ("3.xml", vec![Code::W0001])]);
        assert!(reports.iter().all(Report::is_accepted));
    }

    #[test]
    fn a_coordinator_or_bundle_that_fits_its_schema_gets_warnings() {
        let coordinator = |calendar: &str| {
            format!(
                "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' {calendar} end='${{end}}' \
                 timezone='Europe/Paris'><action><workflow><app-path>${{app}}</app-path></workflow></action>\
                 </coordinator-app>"
            )
        };
        let bundle = "<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'><coordinator name='c' critical='true'>\
                      <app-path>${bundle:cnof('app')}</app-path></coordinator></bundle-app>";
        let reports = check_folder(&[
            ("1.xml", coordinator("frequency='${every}' start='${start}'").as_bytes()),
            ("2.xml", coordinator("frequency='60' start='2025-02-30T00:00Z'").as_bytes()),
            ("3.xml", coordinator("frequency='0 6 * * 1-5' start='${start}'").as_bytes()),
            ("4.xml", coordinator("frequency='1440' start='${start}'").as_bytes()),
            ("5.xml", bundle.as_bytes()),
        ]);
        let (found, surprise) = (codes(&reports).into_iter().map(|(_, codes)| codes), Code::W0002);
        let wanted = [vec![], vec![Code::E1003], vec![surprise; 2], vec![surprise], vec![Code::E1310, surprise]];
        assert_eq!(Vec::from_iter(found), wanted);
        assert!(reports.iter().all(Report::is_accepted));
        assert!(as_text(&reports).contains("warning: E1003 a submission will be refused: start: "));
    }

    #[test]
    fn having_nothing_to_check_is_an_error() {
        assert_eq!(check_folder(&[("notes.txt", b"")])[0].findings[0].code, Code::E0307);
        assert_eq!(
            codes(&check_path(Path::new("absent.xml"), &Settings::default())),
            [("absent.xml", vec![Code::E0710])]
        );
    }
}
