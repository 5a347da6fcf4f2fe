//! What an operator can do to workers and to stranded attempts.

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_proto::api::{AdministerReply, administer_request::Selection};
use howdah_proto::record;

use super::attempts::{Verdict, conclude};
use super::index::Member;
use super::sessions::store;
use crate::agenda::Task;
use crate::messages::{Rejection, RejectionKind};
use crate::records::ATTEMPTS;
use crate::selection::{self, MAX_SUBJECTS_PER_REQUEST};
use crate::turn::{Outcome, Turn};

/// By id, or by name. Of several with that name, the only one that is `meant`.
fn find<'a>(turn: &Turn<'a>, name: &str, meant: impl Fn(&Member) -> bool) -> Result<&'a Member, Rejection> {
    let (members, shown) = (&turn.fleet.members, excerpt(name));
    let mut found: Vec<_> = members.values().filter(|member| member.record.name == name).collect();
    if found.iter().any(|member| meant(member)) {
        found.retain(|member| meant(member));
    }
    match (members.get(name), &found[..]) {
        (Some(member), _) | (None, &[member]) => Ok(member),
        (None, []) => {
            let problem = Diagnostic::error(Code::E0303, format!("no worker has the name or id \"{shown}\""))
                .with_remedy("`howdah cluster status` lists the workers")
                .suggesting(name, members.values().map(|member| member.record.name.as_str()));
            Err(Rejection { kind: RejectionKind::NotFound, problems: problem.into() })
        }
        (None, _) => {
            let ids: Vec<_> = found.iter().map(|member| member.record.id.as_str()).collect();
            let message = format!("{} workers are named \"{shown}\"", ids.len());
            Err(Rejection::invalid(Code::E0303, message).advising(format!("give one of the ids {}", ids.join(", "))))
        }
    }
}

fn changed(turn: &mut Turn, record: record::Worker) -> AdministerReply {
    let subjects = vec![record.id.clone()];
    turn.wake(Task::Grace { worker: record.id.clone() });
    store(turn, record);
    AdministerReply { subjects, has_more: false, ..Default::default() }
}

pub fn set_draining(turn: &mut Turn, name: &str, is_draining: bool) -> Outcome<AdministerReply> {
    let member = find(turn, name, |it| if is_draining { !it.sessions.is_empty() } else { it.record.is_draining })?;
    // A forgotten worker's record is about to go, and would take the drain with it.
    let is_retired = member.record.is_retired && !is_draining;
    Ok(changed(turn, record::Worker { is_draining, is_retired, ..member.record.clone() }))
}

/// Ends a silent worker's grace period now. Its record goes with its last attempt.
pub fn forget(turn: &mut Turn, name: &str) -> Outcome<AdministerReply> {
    let member = find(turn, name, |member| member.sessions.is_empty())?;
    if !member.sessions.is_empty() {
        let connected = Rejection::wrong_state(Code::E0303, format!("the worker {} is connected", member.record.name));
        return Err(connected.advising("drain it and stop it first").into());
    }
    Ok(changed(turn, record::Worker { is_retired: true, grace_end: Some(turn.now.millis()), ..member.record.clone() }))
}

pub fn settle_stranded(turn: &mut Turn, chosen: &Selection, verdict: Verdict, cause: &str) -> Outcome<AdministerReply> {
    let mut stranded = Vec::new();
    for id in turn.fleet.members.values().filter(|it| it.sessions.is_empty()).flat_map(|it| it.held.keys()) {
        let attempt = ATTEMPTS.get(turn.records, id)?.filter(|attempt| attempt.stranded_since.is_some());
        let assignment = attempt.and_then(|attempt| attempt.assignment);
        stranded.extend(assignment.map(|it| [it.attempt_id, format!("{}@{}", it.job_id, it.node), it.job_id]));
    }
    let names = selection::names(chosen)?;
    let is_known = |name: &str| stranded.iter().flatten().any(|known| known == name);
    selection::check_known(chosen, is_known, "no stranded attempt", "`howdah cluster stranded` lists them")?;
    stranded.retain(|known| chosen.all || known.iter().any(|name| names.contains(name.as_str())));
    let has_more = stranded.len() > MAX_SUBJECTS_PER_REQUEST;
    let subjects: Vec<_> = stranded.into_iter().take(MAX_SUBJECTS_PER_REQUEST).map(|[id, ..]| id).collect();
    subjects.iter().try_for_each(|id| conclude(turn, id, verdict, cause))?;
    Ok(AdministerReply { subjects, has_more, ..Default::default() })
}
