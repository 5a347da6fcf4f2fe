//! What a worker's journal says of each attempt. The tags are part of its stored format.

use std::collections::BTreeMap;

use howdah_proto::worker::Outcome;
use prost::{Message, Oneof};

#[derive(Clone, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub attempt_id: String,
    /// `None` forgets the attempt.
    #[prost(oneof = "State", tags = "2, 3")]
    pub state: Option<State>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum State {
    #[prost(message, tag = "2")]
    Intended(Intent),
    #[prost(message, tag = "3")]
    Ended(Outcome),
}

/// Which launcher is about to get an attempt.
#[derive(Clone, PartialEq, Message)]
pub struct Intent {
    #[prost(string, tag = "1")]
    pub launcher: String,
    /// Means the launcher only in the same boot, and while the launcher's file is locked.
    #[prost(int32, tag = "2")]
    pub pid: i32,
    #[prost(string, tag = "3")]
    pub boot_id: String,
    #[prost(bool, tag = "4")]
    pub takes_slot: bool,
}

impl Entry {
    pub fn intended(attempt_id: &str, intent: Intent) -> Self {
        Self { attempt_id: attempt_id.to_owned(), state: Some(State::Intended(intent)) }
    }

    pub fn ended(attempt_id: &str, outcome: Outcome) -> Self {
        Self { attempt_id: attempt_id.to_owned(), state: Some(State::Ended(outcome)) }
    }

    /// Needs no sync: after a crash the attempt is reported and released once more.
    pub fn forgotten(attempt_id: &str) -> Self {
        Self { attempt_id: attempt_id.to_owned(), state: None }
    }

    pub fn apply_to(self, attempts: &mut BTreeMap<String, State>) {
        match self.state {
            Some(state) => attempts.insert(self.attempt_id, state),
            None => attempts.remove(&self.attempt_id),
        };
    }
}
