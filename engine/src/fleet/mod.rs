//! The workers, and the attempts that wait for one or are with one.
//!
//! An attempt goes to one worker, for good: no timeout moves it to another, because the first may have launched it.
//! What follows a stranded attempt is a new attempt.

mod attempts;
mod grace;
mod index;
mod needs;
mod operations;
mod placement;
mod sessions;
mod sweeps;
#[cfg(test)]
mod tests;

pub(crate) use self::attempts::{Verdict, assign, conclude, place, queue, requeue, take_report, withdraw};
pub(crate) use self::grace::{strand, watch};
pub(crate) use self::index::{Fleet, News};
pub(crate) use self::needs::{Needs, free_memory_mb, is_available};
pub(crate) use self::operations::{forget, set_draining, settle_stranded};
pub(crate) use self::sessions::{join, leave, note_condition, rise};
