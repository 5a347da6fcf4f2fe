//! Howdah's master: Raft, the store, the leader's loop, gRPC, REST and the console.

mod access;
mod archive;
pub mod backup;
mod connections;
pub mod consensus;
mod console;
mod graph;
mod health;
mod leader;
mod master;
mod metrics;
pub mod rest;
mod service;
mod snapshot;
pub mod store;

pub use master::{Master, Options, StartError};
