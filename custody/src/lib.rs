//! A worker's custody of attempts: each is launched at most once, and its outcome is kept until the leader has it.
//!
//! These are the rules alone. Files, processes and time belong to a [`Host`], which is the worker's agent or the
//! simulator. An agent may die at any `await`.

mod attempt;
mod attempts;
mod host;
pub mod journal;
mod recovery;

pub use attempt::{assign, release};
pub use attempts::Attempts;
pub use host::{Host, Lane, LastWords, Mishap, Signal};
pub use recovery::recover;
