//! Workflow definitions, and everything about a job that follows from its definition and properties alone.
//!
//! To submit a job:
//!
//! 1. [`requested_properties`] cleans what a client sent. A sub-workflow or a rerun skips this.
//! 2. [`Application::named`] says where the definition, the [defaults](Application::default_files) and the
//!    [libraries](Application::library_folders) are. The caller reads them.
//! 3. [`Definition::decode`] and [`Definition::parse`] give the definition, which can be cached by its text.
//! 4. [`admit`] refuses the job or gives what is to be stored. A dry run goes on to [`Job::dry_run`].
//!
//! To start a node, put the stored parts into a [`Job`], which is only references:
//!
//! 1. [`Job::template`] is the node's `conf` until it starts, and [`Job::user_retry`] its retry settings.
//! 2. A kill node has [`Job::kill_message`]. For a decision or an action, [`Job::evaluate`] gives the `conf` to store.
//! 3. [`Body::parse`] reads that `conf`. A decision has [`Body::chosen_target`], and a sub-workflow
//!    [`Body::child_properties`]. Other actions need [`Body::job_xml_paths`], then [`Job::configuration`] and
//!    [`Job::credentials`].
//!
//! Whatever evaluates expressions may stop with a pending question about a file. Nothing has then happened, and the
//! same call is made again once the scope knows the answer.

mod admission;
mod application;
mod body;
mod definition;
mod dry_run;
mod faults;
mod forks;
mod global;
mod graph;
mod job;
mod node;
mod outline;
mod review;
mod sla;

pub use admission::{Admitted, File, Purpose, Submission, admit, requested_properties, review_defaults};
pub use application::Application;
pub use body::{Body, Parent};
pub use definition::Definition;
pub use faults::{Fault, FaultClass, Stop};
pub use job::{Credential, Job, UserRetry};
pub use node::{Action, Node, NodeKind, START};
pub use outline::{Child, Outline, Reference, UNKNOWN};
pub use sla::Sla;

#[cfg(test)]
mod tests;
