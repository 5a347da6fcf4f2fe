//! Makes a coordinator job of an application, or brings one up to date with its files.

use std::collections::BTreeMap;

use howdah_common::alerts::Audience;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::{self as language, Controls, Coordinator, Execution, Occasion};
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::id::JobKind;
use howdah_common::secrets::Secrets;
use howdah_common::time::Timestamp;
use howdah_common::{bundle, location, names, text};
use howdah_proto::api::{self, control_request::Update, submit_request::Mode};
use howdah_proto::{model, record};

use super::roster::Roster;
use super::slots::Stage;
use crate::definitions::{self, Kind, Source};
use crate::jobs;
use crate::records::{DEFINITIONS, EARLIER_SETUPS, SETUPS};
use crate::requests::{Caller, given_properties};
use crate::turn::{Outcome, Stop, Turn};

const KIND: Kind = Kind {
    path_name: names::COORDINATOR_APP_PATH,
    file_name: language::FILE_NAME,
    defaults_name: language::DEFAULTS_FILE_NAME,
};
const MAX_DRY_RUN_SLOTS: usize = 1000;

/// An application that has been read and resolved.
pub struct Prepared {
    pub source: Source,
    pub coordinator: Coordinator,
}

pub fn submit(turn: &mut Turn, properties: Configuration, mode: Mode) -> Outcome<api::SubmitReply> {
    let prepared = prepare(turn, properties, None)?;
    let warnings = prepared.source.warnings();
    Ok(match mode {
        Mode::DryRun => api::SubmitReply { dry_run: dry_run(turn, &prepared)?, warnings, ..Default::default() },
        Mode::Submit | Mode::Start => {
            let job = jobs::blank(turn, JobKind::Coordinator)?;
            api::SubmitReply { job_id: create(turn, job, prepared)?.close()?, warnings, ..Default::default() }
        }
    })
}

/// `given_text` takes the place of the definition's file.
pub fn prepare(turn: &Turn, properties: Configuration, given_text: Option<&str>) -> Outcome<Prepared> {
    let user = properties.get(names::USER).unwrap_or_default().to_owned();
    let source = Source::read(turn, &KIND, (properties, given_text), |request| {
        // Resolving goes on past a file that has not come yet, so that all the files are asked for at once.
        let mut interruption = None;
        let resolved = language::resolve(request, turn.settings, &mut |path| {
            included(turn, &user, request.file, path).map_err(|stop| match stop {
                Stop::Rejected(rejection) if !rejection.is_passing() => rejection.problems.first().clone(),
                stop => {
                    interruption.get_or_insert(stop);
                    Diagnostic::error(Code::E1002, "not read")
                }
            })
        });
        interruption.map_or(resolved.map_err(Stop::from), Err)
    })?;
    Audience::read(&source.resolved.properties)?;
    Ok(Prepared { coordinator: Coordinator::parse(&source.application.file, &source.resolved.xml)?, source })
}

fn included(turn: &Turn, user: &str, definition: &str, path: &str) -> Outcome<String> {
    let uri = location::resolve(&location::resolve(definition, ".."), path);
    Ok(text::decode(&uri, definitions::read(turn, user, &uri, Code::E1002)?).text.into_owned())
}

/// `job` is a blank one.
pub fn create<'t, 'a>(turn: &'t mut Turn<'a>, mut job: record::Job, prepared: Prepared) -> Outcome<Roster<'t, 'a>> {
    let Prepared { source, coordinator: Coordinator { header, .. } } = prepared;
    let first = header.schedule(&source.resolved.properties, turn.settings.processing_zone).first();
    let mut schedule = model::Schedule {
        frequency: header.frequency.text(),
        time_unit: header.frequency.unit_name().to_owned(),
        time_zone: header.zone_id,
        start_time: header.start.millis(),
        end_time: header.end.millis(),
        ..Default::default()
    };
    set_controls(&mut schedule, header.controls);
    let state =
        record::Coordinator { schedule: Some(schedule), next_time: first.map(Timestamp::millis), ..Default::default() };
    source.capture(turn, &mut job, KIND.path_name)?;
    let roster = Roster::new(turn, job, state);
    roster.turn.wake(crate::agenda::Task::Coordinator { job: roster.job.id.clone() });
    Ok(roster)
}

fn set_controls(schedule: &mut model::Schedule, controls: Controls) {
    (schedule.concurrency, schedule.timeout_minutes) = (controls.concurrency, controls.timeout_minutes);
    schedule.throttle = controls.throttle;
    schedule.set_execution(match controls.execution {
        Execution::Fifo => model::Execution::Fifo,
        Execution::Lifo => model::Execution::Lifo,
        Execution::LastOnly => model::Execution::LastOnly,
        Execution::None => model::Execution::None,
    });
}

/// The resolved definition, and the slots of its first hour, in Oozie's words.
fn dry_run(turn: &Turn, Prepared { source, coordinator }: &Prepared) -> Outcome<String> {
    let (header, properties, processing) =
        (&coordinator.header, &source.resolved.properties, turn.settings.processing_zone);
    let (job_id, until) =
        (jobs::next_id(turn, JobKind::Coordinator)?, header.end.min(header.start + turn.settings.coordinators.window));
    let mut text = format!("{}\n***actions for instance***", source.resolved.xml);
    let calendar = header.schedule(properties, processing);
    let limit = MAX_DRY_RUN_SLOTS.min(header.controls.throttle.try_into().unwrap_or(1));
    for (number, nominal) in calendar.slots().take_while(|(_, time)| *time < until).take(limit) {
        let occasion = Occasion { job_id: job_id.as_str(), number, nominal, created: turn.now, properties, processing };
        text += "action for new instance";
        text += &coordinator.slot_xml(&occasion, &coordinator.materialise(&occasion)?)?;
    }
    Ok(text)
}

impl Roster<'_, '_> {
    /// Gives what has changed, or would.
    pub fn update(&mut self, request: &Update, caller: Caller) -> Outcome<String> {
        self.check_is_no_backfill("updated")?;
        let old = self.plan(self.state.revision)?;
        let mut properties = old.captured.properties.clone();
        if request.properties.iter().any(|property| property.name != names::USER && !property.value.is_empty()) {
            properties = given_properties(self.turn, &self.job.user, &request.properties, &old.captured.properties)?;
            for kept in [names::COORDINATOR_APP_PATH, bundle::BUNDLE_ID] {
                old.captured.properties.get(kept).into_iter().for_each(|value| properties.set_default(kept, value));
            }
        }
        let new = prepare(self.turn, properties, None)?;
        let (was, is) = (&old.coordinator.header, &new.coordinator.header);
        let fixed = [
            ("name", was.name == is.name),
            ("frequency", was.frequency == is.frequency),
            ("start", was.start == is.start),
            ("end", was.end == is.end || is.end.millis() == self.schedule().end_time),
            ("timezone", was.zone_id == is.zone_id),
            (
                language::CRON_TIMEZONE,
                old.captured.properties.get(language::CRON_TIMEZONE)
                    == new.source.resolved.properties.get(language::CRON_TIMEZONE),
            ),
        ];
        Diagnostics::check(fixed.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| {
            Diagnostic::error(Code::E0803, format!("(E1023) an update cannot change the {name}"))
                .with_remedy(Code::E1023.remedy())
        }))?;

        let old_xml = DEFINITIONS.get(self.turn.records, &old.captured.resolved)?.unwrap_or_default().xml;
        let changes = |old: &str, new: &str| {
            let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(old, new);
            if request.without_diff {
                String::new()
            } else {
                diff.unified_diff().missing_newline_hint(false).to_string()
            }
        };
        let secrets = Secrets::among(old.captured.properties.iter().chain(new.source.resolved.properties.iter()));
        let masked = |xml: &str| {
            let mut xml = xml.to_owned();
            secrets.clone().hide_in_xml(&mut xml);
            xml
        };
        let sorted = |properties: &Configuration| {
            let shown = properties.iter().map(|(name, value)| (name, secrets.value(name, value)));
            shown.collect::<BTreeMap<_, _>>().into_iter().collect::<Configuration>().to_pretty()
        };
        let rule = "*".repeat(42);
        let diff = format!(
            "**********Job definition changes**********\n{}{rule}\n**********Job conf changes****************\n{}{rule}\n",
            changes(&masked(&old_xml), &masked(&new.source.resolved.xml)),
            changes(&sorted(&old.captured.properties), &sorted(&new.source.resolved.properties)),
        );
        if !request.dry_run {
            self.adopt(new, &caller.did("updated"))?;
        }
        Ok(diff)
    }

    /// The slots that exist keep the setup that they were made from.
    pub fn adopt(&mut self, new: Prepared, cause: &str) -> Outcome {
        if let Some(setup) = SETUPS.get(self.turn.records, &self.job.id)? {
            EARLIER_SETUPS.put(self.turn.records, (&self.job.id, u64::from(self.state.revision)), &setup);
            SETUPS.delete(self.turn.records, &self.job.id);
        }
        self.state.revision += 1;
        set_controls(self.schedule(), new.coordinator.header.controls);
        let name = self.job.name.clone();
        new.source.capture(self.turn, &mut self.job, KIND.path_name)?;
        self.job.name = name;
        self.log(cause.to_owned());
        self.wake_all(&[Stage::Unchecked, Stage::Waiting])
    }
}
