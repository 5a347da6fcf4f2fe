//! A drill's work: a stream of workflows, coordinators that catch up one after another, and two long actions.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use howdah_client::model::JobStatus;
use howdah_client::{Client, Error, Mode, Property};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::ledger::{Deed, Entry, Ledger, SCRIPT};
use super::nodes::WORKERS;
use super::rig::{CALL_LIMIT, Rig};

pub const STEPS: [&str; 3] = ["a", "b", "c"];
/// The tokens of the two workflows whose first step lasts until it is released, on the first worker and the second.
pub const HELD: &str = "held";
pub const PROBE: &str = "probe";
const SUBMITTERS: usize = 2;
const SUBMISSION_INTERVAL: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
const SLOTS_PER_COORDINATOR: usize = 10;
/// Less than this before, during or after a fault would prove too little.
const MIN_LAUNCHES_PER_PHASE: usize = 20;

/// A job whose submission a master has acknowledged.
#[derive(Clone, Debug)]
pub struct Accepted {
    pub id: String,
    /// A workflow's own, or those of a coordinator's slots.
    pub tokens: Vec<String>,
    pub is_coordinator: bool,
    /// As a master tells it at the end. `None` if it has not ended, or is not known there.
    pub ending: Option<JobStatus>,
}

pub struct Load {
    pub ledger: Ledger,
    sentinels: BTreeMap<&'static str, Accepted>,
    streams: JoinSet<Result<Vec<Accepted>>>,
    is_stopping: watch::Sender<bool>,
}

impl Load {
    /// Without `with_labels`, the two long actions run on any worker.
    pub async fn start(rig: &mut Rig, with_labels: bool) -> Result<Self> {
        let files = [("step.sh", SCRIPT.to_owned()), ("workflow.xml", workflow()), ("coordinator.xml", coordinator())];
        files.iter().try_for_each(|(name, text)| std::fs::write(rig.folder.join(name), text))?;
        let folder = rig.folder.to_str().context("the temporary folder's path is not UTF-8")?.to_owned();
        let (source, is_stopping) = (Source { clients: rig.clients.clone(), folder }, watch::Sender::new(false));
        let mut load = Self {
            ledger: Ledger::create(&rig.folder)?,
            sentinels: BTreeMap::new(),
            streams: JoinSet::new(),
            is_stopping,
        };
        for (token, worker) in [HELD, PROBE].into_iter().zip(WORKERS) {
            let labels = if with_labels { worker.to_string() } else { String::new() };
            load.sentinels.insert(token, source.workflow(token, 0, token, &labels).await?);
            load.launch_of(rig, token, STEPS[0]).await?;
        }
        for submitter in 0..SUBMITTERS {
            load.streams.spawn(source.clone().workflows(submitter, load.is_stopping.subscribe()));
        }
        load.streams.spawn(source.coordinators(load.is_stopping.subscribe()));
        Ok(load)
    }

    /// Waits for enough further launches.
    pub async fn goes_on(&mut self, rig: &mut Rig, when: &str) -> Result<()> {
        let before = self.ledger.read()?.len();
        let enough = |entries: &[Entry]| {
            let mut launches = entries[before..].iter().filter(|entry| entry.deed == Deed::Start);
            launches.nth(MIN_LAUNCHES_PER_PHASE - 1).cloned()
        };
        let what = format!("{MIN_LAUNCHES_PER_PHASE} actions are launched");
        self.entry(rig, &what, enough).await.map(drop).with_context(|| format!("too little work was done {when}"))
    }

    /// Lets a long action end, and returns when the step after it was launched.
    pub async fn release(&mut self, rig: &mut Rig, token: &str) -> Result<Instant> {
        std::fs::write(rig.folder.join(token), "")?;
        Ok(self.launch_of(rig, token, STEPS[1]).await?.seen)
    }

    /// The job and the process of a long action.
    pub fn sentinel(&mut self, token: &str) -> Result<(String, i32)> {
        let launch = self.ledger.read()?.iter().find(|entry| entry.token == token).context("it has not started")?;
        Ok((launch.job.clone(), launch.pid))
    }

    /// Submits no more, and waits for every job's end. The second result says whether all of them came.
    pub async fn finish(&mut self, rig: &mut Rig) -> Result<(Vec<Accepted>, Result<()>)> {
        self.is_stopping.send_replace(true);
        std::fs::write(rig.folder.join(HELD), "")?;
        let mut accepted: Vec<_> = self.sentinels.values().cloned().collect();
        while !self.streams.is_empty() {
            accepted
                .extend(rig.until("the last submission is answered", async || self.streams.try_join_next()).await???);
        }
        let clients = rig.clients.clone();
        let all_end = async || {
            // Each master answers for some, so one that has rejoined with too little is found out.
            for (job, client) in accepted.iter_mut().zip(clients.iter().cycle()).filter(|(job, _)| job.ending.is_none())
            {
                match client.job(&job.id).await {
                    Err(Error::NotFound(_)) => {}
                    found => job.ending = Some(found.ok().map(|job| job.status()).filter(|it| it.has_ended())?),
                }
            }
            Some(())
        };
        let outcome = rig.until("every job has ended", all_end).await;
        Ok((accepted, outcome))
    }

    async fn launch_of(&mut self, rig: &mut Rig, token: &str, step: &str) -> Result<Entry> {
        let find = |entries: &[Entry]| entries.iter().find(|it| it.token == token && it.step == step).cloned();
        self.entry(rig, &format!("step {step} of the workflow \"{token}\" is launched"), find).await
    }

    async fn entry(&mut self, rig: &mut Rig, what: &str, find: impl Fn(&[Entry]) -> Option<Entry>) -> Result<Entry> {
        let look = async || match self.streams.try_join_next() {
            Some(Ok(Err(refusal))) => Some(Err(refusal)),
            Some(_) => Some(Err(anyhow::anyhow!("the load has ended too soon"))),
            None => self.ledger.read().map(&find).map_err(Into::into).transpose(),
        };
        rig.until(what, look).await?
    }
}

#[derive(Clone)]
struct Source {
    clients: Vec<Client>,
    folder: String,
}

impl Source {
    async fn workflows(self, submitter: usize, is_stopping: watch::Receiver<bool>) -> Result<Vec<Accepted>> {
        let mut accepted = Vec::new();
        while !*is_stopping.borrow() {
            let token = format!("workflow-{submitter}-{}", accepted.len());
            accepted.push(self.workflow(&token, submitter + accepted.len(), "none", "").await?);
            tokio::time::sleep(SUBMISSION_INTERVAL).await;
        }
        Ok(accepted)
    }

    async fn coordinators(self, is_stopping: watch::Receiver<bool>) -> Result<Vec<Accepted>> {
        let mut accepted = Vec::new();
        while !*is_stopping.borrow() {
            let (turn, name) = (accepted.len(), format!("slot-{}", accepted.len()));
            let id = self.submit("oozie.coord.application.path", "coordinator.xml", [&name, "none", ""], turn).await?;
            while !*is_stopping.borrow() && !self.has_ended(&id, turn).await {
                tokio::time::sleep(SUBMISSION_INTERVAL).await;
            }
            let tokens = (0..SLOTS_PER_COORDINATOR).map(|hour| format!("{name}-2024-01-01T{hour:02}:00Z")).collect();
            accepted.push(Accepted { id, tokens, is_coordinator: true, ending: None });
        }
        Ok(accepted)
    }

    async fn has_ended(&self, id: &str, turn: usize) -> bool {
        for client in self.clients.iter().cycle().skip(turn % self.clients.len()).take(self.clients.len()) {
            if let Ok(Ok(job)) = tokio::time::timeout(CALL_LIMIT, client.job(id)).await {
                return job.status().has_ended();
            }
        }
        false
    }

    async fn workflow(&self, token: &str, turn: usize, gate: &str, labels: &str) -> Result<Accepted> {
        let id = self.submit("oozie.wf.application.path", "workflow.xml", [token, gate, labels], turn).await?;
        Ok(Accepted { id, tokens: vec![token.to_owned()], is_coordinator: false, ending: None })
    }

    /// Repeats the request at one master after another, as a client does that gets no answer.
    async fn submit(&self, path_name: &str, file: &str, values: [&str; 3], turn: usize) -> Result<String> {
        let path = format!("{}/{file}", self.folder);
        let own = ["token", "gate", "labels"].into_iter().zip(values);
        let properties = own.chain([(path_name, path.as_str()), ("folder", self.folder.as_str())]);
        let properties: Vec<_> = properties.map(|(name, value)| Property::new(name, value)).collect();
        for client in self.clients.iter().cycle().skip(turn % self.clients.len()) {
            let client = client.with_request_id(values[0]);
            match tokio::time::timeout(CALL_LIMIT, client.submit(properties.clone(), Mode::Start)).await {
                Ok(Ok(reply)) => return Ok(reply.job_id),
                Err(_) | Ok(Err(Error::Unavailable(_) | Error::OutcomeUnknown { .. } | Error::Busy { .. })) => {}
                Ok(Err(error)) => return Err(error).context("a submission was refused"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        bail!("there is no master")
    }
}

fn workflow() -> String {
    let action = |name: &str, last_argument: &str, labels: &str, next: &str, on_error: &str| {
        let arguments =
            ["${folder}/step.sh", "${folder}", "${token}${wf:conf('slot')}", "${wf:id()}", name, last_argument];
        let arguments: String = arguments.iter().map(|it| format!("<argument>{it}</argument>")).collect();
        format!(
            "<action name='{name}'><shell xmlns='uri:oozie:shell-action:1.0'>\
             <job-tracker>none</job-tracker><name-node>file://</name-node>\
             <configuration><property><name>howdah.action.labels</name><value>{labels}</value></property></configuration>\
             <exec>sh</exec>{arguments}</shell><ok to='{next}'/><error to='{on_error}'/></action>\n"
        )
    };
    // An empty property counts as none, so `${labels}` would be an error.
    let ([a, b, c], labels) = (STEPS, "${wf:conf('labels')}");
    let actions = [
        action(a, "${gate}", labels, b, "error"),
        action(b, "none", labels, c, "error"),
        action(c, "none", "", "end", "error"),
        action("error", "${wf:errorCode(wf:lastErrorNode())}", "", "fail", "fail"),
    ];
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:1.0' name='drill'><start to='{a}'/>\n{}\
         <kill name='fail'><message>a step failed</message></kill><end name='end'/></workflow-app>\n",
        actions.concat()
    )
}

/// Its slots are all overdue, so they follow one another as fast as its concurrency allows.
fn coordinator() -> String {
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='drill' frequency='60' timezone='UTC' \
         start='2024-01-01T00:00Z' end='2024-01-01T{SLOTS_PER_COORDINATOR:02}:00Z'>\
         <controls><concurrency>3</concurrency></controls>\
         <action><workflow><app-path>${{folder}}/workflow.xml</app-path><configuration><property>\
         <name>slot</name><value>-${{coord:nominalTime()}}</value></property></configuration></workflow></action>\
         </coordinator-app>\n"
    )
}
