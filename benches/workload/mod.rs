//! The work that benchmarks give Howdah, and the stamps by which it is timed.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use howdah_common::time::{ProcessingZone, Timestamp};

const MIN_LOOK_INTERVAL: Duration = Duration::from_millis(5);
const MAX_LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// A node that runs a shell script.
pub fn action(name: &str, script: &str, ok: &str, error: &str) -> String {
    format!(
        "<action name='{name}'><shell xmlns='uri:oozie:shell-action:0.3'><job-tracker>none</job-tracker>\
         <name-node>file://</name-node><exec>sh</exec><argument>-c</argument><argument>{script}</argument></shell>\
         <ok to='{ok}'/><error to='{error}'/></action>"
    )
}

/// Runs the shell scripts one after another.
pub fn workflow(scripts: &[&str]) -> String {
    let name = |step: usize| if step == scripts.len() { "end".to_owned() } else { format!("s{step}") };
    let step = |(step, script): (usize, &&str)| action(&name(step), script, &name(step + 1), "end");
    let actions: String = scripts.iter().enumerate().map(step).collect();
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='bench'><start to='{}'/>{actions}<end name='end'/></workflow-app>",
        name(0)
    )
}

/// Errors lead to the kill node `fail`.
pub fn application(name: &str, first: &str, nodes: &str, sla: &str) -> String {
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='{name}'><start to='{first}'/>{nodes}\
         <kill name='fail'><message>${{wf:lastErrorNode()}} failed</message></kill><end name='end'/>{sla}</workflow-app>"
    )
}

/// The workflow gets its slot's time as `time`. `sla` may be empty.
pub fn coordinator(name: &str, calendar: &str, head: &str, workflow: &str, sla: &str) -> String {
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='{name}' {calendar} timezone='UTC'>{head}\
         <action><workflow><app-path>{workflow}</app-path><configuration><property><name>time</name>\
         <value>${{coord:nominalTime()}}</value></property></configuration></workflow>{sla}</action></coordinator-app>"
    )
}

/// Hadoop's XML form of properties, whose values must need no escaping.
pub fn configuration(properties: &[(&str, &str)]) -> String {
    let element =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    format!("<configuration>{}</configuration>", properties.iter().map(element).collect::<String>())
}

pub fn spelled(time: Timestamp) -> String {
    ProcessingZone::default().format(time)
}

/// A script that appends the clock to a file.
pub fn stamp(file: &str) -> String {
    format!("date +%s.%N >> {file}")
}

/// What [`stamp`] has written, as seconds since the epoch, earliest first.
pub fn stamps(file: &Path) -> Result<Vec<f64>> {
    let text = fs::read_to_string(file).with_context(|| format!("no action has written {}", file.display()))?;
    let mut stamps: Vec<f64> = text.lines().map(str::parse).collect::<Result<_, _>>()?;
    stamps.sort_by(f64::total_cmp);
    Ok(stamps)
}

pub fn clock() -> Result<f64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64())
}

/// Looks until it finds something. The pauses grow, so that a long wait takes little from what is measured.
pub async fn eventually<T>(what: &str, limit: Duration, mut look: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        ensure!(start.elapsed() < limit, "gave up waiting for {what} after {} s", limit.as_secs());
        tokio::time::sleep((start.elapsed() / 10).clamp(MIN_LOOK_INTERVAL, MAX_LOOK_INTERVAL)).await;
    }
}
