//! What every test uses: a scratch folder, `howdah` processes, a REST client, and waiting on a condition.

mod api;
pub mod definitions;
pub mod lab;
mod mailbox;
pub mod needs;
mod operator;
pub mod pages;
mod process;
pub mod schedule;
mod scratch;
pub mod secured;
mod servers;

use std::time::{Duration, Instant};

pub use api::{Api, Job};
pub use mailbox::Mailbox;
pub use operator::Operator;
pub use process::{Process, is_alive, send_signal};
pub use scratch::{Launch, Scratch};
pub use servers::{Cluster, Dev, free_address, start_master, start_newcomer};

/// Only a failing test waits this long, so it can allow for a very busy machine.
const DEADLINE: Duration = Duration::from_secs(90);
/// With the lab's environment, where one action may be several YARN applications on two cores.
const LAB_DEADLINE: Duration = Duration::from_secs(900);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// A long wait looks less often, and so leaves the cores to what it waits for.
const MAX_LOOK_INTERVAL: Duration = Duration::from_millis(500);

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let (start, deadline) =
        (Instant::now(), if std::env::var_os("LAB_HOME").is_some() { LAB_DEADLINE } else { DEADLINE });
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < deadline, "gave up waiting for {what}");
        std::thread::sleep(LOOK_INTERVAL.max(start.elapsed() / 50).min(MAX_LOOK_INTERVAL));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
