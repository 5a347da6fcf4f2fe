//! Shows a job as it happens, or as it happened: its events, its actions' output, and its sub-workflows.

use std::collections::{HashMap, HashSet};

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use howdah_client::{Client, Error};
use howdah_common::time::Timestamp;
use howdah_proto::model::event::{NodeChanged, What};
use howdah_proto::model::{Event, JobStatus, NodeStatus, OutputStream};
use tokio::task::JoinSet;

use crate::console::Console;

/// Output with no line breaks, such as a progress bar or binary data, is shown in pieces of this size.
const MAX_LINE_BYTES: usize = 64 << 10;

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
}

impl Follower {
    pub async fn job(&self, job_id: &str) -> Result<(), Error> {
        self.clone().job_at(job_id.to_owned(), String::new()).await
    }

    /// Every attempt of one node.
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
                if let Some(What::Node(node)) = &event.what
                    && node.name == name
                {
                    has_ended = node.status().has_ended();
                    view.show(&event).await?;
                }
            }
        }
        view.finish().await
    }

    /// `path` names the sub-workflow nodes that lead to the job, such as `daily/`.
    fn job_at(self, job_id: String, path: String) -> BoxFuture<'static, Result<(), Error>> {
        async move {
            let mut events = self.client.events(&job_id, 0, self.follow);
            let mut view = View::new(self, path);
            while let Some(event) = events.try_next().await? {
                view.show(&event).await?;
            }
            view.finish().await
        }
        .boxed()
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
    /// The attempts and sub-workflows that have been taken up.
    taken: HashSet<String>,
    /// What each node is printing.
    printing: HashMap<String, JoinSet<Result<(), Error>>>,
}

impl View {
    fn new(follower: Follower, path: String) -> Self {
        Self { follower, path, taken: HashSet::new(), printing: HashMap::new() }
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
        if !node.child_id.is_empty() && self.taken.insert(node.child_id.clone()) {
            tasks.spawn(self.follower.clone().job_at(node.child_id.clone(), format!("{path}/")));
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

    async fn finish(mut self) -> Result<(), Error> {
        while let Some(node) = self.printing.keys().next().cloned() {
            self.drain(&node).await?;
        }
        Ok(())
    }
}

fn is_waiting(status: NodeStatus) -> bool {
    matches!(status, NodeStatus::UserRetry | NodeStatus::StartRetry | NodeStatus::StartManual)
}

/// Puts a node's name before each line, and holds back an unfinished one so that nodes do not cut into each other.
struct Lines {
    prefix: String,
    unfinished: Vec<u8>,
}

impl Lines {
    fn new(node: &str) -> Self {
        Self { prefix: format!("  {node} | "), unfinished: Vec::new() }
    }

    fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut ready = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() >= MAX_LINE_BYTES {
                ready.append(&mut self.finish());
            }
        }
        ready
    }

    fn finish(&mut self) -> Vec<u8> {
        match std::mem::take(&mut self.unfinished).as_slice() {
            [] => Vec::new(),
            [line @ .., b'\n'] | line => [self.prefix.as_bytes(), line, b"\n"].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_out_whole_however_the_chunks_fall() {
        let mut lines = Lines::new("load");
        let shown = [lines.push(b"caf\xc3"), lines.push(b"\xa9\n\nlast"), lines.finish(), lines.finish()];
        assert_eq!(
            shown.map(|bytes| String::from_utf8(bytes).unwrap()),
            ["", "  load | café\n  load | \n", "  load | last\n", ""]
        );
        assert!(lines.push(&[b'x'; MAX_LINE_BYTES]).ends_with(b"x\n"));
    }
}
