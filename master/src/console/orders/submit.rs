//! Submits a job from its `job.properties`, after a dry run.

use howdah_common::{names, properties};
use howdah_proto::api::{self, jobs_server::Jobs, submit_request::Mode};
use howdah_proto::model::Property;
use maud::html;
use tonic::Request;

use super::{Outcome, request_id, request_id_of};
use crate::console::frame::{Pace, Page};
use crate::console::link::Link;
use crate::console::trouble::Trouble;
use crate::console::{Shown, Visit, marks};
use crate::rest::Params;

const EXAMPLE: &str = "nameNode=hdfs://namenode:8020\noozie.wf.application.path=${nameNode}/apps/daily-load";

/// The text may hold passwords, so no reply repeats it. The script keeps it in the form between the two steps.
pub fn page(visit: &Visit) -> Page {
    let body = html! {
        form.card.question method="post" {
            h1 { "Submit a job" }
            noscript { p.callout.tone-wait { "This form needs JavaScript." } }
            label.field {
                "job.properties"
                textarea name="properties" rows="14" required spellcheck="false" autocomplete="off"
                    placeholder=(EXAMPLE) {}
            }
            p.muted { "It names one workflow, coordinator or bundle, at a path that the masters can read." }
            @if visit.user.is_empty() {
                label.field { "Owner, unless user.name is among the properties" input name="owner"; }
            }
            div.buttons { button.primary name="step" value="check" { "Check" } }
            div #outcome role="alert" {}
        }
    };
    Page::new("Submit a job", Pace::Still, body)
}

pub(super) async fn obey(visit: &Visit, form: &Params) -> Shown<Outcome> {
    let (mut given, _) = properties::read("job.properties", form.require("properties")?.as_bytes())?;
    if let Some(owner) = form.filled("owner").filter(|_| !given.contains(names::USER)) {
        given.set(names::USER, owner.trim());
    }
    let (mode, id) = match form.require("step")? {
        "check" => (Mode::DryRun, String::new()),
        "start" => (Mode::Start, request_id_of(form)),
        "submit" => (Mode::Submit, request_id_of(form)),
        other => return Err(Trouble::no_such("step", other)),
    };
    let properties = given.iter().map(|(name, value)| Property::new(name, value)).collect();
    let request = api::SubmitRequest {
        request_id: id,
        user: visit.user.clone(),
        properties,
        mode: mode.into(),
        ..Default::default()
    };
    let reply = visit.jobs.submit(Request::new(request)).await?.into_inner();
    if mode != Mode::DryRun {
        return Ok(Outcome::Done(Link::job(&reply.job_id)));
    }
    let is_coordinator = given.contains(names::COORDINATOR_APP_PATH);
    Ok(Outcome::Report(html! {
        div.callout.tone-good {
            p {
                strong { "It can be submitted. " }
                @if is_coordinator { "A coordinator starts at once, with any slots that are past due." }
            }
            @for warning in &reply.warnings { p { (warning) } }
            @if reply.dry_run != "OK" {
                details { summary { "What it resolves to" } (marks::listing("Dry run", &reply.dry_run)) }
            }
        }
        (request_id())
        div.buttons {
            button.primary name="step" value="start" { "Submit and start" }
            @if !is_coordinator { button name="step" value="submit" { "Submit without starting" } }
        }
    }))
}
