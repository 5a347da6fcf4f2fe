//! Shows a job as it happens, or as it happened: its events, its actions' output, and the jobs that it starts.

mod lines;
mod progress;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use howdah_client::{Client, Error, PageQuery};
use howdah_common::id::{JobId, JobKind};
use howdah_common::time::Timestamp;
use howdah_proto::api::{Job, job::Detail};
use howdah_proto::model::event::{NodeChanged, SlotChanged, What};
use howdah_proto::model::{Event, JobStatus, NodeStatus, OutputStream};
use tokio::task::JoinSet;

use crate::console::Console;
use lines::Lines;
use progress::Progress;

/// A coordinator that has had no event for this long is asked what it waits for.
const QUIET: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Events, and each line of output behind its node's name.
    Timeline,
    /// The same, but all on stderr, which leaves stdout to a result.
    TimelineOnStderr,
    /// Only output, as it was written.
    Bare,
}

#[derive(Clone)]
pub struct Follower {
    pub client: Client,
    pub console: Console,
    pub layout: Layout,
    /// Whether to wait for what has yet to happen.
    pub follow: bool,
    pub advice_on_suspension: Option<&'static str>,
    /// How many slots each coordinator has, by its name, where that is known.
    pub slot_totals: Arc<HashMap<String, u64>>,
}

impl Follower {
    pub async fn job(&self, job_id: &str) -> Result<(), Error> {
        self.clone().job_at(job_id.to_owned(), String::new()).await
    }

    /// Every attempt of one node, or every run of one slot.
    pub async fn node(&self, job_id: &str, name: &str) -> Result<(), Error> {
        let mut view = View::new(self.clone(), String::new());
        let (mut seen, mut has_ended) = (0, false);
        // The past is read to its end first: a node that ended there may have been rerun since.
        for live in [false, true] {
            if live && (has_ended || !self.follow) {
                break;
            }
            let mut events = self.client.events(job_id, seen, live);
            while !(live && has_ended)
                && let Some(event) = events.try_next().await?
            {
                seen = event.sequence;
                match &event.what {
                    Some(What::Node(node)) if node.name == name => {
                        has_ended = node.status().has_ended();
                        view.show(&event).await?;
                    }
                    Some(What::Slot(slot))
                        if name
                            .parse()
                            .is_ok_and(|it| (slot.number..=slot.number.max(slot.last_number)).contains(&it)) =>
                    {
                        has_ended = slot.status().has_ended();
                        view.take_up_slot(slot).await?;
                    }
                    _ => {}
                }
            }
        }
        view.finish().await
    }

    /// `path` names the coordinator, slot and sub-workflow nodes that lead to the job, such as `daily/slot 3/`.
    fn job_at(self, job_id: String, path: String) -> BoxFuture<'static, Result<(), Error>> {
        async move {
            let mut view = View::new(self, path);
            match JobId::split(&job_id).0.kind() {
                JobKind::Workflow => view.workflow(&job_id).await?,
                JobKind::Coordinator => view.coordinator(&job_id).await?,
                JobKind::Bundle => view.bundle(&job_id).await?,
            }
            view.finish().await
        }
        .boxed()
    }

    async fn without_slots(&self, job_id: &str) -> Result<Job, Error> {
        self.client.job_page(job_id, PageQuery { limit: Some(0), ..PageQuery::default() }).await
    }

    async fn output(self, attempt_id: String, stream: OutputStream, node: String) -> Result<(), Error> {
        let mut chunks = self.client.output(&attempt_id, stream, 0, self.follow);
        let (target, mut lines) = (self.target(stream), Lines::new(&node));
        while let Some(chunk) = chunks.try_next().await? {
            match self.layout {
                Layout::Bare => self.console.write(target, &chunk.data).await,
                _ => self.console.write(target, &lines.push(&chunk.data)).await,
            }
        }
        self.console.write(target, &lines.finish()).await;
        Ok(())
    }

    async fn say(&self, time: i64, path: &str, text: &str) {
        if self.layout != Layout::Bare {
            let within = path.strip_suffix('/').map(|path| format!("[{path}] ")).unwrap_or_default();
            let line = format!("{} {within}{text}", Timestamp::from_millis(time));
            self.console.line(self.target(OutputStream::Stdout), &line).await;
        }
    }

    fn target(&self, stream: OutputStream) -> OutputStream {
        if self.layout == Layout::TimelineOnStderr { OutputStream::Stderr } else { stream }
    }
}

/// One job, while its events are being shown.
struct View {
    follower: Follower,
    path: String,
    /// The attempts and jobs that have been taken up.
    taken: HashSet<String>,
    /// What each node, slot or coordinator is printing.
    printing: HashMap<String, JoinSet<Result<(), Error>>>,
}

impl View {
    fn new(follower: Follower, path: String) -> Self {
        Self { follower, path, taken: HashSet::new(), printing: HashMap::new() }
    }

    async fn workflow(&mut self, id: &str) -> Result<(), Error> {
        let mut events = self.follower.client.events(id, 0, self.follower.follow);
        while let Some(event) = events.try_next().await? {
            self.show(&event).await?;
        }
        Ok(())
    }

    async fn coordinator(&mut self, id: &str) -> Result<(), Error> {
        let Follower { client, follow, slot_totals, .. } = self.follower.clone();
        let mut progress = Progress::new(slot_totals.get(&self.follower.without_slots(id).await?.name).copied());
        let (mut events, mut seen, mut reason, mut is_over) = (client.events(id, 0, follow), 0, String::new(), !follow);
        loop {
            match tokio::time::timeout(QUIET, events.try_next()).await.ok().transpose()? {
                Some(Some(mut event)) => {
                    seen = event.sequence;
                    if let Some(What::Slot(slot)) = &event.what {
                        self.take_up_slot(slot).await?;
                        event.message.extend(progress.note(slot).map(|count| format!(" ({count})")));
                    }
                    self.show(&event).await?;
                }
                Some(None) if is_over => return Ok(()),
                // The stream closes at the job's end, but the slots of a failed or killed job may end after that.
                Some(None) => {
                    is_over = !has_open_slots(&self.follower.without_slots(id).await?);
                    if !is_over {
                        tokio::time::sleep(QUIET).await;
                    }
                    events = client.events(id, seen, follow);
                }
                None if follow && self.printing.is_empty() => {
                    let earlier = std::mem::replace(&mut reason, self.follower.without_slots(id).await?.reason);
                    if reason != earlier && !reason.is_empty() {
                        self.follower.say(Timestamp::from(SystemTime::now()).millis(), &self.path, &reason).await;
                    }
                }
                None => {}
            }
        }
    }

    async fn take_up_slot(&mut self, slot: &SlotChanged) -> Result<(), Error> {
        let name = format!("slot {}", slot.number);
        if slot.status().has_ended() {
            return self.drain(&name).await;
        }
        self.take_up_job(&name, &slot.workflow_id);
        Ok(())
    }

    async fn bundle(&mut self, id: &str) -> Result<(), Error> {
        let mut events = self.follower.client.events(id, 0, self.follower.follow);
        while let Some(event) = events.try_next().await? {
            let status = if let Some(What::Job(job)) = &event.what { job.status() } else { JobStatus::Prep };
            if status.has_ended() {
                self.finish().await?;
            }
            self.show(&event).await?;
            if status != JobStatus::Prep
                && let Some(Detail::Bundle(bundle)) = self.follower.without_slots(id).await?.detail
            {
                bundle.coordinators.iter().for_each(|member| self.take_up_job(&member.name, &member.id));
            }
        }
        Ok(())
    }

    async fn show(&mut self, event: &Event) -> Result<(), Error> {
        // Output travels apart from events. Left to race, a node's last words would come after the news of its end.
        if let Some(What::Node(node)) = &event.what
            && (node.status().has_ended() || is_waiting(node.status()))
        {
            self.take_up(node);
            self.drain(&node.name).await?;
        }
        self.follower.say(event.time, &self.path, &event.message).await;
        match (&event.what, self.follower.advice_on_suspension) {
            (Some(What::Node(node)), _) => self.take_up(node),
            (Some(What::Job(job)), Some(advice)) if job.status() == JobStatus::Suspended => {
                self.follower.console.line(OutputStream::Stderr, advice).await;
            }
            _ => {}
        }
        Ok(())
    }

    fn take_up(&mut self, node: &NodeChanged) {
        let path = format!("{}{}", self.path, node.name);
        let tasks = self.printing.entry(node.name.clone()).or_default();
        if !node.attempt_id.is_empty() && self.taken.insert(node.attempt_id.clone()) {
            for stream in [OutputStream::Stdout, OutputStream::Stderr] {
                tasks.spawn(self.follower.clone().output(node.attempt_id.clone(), stream, path.clone()));
            }
        }
        self.take_up_job(&node.name, &node.child_id);
    }

    fn take_up_job(&mut self, name: &str, id: &str) {
        if !id.is_empty() && self.taken.insert(id.to_owned()) {
            let shown = self.follower.clone().job_at(id.to_owned(), format!("{}{name}/", self.path));
            self.printing.entry(name.to_owned()).or_default().spawn(shown);
        }
    }

    async fn drain(&mut self, node: &str) -> Result<(), Error> {
        let mut tasks = self.printing.remove(node).unwrap_or_default();
        while let Some(printed) = tasks.join_next().await {
            match printed.map_err(|panic| Error::Failed(panic.to_string()))? {
                // The rest of the job is worth showing without one node's output.
                Err(error) if self.follower.layout != Layout::Bare => {
                    let warning = format!("howdah: the output of {}{node} cannot be read: {error}", self.path);
                    self.follower.console.line(OutputStream::Stderr, &warning).await;
                }
                printed => printed?,
            }
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Error> {
        while let Some(node) = self.printing.keys().next().cloned() {
            self.drain(&node).await?;
        }
        Ok(())
    }
}

fn has_open_slots(job: &Job) -> bool {
    matches!(&job.detail, Some(Detail::Coordinator(it)) if it.counts.iter().any(|count| !count.status().has_ended()))
}

fn is_waiting(status: NodeStatus) -> bool {
    matches!(status, NodeStatus::UserRetry | NodeStatus::StartRetry | NodeStatus::StartManual)
}
