//! A bundle's page: its coordinators, and the datasets that link them.

use howdah_common::id::JobKind;
use howdah_engine::views::{DatasetUse, Reading, Relative, Status};
use howdah_proto::api::job::Detail;
use maud::{Markup, html};

use super::frame::{Pace, Page};
use super::link::Link;
use super::trouble::Trouble;
use super::{Shown, Visit, job, lists, marks};

pub async fn page(visit: &Visit, id: &str) -> Shown {
    let owned = id.to_owned();
    let job = visit.look(Some(id), move |records| job::read(&records, &owned)).await?;
    let Some(Detail::Bundle(state)) = &job.detail else { return Err(Trouble::no_such("bundle", id)) };
    let (clock, members) = (&visit.clock, state.coordinators.clone());
    let tab = match visit.param("tab") {
        Some(tab) => job::shared_tab(visit, &job, tab).await?,
        None if members.is_empty() => html! { p.empty { "It has started no coordinators." } },
        None => {
            let read = move |records: Reading| {
                Ok((records.recent_runs(&members)?, records.datasets(members.iter().map(|it| it.id.as_str()))?))
            };
            let (runs, datasets) = visit.look(Some(id), read).await?;
            html! {
                (lists::table(JobKind::Coordinator, &state.coordinators, &runs, clock))
                @if !datasets.is_empty() { h2 { "Datasets" } (flow(&datasets)) }
            }
        }
    };
    let time = |time: Option<i64>| time.map(|time| clock.minute(time)).unwrap_or_default();
    let own = [
        ("Kick-off", time(state.kick_off_time)),
        ("Started", time(job.start_time)),
        ("Paused from", time(state.pause_time)),
    ];
    let body = html! {
        (job::own_heading(&job, &[]))
        (marks::facts(own.into_iter().chain(job::identity(&job))))
        (job::reason(Status::Job(job.status()), &job.reason.replace("; ", "\n"), clock))
        (job::tabs(visit, &[("", "Coordinators")]))
        (tab)
    };
    Ok(Page::new(&job.name, Pace::until_ended(job.status().has_ended()), body).within("bundles"))
}

fn flow(datasets: &[DatasetUse]) -> Markup {
    let named = |coordinators: &[Relative]| {
        html! {
            @for it in coordinators { div { a href=(Link::job(&it.id)) { (it.name) } } }
            @if coordinators.is_empty() { span.muted { "None in this bundle" } }
        }
    };
    let rows = html! {
        @for it in datasets {
            tr {
                td.short data-label="Written by" { (named(&it.writers)) }
                td.setting { (it.template) }
                td.short data-label="Read by" { (named(&it.readers)) }
            }
        }
    };
    marks::table("Datasets", &["Written by", "Dataset", "Read by"], rows)
}
