//! SLAs: overdue, at risk, missed and met.

use howdah_common::id::JobId;
use howdah_engine::views::{Reading, Verdict};
use howdah_proto::api;
use maud::{Markup, html};

use super::clock::{Clock, span};
use super::frame::{Pace, Page};
use super::link::Link;
use super::{Shown, Visit, marks};

const PAGE_SLAS: usize = 50;
const DEFAULT_DAYS: u16 = 7;
const DAY_MILLIS: i64 = 86_400_000;

fn key(verdict: Verdict) -> String {
    marks::verdict_name(verdict).to_lowercase().replace(' ', "-")
}

pub async fn page(visit: &Visit) -> Shown {
    let only = visit.choice("verdict", |name| Verdict::ALL.into_iter().find(|verdict| key(*verdict) == name))?;
    let (days, skip) =
        (visit.number("days")?.unwrap_or(DEFAULT_DAYS), visit.number::<u32>("skip")?.unwrap_or(0) as usize);
    let (text, since) = (visit.text("find"), visit.clock.now - i64::from(days) * DAY_MILLIS);
    let read = move |records: Reading| Ok(records.sla_board(&text, since, only, skip..skip + PAGE_SLAS)?);
    let board = visit.look(None, read).await?;

    let (here, all) = (visit.link().with("skip", ""), board.counts.iter().sum());
    let chips = Verdict::ALL.into_iter().zip(board.counts).map(|(verdict, count)| {
        let label = html! { (marks::verdict(verdict)) " " (marks::grouped(count as u64)) };
        (label, here.with("verdict", key(verdict)), only == Some(verdict))
    });
    let every = (html! { "All " (marks::grouped(all as u64)) }, here.with("verdict", ""), only.is_none());
    let (total, end) = (only.map_or(all, |only| board.counts[only as usize]), skip + board.page.len());
    let pages = [
        ("Previous", (skip > 0).then(|| here.with("skip", skip.saturating_sub(PAGE_SLAS)))),
        ("Next", (end < total).then(|| here.with("skip", end))),
    ];
    let rows = html! { @for (verdict, sla) in &board.page { (row(*verdict, sla, &visit.clock)) } };
    let body = html! {
        h1 { "SLAs" }
        form.filters role="search" aria-label="SLAs" {
            (here.keeping(&["view", "verdict"]).hidden_fields())
            label { "Name or owner" input type="search" name="find" value=(visit.text("find")); }
            label { "Days back" input type="number" name="days" min="0" max="9999" value=(days); }
            button { "Filter" }
        }
        (marks::choices("chips", "SLAs by verdict", [every].into_iter().chain(chips)))
        @if board.page.is_empty() {
            p.empty {
                "No SLA matches. A workflow, action or coordinator gets one from an "
                code { "<sla:info>" }
                " of version 0.2."
            }
        } @else {
            (marks::table("SLAs", &["Job", "Verdict", "Deadline", "Ended", "Margin", "Duration", "Status"], rows))
            (marks::pager(format!("{} to {end} of {}", skip + 1, marks::counted(total, "SLA")), pages))
        }
    };
    Ok(Page::new("SLAs", Pace::Slow, body).within("slas"))
}

fn row(verdict: Verdict, sla: &api::Sla, clock: &Clock) -> Markup {
    let margin = (sla.expected_end - sla.actual_end.unwrap_or(clock.now)) / 1000 * 1000;
    let missed = |event: &str| sla.events.iter().any(|it| it == event);
    html! {
        tr #(sla.id) {
            td.lead {
                a.name href=(Link::job(&sla.id)) {
                    (sla.app_name)
                    @if let Some(part) = JobId::split(&sla.id).1 {
                        @if sla.app_type == "COORDINATOR_ACTION" { ", slot " } @else { ", " } (part)
                    }
                }
                div.muted { (clock.minute(sla.nominal_time)) " · " (sla.user) }
            }
            td { (marks::verdict(verdict)) @if missed("START_MISS") { div.muted { "late to start" } } }
            td data-label="Deadline" { (clock.minute(sla.expected_end)) }
            td data-label="Ended" { @if let Some(end) = sla.actual_end { (clock.minute(end)) } }
            td.number {
                @match verdict {
                    _ if margin < 0 => { (span(-margin)) " late" }
                    Verdict::Missed => "Did not succeed",
                    _ => { (span(margin)) (if verdict == Verdict::Met { " early" } else { " left" }) }
                }
            }
            td.number data-label="Took" {
                @if let Some(actual) = sla.actual_duration { (span(actual)) }
                @if let Some(limit) = sla.expected_duration {
                    div.muted { @if missed("DURATION_MISS") { "over " } @else { "of " } (span(limit)) }
                }
            }
            td.short { (sla.job_status) }
        }
    }
}
