//! Howdah's worker: the agent, the launcher and the action types. It knows nothing of workflows or Raft.
//!
//! The agent ([`Worker`]) talks to the masters and keeps a journal of what it has started. Every action runs in a
//! [`launcher`], a detached process that outlives the agent, so that the agent can be restarted at any moment.

mod actions;
mod agent;
mod details;
mod dial;
mod failure;
mod frame;
mod hadoop;
pub mod launcher;
mod layout;
mod pace;
mod processes;
mod program;
mod protocol;
mod tools;

pub use agent::{ARCHIVES_OUTPUT, Options, StartError, Worker};
pub use dial::{Dial, dial_for, dial_tcp};
pub use tools::TAKES_EVERY_TYPE;
