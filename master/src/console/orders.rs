//! What a user can have done. Each order has a page that says what it will do, whose form is posted to the same URL.

mod cluster;
pub mod jobs;
pub mod slots;
pub mod submit;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::Response;
use howdah_proto::api::{self, control_request::Operation, jobs_server::Jobs};
use maud::{Markup, html};

use super::frame::{self, Pace, Page};
use super::link::Link;
use super::trouble::Trouble;
use super::{Shown, Visit};
use crate::rest::{self, Params};

const MAX_FORM_BYTES: usize = 4 << 20;

/// A page that asks for confirmation.
struct Question {
    title: String,
    /// What will happen, and the form's fields.
    body: Markup,
    /// On the button. `None` if there is nothing to be done.
    verb: Option<String>,
    is_destructive: bool,
    back: Link,
}

enum Outcome {
    Done(Link),
    /// There is something to read before going on.
    Report(Markup),
}

pub async fn ask(visit: &Visit, order: &str) -> Shown {
    let Question { title, body, verb, is_destructive, back } = match (visit.param("job"), visit.param("slots")) {
        (Some(id), Some(scope)) => slots::ask(visit, order, id, scope).await?,
        (Some(id), None) => jobs::ask(visit, order, id).await?,
        (None, _) => cluster::ask(visit, order).await?,
    };
    let body = html! {
        form.card.question method="post" {
            h1 { (title) }
            (body)
            (request_id())
            div #outcome role="alert" {}
            div.buttons {
                @if let Some(verb) = verb { button.(if is_destructive { "danger" } else { "primary" }) { (verb) } }
                a.button href=(back) { "Cancel" }
            }
        }
    };
    Ok(Page::new(title, Pace::Still, body))
}

/// With it, a second press of the button does nothing more, also after a reply that was lost.
fn request_id() -> Markup {
    html! { input type="hidden" name="request_id" value=(uuid::Uuid::new_v4().to_string()); }
}

pub async fn carry_out(visit: &Visit, request: Request) -> Shown<Response> {
    let (status, report) = match obey(visit, request).await {
        Ok(Outcome::Done(link)) => return Ok(link.redirect()),
        Ok(Outcome::Report(report)) => (StatusCode::OK, report),
        Err(trouble) => {
            let lead = if trouble.is_passing() {
                "It may or may not have been done. It is safe to press again."
            } else {
                "That was refused."
            };
            (trouble.status, html! { div.callout.tone-bad { p { strong { (lead) } } pre { (trouble.message) } } })
        }
    };
    // The script moves this into the form, which keeps what was typed.
    let page =
        Page { status, ..Page::new("Outcome", Pace::Still, html! { h1 { "Outcome" } div #outcome { (report) } }) };
    Ok(frame::around(visit, page).await)
}

async fn obey(visit: &Visit, request: Request) -> Shown<Outcome> {
    // The gate has refused any origin but this server's. A post that names none could come from anywhere.
    if !request.headers().contains_key(header::ORIGIN) {
        let message = "The console takes orders only from its own pages. Programs use the REST API.".to_owned();
        return Err(Trouble { status: StatusCode::FORBIDDEN, message });
    }
    let form = Params::parse(&String::from_utf8_lossy(&rest::body(request, MAX_FORM_BYTES).await?));
    if visit.param("view") == Some("submit") {
        return submit::obey(visit, &form).await;
    }
    let order = visit.param("ask").unwrap_or_default();
    let back = match (visit.param("job"), visit.param("slots")) {
        (Some(id), Some(scope)) => slots::obey(visit, order, (id, scope), &form).await?,
        (Some(id), None) => jobs::obey(visit, order, id, &form).await?,
        (None, _) => cluster::obey(visit, order, &form).await?,
    };
    Ok(Outcome::Done(back))
}

fn request_id_of(form: &Params) -> String {
    form.get("request_id").unwrap_or_default().to_owned()
}

async fn control(visit: &Visit, id: &str, operation: Operation, form: &Params) -> Shown<()> {
    let (user, job_id, request_id) = (visit.user.clone(), id.to_owned(), request_id_of(form));
    let request = api::ControlRequest { request_id, user, job_id, operation: Some(operation) };
    visit.jobs.control(tonic::Request::new(request)).await?;
    Ok(())
}

fn radio(name: &str, value: &str, is_checked: bool, label: &str) -> Markup {
    html! { label.choice { input type="radio" name=(name) value=(value) checked[is_checked]; span { (label) } } }
}
