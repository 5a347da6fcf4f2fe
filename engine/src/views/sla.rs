//! SLAs as clients see them, with Oozie's filters and orders.

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobId;
use howdah_proto::MAX_PAGE_ENTRIES;
use howdah_proto::api::{self, Sla};
use howdah_proto::record::{self, job::Detail};

use super::{Reading, ViewError};
use crate::records::{JOBS, Order, SLA_EVENTS, SLAS, StorageFault};
use crate::sla::{Limit, Standing};

const STATUSES: [(&str, &str); 2] = [
    ("sla_status", "NOT_STARTED IN_PROCESS MET MISS"),
    ("event_status", "ALL START_MET START_MISS DURATION_MET DURATION_MISS END_MET END_MISS"),
];

type Test<'a> = Box<dyn Fn(&Sla) -> bool + 'a>;
/// Its name in a filter, its name in an order, and how to read it.
type Field<Read> = (&'static str, &'static str, Read);
type Number = fn(&Sla) -> Option<i64>;
type Text = fn(&Sla) -> &str;

const NUMBERS: [Field<Number>; 9] = [
    ("nominal", "nominaltime", |sla| Some(sla.nominal_time)),
    ("created", "createdtime", |sla| Some(sla.created_time)),
    ("expectedstart", "expectedstart", |sla| sla.expected_start),
    ("expectedend", "expectedend", |sla| Some(sla.expected_end)),
    ("actualstart", "actualstart", |sla| sla.actual_start),
    ("actualend", "actualend", |sla| sla.actual_end),
    ("actual_duration", "actualduration", |sla| sla.actual_duration),
    ("expected_duration", "expectedduration", |sla| sla.expected_duration),
    ("modified", "lastmodified", |sla| Some(sla.modified_time)),
];
const TEXTS: [Field<Text>; 7] = [
    ("id", "id", |sla| &sla.id),
    ("parent_id", "parentid", |sla| &sla.parent_id),
    ("app_name", "appname", |sla| &sla.app_name),
    ("app_type", "apptype", |sla| &sla.app_type),
    ("user_name", "user", |sla| &sla.user),
    ("job_status", "jobstatus", |sla| &sla.job_status),
    ("sla_status", "slastatus", |sla| &sla.sla_status),
];

pub(super) fn show(sla: record::Sla, now: i64) -> Sla {
    let standings = Limit::ALL.map(|limit| limit.standing(&sla, now));
    let event = |(limit, standing): (Limit, Standing)| match standing {
        Standing::Met => Some(limit.met().to_owned()),
        Standing::Missed => Some(limit.miss().to_owned()),
        Standing::Unset | Standing::Open(_) => None,
    };
    let [start_delay, duration_delay, end_delay] = Limit::ALL.map(|limit| {
        let (due, actual) = limit.times(&sla);
        Some((actual.or(due.filter(|due| now > *due).map(|_| now))? - due?) / MINUTE_MILLIS)
    });
    let sla_status = match standings {
        [_, _, Standing::Met] if sla.succeeded => "MET",
        [_, _, Standing::Met | Standing::Missed] => "MISS",
        _ if sla.actual_start.is_some() => "IN_PROCESS",
        _ => "NOT_STARTED",
    };
    Sla {
        sla_status: sla_status.to_owned(),
        nominal_time: sla.nominal_time,
        expected_start: Limit::Start.times(&sla).0,
        actual_start: sla.actual_start,
        expected_end: sla.nominal_time + sla.should_end,
        actual_end: sla.actual_end,
        expected_duration: Limit::expected_duration(&sla),
        actual_duration: sla.actual_start.map(|start| sla.actual_end.unwrap_or(now) - start),
        start_delay,
        end_delay,
        duration_delay,
        events: Limit::ALL.into_iter().zip(standings).filter_map(event).collect(),
        alerts: !sla.is_muted,
        created_time: sla.created_time,
        modified_time: sla.modified_time,
        id: sla.id,
        parent_id: sla.parent_id,
        app_name: sla.app_name,
        app_type: sla.app_type,
        user: sla.user,
        job_status: sla.job_status,
    }
}

/// SQL's `LIKE`, where `%` stands for any text.
fn is_like(text: &str, pattern: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('%') else { return text == pattern };
    let (middle, tail) = rest.rsplit_once('%').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|between| middle.split('%').try_fold(between, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

fn terms(filter: &str) -> Result<Vec<(String, &str)>, Diagnostic> {
    let term = |term| {
        str::split_once(term, '=').map(|(name, value)| (name.to_ascii_lowercase(), value)).ok_or_else(|| unfit(term))
    };
    filter.split(';').filter(|term| !term.is_empty()).map(term).collect()
}

fn unfit(term: &str) -> Diagnostic {
    let problem =
        Diagnostic::error(Code::E0401, format!("SLAs cannot be filtered or ordered by \"{}\"", excerpt(term)));
    problem.with_remedy("write NAME=VALUE, with a name such as id, parent_id, app_name or sla_status")
}

impl Reading<'_> {
    pub fn slas(&self, request: &api::ListSlasRequest) -> Result<api::SlaList, ViewError> {
        let terms = terms(&request.filter)?;
        let ids: Vec<&str> = terms
            .iter()
            .filter(|(name, _)| name == "id" || name == "parent_id")
            .flat_map(|(_, ids)| ids.split(','))
            .collect();
        let mut tests = Vec::new();
        for (name, value) in &terms {
            tests.push(match name.as_str() {
                // As in Oozie, these two are alternatives: Hue asks for a job and its children with both.
                "id" | "parent_id" => Box::new(|sla: &Sla| {
                    let lists = |name: &str, id: &str| {
                        terms.iter().any(|term| term.0 == name && term.1.split(',').any(|listed| listed == id))
                    };
                    lists("id", &sla.id) || lists("parent_id", &sla.parent_id)
                }),
                _ => self.test(name, value)?,
            });
        }
        let mut slas = Vec::new();
        let spans_jobs = terms.iter().any(|(name, id)| name == "parent_id" && !id.ends_with("-C"));
        for stored in self.shown(self.stored_slas(&ids, spans_jobs)?, |sla| &sla.id) {
            let stored = stored?;
            slas.extend(
                (!stored.is_old)
                    .then(|| show(stored, self.now.millis()))
                    .filter(|sla| tests.iter().all(|test| test(sla))),
            );
        }
        let order =
            if request.sort_by.is_empty() { "nominaltime".to_owned() } else { request.sort_by.to_ascii_lowercase() };
        let order = order.trim_end_matches("ts").replace("jobid", "id");
        match (NUMBERS.iter().find(|field| field.1 == order), TEXTS.iter().find(|field| field.1 == order)) {
            (Some((_, _, number)), _) => slas.sort_by_key(number),
            (_, Some((_, _, text))) => slas.sort_by(|left, right| text(left).cmp(text(right))),
            _ => return Err(unfit(&request.sort_by).with_code(Code::E0303).into()),
        }
        if request.descending {
            slas.reverse();
        }
        slas.truncate(if request.limit == 0 { 1000 } else { request.limit.min(MAX_PAGE_ENTRIES) } as usize);
        Ok(api::SlaList { slas })
    }

    /// Only those of the jobs in `ids`, where that is enough.
    fn stored_slas(
        &self,
        ids: &[&str],
        spans_jobs: bool,
    ) -> Result<Box<dyn Iterator<Item = Result<record::Sla, StorageFault>> + '_>, StorageFault> {
        if ids.is_empty() || spans_jobs {
            return Ok(Box::new(SLAS.scan(self.records, (), Order::Ascending)?));
        }
        let jobs: std::collections::BTreeSet<_> = ids.iter().map(|id| JobId::split(id).0).collect();
        let slas = jobs.iter().map(|job| SLAS.all(self.records, job.as_str())).collect::<Result<Vec<_>, _>>()?;
        Ok(Box::new(slas.into_iter().flatten().map(Ok)))
    }

    fn test<'t>(&self, name: &str, value: &'t str) -> Result<Test<'t>, ViewError> {
        let wrong = |remedy: String| {
            let message = format!("the filter {} cannot be \"{}\"", excerpt(name), excerpt(value));
            Diagnostic::error(Code::E0303, message).with_remedy(remedy)
        };
        // A mistyped status would otherwise pass for the good news that nothing has it.
        if let Some((_, known)) = STATUSES.iter().find(|field| field.0 == name)
            && !value.split(',').all(|status| known.split(' ').any(|it| it == status))
        {
            return Err(wrong(format!("use {}", known.replace(' ', ", "))).into());
        }
        if let Some((_, _, text)) = TEXTS.iter().find(|field| field.0 == name) {
            return Ok(Box::new(move |sla| value.split(',').any(|pattern| is_like(text(sla), pattern))));
        } else if name == "event_status" {
            return Ok(Box::new(move |sla| {
                value.split(',').any(|event| event == "ALL" || sla.events.iter().any(|own| own == event))
            }));
        } else if name == "bundle" {
            let members = self.members_of(value)?;
            return Ok(Box::new(move |sla| members.contains(&sla.parent_id)));
        }
        let (field, end) = name.rsplit_once('_').ok_or_else(|| unfit(name))?;
        let (_, _, number) = NUMBERS.iter().find(|known| known.0 == field).ok_or_else(|| unfit(name))?;
        let bound = match end {
            "min" | "max" => value.parse().ok(),
            "start" | "after" | "end" | "before" => self.settings.processing_zone.read(value).map(|time| time.millis()),
            _ => return Err(unfit(name).into()),
        };
        let (bound, is_lower) = (
            bound
                .ok_or_else(|| wrong("give a time such as 2024-01-31T12:00Z, or a duration in milliseconds".into()))?,
            matches!(end, "min" | "start" | "after"),
        );
        Ok(Box::new(move |sla| number(sla).is_some_and(|own| if is_lower { own >= bound } else { own <= bound })))
    }

    /// The coordinators of the bundles with this id or name.
    fn members_of(&self, bundle: &str) -> Result<Vec<String>, StorageFault> {
        let mut members = Vec::new();
        for listing in crate::records::LISTINGS.all(self.records, howdah_common::id::JobKind::Bundle.letter())? {
            if (listing.id == bundle || listing.name == bundle)
                && let Some(Detail::Bundle(state)) = JOBS.get(self.records, &listing.id)?.and_then(|job| job.detail)
            {
                members.extend(state.members);
            }
        }
        Ok(members)
    }

    pub fn sla_events(&self, request: &api::ListSlaEventsRequest) -> Result<api::SlaEventList, ViewError> {
        let terms = terms(&request.filter)?;
        if let Some((name, _)) = terms.iter().find(|(name, _)| name != "jobid" && name != "appname") {
            return Err(unfit(name).with_remedy("use jobid or appname").into());
        }
        let admits = |name: &str, own: &str| {
            terms.iter().all(|term| term.0 != name) || terms.iter().any(|term| term.0 == name && term.1 == own)
        };
        let events = SLA_EVENTS.between(self.records, request.after.saturating_add(1), (), Order::Ascending)?;
        let events = events.filter(|event| {
            event.as_ref().map_or(true, |it| admits("jobid", &it.sla_id) && admits("appname", &it.app_name))
        });
        let events = self.shown(events, |event| &event.sla_id);
        let limit = if request.limit == 0 { 100 } else { request.limit.min(MAX_PAGE_ENTRIES) };
        Ok(api::SlaEventList { events: events.take(limit as usize).collect::<Result<_, _>>()? })
    }
}
