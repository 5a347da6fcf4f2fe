//! Oozie's filter for a coordinator's slots: `status!=SUCCEEDED;nominaltime>=2024-01-01T00:00Z`.

use std::cmp::Ordering;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::time::ProcessingZone;
use howdah_proto::model::SlotStatus;
use howdah_proto::record::Slot;

type Relation = fn(Ordering) -> bool;

/// Longer signs first, so that `<=` is not read as `<`.
const SIGNS: [(&str, Relation); 6] = [
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("=", Ordering::is_eq),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

struct Term {
    is_about_status: bool,
    is_equality: bool,
    holds: Relation,
    value: i64,
}

/// Equalities about one field are alternatives. All other terms must hold.
pub struct SlotFilter(Vec<Term>);

impl SlotFilter {
    pub fn parse(text: &str, zone: ProcessingZone) -> Result<Self, Diagnostic> {
        let term = |term: &str| {
            let fault = |cause: &str| {
                let problem = Diagnostic::error(Code::E0421, format!("the filter \"{}\" {cause}", excerpt(term)));
                problem.with_remedy("write status=NAME, status!=NAME, or nominaltime with a sign and a time")
            };
            let (name, rest) = term.split_at(term.find(['!', '=', '<', '>']).ok_or_else(|| fault("has no sign"))?);
            let signed = SIGNS.into_iter().find_map(|(sign, holds)| Some((sign, holds, rest.strip_prefix(sign)?)));
            let (sign, holds, value) = signed.ok_or_else(|| fault("has no sign"))?;
            let is_about_status = name.eq_ignore_ascii_case("status") && matches!(sign, "=" | "!=");
            let value = if is_about_status {
                i32::from(SlotStatus::from_name(value).ok_or_else(|| fault("has no such status"))?).into()
            } else if name.eq_ignore_ascii_case("nominaltime") {
                zone.read(value).ok_or_else(|| fault("has no valid time"))?.millis()
            } else {
                return Err(fault("compares nothing that slots can be filtered by"));
            };
            Ok(Term { is_about_status, is_equality: sign == "=", holds, value })
        };
        text.split(';').filter(|term| !term.is_empty()).map(term).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, slot: &Slot) -> bool {
        let holds = |term: &Term| {
            (term.holds)(if term.is_about_status { slot.status.into() } else { slot.nominal_time }.cmp(&term.value))
        };
        let alternative_holds = |term: &Term| {
            self.0
                .iter()
                .any(|other| other.is_equality && other.is_about_status == term.is_about_status && holds(other))
        };
        self.0.iter().all(|term| if term.is_equality { alternative_holds(term) } else { holds(term) })
    }
}
