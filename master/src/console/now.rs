//! The front page: what has failed, is late, waits or runs.

use howdah_common::id::JobId;
use howdah_engine::views::{Attention, Concern, Concerns};
use maud::{Markup, html};

use super::clock::Clock;
use super::frame::{Pace, Page};
use super::health::Health;
use super::link::Link;
use super::marks::{self, Look};
use super::{Shown, Visit};

struct Section<'a> {
    id: &'a str,
    title: &'a str,
    look: Look,
    /// What a row's time is.
    verb: &'a str,
    concerns: &'a Concerns,
}

pub async fn page(visit: &Visit) -> Shown {
    let (found, health) = tokio::try_join!(visit.look(None, |it| Ok(it.attention()?)), Health::at_a_glance(visit))?;
    let sections = [
        Section { id: "failed", title: "Failed", look: marks::BAD, verb: "failed", concerns: &found.failed },
        Section { id: "late", title: "Late", look: marks::WARNING, verb: "due", concerns: &found.late },
        Section { id: "waiting", title: "Waiting", look: marks::WAITING, verb: "began", concerns: &found.waiting },
        Section { id: "running", title: "Running", look: marks::BUSY, verb: "started", concerns: &found.running },
    ];
    let body = html! {
        h1 { "Now" }
        (health.alarms(&visit.clock))
        div.tiles {
            @for Section { id, title, look, concerns, .. } in &sections {
                a.tile.(if concerns.total > 0 { look.tone } else { "tone-none" }) href={ "#" (id) } {
                    strong { (marks::grouped(concerns.total as u64)) } " "
                    span { span aria-hidden="true" { (look.sign) " " } (title) }
                }
            }
            (health.tile(&visit.clock))
        }
        @if !found.has_jobs {
            (first_steps())
        } @else if sections.iter().all(|section| section.concerns.total == 0) {
            p.callout.tone-good {
                "Nothing is late, waiting or running, and nothing has failed in the last "
                (Attention::FAILURES_SHOWN_FOR_HOURS) " hours."
            }
        }
        @for section in sections.iter().filter(|section| section.concerns.total > 0) { (list(section, &visit.clock)) }
        @if found.is_partial {
            p.muted {
                "There is more than this page can look through, so it covers the newest jobs. The lists have them all."
            }
        }
    };
    let title = if found.failed.total > 0 { format!("Now ({} failed)", found.failed.total) } else { "Now".to_owned() };
    Ok(Page::new(title, Pace::Live, body).within("now"))
}

fn list(section: &Section, clock: &Clock) -> Markup {
    let Concerns { total, shown } = section.concerns;
    let left_out = total - shown.iter().map(|concern| 1 + concern.others as usize).sum::<usize>();
    html! {
        section #(section.id) {
            h2 {
                (section.title)
                @if section.id == "failed" {
                    span.muted { " in the last " (Attention::FAILURES_SHOWN_FOR_HOURS) " hours" }
                }
            }
            ul.concerns { @for concern in shown { (row(section, concern, clock)) } }
            @if left_out > 0 {
                p.muted {
                    "And " (marks::grouped(left_out as u64)) " more, among the "
                    a href=(Link::view("coordinators")) { "coordinators" } " and "
                    a href=(Link::view("workflows")) { "workflows" } "."
                }
            }
        }
    }
}

fn row(section: &Section, concern: &Concern, clock: &Clock) -> Markup {
    let (job, slot) = JobId::split(&concern.id);
    let others = match slot {
        Some(_) => Link::job(job.as_str()),
        None => Link::view("workflows").with("find", &concern.name),
    };
    html! {
        li id={ (section.id) "-" (concern.id) } {
            div { (marks::badge(concern.status)) }
            div {
                a.name href=(Link::job(&concern.id)) { (concern.name) @if let Some(slot) = slot { ", slot " (slot) } }
                div.muted { @if let Some(time) = concern.nominal_time { (clock.minute(time)) " · " } (concern.user) }
            }
            div.why {
                @if let Some((verdict, deadline)) = concern.deadline {
                    div { (marks::verdict(verdict)) " by its SLA, which is due " (clock.relative(deadline)) }
                }
                div { (clock.within(&concern.reason)) }
                @if !concern.last_line.is_empty() { code.last-line { (concern.last_line) } }
                @if concern.others > 0 { div { a href=(others) { "And " (concern.others) " more of this job" } } }
            }
            div.muted.when {
                (if section.verb == "due" && slot.is_none() { "began" } else { section.verb }) " "
                (clock.relative(concern.since))
            }
        }
    }
}

fn first_steps() -> Markup {
    html! {
        section.card {
            h2 { "No jobs yet" }
            p {
                "Run one of your Oozie applications as it is. "
                code { "OOZIE_URL" }
                " is this server's address, with "
                code { "/oozie" }
                " at its end."
            }
            (marks::listing("Commands", html! {
                "export OOZIE_URL=" span #own-url { "http://HOST:PORT/oozie" } "\n"
                "howdah check my-app/\n"
                "howdah job -config my-app/job.properties -run"
            }))
            p {
                "Or " a href=(Link::view("submit")) { "paste its job.properties" } ". To look around first, run "
                code { "examples/demo/run" } " in Howdah's source folder: it needs no Hadoop."
            }
        }
    }
}
