//! A workflow's page. A slot's page shows the same below its own heading.

use howdah_common::workflow::Definition;
use howdah_engine::Rejection;
use howdah_engine::views::{Cause, Reading, Relative, Status, Verdict, ViewError, is_action};
use howdah_proto::api::{self, job::Detail};
use howdah_proto::model::NodeStatus;
use maud::{Markup, html};

use super::clock::{Clock, span};
use super::frame::{Pace, Page};
use super::link::Link;
use super::{Shown, Visit, job, marks, node, timeline};
use crate::graph::Progress;

const CAUSE_LINES: usize = 10;

pub struct Run {
    job: api::Job,
    ancestors: Vec<Relative>,
    children: Vec<Relative>,
    cause: Option<Cause>,
    sla: Option<(Verdict, api::Sla)>,
}

/// `node` is from an id such as `JOB@NODE`.
pub async fn page(visit: &Visit, id: &str, node: Option<&str>) -> Shown {
    let run = Run::read(visit, id).await?;
    let (shown, pace) = run.body(visit, visit.param("node").or(node)).await?;
    let body = html! {
        (job::own_heading(&run.job, &run.ancestors))
        (marks::facts(run.facts(&visit.clock).into_iter().chain(job::identity(&run.job))))
        (shown)
    };
    Ok(Page::new(&run.job.name, pace, body).within("workflows"))
}

impl Run {
    pub async fn read(visit: &Visit, id: &str) -> Shown<Self> {
        let owned = id.to_owned();
        let read = move |records: Reading| {
            let (job, cause, sla) = (job::read(&records, &owned)?, records.cause(&owned)?, records.sla(&owned)?);
            Ok(Self { job, cause, sla, ancestors: records.ancestors(&owned)?, children: records.children(&owned)? })
        };
        visit.look(Some(id), read).await
    }

    fn state(&self) -> (u32, &[api::Node]) {
        match &self.job.detail {
            Some(Detail::Workflow(state)) => (state.run, &state.nodes),
            _ => (0, &[]),
        }
    }

    pub fn facts(&self, clock: &Clock) -> [(&'static str, Markup); 5] {
        let (job, reruns) = (&self.job, self.state().0);
        [
            ("Started", html! { @if let Some(time) = job.start_time { (clock.second(time)) } }),
            (
                "Duration",
                html! { @if let Some(start) = job.start_time { (span(job.end_time.unwrap_or(clock.now) - start)) } },
            ),
            ("Reruns", html! { @if reruns > 0 { (reruns) } }),
            job::sla(self.sla.as_ref(), clock),
            (
                "Sub-workflows",
                html! {
                    @for child in &self.children {
                        div { a href=(Link::job(&child.id)) { (child.name) } " " (marks::badge(child.status)) }
                    }
                },
            ),
        ]
    }

    pub async fn body(&self, visit: &Visit, chosen: Option<&str>) -> Shown<(Markup, Pace)> {
        let (nodes, mut pace) = (self.state().1, Pace::until_ended(self.job.status().has_ended()));
        let tab = match visit.param("tab") {
            Some("timeline") => timeline::table(visit, nodes)?,
            Some(tab) => job::shared_tab(visit, &self.job, tab).await?,
            None => {
                let name = chosen.or_else(|| self.node_of_note());
                let panel = match name {
                    Some(name) => {
                        node::panel(visit, name, nodes.iter().find(|node| node.name == name), &mut pace).await?
                    }
                    None => Markup::default(),
                };
                html! { (self.graph(visit, name).await?) (panel) }
            }
        };
        let body = html! {
            (job::reason(Status::Job(self.job.status()), &self.job.reason, &visit.clock))
            @if let Some(cause) = &self.cause { (self.failure(visit, cause)) }
            (job::tabs(visit, &[("", "Graph"), ("timeline", "Timeline")]))
            (tab)
        };
        Ok((body, pace))
    }

    /// The one to show unless another is chosen: what failed, or what runs, or what ran last.
    fn node_of_note(&self) -> Option<&str> {
        let actions = || self.state().1.iter().filter(|node| is_action(&node.r#type));
        let blamed = self.cause.as_ref().filter(|cause| cause.workflow_id == self.job.id && !cause.node.is_empty());
        let has_failed = |node: &&api::Node| matches!(node.status(), NodeStatus::Error | NodeStatus::Failed);
        let other = || {
            let failed = actions().filter(|_| self.cause.is_some()).rfind(has_failed);
            failed.or_else(|| actions().find(|node| !node.status().has_ended())).or_else(|| actions().next_back())
        };
        blamed.map(|cause| cause.node.as_str()).or_else(|| Some(&other()?.name))
    }

    fn failure(&self, visit: &Visit, cause: &Cause) -> Markup {
        let is_own = cause.workflow_id == self.job.id;
        let whole = if is_own { visit.link().keeping(&["job"]) } else { Link::job(&cause.workflow_id) };
        let lines: Vec<_> = cause.stderr_tail.trim_end().lines().collect();
        let last_lines = lines[lines.len().saturating_sub(CAUSE_LINES)..].join("\n");
        html! {
            section #cause .callout.tone-bad {
                h2 {
                    @if cause.node.is_empty() { "It was stopped" } @else { "It failed at " (cause.node) }
                    @if !is_own { ", in " a href=(Link::job(&cause.workflow_id)) { "a sub-workflow" } }
                }
                p { (cause.message) }
                @if !lines.is_empty() {
                    (marks::listing("The last lines of stderr", last_lines))
                    p { a href=(whole.node(&cause.node).with("stream", "stderr")) { "All of its stderr" } }
                }
            }
        }
    }

    async fn graph(&self, visit: &Visit, selected: Option<&str>) -> Shown<Markup> {
        let (id, selected) = (self.job.id.clone(), selected.map(str::to_owned));
        let (here, show_kill) = (visit.link().keeping(&["job", "errors"]), visit.param("errors").is_some());
        let switch = visit.link().with("errors", if show_kill { "" } else { "all" });
        let (drawings, (run, nodes)) = (visit.drawings.clone(), self.state());
        let progress = Progress::of(nodes);
        let draw = move |records: Reading| {
            let parse = || -> Result<_, ViewError> {
                Ok(Definition::parse_stored(&id, &records.graph(&id)?.0).map_err(Rejection::from)?)
            };
            let (outline, link) = (drawings.outline(&id, run, parse)?, |name: &str| here.node(name).to_string());
            let outline = Result::as_ref(&outline).map_err(Clone::clone);
            Ok(outline.and_then(|outline| drawings.markup(outline, &progress, show_kill, selected.as_deref(), &link)))
        };
        Ok(match visit.look(Some(&self.job.id), draw).await? {
            Ok(drawing) => html! {
                div.drawing {
                    div #graph .scroll { (drawing) }
                    p.muted {
                        a href=(switch) {
                            @if show_kill { "Hide" } @else { "Show" } " the error paths that were not taken"
                        }
                    }
                }
            },
            Err(problem) => {
                html! { p.empty { (marks::sentence(&problem.message)) ". The timeline lists every node." } }
            }
        })
    }
}
