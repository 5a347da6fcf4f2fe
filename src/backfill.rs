//! `howdah backfill`: runs a coordinator over a range of its past, after a preview.

mod progress;

use std::process::ExitCode;

use anyhow::Context;
use howdah_client::Client;
use howdah_common::text::counted;
use howdah_proto::api::{Backfill, BackfillPlan, PlanBackfillRequest, backfill_plan::Part};
use serde_json::{Value, json};

use crate::cluster::say;
use crate::config::Config;
use crate::table::printable;

const MAX_PATHS_SHOWN: usize = 6;

/// Run a coordinator over a range of its past, or only its failed slots
///
/// Without --run it only shows what would run and what would be deleted. A backfill is a job of its own, whose actions
/// take a worker only while that is less than half busy.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah backfill COORDINATOR --from 2024-01-01 --to 2024-01-31
  howdah backfill COORDINATOR --failed --downstream --concurrency 4 --run
  howdah backfill COORDINATOR --progress --wait
  howdah backfill COORDINATOR --cancel")]
pub struct Args {
    /// A coordinator's id. With --progress or --cancel, also that of one backfill
    #[arg(value_name = "JOB")]
    id: String,
    #[command(flatten)]
    choice: Choice,
    /// Start what the preview shows
    #[arg(long, group = "order")]
    run: bool,
    /// Show how far its backfills have come
    #[arg(long, group = "order", conflicts_with = "Choice")]
    progress: bool,
    /// Kill its backfills, and those downstream that wait for them
    #[arg(long, group = "order", conflicts_with = "Choice")]
    cancel: bool,
    /// Show the progress until the end. The exit code is then 1 unless every slot has succeeded
    #[arg(long, requires = "order", conflicts_with = "cancel")]
    wait: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: crate::login::Server,
}

#[derive(clap::Args)]
struct Choice {
    /// The first day, or a time such as 2024-01-31T02:00Z. It may lie before the coordinator's start [default: its start]
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,
    /// The last day or time, which is included [default: now]
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// Only the slots that are FAILED, KILLED or TIMEDOUT
    #[arg(long)]
    failed: bool,
    /// Afterwards, also the slots of other coordinators that read what these write, and so on
    #[arg(long)]
    downstream: bool,
    /// How many slots of each coordinator run at once [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    concurrency: Option<u32>,
    /// Do not delete a slot's outputs before it runs
    #[arg(long)]
    keep_outputs: bool,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (client, id, choice) = (args.server.reach(&config).await?, args.id.trim(), &args.choice);
    if args.progress || args.cancel {
        let ids = progress::backfills_of(&client, id).await?;
        for id in ids.iter().filter(|_| args.cancel) {
            client.kill(id).await?;
        }
        return progress::show(&client, &ids, args.wait, args.json).await;
    }
    let is_chosen = choice.from.is_some() || choice.failed;
    anyhow::ensure!(is_chosen, "say which slots, with --from or --failed");
    let request = PlanBackfillRequest {
        job_id: id.to_owned(),
        from: choice.from.clone().unwrap_or_default(),
        to: choice.to.clone().unwrap_or_default(),
        failed_only: choice.failed,
        downstream: choice.downstream,
        ..Default::default()
    };
    let mut plan = client.plan_backfill(request).await?;
    plan.parts.iter_mut().filter(|_| choice.keep_outputs).for_each(|part| part.deleted.clear());
    if !args.json {
        let has_slots = plan.parts.iter().any(|part| !part.times.is_empty());
        let hint = if args.run || !has_slots { "" } else { "\nNothing has been changed. Add --run to start it." };
        say(&format!("{}{hint}", as_text(&plan))).await?;
    } else if !args.run {
        say(&format!("{:#}", as_json(&plan))).await?;
    }
    if !args.run {
        return Ok(ExitCode::SUCCESS);
    }
    progress::show(&client, &start(&client, plan, choice).await?, args.wait, args.json).await
}

/// Gives the backfills' ids.
async fn start(client: &Client, plan: BackfillPlan, choice: &Choice) -> anyhow::Result<Vec<String>> {
    let mut ids: Vec<Option<String>> = Vec::new();
    for Part { job_id, name, times, after, in_order, .. } in plan.parts {
        let after = after.iter().filter_map(|place| ids.get(*place as usize)?.clone()).collect();
        let (concurrency, keep_outputs) = (choice.concurrency.unwrap_or(1), choice.keep_outputs);
        let started = match times.is_empty() {
            true => Ok(None),
            false => {
                client.backfill(&job_id, Backfill { times, concurrency, keep_outputs, in_order, after }).await.map(Some)
            }
        };
        let running = || ids.iter().flatten().map(|id| format!(", though {id} runs")).collect::<String>();
        ids.push(
            started.with_context(|| format!("the backfill of {} was not started{}", printable(&name), running()))?,
        );
    }
    Ok(ids.into_iter().flatten().collect())
}

fn as_json(plan: &BackfillPlan) -> Value {
    let part = |it: &Part| {
        let after: Vec<_> =
            it.after.iter().filter_map(|place| Some(&plan.parts.get(*place as usize)?.job_id)).collect();
        json!({
            "coordinator": it.job_id, "name": it.name, "slots": it.times.len(), "first": it.first, "last": it.last,
            "deleted": it.deleted, "after": after, "notes": it.notes,
        })
    };
    json!({ "parts": plan.parts.iter().map(part).collect::<Value>() })
}

fn as_text(plan: &BackfillPlan) -> String {
    let mut lines = Vec::new();
    for part in &plan.parts {
        let after: Vec<_> =
            part.after.iter().filter_map(|place| Some(&*plan.parts.get(*place as usize)?.name)).collect();
        let after = if after.is_empty() { String::new() } else { format!(", after {}", after.join(" and ")) };
        lines.push(match part.times.len() as u64 {
            0 => format!("{} ({}): no slots", part.name, part.job_id),
            count => {
                format!(
                    "{} ({}): {} from {} to {}{after}",
                    part.name,
                    part.job_id,
                    counted(count, "slot"),
                    part.first,
                    part.last
                )
            }
        });
        if let [first @ .., last] = &part.deleted[..] {
            lines.push(format!(
                "  deletes {}, each just before its slot runs:",
                counted(part.deleted.len() as u64, "path")
            ));
            lines.extend(first.iter().take(MAX_PATHS_SHOWN - 1).map(|path| format!("    {path}")));
            lines.extend((first.len() >= MAX_PATHS_SHOWN).then(|| "    ... (--json lists all)".to_owned()));
            lines.push(format!("    {last}"));
        }
        lines.extend(part.notes.iter().map(|note| format!("  note: {note}")));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}
