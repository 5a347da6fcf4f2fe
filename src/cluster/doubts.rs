//! The commands that settle work which may or may not have run.

use std::process::ExitCode;

use howdah_client::{Client, Selection};
use howdah_common::time::Timestamp;
use howdah_proto::api::Overview;
use howdah_proto::api::overview::{Item, Stranded};
use serde_json::{Value, json};

use super::say;
use crate::table::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the attempts whose workers have been silent for longer than the grace period
    Stranded(Format),
    /// Run the actions of stranded attempts again
    ///
    /// The old process may still be running. It is killed if its worker returns.
    Retry(Names),
    /// Send the actions of stranded attempts down their error transitions
    ///
    /// The old process may still be running. It is killed if its worker returns.
    Fail(Names),
    /// List what may have run between a backup and its restore
    Held(Format),
    /// Let held items run after the release, although they may have run already
    Run(Names),
    /// Keep held items from running
    ///
    /// An attempt counts as having succeeded, slots become SKIPPED, and a workflow, a bundle or a stray is killed.
    Skip(Names),
    /// Let a restored cluster schedule again, once every held item is decided
    Release,
}

#[derive(clap::Args)]
pub struct Format {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Names {
    /// As listed; or JOB@NODE, COORDINATOR@3-7, or a job's id for all that it has
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Everything that is listed
    #[arg(long)]
    all: bool,
}

impl From<Names> for Selection {
    fn from(Names { names, all }: Names) -> Self {
        if all { Self::All } else { Self::Named(names) }
    }
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<ExitCode> {
    let text = match command {
        Command::Stranded(Format { json: true }) => format!("{:#}", stranded_as_json(&client.overview().await?)),
        Command::Stranded(_) => stranded_as_text(&client.overview().await?),
        Command::Held(Format { json: true }) => format!("{:#}", held_as_json(&client.overview().await?)),
        Command::Held(_) => held_as_text(&client.overview().await?),
        Command::Retry(names) => settled("Retried", &client.retry_stranded(names.into()).await?),
        Command::Fail(names) => settled("Failed", &client.fail_stranded(names.into()).await?),
        Command::Run(names) => settled("To run:", &client.run_held(names.into()).await?),
        Command::Skip(names) => settled("Skipped", &client.skip_held(names.into()).await?),
        Command::Release => client.release().await.map(|()| "The hold is over, and scheduling goes on.".to_owned())?,
    };
    say(&text).await
}

fn settled(verb: &str, names: &[String]) -> String {
    let lines: Vec<_> = names.iter().map(|name| format!("{verb} {name}")).collect();
    if lines.is_empty() { "There was nothing to decide.".to_owned() } else { lines.join("\n") }
}

fn time(millis: i64) -> String {
    Timestamp::from_millis(millis).to_string()
}

/// A reply lists a bounded number.
fn unlisted(total: u64, listed: usize) -> String {
    match total.saturating_sub(listed as u64) {
        0 => String::new(),
        more => format!("\nand {more} more"),
    }
}

fn stranded_as_json(overview: &Overview) -> Value {
    let attempt = |it: &Stranded| {
        json!({
            "id": it.attempt_id, "job": it.job_id, "node": it.node, "user": it.user, "worker": it.worker_name,
            "workerId": it.worker_id, "since": time(it.since),
        })
    };
    json!({ "total": overview.stranded_attempts, "attempts": overview.stranded.iter().map(attempt).collect::<Value>() })
}

fn stranded_as_text(overview: &Overview) -> String {
    if overview.stranded.is_empty() {
        return "No attempt is stranded.".to_owned();
    }
    let row = |it: &Stranded| [&it.attempt_id, &it.node, &it.user, &it.worker_name, &time(it.since)].map(String::clone);
    format!(
        "{}{}\n\nEach may still be running. Bring its worker back, or use `howdah cluster retry` or `fail`.",
        table(["ATTEMPT", "NODE", "USER", "WORKER", "STRANDED SINCE"], overview.stranded.iter().map(row)),
        unlisted(overview.stranded_attempts, overview.stranded.len())
    )
}

fn kind(item: &Item) -> String {
    item.kind().as_str_name().trim_start_matches("KIND_").to_ascii_lowercase()
}

fn held_as_json(overview: &Overview) -> Value {
    let item = |it: &Item| {
        json!({
            "name": it.name, "kind": kind(it), "job": it.job_id, "jobName": it.job_name, "detail": it.detail,
            "undecided": it.undecided,
        })
    };
    json!({
        "held": overview.hold.is_some(),
        "backupTime": overview.hold.map(|hold| time(hold.backup_time)),
        "restoreTime": overview.hold.map(|hold| time(hold.restore_time)),
        "undecided": overview.undecided_items,
        "items": overview.items.iter().map(item).collect::<Value>(),
    })
}

fn held_as_text(overview: &Overview) -> String {
    let state = overview.hold.map_or("The cluster is not on hold.".to_owned(), |hold| {
        let [backup, restore] = [hold.backup_time, hold.restore_time].map(time);
        format!("Nothing is scheduled: the backup of {backup} was restored at {restore}.")
    });
    let row = |it: &Item| {
        let decided = if it.undecided { "no" } else { "yes" };
        [it.name.clone(), kind(it), it.job_name.clone(), decided.to_owned(), it.detail.clone()]
    };
    let list = (!overview.items.is_empty()).then(|| {
        table(["NAME", "KIND", "JOB NAME", "DECIDED", ""], overview.items.iter().map(row))
            + &unlisted(overview.undecided_items, overview.items.len())
    });
    let next = match overview.undecided_items {
        0 => overview.hold.map(|_| "Nothing is undecided. `howdah cluster release` ends the hold.".to_owned()),
        count => Some(format!("Undecided items: {count}. Use `howdah cluster run` or `skip`, with names or --all.")),
    };
    [Some(state), list, next].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
