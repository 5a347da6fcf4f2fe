//! A sweep kills the YARN applications of a stranded attempt. It is an attempt of no node, for any worker with Hadoop.
//!
//! It goes by that attempt's own tag, so a slow sweep cannot hit a retry, and nothing has to wait for it.

use howdah_common::names;
use howdah_common::xml::Element;
use howdah_proto::model::Property;
use howdah_proto::worker::{self, Assignment, outcome::Ending};
use howdah_proto::{ASSIGNMENT_VERSION, record};

use super::attempts::queue;
use crate::jobs;
use crate::messages::Effect;
use crate::open::edit_any;
use crate::turn::{Outcome, Turn};

/// The elements and settings that choose a cluster, and say how to reach it.
const ADDRESSES: [&str; 3] = ["resource-manager", "job-tracker", "name-node"];
const SETTING_PREFIXES: [&str; 3] = ["yarn.", "hadoop.", "ipc."];

/// Gives the sweep's id. That is empty if the attempt cannot have reached YARN from `worker`.
pub fn send(turn: &mut Turn, stranded: &Assignment, worker: &record::Worker) -> Outcome<String> {
    let has_hadoop = worker.action_types.iter().any(|offered| offered == "map-reduce");
    let mut id = String::new();
    if !has_hadoop || !stranded.takes_slot || matches!(stranded.action_type.as_str(), "ssh" | "git") {
        return Ok(id);
    }
    let (action, mut sweep) = (Element::parse(&stranded.action_xml).ok(), Element::new("sweep"));
    sweep.push(Element::new("attempt").with_text(&stranded.attempt_id));
    for (name, address) in ADDRESSES.into_iter().filter_map(|name| Some((name, action.as_ref()?.child_text(name)?))) {
        sweep.push(Element::new(name).with_text(&address));
    }
    let mut configuration = stranded.configuration.clone();
    configuration.retain(|property| SETTING_PREFIXES.iter().any(|prefix| property.name.starts_with(prefix)));
    // It needs no library, and so must not depend on the file system that has them.
    configuration.push(Property::new("oozie.use.system.libpath", "false"));
    let assignment = Assignment {
        version: ASSIGNMENT_VERSION,
        job_id: stranded.job_id.clone(),
        job_name: stranded.job_name.clone(),
        user: stranded.user.clone(),
        action_type: names::SWEEP_TYPE.to_owned(),
        action_xml: sweep.to_compact(),
        configuration,
        app_folder: stranded.app_folder.clone(),
        ..Default::default()
    };
    edit_any(turn, &stranded.job_id, |turn, job| {
        id = queue(turn, job, assignment);
        let news = format!("attempt {id} is to kill the YARN applications of attempt {}", stranded.attempt_id);
        jobs::log(turn, job, news, None);
        Ok(())
    })?;
    Ok(id)
}

pub fn take_outcome(turn: &mut Turn, sweep: &Assignment, outcome: &worker::Outcome) -> Outcome {
    let stranded = Element::parse(&sweep.action_xml).ok().and_then(|it| it.child_text("attempt")).unwrap_or_default();
    let news = if outcome.ending() == Ending::Succeeded {
        format!("attempt {stranded} has no tagged YARN application left")
    } else {
        let news = format!("the YARN applications of attempt {stranded} may still run");
        // The cause may quote the job's settings, and only the job's log hides secrets.
        turn.out.effects.push(Effect::Alert(format!("{news}; the job's log says why")));
        format!("{news}: {}", outcome.error_message)
    };
    edit_any(turn, &sweep.job_id, |turn, job| {
        jobs::log(turn, job, news, None);
        Ok(())
    })
}
