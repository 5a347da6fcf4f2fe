//! The factor by which a quick look shrinks sizes and durations.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Scale(pub f64);

impl Scale {
    /// Never under `least`, below which the workload would prove nothing.
    pub fn count(self, full: u64, least: u64) -> u64 {
        ((full as f64 * self.0).round() as u64).max(least)
    }

    pub fn seconds(self, full: u64, least: u64) -> Duration {
        Duration::from_secs(self.count(full, least))
    }
}
