//! Tests this worker's surroundings and tools, for `howdah doctor`.

use std::{io, process::Stdio, sync::Arc, time::Duration};

use howdah_checkup::Node;
use howdah_filesystems::FileSystems;
use howdah_proto::{model::Finding, worker::OutputAnswer};
use howdah_security::Role;
use tokio::{process::Command, time::timeout};

use super::Agent;
use crate::{
    hadoop::{files::JavaFiles, helper},
    tools,
};

const TOPIC: &str = "tools";
const START_LIMIT: Duration = Duration::from_secs(20);

pub(super) async fn answer(agent: &Agent, user: &str) -> io::Result<OutputAnswer> {
    let load = || FileSystems::load(&agent.site, Arc::new(JavaFiles::new(agent.layout.clone(), &agent.site)?));
    let files = load().map_err(io::Error::other)?;
    let (name, data) = (format!("worker {}", agent.profile.name), agent.layout.root());
    let node = Node { name, role: Role::Worker, site: &agent.site, data, files: &files };
    Ok(OutputAnswer { examination: Some(node.examine(user, of_tools(agent)).await), ..OutputAnswer::default() })
}

async fn of_tools(agent: &Agent) -> Vec<Finding> {
    let (runs, lacks) = tools::survey(&agent.site);
    let lacks = if lacks.is_empty() { String::new() } else { format!(", and has no tool for {}", lacks.join(", ")) };
    let mut findings = vec![Finding::ok(TOPIC, format!("it runs {}{lacks}", runs.join(", ")))];
    findings.extend(tools::missing(&agent.site).map(|(setting, program)| {
        Finding::fault(
            TOPIC,
            format!("{setting} names {program}, which is no executable"),
            "install it, or correct that",
        )
    }));
    if let Some(hadoop) = tools::find(&agent.site, "hadoop") {
        // The script is often there when the Java that it needs is not.
        let mut command = Command::new(&hadoop);
        let run = command.arg("version").stdin(Stdio::null()).kill_on_drop(true).output();
        let broken = |cause| {
            Finding::fault(
                TOPIC,
                format!("`{} version` fails: {cause}", hadoop.display()),
                "check the worker's JAVA_HOME",
            )
        };
        findings.push(match timeout(START_LIMIT, run).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(output) if output.status.success() => {
                let version = String::from_utf8_lossy(&output.stdout);
                Finding::ok(TOPIC, format!("{} is {}", hadoop.display(), version.lines().next().unwrap_or_default()))
            }
            Ok(output) => broken(helper::last_words(&output.stderr)),
            Err(error) => broken(error.to_string()),
        });
    }
    findings
}
