//! The server's settings for coordinators.

use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CoordinatorSettings {
    pub default_timeout_minutes: i32,
    pub max_timeout_minutes: i32,
    pub default_concurrency: i32,
    pub default_throttle: i32,
    pub max_throttle: i32,
    /// Oozie's floor of five minutes, which applies only if the site sets it.
    pub min_frequency_minutes: i64,
    /// How long before its time a slot is made.
    pub lookahead: Duration,
    /// How far past that slot the others are made with it.
    pub window: Duration,
    /// The longest pause between two looks for a missing path.
    pub input_check_interval: Duration,
    /// How late a slot may start under `<execution>NONE</execution>`.
    pub none_tolerance_minutes: i64,
    /// Whether `latest` counts back from each check, and not from when the slot was made.
    pub latest_uses_current_time: bool,
    /// Whether an unfinished job shows RUNNINGWITHERROR and its like.
    pub shows_errors_in_status: bool,
}
