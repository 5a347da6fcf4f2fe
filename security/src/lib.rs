//! How nodes and users prove who they are. It knows nothing of jobs, or of who may do what.

pub mod authority;
mod gssapi;
pub mod kerberos;
pub mod passwords;
mod role;
pub mod secret;
pub mod tls;
mod watched;

use std::{fmt::Display, path::Path};

pub use role::Role;
pub use watched::Watched;

/// Says what is wrong, and never holds a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    fn of(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    fn in_file(file: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", file.display()))
    }
}
