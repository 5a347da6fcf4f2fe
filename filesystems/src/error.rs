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

    pub(crate) fn absent(path: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, path, "No such file or directory")
    }

    /// From an exception of Hadoop's, whose message may go on with a stack trace.
    pub(crate) fn from_java(path: impl Display, class: &str, message: &str) -> Self {
        let message = message.lines().next().unwrap_or_default();
        let kind = match class.rsplit(['.', '$']).next().unwrap_or(class) {
            // HDFS throws it for a folder too.
            "FileNotFoundException" if message.starts_with("Path is not a file") => ErrorKind::Other,
            "FileNotFoundException" | "ParentNotDirectoryException" => ErrorKind::NotFound,
            "AccessControlException" if message.contains("is not a directory") => ErrorKind::NotFound,
            "AccessControlException" | "AccessDeniedException" | "AuthorizationException" | "SecurityException" => {
                ErrorKind::Denied
            }
            "FileAlreadyExistsException" => ErrorKind::AlreadyExists,
            "InvalidPathException" | "IllegalArgumentException" => ErrorKind::Invalid,
            "UnsupportedFileSystemException" => ErrorKind::UnsupportedScheme,
            "StandbyException"
            | "RetriableException"
            | "SafeModeException"
            | "ConnectException"
            | "UnknownHostException"
            | "SocketTimeoutException"
            | "NoRouteToHostException" => ErrorKind::Unreachable,
            name if name.ends_with("QuotaExceededException") => ErrorKind::Full,
            _ => ErrorKind::Other,
        };
        Self::new(kind, path, if message.is_empty() { class } else { message })
    }

    /// While a folder is being made, a parent that is "not found" is a file.
    pub(crate) fn in_making(self) -> Self {
        if self.is_not_found() { Self { kind: ErrorKind::AlreadyExists, ..self } } else { self }
    }

    pub(crate) fn unless_absent(result: Result<()>) -> Result<()> {
        result.or_else(|error| if error.is_not_found() { Ok(()) } else { Err(error) })
    }

    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::NotFound
    }
}
