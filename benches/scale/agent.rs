//! A worker's agent that speaks the real protocol, and holds its attempts without launching anything.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::Stream;
use howdah_proto::worker::outcome::Ending;
use howdah_proto::worker::workers_client::WorkersClient;
use howdah_proto::worker::{
    Heartbeat, Hello, Outcome, OutputAnswer, OutputMessage, Report, WorkerMessage, leader_message, output_message,
    worker_message,
};
use howdah_proto::{ASSIGNMENT_VERSION, HEARTBEAT_MS};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior};

pub const LABEL: &str = "simulated";
const HEARTBEAT: Duration = Duration::from_millis(HEARTBEAT_MS as u64);
/// After this, either side gives up on a session.
pub const MAX_SILENCE: Duration = HEARTBEAT.saturating_mul(5);

/// What all agents have seen.
#[derive(Default)]
pub struct Tally {
    pub assigned: AtomicU64,
    pub released: AtomicU64,
    /// Sessions that the leader ended, or in which it fell silent.
    pub lost_sessions: AtomicU64,
    pub kills: AtomicU64,
}

pub struct Agent {
    pub name: String,
    pub address: String,
    pub slots: u32,
    pub tally: Arc<Tally>,
    /// Once it is true, every attempt has succeeded.
    pub is_done: watch::Receiver<bool>,
}

impl Agent {
    /// It ends only with a fault.
    pub async fn run(self) -> Result<Infallible> {
        tokio::select! {
            fault = self.work() => fault,
            fault = self.serve_output() => fault,
        }
    }

    async fn work(&self) -> Result<Infallible> {
        let mut held = BTreeSet::new();
        loop {
            self.session(&mut held).await?;
            self.tally.lost_sessions.fetch_add(1, Relaxed);
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    /// Returns when the session is lost.
    async fn session(&self, held: &mut BTreeSet<String>) -> Result<()> {
        let (sender, outbox) = queue();
        // A send fails only with the session, which the other direction then shows.
        let send = |message| _ = sender.send(WorkerMessage { message: Some(message) });
        send(worker_message::Message::Hello(Hello {
            worker_id: self.name.clone(),
            name: self.name.clone(),
            slots: self.slots,
            labels: vec![LABEL.to_owned()],
            action_types: vec!["shell".to_owned()],
            assignment_version: ASSIGNMENT_VERSION,
            attempt_ids: held.iter().cloned().collect(),
            ..Hello::default()
        }));
        let mut orders = self.dial().await?.work(outbox).await?.into_inner();
        let mut beats = tokio::time::interval(HEARTBEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut heard, mut has_reported) = (Instant::now(), false);
        loop {
            tokio::select! {
                // Orders come first, so that a stall of this process is not taken for the leader's silence.
                biased;
                order = orders.message() => {
                    let Ok(Some(order)) = order else { return Ok(()) };
                    heard = Instant::now();
                    self.obey(order.message.context("an empty order")?, held)?;
                }
                _ = beats.tick() => {
                    if heard.elapsed() > MAX_SILENCE {
                        return Ok(());
                    }
                    send(worker_message::Message::Heartbeat(Heartbeat {}));
                    if *self.is_done.borrow() && !std::mem::replace(&mut has_reported, true) {
                        held.iter().for_each(|id| send(worker_message::Message::Report(success(id))));
                    }
                }
            }
        }
    }

    fn obey(&self, order: leader_message::Message, held: &mut BTreeSet<String>) -> Result<()> {
        use leader_message::Message;
        match order {
            Message::Assignment(assignment) => {
                self.tally.assigned.fetch_add(held.insert(assignment.attempt_id).into(), Relaxed);
                ensure!(held.len() <= self.slots as usize, "{} was given more than its slots", self.name);
            }
            Message::Release(it) => _ = self.tally.released.fetch_add(held.remove(&it.attempt_id).into(), Relaxed),
            Message::Kill(_) => _ = self.tally.kills.fetch_add(1, Relaxed),
            Message::Welcome(_) | Message::Heartbeat(_) => {}
            Message::Redirect(_) | Message::Refusal(_) => bail!("{} was turned away: {order:?}", self.name),
        }
        Ok(())
    }

    /// Keeps the second connection that a real agent has, and knows of no output.
    async fn serve_output(&self) -> Result<Infallible> {
        let (sender, outbox) = queue();
        let send = |message| {
            sender.send(OutputMessage { message: Some(message) }).map_err(|_| anyhow::anyhow!("the link has closed"))
        };
        send(output_message::Message::WorkerId(self.name.clone()))?;
        let mut queries = self.dial().await?.serve_output(outbox).await?.into_inner();
        while let Some(query) = queries.message().await? {
            let answer = OutputAnswer { query_id: query.query_id, unknown: true, ..OutputAnswer::default() };
            send(output_message::Message::Answer(answer))?;
        }
        bail!("the master closed the output link of {}", self.name)
    }

    async fn dial(&self) -> Result<WorkersClient<tonic::transport::Channel>> {
        let link = WorkersClient::connect(format!("http://{}", self.address)).await;
        link.with_context(|| format!("{} cannot connect; does `ulimit -n` allow two files for each agent?", self.name))
    }
}

fn queue<T>() -> (mpsc::UnboundedSender<T>, impl Stream<Item = T>) {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    (sender, futures::stream::poll_fn(move |context| receiver.poll_recv(context)))
}

fn success(attempt_id: &str) -> Report {
    let outcome = Outcome { ending: Ending::Succeeded.into(), ..Outcome::default() };
    Report { attempt_id: attempt_id.to_owned(), outcome: Some(outcome), child_ids: Vec::new() }
}
