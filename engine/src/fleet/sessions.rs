//! Workers that come and go, and how one catches up on what it missed.

use std::collections::BTreeSet;

use howdah_proto::worker::leader_message::Message;
use howdah_proto::{HEARTBEAT_MS, record, worker};

use super::attempts::{kill_order, remove};
use super::grace;
use super::index::News;
use crate::agenda::Task;
use crate::hold;
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, WORKERS};
use crate::turn::{Outcome, Turn};

pub fn store(turn: &mut Turn, record: record::Worker) {
    WORKERS.put(turn.records, &record.id, &record);
    turn.out.news.push(News::Stored(record));
}

fn with(record: record::Worker, said: &worker::Hello) -> record::Worker {
    record::Worker { memory_mb: said.memory_mb, release: said.release.clone(), trouble: said.trouble.clone(), ..record }
}

/// Stores what a connected worker says of itself in this session.
fn believe(turn: &mut Turn, session: SessionId, said: worker::Hello) -> record::Worker {
    let record = record::Worker {
        id: said.worker_id.clone(),
        name: said.name.clone(),
        slots: said.slots,
        labels: said.labels.clone(),
        action_types: said.action_types.clone(),
        assignment_version: said.assignment_version,
        is_draining: turn.fleet.member(&said.worker_id).is_some_and(|member| member.record.is_draining),
        ..Default::default()
    };
    let record = if turn.fleet.has_risen { with(record, &said) } else { record };
    store(turn, record.clone());
    turn.out.news.push(News::Said(session, said));
    record
}

pub fn join(turn: &mut Turn, session: SessionId, hello: &worker::Hello) -> Outcome {
    let (fleet, worker) = (turn.fleet, &hello.worker_id);
    let member = fleet.member(worker);
    let record = believe(turn, session, worker::Hello { attempt_ids: Vec::new(), ..hello.clone() });
    turn.out.news.push(News::Opened(session, worker.clone()));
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
    let Some(member) = turn.fleet.member_of(session) else { return };
    let other = member.sessions.iter().rfind(|open| **open != session);
    if let Some((other, said)) = other.and_then(|other| turn.fleet.sessions.get_key_value(other)) {
        // This one's `Hello` may have come late, and have overwritten newer words that the worker will not repeat.
        believe(turn, *other, said.clone());
    } else {
        let record = record::Worker { silent_since: Some(turn.now.millis()), ..member.record.clone() };
        if turn.fleet.has_risen { grace::begin(turn, record) } else { store(turn, record) }
    }
}

pub fn note_condition(turn: &mut Turn, session: SessionId, condition: &worker::Condition) {
    if let Some(said) = turn.fleet.sessions.get(&session) {
        believe(turn, session, worker::Hello { trouble: condition.trouble.clone(), ..said.clone() });
    }
}

/// Stores what version 1 could not.
pub fn rise(turn: &mut Turn) {
    turn.out.news.push(News::Risen);
    for member in turn.fleet.members.values() {
        let record = with(member.record.clone(), &member.said);
        if member.sessions.is_empty() { grace::begin(turn, record) } else { store(turn, record) }
    }
}
