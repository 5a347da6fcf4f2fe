//! Clients' requests: which state machine gets each, and the receipts that make a repeated one harmless.

use std::time::Duration;

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::id::JobKind;
use howdah_common::names;
use howdah_common::settings::{Retention, names::MAX_WAITING_ACTIONS};
use howdah_common::time::Timestamp;
use howdah_common::workflow::requested_properties;
use howdah_proto::api::control_request::Operation;
use howdah_proto::api::{administer_request, submit_request::Mode};
use howdah_proto::model::{JobStatus, Property, SystemMode};
use howdah_proto::relay::audited::Change;
use howdah_proto::{api, record, relay};
use prost::Message;

use crate::agenda::Task;
use crate::fleet::{self, Verdict};
use crate::messages::{Effect, Rejection, Reply, Request, Ticket};
use crate::records::{CLUSTER, Order, RECEIPT_TIMES, RECEIPTS, StorageFault, TOKENS};
use crate::turn::{Outcome, Stop, Turn};
use crate::version::{FLEET_VERSION, cluster_version};
use crate::{audit, bundle, coordinator, hold, jobs, masking, transfer, workflow};

const RECEIPT_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// Receipts are dropped in groups, so that a busy day does not cost a commit for each.
const RECEIPT_GRACE: Duration = Duration::from_secs(600);
const MAX_RECEIPTS_DROPPED_PER_TURN: usize = 500;
const MAX_REQUEST_ID_BYTES: usize = 256;
const MAX_RUNNING_WORKFLOWS: u64 = 1_000_000;

/// Who makes a request. Empty for an anonymous caller.
#[derive(Clone, Copy)]
pub struct Caller<'a>(&'a str);

impl Caller<'_> {
    /// Such as "killed by alice".
    pub fn did(self, verb: &str) -> String {
        if self.0.is_empty() { format!("{verb} on request") } else { format!("{verb} by {}", self.0) }
    }

    pub fn or<'s>(&'s self, owner: &'s str) -> &'s str {
        if self.0.is_empty() { owner } else { self.0 }
    }
}

pub fn answer(turn: &mut Turn, ticket: Ticket, request: &Request) -> Outcome {
    let reply = match request {
        Request::Submit(request) if request.mode() == Mode::DryRun => Reply::Submit(submit(turn, request)?),
        Request::Submit(it) => Reply::Submit(once(turn, &it.user, &it.request_id, |turn| submit(turn, it))?),
        Request::Control(it) => Reply::Control(once(turn, &it.user, &it.request_id, |turn| control(turn, it))?),
        Request::Administer(it) => {
            Reply::Administer(once(turn, &it.user, &it.request_id, |turn| administer(turn, it))?)
        }
        Request::Audited(it) => Reply::Audited(Box::new(match &it.entry {
            Some(entry) => once(turn, &entry.user, &it.request_id, |turn| audited(turn, it))?,
            None => audited(turn, it)?,
        })),
    };
    let reply = turn.out.refusal.take().map_or(Ok(reply), Err);
    turn.out.effects.push(Effect::Reply(ticket, reply));
    Ok(())
}

fn audited(turn: &mut Turn, request: &relay::Audited) -> Outcome<relay::AuditedReply> {
    let mut reply = relay::AuditedReply::default();
    match &request.change {
        Some(Change::Submit(it)) => reply.submit = Some(submit(turn, it)?),
        Some(Change::Control(it)) => reply.control = Some(control(turn, it)?),
        Some(Change::Administer(it)) => reply.administer = Some(administer(turn, it)?),
        Some(Change::IssueToken(token)) => {
            need_version(turn, FLEET_VERSION)?;
            audit::issue_token(turn, token)?;
        }
        Some(Change::RevokeToken(id)) => TOKENS.delete(turn.records, id),
        None => {}
    }
    if let Some(mut entry) = request.entry.clone() {
        entry.subject.extend(reply.submit.iter().map(|made| made.job_id.as_str()));
        audit::append(turn, entry)?;
    }
    Ok(reply)
}

pub fn need_version(turn: &Turn, needed: u32) -> Outcome {
    let version = cluster_version(turn.records)?;
    if version >= needed {
        return Ok(());
    }
    let message = format!("this needs cluster version {needed}, and the cluster is at {version}");
    let remedy = "upgrade every master; `howdah cluster status` shows their versions";
    Err(Rejection::wrong_state(Code::E0307, message).advising(remedy).into())
}

fn once<R: Message + Default>(
    turn: &mut Turn,
    user: &str,
    request_id: &str,
    carry_out: impl FnOnce(&mut Turn) -> Outcome<R>,
) -> Outcome<R> {
    if request_id.is_empty() {
        return carry_out(turn);
    } else if request_id.len() > MAX_REQUEST_ID_BYTES {
        let message = format!("the request id is longer than {MAX_REQUEST_ID_BYTES} bytes");
        return Err(Diagnostic::error(Code::E0303, message).with_remedy("use a UUID").into());
    } else if let Some(receipt) = RECEIPTS.get(turn.records, (user, request_id))? {
        let reused = Diagnostic::error(Code::E0303, "the request id was used for another kind of request");
        return R::decode(receipt.reply).map_err(|_| reused.with_remedy("give each request its own id").into());
    }
    let reply = carry_out(turn)?;
    if turn.out.refusal.is_some() {
        return Ok(reply);
    }
    let time = turn.now.millis();
    RECEIPTS.put(turn.records, (user, request_id), &record::Receipt { reply: reply.encode_to_vec().into() });
    let entry = record::ReceiptRef { time, user: user.to_owned(), request_id: request_id.to_owned() };
    RECEIPT_TIMES.put(turn.records, (time, user, request_id), &entry);
    turn.wake_at(turn.now + RECEIPT_LIFETIME + RECEIPT_GRACE, Task::ExpireReceipts);
    Ok(reply)
}

pub fn expire_receipts(turn: &mut Turn) -> Outcome {
    let oldest = RECEIPT_TIMES.scan(turn.records, (), Order::Ascending)?.take(MAX_RECEIPTS_DROPPED_PER_TURN);
    let oldest = oldest.collect::<Result<Vec<_>, StorageFault>>()?;
    for receipt in &oldest {
        let expiry = Timestamp::from_millis(receipt.time) + RECEIPT_LIFETIME;
        if expiry > turn.now {
            turn.wake_at(expiry + RECEIPT_GRACE, Task::ExpireReceipts);
            return Ok(());
        }
        RECEIPTS.delete(turn.records, (&receipt.user, &receipt.request_id));
        RECEIPT_TIMES.delete(turn.records, (receipt.time, &receipt.user, &receipt.request_id));
    }
    if !oldest.is_empty() {
        turn.wake(Task::ExpireReceipts);
    }
    Ok(())
}

/// A request's properties as Oozie takes them. `user` is the caller, and may be empty. `stored` are the job's so far.
pub fn given_properties(
    turn: &Turn,
    user: &str,
    properties: &[Property],
    stored: &Configuration,
) -> Result<Configuration, Diagnostics> {
    let sent = jobs::configuration(&masking::restore(properties, stored)?);
    Ok(requested_properties(&sent, Some(user).filter(|user| !user.is_empty()), turn.settings)?)
}

fn check_mode(turn: &Turn) -> Outcome {
    match CLUSTER.get(turn.records, ())?.unwrap_or_default().mode() {
        SystemMode::Normal => Ok(()),
        _ => Err(Rejection::wrong_state(Code::E0002, "the system is in safe mode, and takes no changes").into()),
    }
}

fn submit(turn: &mut Turn, request: &api::SubmitRequest) -> Outcome<api::SubmitReply> {
    check_mode(turn)?;
    let secrets = || masking::secrets_among(&request.properties);
    match admit(turn, request) {
        Ok(mut reply) if request.mode() == Mode::DryRun => {
            secrets().hide(&mut reply.dry_run);
            Ok(reply)
        }
        Err(Stop::Rejected(Rejection { kind, problems })) => {
            let secrets = secrets();
            let problems = problems.map(|it| Diagnostic { message: secrets.text(&it.message).into_owned(), ..it });
            Err(Rejection { kind, problems }.into())
        }
        outcome => outcome,
    }
}

fn admit(turn: &mut Turn, request: &api::SubmitRequest) -> Outcome<api::SubmitReply> {
    let ownerless =
        |problem: Diagnostic| if problem.code == Code::E0401 { problem.with_code(Code::E1603) } else { problem };
    let properties = given_properties(turn, &request.user, &request.properties, &Configuration::new())
        .map_err(|problems| problems.map(ownerless))?;
    if jobs::count(turn.records, JobKind::Workflow, |status| status == JobStatus::Running)? >= MAX_RUNNING_WORKFLOWS {
        Err(Rejection::busy(&format!("{MAX_RUNNING_WORKFLOWS} workflows are running")).into())
    } else if properties.contains(names::COORDINATOR_APP_PATH) {
        coordinator::submit(turn, properties, request.mode())
    } else if properties.contains(names::BUNDLE_APP_PATH) {
        bundle::submit(turn, properties, request.mode())
    } else if let (user, limit) = (properties.get(names::USER).unwrap_or_default(), turn.settings.max_waiting_actions)
        && request.mode() != Mode::DryRun
        && turn.fleet.backlog_of(user) >= limit
    {
        Err(Rejection::busy(&format!("{limit} actions of {user} are waiting ({MAX_WAITING_ACTIONS})")).into())
    } else {
        workflow::submit(turn, properties, request)
    }
}

pub fn unknown_operation() -> Rejection {
    Rejection::invalid(Code::E0305, "the request names no operation that this release knows")
}

fn control(turn: &mut Turn, request: &api::ControlRequest) -> Outcome<api::ControlReply> {
    check_mode(turn)?;
    let (id, caller) = (&request.job_id, Caller(&request.user));
    let operation = request.operation.as_ref().ok_or_else(unknown_operation)?;
    let kind = jobs::kind_of(id);
    transfer::check_is_ours(turn, id)?;
    let reply = match kind {
        JobKind::Workflow => workflow::Flow::edit(turn, id, |flow| workflow::operate(flow, operation, caller))?,
        JobKind::Coordinator => coordinator::Roster::edit(turn, id, |it| coordinator::operate(it, operation, caller))?,
        JobKind::Bundle => bundle::Band::edit(turn, id, |it| bundle::operate(it, operation, caller))?,
    };
    Ok(reply.ok_or_else(|| Rejection::no_such_job(code_for_absence(kind, operation), id))?)
}

/// Oozie's code for an unknown job depends on which of its queries meets the absence.
fn code_for_absence(kind: JobKind, operation: &Operation) -> Code {
    use JobKind::{Bundle, Coordinator, Workflow};
    match (kind, operation) {
        (Workflow | Coordinator, Operation::Suspend(_)) => Code::E0603,
        (Workflow | Coordinator, Operation::Change(_))
        | (Coordinator | Bundle, Operation::Resume(_))
        | (Bundle, Operation::Suspend(_))
        | (_, Operation::Ignore(_)) => Code::E0604,
        _ => Code::E0605,
    }
}

fn administer(turn: &mut Turn, request: &api::AdministerRequest) -> Outcome<api::AdministerReply> {
    use administer_request::Operation::{Drain, Fail, Forget, Purge, Release, Retry, Run, SetMode, Skip, Undrain};
    let caller = Caller(&request.user);
    match request.operation.as_ref().ok_or_else(unknown_operation)? {
        SetMode(mode) => {
            let mode = SystemMode::try_from(*mode).map_err(|_| unknown_operation())?;
            CLUSTER.put(turn.records, (), &record::Cluster { mode: mode.into(), ..jobs::numbering(turn)? });
            Ok(api::AdministerReply::default())
        }
        Purge(purge) => {
            let administer_request::Purge { workflow_days, coordinator_days, bundle_days, old_slots } = *purge;
            let policy = Retention { workflow_days, coordinator_days, bundle_days, trims_slots: old_slots };
            turn.wake(Task::Purge(Some(policy)));
            Ok(api::AdministerReply::default())
        }
        administer_request::Operation::Transfer(step) => transfer::take_step(turn, step, caller),
        _ if let Err(too_early) = need_version(turn, FLEET_VERSION) => Err(too_early),
        Drain(worker) => fleet::set_draining(turn, worker, true),
        Undrain(worker) => fleet::set_draining(turn, worker, false),
        Forget(worker) => fleet::forget(turn, worker),
        Retry(chosen) => fleet::settle_stranded(turn, chosen, Verdict::Retry, &caller.did("retried")),
        Fail(chosen) => fleet::settle_stranded(turn, chosen, Verdict::Fail, &caller.did("failed")),
        Run(chosen) => hold::decide(turn, chosen, true, caller),
        Skip(chosen) => hold::decide(turn, chosen, false, caller),
        Release(_) => hold::release(turn),
    }
}
