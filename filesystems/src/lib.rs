//! One interface over the file systems that jobs use. It knows nothing of jobs.
//!
//! Parse a [`Uri`], ask [`FileSystems::open`] for its [`FileSystem`], and call that.

mod error;
mod file_system;
mod glob;
mod local;
mod pattern;
mod registry;
mod time_limit;
mod uri;

pub use error::{Error, ErrorKind, Result};
pub use file_system::{FileSystem, Kind, Status};
pub use glob::glob;
pub use registry::FileSystems;
pub use uri::Uri;
