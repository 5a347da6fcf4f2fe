//! When each node of a workflow ran, attempt by attempt.

use howdah_engine::views::Status;
use howdah_proto::api;
use maud::{Markup, html};

use super::clock::span;
use super::marks::{self, Look};
use super::{Shown, Visit, node};

const PAGE_NODES: usize = 100;
/// Of the whole run. A shorter bar would vanish.
const MIN_BAR_PERCENT: f64 = 0.4;

/// Every page has the scale of the whole run.
pub fn table(visit: &Visit, nodes: &[api::Node]) -> Shown<Markup> {
    let skip = visit.number("skip")?.unwrap_or(0).min(nodes.len());
    let end = nodes.len().min(skip + PAGE_NODES);
    let (clock, here) = (&visit.clock, visit.link().keeping(&["job"]));
    let rows: Vec<_> = nodes.iter().map(|node| (node, stretches(node, clock.now))).collect();
    let all = || rows.iter().flat_map(|(_, stretches)| stretches);
    let (Some(first), Some(last)) = (all().map(|it| it.0).min(), all().map(|it| it.1).max()) else {
        return Ok(html! { p.empty { "Nothing has run yet." } });
    };
    let percent = |millis: i64| millis as f64 * (100.0 - MIN_BAR_PERCENT) / (last - first).max(1) as f64;
    let rows = html! {
        @for (node, stretches) in &rows[skip..end] {
            tr id={ "timed-" (node.name) } {
                td.short {
                    a href=(here.node(&node.name)) { (node.name.trim_matches(':')) }
                    @if node.name.trim_matches(':') != node::kind(node) { " " span.muted { (node::kind(node)) } }
                }
                td { (marks::badge(Status::Node(node.status()))) }
                @if let (Some(start), Some(end)) = (stretches.first(), stretches.last()) {
                    td.short { (clock.text(start.0, "%H:%M:%S")) }
                    td.number { (span(end.1 - start.0)) @if stretches.len() > 1 { ", " (stretches.len()) " attempts" } }
                } @else { td {} td {} }
                td.stretch {
                    svg aria-hidden="true" {
                        @for (start, end, look) in stretches {
                            rect.(look.tone) x=(format!("{:.2}%", percent(start - first))) height="100%" rx="2"
                                width=(format!("{:.2}%", percent(end - start).max(MIN_BAR_PERCENT))) {}
                        }
                    }
                }
            }
        }
    };
    let headings = ["Node", "Status", "Started", "Duration", &format!("Over {}", span(last - first))];
    let pages = [
        ("Earlier", (skip > 0).then(|| visit.link().with("skip", skip.saturating_sub(PAGE_NODES)))),
        ("Later", (end < nodes.len()).then(|| visit.link().with("skip", end))),
    ];
    let summary = format!("{} to {end} of {}", skip + 1, marks::counted(nodes.len(), "node"));
    Ok(html! { (marks::table("Timeline", &headings, rows)) (marks::pager(summary, pages)) })
}

/// The start and end of each attempt, or of the node itself if it made none. Only a failure is followed by another.
fn stretches(node: &api::Node, now: i64) -> Vec<(i64, i64, Look)> {
    let tried = node.attempts.iter().map(|it| (it.start_time, it.end_time.unwrap_or(now), marks::BAD));
    let mut stretches: Vec<_> = tried.collect();
    let own = node.start_time.map(|start| (start, node.end_time.unwrap_or(now)));
    let last = stretches.pop().map(|(start, end, _)| (start, end)).or(own);
    stretches.extend(last.map(|(start, end)| (start, end, Look::of(Status::Node(node.status())))));
    stretches
}
