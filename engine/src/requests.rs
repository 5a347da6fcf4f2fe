//! Clients' requests: which state machine gets each, and the receipts that make a repeated one harmless.

use std::time::Duration;

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::id::JobKind;
use howdah_common::time::Timestamp;
use howdah_common::workflow::requested_properties;
use howdah_proto::api::submit_request::Mode;
use howdah_proto::model::{JobStatus, Property};
use howdah_proto::{api, record};
use prost::Message;

use crate::agenda::Task;
use crate::messages::{Effect, Rejection, Reply, Request, Ticket};
use crate::records::{Order, RECEIPT_TIMES, RECEIPTS, StorageFault};
use crate::turn::{Outcome, Turn};
use crate::{jobs, workflow};

const RECEIPT_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// Receipts are dropped in groups, so that a busy day does not cost a commit for each.
const RECEIPT_GRACE: Duration = Duration::from_secs(600);
const MAX_RECEIPTS_DROPPED_PER_TURN: usize = 500;
const MAX_REQUEST_ID_BYTES: usize = 256;
const MAX_RUNNING_WORKFLOWS: u64 = 1_000_000;

pub fn answer(turn: &mut Turn, ticket: Ticket, request: &Request) -> Outcome {
    let reply = match request {
        Request::Submit(request) if request.mode() == Mode::DryRun => Reply::Submit(submit(turn, request)?),
        Request::Submit(request) => {
            Reply::Submit(once(turn, &request.user, &request.request_id, |turn| submit(turn, request))?)
        }
        Request::Control(request) => {
            Reply::Control(once(turn, &request.user, &request.request_id, |turn| workflow::control(turn, request))?)
        }
    };
    turn.out.effects.push(Effect::Reply(ticket, Ok(reply)));
    Ok(())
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

/// A request's properties as Oozie takes them. `user` is the caller, and may be empty.
pub fn given_properties(turn: &Turn, user: &str, properties: &[Property]) -> Result<Configuration, Diagnostic> {
    requested_properties(&jobs::configuration(properties), Some(user).filter(|user| !user.is_empty()), turn.settings)
}

fn submit(turn: &mut Turn, request: &api::SubmitRequest) -> Outcome<api::SubmitReply> {
    let properties = given_properties(turn, &request.user, &request.properties)?;
    if jobs::count(turn.records, JobKind::Workflow, |status| status == JobStatus::Running)? >= MAX_RUNNING_WORKFLOWS {
        return Err(Rejection::busy(&format!("{MAX_RUNNING_WORKFLOWS} workflows are running")).into());
    }
    workflow::submit(turn, properties, request.mode())
}
