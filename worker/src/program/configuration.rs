//! The configuration that a program is given, and the launcher's variables within it.

use std::{ffi::OsString, time::SystemTime};

use howdah_common::{
    configuration::Configuration,
    xml::{Element, escape_text},
};
use howdah_proto::worker::Assignment;

use crate::failure::Failure;

/// Hadoop's older names for the launcher's environment, which count where Oozie's own is unset.
const LEGACY_ENVIRONMENTS: [&str; 3] = ["yarn.app.mapreduce.am.env", "mapreduce.map.env", "mapred.child.env"];

/// The action's configuration with what Oozie adds to it.
pub(super) fn complete(assignment: &Assignment, action: &Element) -> Configuration {
    let Assignment { job_id, job_name, node, action_type, user, .. } = assignment;
    let mut configuration: Configuration =
        assignment.configuration.iter().map(|property| (&property.name, &property.value)).collect();
    let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    configuration.set("user.name", user);
    configuration.set("oozie.job.id", job_id);
    configuration.set("oozie.action.id", format!("{job_id}@{node}"));
    configuration.set("oozie.job.launch.time", now_ms.to_string());
    configuration
        .set_default("mapred.job.name", format!("oozie:action:T={action_type}:W={job_name}:A={node}:ID={job_id}"));
    configuration.extend(action.child_text("name-node").map(|address| ("fs.default.name", address)));
    let resource_manager = action.child_text("resource-manager").or_else(|| action.child_text("job-tracker"));
    configuration.extend(resource_manager.map(|address| ("yarn.resourcemanager.address", address)));
    configuration
}

/// `A=1:B=2`, separated by colons.
pub(super) fn launcher_variables(
    configuration: &Configuration,
    action: &Element,
) -> Result<Vec<(String, OsString)>, Failure> {
    let element = action.child("launcher").and_then(|launcher| launcher.child_text("env"));
    let legacy = |name| configuration.get(&format!("oozie.launcher.{name}")).or(configuration.get(name));
    let text = configuration.get("oozie.launcher.env").or(element.as_deref());
    let text = text.or_else(|| LEGACY_ENVIRONMENTS.into_iter().find_map(legacy)).unwrap_or_default();
    let variable = |item: &str| match item.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.into())),
        // The text is not quoted, since variables often hold secrets.
        _ => Err(Failure::error("IllegalArgumentException", "the launcher's env must be NAME=VALUE:NAME=VALUE")
            .with_detail("a colon separates the launcher's variables; set a value that holds one with <env-var>")),
    };
    text.split(':').map(str::trim).filter(|item| !item.is_empty()).map(variable).collect()
}

/// One property to a line, as Hadoop writes it, because scripts read this file with `grep`.
pub(super) fn to_xml(configuration: &Configuration) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?><configuration>\n");
    for (name, value) in configuration.iter() {
        xml.extend([
            "<property><name>",
            &escape_text(name),
            "</name><value>",
            &escape_text(value),
            "</value></property>\n",
        ]);
    }
    xml + "</configuration>\n"
}
