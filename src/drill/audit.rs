//! Holds what the masters acknowledged against what the actions say that they did.

use std::collections::{BTreeMap, BTreeSet};

use howdah_client::model::JobStatus;

use super::ledger::{Deed, Entry};
use super::load::{Accepted, STEPS};
use super::nodes::SLOTS;
use super::report::Round;

/// Why a drill's workflows may take their error transition. At least one must, or the fault has hit nothing.
#[derive(Clone, Copy, Debug)]
pub enum Excuse {
    LauncherKilled,
    /// The drill has failed stranded attempts, as an operator would.
    GivenUp {
        at_most: usize,
    },
}

impl Excuse {
    fn code_and_limit(self) -> (&'static str, usize) {
        match self {
            Self::LauncherKilled => ("HW001", SLOTS),
            Self::GivenUp { at_most } => ("HW004", at_most),
        }
    }
}

enum Fate {
    Succeeded,
    Excused,
    Unfinished,
}

pub fn audit(accepted: &[Accepted], ledger: &[Entry], excuse: Option<Excuse>, round: &mut Round) {
    let (code, limit) = excuse.map_or(("", 0), Excuse::code_and_limit);
    let mut traces = BTreeMap::<&str, Vec<&Entry>>::new();
    ledger.iter().for_each(|entry| traces.entry(&entry.token).or_default().push(entry));
    round.launches = ledger.iter().filter(|entry| entry.deed != Deed::End).count();
    for job in accepted {
        round.jobs += 1;
        let mut is_whole = true;
        for token in &job.tokens {
            let trace = traces.remove(token.as_str()).unwrap_or_default();
            count_doubles(job, token, &trace, round);
            round.slots += usize::from(job.is_coordinator);
            match fate(&trace, code) {
                Fate::Succeeded => continue,
                Fate::Excused => round.excused += 1,
                Fate::Unfinished => {
                    *(if job.is_coordinator { &mut round.missed_slots } else { &mut round.lost_jobs }) += 1;
                    let deeds: Vec<_> = trace.iter().map(|entry| format!("{:?} {}", entry.deed, entry.step)).collect();
                    round.problems.push(format!("{token} of job {} did only [{}]", job.id, deeds.join(", ")));
                }
            }
            is_whole = false;
        }
        if is_whole && job.ending.is_none() {
            round.lost_jobs += 1;
        }
        if job.ending.is_none_or(|ending| (ending == JobStatus::Succeeded) != is_whole) {
            round.problems.push(format!("a master gives job {} the ending {:?}", job.id, job.ending));
        }
    }
    for token in traces.keys() {
        round.doubled_slots += 1;
        round.problems.push(format!("{token} ran, though it was never due"));
    }
    if !(limit.min(1)..=limit).contains(&round.excused) {
        round.problems.push(format!("{} workflows ended with {code}, and 1 to {limit} should have", round.excused));
    }
}

fn count_doubles(job: &Accepted, token: &str, trace: &[&Entry], round: &mut Round) {
    let mut workflows: BTreeSet<_> = trace.iter().map(|entry| &entry.job).collect();
    workflows.extend(Some(&job.id).filter(|_| !job.is_coordinator));
    if workflows.len() > 1 {
        round.doubled_slots += usize::from(job.is_coordinator);
        round.problems.push(format!("{token} became the workflows {workflows:?}"));
    }
    let mut launched = BTreeSet::new();
    for again in trace.iter().filter(|entry| entry.deed != Deed::End && !launched.insert(&entry.step)) {
        round.double_launches += 1;
        round.problems.push(format!("step {} of {token} was launched again, in job {}", again.step, again.job));
    }
}

fn fate(trace: &[&Entry], excused_code: &str) -> Fate {
    let has = |deed, step: &str| trace.iter().any(|entry| entry.deed == deed && entry.step == step);
    match trace.iter().find(|entry| entry.deed == Deed::Error) {
        Some(error) if error.step == excused_code => Fate::Excused,
        None if STEPS.iter().all(|step| has(Deed::Start, step) && has(Deed::End, step)) => Fate::Succeeded,
        _ => Fate::Unfinished,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The workflow `w` is job 1. The coordinator's slot `s` is job 2. `edit` changes the ledger of a clean run.
    fn findings(edit: impl Fn(String) -> String, ending: Option<JobStatus>, excuse: Option<Excuse>) -> String {
        let run = |token, job| STEPS.map(|step| format!("start {token} {job} {step} 1\nend {token} {job} {step} 1\n"));
        let ledger = edit([run("w", 1), run("s", 2)].concat().concat());
        let ledger: Vec<_> = ledger.lines().map(|line| Entry::parse(line).unwrap()).collect();
        let job = |id: &str, token: &str, ending| Accepted {
            id: id.into(),
            tokens: vec![token.into()],
            is_coordinator: token == "s",
            ending,
        };
        let mut round = Round::default();
        audit(&[job("1", "w", ending), job("C", "s", Some(JobStatus::Succeeded))], &ledger, excuse, &mut round);
        let Round { lost_jobs, double_launches, missed_slots, doubled_slots, problems, .. } = round;
        let verdict = if problems.is_empty() { "passed" } else { "failed" };
        format!("{verdict}: {lost_jobs} lost, {double_launches} twice, {missed_slots} missed, {doubled_slots} doubled")
    }

    #[test]
    fn each_broken_promise_is_found() {
        let of = |edit: fn(String) -> String| findings(edit, Some(JobStatus::Succeeded), None);
        assert_eq!(of(|it| it), "passed: 0 lost, 0 twice, 0 missed, 0 doubled");
        assert_eq!(of(|it| it.replace("end w 1 c 1\n", "")), "failed: 1 lost, 0 twice, 0 missed, 0 doubled");
        assert_eq!(of(|it| it + "start w 1 b 2\n"), "failed: 0 lost, 1 twice, 0 missed, 0 doubled");
        assert_eq!(of(|it| it.replace(" w 1 ", " w 9 ")), "failed: 0 lost, 0 twice, 0 missed, 0 doubled");
        assert_eq!(of(|it| it + "start s 3 a 2\n"), "failed: 0 lost, 1 twice, 0 missed, 1 doubled");
        assert_eq!(of(|it| it.replace(" s ", " t ")), "failed: 0 lost, 0 twice, 1 missed, 1 doubled");
        assert_eq!(findings(|it| it, None, None), "failed: 1 lost, 0 twice, 0 missed, 0 doubled");
    }

    #[test]
    fn only_the_drills_own_error_is_excused_and_it_must_occur() {
        let of =
            |code: &str, excuse| findings(|it| it + &format!("error w 1 {code} 1\n"), Some(JobStatus::Killed), excuse);
        assert!(of("HW001", Some(Excuse::LauncherKilled)).starts_with("passed"));
        assert!(of("JA018", Some(Excuse::LauncherKilled)).starts_with("failed: 1 lost"));
        assert!(of("HW001", None).starts_with("failed: 1 lost"));
        assert!(findings(|it| it, Some(JobStatus::Succeeded), Some(Excuse::LauncherKilled)).starts_with("failed"));
    }
}
