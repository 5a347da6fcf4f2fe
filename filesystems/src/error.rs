//! Why a call failed, in the terms that decide what the caller does next.

use std::{fmt::Display, io};

pub type Result<T> = std::result::Result<T, Error>;

/// A failed call. It displays as the path and then the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct Error {
    pub kind: ErrorKind,
    pub path: String,
    pub cause: String,
}

/// Only `NotFound` says that a path is absent. After any other, the caller does not know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    Denied,
    AlreadyExists,
    /// The text is no path or no glob. Trying again cannot help.
    Invalid,
    UnsupportedScheme,
    /// There was no answer in time. A change may or may not have been made.
    Unreachable,
    TooLarge,
    /// The disk or a quota is full.
    Full,
    Other,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, path: impl Display, cause: impl Display) -> Self {
        Self { kind, path: path.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn from_io(path: impl Display, error: &io::Error) -> Self {
        use io::ErrorKind as Io;
        let kind = match error.kind() {
            Io::NotFound | Io::NotADirectory => ErrorKind::NotFound,
            Io::PermissionDenied | Io::ReadOnlyFilesystem => ErrorKind::Denied,
            Io::AlreadyExists => ErrorKind::AlreadyExists,
            Io::TimedOut | Io::StaleNetworkFileHandle | Io::NotConnected => ErrorKind::Unreachable,
            Io::FileTooLarge => ErrorKind::TooLarge,
            Io::StorageFull | Io::QuotaExceeded => ErrorKind::Full,
            _ => ErrorKind::Other,
        };
        Self::new(kind, path, error)
    }

    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::NotFound
    }
}
