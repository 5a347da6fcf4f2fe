//! `howdah plan`: a coordinator's coming slots, worked out offline by the functions that the engine uses.

mod files;
mod forecast;
mod jobs;
mod json;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use howdah_common::diagnostic::{Diagnostic, Severity};
use howdah_common::secrets::Secrets;
use howdah_common::settings::Settings;
use howdah_common::time::{ProcessingZone, Timestamp};

use crate::check::print;
use crate::run::{Application, parse_definition};
use forecast::{Forecast, Window};
pub use jobs::Jobs;

const MAX_SHOWN_SLOTS: i64 = 10_000;

/// Show when a coordinator's slots fall, and what each one waits for and passes on
///
/// It needs no server, looks for no data and runs nothing.
/// The exit code is 1 if the job would be refused, or would fail at one of the slots shown, and otherwise 0.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah plan my-app                  The next five slots
  howdah plan my-app/job.properties --from 2025-03-29 --count 3
  howdah plan my-bundle --from start --json")]
pub struct Args {
    /// A job.properties, a job.xml, or the folder of a coordinator or bundle
    path: PathBuf,
    /// Set a property, over what the file says
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_definition)]
    define: Vec<(String, String)>,
    /// The earliest slot to show: now, start, a day such as 2025-03-29, or a time as definitions write it
    #[arg(long, value_name = "WHEN", default_value = "now")]
    from: String,
    /// How many slots of each coordinator to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_SHOWN_SLOTS))]
    count: u32,
    /// Print one JSON object, with every instance of a long range
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Plan {
    bundle: Option<jobs::BundleHeader>,
    forecasts: Vec<Forecast>,
    findings: Vec<Diagnostic>,
    /// Expressions may have copied them anywhere.
    secrets: Secrets,
}

pub fn run(args: Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let plan = Plan::of(&args, settings, SystemTime::now().into())?;
    if args.json {
        print(&format!("{:#}\n", json::plan(&plan)))?;
    } else {
        print(&text::plan(&plan))?;
        plan.findings.iter().for_each(|finding| _ = writeln!(io::stderr(), "{finding}"));
    }
    Ok(if plan.is_accepted() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Plan {
    fn of(args: &Args, settings: &Settings, now: Timestamp) -> anyhow::Result<Self> {
        let window = Window { from: earliest(&args.from, settings.processing_zone, now)?, count: args.count as usize };
        let application = match Application::load(&args.path, &args.define) {
            Ok(application) => application,
            Err(problems) => return Ok(Self { findings: Vec::from_iter(problems), ..Self::default() }),
        };
        let Jobs { bundle, coordinators, mut findings } = Jobs::read(&application, settings);
        let own = coordinators.iter().flat_map(|job| job.properties.iter());
        let secrets = Secrets::among(application.properties.iter().chain(own));
        let forecasts: Vec<_> = coordinators.into_iter().map(|job| Forecast::of(job, window)).collect();
        findings.extend(forecasts.iter().filter_map(|forecast| forecast.fault.clone()));
        findings.iter_mut().for_each(|finding| secrets.hide(&mut finding.message));
        Ok(Self { bundle, forecasts, findings: findings.into_iter().map(files::with_plain_path).collect(), secrets })
    }

    fn is_accepted(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

/// `None` for each coordinator's own start.
fn earliest(when: &str, zone: ProcessingZone, now: Timestamp) -> anyhow::Result<Option<Timestamp>> {
    match when {
        "start" => Ok(None),
        "now" => Ok(Some(now)),
        _ => {
            let time = zone.read(when).or_else(|| zone.read_day(when));
            time.map(Some).with_context(|| format!("--from: {}, nor a day, now or start", zone.misread(when)))
        }
    }
}
