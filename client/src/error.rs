//! Failures, told apart by what the caller does next.

use std::time::Duration;

use howdah_proto::api::Refusal;
use tonic::{Code, Status};

/// Why a call failed. Whatever a retry could cure has been retried until the client's patience ran out.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// Correct the address.
    #[error("\"{0}\" is not a master's address; write HOST:PORT or http://HOST:PORT/oozie")]
    BadAddress(String),
    /// Correct the request or the job's files, or with a code from E0500 on, the login or its rights. Nothing was changed.
    #[error("{}", describe(.0))]
    Invalid(Refusal),
    /// There is no such job, node or attempt.
    #[error("{}", describe(.0))]
    NotFound(Refusal),
    /// The job's state does not allow this. Nothing was changed.
    #[error("{}", describe(.0))]
    WrongState(Refusal),
    /// The cluster is overloaded, and nothing was changed. Call again later.
    #[error("the cluster is overloaded; try again in {retry_after:?}")]
    Busy {
        /// How long the master asks callers to wait.
        retry_after: Duration,
    },
    /// No master could answer, and nothing was changed. Call again when a majority is back.
    #[error("no master answered: {0}")]
    Unavailable(String),
    /// The change may have been made. Look, or repeat it with [`crate::Client::with_request_id`].
    #[error("it is not known whether request {request_id} was carried out: {cause}")]
    OutcomeUnknown {
        /// The id that makes a repeat harmless.
        request_id: String,
        /// The last failure.
        cause: String,
    },
    /// The master has a fault, or is not Howdah. Tell its operator.
    #[error("the master failed: {0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn of(status: &Status) -> Self {
        let refusal = Refusal::of(status);
        let retry_after = Duration::from_millis(refusal.as_ref().map_or(0, |refusal| refusal.retry_after_ms.into()));
        match (status.code(), refusal) {
            (Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated, Some(refusal)) => {
                Self::Invalid(refusal)
            }
            (Code::NotFound, Some(refusal)) => Self::NotFound(refusal),
            (Code::FailedPrecondition, Some(refusal)) => Self::WrongState(refusal),
            (Code::ResourceExhausted, Some(_)) => Self::Busy { retry_after },
            // A connection that breaks in the middle of a call gives any of these.
            (Code::Unavailable, _) | (Code::Unknown | Code::Cancelled | Code::DeadlineExceeded, None) => {
                Self::Unavailable(root_cause(status))
            }
            (Code::Internal, None) if std::error::Error::source(status).is_some() => {
                Self::Unavailable(root_cause(status))
            }
            _ => Self::Failed(root_cause(status)),
        }
    }
}

/// A transport's own message is only "transport error".
fn root_cause(status: &Status) -> String {
    causes(status).last().map_or_else(|| status.message().to_owned(), ToString::to_string)
}

/// Whether the call failed before any of it was sent.
pub(crate) fn never_connected(status: &Status) -> bool {
    causes(status).any(|cause| cause.is::<tonic::ConnectError>())
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(std::error::Error::source(status), |cause| cause.source())
}

fn describe(refusal: &Refusal) -> String {
    let Refusal { code, message, .. } = refusal;
    if message.contains(code) { message.clone() } else { format!("{code} {message}") }
}
