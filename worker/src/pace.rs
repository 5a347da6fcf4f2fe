//! Slows a flood of output, so that the disk has time left for the syncs that every other step waits for.

use std::time::{Duration, Instant};

const BYTES_PER_SECOND: f64 = (48 << 20) as f64;
/// What this much time allows passes at full speed, which is 240 MiB.
const BURST: Duration = Duration::from_secs(5);
/// Shorter pauses add up until they reach it.
const MIN_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Pace {
    /// When all that has passed would have passed at the steady rate.
    paid_until: Option<Instant>,
}

impl Pace {
    /// How long to wait, now that `bytes` more have passed.
    pub fn pause_after(&mut self, bytes: usize, now: Instant) -> Option<Duration> {
        let from = self.paid_until.map_or(now, |until| until.max(now));
        let until = self.paid_until.insert(from + Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND));
        Some(until.saturating_duration_since(now + BURST)).filter(|pause| *pause >= MIN_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_free_and_then_the_rate_holds_until_a_rest_renews_the_burst() {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        let mut seconds_for = |mebibytes: usize, rest: u64| {
            let start = now + Duration::from_secs(rest);
            now = start;
            (0..mebibytes * 16).for_each(|_| now += pace.pause_after(64 << 10, now).unwrap_or_default());
            (now - start).as_secs_f64().round()
        };
        assert_eq!([seconds_for(240, 0), seconds_for(480, 0), seconds_for(288, 3600)], [0.0, 10.0, 1.0]);
    }
}
