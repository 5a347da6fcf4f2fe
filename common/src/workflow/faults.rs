//! The ways in which working out a node can stop short.

use crate::el::FileQuestion;

/// Either a question that has to be answered first, or an error of type `E`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop<E = Fault> {
    Pending(FileQuestion),
    Error(E),
}

impl<E> From<E> for Stop<E> {
    fn from(error: E) -> Self {
        Self::Error(error)
    }
}

/// Why a node cannot start, as its record will show it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Fault {
    pub class: FaultClass,
    pub code: &'static str,
    pub message: String,
}

/// Decides what follows, unless a user retry does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultClass {
    /// The start is tried again, and in the end the job is suspended.
    Transient,
    /// The error transition is taken.
    Error,
    /// The job fails.
    Failed,
}

impl FaultClass {
    pub(super) fn fault(self, code: &'static str, message: impl ToString) -> Fault {
        Fault { class: self, code, message: message.to_string() }
    }
}
