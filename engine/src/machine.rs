//! The engine itself: it takes work from the agenda, runs each piece as one turn, and gathers the results.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;

use crate::agenda::{Agenda, Task, Work};
use crate::cache::Cache;
use crate::facts::{Ask, Facts};
use crate::fleet::{self, Fleet};
use crate::messages::{Decision, Effect, Input, Rejection, Request};
use crate::records::{CLUSTER, Draft, LIVE_JOBS, NOTIFICATIONS, Snapshot, StorageFault};
use crate::turn::{Outbox, Outcome, Stop, Turn};
use crate::{notifications, requests, workflow};

/// The newest set of records, fields and RPCs that this build knows.
pub const CLUSTER_VERSION: u32 = 1;
/// Deciding pauses once this much waits to be committed, so that no Raft entry grows without bound.
const MAX_DECISION_BYTES: usize = 1 << 20;
/// Raft refuses a larger entry, and would do so again under each new leader.
const MAX_TURN_BYTES: usize = 28 << 20;
/// How much [`Engine::work`] does before it lets the caller commit and read new inputs.
const MAX_TURNS_PER_CALL: usize = 256;
const MAX_UNANSWERED_REQUESTS: usize = 10_000;

/// Lives for one leadership. Whatever it holds that is not committed is lost with it, and was never acted on.
pub struct Engine {
    settings: Arc<Settings>,
    records: Draft,
    agenda: Agenda,
    fleet: Fleet,
    cache: Cache,
    effects: Vec<Effect>,
}

/// Fails if a newer release has started to use records that this one does not know.
pub fn check_version(records: &dyn Snapshot) -> Result<(), StorageFault> {
    match CLUSTER.get(records, ())? {
        Some(cluster) if cluster.version > CLUSTER_VERSION => Err(StorageFault(format!(
            "the cluster's records are at version {}, and this release knows only version {CLUSTER_VERSION}; \
             run a newer release",
            cluster.version
        ))),
        _ => Ok(()),
    }
}

impl Engine {
    /// `committed` must hold everything that earlier leaders committed.
    pub fn take_office(
        committed: Box<dyn Snapshot>,
        settings: Arc<Settings>,
        now: Timestamp,
    ) -> Result<Self, StorageFault> {
        check_version(&*committed)?;
        let mut records = Draft::new(committed);
        let fleet = Fleet::recover(&mut records, now)?;
        records.keep();
        let mut agenda = Agenda::default();
        for job in LIVE_JOBS.all(&records, ())? {
            agenda.push(Work::Task(Task::Recover { job: job.id }));
        }
        agenda.push(Work::Task(Task::ExpireReceipts));
        let effects = NOTIFICATIONS.all(&records, ())?.into_iter().map(Effect::Notify).collect();
        Ok(Self { settings, records, agenda, fleet, cache: Cache::default(), effects })
    }

    pub fn accept(&mut self, input: Input) {
        let work = match input {
            Input::Answer(id, answer) => return self.agenda.answer(id, answer),
            Input::Request(ticket, Request::Submit(_)) if self.agenda.requests() >= MAX_UNANSWERED_REQUESTS => {
                let cause = format!("{MAX_UNANSWERED_REQUESTS} requests are waiting");
                return self.effects.push(Effect::Reply(ticket, Err(Rejection::busy(&cause))));
            }
            Input::Request(ticket, request) => Work::Request(ticket, request),
            Input::WorkerJoined(session, hello) => Work::WorkerJoined(session, hello),
            Input::WorkerLeft(session) => Work::WorkerLeft(session),
            Input::Report(session, report) => Work::Report(session, report),
            Input::Notified(notification, result) => Work::Notified(notification, result),
        };
        self.agenda.push(work);
    }

    /// Decides a bounded amount. Call it again while [`Self::has_work`].
    pub fn work(&mut self, now: Timestamp) -> Result<(), StorageFault> {
        self.agenda.fire_timers(now);
        for _ in 0..MAX_TURNS_PER_CALL {
            let Some((work, facts)) = (!self.is_full()).then(|| self.agenda.pop()).flatten() else { break };
            self.perform(now, work, facts)?;
        }
        // Last, so that nothing is launched that the work above was about to kill. And even when the decision is
        // full, so that a flood of other work cannot leave the workers idle.
        for _ in 0..MAX_TURNS_PER_CALL {
            let Some(offer) = self.fleet.next_offer() else { break };
            let outcome = self.turn(now, &Facts::default(), |turn, fleet| fleet::assign(turn, fleet, &offer));
            self.contain(now, Some(offer.job()), outcome)?;
            if self.is_full() {
                break;
            }
        }
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        !self.is_full() && (self.agenda.has_ready() || self.fleet.has_offer())
    }

    /// When to call [`Self::work`] if no input comes.
    pub fn next_timer(&self) -> Option<Timestamp> {
        self.agenda.next_timer()
    }

    pub fn take_asks(&mut self) -> Vec<Ask> {
        self.agenda.take_asks()
    }

    /// Everything decided since the last call. Call [`Self::committed`] before calling this again.
    pub fn seal(&mut self) -> Option<Decision> {
        let decision = Decision { changes: self.records.seal(), effects: std::mem::take(&mut self.effects) };
        (!decision.changes.is_empty() || !decision.effects.is_empty()).then_some(decision)
    }

    /// `committed` holds the last sealed decision.
    pub fn committed(&mut self, committed: Box<dyn Snapshot>) {
        self.records.rebase(committed);
    }

    fn is_full(&self) -> bool {
        self.records.unsealed_bytes() >= MAX_DECISION_BYTES
    }

    fn perform(&mut self, now: Timestamp, work: Work, facts: Facts) -> Result<(), StorageFault> {
        match (self.turn(now, &facts, |turn, fleet| run(turn, fleet, &work)), &work) {
            (Err(Stop::Pending), _) => self.agenda.park(work, facts),
            (Err(Stop::Rejected(rejection)), Work::Request(ticket, _)) => {
                self.effects.push(Effect::Reply(*ticket, Err(rejection)));
            }
            (outcome, Work::Task(task)) => self.contain(now, task.job(), outcome)?,
            (outcome, _) => self.contain(now, None, outcome)?,
        }
        Ok(())
    }

    /// A fault in one job fails that job, and nothing else.
    fn contain(&mut self, now: Timestamp, job: Option<&str>, outcome: Outcome) -> Result<(), StorageFault> {
        match (outcome, job) {
            (Err(Stop::Storage(fault)), _) => return Err(fault),
            (Err(Stop::Rejected(fault)), Some(job)) => {
                let failed = self.turn(now, &Facts::default(), |turn, _| workflow::fail(turn, job, &fault.problems));
                self.contain(now, None, failed)?;
            }
            (Err(Stop::Rejected(fault)), None) => self.effects.push(Effect::Alert(fault.to_string())),
            (Ok(()) | Err(Stop::Pending), _) => {}
        }
        Ok(())
    }

    fn turn(&mut self, now: Timestamp, facts: &Facts, body: impl FnOnce(&mut Turn, &mut Fleet) -> Outcome) -> Outcome {
        let (settings, records, cache) = (&*self.settings, &mut self.records, &mut self.cache);
        let mut turn = Turn { now, settings, facts, records, cache, out: Outbox::default() };
        // Without this, a definition that met a bug would bring down each leader in turn.
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&mut turn, &mut self.fleet)));
        let out = turn.out;
        let outcome = outcome.unwrap_or_else(|panic| Err(bug(&*panic).into()));
        if let Err(stop) = outcome.and_then(|()| Ok(check_size(self.records.unkept_bytes())?)) {
            self.records.discard();
            return Err(stop);
        }
        self.records.keep();
        self.effects.extend(out.effects);
        self.effects.extend(out.orders.into_iter().filter_map(|(worker, order)| self.fleet.address(&worker, order)));
        out.queued.into_iter().for_each(|attempt| self.fleet.enqueue(attempt));
        out.woken.into_iter().for_each(|task| self.agenda.push(Work::Task(task)));
        out.timers.into_iter().for_each(|(at, task)| self.agenda.set_timer(at, task));
        Ok(())
    }
}

fn run(turn: &mut Turn, fleet: &mut Fleet, work: &Work) -> Outcome {
    match work {
        Work::Task(Task::Recover { job }) => workflow::recover(turn, job),
        Work::Task(Task::Node { job, run, name }) => workflow::advance(turn, job, *run, name),
        Work::Task(Task::ExpireReceipts) => requests::expire_receipts(turn),
        Work::Request(ticket, request) => requests::answer(turn, *ticket, request),
        Work::WorkerJoined(session, hello) => fleet::join(turn, fleet, *session, hello),
        Work::WorkerLeft(session) => fleet::leave(turn, fleet, *session),
        Work::Report(session, report) => fleet::take_report(turn, fleet, *session, report),
        Work::Notified(notification, result) => notifications::settle(turn, notification, result),
    }
}

fn check_size(bytes: usize) -> Result<(), Diagnostic> {
    if bytes <= MAX_TURN_BYTES {
        return Ok(());
    }
    let message = format!("one step of the job would store {bytes} bytes, and the limit is {MAX_TURN_BYTES}");
    Err(Diagnostic::error(Code::E0736, message).with_remedy("pass large values in files, not in properties"))
}

fn bug(panic: &(dyn std::any::Any + Send)) -> Diagnostic {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    Diagnostic::error(Code::E0307, format!("Howdah met a fault of its own: {}", text.unwrap_or("no details")))
        .with_remedy("report it, with the definition and the leader's log")
}
