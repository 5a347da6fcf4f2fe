//! What the pages of all kinds of job share: the heading, and the tabs for the definition, properties and log.

use howdah_engine::views::{Reading, Relative, Status, Verdict, ViewError};
use howdah_proto::api;
use howdah_proto::model::{Event, event::What};
use maud::{Markup, Render, html};

use super::clock::Clock;
use super::link::Link;
use super::marks::{self, Look};
use super::trouble::Trouble;
use super::{Shown, Visit, orders};

const PAGE_EVENTS: usize = 100;
const SHARED_TABS: [(&str, &str); 3] = [("definition", "Definition"), ("properties", "Properties"), ("log", "Job log")];

/// `id` may name a slot. A coordinator comes without any other slots.
pub fn read(records: &Reading, id: &str) -> Result<api::Job, ViewError> {
    let limit = id.ends_with("-C").then_some(0);
    records.job(&api::GetJobRequest { id: id.to_owned(), limit, ..Default::default() })
}

pub fn heading(ancestors: &[Relative], title: impl Render, status: Status, buttons: Markup) -> Markup {
    html! {
        @if !ancestors.is_empty() {
            nav.crumbs aria-label="Started by" {
                @for ancestor in ancestors {
                    a href=(Link::job(&ancestor.id)) { (ancestor.name) }
                    @if let Some(number) = ancestor.slot {
                        a href=(Link::slot(&ancestor.id, number)) { "slot " (number) }
                    }
                }
            }
        }
        div.heading { h1 { (title) } span #status { (marks::badge(status)) } div.buttons { (buttons) } }
    }
}

pub fn own_heading(job: &api::Job, ancestors: &[Relative]) -> Markup {
    heading(ancestors, &job.name, Status::Job(job.status()), orders::jobs::buttons(job))
}

/// Why it has not ended, or why it could not start.
pub fn reason(status: Status, reason: &str, clock: &Clock) -> Markup {
    html! { @if !reason.is_empty() { (notice(Look::of(status), clock.within(reason))) } }
}

pub fn notice(look: Look, text: impl Render) -> Markup {
    html! { p.callout.lines.(look.tone) { (text) } }
}

pub fn identity(job: &api::Job) -> [(&'static str, Markup); 4] {
    [
        ("Id", marks::code(&job.id)),
        ("Owner", job.user.render()),
        ("ACL", job.acl.render()),
        ("Application", marks::code(&job.app_path)),
    ]
}

pub fn sla(sla: Option<&(Verdict, api::Sla)>, clock: &Clock) -> (&'static str, Markup) {
    (
        "SLA",
        html! {
            @if let Some((verdict, sla)) = sla { (marks::verdict(*verdict)) " due " (clock.minute(sla.expected_end)) }
        },
    )
}

/// The first of `own` is shown unless another is chosen.
pub fn tabs(visit: &Visit, own: &[(&str, &str)]) -> Markup {
    let (here, chosen) = (visit.link().keeping(&["job"]), visit.text("tab"));
    let entries =
        own.iter().chain(&SHARED_TABS).map(|(tab, label)| (label.render(), here.with("tab", tab), chosen == *tab));
    marks::choices("tabs", "Parts of the job", entries)
}

pub async fn shared_tab(visit: &Visit, job: &api::Job, tab: &str) -> Shown<Markup> {
    let id = job.id.clone();
    match tab {
        "definition" => {
            let definition = visit.look(Some(&job.id), move |records| records.definition(&id)).await?;
            Ok(marks::listing("Definition", definition.xml))
        }
        "properties" => Ok(marks::properties("Properties", &job.properties)),
        "log" => {
            let before = visit.number("before")?;
            let read = move |records: Reading| Ok(records.last_events(&id, before.unwrap_or(u64::MAX), PAGE_EVENTS)?);
            let events = visit.look(Some(&job.id), read).await?;
            let older = events.last().filter(|last| last.sequence > 1 && events.len() == PAGE_EVENTS);
            let links = [
                ("Newest", before.map(|_| visit.link().with("before", ""))),
                ("Older", older.map(|last| visit.link().with("before", last.sequence))),
            ];
            let rows = html! { @for event in &events { (event_row(&job.id, event, &visit.clock)) } };
            Ok(html! {
                (marks::table("Job log", &["Time", "About", "What happened"], rows))
                (marks::pager("Newest first", links))
            })
        }
        other => Err(Trouble::no_such("tab", other)),
    }
}

fn event_row(job: &str, event: &Event, clock: &Clock) -> Markup {
    html! {
        tr id={ "event-" (event.sequence) } {
            td { (clock.second(event.time)) }
            td.short {
                @match &event.what {
                    Some(What::Node(node)) => a href=(Link::job(job).node(&node.name)) { (node.name) },
                    Some(What::Slot(slot)) => a href=(Link::slot(job, slot.number)) { "slot " (slot.number) },
                    _ => {}
                }
            }
            td.prose { (clock.within(&event.message)) }
        }
    }
}
