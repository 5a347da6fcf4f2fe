//! How the masters and workers are, and what about them needs an operator.

use std::time::Duration;

use howdah_proto::api::{self, jobs_server::Jobs, overview::Worker};
use howdah_proto::cluster::{DescribeRequest, Master, cluster_server::Cluster, master::Role};
use howdah_proto::model::SystemMode;
use maud::{Markup, html};
use tonic::Request;

use super::clock::Clock;
use super::link::Link;
use super::{Shown, Visit, marks};

/// A master that has been cut off takes seconds to give up on, which the front page must not wait for.
const GLANCE_WAIT: Duration = Duration::from_millis(200);

pub struct Health {
    /// Without a role, if they were not asked.
    pub masters: Vec<Master>,
    pub overview: api::Overview,
}

impl Health {
    /// Only an admin may have the masters asked. That needs no majority, and so works when nothing else does.
    pub async fn of(visit: &Visit) -> Shown<Self> {
        if !visit.jobs.is_admin() {
            return Self::as_recorded(visit).await;
        }
        let description = visit.jobs.describe(Request::new(DescribeRequest {})).await?.into_inner();
        Ok(Self { masters: description.masters, overview: description.overview.unwrap_or_default() })
    }

    pub async fn at_a_glance(visit: &Visit) -> Shown<Self> {
        match tokio::time::timeout(GLANCE_WAIT, Self::of(visit)).await {
            Ok(health) => health,
            Err(_) => Self::as_recorded(visit).await,
        }
    }

    async fn as_recorded(visit: &Visit) -> Shown<Self> {
        let status = visit.jobs.get_status(Request::new(api::GetStatusRequest {})).await?.into_inner();
        let overview = visit.jobs.get_overview(Request::new(Default::default())).await?.into_inner();
        let role = |id| if status.leader_id == Some(id) { Role::Leader } else { Role::Unspecified };
        let master = |(id, address): (&u64, &String)| Master {
            id: *id,
            address: address.clone(),
            role: role(*id).into(),
            ..Default::default()
        };
        let mut masters: Vec<_> = status.masters.iter().map(master).collect();
        masters.sort_by_key(|master| master.id);
        Ok(Self { masters, overview })
    }

    fn ready_workers(&self) -> impl Iterator<Item = &Worker> {
        self.overview.workers.iter().filter(|it| it.silent_since.is_none() && !it.draining && it.trouble.is_empty())
    }

    fn problems(&self, clock: &Clock) -> Vec<Markup> {
        let overview = &self.overview;
        let mut problems = Vec::new();
        if self.masters.iter().all(|master| master.role() != Role::Leader) {
            problems.push(html! { "There is no leader, so nothing is being scheduled." });
        }
        if overview.hold.is_some() {
            problems.push(html! {
                "The cluster was restored from a backup, and schedules nothing until "
                code { "howdah cluster release" }
                ". "
                (marks::counted(overview.undecided_items, "item")) " must be run or skipped first."
            });
        }
        if overview.mode() != SystemMode::Normal {
            problems.push(html! { "The cluster is in " (overview.mode().name()) ", and refuses changes." });
        }
        if self.ready_workers().next().is_none() {
            problems.push(html! { "No worker takes new actions." });
        }
        if overview.stranded_attempts > 0 {
            let count = marks::counted(overview.stranded_attempts, "attempt");
            problems.push(html! { "Stranded on silent workers, to be retried or failed: " (count) "." });
        }
        let lost = self.masters.iter().filter(|master| master.role() == Role::Unreachable);
        problems.extend(lost.map(|master| html! { "Master " (master.id) " is unreachable." }));
        for worker in &overview.workers {
            let silence = worker.silent_since.filter(|_| !worker.draining);
            problems.extend(
                silence.map(|since| html! { "The worker " (worker.name) " went silent " (clock.relative(since)) "." }),
            );
            problems.extend(
                (!worker.trouble.is_empty()).then(|| html! { "The worker " (worker.name) ": " (worker.trouble) }),
            );
        }
        problems
    }

    pub fn alarms(&self, clock: &Clock) -> Markup {
        let problems = self.problems(clock);
        html! {
            @if !problems.is_empty() {
                div #alarms .callout.tone-bad { ul.plain { @for it in problems { li { (it) } } } }
            }
        }
    }

    pub fn tile(&self, clock: &Clock) -> Markup {
        let answering = self.masters.iter().filter(|it| matches!(it.role(), Role::Leader | Role::Follower)).count();
        let were_asked = self.masters.iter().all(|master| master.role() != Role::Unspecified);
        let (used, slots) = self.ready_workers().fold((0, 0), |(used, all), it| (used + it.slots_used, all + it.slots));
        let (look, word) = match (self.problems(clock).is_empty(), were_asked) {
            (false, _) => (marks::BAD, "The cluster needs attention"),
            (true, true) => (marks::GOOD, "The cluster is healthy"),
            (true, false) => (marks::GOOD, "The cluster has a leader"),
        };
        html! {
            a.tile.wide.(look.tone) href=(Link::view("cluster")) {
                b { span aria-hidden="true" { (look.sign) " " } (word) } " "
                span {
                    @if were_asked { (answering) " of " } (marks::counted(self.masters.len(), "master")) ", "
                    (marks::counted(self.ready_workers().count(), "worker")) ", " (used) " of " (slots)
                    " slots in use, "
                    (marks::grouped(self.overview.queued_attempts)) " queued"
                }
            }
        }
    }
}
