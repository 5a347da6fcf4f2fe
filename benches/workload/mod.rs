//! The work that benchmarks give Howdah, and the memory that it costs.

use std::process::Child;

use anyhow::{Context, Result};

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

pub fn peak_mebibytes(process: &Child) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
