//! What goes into the engine, and what comes out.

use std::time::Duration;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::time::Timestamp;
use howdah_proto::raft::Change;
use howdah_proto::{api, record, relay, worker};

use crate::facts::{Answer, Ask, AskId};

/// Chosen by the caller, to match a reply to its request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(pub u64);

/// One connection of a worker. A worker that dials again gets a higher one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

#[derive(Debug)]
pub enum Input {
    Request(Ticket, Request),
    WorkerJoined(SessionId, worker::Hello),
    WorkerLeft(SessionId),
    Report(SessionId, worker::Report),
    Condition(SessionId, worker::Condition),
    /// Every master supports this cluster version. It never lowers the stored one.
    RaiseVersion(u32),
    Answer(AskId, Answer),
    /// The notification was delivered, or given up for this cause.
    Notified(record::Notification, Result<(), String>),
    /// One try of an alert has succeeded, or failed for this cause.
    Delivered(Box<record::Alert>, Result<(), String>),
}

#[derive(Debug, Clone)]
pub enum Request {
    Submit(api::SubmitRequest),
    Control(api::ControlRequest),
    Administer(api::AdministerRequest),
    /// From a user who was authenticated.
    Audited(Box<relay::Audited>),
}

impl Request {
    /// What makes a repeat of this request harmless. It may be empty.
    pub fn id_mut(&mut self) -> &mut String {
        match self {
            Self::Submit(request) => &mut request.request_id,
            Self::Control(request) => &mut request.request_id,
            Self::Administer(request) => &mut request.request_id,
            Self::Audited(request) => &mut request.request_id,
        }
    }

    pub(crate) fn is_submission(&self) -> bool {
        match self {
            Self::Audited(request) => matches!(request.change, Some(relay::audited::Change::Submit(_))),
            request => matches!(request, Self::Submit(_)),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Submit(api::SubmitReply),
    Control(api::ControlReply),
    Administer(api::AdministerReply),
    Audited(Box<relay::AuditedReply>),
}

/// The outcome of many inputs. Commit `changes`, even if there are none, and only then start `effects`, in order.
#[derive(Debug)]
pub struct Decision {
    pub changes: Vec<Change>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    Reply(Ticket, Result<Reply, Rejection>),
    /// Dropped if the session is over: the next one starts by catching up.
    Tell(SessionId, Box<worker::leader_message::Message>),
    Notify(record::Notification),
    /// To be tried once. It must be answered with [`Input::Delivered`].
    Deliver(Box<record::Alert>),
    /// One that changes files.
    Ask(Ask),
    /// A slot whose time came at this moment has had its first look. The delay is the schedule's lag.
    FellDue(Timestamp),
    /// What an operator must hear of, for the master's log. One that starts with an error code is a fault of Howdah's.
    Alert(String),
}

/// Why a request was not carried out. Nothing has changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problems}")]
pub struct Rejection {
    pub kind: RejectionKind,
    pub problems: Diagnostics,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RejectionKind {
    Invalid,
    NotFound,
    WrongState,
    Busy { retry_after: Duration },
}

impl Rejection {
    pub(crate) fn new(kind: RejectionKind, code: Code, message: impl Into<String>) -> Self {
        Self { kind, problems: Diagnostic::error(code, message).into() }
    }

    pub(crate) fn invalid(code: Code, message: impl Into<String>) -> Self {
        Self::new(RejectionKind::Invalid, code, message)
    }

    pub(crate) fn wrong_state(code: Code, message: impl Into<String>) -> Self {
        Self::new(RejectionKind::WrongState, code, message)
    }

    /// Oozie's code for an unknown job depends on the call.
    pub(crate) fn no_such_job(code: Code, id: &str) -> Self {
        let message = format!("Job does not exist [{}]", howdah_common::diagnostic::excerpt(id));
        let problem = Diagnostic::error(code, message).with_remedy(Code::E0604.remedy());
        Self { kind: RejectionKind::NotFound, problems: problem.into() }
    }

    pub(crate) fn advising(self, remedy: impl Into<String>) -> Self {
        let remedy = remedy.into();
        Self { problems: self.problems.map(|problem| problem.with_remedy(remedy.clone())), ..self }
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.kind, RejectionKind::Busy { .. })
    }

    pub(crate) fn busy(cause: &str) -> Self {
        let retry_after = Duration::from_secs(5);
        let problem = Diagnostic::error(Code::E0307, format!("the cluster is overloaded: {cause}"))
            .with_remedy(format!("submit again in {} s", retry_after.as_secs()));
        Self { kind: RejectionKind::Busy { retry_after }, problems: problem.into() }
    }
}

impl From<Diagnostics> for Rejection {
    fn from(problems: Diagnostics) -> Self {
        Self { kind: RejectionKind::Invalid, problems }
    }
}
