//! The worker's one session with the leader: finding it, obeying it, and noticing that it is gone.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use howdah_proto::{
    ASSIGNMENT_VERSION,
    worker::{Heartbeat, Hello, LeaderMessage, WorkerMessage, leader_message::Message, worker_message},
};
use tokio::{
    sync::mpsc::{self, UnboundedSender},
    time::{MissedTickBehavior, timeout},
};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use super::{
    Agent, attempt,
    links::{self, Backoff},
    output,
};
use crate::{layout::Key, tools};

/// A master that accepts the connection and then says nothing must not keep the worker from the others.
const WELCOME_LIMIT: Duration = Duration::from_secs(5);
const MAX_SILENT_HEARTBEATS: u32 = 5;
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

struct Session {
    to_leader: UnboundedSender<WorkerMessage>,
    from_leader: Streaming<LeaderMessage>,
    heartbeat: Duration,
}

enum Refusal {
    Redirected(String),
    Failed(String),
}

/// Sessions follow one another and never overlap, so an old leader's order cannot arrive after a new one's.
pub(super) async fn run(agent: Arc<Agent>, mut masters: Vec<String>) {
    for address in masters.iter().cloned().collect::<HashSet<_>>() {
        let server = Arc::clone(&agent);
        agent.spawn(async move { match output::serve(&server, &address).await {} });
    }
    let (mut backoff, mut quiet_since) = (Backoff::default(), Instant::now());
    loop {
        match find_leader(&agent, &masters).await {
            Ok((address, session)) => {
                tracing::info!(leader = address, worker = agent.id, "the worker is connected");
                let cause = tokio::select! {
                    cause = session.obey(&agent) => cause,
                    never = output::serve(&agent, &address), if !masters.contains(&address) => match never {},
                };
                agent.attempts.stop_reporting();
                tracing::info!(leader = address, "the worker's session ended: {cause}");
                // It is the likeliest to be down, and the slowest to say so.
                masters.sort_by_key(|master| *master == address);
                (backoff, quiet_since) = (Backoff::default(), Instant::now());
            }
            Err(causes) if quiet_since.elapsed() > COMPLAINT_INTERVAL => {
                tracing::warn!("the worker has no leader, and keeps trying: {}", causes.join("; "));
                quiet_since = Instant::now();
            }
            Err(_) => {}
        }
        backoff.pause().await;
    }
}

/// Fails with what each master said.
///
/// A leader that is not listed comes last. Its address may be another name for a listed master, and two links for
/// output to one master would keep replacing each other.
async fn find_leader(agent: &Agent, masters: &[String]) -> Result<(String, Session), Vec<String>> {
    let mut known: HashSet<String> = masters.iter().cloned().collect();
    let (mut untried, mut causes) = (VecDeque::from(masters.to_vec()), Vec::new());
    while let Some(address) = untried.pop_front() {
        match open(agent, &address).await {
            Ok(session) => return Ok((address, session)),
            Err(Refusal::Redirected(leader)) if known.insert(leader.clone()) => untried.push_back(leader),
            Err(Refusal::Redirected(leader)) => untried.make_contiguous().sort_by_key(|master| *master != leader),
            Err(Refusal::Failed(cause)) => causes.push(format!("{address}: {cause}")),
        }
    }
    Err(causes)
}

async fn open(agent: &Agent, address: &str) -> Result<Session, Refusal> {
    let (to_leader, outbox) = mpsc::unbounded_channel();
    send(&to_leader, worker_message::Message::Hello(hello(agent)));
    let greeting = async {
        let mut stream = links::connect(agent, address).work(UnboundedReceiverStream::new(outbox)).await?.into_inner();
        Ok::<_, Status>((stream.message().await?.and_then(|first| first.message), stream))
    };
    match timeout(WELCOME_LIMIT, greeting).await {
        Ok(Ok((Some(Message::Welcome(welcome)), from_leader))) => {
            Ok(Session { to_leader, from_leader, heartbeat: Duration::from_millis(welcome.heartbeat_ms.max(1).into()) })
        }
        Ok(Ok((Some(Message::Redirect(redirect)), _))) if !redirect.leader_address.is_empty() => {
            Err(Refusal::Redirected(redirect.leader_address))
        }
        Ok(Ok(_)) => Err(Refusal::Failed("it knows of no leader".to_owned())),
        Ok(Err(status)) => Err(Refusal::Failed(status.message().to_owned())),
        Err(_) => Err(Refusal::Failed("it did not answer".to_owned())),
    }
}

fn hello(agent: &Agent) -> Hello {
    Hello {
        worker_id: agent.id.clone(),
        name: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
        slots: agent.slot_count,
        labels: Vec::new(),
        action_types: tools::action_types(&agent.site),
        assignment_version: ASSIGNMENT_VERSION,
        attempt_ids: agent.attempts.ids(),
        ..Default::default()
    }
}

fn send(to_leader: &UnboundedSender<WorkerMessage>, message: worker_message::Message) {
    // A closed stream shows on the reading side.
    let _ = to_leader.send(WorkerMessage { message: Some(message) });
}

impl Session {
    /// Returns why it ended.
    async fn obey(mut self, agent: &Arc<Agent>) -> String {
        agent.attempts.report_to(self.to_leader.clone());
        let mut beats = tokio::time::interval(self.heartbeat);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut silent_beats = 0;
        loop {
            let received = tokio::select! {
                received = self.from_leader.message() => received,
                () = agent.hello_outdated.notified() => return "it has an assignment to ask for again".to_owned(),
                _ = beats.tick() => {
                    silent_beats += 1;
                    if silent_beats > MAX_SILENT_HEARTBEATS {
                        return "the leader fell silent".to_owned();
                    }
                    send(&self.to_leader, worker_message::Message::Heartbeat(Heartbeat {}));
                    continue;
                }
            };
            silent_beats = 0;
            match received.map(|received| received.map(|received| received.message)) {
                Ok(Some(Some(Message::Assignment(assignment)))) => attempt::assign(agent, assignment),
                Ok(Some(Some(Message::Kill(kill)))) => agent.attempts.kill(&Key::of(&kill.attempt_id)),
                Ok(Some(Some(Message::Release(release)))) => attempt::release(agent, release.attempt_id),
                Ok(Some(Some(Message::Redirect(_))) | None) => return "the master no longer leads".to_owned(),
                Ok(Some(_)) => {}
                Err(status) => return status.message().to_owned(),
            }
        }
    }
}
