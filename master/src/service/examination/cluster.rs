//! What is wrong with the cluster as a whole: its quorum, its workers, and work that cannot go on.

use std::collections::BTreeMap;

use howdah_common::alerts;
use howdah_common::settings::Settings;
use howdah_common::text::counted;
use howdah_common::time::Timestamp;
use howdah_proto::api::Overview;
use howdah_proto::cluster::{Description, master::Role};
use howdah_proto::model::{Finding, SystemMode};

/// Beyond this, a follower could not take over at once.
const NOTABLE_LAG_ENTRIES: u64 = 1000;

/// `unplaceable` and `undelivered` are as the views give them.
pub fn findings(
    cluster: &Description,
    (unplaceable, undelivered): (BTreeMap<String, String>, (u64, String)),
    settings: &Settings,
) -> Vec<Finding> {
    let overview = cluster.overview.clone().unwrap_or_default();
    let mut findings = [of_masters(cluster), of_workers(&overview)].concat();
    findings.extend(unplaceable.into_iter().map(|(lack, attempt)| {
        let remedy = "start a worker that suits it, or install the tool on one and restart that";
        Finding::fault("tools", format!("the attempt {attempt} waits for a worker: {lack}"), remedy)
    }));
    if overview.mode() != SystemMode::Normal {
        findings.push(Finding::warning("mode", "it is in safe mode", "run `howdah admin -systemmode NORMAL`"));
    }
    if overview.hold.is_some() {
        findings.push(Finding::fault("mode", "it schedules nothing since its restore", "see `howdah cluster held`"));
    }
    findings.push(match (undelivered, settings.alerts.webhooks.len() + settings.alerts.mailboxes.len()) {
        ((0, _), 0) => Finding::ok("alerts", format!("neither {} nor {} is set", alerts::WEBHOOK, alerts::MAIL)),
        ((0, _), recipients) => {
            Finding::ok("alerts", format!("they go to {}", counted(recipients as u64, "recipient")))
        }
        ((count, fault), _) => {
            let text = format!("{} could not be delivered yet: {fault}", counted(count, "alert"));
            Finding::fault("alerts", text, "mend the recipient, and they follow within five minutes")
        }
    });
    findings
}

fn of_masters(cluster: &Description) -> Vec<Finding> {
    let is_up = |role| matches!(role, Role::Leader | Role::Follower);
    let (count, up) = (cluster.masters.len(), cluster.masters.iter().filter(|it| is_up(it.role())).count());
    let text = |state: &str| format!("{up} of {} can vote, and {state}", counted(count as u64, "master"));
    let mut findings = vec![match cluster.leader_id.filter(|_| 2 * up > count) {
        None => Finding::fault("quorum", text("nothing is scheduled"), format!("bring {} of them up", count / 2 + 1)),
        Some(_) if count.is_multiple_of(2) => {
            Finding::warning("quorum", text("one fewer would outlast as many faults"), "add or remove a master")
        }
        Some(leader) => Finding::ok("quorum", text(&format!("master {leader} leads"))),
    }];
    for master in &cluster.masters {
        let text = |state: &str| format!("master {} at {} {state}", master.id, master.address);
        findings.push(match (master.role(), master.lag_entries.unwrap_or(0)) {
            (Role::Unreachable, _) => {
                let remedy = "start it, or replace it with `howdah cluster add-master` and `remove-master`";
                Finding::fault("quorum", text(&format!("cannot be reached: {}", master.trouble)), remedy)
            }
            (Role::Joining, _) => Finding::warning("quorum", text("does not vote yet"), "wait, or see its log"),
            (_, lag @ NOTABLE_LAG_ENTRIES..) => {
                Finding::warning("quorum", text(&format!("is {lag} entries behind")), "check its disk and its network")
            }
            _ if master.max_cluster_version < howdah_engine::CLUSTER_VERSION => {
                let state = format!("holds the cluster at version {}", master.max_cluster_version);
                Finding::warning("version", text(&state), "upgrade it, or drop its --max-cluster-version")
            }
            _ => continue,
        });
    }
    findings
}

fn of_workers(overview: &Overview) -> Vec<Finding> {
    let (mut findings, mut ready) = (Vec::new(), 0);
    for worker in &overview.workers {
        let name = &worker.name;
        match worker.silent_since.map(Timestamp::from_millis) {
            Some(since) => {
                let remedy = format!("start it, or run `howdah cluster forget {}`", worker.id);
                findings.push(Finding::warning("workers", format!("{name} has been silent since {since}"), remedy));
            }
            None if !worker.trouble.is_empty() => {
                findings.push(Finding::fault(
                    "workers",
                    format!("{name} takes no work: {}", worker.trouble),
                    "mend that",
                ));
            }
            None if worker.draining => {
                let remedy = format!("run `howdah cluster undrain {}`", worker.id);
                findings.push(Finding::warning("workers", format!("{name} is drained"), remedy));
            }
            None => ready += 1,
        }
    }
    findings.push(match ready {
        0 => Finding::fault("workers", "no worker takes actions", "start `howdah worker` on an edge node"),
        _ => Finding::ok("workers", format!("{} ready", counted(ready, "worker"))),
    });
    if overview.stranded_attempts > 0 {
        let text = format!("{} stranded", counted(overview.stranded_attempts, "attempt"));
        findings.push(Finding::fault("workers", text, "see `howdah cluster stranded`"));
    }
    findings
}
