//! Orders about some slots of a coordinator.

use howdah_engine::views::{Preview, Reading, SlotOrder, Status};
use howdah_proto::api::control_request::{self as request, Operation};
use howdah_proto::api::{self, scope::By};
use howdah_proto::model::SlotStatus;
use maud::{Markup, html};

use super::{Question, control, radio};
use crate::console::link::Link;
use crate::console::trouble::Trouble;
use crate::console::{Shown, Visit, job, marks};
use crate::rest::Params;

const ORDERS: [(&str, SlotOrder); 3] =
    [("rerun", SlotOrder::Rerun), ("ignore", SlotOrder::Ignore), ("kill", SlotOrder::Kill)];
const MAX_SLOTS_LISTED: usize = 100;
const MAX_PATHS_LISTED: usize = 1000;

fn named(order: &str) -> Shown<SlotOrder> {
    ORDERS.into_iter().find(|it| it.0 == order).map(|it| it.1).ok_or_else(|| Trouble::no_such("order", order))
}

pub fn buttons(coordinator: &str, slot: &api::Slot) -> Markup {
    html! {
        @for (name, _) in ORDERS.into_iter().filter(|(_, order)| order.suits(slot.status(), true)) {
            a.button href=(Link::job(coordinator).with("ask", name).with("slots", slot.number)) {
                (marks::sentence(name)) "…"
            }
        }
    }
}

async fn preview(
    visit: &Visit,
    id: &str,
    scope: &str,
    only: Option<SlotStatus>,
    order: SlotOrder,
) -> Shown<(api::Job, Preview)> {
    let (owned, scope) = (id.to_owned(), scope.to_owned());
    let read = move |it: Reading| Ok((job::read(&it, &owned)?, it.preview(&owned, &scope, only, order)?));
    visit.look(Some(id), read).await
}

fn back(id: &str, scope: &str) -> Link {
    scope.parse().map_or_else(|_| Link::job(id), |number| Link::slot(id, number))
}

pub(super) async fn ask(visit: &Visit, name: &str, id: &str, scope: &str) -> Shown<Question> {
    let order = named(name)?;
    let (job, preview) = preview(visit, id, scope, visit.choice("status", SlotStatus::from_name)?, order).await?;
    let what = match &preview.slots[..] {
        [only] => format!("slot {}", only.number),
        slots => marks::counted(slots.len(), "slot"),
    };
    let (effect, condition) = match order {
        SlotOrder::Rerun => (
            rerun_fields(&preview),
            "Only a slot that has ended is rerun, and a skipped one only if it is named alone.",
        ),
        SlotOrder::Kill => (
            html! { p { "Running actions are killed, with their YARN applications." } },
            "Only a slot that has not ended is killed.",
        ),
        SlotOrder::Ignore => (
            html! { p { "An ignored slot no longer counts as a failure, and can still be rerun." } },
            "Only a slot that has failed, timed out or been killed is ignored.",
        ),
    };
    let rows = html! {
        @for slot in preview.slots.iter().take(MAX_SLOTS_LISTED) {
            tr {
                td { (slot.number) }
                td { (visit.clock.minute(slot.nominal_time)) }
                td { (marks::badge(Status::Slot(slot.status()))) }
            }
        }
    };
    let body = html! {
        @if preview.slots.is_empty() {
            p { "There is nothing to " (name) " here. " (condition) }
        } @else {
            // The order goes to the slots that were shown, and not to others that the range takes in by then.
            input type="hidden" name="numbers" value=(preview.numbers());
            div.short-list { (marks::table("Slots", &["Slot", "Nominal time", "Status"], rows)) }
            @if preview.slots.len() > MAX_SLOTS_LISTED { p { "In all: " code { (preview.numbers()) } } }
            @if preview.unsuited > 0 {
                p.muted { "Left alone: " (marks::counted(preview.unsuited, "slot")) ". " (condition) }
            }
            (effect)
        }
    };
    let verb = format!("{} {what}", marks::sentence(name));
    Ok(Question {
        title: format!("{verb} of {}?", job.name),
        body,
        verb: (!preview.slots.is_empty()).then_some(verb),
        is_destructive: order == SlotOrder::Kill || !preview.deleted.is_empty(),
        back: back(id, scope),
    })
}

fn rerun_fields(preview: &Preview) -> Markup {
    let paths = |label: &str, paths: &[String]| {
        html! {
            p {
                (label) " " (marks::counted(paths.len(), "path"))
                @if paths.len() > MAX_PATHS_LISTED { ", of which these are the first" }
                @if paths.is_empty() { "." } @else { ":" }
            }
            @if !paths.is_empty() {
                div.short-list { (marks::listing(label, paths[..paths.len().min(MAX_PATHS_LISTED)].join("\n"))) }
            }
        }
    };
    html! {
        fieldset {
            legend { "Run again" }
            (radio("how", "clean", true, "From the start, after deleting the outputs"))
            (radio("how", "keep", false, "From the start, and keep the outputs"))
            (radio("how", "failed", false, "From the nodes that failed, and keep the outputs"))
            label.choice {
                input type="checkbox" name="refresh" value="true";
                span { "Refresh: use the present definition, and look for the inputs again" }
            }
        }
        div #deleted .callout.tone-wait {
            (paths("This deletes", &preview.deleted))
            @if preview.deleted_on_refresh != preview.deleted {
                (paths("With Refresh it instead deletes", &preview.deleted_on_refresh))
            }
        }
    }
}

pub(super) async fn obey(visit: &Visit, name: &str, (id, asked): (&str, &str), form: &Params) -> Shown<Link> {
    let (order, mut numbers) = (named(name)?, form.require("numbers")?.to_owned());
    // A kill by number would also mark a slot KILLED that has succeeded since it was shown.
    if order == SlotOrder::Kill {
        numbers = preview(visit, id, &numbers, None, order).await?.1.numbers();
        if numbers.is_empty() {
            return Ok(back(id, asked));
        }
    }
    let (scope, how) = (Some(api::Scope { by: Some(By::Numbers(numbers)) }), form.get("how"));
    let operation = match order {
        SlotOrder::Kill => Operation::Kill(request::Kill { scope }),
        SlotOrder::Ignore => Operation::Ignore(request::Ignore { scope }),
        SlotOrder::Rerun => Operation::RerunSlots(request::RerunSlots {
            scope,
            coordinators: Vec::new(),
            refresh: form.flag("refresh") == Some(true),
            keep_outputs: how != Some("clean"),
            failed_nodes: how == Some("failed"),
        }),
    };
    control(visit, id, operation, form).await?;
    Ok(back(id, asked))
}
