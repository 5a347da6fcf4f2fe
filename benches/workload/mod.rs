//! The work that benchmarks give Howdah, and the memory that it costs.

use std::process::Child;

use anyhow::{Context, Result};

/// Runs the shell scripts one after another.
pub fn workflow(scripts: &[&str]) -> String {
    let name = |step: usize| if step == scripts.len() { "end".to_owned() } else { format!("s{step}") };
    let action = |(step, script): (usize, &&str)| {
        format!(
            "<action name='s{step}'><shell xmlns='uri:oozie:shell-action:0.3'><job-tracker>none</job-tracker>\
             <name-node>file://</name-node><exec>sh</exec><argument>-c</argument><argument>{script}</argument></shell>\
             <ok to='{}'/><error to='end'/></action>",
            name(step + 1)
        )
    };
    let actions: String = scripts.iter().enumerate().map(action).collect();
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
