//! An agent's sessions: it greets every master that claims to lead, and obeys the first that welcomes it.

use std::pin::pin;
use std::time::Duration;

use futures::future::select_ok;
use howdah_common::names::SWEEP_TYPE;
use howdah_proto::worker::{Condition, Hello};
use howdah_proto::{ASSIGNMENT_VERSION, HEARTBEAT_MS};
use tokio::sync::mpsc;

use super::agent::Agent;
use super::id_of;
use crate::master::{self, News, Order};
use crate::network::End;
use crate::tally::{Step, Work};
use crate::world::Place;

/// The real agent gives the last leader the first of these, and then all masters the second.
const HEAD_START: Duration = Duration::from_millis(500);
const WELCOME_LIMIT: Duration = Duration::from_secs(5);
/// After this much silence it also greets the other masters, while its session stands.
const SUSPECT_SILENCE: Duration = Duration::from_millis(HEARTBEAT_MS as u64 * 3 / 2);

struct Session {
    master: usize,
    leader: End<News, Order>,
    /// What the leader last heard of the disk.
    was_full: bool,
}

pub(super) async fn run(agent: Agent) {
    let mut next = None;
    loop {
        let session = match next {
            Some(session) => session,
            None => find_leader(&agent).await,
        };
        next = obey(&agent, session).await;
        agent.attempts.stop_reporting();
        agent.note(format_args!("ends its session"));
        agent.world.dally(1..=300).await;
    }
}

async fn find_leader(agent: &Agent) -> Session {
    match race(agent, None, HEAD_START).await {
        Some(session) => session,
        None => keep_asking(agent, None).await,
    }
}

async fn keep_asking(agent: &Agent, silent: Option<usize>) -> Session {
    let world = &agent.world;
    loop {
        while master::claimants(world).iter().all(|master| Some(*master) == silent) {
            world.office_taken.notified().await;
        }
        world.dally(world.dice.pick(&[1..=300, 1..=2000])).await;
        if let Some(session) = race(agent, silent, WELCOME_LIMIT).await {
            return session;
        }
    }
}

async fn race(agent: &Agent, silent: Option<usize>, limit: Duration) -> Option<Session> {
    let masters = master::claimants(&agent.world).into_iter().filter(|master| Some(*master) != silent);
    let greetings = Vec::from_iter(masters.map(|master| Box::pin(open(agent, master))));
    if greetings.is_empty() {
        return None;
    }
    agent.world.within(limit, select_ok(greetings)).await?.ok().map(|(first, _)| first)
}

fn trouble(is_disk_full: bool) -> String {
    if is_disk_full { "its disk is full" } else { "" }.to_owned()
}

async fn open(agent: &Agent, master: usize) -> Result<Session, ()> {
    let (profile, is_full) = (&agent.machine().profile, *agent.machine().is_disk_full.borrow());
    let mut leader = master::dial(&agent.world, agent.index, master);
    let hadoop = ["map-reduce", SWEEP_TYPE].into_iter().filter(|_| profile.has_hadoop);
    leader.send(News::Hello(Hello {
        worker_id: id_of(agent.index, &agent.folder),
        name: Place::Worker(agent.index).to_string(),
        slots: profile.slots,
        labels: profile.labels.clone(),
        action_types: ["shell", "fs"].into_iter().chain(hadoop).map(str::to_owned).collect(),
        assignment_version: ASSIGNMENT_VERSION,
        attempt_ids: agent.attempts.ids(),
        memory_mb: profile.memory_mb,
        trouble: trouble(is_full),
        ..Hello::default()
    }));
    let Some(Order::Welcome(_)) = leader.receive().await else { return Err(()) };
    agent.note(format_args!("is welcomed by {}", Place::Master(master)));
    Ok(Session { master, leader, was_full: is_full })
}

/// Gives the session that replaces it, if one has.
async fn obey(agent: &Agent, Session { master, mut leader, mut was_full }: Session) -> Option<Session> {
    let ((outbox, mut reports), mut is_full) = (mpsc::unbounded_channel(), agent.machine().is_disk_full.subscribe());
    agent.attempts.report_to(outbox);
    loop {
        // Dropped at each order, which may outdate the attempts that its `Hello` has listed.
        let mut successor = pin!(async {
            agent.world.sleep(SUSPECT_SILENCE).await;
            keep_asking(agent, Some(master)).await
        });
        let order = loop {
            tokio::select! {
                biased;
                order = leader.receive() => break order?,
                session = &mut successor => {
                    agent.world.count(Work::Succession);
                    return Some(session);
                }
                Some(report) = reports.recv() => {
                    report.message.into_iter().for_each(|news| leader.send(news));
                    agent.reach(Step::Reported);
                }
                _ = is_full.wait_for(|is_full| *is_full != was_full) => {
                    was_full = !was_full;
                    leader.send(News::Condition(Condition { trouble: trouble(was_full) }));
                }
                () = agent.hello_outdated.notified() => return None,
            }
        };
        follow(agent, order);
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
