//! The configuration that a program is given, and the launcher's variables within it.

use std::{env, ffi::OsString, path::Path, time::SystemTime};

use howdah_common::{
    configuration::Configuration,
    xml::{Element, escape_text},
};
use howdah_proto::{
    model::Property,
    worker::{Assignment, outcome::Ending},
};

use super::{cluster::resource_manager, defaults};
use crate::{
    actions::Context,
    failure::Failure,
    hadoop::{tokens, yarn},
};

/// Hadoop's older names for the launcher's environment, which count where Oozie's own is unset.
const LEGACY_ENVIRONMENTS: [&str; 3] = ["yarn.app.mapreduce.am.env", "mapreduce.map.env", "mapred.child.env"];

/// The action's configuration over the site's defaults, with what Oozie adds to it.
pub(super) fn complete(context: &Context<'_>, action: &Element) -> Result<Configuration, Failure> {
    let assignment = context.assignment;
    let Assignment { job_id, job_name, node, action_type, user, .. } = assignment;
    let manager = resource_manager(action);
    let defaults = defaults::load(context.site, manager.as_deref().unwrap_or_default(), action_type);
    let mut configuration = defaults.map_err(|error| Failure::coded(Ending::NonTransient, "JA007", error))?;
    for Property { name, value } in &assignment.configuration {
        // To the end: of a setting's old and new name, Hadoop lets the later win.
        configuration.remove(name);
        configuration.set(name, value);
    }
    let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    configuration.set("user.name", user);
    configuration.set("oozie.job.id", job_id);
    configuration.set("oozie.action.id", format!("{job_id}@{node}"));
    configuration.set("oozie.job.launch.time", now_ms.to_string());
    if !configuration.contains("mapreduce.job.name") {
        let name = format!("oozie:action:T={action_type}:W={job_name}:A={node}:ID={job_id}");
        configuration.set_default("mapred.job.name", name);
    }
    let ours = format!("{},{}", yarn::action_tag(assignment), yarn::attempt_tag(assignment));
    for name in ["mapreduce.job.tags", "tez.application.tags"] {
        let theirs = configuration.get(name).map(|tags| format!(",{tags}")).unwrap_or_default();
        configuration.set(name, format!("{ours}{theirs}"));
    }
    configuration.extend(tokens::KEEPING.into_iter().filter(|_| context.has_tokens).map(|name| (name, "false")));
    configuration.extend(action.child_text("name-node").map(|address| ("fs.default.name", address)));
    configuration.extend(manager.map(|address| ("yarn.resourcemanager.address", address)));
    Ok(configuration)
}

/// The first of Hadoop's older names that is set, for the launcher or for the action as a whole.
fn launcher_setting<'a>(configuration: &'a Configuration, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| configuration.get(&format!("oozie.launcher.{name}")).or(configuration.get(name)))
}

/// `A=1:B=2`, separated by colons.
pub(super) fn launcher_variables(
    configuration: &Configuration,
    action: &Element,
    work_folder: &Path,
) -> Result<Vec<(String, OsString)>, Failure> {
    let element = action.child("launcher").and_then(|launcher| launcher.child_text("env"));
    let text = configuration.get("oozie.launcher.env").or(element.as_deref());
    let text = text.or_else(|| launcher_setting(configuration, &LEGACY_ENVIRONMENTS)).unwrap_or_default();
    let variable = |item: &str| match item.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), expanded(value, work_folder))),
        // The text is not quoted, since variables often hold secrets.
        _ => Err(Failure::error("IllegalArgumentException", "the launcher's env must be NAME=VALUE:NAME=VALUE")
            .with_detail("a colon separates the launcher's variables; set a value that holds one with <env-var>")),
    };
    text.split(':').map(str::trim).filter(|item| !item.is_empty()).map(variable).collect()
}

/// With `$NAME` replaced, as the shell of a YARN container would.
fn expanded(value: &str, work_folder: &Path) -> OsString {
    let mut pieces = value.split('$');
    let mut whole = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let end = piece.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(end));
        whole.push(match name {
            "" => "$".into(),
            "PWD" => work_folder.into(),
            name => env::var_os(name).unwrap_or_default(),
        });
        whole.push(rest);
    }
    whole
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_in_the_launchers_environment_are_expanded() {
        assert_eq!(expanded("$PWD/a ${PWD}b $NO_SUCH_VARIABLE. $ $", Path::new("/w")), "/w/a /wb . $ $");
    }
}
