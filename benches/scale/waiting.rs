//! `waiting`: what live coordinators that wait for data cost a leader, and how soon a new leader schedules them.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use howdah_client::Property;
use howdah_client::model::{JobKind, JobStatus, SlotStatus};
use howdah_common::time::Timestamp;

use crate::dev::{Layout, Server, USER};
use crate::jobs::{COORDINATOR_PATH, PATIENCE, SLOTS, all_succeed, await_stamps, launches, start_many};
use crate::size::Scale;
use crate::table::{Run, most};
use crate::workload::{clock, coordinator, eventually, spelled, stamp, workflow};

const COORDINATORS: u64 = 100_000;
/// By then the pauses between the probes of a path have grown to their longest.
const SETTLING_SECONDS: u64 = 70;
/// A round of probes. It goes on to the next whole minute, so that a coordinator can be due at the leader's death.
const IDLE_SECONDS: u64 = 60;
/// Twice the longest pause between the probes of a path.
const MAX_PROBE_AGE_SECONDS: f64 = 120.0;
/// So many coordinators, from the first to the last, are checked and then get their data.
const SAMPLES: u64 = 5;
/// How long before that minute the idle leader is last looked at, and killed.
const LAST_LOOK_SECONDS: f64 = 2.0;
const KILL_LEAD_SECONDS: f64 = 0.05;

pub async fn run(scale: Scale) -> Result<Run> {
    let (count, idle_time) = (scale.count(COORDINATORS, SAMPLES), scale.seconds(IDLE_SECONDS, 5));
    let mut run = Run::new(format!(
        "{count} coordinators on three masters, each waiting for a path of its own, and idle for at least {} s.",
        idle_time.as_secs()
    ));
    let mut server = Server::fresh(Layout::Masters(3), SLOTS, &[]).await?;
    let (path, inputs) = (definition(&server)?, server.folder.join("inputs"));
    fs::create_dir(&inputs)?;
    let began = Instant::now();
    let ids = start_many(&server, count, |number| {
        let input = format!("file://{}/{number}", inputs.display());
        (USER.to_owned(), vec![Property::new(COORDINATOR_PATH, &path), Property::new("input", input)])
    })
    .await?;
    run.figure("Submissions a second", count as f64 / began.elapsed().as_secs_f64());
    let samples: Vec<_> = (0..SAMPLES).map(|sample| (sample * (count - 1) / (SAMPLES - 1)) as usize).collect();
    let slots: Vec<_> = samples.iter().map(|number| format!("{}@1", ids[*number])).collect();
    await_probes(&server, count, &slots).await?;
    tokio::time::sleep(scale.seconds(SETTLING_SECONDS, 2)).await;

    let due = submit_due(&server, idle_time).await?;
    let (leader, term) = (server.leader().await?, server.client.describe().await?.term);
    let (process, began) = (&server.masters[leader], Instant::now());
    let used = process.core_seconds()?;
    sleep_until(due - LAST_LOOK_SECONDS).await?;
    run.figure(
        "The idle leader, % of a core",
        (process.core_seconds()? - used) * 100.0 / began.elapsed().as_secs_f64(),
    );
    run.figure("Its memory, MiB", process.resident_mebibytes()?);
    run.figure("Its peak memory, MiB", process.peak_mebibytes()?);
    ensure!(server.client.describe().await?.term == term, "there was an election while the cluster was idle");
    await_probes(&server, count + 1, &slots).await?;

    sleep_until(due - KILL_LEAD_SECONDS).await?;
    let killed = clock()?;
    server.masters[leader].kill()?;
    for number in samples {
        fs::create_dir(inputs.join(number.to_string()))?;
        fs::write(inputs.join(format!("{number}/_SUCCESS")), "")?;
    }
    server.client = server.client.clone().with_patience(PATIENCE);
    server.submit("wf", "new", &workflow(&[&stamp("${folder}/new")])).await?;
    let (new, fed) = (server.folder.join("new"), server.folder.join("fed"));
    await_stamps(&fed, SAMPLES).await?;
    await_stamps(&server.folder.join("due"), 1).await?;
    all_succeed(&server, SAMPLES + 2).await?;
    run.figure("From the leader's death to a new workflow's step, s", most(launches(&new, 1)?)? - killed);
    let late = most(launches(&server.folder.join("due"), 1)?)? - killed;
    run.figure("To that of the newest coordinator, which fell due then, s", late);
    let fed = launches(&fed, SAMPLES)?;
    run.figure(format!("To the step of the first of {SAMPLES} slots whose data came then, s"), fed[0] - killed);
    run.figure("To that of the last, s", most(fed)? - killed);
    run.figure("Peak memory of the new leader, MiB", server.masters[server.leader().await?].peak_mebibytes()?);
    Ok(run)
}

/// Submits a coordinator that a new leader comes to last, and gives its time: the first whole minute after `pause`.
async fn submit_due(server: &Server, pause: Duration) -> Result<f64> {
    let due = ((clock()? + pause.as_secs_f64() + LAST_LOOK_SECONDS) / 60.0).ceil() * 60.0;
    let start = spelled(Timestamp::from_millis(due as i64 * 1000));
    server.submit("coord", "due-job", &daily(server, "due", &start, "")?).await?;
    Ok(due)
}

/// A coordinator whose workflow stamps the file `name`.
fn daily(server: &Server, name: &str, start: &str, head: &str) -> Result<String> {
    let calendar = format!("frequency='1440' start='{start}' end='2099-01-01T00:00Z'");
    let step = workflow(&[&stamp(&server.folder.join(name).to_string_lossy())]);
    Ok(coordinator(name, &calendar, head, &server.write(&format!("{name}-step"), &step)?, ""))
}

async fn sleep_until(seconds: f64) -> Result<()> {
    tokio::time::sleep(Duration::from_secs_f64((seconds - clock()?).max(0.0))).await;
    Ok(())
}

/// A daily coordinator whose first slot is due, and waits for the property `input`.
fn definition(server: &Server) -> Result<String> {
    let start = spelled(Timestamp::from(SystemTime::now()).plus_minutes(-60));
    let head = format!(
        "<controls><timeout>-1</timeout></controls><datasets>\
         <dataset name='d' frequency='1440' initial-instance='{start}' timezone='UTC'>\
         <uri-template>${{input}}</uri-template></dataset></datasets><input-events>\
         <data-in name='d' dataset='d'><instance>${{coord:current(0)}}</instance></data-in></input-events>"
    );
    server.write("waiting", &daily(server, "fed", &start, &head)?)
}

/// Waits until `count` coordinators run, and the leader has lately looked for the input of each of `slots`.
async fn await_probes(server: &Server, count: u64, slots: &[String]) -> Result<()> {
    eventually("the coordinators to wait for their data", PATIENCE, async || {
        if server.count(JobKind::Coordinator, |status| status == JobStatus::Running).await? != count {
            return Ok(None);
        }
        for slot in slots {
            let probed = server.client.input_check(slot).await.ok().and_then(|check| check.last_time);
            let Some(probed) = probed else { return Ok(None) };
            let (age, status) = (clock()? - probed as f64 / 1000.0, server.client.slot(slot).await?.status());
            ensure!(status == SlotStatus::Waiting, "{slot} is {status}");
            ensure!(age < MAX_PROBE_AGE_SECONDS, "the input of {slot} was last looked for {age:.0} s ago");
        }
        Ok(Some(()))
    })
    .await
}
