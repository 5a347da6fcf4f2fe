//! Orders about workers and their stranded attempts.

use howdah_proto::api::administer_request::{Operation, Selection};
use howdah_proto::api::{self, jobs_server::Jobs};
use maud::html;
use tonic::Request;

use super::{Question, request_id_of};
use crate::console::link::Link;
use crate::console::trouble::Trouble;
use crate::console::{Shown, Visit, marks};
use crate::rest::Params;

pub(super) async fn ask(visit: &Visit, order: &str) -> Shown<Question> {
    let overview = visit.jobs.get_overview(Request::new(Default::default())).await?.into_inner();
    let (worker, attempt) = (visit.text("worker"), visit.text("attempt"));
    let worker = || {
        let found = overview.workers.iter().find(|it| it.id == worker || it.name == worker);
        found.map(|it| format!("the worker {}", it.name)).ok_or_else(|| Trouble::no_such("worker", &worker))
    };
    let attempt = || {
        let found = overview.stranded.iter().find(|it| it.attempt_id == attempt);
        found
            .map(|it| format!("{} of {}", it.node, it.job_id))
            .ok_or_else(|| Trouble::no_such("stranded attempt", &attempt))
    };
    let (subject, effect) = match order {
        "drain" => (worker()?, "It gets no new actions. Those that it is running go on to their end."),
        "undrain" => (worker()?, "It gets new actions again."),
        "retry" => (
            attempt()?,
            "It runs again on another worker. If its process is still alive on the silent one, the action runs twice: \
             make sure of that machine first.",
        ),
        "fail" => (
            attempt()?,
            "The action counts as failed, and is not run again. Its process may still be alive on the silent worker.",
        ),
        other => return Err(Trouble::no_such("order", other)),
    };
    let (verb, is_destructive) = (marks::sentence(order), matches!(order, "retry" | "fail"));
    let (title, body) = (format!("{verb} {subject}?"), html! { p { (effect) } });
    Ok(Question { title, body, verb: Some(verb), is_destructive, back: Link::view("cluster") })
}

pub(super) async fn obey(visit: &Visit, order: &str, form: &Params) -> Shown<Link> {
    let attempt = Selection { names: vec![visit.text("attempt")], ..Selection::default() };
    let operation = Some(match order {
        "drain" => Operation::Drain(visit.text("worker")),
        "undrain" => Operation::Undrain(visit.text("worker")),
        "retry" => Operation::Retry(attempt),
        "fail" => Operation::Fail(attempt),
        other => return Err(Trouble::no_such("order", other)),
    });
    let request = api::AdministerRequest { request_id: request_id_of(form), user: visit.user.clone(), operation };
    visit.jobs.administer(Request::new(request)).await?;
    Ok(Link::view("cluster"))
}
