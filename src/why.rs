//! `howdah why`: what a job waits for or failed of, down to the cause, and the command that would help.

use std::process::ExitCode;

use howdah_proto::api::{Explanation, explanation::Step};
use serde_json::{Value, json};

use crate::cluster::say;
use crate::config::Config;
use crate::table::printable;

/// Say why a job, node or slot waits or has failed, and what to run about it
///
/// It follows a missing input to the slot that should write it, and that to its workflow's failed node.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah why 0000007-240131120000123-oozie-oozi-C@12
  howdah why 0000012-240131120000123-oozie-oozi-W --json")]
pub struct Args {
    #[arg(value_name = "JOB[@NODE|@SLOT]")]
    id: String,
    /// Print one JSON object, with `steps` and `commands`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: crate::login::Server,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let found = args.server.reach(&config).await?.why(args.id.trim()).await?;
    say(&if args.json { format!("{:#}", as_json(&found)) } else { as_text(&found) }).await
}

fn as_json(found: &Explanation) -> Value {
    let step = |it: &Step| json!({ "id": it.id, "depth": it.depth, "text": it.text, "stderrTail": it.stderr_tail });
    json!({ "steps": found.steps.iter().map(step).collect::<Value>(), "commands": found.commands })
}

fn as_text(found: &Explanation) -> String {
    let mut lines = Vec::new();
    for step in &found.steps {
        let indent = "  ".repeat(step.depth as usize);
        lines.extend(step.text.lines().map(|line| format!("{indent}{}", printable(line))));
        let stderr = step.stderr_tail.lines().map(|line| printable(&line.replace('\t', "    ")));
        lines.extend(stderr.map(|line| format!("{indent}  | {line}")));
    }
    if !found.commands.is_empty() {
        lines.push("\nTo go on:".to_owned());
        lines.extend(found.commands.iter().map(|command| format!("  {command}")));
    }
    lines.join("\n")
}
