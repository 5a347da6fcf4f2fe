//! `howdah cluster status`: who leads, how far behind the others are, and what the workers do.

use std::process::ExitCode;
use std::time::Duration;

use howdah_client::Client;
use howdah_common::time::Timestamp;
use howdah_proto::api::{Overview, overview::Worker};
use howdah_proto::cluster::{Description, Master, master::Role};
use howdah_proto::model::SystemMode;
use serde_json::{Value, json};

use super::say;
use crate::table::table;

/// Whoever asks wants to hear soon that nothing answers.
const PATIENCE: Duration = Duration::from_secs(2);

/// Show the leader, each master's lag and version, and the workers
///
/// It needs no majority. The exit code is 1 if there is no leader.
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object, whose `leader` is the leader's id, or null
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, client: Client) -> anyhow::Result<ExitCode> {
    let cluster = client.with_patience(PATIENCE).describe().await?;
    let overview = cluster.overview.clone().unwrap_or_default();
    say(&if args.json { format!("{:#}", as_json(&cluster, &overview)) } else { as_text(&cluster, &overview) }).await?;
    Ok(if cluster.leader_id.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn role(master: &Master) -> &'static str {
    match master.role() {
        Role::Leader => "leader",
        Role::Follower => "follower",
        Role::Joining => "joining",
        Role::Unreachable | Role::Unspecified => "unreachable",
    }
}

fn state(worker: &Worker) -> &'static str {
    match worker {
        Worker { silent_since: Some(_), .. } => "silent",
        Worker { trouble, .. } if !trouble.is_empty() => "troubled",
        Worker { draining: true, attempts: 0, .. } => "drained",
        Worker { draining: true, .. } => "draining",
        _ => "ready",
    }
}

fn stated(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn silent_since(worker: &Worker) -> Option<String> {
    worker.silent_since.map(|time| Timestamp::from_millis(time).to_string())
}

fn as_json(cluster: &Description, overview: &Overview) -> Value {
    let master = |it: &Master| {
        json!({
            "id": it.id, "address": it.address, "role": role(it), "lag": it.lag_entries, "release": stated(&it.release),
            "maxClusterVersion": Some(it.max_cluster_version).filter(|max| *max > 0), "trouble": stated(&it.trouble),
        })
    };
    let worker = |it: &Worker| {
        json!({
            "id": it.id, "name": it.name, "state": state(it), "slots": it.slots, "slotsUsed": it.slots_used,
            "memoryMb": Some(it.memory_mb).filter(|budget| *budget > 0), "memoryUsedMb": it.memory_used_mb,
            "attempts": it.attempts, "labels": it.labels, "draining": it.draining, "silentSince": silent_since(it),
            "release": stated(&it.release), "trouble": stated(&it.trouble),
        })
    };
    json!({
        "cluster": stated(&cluster.cluster_id),
        "clusterVersion": cluster.cluster_version,
        "leader": cluster.leader_id,
        "term": cluster.term,
        "answeredBy": cluster.master_id,
        "masters": cluster.masters.iter().map(master).collect::<Value>(),
        "workers": overview.workers.iter().map(worker).collect::<Value>(),
        "safeMode": overview.mode() != SystemMode::Normal,
        "held": overview.hold.is_some(),
        "queuedAttempts": overview.queued_attempts,
        "strandedAttempts": overview.stranded_attempts,
    })
}

fn as_text(cluster: &Description, overview: &Overview) -> String {
    let or_dash = |text: Option<String>| text.filter(|text| !text.is_empty()).unwrap_or("-".into());
    let masters = cluster.masters.iter().map(|it| {
        let (lag, allowed) = (it.lag_entries.map(|lag| lag.to_string()), it.max_cluster_version);
        [
            it.id.to_string(),
            it.address.clone(),
            role(it).into(),
            or_dash(lag),
            or_dash(Some(it.release.clone())),
            or_dash((allowed > 0).then(|| allowed.to_string())),
            it.trouble.clone(),
        ]
    });
    let workers = overview.workers.iter().map(|it| {
        [
            it.name.clone(),
            it.id.clone(),
            state(it).into(),
            format!("{}/{}", it.slots_used, it.slots),
            or_dash((it.memory_mb > 0).then(|| format!("{}/{}", it.memory_used_mb, it.memory_mb))),
            or_dash(Some(it.labels.join(","))),
            or_dash(Some(it.release.clone())),
            silent_since(it).map_or(it.trouble.clone(), |time| format!("since {time}")),
        ]
    });
    let leader = match cluster.leader_id {
        Some(id) => format!("Master {id} leads, in term {}.", cluster.term),
        None => {
            format!("NO LEADER: nothing is scheduled. The workers are as master {} last knew them.", cluster.master_id)
        }
    };
    let id = stated(&cluster.cluster_id).unwrap_or("(no id yet)");
    let mut parts = vec![
        format!("Cluster {id}, at version {}. {leader}", cluster.cluster_version),
        table(["MASTER", "ADDRESS", "ROLE", "LAG", "RELEASE", "MAX VERSION", ""], masters),
        match overview.workers.is_empty() {
            true => "No worker has connected.".into(),
            false => table(["WORKER", "ID", "STATE", "SLOTS", "MEMORY MB", "LABELS", "RELEASE", ""], workers),
        },
    ];
    let (queued, stranded) = (overview.queued_attempts, overview.stranded_attempts);
    let notes = [
        (queued > 0, format!("Attempts that wait for a worker: {queued}.")),
        (stranded > 0, format!("Stranded attempts: {stranded}. See `howdah cluster stranded`.")),
        (overview.hold.is_some(), "Scheduling is held after a restore. See `howdah cluster held`.".into()),
        (overview.mode() != SystemMode::Normal, "The cluster is in safe mode, and refuses changes.".into()),
    ];
    parts.extend(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)));
    parts.join("\n\n")
}
