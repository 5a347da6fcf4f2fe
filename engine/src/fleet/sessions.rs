//! Workers that come and go, and how one catches up on what it missed.

use std::collections::HashSet;

use howdah_proto::worker::leader_message::Message;
use howdah_proto::{HEARTBEAT_MS, record, worker};

use super::Fleet;
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, WORKERS};
use crate::turn::{Outcome, Turn};
use crate::version::{FLEET_VERSION, cluster_version};

pub fn join(turn: &mut Turn, fleet: &mut Fleet, session: SessionId, hello: &worker::Hello) -> Outcome {
    let member = fleet.members.entry(hello.worker_id.clone()).or_default();
    if let Some(older) = member.session.replace(session) {
        fleet.sessions.remove(&older);
    }
    fleet.sessions.insert(session, hello.worker_id.clone());
    member.record = record::Worker {
        id: hello.worker_id.clone(),
        name: hello.name.clone(),
        slots: hello.slots,
        labels: hello.labels.clone(),
        action_types: hello.action_types.clone(),
        assignment_version: hello.assignment_version,
        ..Default::default()
    };
    WORKERS.put(turn.records, &hello.worker_id, &member.record);

    let kill = |id: &String| Message::Kill(worker::Kill { attempt_id: id.clone() });
    let mut orders = vec![Message::Welcome(worker::Welcome { heartbeat_ms: HEARTBEAT_MS, ..Default::default() })];
    orders.extend(hello.attempt_ids.iter().filter(|id| !member.held.contains_key(*id)).map(kill));
    let listed: HashSet<&String> = hello.attempt_ids.iter().collect();
    for id in member.held.keys().cloned().collect::<Vec<_>>() {
        let Some(attempt) = ATTEMPTS.get(turn.records, &id)? else { continue };
        match (listed.contains(&id), attempt.unwanted) {
            (true, true) => orders.push(kill(&id)),
            (true, false) => {}
            (false, false) => orders.extend(attempt.assignment.map(Message::Assignment)),
            // It never arrived, and now it never will.
            (false, true) => {
                ATTEMPTS.delete(turn.records, &id);
                member.release(&id);
            }
        }
    }
    turn.out.effects.extend(orders.into_iter().map(|order| Effect::Tell(session, Box::new(order))));
    Ok(())
}

/// Its attempts stay with it: silence says nothing about whether they run.
pub fn leave(turn: &mut Turn, fleet: &mut Fleet, session: SessionId) -> Outcome {
    if let Some(member) = fleet.sessions.remove(&session).and_then(|id| fleet.members.get_mut(&id)) {
        member.session = None;
        member.record.silent_since = Some(turn.now.millis());
        WORKERS.put(turn.records, &member.record.id, &member.record);
    }
    Ok(())
}

pub fn note_condition(turn: &mut Turn, fleet: &mut Fleet, session: SessionId, said: &worker::Condition) -> Outcome {
    if let Some(member) = fleet.sessions.get(&session).and_then(|id| fleet.members.get_mut(id))
        && cluster_version(turn.records)? >= FLEET_VERSION
    {
        member.record.trouble.clone_from(&said.trouble);
        WORKERS.put(turn.records, &member.record.id, &member.record);
    }
    Ok(())
}
