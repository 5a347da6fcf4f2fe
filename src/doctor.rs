//! `howdah doctor`: tests an installation, and names the remedy for what is wrong.

use std::process::ExitCode;
use std::time::Duration;

use howdah_client::Error;
use howdah_common::text::counted;
use howdah_proto::model::{Examination, Finding, finding::Level};
use serde_json::{Value, json};

use crate::cluster::say;
use crate::config::Config;
use crate::table::printable;

/// Whoever asks wants to hear soon that nothing answers.
const PATIENCE: Duration = Duration::from_secs(2);

/// Test an installation, and name the remedy for what is wrong
///
/// Every master and worker tests its own disk, clock, certificates, Hadoop, Kerberos, SMTP server and tools. It changes
/// nothing, and needs no majority. The exit code is 1 if there is a fault, and otherwise 0, even with warnings.
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object, with `healthy` and `findings`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: crate::login::Server,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (client, masters) = args.server.connect(&config)?;
    let found = match client.with_patience(PATIENCE).examine().await {
        Ok(diagnosis) => diagnosis.examinations,
        Err(error) => {
            let findings = vec![of_connection(&error, &masters.join(","))];
            vec![Examination { node: "this machine".to_owned(), findings, ..Default::default() }]
        }
    };
    let count = |level| found.iter().flat_map(|it| &it.findings).filter(|it| it.level() == level).count() as u64;
    let (faults, warnings) = (count(Level::Fault), count(Level::Warning));
    if args.json {
        say(&format!("{:#}", json!({ "healthy": faults == 0, "findings": as_json(&found) }))).await?;
    } else {
        say(&format!("{}{}, {}", as_text(&found), counted(faults, "fault"), counted(warnings, "warning"))).await?;
    }
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn of_connection(error: &Error, masters: &str) -> Finding {
    let text = format!("{masters}: {error}");
    match error {
        Error::Invalid(_) => Finding::fault("login", text, "log in as one of the masters' --admins"),
        _ if text.contains("certificate") || text.contains("alert") => Finding::fault(
            "certificates",
            text,
            "check HOWDAH_TLS_CA, the address, and that no certificate has expired",
        ),
        _ => Finding::fault("quorum", text, "start the masters, or correct --oozie or OOZIE_URL"),
    }
}

fn name(level: Level) -> &'static str {
    match level {
        Level::Ok => "ok",
        Level::Warning => "warning",
        Level::Fault => "fault",
    }
}

fn as_json(found: &[Examination]) -> Value {
    let of_node = |examination: &Examination| {
        let finding = |it: &Finding| {
            let remedy = Some(&it.remedy).filter(|remedy| !remedy.is_empty());
            json!({ "node": examination.node, "topic": it.topic, "level": name(it.level()), "text": it.text, "remedy": remedy })
        };
        examination.findings.iter().map(finding).collect::<Vec<_>>()
    };
    found.iter().flat_map(of_node).collect()
}

fn as_text(found: &[Examination]) -> String {
    let mut text = String::new();
    for examination in found {
        text += &format!("{}\n", printable(&examination.node));
        for it in &examination.findings {
            let level = if it.level() == Level::Ok { "ok".to_owned() } else { name(it.level()).to_uppercase() };
            text += &format!("  {level:8} {:13} {}\n", printable(&it.topic), printable(&it.text));
            text.extend((!it.remedy.is_empty()).then(|| format!("  {:22} -> {}\n", "", printable(&it.remedy))));
        }
        text += "\n";
    }
    text
}
