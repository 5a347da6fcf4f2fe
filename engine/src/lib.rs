//! The state machines of Howdah's jobs, free of I/O and clocks.
//!
//! The leader drives one [`Engine`]. It hands in [`Input`]s and the time, and takes out [`Decision`]s: changes to
//! commit, and effects to start once they are committed. Any master answers reads with [`views`].

mod agenda;
mod alerts;
mod audit;
mod bundle;
mod cache;
mod coordinator;
mod definitions;
mod digests;
mod facts;
mod fleet;
mod hold;
mod jobs;
mod machine;
mod masking;
mod messages;
mod notifications;
pub mod office;
mod open;
mod records;
mod requests;
mod retention;
mod selection;
mod sla;
mod tasks;
#[cfg(test)]
mod testing;
mod transfer;
mod turn;
mod version;
pub mod views;
mod watches;
mod workflow;

pub use facts::{About, Answer, Ask, AskId, Fact, FaultKind, FileFault, FileStatus, Question};
pub use hold::restore;
pub use jobs::stored_kind;
pub use machine::Engine;
pub use messages::{Decision, Effect, Input, Rejection, RejectionKind, Reply, Request, SessionId, Ticket};
pub use records::{DIGEST_PREFIX, Entries, Order, Range, Snapshot, StorageFault};
pub use version::{CLUSTER_VERSION, check_version, cluster_version};
