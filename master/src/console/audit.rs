//! Who did what.

use howdah_proto::access::{AuditEntry, ReadAuditRequest, access_server::Access};
use maud::{Markup, html};
use tonic::Request;

use super::clock::Clock;
use super::frame::{Pace, Page};
use super::link::Link;
use super::{Shown, Visit, lists, marks};

const PAGE_ENTRIES: u32 = 100;

pub async fn page(visit: &Visit) -> Shown {
    let body = if visit.is_authenticated() {
        trail(visit).await?
    } else {
        html! { p.empty {
            "This cluster authenticates nobody, so it keeps no audit trail: " code { "howdah cluster init" }
            " sets up one that does. Each job's log says what was done to that job."
        } }
    };
    Ok(Page::new("Audit trail", Pace::Slow, html! { h1 { "Audit trail" } (body) }).within("audit"))
}

async fn trail(visit: &Visit) -> Shown<Markup> {
    let before = visit.number("before")?;
    let (user, subject) = (visit.text("user"), visit.text("subject"));
    let request = ReadAuditRequest { before: before.unwrap_or(0), limit: PAGE_ENTRIES, user, subject };
    let entries = visit.jobs.read_audit(Request::new(request)).await?.into_inner().entries;
    let pages = [
        ("Newest", before.map(|_| visit.link().with("before", ""))),
        ("Older", entries.get(PAGE_ENTRIES as usize - 1).map(|last| visit.link().with("before", last.sequence))),
    ];
    let rows = html! { @for entry in &entries { (row(entry, &visit.clock)) } };
    Ok(html! {
        form.filters role="search" aria-label="Audit trail" {
            (Link::view("audit").hidden_fields())
            label { "User" input name="user" value=(visit.text("user")); }
            label { "Job or other subject" input name="subject" value=(visit.text("subject")); }
            button { "Filter" }
        }
        @if entries.is_empty() {
            p.empty { "No entry matches." }
        } @else {
            (marks::table("Audit trail", &["Time", "User", "Action", "Subject", "Outcome", "Login"], rows))
        }
        (marks::pager("Newest first", pages))
    })
}

fn row(entry: &AuditEntry, clock: &Clock) -> Markup {
    html! {
        tr id={ "entry-" (entry.sequence) } {
            td { (clock.second(entry.time)) }
            td { (entry.user) @if !entry.proxy.is_empty() { div.muted { "through " (entry.proxy) } } }
            td.short { (entry.action) }
            td.short {
                @if lists::is_id(&entry.subject) {
                    a href=(Link::job(&entry.subject)) { (entry.subject) }
                } @else {
                    (entry.subject)
                }
            }
            td { @if entry.denied { (marks::BAD.badge("Denied")) } @else { (marks::GOOD.badge("Allowed")) } }
            td { (entry.method) " from " (entry.address) }
        }
    }
}
