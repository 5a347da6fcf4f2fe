//! A coordinator's page.

use howdah_engine::views::{Grid, Reading, Status, Until};
use howdah_proto::api::{self, job::Detail};
use howdah_proto::model::{Schedule, SlotStatus};
use maud::{Markup, Render, html};

use super::clock::{Clock, span};
use super::frame::{Pace, Page};
use super::link::Link;
use super::trouble::Trouble;
use super::{Shown, Visit, grid, job, marks, slot};

pub async fn page(visit: &Visit, id: &str) -> Shown {
    let owned = id.to_owned();
    let (job, ancestors) = visit.look(Some(id), move |it| Ok((job::read(&it, &owned)?, it.ancestors(&owned)?))).await?;
    let Some(Detail::Coordinator(state @ api::Coordinator { schedule: Some(schedule), .. })) = &job.detail else {
        return Err(Trouble::no_such("coordinator", id));
    };
    let clock = &visit.clock;
    let limit = |number: i32, text: String| if number < 0 { "No limit".render() } else { text.render() };
    let own = [
        ("Schedule", html! { (frequency(schedule)) ", " (schedule.time_zone) }),
        ("From", clock.minute(schedule.start_time)),
        ("Until", clock.minute(schedule.end_time)),
        ("Paused from", schedule.pause_time.map(|time| clock.minute(time)).unwrap_or_default()),
        (
            "Concurrency",
            html! {
                (limit(schedule.concurrency, schedule.concurrency.to_string())) ", " (schedule.execution().name())
            },
        ),
        ("Timeout", limit(schedule.timeout_minutes, span(i64::from(schedule.timeout_minutes) * 60_000))),
    ];
    let body = html! {
        (job::own_heading(&job, &ancestors))
        (marks::facts(own.into_iter().chain(job::identity(&job))))
        (job::reason(Status::Job(job.status()), &job.reason, clock))
        (job::tabs(visit, &[("", "Slots")]))
        @match visit.param("tab") {
            Some(tab) => (job::shared_tab(visit, &job, tab).await?),
            None => (slots(visit, id, state).await?),
        }
    };
    Ok(Page::new(&job.name, Pace::until_ended(job.status().has_ended()), body).within("coordinators"))
}

pub fn frequency(schedule: &Schedule) -> Markup {
    let unit = schedule.time_unit.to_lowercase();
    let every = |count: u64, unit: &str| match count {
        1 => html! { "Every " (unit) },
        _ => html! { "Every " (marks::counted(count, unit)) },
    };
    match schedule.frequency.parse::<u64>() {
        Ok(minutes) if unit == "minute" && minutes % 60 == 0 => every(minutes / 60, "hour"),
        Ok(count) => every(count, &unit),
        Err(_) => marks::code(&schedule.frequency),
    }
}

/// Of the first slot that it has yet to make, if it will.
pub fn next_time(job: &api::Job, state: &api::Coordinator) -> Option<i64> {
    let schedule = state.schedule.as_ref().filter(|_| !job.status().has_ended())?;
    Some(state.next_slot_time.unwrap_or(schedule.start_time)).filter(|time| *time < schedule.end_time)
}

async fn slots(visit: &Visit, id: &str, state: &api::Coordinator) -> Shown<Markup> {
    let (only, owned) = (visit.choice("status", SlotStatus::from_name)?, id.to_owned());
    let until = match visit.param("until") {
        None => Until::Newest,
        Some(text) => {
            let time = || visit.clock.read(text).map(Until::Time);
            let unfit = || Trouble::unfit("Give a slot's number, or a time such as 2024-01-31 or 2024-01-31 12:00.");
            text.parse().ok().map(Until::Slot).or_else(time).ok_or_else(unfit)?
        }
    };
    let grid = visit.look(Some(id), move |records: Reading| records.grid(&owned, until, only)).await?;
    let here = visit.link().keeping(&["job", "status"]);
    let shown = match &grid.columns[..] {
        [first, .., last] => format!("Slots {} to {}", first.slot.number, last.slot.number),
        _ => String::new(),
    };
    let pages = [
        ("Earlier", grid.earlier.map(|number| here.with("until", number))),
        ("Later", grid.later.map(|number| here.with("until", number))),
        ("Newest", (until != Until::Newest).then(|| here.clone())),
    ];
    Ok(html! {
        div.toolbar {
            (counts(id, state, only))
            form.inline {
                (here.hidden_fields())
                label { "Go to " input name="until" size="16" placeholder="Slot or YYYY-MM-DD" required; }
            }
        }
        @if grid.columns.is_empty() {
            p.empty { "There are no slots here." }
        } @else {
            (grid::form(id, &grid, only, &visit.clock))
        }
        (marks::pager(shown, pages))
        div.columns {
            @if let Some(number) = grid.first_waiting { (slot::waiting(visit, id, number).await?) }
            @if !grid.coming.is_empty() { (coming(&grid, &visit.clock)) }
        }
        @if !grid.columns.is_empty() { h2 { "These slots" } (table(&grid, &visit.clock)) }
    })
}

fn counts(id: &str, state: &api::Coordinator, only: Option<SlotStatus>) -> Markup {
    let total = state.counts.iter().map(|count| count.slots).sum();
    let all = (html! { "All " (marks::grouped(total)) }, Link::job(id), only.is_none());
    let each = state.counts.iter().filter(|count| count.slots > 0).map(|count| {
        let label = html! { (marks::badge(Status::Slot(count.status()))) " " (marks::grouped(count.slots)) };
        (label, Link::job(id).with("status", count.status()), only == Some(count.status()))
    });
    marks::choices("chips", "Slots by status", [all].into_iter().chain(each))
}

fn coming(grid: &Grid, clock: &Clock) -> Markup {
    html! {
        section #coming .card {
            h2 { "Coming slots" }
            ul.plain {
                @for (number, time) in &grid.coming {
                    li { "Slot " (number) ": " (clock.minute(*time)) " " span.muted { (clock.relative(*time)) } }
                }
            }
        }
    }
}

fn table(grid: &Grid, clock: &Clock) -> Markup {
    let rows = html! {
        @for column in grid.columns.iter().rev() {
            @let slot = &column.slot;
            tr #(slot.id) {
                td.short { a href=(Link::job(&slot.id)) { (slot.number) } }
                td { (clock.minute(slot.nominal_time)) }
                td { (marks::badge(Status::Slot(slot.status()))) }
                td.number { @if let Some(ms) = column.duration_ms { (span(ms)) } }
                td.prose { (clock.within(&slot.reason)) }
            }
        }
    };
    marks::table("These slots", &["Slot", "Nominal time", "Status", "Duration", "Why"], rows)
}
