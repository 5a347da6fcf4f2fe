//! Tests on real Hadoop. They are ignored unless asked for: `tests/lab/README.md` says how to run them.

mod actions;
mod application;
mod examples;
mod failures;
mod file_systems;
mod kerberos;
mod kills;
mod ssh;
