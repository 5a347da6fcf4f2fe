//! How far a coordinator has got, counted from its events.

use std::collections::HashSet;

use howdah_common::text::counted;
use howdah_proto::model::event::SlotChanged;

pub struct Progress {
    total: Option<u64>,
    /// The highest number seen.
    made: u64,
    open: HashSet<u64>,
}

impl Progress {
    pub fn new(total: Option<u64>) -> Self {
        Self { total, made: 0, open: HashSet::new() }
    }

    /// Gives the count to show, if the slot has ended.
    pub fn note(&mut self, slot: &SlotChanged) -> Option<String> {
        self.made = self.made.max(slot.number).max(slot.last_number);
        if !slot.status().has_ended() {
            self.open.insert(slot.number);
            return None;
        }
        self.open.remove(&slot.number);
        let ended = self.made - self.open.len() as u64;
        Some(match self.total {
            Some(total) => format!("{ended} of {} ended", counted(total, "slot")),
            None => format!("{} ended", counted(ended, "slot")),
        })
    }
}

#[cfg(test)]
mod tests {
    use howdah_proto::model::SlotStatus::{Failed, Running, Skipped, Succeeded, Waiting};

    use super::*;

    #[test]
    fn a_slot_counts_once_whatever_the_order_and_a_skipped_run_counts_in_full() {
        let mut progress = Progress::new(Some(503));
        let events = [(1, 500, Skipped), (501, 0, Waiting), (502, 0, Waiting), (502, 0, Failed), (502, 0, Running)];
        let shown = events.into_iter().chain([(502, 0, Succeeded), (501, 0, Succeeded)]).filter_map(|event| {
            let (number, last_number, status) = event;
            progress.note(&SlotChanged { number, last_number, status: status.into(), ..Default::default() })
        });
        assert_eq!(Vec::from_iter(shown), [500, 501, 501, 502].map(|ended| format!("{ended} of 503 slots ended")));
    }
}
