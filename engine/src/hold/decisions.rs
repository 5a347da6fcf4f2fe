//! An operator runs or skips the items in doubt, and then ends the hold.

use std::collections::{BTreeSet, HashMap};

use howdah_common::code::Code;
use howdah_proto::api::control_request::{Kill, Operation};
use howdah_proto::api::overview::item::Kind;
use howdah_proto::api::{AdministerReply, administer_request::Selection};
use howdah_proto::model::JobStatus;
use howdah_proto::record;
use howdah_proto::worker::outcome::Ending;

use super::items::{self, Entry};
use super::strays;
use crate::fleet::{self, Verdict};
use crate::messages::Rejection;
use crate::open::edit_any;
use crate::records::{CLUSTER, DOUBTS, STRAYS};
use crate::requests::Caller;
use crate::selection::{self, MAX_SUBJECTS_PER_REQUEST};
use crate::turn::{Outcome, Turn};
use crate::{bundle, coordinator, jobs, tasks, workflow};

fn undecided(turn: &mut Turn) -> Outcome<Vec<Entry>> {
    let Some(restore) = turn.restore else { return Ok(Vec::new()) };
    let mut entries = items::list(turn.records, turn.settings, turn.cache, &restore)?;
    entries.retain(|entry| entry.item.undecided);
    Ok(entries)
}

/// The numbers in `JOB@3` or `JOB@3-7`.
fn slots_in(name: &str) -> Option<(u64, u64)> {
    let numbers = name.split_once('@')?.1;
    let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
    Some((first.parse().ok()?, last.parse().ok()?))
}

/// What `name` stands for of an entry of its job: these slots, or else the whole.
fn part(entry: &Entry, name: &str) -> Option<Option<(u64, u64)>> {
    let whole = entry.slots.map(|range| (range.first, range.last));
    if name == entry.item.name || name == entry.item.job_id || entry.alias.as_deref() == Some(name) {
        return Some(whole);
    }
    let ((first, last), (low, high)) = (whole?, slots_in(name)?);
    Some((first.max(low), last.min(high))).filter(|(first, last)| first <= last).map(Some)
}

/// The job that a name is about.
fn job_in(name: &str) -> &str {
    match name.split_once('@') {
        Some((job, _)) => job,
        None if name.ends_with(['W', 'C', 'B']) => name,
        None => jobs::of_attempt(name),
    }
}

pub fn decide(turn: &mut Turn, chosen: &Selection, runs: bool, caller: Caller) -> Outcome<AdministerReply> {
    let (names, entries) = (selection::names(chosen)?, undecided(turn)?);
    let mut names_by_job: HashMap<&str, Vec<&str>> = HashMap::new();
    names.iter().for_each(|name| names_by_job.entry(job_in(name)).or_default().push(name));
    let (mut parts, mut known) = (BTreeSet::new(), BTreeSet::new());
    for (place, entry) in entries.iter().enumerate() {
        let own = chosen.all.then_some(entry.item.name.as_str());
        for name in names_by_job.get(entry.item.job_id.as_str()).into_iter().flatten().copied().chain(own) {
            if let Some(slots) = part(entry, name) {
                parts.insert((place, slots));
                known.insert(name);
            }
        }
    }
    selection::check_known(chosen, |it| known.contains(it), "no undecided item", "`howdah cluster held` lists them")?;
    let (mut reply, mut settled) = (AdministerReply::default(), 0);
    for (place, slots) in parts {
        if settled >= MAX_SUBJECTS_PER_REQUEST {
            reply.has_more = true;
            break;
        }
        let item = &entries[place].item;
        let cause = format!("{}, after the restore", caller.did(if runs { "chosen to run" } else { "skipped" }));
        settled += 1;
        match (item.kind(), slots) {
            (_, Some(slots)) => settled += coordinator::decide(turn, &item.job_id, slots, runs, &cause)?,
            (Kind::Stray, _) => strays::decide(turn, &item.name, !runs)?,
            (Kind::Attempt, _) => {
                fleet::conclude(turn, &item.name, if runs { Verdict::Retry } else { Verdict::Pass }, &cause)?;
            }
            (kind, _) => decide_job(turn, (kind, &item.job_id), runs, &cause, caller)?,
        }
        reply.subjects.push(slots.map_or_else(|| item.name.clone(), |slots| items::name_of_slots(&item.job_id, slots)));
    }
    Ok(reply)
}

fn decide_job(turn: &mut Turn, (kind, id): (Kind, &str), runs: bool, cause: &str, caller: Caller) -> Outcome {
    DOUBTS.delete(turn.records, id);
    if runs {
        edit_any(turn, id, |turn, job| {
            jobs::log(turn, job, cause.to_owned(), None);
            Ok(())
        })
    } else if kind == Kind::Workflow {
        workflow::Flow::edit(turn, id, |flow| flow.end(JobStatus::Killed, cause)).map(drop)
    } else {
        bundle::Band::edit(turn, id, |band| bundle::operate(band, &Operation::Kill(Kill::default()), caller)).map(drop)
    }
}

pub fn release(turn: &mut Turn) -> Outcome<AdministerReply> {
    let Some(restore) = turn.restore.filter(|restore| restore.is_holding) else {
        let needless = Rejection::wrong_state(Code::E0303, "the cluster is not on hold");
        return Err(needless.advising("only a restore from a backup puts it on hold").into());
    };
    if let [first, rest @ ..] = &undecided(turn)?[..] {
        let others = if rest.is_empty() { "is".to_owned() } else { format!("and {} more are", rest.len()) };
        let early = Rejection::wrong_state(Code::E0303, format!("{} {others} undecided", first.item.name));
        return Err(early.advising("list them with `howdah cluster held`, and `run` or `skip` each").into());
    }
    let restore = Some(record::Restore { is_holding: false, ..restore });
    CLUSTER.put(turn.records, (), &record::Cluster { restore, ..jobs::numbering(turn)? });
    turn.out.restore = restore;
    DOUBTS.clear(turn.records, (), usize::MAX)?;
    for stray in STRAYS.all(turn.records, ())?.into_iter().filter(|stray| stray.ending() != Ending::Unspecified) {
        STRAYS.delete(turn.records, &stray.attempt_id);
    }
    turn.out.woken.extend(tasks::of_new_leader(turn.records)?);
    Ok(AdministerReply::default())
}
