//! Coordinators on the real clock.

use std::time::SystemTime;

use howdah_common::time::{ProcessingZone, Timestamp};

use super::definitions::configuration;
use super::{Api, Scratch};

pub fn this_minute() -> Timestamp {
    Timestamp::from_millis(Timestamp::from(SystemTime::now()).millis() / 60_000 * 60_000)
}

pub fn spelled(time: Timestamp) -> String {
    ProcessingZone::default().format(time)
}

/// Runs `app` each minute, with the properties `time` and `who`, which is its name. `inside` is its controls and events.
pub fn each_minute(name: &str, (start, end): (Timestamp, Timestamp), inside: &str, app: &str) -> String {
    let passed = configuration(&[("time", "${coord:nominalTime()}"), ("who", name)]);
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='{name}' frequency='1' start='{}' end='{}' timezone='UTC'>
         {inside}<action><workflow><app-path>{app}</app-path>{passed}</workflow></action></coordinator-app>",
        spelled(start),
        spelled(end)
    )
}

/// A dataset with an instance for each minute, such as `FOLDER/2359`, which is the slot's input or output.
pub fn event(direction: &str, folder: &str) -> String {
    format!(
        "<datasets><dataset name='d' frequency='1' initial-instance='2020-01-01T00:00Z' timezone='UTC'>
         <uri-template>{folder}/${{HOUR}}${{MINUTE}}</uri-template><done-flag/></dataset></datasets>
         <{direction}put-events><data-{direction} name='d' dataset='d'><instance>${{coord:current(0)}}</instance>
         </data-{direction}></{direction}put-events>"
    )
}

/// The name of that instance.
pub fn instance(time: Timestamp) -> String {
    spelled(time)[11..16].replace(':', "")
}

/// Submits the definition as `NAME.xml` of the scratch folder.
pub fn submit(scratch: &Scratch, api: &Api, name: &str, definition: &str) -> String {
    scratch.write(&format!("{name}.xml"), definition);
    api.start_with(&[("user.name", "alice"), ("oozie.coord.application.path", &scratch.uri(&format!("{name}.xml")))])
}
