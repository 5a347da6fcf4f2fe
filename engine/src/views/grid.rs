//! A coordinator's slots across, and the actions of their workflows down.

use std::collections::HashMap;

use howdah_common::time::Timestamp;
use howdah_proto::model::{NodeStatus, SlotStatus};
use howdah_proto::{api, record};

use super::{Reading, ViewError};
use crate::coordinator::first_from;
use crate::coordinator::slots::{self, Stage};
use crate::records::{JOBS, NODES, Order, StorageFault};

const MAX_COLUMNS: usize = 48;
const MAX_ROWS: usize = 40;
/// A grid of large workflows has fewer columns.
const MAX_NODES_READ: usize = 6000;
const COMING_SLOTS: usize = 5;

/// Where a grid ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Newest,
    Slot(u64),
    Time(i64),
}

#[derive(Debug, Default)]
pub struct Grid {
    /// Oldest first.
    pub columns: Vec<Column>,
    /// The names of actions, in the order in which they run. If there are too many, those that went wrong are kept.
    pub rows: Vec<String>,
    pub rows_left_out: usize,
    /// Where the neighbouring grids end.
    pub earlier: Option<u64>,
    pub later: Option<u64>,
    /// The numbers and times of the slots that are next to fall due or to be made.
    pub coming: Vec<(u64, i64)>,
    /// The oldest of all slots that are due and lack an input.
    pub first_waiting: Option<u64>,
}

#[derive(Debug)]
pub struct Column {
    /// Its reason also says why it failed. It has no error message, inputs or outputs.
    pub slot: api::Slot,
    pub duration_ms: Option<i64>,
    /// By the action's name.
    pub cells: HashMap<String, Cell>,
}

#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub status: NodeStatus,
    pub attempts: usize,
    pub duration_ms: Option<i64>,
    order: u32,
}

impl Reading<'_> {
    pub fn grid(&self, id: &str, until: Until, only: Option<SlotStatus>) -> Result<Grid, ViewError> {
        let (job, state) = self.find_coordinator(id)?;
        let last = match until {
            Until::Newest => state.slots_made,
            Until::Slot(number) => number.min(state.slots_made),
            Until::Time(time) => first_from(self.records, id, &state, time.saturating_add(1))? - 1,
        };
        // With the count, the search for a rare status can stop at the last slot that has it.
        let most = usize::try_from(state.count(|status| only.is_none_or(|only| only == status))).unwrap_or(usize::MAX);
        let matching = |range, order| {
            let is_wanted = move |slot: &record::Slot| only.is_none_or(|only| only == slot.status());
            let all = slots::scan(self.records, id, range, order)?;
            Ok::<_, StorageFault>(all.filter(move |slot| slot.as_ref().map_or(true, is_wanted)).take(most))
        };
        let (mut grid, mut nodes_read) = (Grid { coming: self.coming(&job, &state)?, ..Grid::default() }, 0);
        for slot in matching((0, last), Order::Descending)? {
            let slot = slot?;
            if grid.columns.len() == MAX_COLUMNS || nodes_read > MAX_NODES_READ {
                grid.earlier = Some(slot.number);
                break;
            }
            let column = self.column(id, &state, &slot)?;
            nodes_read += column.cells.len();
            grid.columns.push(column);
        }
        grid.columns.reverse();
        let width = if nodes_read > MAX_NODES_READ { grid.columns.len() } else { MAX_COLUMNS };
        let later = matching((last + 1, u64::MAX), Order::Ascending)?.take(width).last();
        grid.later = later.transpose()?.map(|slot| slot.number);
        let waiting = Stage::Waiting.slots(self.records, id, Order::Ascending)?.next();
        grid.first_waiting = waiting.transpose()?.map(|slot| slot.number);
        (grid.rows, grid.rows_left_out) = rows(&grid.columns);
        self.hide_secrets(id, grid.columns.iter_mut().map(|column| &mut column.slot.reason))?;
        Ok(grid)
    }

    fn column(&self, id: &str, state: &record::Coordinator, slot: &record::Slot) -> Result<Column, StorageFault> {
        let (missing, outputs, error_message) = Default::default();
        let mut shown = api::Slot { missing, outputs, error_message, ..self.slot(id, state, slot)? };
        let workflow = JOBS.get(self.records, &slot.workflow_id)?;
        let nodes = workflow.as_ref().map_or(Ok(Vec::new()), |workflow| NODES.all(self.records, &workflow.id))?;
        if slot.status().is_failure() {
            let cause = workflow.as_ref().map_or(Ok(None), |workflow| self.cause_among(workflow, &nodes))?;
            shown.reason = cause.map_or_else(|| slot.error_message.clone(), |cause| cause.sentence());
        }
        let cell = |node: record::Node| {
            let duration_ms = node.start_time.map(|start| node.end_time.unwrap_or(self.now.millis()) - start);
            let cell = Cell { status: node.status(), attempts: node.tries.len(), duration_ms, order: node.order };
            (node.name, cell)
        };
        let cells = nodes.into_iter().filter(|node| is_action(&node.r#type)).map(cell).collect();
        Ok(Column { slot: shown, duration_ms: workflow.and_then(|workflow| self.duration_of(&workflow)), cells })
    }

    fn coming(&self, job: &record::Job, state: &record::Coordinator) -> Result<Vec<(u64, i64)>, StorageFault> {
        let made = Stage::Unchecked.slots(self.records, &job.id, Order::Ascending)?.take(COMING_SLOTS);
        let mut coming = made.map(|it| it.map(|it| (it.number, it.nominal_time))).collect::<Result<Vec<_>, _>>()?;
        coming.retain(|(_, time)| *time > self.now.millis());
        if !state.has_made_all()
            && !job.status().has_ended()
            && let (Some(plan), Some(schedule)) = (self.plan(&job.id)?, &state.schedule)
        {
            let (calendar, end) = (plan.schedule(), schedule.end_time.min(schedule.pause_time.unwrap_or(i64::MAX)));
            let next = |&(number, time): &(u64, i64)| {
                Some((number + 1, calendar.after(number, Timestamp::from_millis(time))?.millis()))
            };
            let unmade = std::iter::successors(state.next_time.map(|time| (state.slots_made + 1, time)), next);
            coming.extend(unmade.take_while(|(_, time)| *time < end).take(COMING_SLOTS - coming.len()));
        }
        Ok(coming)
    }
}

/// Whether a node of this type does work, unlike `:FORK:`, `switch` and the others that only steer.
pub fn is_action(node_type: &str) -> bool {
    !node_type.starts_with(':') && node_type != "switch"
}

/// With how many are left out.
fn rows(columns: &[Column]) -> (Vec<String>, usize) {
    let mut seen: HashMap<&String, (bool, u32)> = HashMap::new();
    for (name, cell) in columns.iter().flat_map(|column| &column.cells) {
        let (was_always_ok, order) = seen.entry(name).or_insert((true, 0));
        (*was_always_ok, *order) = (*was_always_ok && cell.status == NodeStatus::Ok, cell.order.max(*order));
    }
    let mut rows: Vec<_> = seen.into_iter().collect();
    rows.sort_unstable_by_key(|(name, rank)| (*rank, *name));
    let left_out = rows.split_off(MAX_ROWS.min(rows.len())).len();
    rows.sort_unstable_by_key(|(name, (_, order))| (*order, *name));
    (rows.into_iter().map(|(name, _)| name.clone()).collect(), left_out)
}
