//! Takes the place of the crate `base2histogram`, in which openraft and raft-log keep statistics that Howdah never reads.
//!
//! That crate builds 25 MiB of tables at its first use, which is most of an idle master's memory. This one has a bucket
//! for each power of two, and only what those libraries call.

use std::fmt;
use std::marker::PhantomData;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Histogram<T = ()> {
    /// By the number of a value's significant bits.
    counts: [u64; 65],
    tag: PhantomData<T>,
}

/// Each is the highest value of the bucket that the percentile falls in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PercentileStats {
    pub samples: u64,
    pub p0_1: u64,
    pub p1: u64,
    pub p5: u64,
    pub p10: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub p99_9: u64,
}

impl<T> Default for Histogram<T> {
    fn default() -> Self {
        Self { counts: [0; 65], tag: PhantomData }
    }
}

impl<T> Histogram<T> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn record(&mut self, value: u64) {
        self.record_n(value, 1);
    }

    pub fn record_n(&mut self, value: u64, times: u64) {
        self.counts[(u64::BITS - value.leading_zeros()) as usize] += times;
    }

    pub fn percentile_stats(&self) -> PercentileStats {
        let samples: u64 = self.counts.iter().sum();
        let at = |per_mille: u64| {
            let (wanted, mut seen) = (samples.saturating_mul(per_mille).div_ceil(1000), 0);
            let reaches = |count: &u64| {
                seen += count;
                seen >= wanted
            };
            let bits = self.counts.iter().position(reaches).unwrap_or(0);
            ((1_u128 << bits) - 1) as u64
        };
        let [p0_1, p1, p5, p10, p50, p90, p99, p99_9] = [1, 10, 50, 100, 500, 900, 990, 999].map(at);
        PercentileStats { samples, p0_1, p1, p5, p10, p50, p90, p99, p99_9 }
    }
}

impl fmt::Display for PercentileStats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} samples, half up to {}, 99% up to {}", self.samples, self.p50, self.p99)
    }
}

/// It shows as one line for each histogram.
#[derive(Default)]
pub struct AsciiChart(String);

impl AsciiChart {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(self, name: &str, histogram: Histogram) -> Self {
        Self(format!("{}{name}: {}\n", self.0, histogram.percentile_stats()))
    }

    pub fn detailed(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_top_of_its_bucket() {
        let mut histogram: Histogram = Histogram::new();
        assert_eq!(histogram.percentile_stats().p50, 0);
        [(0, 10), (5, 89), (u64::MAX, 1)].into_iter().for_each(|(value, times)| histogram.record_n(value, times));
        let PercentileStats { samples, p10, p50, p99, p99_9, .. } = histogram.percentile_stats();
        assert_eq!([samples, p10, p50, p99, p99_9], [100, 0, 7, 7, u64::MAX]);
    }
}
