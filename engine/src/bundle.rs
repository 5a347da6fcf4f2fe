//! The bundle's state machine: it starts its coordinators, passes operations down, and rolls their statuses up.

use howdah_common::bundle::{self as language, Bundle};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::id::JobKind;
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::api::control_request::{Operation, RerunSlots};
use howdah_proto::api::{self, submit_request::Mode};
use howdah_proto::model::JobStatus;
use howdah_proto::record::{self, job::Detail};

use crate::agenda::Task;
use crate::coordinator::{self, Change, Roster, Scope};
use crate::definitions::{Kind, Source};
use crate::jobs;
use crate::messages::Rejection;
use crate::open::{Open, State};
use crate::records::{DEFINITIONS, JOBS};
use crate::requests::Caller;
use crate::turn::{Outcome, Turn, refusal};

const KIND: Kind = Kind {
    path_name: names::BUNDLE_APP_PATH,
    file_name: language::FILE_NAME,
    defaults_name: language::DEFAULTS_FILE_NAME,
};

pub type Band<'t, 'a> = Open<'t, 'a, record::Bundle>;

impl State for record::Bundle {
    fn from_detail(detail: Detail) -> Option<Self> {
        if let Detail::Bundle(state) = detail { Some(state) } else { None }
    }

    fn into_detail(self) -> Detail {
        Detail::Bundle(self)
    }

    fn settle(band: &mut Band) -> Outcome {
        let cause =
            if band.state.fault.is_empty() { "so are its coordinators".to_owned() } else { band.state.fault.clone() };
        band.update_status(&cause)
    }
}

pub fn submit(turn: &mut Turn, properties: Configuration, mode: Mode) -> Outcome<api::SubmitReply> {
    let source = prepare(turn, properties, None)?;
    let warnings = source.warnings();
    if mode == Mode::DryRun {
        return Ok(api::SubmitReply { dry_run: source.resolved.xml + "\n", warnings, ..Default::default() });
    }
    let job = jobs::blank(turn, JobKind::Bundle)?;
    let mut band = create(turn, job, source)?;
    if mode == Mode::Start {
        band.start("started at submission")?;
    }
    band.turn.wake(band.task());
    Ok(api::SubmitReply { job_id: band.close()?, warnings, ..Default::default() })
}

/// `given_text` takes the place of the definition's file.
pub fn prepare(turn: &Turn, properties: Configuration, given_text: Option<&str>) -> Outcome<Source> {
    Source::read(turn, &KIND, (properties, given_text), |request| Ok(language::resolve(request, turn.settings)?))
}

/// `job` is a blank one.
pub fn create<'t, 'a>(turn: &'t mut Turn<'a>, mut job: record::Job, source: Source) -> Outcome<Band<'t, 'a>> {
    let kick_off =
        Bundle::parse(&source.application.file, &source.resolved.xml)?.kick_off(turn.settings.processing_zone)?;
    source.capture(turn, &mut job, KIND.path_name)?;
    Ok(Band::new(turn, job, record::Bundle { kick_off_time: kick_off.map(Timestamp::millis), ..Default::default() }))
}

/// Starts the bundle when its time has come. Storing it then brings its status up to date.
pub fn advance(turn: &mut Turn, job: &str) -> Outcome {
    let step = |band: &mut Band| {
        let (now, task) = (band.turn.now, band.task());
        let [kick_off, pause] =
            [band.state.kick_off_time, band.state.pause_time].map(|time| time.map(Timestamp::from_millis));
        let has_started = band.job.start_time.is_some();
        band.update_status(if has_started { "so are its coordinators" } else { "its pause time has come" })?;
        if band.job.status() != JobStatus::Prep || !band.job.tenure().is_ours() {
            return Ok(());
        } else if let Some(kick_off) = kick_off.filter(|at| *at > now) {
            band.turn.wake_at(pause.map_or(kick_off, |pause| pause.min(kick_off)), task);
        } else if let Err(rejection) = refusal(band.start("its time has come"))? {
            band.state.fault = rejection.to_string();
            band.turn.wake_at(now + band.turn.settings.coordinators.input_check_interval, task);
        }
        Ok(())
    };
    Band::edit(turn, job, step).map(drop)
}

pub fn fail(turn: &mut Turn, job: &str, fault: &Diagnostics) -> Outcome {
    let fail = |band: &mut Band| {
        band.give_up(fault);
        Ok(())
    };
    Band::edit(turn, job, fail).map(drop)
}

pub fn operate(band: &mut Band, operation: &Operation, caller: Caller) -> Outcome<api::ControlReply> {
    let (has_ended, everyone) = (band.job.status().has_ended(), &[][..]);
    let verb = match operation {
        Operation::Start(_) if band.job.status() == JobStatus::Prep => {
            return band.start(&caller.did("started")).map(|()| Default::default());
        }
        Operation::Start(_) => return Ok(Default::default()),
        Operation::Suspend(_) | Operation::Resume(_) | Operation::Kill(_) if has_ended => return Ok(Default::default()),
        Operation::Suspend(_) => {
            band.state.is_held = true;
            band.each_member(everyone, |member| member.suspend("its bundle was suspended")).map(|()| "suspended")
        }
        Operation::Resume(_) => {
            band.state.is_held = false;
            band.each_member(everyone, |member| member.resume("its bundle was resumed")).map(|()| "resumed")
        }
        Operation::Kill(_) => {
            band.state.set_verdict(JobStatus::Killed);
            band.each_member(everyone, |member| member.kill("its bundle was killed")).map(|()| "killed")
        }
        Operation::Change(change) => band.change(&change.value, caller).map(|()| "changed"),
        Operation::RerunSlots(rerun) => band.rerun(rerun, caller).map(|()| "rerun"),
        Operation::SetSla(request) => {
            band.each_member(&request.coordinators, |member| member.set_sla(request, caller)).map(|()| "SLAs changed")
        }
        Operation::Rerun(_) | Operation::Update(_) | Operation::Ignore(_) | Operation::Backfill(_) => {
            let unfit = Diagnostic::error(Code::E0303, "a bundle has no such operation");
            Err(unfit.with_remedy("apply it to one of the bundle's coordinators").into())
        }
    }?;
    band.turn.wake(band.task());
    band.update_status(&caller.did(verb))?;
    Ok(api::ControlReply::default())
}

impl Band<'_, '_> {
    pub fn task(&self) -> Task {
        Task::Bundle { job: self.job.id.clone() }
    }

    fn give_up(&mut self, fault: &Diagnostics) {
        self.state.set_verdict(JobStatus::Failed);
        self.state.fault = fault.to_string();
    }

    /// Starts all of its coordinators or none. One whose file cannot be read leaves the bundle as it was, and one
    /// that is refused fails it.
    fn start(&mut self, cause: &str) -> Outcome {
        let captured = self.captured()?;
        let xml = DEFINITIONS.get(self.turn.records, &captured.resolved)?.unwrap_or_default().xml;
        let members = Bundle::parse(&captured.file, &xml)?.members;
        if members.is_empty() {
            let rejection = Rejection::invalid(Code::E1318, format!("{} has no enabled coordinator", self.job.id));
            self.give_up(&rejection.problems);
            self.turn.out.refusal = Some(rejection);
            return Ok(());
        }
        let prepare = |member: &language::Member| {
            let properties =
                member.properties(&self.job.id, &captured.properties).resolved(self.turn.settings.max_substitutions)?;
            let prepared = coordinator::prepare(self.turn, properties, None)?;
            match prepared.coordinator.is_of_first_schema() {
                true => Err(Diagnostic::error(Code::E1319, "its schema is 0.1")
                    .in_file(prepared.source.application.file)
                    .into()),
                false => Ok(prepared),
            }
        };
        let outcomes: Vec<_> = members.iter().map(prepare).collect();
        let mut ready = Vec::new();
        for (member, outcome) in members.iter().zip(outcomes) {
            let about = |it: Diagnostic| Diagnostic {
                message: format!("the coordinator {}: {}", excerpt(&member.name), it.message),
                ..it
            };
            match refusal(outcome)? {
                Ok(prepared) => ready.push((member.name.clone(), prepared)),
                Err(rejection) if rejection.problems.code() == Code::E0307 || rejection.is_passing() => {
                    let problems = rejection.problems.map(|problem| about(problem).with_code(Code::E1001));
                    return Err(Rejection { problems, ..rejection }.into());
                }
                Err(rejection) => {
                    self.give_up(&rejection.problems.map(about));
                    return Ok(());
                }
            }
        }
        for (name, prepared) in ready {
            let job = jobs::blank(self.turn, JobKind::Coordinator)?;
            let mut member = coordinator::create(self.turn, job, prepared)?;
            member.job.name = name;
            member.schedule().pause_time = self.state.pause_time;
            jobs::adopt(member.turn, (&self.job.id, 0), &mut member.job);
            self.state.members.push(member.close()?);
        }
        (self.job.start_time, self.state.fault) = (Some(self.turn.now.millis()), String::new());
        self.update_status(cause)
    }

    /// `chosen` holds names or ids. Empty means all.
    fn each_member(&mut self, chosen: &[String], mut change: impl FnMut(&mut Roster) -> Outcome) -> Outcome {
        for id in &self.state.members {
            Roster::edit(self.turn, id, |member| {
                let is_chosen = chosen.is_empty() || chosen.contains(id) || chosen.contains(&member.job.name);
                if is_chosen && member.job.tenure().is_ours() { change(member) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    /// Changes every coordinator that has not been killed or ignored, or none.
    fn change(&mut self, text: &str, caller: Caller) -> Outcome {
        let recode = |problem: Diagnostic| problem.with_code(Code::E1317).with_remedy(Code::E1317.remedy());
        let change = Change::parse(text, self.turn.settings.processing_zone).map_err(recode)?;
        if change.concurrency.is_some() || change.status.is_some() {
            return Err(Rejection::invalid(Code::E1317, "only a bundle's end and pause time can be changed").into());
        } else if change.pause.flatten().is_some_and(|pause| pause < self.turn.now.millis()) {
            return Err(Rejection::invalid(Code::E1317, "the pause time lies in the past").into());
        }
        self.state.pause_time = change.pause.unwrap_or(self.state.pause_time);
        let mut problems = Vec::new();
        self.each_member(&[], |member| {
            if !matches!(member.job.status(), JobStatus::Killed | JobStatus::Ignored)
                && let Err(rejection) = refusal(member.change(&change, &caller.did("changed with its bundle")))?
            {
                problems
                    .push(Diagnostic::error(Code::E1320, format!("{}: {rejection}", member.job.id)).with_remedy(""));
            }
            Ok(())
        })?;
        Ok(Diagnostics::check(problems)?)
    }

    /// As in Oozie, a rerun that finds nothing to do succeeds.
    fn rerun(&mut self, request: &RerunSlots, caller: Caller) -> Outcome {
        let scope = Scope::of(request.scope.as_ref(), self.turn.settings.processing_zone)?;
        if matches!(self.job.status(), JobStatus::Killed | JobStatus::Failed)
            || (scope.is_none() && request.coordinators.is_empty())
        {
            return Ok(());
        }
        let (scope, cause) = (scope.unwrap_or_else(Scope::everything), caller.did("rerun with its bundle"));
        self.each_member(&request.coordinators, |member| match refusal(member.rerunnable(&scope))? {
            Ok(slots) => member.rerun_these(slots, request, &cause).map(drop),
            Err(rejection) if rejection.problems.code() == Code::E0302 => Err(rejection.into()),
            Err(rejection) => {
                member.log(format!("not {cause}: {rejection}"));
                Ok(())
            }
        })
    }

    fn update_status(&mut self, cause: &str) -> Outcome {
        let status = self.due_status()?;
        if status != self.job.status() {
            self.job.end_time = status.has_ended().then_some(self.turn.now.millis());
            jobs::set_status(self.turn, &mut self.job, status, cause);
        }
        Ok(())
    }

    fn due_status(&self) -> Outcome<JobStatus> {
        use JobStatus::*;
        if self.state.verdict() != Unspecified {
            return Ok(self.state.verdict());
        } else if self.job.start_time.is_none() {
            let is_paused = self.state.pause_time.is_some_and(|pause| pause <= self.turn.now.millis());
            return Ok(if self.state.is_held {
                Prepsuspended
            } else if is_paused {
                Preppaused
            } else {
                Prep
            });
        }
        let mut statuses = Vec::new();
        for id in &self.state.members {
            statuses.extend(JOBS.get(self.turn.records, id)?.map(|member| member.status()).filter(|it| *it != Ignored));
        }
        let (ended, open): (Vec<_>, Vec<_>) = statuses.iter().copied().partition(|status| status.has_ended());
        let is_error = |status: &JobStatus| {
            matches!(status, Killed | Failed | Donewitherror | Runningwitherror | Suspendedwitherror | Pausedwitherror)
        };
        let pick = |plain, with_error| {
            if self.turn.settings.coordinators.shows_errors_in_status && statuses.iter().any(is_error) {
                with_error
            } else {
                plain
            }
        };
        Ok(match ended.first() {
            _ if open.is_empty() && ended.is_empty() => Succeeded,
            Some(first) if open.is_empty() => {
                if ended.iter().all(|status| status == first) {
                    *first
                } else {
                    Donewitherror
                }
            }
            _ if open.iter().all(|status| status.is_suspended()) => pick(Suspended, Suspendedwitherror),
            _ if open.iter().all(|status| matches!(status, Paused | Preppaused | Pausedwitherror)) => {
                pick(Paused, Pausedwitherror)
            }
            _ => pick(Running, Runningwitherror),
        })
    }
}
