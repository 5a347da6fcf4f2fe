//! A seeded simulator of Howdah's engine, leader and workers.
//!
//! A run is a storm of work and faults, then a healing after which all work must finish. The engine, the leader's loop
//! and the worker's custody of attempts are the product's own code. Raft, the network, disks, processes and time are
//! models, and all their choices come from the seed.

mod applications;
mod checks;
mod clients;
mod faults;
mod files;
mod master;
mod network;
mod operator;
mod raft;
mod run;
mod runtime;
mod store;
mod tally;
#[cfg(test)]
mod tests;
mod worker;
mod world;

pub use checks::{Broken, Promise};
pub use run::{Run, run, trace};
pub use tally::{Counts, Fault, Glitch, Step, Tally, Work};
