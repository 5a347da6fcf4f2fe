//! The hold that follows a restore.
//!
//! The former cluster went on after the backup, so whatever was under way or due may have run. Nothing is scheduled
//! until an operator has said of each such item whether to run or to skip it.

mod decisions;
pub(crate) mod items;
mod restore;
mod strays;
#[cfg(test)]
mod tests;

use howdah_proto::record;

pub(crate) use self::decisions::{decide, release};
pub use self::restore::restore;
pub(crate) use self::strays::{lets_live, note_stray_ending};
use crate::turn::Turn;

/// What ends the id of a new attempt. The former cluster went on numbering the attempts of the backup's jobs, and a
/// worker that holds one of those would take a new attempt with its id for the same.
pub(crate) fn attempt_suffix(turn: &Turn, job: &record::Job) -> String {
    let restore = turn.restore.filter(|restore| job.sequence <= restore.jobs_made);
    restore.map(|restore| format!("r{}", restore.time)).unwrap_or_default()
}
