//! How far backfills have come.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use howdah_client::{Client, Error, PageQuery};
use howdah_proto::api::{Coordinator, Job, job::Detail};
use howdah_proto::model::{JobStatus, SlotStatus};
use serde_json::{Value, json};

use crate::cluster::say;
use crate::table::printable;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

struct Progress(Job, Coordinator);

impl Progress {
    /// `None` if there is no such coordinator.
    async fn read(client: &Client, id: &str) -> Result<Option<Self>, Error> {
        match client.job_page(id, PageQuery { limit: Some(0), ..PageQuery::default() }).await {
            Ok(mut job) => Ok(match job.detail.take() {
                Some(Detail::Coordinator(coordinator)) => Some(Self(job, coordinator)),
                _ => None,
            }),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn count(&self, counts: impl Fn(SlotStatus) -> bool) -> u64 {
        self.1.counts.iter().filter(|count| counts(count.status())).map(|count| count.slots).sum()
    }

    /// It waits for a backfill that has ended with failed slots, and so for an operator.
    fn is_stuck(&self, all: &[Self]) -> bool {
        let is_spent =
            |it: &Self| (it.0.status().has_ended() && it.count(SlotStatus::is_failure) > 0) || it.is_stuck(all);
        self.1.counts.is_empty()
            && all.iter().any(|it| it.0.id != self.0.id && self.0.reason.contains(&it.0.id) && is_spent(it))
    }

    fn line(&self) -> String {
        let Self(job, coordinator) = self;
        let [done, failed] = [self.count(|it| it == SlotStatus::Succeeded), self.count(SlotStatus::is_failure)];
        let state = match (self.count(|it| it == SlotStatus::Running), job.status().has_ended()) {
            (0, false) if !job.reason.is_empty() => format!("; {}", job.reason),
            (running, _) => format!(", {running} running"),
        };
        let planned = coordinator.planned_slots;
        printable(&format!(
            "{} {} is {}: {done} of {planned} done, {failed} failed{state}",
            job.id,
            job.name,
            job.status()
        ))
    }

    fn json(&self) -> Value {
        let Self(job, coordinator) = self;
        let counts: Value = coordinator.counts.iter().map(|count| (count.status().name(), count.slots)).collect();
        json!({
            "id": job.id, "coordinator": coordinator.backfill_of, "status": job.status().name(),
            "slots": coordinator.planned_slots, "counts": counts, "reason": job.reason,
        })
    }
}

/// `id` itself if it is a backfill. Else the coordinator's that are under way, or its last.
pub async fn backfills_of(client: &Client, id: &str) -> anyhow::Result<Vec<String>> {
    let Some(Progress(_, coordinator)) = Progress::read(client, id).await? else { bail!("{id} is no coordinator") };
    if !coordinator.backfill_of.is_empty() {
        return Ok(vec![id.to_owned()]);
    }
    let mut live = Vec::new();
    for id in &coordinator.backfills {
        live.extend(Progress::read(client, id).await?.filter(|it| !it.0.status().has_ended()).map(|it| it.0.id));
    }
    Ok(if live.is_empty() { Vec::from_iter(coordinator.backfills.last().cloned()) } else { live })
}

pub async fn show(client: &Client, ids: &[String], waits: bool, as_json: bool) -> anyhow::Result<ExitCode> {
    let mut shown = Vec::new();
    let all = loop {
        let mut all = Vec::new();
        for id in ids {
            all.extend(Progress::read(client, id).await?);
        }
        let earlier = std::mem::replace(&mut shown, all.iter().map(Progress::line).collect());
        for line in shown.iter().filter(|line| !as_json && !earlier.contains(line)) {
            say(line).await?;
        }
        if !waits || all.iter().all(|it| it.0.status().has_ended() || it.is_stuck(&all)) {
            break all;
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    };
    if as_json {
        say(&format!("{:#}", json!({ "backfills": all.iter().map(Progress::json).collect::<Value>() }))).await?;
    } else if all.is_empty() {
        say("There is no backfill.").await?;
    }
    let has_failed = waits && all.iter().any(|it| it.0.status() != JobStatus::Succeeded);
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
