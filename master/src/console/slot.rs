//! A slot's page: what it waits for, and its workflow once it has one.

use std::time::Duration;

use axum::http::StatusCode;
use howdah_engine::views::{Producer, Reading, Relative, Status, Wants};
use howdah_proto::api::{self, job::Detail, jobs_server::Jobs};
use howdah_proto::model::SlotStatus;
use maud::{Markup, html};
use tonic::Request;

use super::clock::Clock;
use super::frame::{Pace, Page};
use super::link::Link;
use super::run::Run;
use super::trouble::Trouble;
use super::{Shown, Visit, job, marks, orders};

/// Only the leader knows when it last looked, and the page is of use without that.
const CHECK_TIME_WAIT: Duration = Duration::from_millis(500);
const MAX_OUTPUTS_SHOWN: usize = 5;

pub async fn page(visit: &Visit, id: &str) -> Shown {
    let owned = id.to_owned();
    let read = move |records: Reading| {
        let job = job::read(&records, &owned)?;
        Ok((records.ancestors(&job.id)?, records.sla(&owned)?, job))
    };
    let (mut ancestors, sla, coordinator) = visit.look(Some(id), read).await?;
    let Some(Detail::Coordinator(state)) = &coordinator.detail else { return Err(Trouble::no_such("slot", id)) };
    let slot = state.slots.first().ok_or_else(|| Trouble::no_such("slot", id))?;
    let (status, clock) = (Status::Slot(slot.status()), &visit.clock);
    let (name, own_status) = (coordinator.name.clone(), Status::Job(coordinator.status()));
    ancestors.push(Relative { id: coordinator.id.clone(), name, status: own_status, slot: None });

    let run = match Run::read(visit, &slot.workflow_id).await {
        Err(trouble) if trouble.status == StatusCode::NOT_FOUND => None,
        run => Some(run?),
    };
    let (shown_run, run_pace) = match &run {
        Some(run) => run.body(visit, visit.param("node")).await?,
        None => (Markup::default(), Pace::Slow),
    };
    let slots_made: u64 = state.counts.iter().map(|count| count.slots).sum();
    let neighbour = |number| (1..=slots_made).contains(&number).then(|| Link::slot(&coordinator.id, number));
    let steps = [("‹ Earlier slot", neighbour(slot.number - 1)), ("Later slot ›", neighbour(slot.number + 1))];
    let buttons = html! {
        @for (label, link) in steps {
            @if let Some(link) = link { a.step href=(link) { (label) } }
        }
        (orders::slots::buttons(&coordinator.id, slot))
    };
    let title = format!("{}, slot {}", coordinator.name, slot.number);
    let own = [
        ("Nominal time", clock.minute(slot.nominal_time)),
        job::sla(sla.as_ref(), clock),
        ("Id", marks::code(&slot.id)),
        (
            "Workflow",
            html! { @if run.is_some() { a href=(Link::job(&slot.workflow_id)) { code { (slot.workflow_id) } } } },
        ),
        (
            "Earlier runs",
            html! {
                @for (id, number) in slot.earlier_workflow_ids.iter().zip(1..) {
                    a href=(Link::job(id)) { "Run " (number) } " "
                }
            },
        ),
        ("Writes", outputs(&slot.outputs)),
    ];
    let fault = format!("{} {}", slot.error_code, slot.error_message);
    let lacks_input = matches!(slot.status(), SlotStatus::Waiting | SlotStatus::Timedout) && !slot.missing.is_empty();
    let body = html! {
        (job::heading(&ancestors, &title, status, buttons))
        (marks::facts(own.into_iter().chain(run.iter().flat_map(|run| run.facts(clock)))))
        @if run.is_none() {
            (job::reason(status, &marks::sentence(&slot.reason), clock))
            (job::reason(status, &marks::sentence(fault.trim()), clock))
            @if !slot.workflow_id.is_empty() { p.empty { "Its workflow, " (slot.workflow_id) ", has been purged, or ran in Oozie." } }
        }
        @if lacks_input { (missing(visit, &coordinator.id, slot).await?) }
        (shown_run)
    };
    let pace =
        if run_pace == Pace::Still { run_pace } else { run_pace.max(Pace::until_ended(slot.status().has_ended())) };
    Ok(Page::new(title, pace, body).within("coordinators"))
}

fn outputs(uris: &[String]) -> Markup {
    html! {
        @for uri in uris.iter().take(MAX_OUTPUTS_SHOWN) { div { code { (uri) } } }
        @if uris.len() > MAX_OUTPUTS_SHOWN { "and " (uris.len() - MAX_OUTPUTS_SHOWN) " more" }
    }
}

/// What one of a coordinator's slots lacks, for the coordinator's page.
pub async fn waiting(visit: &Visit, coordinator: &str, number: u64) -> Shown<Markup> {
    let id = format!("{coordinator}@{number}");
    match visit.look(Some(coordinator), move |records| job::read(&records, &id)).await?.detail {
        Some(Detail::Coordinator(api::Coordinator { slots, .. })) if slots.iter().any(|it| !it.missing.is_empty()) => {
            missing(visit, coordinator, &slots[0]).await
        }
        _ => Ok(Markup::default()),
    }
}

async fn missing(visit: &Visit, coordinator: &str, slot: &api::Slot) -> Shown<Markup> {
    let (id, number, clock) = (coordinator.to_owned(), slot.number, &visit.clock);
    let request = api::GetInputCheckRequest { user: visit.user.clone(), slot_id: slot.id.clone() };
    let check = tokio::time::timeout(CHECK_TIME_WAIT, visit.jobs.get_input_check(Request::new(request)));
    let (wants, check) = tokio::join!(visit.look(Some(coordinator), move |it| it.wants(&id, number)), check);
    let (Wants { first, total }, check) = (wants?, check.ok().and_then(Result::ok).map(tonic::Response::into_inner));
    let verb = if slot.status() == SlotStatus::Waiting { " waits for" } else { " gave up waiting for" };
    Ok(html! {
        section #missing .card {
            h2 {
                @if visit.param("job") == Some(&slot.id) { "It" }
                @else { a href=(Link::job(&slot.id)) { "Slot " (number) } }
                (verb)
            }
            ul.wants {
                @for want in &first {
                    li {
                        code { (want.path) } " " span.muted { "(data-in " (want.input) ")" }
                        div { (producer(want.producer.as_ref(), clock)) }
                    }
                }
                @if total > first.len() { li { "And " (marks::counted(total - first.len(), "more path")) "." } }
                @for input in &slot.missing {
                    @for expression in &input.expressions {
                        li {
                            "Enough instances for "
                            code { (expression) }
                            " "
                            span.muted { "(data-in " (input.input) ")" }
                        }
                    }
                }
            }
            @if let Some(api::InputCheck { last_time: Some(last), next_time }) = check {
                p.muted {
                    "Last checked " (clock.relative(last)) ", at " (clock.second(last)) "."
                    @if let Some(next) = next_time.filter(|next| *next > clock.now) {
                        " The next check is " (clock.relative(next)) "."
                    }
                }
            } @else if slot.status() == SlotStatus::Waiting {
                p.muted { "The leader has not checked it yet." }
            }
        }
    })
}

fn producer(producer: Option<&Producer>, clock: &Clock) -> Markup {
    let Some(Producer { coordinator, number, nominal_time, status }) = producer else {
        return html! { span.muted { "No coordinator that you can see here writes it." } };
    };
    html! {
        "It should come from "
        @match status {
            Some(status) => {
                a href=(Link::slot(&coordinator.id, *number)) { (coordinator.name) ", slot " (number) }
                " (" (clock.minute(*nominal_time)) "), which is " (marks::badge(Status::Slot(*status)))
            }
            None => {
                a href=(Link::job(&coordinator.id)) { (coordinator.name) } ", slot " (number)
                " (" (clock.minute(*nominal_time)) "). That slot does not exist, and the coordinator is "
                (marks::badge(coordinator.status))
            }
        }
    }
}
