//! Howdah's master: Raft, the store, the leader's loop, gRPC and REST.

pub mod consensus;
pub mod rest;
pub mod store;
