//! An agent's sessions: it greets every master that claims to lead, and obeys the first that welcomes it.

use std::time::Duration;

use futures::future::select_ok;
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::worker::{Condition, Hello};
use tokio::sync::mpsc;

use super::agent::Agent;
use super::id_of;
use crate::master::{self, News, Order};
use crate::network::End;
use crate::tally::Step;
use crate::world::Place;

/// The real agent gives the last leader the first of these, and then all masters the second.
const WELCOME_LIMITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(5)];

pub(super) async fn run(agent: Agent) {
    let world = &agent.world;
    loop {
        for limit in WELCOME_LIMITS {
            world.dally(1..=300).await;
            while master::claimants(world).is_empty() {
                world.dally(100..=2000).await;
            }
            let greetings = master::claimants(world).into_iter().map(|master| Box::pin(open(&agent, master)));
            let greeted = world.within(limit, select_ok(greetings)).await;
            if let Some((leader, was_full)) = greeted.and_then(Result::ok).map(|(first, _)| first) {
                obey(&agent, leader, was_full).await;
                agent.attempts.stop_reporting();
                agent.note(format_args!("has no session"));
                break;
            }
        }
    }
}

fn trouble(is_disk_full: bool) -> String {
    if is_disk_full { "its disk is full" } else { "" }.to_owned()
}

/// Also gives what the `Hello` said of the disk.
async fn open(agent: &Agent, master: usize) -> Result<(End<News, Order>, bool), ()> {
    let (profile, is_full) = (&agent.machine().profile, *agent.machine().is_disk_full.borrow());
    let (mut leader, start) = (master::dial(&agent.world, agent.index, master), agent.world.runtime.now());
    leader.send(News::Hello(Hello {
        worker_id: id_of(agent.index, &agent.folder),
        name: Place::Worker(agent.index).to_string(),
        slots: profile.slots,
        labels: profile.labels.clone(),
        action_types: vec!["shell".to_owned(), "fs".to_owned()],
        assignment_version: ASSIGNMENT_VERSION,
        attempt_ids: agent.attempts.ids(),
        memory_mb: profile.memory_mb,
        trouble: trouble(is_full),
        ..Hello::default()
    }));
    let Some(Order::Welcome(_)) = leader.receive().await else { return Err(()) };
    agent.note(format_args!("is welcomed by {}", Place::Master(master)));
    agent.world.ledger.borrow_mut().note_welcome(id_of(agent.index, &agent.folder), start);
    Ok((leader, is_full))
}

async fn obey(agent: &Agent, mut leader: End<News, Order>, mut was_full: bool) {
    let ((outbox, mut reports), mut is_full) = (mpsc::unbounded_channel(), agent.machine().is_disk_full.subscribe());
    agent.attempts.report_to(outbox);
    loop {
        tokio::select! {
            biased;
            order = leader.receive() => match order {
                Some(order) => follow(agent, order),
                None => return,
            },
            Some(report) = reports.recv() => {
                report.message.into_iter().for_each(|news| leader.send(news));
                agent.reach(Step::Reported);
            }
            _ = is_full.wait_for(|is_full| *is_full != was_full) => {
                was_full = !was_full;
                leader.send(News::Condition(Condition { trouble: trouble(was_full) }));
            }
            () = agent.hello_outdated.notified() => return,
        }
    }
}

fn follow(agent: &Agent, order: Order) {
    match order {
        Order::Assignment(assignment) => {
            agent.note(format_args!("is assigned {}", assignment.attempt_id));
            agent.reach(Step::Assigned);
            howdah_custody::assign(agent, assignment).into_iter().for_each(|task| agent.spawn(task));
        }
        Order::Kill(kill) => {
            agent.note(format_args!("is told to kill {}", kill.attempt_id));
            agent.attempts.kill(&kill.attempt_id);
        }
        Order::Release(release) => {
            agent.note(format_args!("is released from {}", release.attempt_id));
            howdah_custody::release(agent, &release.attempt_id);
            agent.reach(Step::Released);
        }
        _ => {}
    }
}
