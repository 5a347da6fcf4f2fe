//! The engine itself: it takes work from the agenda, runs each piece as one turn, and gathers the results.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::api::InputCheck;
use howdah_proto::model::SystemMode;
use howdah_proto::record::Restore;

use crate::agenda::{Agenda, Task, Work};
use crate::cache::Cache;
use crate::facts::{Ask, Facts};
use crate::fleet::{self, Fleet};
use crate::messages::{Decision, Effect, Input, Rejection};
use crate::records::{CLUSTER, Draft, NOTIFICATIONS, Snapshot, StorageFault};
use crate::turn::{Outbox, Outcome, Stop, Turn};
use crate::version::check_version;
use crate::watches::Awaited;
use crate::{tasks, workflow};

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
    restore: Option<Restore>,
    cache: Cache,
    effects: Vec<Effect>,
    /// Tasks that wait for what has been decided so far to be sealed, and then to be committed.
    deferred: Vec<Task>,
    deferred_sealed: Vec<Task>,
    /// Safe mode or a hold, as it was when [`Self::work`] last looked.
    launches_nothing: bool,
    pub(crate) turns_per_call: usize,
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
        let fleet = Fleet::recover(&mut records, &settings, now)?;
        let restore = CLUSTER.get(&records, ())?.and_then(|cluster| cluster.restore);
        records.keep();
        let mut agenda = Agenda::default();
        agenda.inherit(tasks::of_new_leader(&records)?);
        agenda.take_up_inherited();
        agenda.wake(fleet.grace_tasks());
        let effects = NOTIFICATIONS.all(&records, ())?.into_iter().map(Effect::Notify).collect();
        let (cache, deferred, deferred_sealed) = Default::default();
        Ok(Self {
            settings,
            records,
            agenda,
            fleet,
            restore,
            cache,
            effects,
            deferred,
            deferred_sealed,
            launches_nothing: false,
            turns_per_call: MAX_TURNS_PER_CALL,
        })
    }

    pub fn accept(&mut self, input: Input, now: Timestamp) {
        let work = match input {
            Input::Answer(id, answer) => {
                return self.agenda.answer(id, &answer, now, self.settings.coordinators.input_check_interval);
            }
            Input::Request(ticket, request)
                if request.is_submission() && self.agenda.requests() >= MAX_UNANSWERED_REQUESTS =>
            {
                let cause = format!("{MAX_UNANSWERED_REQUESTS} requests are waiting");
                return self.effects.push(Effect::Reply(ticket, Err(Rejection::busy(&cause))));
            }
            Input::Request(ticket, request) => Work::Request(ticket, request),
            Input::WorkerJoined(session, hello) => Work::WorkerJoined(session, hello),
            Input::WorkerLeft(session) => Work::WorkerLeft(session),
            Input::Report(session, report) => Work::Report(session, report),
            Input::Condition(session, condition) => Work::Condition(session, condition),
            Input::RaiseVersion(version) => Work::RaiseVersion(version),
            Input::Notified(notification, result) => Work::Notified(notification, result),
            Input::Delivered(alert, result) => Work::Delivered(alert, result),
        };
        self.agenda.push(work);
    }

    /// Decides a bounded amount. Call it again while [`Self::has_work`].
    pub fn work(&mut self, now: Timestamp) -> Result<(), StorageFault> {
        self.agenda.fire_timers(now);
        if !self.is_full() {
            self.agenda.take_up_inherited();
        }
        for _ in 0..self.turns_per_call {
            let Some((work, facts)) = (!self.is_full()).then(|| self.agenda.pop()).flatten() else { break };
            self.perform(now, work, facts)?;
        }
        self.launches_nothing = self.fleet.may_have_offer() && self.is_halted()?;
        // Last, so that nothing is launched that the work above was about to kill. And even when the decision is
        // full, so that a flood of other work cannot leave the workers idle.
        for _ in 0..self.turns_per_call {
            let Some(offer) = (!self.launches_nothing).then(|| self.fleet.next_offer()).flatten() else { break };
            let outcome = self.turn(now, &Facts::default(), |turn| fleet::assign(turn, &offer));
            self.contain(now, Some(&Task::Recover { job: offer.job }), outcome.map(drop))?;
            if self.is_full() {
                break;
            }
        }
        self.fleet.save_loads(&mut self.records)
    }

    pub fn has_work(&self) -> bool {
        !self.is_full() && (self.agenda.has_ready() || (self.fleet.may_have_offer() && !self.launches_nothing))
    }

    /// When to call [`Self::work`] if no input comes.
    pub fn next_timer(&self) -> Option<Timestamp> {
        self.agenda.next_timer()
    }

    pub fn input_check(&self, job: String, number: u64, now: Timestamp) -> InputCheck {
        self.agenda.input_check(&Task::Slot { job, number }, now)
    }

    /// Questions that only read, and so need not wait for a commit. Those that change files come as effects.
    pub fn take_asks(&mut self) -> Vec<Ask> {
        let (changes, reads): (Vec<_>, _) =
            self.agenda.take_asks().into_iter().partition(|ask| ask.question.about.changes_files());
        self.effects.extend(changes.into_iter().map(Effect::Ask));
        reads
    }

    /// Everything decided since the last call. Call [`Self::committed`] before calling this again.
    pub fn seal(&mut self) -> Option<Decision> {
        let decision = Decision { changes: self.records.seal(), effects: std::mem::take(&mut self.effects) };
        if decision.changes.is_empty() && decision.effects.is_empty() {
            self.agenda.wake(self.deferred.drain(..));
            return None;
        }
        self.deferred_sealed.append(&mut self.deferred);
        Some(decision)
    }

    /// `committed` holds the last sealed decision.
    pub fn committed(&mut self, committed: Box<dyn Snapshot>) {
        self.records.rebase(committed);
        self.agenda.wake(self.deferred_sealed.drain(..));
    }

    fn is_full(&self) -> bool {
        self.records.unsealed_bytes() >= MAX_DECISION_BYTES
    }

    fn is_halted(&self) -> Result<bool, StorageFault> {
        Ok(self.restore.is_some_and(|restore| restore.is_holding)
            || CLUSTER.get(&self.records, ())?.is_some_and(|cluster| cluster.mode() == SystemMode::Safemode))
    }

    fn perform(&mut self, now: Timestamp, work: Work, facts: Facts) -> Result<(), StorageFault> {
        match (self.turn(now, &facts, |turn| tasks::run(turn, &work)), &work) {
            (Err(Stop::Pending), _) => self.agenda.park(work, facts),
            (Err(Stop::Rejected(rejection)), Work::Request(ticket, _)) => {
                self.effects.push(Effect::Reply(*ticket, Err(rejection)));
            }
            (Ok(awaited), Work::Task(task)) => {
                self.agenda.watches.set(task, awaited, now, self.settings.coordinators.input_check_interval);
            }
            (outcome, Work::Task(task)) => self.contain(now, Some(task), outcome.map(drop))?,
            (outcome, _) => self.contain(now, None, outcome.map(drop))?,
        }
        Ok(())
    }

    /// A fault in one job fails that job, and nothing else.
    fn contain(&mut self, now: Timestamp, task: Option<&Task>, outcome: Outcome) -> Result<(), StorageFault> {
        match (outcome, task) {
            (Err(Stop::Storage(fault)), _) => return Err(fault),
            (Err(Stop::Rejected(fault)), Some(task)) => {
                let failed = self.turn(now, &Facts::default(), |turn| tasks::fail(turn, task, &fault.problems));
                self.contain(now, None, failed.map(drop))?;
            }
            (Err(Stop::Rejected(fault)), None) => self.effects.push(Effect::Alert(fault.to_string())),
            (Ok(()) | Err(Stop::Pending), _) => {}
        }
        Ok(())
    }

    /// Gives the paths that the turn waits for.
    fn turn(
        &mut self,
        now: Timestamp,
        facts: &Facts,
        body: impl FnOnce(&mut Turn) -> Outcome,
    ) -> Outcome<Vec<(Awaited, bool)>> {
        let (settings, records, cache) = (&*self.settings, &mut self.records, &mut self.cache);
        let (fleet, restore, cascades, out) = (&self.fleet, self.restore, Vec::new(), Outbox::default());
        let mut turn = Turn { now, settings, facts, fleet, restore, records, cache, cascades, out };
        let whole = || body(&mut turn).and_then(|()| workflow::cascade(&mut turn));
        // Without this, a definition that met a bug would bring down each leader in turn.
        let outcome = catch_unwind(AssertUnwindSafe(whole)).unwrap_or_else(|panic| Err(bug(&*panic).into()));
        let out = turn.out;
        if let Err(stop) = outcome.and_then(|()| Ok(check_size(self.records.unkept_bytes())?)) {
            self.records.discard();
            return Err(stop);
        }
        self.records.keep();
        self.restore = out.restore.or(self.restore);
        out.news.into_iter().for_each(|news| self.fleet.hear(news));
        self.effects.extend(out.effects);
        for (worker, order) in out.orders {
            self.effects.extend(self.fleet.address(&worker, order));
        }
        self.deferred.extend(out.deferred);
        self.agenda.wake(out.woken);
        out.timers.into_iter().for_each(|(at, task)| self.agenda.set_timer(at, task));
        out.written.iter().for_each(|output| self.agenda.watches.hasten(output, now));
        Ok(out.awaited)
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
