//! Workers that come and go, and how one catches up on what it missed.

use std::collections::BTreeSet;

use howdah_proto::worker::leader_message::Message;
use howdah_proto::{HEARTBEAT_MS, record, worker};

use super::attempts::{kill_order, remove};
use super::grace;
use super::index::{News, Said};
use crate::agenda::Task;
use crate::hold;
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, WORKERS};
use crate::turn::{Outcome, Turn};

pub fn store(turn: &mut Turn, record: record::Worker) {
    WORKERS.put(turn.records, &record.id, &record);
    turn.out.news.push(News::Stored(record));
}

fn with(record: record::Worker, said: &Said) -> record::Worker {
    let Said { memory_mb, release, trouble } = said.clone();
    record::Worker { memory_mb, release, trouble, ..record }
}

pub fn join(turn: &mut Turn, session: SessionId, hello: &worker::Hello) -> Outcome {
    let (fleet, worker, said) = (turn.fleet, &hello.worker_id, Said::from(hello));
    let member = fleet.member(worker);
    let record = record::Worker {
        id: worker.clone(),
        name: hello.name.clone(),
        slots: hello.slots,
        labels: hello.labels.clone(),
        action_types: hello.action_types.clone(),
        assignment_version: hello.assignment_version,
        is_draining: member.is_some_and(|member| member.record.is_draining),
        ..Default::default()
    };
    let record = if fleet.has_risen { with(record, &said) } else { record };
    store(turn, record.clone());
    turn.out.news.extend([News::Opened(session, worker.clone()), News::Said(worker.clone(), said)]);
    let welcome = Message::Welcome(worker::Welcome { heartbeat_ms: HEARTBEAT_MS, ..Default::default() });
    turn.out.effects.push(Effect::Tell(session, Box::new(welcome)));

    let listed: BTreeSet<&String> = hello.attempt_ids.iter().collect();
    for id in listed.iter().filter(|id| member.is_none_or(|member| !member.held.contains_key(**id))) {
        if !hold::lets_live(turn, &record, id)? {
            turn.out.orders.push((worker.clone(), kill_order(id)));
        }
    }
    for id in member.iter().flat_map(|member| member.held.keys()) {
        catch_up(turn, &record, id, listed.contains(id))?;
    }
    // The record of a wiped worker goes once another has its name.
    let namesakes = fleet.members.values().filter(|it| it.record.name == hello.name && it.sessions.is_empty());
    namesakes.for_each(|namesake| turn.wake(Task::Grace { worker: namesake.record.id.clone() }));
    Ok(())
}

fn catch_up(turn: &mut Turn, worker: &record::Worker, id: &str, is_listed: bool) -> Outcome {
    let Some(mut attempt) = ATTEMPTS.get(turn.records, id)? else { return Ok(()) };
    if attempt.stranded_since.is_some() {
        grace::reclaim(turn, &mut attempt, worker)?;
    }
    if attempt.unwanted {
        // Even if it is not listed: this `Hello` may have been overtaken by a later session's.
        turn.out.orders.push((worker.id.clone(), kill_order(id)));
        if !is_listed {
            remove(turn, id, &attempt);
        }
    } else if !is_listed {
        turn.out.orders.extend(attempt.assignment.map(|it| (worker.id.clone(), Message::Assignment(it))));
    }
    Ok(())
}

/// Its attempts stay with it: silence says nothing about whether they run.
pub fn leave(turn: &mut Turn, session: SessionId) {
    turn.out.news.push(News::Closed(session));
    if let Some(member) = turn.fleet.member_of(session).filter(|member| member.sessions == [session]) {
        let record = record::Worker { silent_since: Some(turn.now.millis()), ..member.record.clone() };
        if turn.fleet.has_risen { grace::begin(turn, record) } else { store(turn, record) }
    }
}

pub fn note_condition(turn: &mut Turn, session: SessionId, condition: &worker::Condition) {
    let Some(member) = turn.fleet.member_of(session) else { return };
    let said = Said { trouble: condition.trouble.clone(), ..member.said.clone() };
    if turn.fleet.has_risen {
        store(turn, with(member.record.clone(), &said));
    }
    turn.out.news.push(News::Said(member.record.id.clone(), said));
}

/// Stores what version 1 could not.
pub fn rise(turn: &mut Turn) {
    turn.out.news.push(News::Risen);
    for member in turn.fleet.members.values() {
        let record = with(member.record.clone(), &member.said);
        if member.sessions.is_empty() { grace::begin(turn, record) } else { store(turn, record) }
    }
}
