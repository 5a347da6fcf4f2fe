//! Lists of workflows, coordinators and bundles, and the search across them.

use howdah_common::id::{JobId, JobKind};
use howdah_engine::views::{Run, Status};
use howdah_proto::api::{self, job::Detail};
use howdah_proto::model::JobStatus;
use maud::{Markup, html};

use super::clock::{Clock, span};
use super::frame::{Pace, Page};
use super::link::Link;
use super::trouble::Trouble;
use super::{Shown, Visit, coordinator, marks};

const PAGE_JOBS: u32 = 50;
const FOUND_JOBS_PER_KIND: u32 = 10;
/// Each with the filter's own spelling.
const AGES: [(&str, &str); 4] = [
    ("-1h", "In the last hour"),
    ("-1d", "In the last day"),
    ("-7d", "In the last week"),
    ("-30d", "In the last 30 days"),
];

/// Its `view`, and its noun.
pub fn names(kind: JobKind) -> (&'static str, &'static str) {
    match kind {
        JobKind::Workflow => ("workflows", "workflow"),
        JobKind::Coordinator => ("coordinators", "coordinator"),
        JobKind::Bundle => ("bundles", "bundle"),
    }
}

pub async fn page(visit: &Visit, kind: JobKind) -> Shown {
    let ((view, noun), skip) = (names(kind), visit.number("skip")?.unwrap_or(0));
    let (list, runs) = read(visit, kind, skip, PAGE_JOBS).await?;
    let end = u64::from(skip) + list.jobs.len() as u64;
    let newer = (skip > 0).then(|| visit.link().with("skip", skip.saturating_sub(PAGE_JOBS)));
    let older = (end < list.total).then(|| visit.link().with("skip", end));
    let summary = format!("{} to {} of {}", u64::from(skip) + 1, end, marks::counted(list.total, noun));
    let body = html! {
        h1 { (marks::sentence(view)) }
        (filters(visit, kind))
        @if list.jobs.is_empty() {
            p.empty {
                "No " (noun) " matches. "
                a href=(Link::view(view)) { "Show all" }
                " or "
                a href=(Link::view("submit")) { "submit one" }
                "."
            }
        } @else {
            (table(kind, &list.jobs, &runs, &visit.clock))
            (marks::pager(summary, [("Newer", newer), ("Older", older)]))
        }
    };
    // Rows that moved by themselves on a later page would lose the reader's place.
    Ok(Page::new(marks::sentence(view), if skip == 0 { Pace::Slow } else { Pace::Still }, body).within(view))
}

/// Whether it looks like the id of a job, a slot or a node.
pub fn is_id(text: &str) -> bool {
    let job = JobId::split(text).0;
    job.as_str().starts_with(|it: char| it.is_ascii_digit())
        && ["-W", "-C", "-B"].iter().any(|end| job.as_str().ends_with(end))
}

pub async fn search(visit: &Visit) -> Shown {
    let mut found = Vec::new();
    for kind in [JobKind::Coordinator, JobKind::Bundle, JobKind::Workflow] {
        found.push((kind, read(visit, kind, 0, FOUND_JOBS_PER_KIND).await?));
    }
    found.retain(|(_, (list, _))| list.total > 0);
    let body = html! {
        h1 { "Jobs with “" (visit.text("find")) "”" }
        @if found.is_empty() { p.empty { "No job has that in its name or owner. Capitals count." } }
        @for (kind, (list, runs)) in &found {
            @let (view, noun) = names(*kind);
            h2 { a href=(Link::view(view).with("find", visit.text("find"))) { (marks::counted(list.total, noun)) } }
            (table(*kind, &list.jobs, runs, &visit.clock))
        }
    };
    Ok(Page::new("Search", Pace::Still, body))
}

async fn read(visit: &Visit, kind: JobKind, skip: u32, limit: u32) -> Shown<(api::JobList, Vec<Vec<Run>>)> {
    let mut terms = Vec::new();
    for (param, name) in [("find", "text"), ("user", "user"), ("status", "status"), ("since", "startcreatedtime")] {
        match visit.param(param) {
            Some(value) if value.contains([';', '=']) => return Err(Trouble::unfit("A search cannot hold ; or =.")),
            value => terms.extend(value.map(|value| format!("{name}={value}"))),
        }
    }
    let (kind, filter) = (howdah_engine::stored_kind(kind).into(), terms.join(";"));
    let request = api::ListJobsRequest { kind, filter, skip, limit, ..Default::default() };
    let view = move |records: howdah_engine::views::Reading| {
        let list = records.list(&request)?;
        let runs = records.recent_runs(&list.jobs)?;
        Ok((list, runs))
    };
    visit.look(None, view).await
}

fn filters(visit: &Visit, kind: JobKind) -> Markup {
    let last = if kind == JobKind::Workflow { JobStatus::Failed } else { JobStatus::Ignored };
    let statuses = (1..=i32::from(last)).filter_map(|number| JobStatus::try_from(number).ok()).map(JobStatus::name);
    html! {
        form.filters role="search" aria-label="This list" {
            (Link::view(names(kind).0).hidden_fields())
            label { "Name" input type="search" name="find" value=(visit.text("find")); }
            label { "Owner" input name="user" value=(visit.text("user")); }
            label { "Status" select name="status" {
                option value="" { "Any" }
                @for name in statuses { option selected[visit.param("status") == Some(name)] { (name) } }
            } }
            label { "Submitted" select name="since" {
                option value="" { "At any time" }
                @for (age, label) in AGES { option value=(age) selected[visit.param("since") == Some(age)] { (label) } }
            } }
            button { "Filter" }
        }
    }
}

pub fn table(kind: JobKind, jobs: &[api::Job], runs: &[Vec<Run>], clock: &Clock) -> Markup {
    let own = match kind {
        JobKind::Workflow => ["Submitted", "Duration"],
        JobKind::Coordinator => ["Schedule", "Next slot"],
        JobKind::Bundle => ["Submitted", "Changed"],
    };
    let rows = html! {
        @for (job, runs) in jobs.iter().zip(runs) {
            tr #(job.id) {
                td.lead {
                    a.name href=(Link::job(&job.id)) { (job.name) }
                    @if let Some(slot) = JobId::split(&job.parent_id).1 { span.muted { " for slot " (slot) } }
                    div.id { (job.id) }
                }
                td { (marks::badge(Status::Job(job.status()))) }
                td { (marks::run_bars(runs, clock)) }
                td { (job.user) }
                @match &job.detail {
                    Some(Detail::Coordinator(state)) => {
                        td { @if let Some(schedule) = &state.schedule { (coordinator::frequency(schedule)) } }
                        td data-label="Next" {
                            @if let Some(time) = coordinator::next_time(job, state) { (clock.minute(time)) }
                        }
                    }
                    Some(Detail::Workflow(_)) => {
                        td { (clock.second(job.created_time)) }
                        td.number {
                            @if let Some(start) = job.start_time { (span(job.end_time.unwrap_or(clock.now) - start)) }
                        }
                    }
                    _ => {
                        td { (clock.second(job.created_time)) }
                        td data-label="Changed" { (clock.relative(job.modified_time)) }
                    }
                }
            }
        }
    };
    marks::table(&marks::sentence(names(kind).0), &["Name", "Status", "Recent runs", "Owner", own[0], own[1]], rows)
}
