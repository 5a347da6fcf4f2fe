//! The code that needs no I/O, under Criterion: `cargo bench --bench micro [-- FILTER]`.

#[path = "../../fuzz/src/scope.rs"]
mod scope;
#[path = "../workload/mod.rs"]
mod workload;

mod calendars;
mod engine;
mod expressions;
mod parsing;
mod store;

use anyhow::Result;
use criterion::Criterion;
use howdah_common::time::Timestamp;

/// 2024-01-01T00:00Z.
const NOW: Timestamp = Timestamp::from_millis(1_704_067_200_000);

/// Each group checks its work once before it is timed, so that a refusal is not measured in its place.
fn main() -> Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    for group in [parsing::measure, expressions::measure, calendars::measure, engine::measure] {
        group(&mut criterion)?;
    }
    criterion.final_summary();
    Ok(())
}
