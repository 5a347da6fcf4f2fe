//! The counters that the Java helper leaves behind, and where they are shown.

use super::{Success, number};
use crate::{failure::Failure, layout::Private, program::Job};

pub(super) const STATS_SETTING: &str = "oozie.action.external.stats.write";
const STATS_LIMIT_SETTING: &str = "oozie.external.stats.max.size";
/// They are replicated with their job.
const CEILING_BYTES: usize = 1 << 20;

/// Expressions always see them. Clients do if the action asks for that, or by default if `are_shown`.
pub(super) fn collect(job: &Job, are_shown: bool) -> Result<Success, Failure> {
    let mut counters = job.read_private(Private::Counters).unwrap_or_default();
    if counters.len() > CEILING_BYTES {
        job.context.output.note(&format!("the counters are dropped, since they are over {CEILING_BYTES} bytes"));
        counters.clear();
    }
    // A negative limit is none.
    let limit = number::<i64>(job.context.site, STATS_LIMIT_SETTING)?.and_then(|bytes| usize::try_from(bytes).ok());
    let fits = limit.is_none_or(|limit| counters.len() <= limit);
    let stats = if fits && job.flag(STATS_SETTING).unwrap_or(are_shown) { counters.clone() } else { String::new() };
    Ok(Success { captured_output: None, counters, stats })
}
