//! What the tests of workflows share: short ways to write a definition, and to submit it.

mod admission;
mod graphs;
mod nodes;

use super::*;
use crate::configuration::Configuration;
use crate::diagnostic::Diagnostics;
use crate::settings::Settings;

/// `head` and `nodes` each start a line. The workflow starts at `a`, and has `fail` and `end`.
fn workflow(head: &str, nodes: &str) -> String {
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:1.0' name='w'>\n{head}<start to='a'/>\n{nodes}\n\
         <kill name='fail'><message>m</message></kill><end name='end'/></workflow-app>"
    )
}

fn action(attributes: &str, body: &str) -> String {
    format!("<action name='a' {attributes}>{body}<ok to='end'/><error to='fail'/></action>")
}

/// `a=1 b` gives `<tag>` with two properties, of which `b` has no value.
fn section(tag: &str, properties: &str) -> String {
    let row = |pair: &str| match pair.split_once('=') {
        Some((name, value)) => format!("<property><name>{name}</name><value>{value}</value></property>"),
        None => format!("<property><name>{pair}</name></property>"),
    };
    format!("<{tag}>{}</{tag}>", properties.split(' ').map(row).collect::<String>())
}

fn listed(properties: &Configuration) -> String {
    let mut rows: Vec<_> = properties.iter().map(|(name, value)| format!("{name}={value}")).collect();
    rows.sort();
    rows.join(" ")
}

fn properties(pairs: &str) -> Configuration {
    pairs.split(' ').filter_map(|pair| pair.split_once('=')).collect()
}

fn submit(
    purpose: Purpose,
    text: &str,
    properties: Configuration,
    defaults: &[&str],
) -> Result<(Definition, Admitted), Diagnostics> {
    let defaults: Vec<_> = defaults.iter().map(|text| File { name: "defaults", bytes: text.as_bytes() }).collect();
    let definition = Definition::parse("f", text)?;
    let submission = Submission { purpose, file: "f", properties, defaults: &defaults };
    let admitted = admit(&definition, submission, &Settings::default())?;
    Ok((definition, admitted))
}
