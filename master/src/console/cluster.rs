//! The cluster's page: masters, workers and the queue.

use howdah_proto::api::overview::{Stranded, Worker};
use howdah_proto::cluster::{Master, master::Role};
use maud::{Markup, html};

use super::clock::Clock;
use super::frame::{Pace, Page};
use super::health::Health;
use super::link::Link;
use super::{Shown, Visit, marks};

const MAX_ATTEMPTS_SHOWN: usize = 100;
const WORKER_HEADINGS: [&str; 7] = ["Worker", "State", "Slots in use", "Memory in use", "Labels", "Release", "Change"];

pub async fn page(visit: &Visit) -> Shown {
    let (health, clock) = (Health::of(visit).await?, &visit.clock);
    let overview = &health.overview;
    let masters = html! { @for it in &health.masters { (master(it)) } };
    let workers = html! { @for it in &overview.workers { (worker(it, visit.jobs.is_admin(), clock)) } };
    let stranded = html! { @for it in overview.stranded.iter().take(MAX_ATTEMPTS_SHOWN) { (stranded(it, clock)) } };
    let body = html! {
        h1 { "Cluster" }
        (health.alarms(clock))
        @if !overview.stranded.is_empty() {
            h2 { "Stranded attempts" }
            (marks::table("Stranded attempts", &["Action", "Owner", "Worker", "Stranded", "Decide"], stranded))
        }
        h2 { "Masters" }
        (marks::table("Masters", &["Master", "Role", "Address", "Entries behind", "Release"], masters))
        h2 #workers { "Workers" }
        @if overview.workers.is_empty() {
            p.empty { "No worker has connected. Start one with " code { "howdah worker" } "." }
        } @else {
            (marks::table("Workers", &WORKER_HEADINGS, workers))
        }
        h2 { "Queue" }
        @if let Some(oldest) = overview.oldest_queued_time {
            p {
                "Waiting for a worker: " (marks::counted(overview.queued_attempts, "attempt"))
                ". The oldest was queued " (clock.relative(oldest)) "."
            }
            ul.plain {
                @for id in overview.queue.iter().take(MAX_ATTEMPTS_SHOWN) {
                    li { a href=(Link::job(id)) { code { (id) } } }
                }
            }
        } @else {
            p.muted { "No action waits for a worker." }
        }
    };
    Ok(Page::new("Cluster", Pace::Live, body).within("cluster"))
}

fn master(master: &Master) -> Markup {
    html! {
        tr {
            td data-label="Master" { (master.id) }
            td {
                @match master.role() {
                    Role::Leader => (marks::GOOD.badge("Leader")),
                    Role::Follower => (marks::GOOD.badge("Follower")),
                    Role::Joining => (marks::WAITING.badge("Joining")),
                    Role::Unreachable => (marks::BAD.badge("Unreachable")),
                    Role::Unspecified => "Member",
                }
                @if !master.trouble.is_empty() { div.muted { (master.trouble) } }
            }
            td.short { (marks::code(&master.address)) }
            td.number data-label="Entries behind" { @if let Some(lag) = master.lag_entries { (marks::grouped(lag)) } }
            td data-label="Release" { (master.release) }
        }
    }
}

fn worker(worker: &Worker, may_change: bool, clock: &Clock) -> Markup {
    let (order, label) = if worker.draining { ("undrain", "Undrain…") } else { ("drain", "Drain…") };
    html! {
        tr #(worker.id) {
            td.short { (worker.name) }
            td {
                @match worker.silent_since {
                    Some(since) => { (marks::BAD.badge("Silent")) " " (clock.relative(since)) }
                    None if !worker.trouble.is_empty() => {
                        (marks::WARNING.badge("In trouble")) div.muted { (worker.trouble) }
                    }
                    None if worker.draining =>
                        (marks::HELD.badge(if worker.attempts > 0 { "Draining" } else { "Drained" })),
                    None => (marks::GOOD.badge("Ready")),
                }
            }
            td.number data-label="Slots" {
                meter max=(worker.slots) value=(worker.slots_used) aria-hidden="true" {}
                " " (worker.slots_used) " of " (worker.slots)
            }
            td.number data-label="Memory" {
                (marks::grouped(worker.memory_used_mb))
                @if worker.memory_mb > 0 { " of " (marks::grouped(worker.memory_mb)) }
                " MiB"
            }
            td data-label="Labels" { (worker.labels.join(", ")) }
            td data-label="Release" { (worker.release) }
            td {
                @if may_change {
                    a.button href=(Link::view("cluster").with("ask", order).with("worker", &worker.id)) { (label) }
                }
            }
        }
    }
}

fn stranded(it: &Stranded, clock: &Clock) -> Markup {
    let ask = |order| Link::view("cluster").with("ask", order).with("attempt", &it.attempt_id);
    html! {
        tr #(it.attempt_id) {
            td { a href=(Link::job(&it.job_id).node(&it.node)) { (it.node) } div.id { (it.job_id) } }
            td { (it.user) }
            td { (it.worker_name) }
            td { (clock.relative(it.since)) }
            td.short { a.button href=(ask("retry")) { "Retry…" } " " a.button href=(ask("fail")) { "Fail…" } }
        }
    }
}
