//! Evaluates and checks the `<sla:info>` blocks of a workflow, which happens once, at submission.

use super::{Definition, Purpose};
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::el;
use crate::el::number::parse_double;
use crate::schema::{self, Document};
use crate::settings::Settings;
use crate::xml::Element;

pub(super) const CONSTANTS: [(&str, i64); 3] = [("MINUTES", 1), ("HOURS", 60), ("DAYS", 24 * 60)];
const ALERT_FREQUENCIES: [&str; 4] = ["NONE", "LAST_HOUR", "LAST_DAY", "LAST_MONTH"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sla {
    /// The action that it is about, or None for the workflow.
    pub node: Option<String>,
    pub xml: String,
}

/// Each block as written, with the action that it belongs to.
pub(super) fn blocks(definition: &Definition) -> impl Iterator<Item = (Option<&str>, &Element)> {
    let of_actions =
        definition.actions().filter_map(|(node, action)| Some((Some(node.name.as_str()), action.sla.as_ref()?)));
    definition.sla.iter().map(|block| (None, block)).chain(of_actions)
}

pub(super) fn evaluate_all(
    definition: &Definition,
    properties: &Configuration,
    purpose: Purpose,
    settings: &Settings,
) -> impl Iterator<Item = Result<Sla, Diagnostic>> {
    blocks(definition).map(move |(node, block)| {
        let code = purpose.general_code();
        let locate = |problem: Diagnostic| {
            Diagnostic { code, message: format!("the SLA: {}", problem.message), ..problem }.at(block.position)
        };
        let context = el::Properties { properties, constants: &CONSTANTS };
        let xml = el::evaluate(&block.to_template(), &context).map_err(|error| locate(error.diagnostic(code)))?;
        let evaluated = schema::parse("", &xml).map_err(locate)?;
        schema::validate("", &evaluated, Document::Sla).map_err(|problems| locate(problems.first().clone()))?;
        let checker = Checker { block: &evaluated, purpose };
        checker.alerts().and_then(|()| checker.times(node.is_none(), settings)).map_err(locate)?;
        Ok(Sla { node: node.map(str::to_owned), xml })
    })
}

struct Checker<'a> {
    block: &'a Element,
    purpose: Purpose,
}

impl Checker<'_> {
    fn alerts(&self) -> Result<(), Diagnostic> {
        self.field("alert-frequency", &ALERT_FREQUENCIES.join(", "), |text| ALERT_FREQUENCIES.contains(&text))?;
        self.field("alert-percentage", "a number from 0 to 100", |text| {
            text.parse().is_ok_and(|n: i64| (0..=100).contains(&n))
        })
    }

    /// Oozie reads the times only when it registers the SLA, which a dry run does not.
    fn times(&self, is_workflows: bool, settings: &Settings) -> Result<(), Diagnostic> {
        if self.purpose == Purpose::DryRun {
            return Ok(());
        }
        let zone = settings.processing_zone;
        let example = format!("a time such as {}", zone.format(Default::default()));
        self.field("nominal-time", &example, |text| zone.read(text).is_some())?;
        let must_be_whole = is_workflows && self.purpose == Purpose::Run;
        let wanted = if must_be_whole { "a whole number of minutes, not negative" } else { "minutes, not negative" };
        let is_span = |text: &str| {
            parse_double(text).is_some_and(|n| n >= 0.0) && (!must_be_whole || text.parse::<i32>().is_ok())
        };
        self.field("should-start", wanted, is_span)?;
        self.field("should-end", wanted, is_span)?;
        self.field("max-duration", "minutes", |text| text.is_empty() || parse_double(text).is_some())
    }

    fn field(&self, name: &str, wanted: &str, is_valid: impl Fn(&str) -> bool) -> Result<(), Diagnostic> {
        match self.block.child_text(name).filter(|text| !is_valid(text)) {
            None => Ok(()),
            Some(text) => {
                let message = format!("<{name}> cannot be \"{}\"", excerpt(&text));
                Err(Diagnostic::error(self.purpose.general_code(), message).with_remedy(format!("use {wanted}")))
            }
        }
    }
}
