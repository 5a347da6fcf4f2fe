//! SLAs by how they stand, the worst first.

use std::cmp::Reverse;
use std::ops::Range;

use howdah_common::id::JobId;
use howdah_proto::{api, record};

use super::{Reading, sla};
use crate::records::{Order, SLAS, StorageFault};
use crate::sla::{Limit, Standing};

/// Of the time between its nominal time and its deadline.
const AT_RISK_AFTER_PERCENT: i64 = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Its deadline has passed and it has not ended.
    Overdue,
    /// It started late, has run too long, or has used most of its time.
    AtRisk,
    /// It ended late, or did not succeed.
    Missed,
    OnTrack,
    Met,
}

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Overdue, Self::AtRisk, Self::Missed, Self::OnTrack, Self::Met];

    pub(super) fn of(sla: &record::Sla, now: i64) -> Self {
        let [start, duration, end] = Limit::ALL.map(|limit| limit.standing(sla, now));
        let is_running_out = (now - sla.nominal_time) * 100 >= sla.should_end * AT_RISK_AFTER_PERCENT;
        // A slot that was passed over has no end, and will never have one.
        let is_over = sla.actual_end.is_some() || matches!(sla.job_status.as_str(), "SKIPPED" | "IGNORED");
        match end {
            Standing::Met if sla.succeeded => Self::Met,
            _ if is_over => Self::Missed,
            Standing::Missed => Self::Overdue,
            _ if is_running_out || [start, duration].contains(&Standing::Missed) => Self::AtRisk,
            _ => Self::OnTrack,
        }
    }
}

#[derive(Debug, Default)]
pub struct SlaBoard {
    /// In the order of [`Verdict::ALL`].
    pub counts: [usize; 5],
    pub page: Vec<(Verdict, api::Sla)>,
}

impl Reading<'_> {
    /// Counts those whose name, owner or id has `text` and that are open or were due after `since`. The page has only
    /// those with the verdict `only`, if that is set.
    pub fn sla_board(
        &self,
        text: &str,
        since: i64,
        only: Option<Verdict>,
        page: Range<usize>,
    ) -> Result<SlaBoard, StorageFault> {
        let (now, mut board, mut chosen) = (self.now.millis(), SlaBoard::default(), Vec::new());
        for sla in SLAS.scan(self.records, (), Order::Ascending)? {
            let sla = sla?;
            let (verdict, due) = (Verdict::of(&sla, now), sla.nominal_time + sla.should_end);
            let is_recent = due.max(sla.actual_end.unwrap_or(due)) >= since || verdict == Verdict::Overdue;
            let has_text = [&sla.app_name, &sla.user, &sla.id].iter().any(|field| field.contains(text));
            if !sla.is_old && is_recent && has_text && self.shows(&sla.id)? {
                board.counts[verdict as usize] += 1;
                chosen.extend(only.is_none_or(|only| only == verdict).then_some((verdict, due, sla.id)));
            }
        }
        chosen.sort_unstable_by_key(|(verdict, due, _)| (*verdict, (due - now).abs(), Reverse(*due)));
        for (_, _, id) in chosen.into_iter().take(page.end).skip(page.start) {
            board.page.extend(self.sla(&id)?);
        }
        Ok(board)
    }

    /// Of a workflow, an action or a slot.
    pub fn sla(&self, id: &str) -> Result<Option<(Verdict, api::Sla)>, StorageFault> {
        let (stored, now) = (SLAS.get(self.records, (JobId::split(id).0.as_str(), id))?, self.now.millis());
        Ok(stored.filter(|sla| !sla.is_old).map(|sla| (Verdict::of(&sla, now), sla::show(sla, now))))
    }
}
