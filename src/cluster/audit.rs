//! `howdah cluster audit`: who has done what.

use std::process::ExitCode;

use howdah_client::Client;
use howdah_client::access_api::{AuditEntry, ReadAuditRequest};
use howdah_common::time::Timestamp;
use serde_json::{Value, json};

use super::say;
use crate::table::table;

/// Show who has changed what, and who was denied, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only what this user did
    #[arg(long, value_name = "USER")]
    user: Option<String>,
    /// Only what was done to this job, worker or token
    #[arg(long, value_name = "ID")]
    subject: Option<String>,
    /// Only the entries before this one
    #[arg(long, value_name = "N")]
    before: Option<u64>,
    /// How many, up to 10000
    #[arg(long, default_value_t = 100, value_name = "N")]
    limit: u32,
    /// Print one JSON value in place of the table
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<ExitCode> {
    let (user, subject) = (args.user.unwrap_or_default(), args.subject.unwrap_or_default());
    let request = ReadAuditRequest { before: args.before.unwrap_or_default(), limit: args.limit, user, subject };
    let entries = client.audit(&request).await?.into_iter();
    if args.json {
        return say(&json!({ "entries": entries.map(as_json).collect::<Value>() }).to_string()).await;
    }
    say(&table(["N", "TIME", "USER", "ACTION", "SUBJECT", "LOGIN", "FROM"], entries.map(as_row))).await
}

fn as_json(entry: AuditEntry) -> Value {
    let AuditEntry { sequence, time, user, proxy, method, address, action, subject, denied } = entry;
    let time = Timestamp::from_millis(time).to_string();
    json!({
        "sequence": sequence, "time": time, "user": user, "proxy": proxy, "method": method, "address": address,
        "action": action, "subject": subject, "denied": denied,
    })
}

fn as_row(entry: AuditEntry) -> [String; 7] {
    let AuditEntry { sequence, time, user, proxy, method, address, action, subject, denied } = entry;
    let action = if denied { format!("{action} (denied)") } else { action };
    let login = if proxy.is_empty() { method } else { format!("{method} of {proxy}") };
    [sequence.to_string(), Timestamp::from_millis(time).to_string(), user, action, subject, login, address]
}
