//! The small parts that many views share. A status always has a sign and a word beside its colour.

use howdah_engine::views::{Run, Status, Verdict};
use howdah_proto::model::{JobStatus, NodeStatus, Property, SlotStatus};
use maud::{Markup, Render, html};

use super::clock::{Clock, span};
use super::link::Link;

const BAR_HEIGHTS: i64 = 8;

#[derive(Clone, Copy)]
pub struct Look {
    /// A class of the stylesheet.
    pub tone: &'static str,
    pub sign: &'static str,
}

pub const GOOD: Look = Look { tone: "tone-good", sign: "✓" };
pub const BAD: Look = Look { tone: "tone-bad", sign: "✕" };
pub const BUSY: Look = Look { tone: "tone-busy", sign: "►" };
pub const WAITING: Look = Look { tone: "tone-wait", sign: "…" };
pub const WARNING: Look = Look { tone: "tone-wait", sign: "!" };
pub const HELD: Look = Look { tone: "tone-wait", sign: "‖" };
const PASSED_OVER: Look = Look { tone: "tone-none", sign: "–" };

impl Look {
    pub fn of(status: Status) -> Self {
        use {JobStatus as J, NodeStatus as N, SlotStatus as S};
        match status {
            Status::Job(J::Succeeded) | Status::Slot(S::Succeeded) | Status::Node(N::Ok) => GOOD,
            Status::Job(J::Killed | J::Failed | J::Donewitherror)
            | Status::Slot(S::Killed | S::Failed)
            | Status::Node(N::Error | N::Failed | N::Killed) => BAD,
            Status::Slot(S::Timedout) => Self { sign: "!", ..BAD },
            Status::Job(J::Running) | Status::Slot(S::Running | S::Submitted) | Status::Node(N::Running) => BUSY,
            Status::Job(J::Runningwitherror) | Status::Node(N::UserRetry | N::StartRetry) => WARNING,
            Status::Job(J::Prep) | Status::Slot(S::Waiting | S::Ready) | Status::Node(N::Prep) => WAITING,
            Status::Job(J::Ignored) | Status::Slot(S::Skipped | S::Ignored) => PASSED_OVER,
            _ => HELD,
        }
    }

    pub fn badge(self, word: &str) -> Markup {
        html! { span.badge.(self.tone) { span aria-hidden="true" { (self.sign) " " } (word) } }
    }
}

pub fn badge(status: Status) -> Markup {
    Look::of(status).badge(status.name())
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Overdue => "Overdue",
        Verdict::AtRisk => "At risk",
        Verdict::Missed => "Missed",
        Verdict::OnTrack => "On track",
        Verdict::Met => "Met",
    }
}

pub fn verdict(verdict: Verdict) -> Markup {
    let look = match verdict {
        Verdict::Overdue => Look { sign: "!", ..BAD },
        Verdict::AtRisk => WARNING,
        Verdict::Missed => BAD,
        Verdict::OnTrack => BUSY,
        Verdict::Met => GOOD,
    };
    look.badge(verdict_name(verdict))
}

/// The stylesheet has a class for each height: a list of hundreds of drawings takes a browser long to lay out.
pub fn run_bars(runs: &[Run], clock: &Clock) -> Markup {
    let longest = runs.iter().filter_map(|run| run.duration_ms).max().unwrap_or(0);
    html! {
        span.runs {
            @for run in runs {
                @let look = Look::of(run.status);
                @let took = run.duration_ms.map(|ms| format!(", {}", span(ms))).unwrap_or_default();
                // Twelve more stops in every row would make the list useless by keyboard.
                a.(look.tone) href=(Link::job(&run.id)) tabindex="-1"
                    title={ (run.status.name()) ", " (clock.minute_text(run.time)) (took) } {
                    @let height = (run.duration_ms.unwrap_or(0) * BAR_HEIGHTS / longest.max(1)).clamp(1, BAR_HEIGHTS);
                    span class={ "height-" (height) } aria-hidden="true" { (look.sign) }
                }
            }
        }
    }
}

/// Leaves out those that are empty.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    let filled = facts.into_iter().filter(|(_, value)| !value.0.is_empty());
    html! { dl.facts { @for (name, value) in filled { div { dt { (name) } dd { (value) } } } } }
}

pub fn code(text: &str) -> Markup {
    html! { @if !text.is_empty() { code { (text) } } }
}

/// It may scroll by itself, so it must take the keyboard's focus. On a phone its rows wrap and it has no headings: a
/// cell that does not explain itself needs a `data-label`.
pub fn table(label: &str, headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll role="group" aria-label=(label) tabindex="0" {
            table.list {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { (rows) }
            }
        }
    }
}

pub fn properties(label: &str, properties: &[Property]) -> Markup {
    let mut sorted: Vec<_> = properties.iter().collect();
    sorted.sort_by_key(|property| &property.name);
    let rows = html! { @for it in sorted { tr { td.setting { (it.name) } td.setting { (it.value) } } } };
    table(label, &["Name", "Value"], rows)
}

pub fn listing(label: &str, content: impl Render) -> Markup {
    html! { pre.listing role="group" aria-label=(label) tabindex="0" { (content) } }
}

/// Links of which one is chosen. `style` is `tabs` or `chips`.
pub fn choices(style: &str, label: &str, entries: impl IntoIterator<Item = (Markup, Link, bool)>) -> Markup {
    html! {
        nav.(style) aria-label=(label) {
            @for (name, link, is_chosen) in entries {
                a href=(link) aria-current=[is_chosen.then_some("true")] { (name) }
            }
        }
    }
}

pub fn pager<'a>(summary: impl Render, links: impl IntoIterator<Item = (&'a str, Option<Link>)>) -> Markup {
    let buttons =
        html! { @for (label, link) in links { @if let Some(link) = link { a.button href=(link) { (label) } } } };
    let summary = summary.render();
    html! { @if !summary.0.is_empty() || !buttons.0.is_empty() { p.pager { span.muted { (summary) } (buttons) } } }
}

/// Such as `1 slot` or `12,000 slots`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or_default();
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// A reason reads on from "it", and a sentence starts with a capital.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
