//! Judges a coordinator without a job: what Oozie would refuse whatever the properties, and what would surprise.

use super::Resolver;
use crate::calendar::{Period, Unit, Zone};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::coordinator::header::{Frequency, Header};
use crate::coordinator::{CRON_TIMEZONE, Coordinator, Event, Occasion};
use crate::diagnostic::{Diagnostic, MAX_REPORTED_PROBLEMS, excerpt};
use crate::parameters::{self, Parameter};
use crate::settings::Settings;
use crate::text::counted;
use crate::time::{ProcessingZone, Timestamp};
use crate::traps::warning;
use crate::xml::Element;

const DAY_MINUTES: i64 = 1440;

/// What a review could not know, because it comes from a property or an included file.
#[derive(Default)]
pub(super) struct Unknowns {
    pub has_datasets: bool,
    pub has_names: bool,
    has_calendar: bool,
}

impl Unknowns {
    /// A value that is never at fault, so that what stands beside it can still be judged.
    pub fn stand_in(&mut self, what: &str, zone: ProcessingZone) -> Option<String> {
        let year = |year: i64| zone.format(Timestamp::default().plus_minutes((year - 1970) * 365 * DAY_MINUTES));
        let of_calendar = match what {
            "start" | "initial-instance" => year(1970),
            "end" => year(9999),
            "timezone" => "UTC".to_owned(),
            "frequency" => "60".to_owned(),
            "dataset" | "name" | "min" | "wait" => {
                self.has_names = true;
                return None;
            }
            _ => return Some(String::new()),
        };
        self.has_calendar = true;
        Some(of_calendar)
    }
}

/// The errors, and then the warnings. `root` must follow the schema.
pub fn review(file: &str, written: &Element, settings: &Settings) -> Vec<Diagnostic> {
    let (mut root, no_properties) = (written.clone(), Configuration::new());
    root.remove_comments();
    let mut resolver =
        Resolver { unknowns: Some(Unknowns::default()), ..Resolver::new(file, &no_properties, settings) };
    resolver.problems.extend(parameters::unnamed(&Parameter::all_of(&root)));
    resolver.all(&mut root, &mut |_| Ok(String::new()));
    let (mut findings, unknowns) = (resolver.problems, resolver.unknowns.unwrap_or_default());
    let is_sound = findings.is_empty();
    if let Ok(header) = Header::from_resolved(&root) {
        findings
            .extend(calendar_warnings(&header, &no_properties, settings).into_iter().map(|it| it.at(root.position)));
    }
    findings.extend(timeout_warning(written, settings));
    if is_sound && !unknowns.has_names {
        findings
            .extend(first_slot_warnings(file, root, &unknowns, settings).into_iter().map(|it| it.at(written.position)));
    }
    findings.into_iter().take(MAX_REPORTED_PROBLEMS).map(|finding| finding.in_file(file)).collect()
}

impl Coordinator {
    /// What would surprise in a job with these properties.
    pub fn surprises(&self, properties: &Configuration, settings: &Settings) -> Vec<Diagnostic> {
        let mut warnings = calendar_warnings(&self.header, properties, settings);
        warnings.extend(self.short_windows(properties, settings));
        warnings
    }

    /// Oozie leaves out the instances before a dataset's first, and so runs such a slot on less data, or on none.
    fn short_windows(&self, properties: &Configuration, settings: &Settings) -> Vec<Diagnostic> {
        let processing = settings.processing_zone;
        let Some(nominal) = self.header.schedule(properties, processing).first() else { return Vec::new() };
        let occasion = Occasion { job_id: "", number: 1, nominal, created: nominal, properties, processing };
        let short = |event: &Event| {
            let count = |dataset| Some(self.select(event, dataset, &occasion).ok()?.times.len());
            let older = event.dataset.begun_long_before(nominal);
            let (got, meant) = (count(&event.dataset)?, count(&older)?);
            let message = format!(
                "the first slot gets {got} of the {} that {} names, since the dataset begins at {}",
                counted(meant as u64, "instance"),
                excerpt(&event.name),
                processing.format(event.dataset.series.first),
            );
            (got < meant).then(|| warning(message, "move initial-instance back, or start the coordinator later"))
        };
        self.inputs.iter().chain(&self.outputs).filter_map(short).collect()
    }
}

fn calendar_warnings(header: &Header, properties: &Configuration, settings: &Settings) -> Vec<Diagnostic> {
    let (id, server, mut warnings) = (excerpt(&header.zone_id), settings.processing_zone.zone(), Vec::new());
    let recent = Timestamp::default().plus_minutes(55 * 365 * DAY_MINUTES).max(header.start);
    let offsets = |zone: Zone| [0, 91, 182, 273].map(|days| zone.offset(recent.plus_minutes(days * DAY_MINUTES)));
    let own = offsets(header.zone);
    match &header.frequency {
        Frequency::Cron { text, .. } => {
            let fields: Vec<_> = text.split(' ').collect();
            let follows_server = properties.get(CRON_TIMEZONE) != Some("job") && own != offsets(server);
            if follows_server && fields.iter().skip(1).any(|field| !matches!(*field, "*" | "?")) {
                let message = format!("cron follows the clock of {}, not of {id}", server.abbreviation(recent));
                warnings.push(warning(message, format!("if that is not meant, set {CRON_TIMEZONE}=job")));
            }
            if let Some(days) = fields.last().filter(|days| days.starts_with(|first: char| first.is_ascii_digit())) {
                let message = format!("the weekdays \"{}\" count from 1 for Sunday, unlike Unix cron", excerpt(days));
                warnings.push(warning(message, "write names, such as MON-FRI"));
            }
        }
        Frequency::Every(Period { count, unit: Unit::Minute, .. })
            if count % DAY_MINUTES == 0 && own.iter().any(|offset| *offset != own[0]) =>
        {
            let message = format!("{count} minutes are elapsed time, so the slots move when the clocks of {id} change");
            warnings.push(warning(message, format!("write ${{coord:days({})}} to keep the hour", count / DAY_MINUTES)));
        }
        Frequency::Every(_) => {}
    }
    warnings
}

fn timeout_warning(written: &Element, settings: &Settings) -> Option<Diagnostic> {
    let (timeout, most) = (written.child("controls")?.child("timeout")?, settings.coordinators.max_timeout_minutes);
    let minutes = timeout.trimmed_text().parse::<i32>().ok().filter(|minutes| !(0..=most).contains(minutes))?;
    let remedy = "for a longer wait, raise oozie.service.coord.default.max.timeout on the server";
    Some(warning(format!("the timeout {minutes} counts as {most} minutes"), remedy).at(timeout.position))
}

fn first_slot_warnings(file: &str, root: Element, unknowns: &Unknowns, settings: &Settings) -> Vec<Diagnostic> {
    let is_dated = |text: String| ["coord:absolute", "coord:endOf"].iter().any(|name| text.contains(name));
    let has_dated_start = root.descendants().any(|it| it.name == "start-instance" && is_dated(it.text()));
    let (Ok(coordinator), properties) = (Coordinator::from_resolved(file, root), &Configuration::new()) else {
        return Vec::new();
    };
    let mut warnings = if unknowns.has_calendar { Vec::new() } else { coordinator.short_windows(properties, settings) };
    if !(unknowns.has_calendar && has_dated_start) {
        warnings.extend(first_slot_fault(&coordinator, settings));
    }
    warnings
}

/// Oozie accepts such a job, and then fails it.
fn first_slot_fault(coordinator: &Coordinator, settings: &Settings) -> Option<Diagnostic> {
    let (properties, processing) = (&Configuration::new(), settings.processing_zone);
    let nominal = coordinator.header.schedule(properties, processing).first()?;
    let occasion = Occasion { job_id: "", number: 1, nominal, created: nominal, properties, processing };
    let fault = coordinator.materialise(&occasion).err().filter(|fault| fault.code != Code::E1004)?;
    Some(warning(format!("the job will fail at its first slot: {}", fault.message), fault.remedy))
}
