//! `version` and `info`, which need no server.

use std::time::{Duration, SystemTime};

use howdah_common::calendar::Zone;
use howdah_common::time::Timestamp;
use serde_json::{Value, json};

use super::Answer;

/// The release whose client this one stands in for. Scripts compare it.
const OOZIE_VERSION: &str = "5.2.1";
const HALF_A_YEAR: Duration = Duration::from_hours(183 * 24);
const ZONES_HEADING: &str = "\
The format is \"SHORT_NAME (ID)\"
Give the ID to the -timezone argument
Offsets work too, such as GMT-07:00 or GMT+0530
Available Time Zones:
";

/// Show this program's version, and that of the Oozie client that it matches
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah version --json")]
pub struct VersionArgs {
    /// Print one JSON value in place of the text
    #[arg(long)]
    pub json: bool,
}

/// List the time zones
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah info -timezones | grep Europe")]
pub struct InfoArgs {
    /// The ids that -timezone and coordinators take
    #[arg(long)]
    timezones: bool,
    /// Print one JSON value in place of the text
    #[arg(long)]
    pub json: bool,
}

pub fn version() -> Answer {
    let version = env!("CARGO_PKG_VERSION");
    let text = format!("Oozie client build version: {OOZIE_VERSION}\nProvided by Howdah {version}");
    Answer::line(text, json!({ "buildVersion": version, "oozieVersion": OOZIE_VERSION, "product": "Howdah" }))
}

pub fn info(args: &InfoArgs) -> Answer {
    if !args.timezones {
        return Answer::new("", json!({}));
    }
    let now = Timestamp::from(SystemTime::now());
    // The signs of `Etc/GMT+5` and its like are the wrong way round.
    let zones = Zone::ids().filter(|id| !id.starts_with("Etc/GMT")).filter_map(|id| {
        let zone = Zone::parse(id)?;
        let winter = [now, now + HALF_A_YEAR].into_iter().min_by_key(|time| zone.offset_millis(*time))?;
        Some((format!("{} ({id})", zone.abbreviation(winter)), id))
    });
    let zones: Vec<_> = zones.collect();
    let text = zones.iter().fold(ZONES_HEADING.to_owned(), |text, (name, _)| text + "      " + name + "\n");
    let entries: Value =
        zones.iter().map(|(name, id)| json!({ "timezoneDisplayName": name, "timezoneId": id })).collect();
    Answer::new(text, json!({ "available-timezones": entries }))
}
