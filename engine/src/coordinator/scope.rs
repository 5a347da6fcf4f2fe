//! Which slots an operation is about: `1,3-5`, or `2024-01-01T00:00Z::2024-01-05T00:00Z`.

use std::collections::BTreeMap;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::time::ProcessingZone;
use howdah_proto::api;
use howdah_proto::record::{self, Slot};

use super::slots;
use crate::records::{Order, Snapshot};
use crate::views::ViewError;

const MAX_SLOTS_IN_SCOPE: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope(Vec<Item>);

/// Ranges include both ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Item {
    Numbers(u64, u64),
    Date(i64),
    Dates(i64, i64),
}

impl Scope {
    /// Every slot, as a range of dates.
    pub fn everything() -> Self {
        Self(vec![Item::Dates(i64::MIN, i64::MAX)])
    }

    /// `None` if the request has no scope.
    pub fn of(scope: Option<&api::Scope>, zone: ProcessingZone) -> Result<Option<Self>, Diagnostic> {
        let parse = |by: &api::scope::By| match by {
            api::scope::By::Numbers(text) => Self::parse(text, numbers),
            api::scope::By::Dates(text) => Self::parse(text, |item| dates(item, zone)),
        };
        scope.and_then(|scope| scope.by.as_ref()).map(parse).transpose()
    }

    /// For text that may be of either kind.
    pub fn guess(text: &str, zone: ProcessingZone) -> Result<Self, Diagnostic> {
        Self::parse(text, |item| if item.contains('T') { dates(item, zone) } else { numbers(item) })
    }

    fn parse(text: &str, item: impl Fn(&str) -> Result<Item, Diagnostic>) -> Result<Self, Diagnostic> {
        text.trim().trim_end_matches(',').split(',').map(|one| item(one.trim())).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_by_number(&self) -> bool {
        self.0.iter().all(|item| matches!(item, Item::Numbers(..)))
    }

    pub fn has(&self, slot: &Slot) -> bool {
        self.touches(slot.number..=slot.number, slot.nominal_time)
    }

    /// Whether it has any of these slots. By date, only the first of them counts.
    pub fn touches(&self, numbers: std::ops::RangeInclusive<u64>, nominal_time: i64) -> bool {
        self.0.iter().any(|item| match *item {
            Item::Numbers(low, high) => low <= *numbers.end() && *numbers.start() <= high,
            Item::Date(time) => time == nominal_time,
            Item::Dates(from, to) => (from..=to).contains(&nominal_time),
        })
    }

    /// The slots, by number. A range of dates takes only those that are `suitable`, and anything else takes what it names.
    pub fn select(
        &self,
        records: &dyn Snapshot,
        (job, state): (&str, &record::Coordinator),
        suitable: impl Fn(&Slot) -> bool,
    ) -> Result<Vec<Slot>, ViewError> {
        let mut selected = BTreeMap::new();
        for item in &self.0 {
            let (range, until) = match *item {
                Item::Numbers(low, high) => ((low, high), i64::MAX),
                Item::Date(time) => ((first_from(records, job, state, time)?, u64::MAX), time),
                Item::Dates(from, to) => ((first_from(records, job, state, from)?, u64::MAX), to),
            };
            let mut has_any = false;
            for slot in slots::scan(records, job, range, Order::Ascending)? {
                let slot = slot?;
                if slot.nominal_time > until {
                    break;
                } else if !matches!(item, Item::Dates(..)) || suitable(&slot) {
                    has_any = true;
                    selected.insert(slot.number, slot);
                }
                if selected.len() > MAX_SLOTS_IN_SCOPE {
                    let many =
                        Diagnostic::error(Code::E0302, format!("the scope has more than {MAX_SLOTS_IN_SCOPE} slots"));
                    return Err(many.with_remedy("do it in parts").into());
                }
            }
            if let (Item::Date(time), false) = (item, has_any) {
                let message = format!("{job} has no slot at {}", howdah_common::time::Timestamp::from_millis(*time));
                return Err(Diagnostic::error(Code::E0605, message).with_remedy("give a slot's nominal time").into());
            }
        }
        Ok(selected.into_values().collect())
    }
}

/// The number of the first slot at or after `time`. Times rise with numbers, so this is a binary search.
pub fn first_from(records: &dyn Snapshot, job: &str, state: &record::Coordinator, time: i64) -> Result<u64, ViewError> {
    let (mut low, mut high) = (state.slots_purged + 1, state.slots_made + 1);
    while low < high {
        let middle = low.midpoint(high);
        if slots::get(records, job, middle)?.is_none_or(|slot| slot.nominal_time < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

fn numbers(text: &str) -> Result<Item, Diagnostic> {
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low), Ok(high)) if low <= high => Ok(Item::Numbers(low, high)),
        _ => {
            let unfit =
                Diagnostic::error(Code::E0302, format!("\"{}\" is no slot number or range of them", excerpt(text)));
            Err(unfit.with_remedy("write them as 1,3-5"))
        }
    }
}

fn dates(text: &str, zone: ProcessingZone) -> Result<Item, Diagnostic> {
    let read = |text, code| {
        zone.read(text).map(|time| time.millis()).ok_or_else(|| Diagnostic::error(code, zone.misread(text)))
    };
    let Some((from, to)) = text.split_once("::") else { return read(text, Code::E0302).map(Item::Date) };
    match (read(from, Code::E0308)?, read(to, Code::E0308)?) {
        (from, to) if from <= to => Ok(Item::Dates(from, to)),
        _ => Err(Diagnostic::error(Code::E0308, format!("the range {} ends before it starts", excerpt(text)))),
    }
}
