//! Orders about a whole job.

use howdah_common::id::{JobId, JobKind};
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_engine::views::Status;
use howdah_proto::api::control_request::{self as request, Operation};
use howdah_proto::api::{self, job::Detail};
use howdah_proto::model::{JobStatus, Property};
use maud::{Markup, html};

use super::{Question, control, radio};
use crate::console::link::Link;
use crate::console::trouble::Trouble;
use crate::console::{Shown, Visit, job, lists, marks};
use crate::rest::Params;

const ORDERS: [&str; 6] = ["start", "resume", "suspend", "change", "rerun", "kill"];

fn suits(order: &str, job: &api::Job) -> bool {
    let (kind, status) = (JobId::from(job.id.as_str()).kind(), job.status());
    match order {
        "start" => status == JobStatus::Prep && kind != JobKind::Coordinator,
        "resume" => status.is_suspended(),
        "suspend" if kind == JobKind::Workflow => status == JobStatus::Running,
        "suspend" => !status.has_ended() && !status.is_suspended(),
        "change" => kind != JobKind::Workflow && !matches!(status, JobStatus::Killed | JobStatus::Ignored),
        "rerun" => kind == JobKind::Workflow && status.has_ended(),
        _ => !status.has_ended(),
    }
}

pub fn buttons(job: &api::Job) -> Markup {
    html! {
        @for order in ORDERS.into_iter().filter(|order| suits(order, job)) {
            a.button href=(Link::job(&job.id).with("ask", order)) { (marks::sentence(order)) "…" }
        }
    }
}

async fn read(visit: &Visit, id: &str) -> Shown<api::Job> {
    // With a slot's id, the page would name the slot and the order would go to its whole coordinator.
    let (owned, None) = JobId::split(id) else { return Err(Trouble::no_such("job", id)) };
    visit.look(Some(id), move |records| job::read(&records, owned.as_str())).await
}

pub(super) async fn ask(visit: &Visit, order: &str, id: &str) -> Shown<Question> {
    let (job, kind) = (read(visit, id).await?, JobId::from(id).kind());
    let effect = match (order, kind) {
        ("start", _) => html! { p { "It starts now." } },
        ("resume", _) => {
            html! {
                p { "It goes on from where it was suspended, and catches up on any slots that fell due meanwhile." }
            }
        }
        ("suspend", _) => {
            html! { p { "Actions that are running go on to their end. Nothing new starts until it is resumed." } }
        }
        ("kill", JobKind::Workflow) => {
            html! { p { "Its running actions are killed, with their YARN applications. It can be rerun afterwards." } }
        }
        ("kill", _) => {
            html! {
                p { "Every slot that has not ended is killed, with its running actions, and no more slots are made." }
            }
        }
        ("change", _) => change_fields(visit, &job),
        ("rerun", _) => rerun_fields(visit, &job),
        _ => return Err(Trouble::no_such("order", order)),
    };
    let (verb, suits) = (marks::sentence(order), suits(order, &job));
    let status = ("Status", marks::badge(Status::Job(job.status())));
    Ok(Question {
        title: format!("{verb} the {} {}?", lists::names(kind).1, job.name),
        body: html! {
            (marks::facts([status].into_iter().chain(job::identity(&job))))
            @if suits { (effect) } @else { p { "That cannot be done while it is " (job.status().name()) "." } }
        },
        verb: suits.then_some(verb),
        is_destructive: order == "kill",
        back: Link::job(id),
    })
}

/// Each with its name in the API, its label and its value now.
fn changeable(visit: &Visit, job: &api::Job) -> Vec<(&'static str, &'static str, String)> {
    let time = |time: Option<i64>| time.map(|time| visit.clock.bare(time, "%Y-%m-%dT%H:%M")).unwrap_or_default();
    match &job.detail {
        Some(Detail::Coordinator(api::Coordinator { schedule: Some(schedule), .. })) => vec![
            ("endtime", "End time", time(Some(schedule.end_time))),
            ("pausetime", "Pause time", time(schedule.pause_time)),
            ("concurrency", "Concurrency", schedule.concurrency.to_string()),
        ],
        Some(Detail::Bundle(state)) => {
            vec![("endtime", "End time", String::new()), ("pausetime", "Pause time", time(state.pause_time))]
        }
        _ => Vec::new(),
    }
}

fn change_fields(visit: &Visit, job: &api::Job) -> Markup {
    html! {
        div.filters {
            @for (name, label, value) in changeable(visit, job) {
                label {
                    (label)
                    input type=(if name == "concurrency" { "number" } else { "datetime-local" }) name=(name)
                        value=(value);
                }
                input type="hidden" name={ "old-" (name) } value=(value);
            }
        }
        input type="hidden" name="zone" value=(visit.clock.name);
        p {
            "Times are in " (visit.clock.name)
            ". Slots at or after a new end or pause time are removed, unless one has started. "
            "An empty pause time lifts the pause, and a concurrency of -1 means no limit."
        }
    }
}

/// Only what the user edited, so that a change that someone else has made since is not undone.
fn changes(visit: &Visit, job: &api::Job, form: &Params) -> Shown<String> {
    // Another tab may have switched the zone since the form was shown.
    let (clock, mut terms) = (crate::console::clock::Clock::new(form.get("zone")), Vec::new());
    for (name, label, _) in changeable(visit, job) {
        let Some(text) = form.get(name).filter(|text| Some(*text) != form.get(&format!("old-{name}"))) else {
            continue;
        };
        let value = match name {
            "pausetime" if text.is_empty() => Some(String::new()),
            "concurrency" => text.trim().parse::<i32>().ok().map(|number| number.to_string()),
            _ => clock.read(text).map(|time| visit.settings.processing_zone.format(Timestamp::from_millis(time))),
        };
        terms.push(format!(
            "{name}={}",
            value.ok_or_else(|| Trouble::unfit(format!("{label} is not filled in rightly.")))?
        ));
    }
    if terms.is_empty() { Err(Trouble::unfit("Nothing was changed in the form.")) } else { Ok(terms.join(";")) }
}

/// The list of an earlier rerun stays with the job, which then cannot be rerun from its failed nodes.
fn has_skip_list(job: &api::Job) -> bool {
    job.properties.iter().any(|property| property.name == names::RERUN_SKIP_NODES)
}

fn rerun_fields(visit: &Visit, job: &api::Job) -> Markup {
    let can_go_on = job.status() != JobStatus::Succeeded && !has_skip_list(job);
    html! {
        fieldset {
            legend { "Run again" }
            @if can_go_on { (radio("nodes", "failed", true, "From the nodes that failed")) }
            (radio("nodes", "all", !can_go_on, "From the start"))
        }
        p { "Its definition is read again, and nothing is deleted beyond what its own actions delete." }
        @if !visit.user.is_empty() && visit.user != job.user {
            p { "It then belongs to you, " (visit.user) ", and runs as you." }
        }
    }
}

fn rerun_properties(job: &api::Job, form: &Params) -> Vec<Property> {
    let only_failed = form.get("nodes") == Some("failed");
    let mut properties =
        vec![Property::new(names::RERUN_FAIL_NODES, only_failed.to_string()), Property::new(names::USER, &job.user)];
    if has_skip_list(job) {
        // An empty value would not replace it.
        properties.push(Property::new(names::RERUN_SKIP_NODES, ","));
    }
    properties
}

pub(super) async fn obey(visit: &Visit, order: &str, id: &str, form: &Params) -> Shown<Link> {
    let operation = match order {
        "start" => Operation::Start(request::Start {}),
        "resume" => Operation::Resume(request::Resume {}),
        "suspend" => Operation::Suspend(request::Suspend {}),
        "kill" => Operation::Kill(request::Kill { scope: None }),
        "change" => Operation::Change(request::Change { value: changes(visit, &read(visit, id).await?, form)? }),
        "rerun" => Operation::Rerun(request::Rerun { properties: rerun_properties(&read(visit, id).await?, form) }),
        other => return Err(Trouble::no_such("order", other)),
    };
    control(visit, id, operation, form).await?;
    Ok(Link::job(id))
}
