//! One interface over the file systems that jobs use. It knows nothing of jobs.
//!
//! Parse a [`Uri`], ask [`FileSystems::open`] for its [`FileSystem`], and call that.

pub mod delegated;
pub mod disk;
mod error;
mod file_system;
mod glob;
mod hdfs;
mod http;
mod local;
mod metastore;
mod object;
mod pattern;
mod registry;
pub mod site_files;
mod time_limit;
mod transfer;
mod trash;
mod uri;
mod view;
mod webhdfs;

pub use error::{Error, ErrorKind, Result};
pub use file_system::{FileSystem, Kind, Status};
pub use glob::glob;
pub use registry::FileSystems;
pub use uri::Uri;
