//! What an order about some slots would do, before it is given.

use howdah_proto::api;
use howdah_proto::model::SlotStatus;

use super::{Reading, ViewError, slot_without_reason};
use crate::coordinator::{Scope, deleted_by_rerun};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SlotOrder {
    Rerun,
    Kill,
    Ignore,
}

impl SlotOrder {
    /// A skipped slot is rerun only if it is named alone, so that a range never starts what a catch-up passed over.
    pub fn suits(self, status: SlotStatus, is_alone: bool) -> bool {
        match self {
            Self::Rerun => status.has_ended() && (is_alone || status != SlotStatus::Skipped),
            Self::Kill => !status.has_ended(),
            Self::Ignore => status.is_failure(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Preview {
    /// Those that the order suits, without their inputs and outputs.
    pub slots: Vec<api::Slot>,
    pub unsuited: usize,
    /// The paths that a rerun deletes first.
    pub deleted: Vec<String>,
    /// The same for a rerun that makes the slots anew from the present definition.
    pub deleted_on_refresh: Vec<String>,
}

impl Preview {
    /// Such as `1,3-5`.
    pub fn numbers(&self) -> String {
        let runs = self.slots.chunk_by(|slot, next| slot.number + 1 == next.number);
        let text = |run: &[api::Slot]| match run {
            [first, .., last] => format!("{}-{}", first.number, last.number),
            _ => run.iter().map(|slot| slot.number.to_string()).collect(),
        };
        runs.map(text).collect::<Vec<_>>().join(",")
    }
}

impl Reading<'_> {
    /// `scope` has numbers or dates. `only` leaves out the slots that have another status.
    pub fn preview(
        &self,
        id: &str,
        scope: &str,
        only: Option<SlotStatus>,
        order: SlotOrder,
    ) -> Result<Preview, ViewError> {
        let (_, state) = self.find_coordinator(id)?;
        let mut named = Scope::guess(scope, self.zone())?.select(self.records, (id, &state), |_| true)?;
        named.retain(|slot| only.is_none_or(|only| only == slot.status()));
        let (plan, mut preview) = (self.plan(id)?, Preview::default());
        for slot in named.iter().filter(|slot| order.suits(slot.status(), named.len() == 1)) {
            preview.slots.push(api::Slot { missing: Vec::new(), outputs: Vec::new(), ..slot_without_reason(id, slot) });
            if let (SlotOrder::Rerun, Some(plan)) = (order, &plan) {
                let anew = plan.foresee_outputs(id, (slot.number, slot.nominal_time), self.now);
                preview.deleted.extend(deleted_by_rerun(if slot.is_bare { &anew } else { &slot.outputs }).cloned());
                preview.deleted_on_refresh.extend(deleted_by_rerun(&anew).cloned());
            }
        }
        preview.unsuited = named.len() - preview.slots.len();
        let messages = preview.slots.iter_mut().map(|slot| &mut slot.error_message);
        self.hide_secrets(id, messages.chain(&mut preview.deleted).chain(&mut preview.deleted_on_refresh))?;
        Ok(preview)
    }
}
