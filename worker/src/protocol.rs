//! What the agent and a launcher tell each other, over a socket and through the launcher's file.
//!
//! The agent sends `Setup` and gets `Ready`. It then sends an `Assignment` and gets an `Answer`, any number of times.

use howdah_proto::{model::Property, worker::Outcome};
use nix::sys::signal::Signal;
use prost::Message;

/// After an upgrade, an old agent may start a newer launcher.
pub(crate) const VERSION: u32 = 2;
/// After an upgrade, an agent meets the files of older launchers.
pub(crate) const RECORD_VERSION: u32 = 1;

/// Asks a launcher to kill its attempt. A signal also reaches a launcher that an earlier agent started.
pub(crate) const KILL_ATTEMPT: Signal = Signal::SIGUSR1;

/// Follows an attempt's key on the output pipe, when what is new is a Hadoop job.
pub(crate) const CHILDREN_MARK: &str = " children";

#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Setup {
    #[prost(uint32, tag = "1")]
    pub version: u32,
    /// Names the launcher's file.
    #[prost(string, tag = "2")]
    pub name: String,
    /// `oozie-site.xml`. It holds passwords, so it goes in no file, argument or variable.
    #[prost(message, repeated, tag = "3")]
    pub site: Vec<Property>,
}

/// The launcher has left the agent's session and holds its lock, unless it says why it could not.
#[derive(Message)]
pub(crate) struct Ready {
    #[prost(uint32, tag = "1")]
    pub version: u32,
    #[prost(string, optional, tag = "2")]
    pub refusal: Option<String>,
}

#[derive(Message)]
pub(crate) struct Answer {
    #[prost(message, required, tag = "1")]
    pub outcome: Outcome,
    /// The attempt's encoded `Details`, if they are in no file.
    #[prost(bytes = "vec", tag = "2")]
    pub details: Vec<u8>,
}

/// What a launcher leaves for an agent that was not there to hear it.
#[derive(Message)]
pub(crate) struct Record {
    #[prost(uint32, tag = "1")]
    pub version: u32,
    /// The last attempt that it finished.
    #[prost(string, tag = "2")]
    pub attempt_id: String,
    #[prost(message, optional, tag = "3")]
    pub outcome: Option<Outcome>,
    /// It saw its agent go, and started nothing after that last attempt.
    #[prost(bool, tag = "4")]
    pub retired: bool,
}
