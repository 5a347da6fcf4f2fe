//! What every page has around it.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use howdah_proto::api::{self, jobs_server::Jobs};
use maud::{DOCTYPE, Markup, html};
use tonic::Request;

use super::assets;
use super::link::Link;
use super::visit::Visit;

const SECTIONS: [(&str, &str); 7] = [
    ("now", "Now"),
    ("workflows", "Workflows"),
    ("coordinators", "Coordinators"),
    ("bundles", "Bundles"),
    ("slas", "SLAs"),
    ("cluster", "Cluster"),
    ("audit", "Audit"),
];

/// How often the script asks for a page again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Still,
    /// For what has ended, and changes only if someone reruns it.
    Slow,
    Live,
}

impl Pace {
    pub fn until_ended(has_ended: bool) -> Self {
        if has_ended { Self::Slow } else { Self::Live }
    }

    fn pause_ms(self) -> Option<u32> {
        match self {
            Self::Still => None,
            Self::Slow => Some(3000),
            Self::Live => Some(1000),
        }
    }
}

pub struct Page {
    pub title: String,
    /// The `view` that the menu marks.
    pub section: &'static str,
    pub pace: Pace,
    pub status: StatusCode,
    pub body: Markup,
}

impl Page {
    pub fn new(title: impl Into<String>, pace: Pace, body: Markup) -> Self {
        Self { title: title.into(), section: "", pace, status: StatusCode::OK, body }
    }

    pub fn within(self, section: &'static str) -> Self {
        Self { section, ..self }
    }
}

pub async fn around(visit: &Visit, page: Page) -> Response {
    let status = visit.jobs.get_status(Request::new(api::GetStatusRequest {})).await;
    let cluster = status.map(tonic::Response::into_inner).unwrap_or_default();
    let whole = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · Howdah" }
                link rel="icon" href=(assets::link("icon.svg"));
                link rel="stylesheet" href=(assets::link("console.css"));
                script type="module" src=(assets::link("console.js")) {}
            }
            body {
                (menu(visit, page.section))
                (banner(visit, &cluster))
                main #main tabindex="-1" data-pause-ms=[page.pace.pause_ms()] { (page.body) }
                footer #footer {
                    span { "Howdah " (cluster.version) ", master " (cluster.master_id) }
                    span {
                        @match cluster.leader_id { Some(id) => { "The leader is master " (id) }, None => "No leader" }
                    }
                    span { "As of " (visit.clock.second(visit.clock.now)) }
                    @if !visit.user.is_empty() { span { "You are " (visit.user) } }
                }
            }
        }
    };
    (page.status, Html(whole.into_string())).into_response()
}

fn menu(visit: &Visit, section: &str) -> Markup {
    let is_offered = |view: &str| view != "audit" || visit.jobs.is_admin();
    html! {
        header.top {
            a.skip href="#main" { "Skip to the content" }
            a.brand href=(Link::home()) { img src=(assets::link("icon.svg")) alt="" width="22" height="22"; "Howdah" }
            nav aria-label="Views" {
                @for (view, label) in SECTIONS.into_iter().filter(|(view, _)| is_offered(view)) {
                    a href=(if view == "now" { Link::home() } else { Link::view(view) })
                        aria-current=[(view == section).then_some("page")] { (label) }
                }
            }
            form role="search" aria-label="All jobs" {
                (Link::view("search").hidden_fields())
                input #search type="search" name="find" placeholder="Job name or id" aria-label="Find a job"
                    aria-keyshortcuts="/" required;
            }
            button #zone type="button" data-zone=(visit.clock.name) title="Switch between UTC and this browser's zone" {
                "Times in " (visit.clock.name)
            }
            a.button href=(Link::view("submit")) { "Submit a job" }
        }
    }
}

/// The script shows it while the page cannot be refreshed.
fn banner(visit: &Visit, cluster: &api::ClusterStatus) -> Markup {
    let mut others: Vec<_> = cluster.masters.iter().filter(|(id, _)| **id != cluster.master_id).collect();
    others.sort();
    html! {
        div role="status" .banner {
            p #reconnecting hidden {
                strong { "Reconnecting. " }
                "The cluster is not answering, and may be choosing a new leader. This page is not up to date."
                @if !others.is_empty() { " Try" }
                @for (id, address) in others { " " a href={ "//" (address) "/" (visit.link()) } { "master " (id) } }
            }
            p #logged-out hidden { strong { "Your login has ended. " } "Reload this page to log in again." }
        }
    }
}
