//! The audit trail and the tokens. The master has decided who may do what before a change comes here.

use howdah_common::code::Code;
use howdah_common::time::Timestamp;
use howdah_proto::access::AuditEntry;
use howdah_proto::record;

use crate::messages::Rejection;
use crate::records::{AUDIT, Order, TOKENS};
use crate::turn::{Outcome, Turn};

const MAX_TOKENS_PER_USER: usize = 100;
/// More than one, so that the trail shrinks again after a busy day.
const EXPIRED_ENTRIES_PER_ENTRY: usize = 4;

pub fn append(turn: &mut Turn, entry: AuditEntry) -> Outcome {
    if !turn.fleet.has_risen {
        return Ok(());
    }
    let last = AUDIT.scan(turn.records, (), Order::Descending)?.next().transpose()?.unwrap_or_default();
    for old in AUDIT.first(turn.records, (), EXPIRED_ENTRIES_PER_ENTRY)? {
        if Timestamp::from_millis(old.time) + turn.settings.audit_retention < turn.now {
            AUDIT.delete(turn.records, old.sequence);
        }
    }
    let entry = AuditEntry { sequence: last.sequence + 1, time: turn.now.millis(), ..entry };
    AUDIT.put(turn.records, entry.sequence, &entry);
    Ok(())
}

pub fn issue_token(turn: &mut Turn, new: &record::Token) -> Outcome {
    let (shown, mut held) = (new.shown.clone().unwrap_or_default(), 0);
    for token in TOKENS.all(turn.records, ())?.into_iter().filter_map(|token| token.shown) {
        if token.expiry_time <= turn.now.millis() {
            TOKENS.delete(turn.records, &token.id);
        } else if token.user == shown.user {
            held += 1;
        }
    }
    if held >= MAX_TOKENS_PER_USER {
        let message = format!("{} has {MAX_TOKENS_PER_USER} tokens already", shown.user);
        return Err(Rejection::wrong_state(Code::E0307, message).advising("revoke one").into());
    }
    TOKENS.put(turn.records, &shown.id, new);
    Ok(())
}
