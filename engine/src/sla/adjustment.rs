//! An operator's change to SLAs that exist.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::el;
use howdah_common::settings::Settings;
use howdah_proto::api::control_request::{SetSla, set_sla};

use super::{Limit, Standing, span_millis, store};
use crate::records::SLAS;
use crate::turn::{Outcome, Turn};

#[derive(Default)]
pub struct Adjustment {
    alerts: Option<bool>,
    nominal_time: Option<i64>,
    should_start: Option<i64>,
    should_end: Option<i64>,
    max_duration: Option<i64>,
}

impl Adjustment {
    pub fn of(request: &SetSla, settings: &Settings) -> Result<Self, Diagnostic> {
        match &request.change {
            Some(set_sla::Change::Alerts(alerts)) => Ok(Self { alerts: Some(*alerts), ..Self::default() }),
            Some(set_sla::Change::Limits(text)) => Self::parse(text, settings),
            None => Err(Diagnostic::error(Code::E1027, "the request changes nothing")),
        }
    }

    fn parse(text: &str, settings: &Settings) -> Result<Self, Diagnostic> {
        let (mut adjustment, zone) = (Self::default(), settings.processing_zone);
        let units = el::Properties {
            properties: &Configuration::new(),
            constants: &[("MINUTES", 1), ("HOURS", 60), ("DAYS", 1440)],
        };
        for term in text.trim_end_matches(';').split(';') {
            let unfit =
                |cause: &str| Diagnostic::error(Code::E1027, format!("cannot change \"{}\": {cause}", excerpt(term)));
            let (name, written) = term.split_once('=').ok_or_else(|| unfit("it is not NAME=VALUE"))?;
            let value = el::evaluate(written.trim(), &units).map_err(|error| unfit(&error.to_string()))?;
            let span = || span_millis(name, &value).map(Some).map_err(|_| unfit("it is not a number of minutes"));
            match name.trim() {
                "sla-nominal-time" => {
                    adjustment.nominal_time =
                        Some(zone.read(&value).ok_or_else(|| unfit(&zone.misread(&value)))?.millis())
                }
                "sla-should-start" => adjustment.should_start = span()?,
                "sla-should-end" => adjustment.should_end = span()?,
                "sla-max-duration" => adjustment.max_duration = span()?,
                _ => return Err(unfit("an SLA has no such limit")),
            }
        }
        Ok(adjustment)
    }

    /// Does nothing if `id` has no SLA.
    pub fn apply(&self, turn: &mut Turn, job: &str, id: &str) -> Outcome {
        let Some(mut sla) = SLAS.get(turn.records, (job, id))? else { return Ok(()) };
        sla.is_muted = self.alerts.map_or(sla.is_muted, |alerts| !alerts);
        sla.nominal_time = self.nominal_time.unwrap_or(sla.nominal_time);
        sla.should_start = self.should_start.or(sla.should_start);
        sla.should_end = self.should_end.unwrap_or(sla.should_end);
        sla.max_duration = self.max_duration.or(sla.max_duration);
        // A deadline that has been put off can be missed anew.
        for limit in Limit::ALL {
            if sla.actual_end.is_none() && matches!(limit.standing(&sla, turn.now.millis()), Standing::Open(_)) {
                sla.raised.retain(|event| event != limit.miss());
            }
        }
        store(turn, job, sla);
        Ok(())
    }
}
