//! Why an attempt did not succeed, in Oozie's classes and codes.

use std::{fmt::Display, io};

use howdah_filesystems::ErrorKind;
use howdah_proto::worker::{Outcome, outcome::Ending};

/// A message may quote a user's text, which can be as long as a definition.
const MAX_TEXT_BYTES: usize = 16 << 10;
pub(crate) const LOST: &str = "HW001";

#[derive(Debug, PartialEq)]
pub(crate) struct Failure {
    pub ending: Ending,
    pub code: String,
    /// Oozie's words, since workflows can read them.
    pub message: String,
    /// What Oozie's words leave out. It goes to the end of the attempt's stderr.
    pub detail: Option<String>,
}

impl Failure {
    pub fn new(ending: Ending, code: impl Into<String>, message: impl Display) -> Self {
        Self { ending, code: code.into(), message: bounded(message), detail: None }
    }

    /// With the code in front of the message, as most of Oozie's own errors have it.
    pub fn coded(ending: Ending, code: &'static str, message: impl Display) -> Self {
        Self::new(ending, code, format_args!("{code}: {message}"))
    }

    /// Oozie's class ERROR.
    pub fn error(code: &'static str, message: impl Display) -> Self {
        Self::coded(Ending::Error, code, message)
    }

    /// What Oozie reports when the code in its launcher throws.
    pub fn thrown(message: impl Display) -> Self {
        Self::new(Ending::ProgramFailed, "JA018", message)
    }

    /// The attempt is known to be dead, and how far it got is not known.
    pub fn lost(cause: &str) -> Self {
        let message = format!("{cause}; the action is no longer running, and may have done part or all of its work");
        Self::coded(Ending::ProgramFailed, LOST, message)
    }

    pub fn killed() -> Self {
        Self::new(Ending::Killed, "", "")
    }

    /// This worker cannot run the action at all.
    pub fn unsupported(message: impl Display) -> Self {
        Self::error("HW002", message)
    }

    /// The worker's own disk or processes failed before the action started, so it is safe to try again.
    pub fn local(doing: &str, error: &io::Error) -> Self {
        let message = format!("the worker could not {doing}: {error}");
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::coded(Ending::NonTransient, "JA003", message)
            }
            _ => Self::coded(Ending::Transient, "JA009", message),
        }
    }

    /// A file that the action needs could not be fetched.
    pub fn fetching(error: howdah_filesystems::Error) -> Self {
        match error.kind {
            ErrorKind::NotFound => Self::error("JA008", format_args!("File does not exist: {}", error.path)),
            ErrorKind::Invalid => Self::error("IllegalArgumentException", error),
            ErrorKind::UnsupportedScheme => Self::error("E0904", error),
            ErrorKind::Denied => Self::coded(Ending::NonTransient, "JA002", error),
            ErrorKind::Full => Self::coded(Ending::NonTransient, "JA003", error),
            ErrorKind::Unreachable => Self::coded(Ending::Transient, "JA009", error),
            ErrorKind::AlreadyExists | ErrorKind::TooLarge | ErrorKind::Other => Self::error("JA009", error),
        }
    }

    pub fn with_detail(self, detail: impl Display) -> Self {
        Self { detail: Some(bounded(detail)), ..self }
    }
}

fn bounded(text: impl Display) -> String {
    let mut text = text.to_string();
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self {
            ending: failure.ending.into(),
            error_code: failure.code,
            error_message: failure.message,
            ..Self::default()
        }
    }
}
