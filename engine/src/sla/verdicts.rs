//! How an SLA stands against each of its limits, by the times alone.

use howdah_proto::record::Sla;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Start,
    Duration,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The SLA has no such limit, or its duration has not begun.
    Unset,
    /// It is missed after this time.
    Open(i64),
    Met,
    Missed,
}

impl Limit {
    pub const ALL: [Self; 3] = [Self::Start, Self::Duration, Self::End];

    pub fn met(self) -> &'static str {
        match self {
            Self::Start => "START_MET",
            Self::Duration => "DURATION_MET",
            Self::End => "END_MET",
        }
    }

    pub fn miss(self) -> &'static str {
        match self {
            Self::Start => "START_MISS",
            Self::Duration => "DURATION_MISS",
            Self::End => "END_MISS",
        }
    }

    /// Without `max-duration`, it is the time between the two deadlines.
    pub fn expected_duration(sla: &Sla) -> Option<i64> {
        sla.max_duration.or(sla.should_start.map(|start| sla.should_end - start))
    }

    /// When it is due, and when it happened.
    pub fn times(self, sla: &Sla) -> (Option<i64>, Option<i64>) {
        match self {
            Self::Start => (sla.should_start.map(|span| sla.nominal_time + span), sla.actual_start),
            Self::Duration => {
                (sla.actual_start.zip(Self::expected_duration(sla)).map(|(start, span)| start + span), sla.actual_end)
            }
            Self::End => (Some(sla.nominal_time + sla.should_end), sla.actual_end),
        }
    }

    /// Exactly on time is met.
    pub fn standing(self, sla: &Sla, now: i64) -> Standing {
        match self.times(sla) {
            (None, _) => Standing::Unset,
            (Some(due), actual) if actual.unwrap_or(now) > due => Standing::Missed,
            (Some(_), Some(_)) => Standing::Met,
            (Some(due), None) => Standing::Open(due),
        }
    }
}
