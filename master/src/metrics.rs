//! `/metrics`, for Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_engine::views::Reading;
use howdah_proto::api::{Overview, overview::Worker};
use howdah_proto::model::SystemMode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::consensus::{Consensus, Leadership};
use crate::leader::now;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What this master has measured while it led, in seconds. Clones share their counts.
#[derive(Clone)]
pub struct Timings {
    pub commit: Histogram,
    pub schedule_lag: Histogram,
}

impl Default for Timings {
    fn default() -> Self {
        Self {
            commit: Histogram::new(exponential_buckets(0.0005, 2.0, 15)),
            schedule_lag: Histogram::new(exponential_buckets(0.004, 4.0, 12)),
        }
    }
}

pub fn routes(consensus: Consensus, settings: Arc<Settings>, timings: Timings) -> Router {
    let answer = async move || {
        let page = tokio::task::spawn_blocking(move || scrape(&consensus, &settings, timings)).await;
        match page.unwrap_or_else(|error| Err(error.into())) {
            Ok(page) => ([(header::CONTENT_TYPE, MEDIA_TYPE)], page).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
        }
    };
    Router::new().route("/metrics", get(answer))
}

/// Reads the local store as it is, because metrics matter most when there is no leader to ask.
fn scrape(
    consensus: &Consensus,
    settings: &Settings,
    timings: Timings,
) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let (records, now) = (consensus.store().read()?, now());
    let overview = Reading::new(&records, settings, now).overview()?;
    let leadership = consensus.leadership().borrow().clone();

    let mut registry = Registry::with_prefix("howdah");
    registry.register("commit_seconds", "From a decision to its commit by a majority", timings.commit);
    registry.register(
        "schedule_lag_seconds",
        "From a slot's time to the first look at its inputs",
        timings.schedule_lag,
    );
    let jobs = Family::<[(&str, String); 2], Gauge>::default();
    for count in &overview.jobs {
        let labels = [("kind", count.kind().noun()), ("status", count.status().to_string())];
        jobs.get_or_create(&labels).set(count.jobs.try_into().unwrap_or(i64::MAX));
    }
    registry.register("jobs", "Stored jobs", jobs);
    let lags = Family::<[(&str, String); 1], Gauge>::default();
    for (id, lag) in consensus.replication_lags() {
        lags.get_or_create(&[("master", id.to_string())]).set(lag.try_into().unwrap_or(i64::MAX));
    }
    registry.register("replication_lag_entries", "Entries of the leader's log that a master lacks", lags);
    let own = [
        ("is_leader", "Whether this master leads", matches!(leadership, Leadership::Leading { .. }).into()),
        ("has_leader", "Whether this master knows of a leader", (leadership != Leadership::Unknown).into()),
        ("revision", "How many commits this master has applied", records.revision()),
        ("term", "Rises at each election", consensus.term()),
        ("masters", "Masters that vote", consensus.voters().len() as u64),
        ("cluster_version", "What the records may hold", howdah_engine::cluster_version(&records)?.into()),
    ];
    for (name, help, value) in own.into_iter().chain(gauges(&overview, now)) {
        registry.register(name, help, ConstGauge::new(i64::try_from(value).unwrap_or(i64::MAX)));
    }
    let mut page = String::new();
    prometheus_client::encoding::text::encode(&mut page, &registry)?;
    Ok(page)
}

/// The cluster's figures, each with its name and meaning. Oozie's admin routes show them too.
pub fn gauges(overview: &Overview, now: Timestamp) -> [(&'static str, &'static str, u64); 10] {
    let (connected, silent): (Vec<&Worker>, Vec<_>) =
        overview.workers.iter().partition(|worker| worker.silent_since.is_none());
    let troubled = connected.iter().filter(|worker| !worker.trouble.is_empty()).count();
    let slots_used = overview.workers.iter().map(|worker| u64::from(worker.slots_used)).sum();
    let longest_wait = overview.oldest_queued_time.map_or(0, |time| now.since(Timestamp::from_millis(time)).as_secs());
    [
        ("queue_depth", "Attempts that wait for a worker", overview.queued_attempts),
        ("queue_oldest_seconds", "How long the first of them has waited", longest_wait),
        ("worker_slots", "Slots of the connected workers", connected.iter().map(|it| u64::from(it.slots)).sum()),
        ("worker_slots_used", "Slots that hold an attempt", slots_used),
        ("workers_connected", "Workers in touch with the leader", connected.len() as u64),
        ("workers_silent", "Workers that the leader has lost touch with", silent.len() as u64),
        ("workers_troubled", "Connected workers that can take no work, as on a full disk", troubled as u64),
        (
            "attempts_stranded",
            "Attempts that have outlasted a silent worker's grace period",
            overview.stranded_attempts,
        ),
        ("scheduling_held", "Whether a restore holds all scheduling", overview.hold.is_some().into()),
        ("safe_mode", "Whether the cluster refuses changes", (overview.mode() != SystemMode::Normal).into()),
    ]
}
