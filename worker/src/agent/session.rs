//! The worker's one session with the leader: opening it, obeying it, and noticing that it is gone.

use std::{sync::Arc, time::Duration};

use howdah_proto::{
    ASSIGNMENT_VERSION,
    worker::{
        Condition, Heartbeat, Hello, LeaderMessage, Welcome, WorkerMessage, leader_message::Message, worker_message,
    },
};
use tokio::{
    sync::mpsc::{self, UnboundedSender},
    time::{Instant, MissedTickBehavior, sleep, timeout},
};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use super::{
    Agent, attempt,
    links::{self, Backoff},
    search,
};
use crate::{layout::Key, tools};

/// A connection on which nothing comes may have died in silence.
const WELCOME_LIMIT: Duration = Duration::from_secs(5);
const MAX_SILENT_HEARTBEATS: u32 = 5;
/// After so many heartbeats' silence, the worker also asks the other masters whether one of them leads.
const SUSPECT_HEARTBEATS: f32 = 1.5;
const PIN_RETRY_PAUSE: Duration = Duration::from_secs(10);
/// Sessions that end sooner are followed by growing pauses.
const STEADY_SESSION: Duration = Duration::from_secs(1);

pub(super) struct Session {
    address: String,
    welcome: Welcome,
    /// As the leader last heard it.
    trouble: String,
    to_leader: UnboundedSender<WorkerMessage>,
    from_leader: Streaming<LeaderMessage>,
}

pub(super) enum Rebuff {
    Redirected(String),
    /// The master is of another cluster.
    Refused(String),
    Failed(String),
}

/// Sessions are obeyed one after another, so an old leader's order cannot arrive after a new one's.
pub(super) async fn run(agent: Arc<Agent>) {
    let (mut backoff, mut last, mut next) = (Backoff::default(), None, None);
    loop {
        let mut session = match next.take() {
            Some(session) => session,
            None => search::find_leader(&agent, last.as_deref()).await,
        };
        let (address, start) = (session.address.clone(), Instant::now());
        // Pin before obeying: after a crash in between, another cluster could kill the attempts of this one.
        if let Err(error) = agent.masters.pin(&session.welcome.cluster_id).await {
            drop(session);
            tracing::error!("the worker takes no work until it can write {:?}: {error}", agent.layout.cluster_id());
            sleep(PIN_RETRY_PAUSE).await;
            continue;
        }
        agent.masters.view.send_modify(|view| view.leader = Some(address.clone()));
        agent.masters.learn(std::mem::take(&mut session.welcome.masters)).await;
        tracing::info!(leader = address, worker = agent.id, "the worker is connected");
        let ending = session.obey(&agent).await;
        agent.attempts.stop_reporting();
        let cause = ending.as_ref().map_or_else(String::as_str, |_| "another master leads");
        tracing::info!(leader = address, "the worker's session ended: {cause}");
        (last, next) = (Some(address), ending.ok());
        if start.elapsed() > STEADY_SESSION {
            backoff = Backoff::default();
        }
        backoff.pause().await;
    }
}

fn hello(agent: &Agent, trouble: String) -> Hello {
    Hello {
        worker_id: agent.id.clone(),
        name: agent.profile.name.clone(),
        slots: agent.slot_count,
        labels: agent.profile.labels.clone(),
        action_types: tools::action_types(&agent.site),
        assignment_version: ASSIGNMENT_VERSION,
        attempt_ids: agent.attempts.ids(),
        memory_mb: agent.profile.memory_mb,
        cluster_id: agent.masters.cluster_id(),
        trouble,
        release: env!("CARGO_PKG_VERSION").to_owned(),
    }
}

fn send(to_leader: &UnboundedSender<WorkerMessage>, message: worker_message::Message) {
    // A closed stream shows on the reading side.
    let _ = to_leader.send(WorkerMessage { message: Some(message) });
}

impl Session {
    pub async fn open(agent: &Agent, address: &str) -> Result<Self, Rebuff> {
        let ((to_leader, outbox), trouble) = (mpsc::unbounded_channel(), agent.trouble.borrow().clone());
        send(&to_leader, worker_message::Message::Hello(hello(agent, trouble.clone())));
        let greeting = async {
            let mut master = links::client((agent.dial)(address));
            let mut stream = master.work(UnboundedReceiverStream::new(outbox)).await?.into_inner();
            Ok::<_, Status>((stream.message().await?.and_then(|first| first.message), stream))
        };
        match timeout(WELCOME_LIMIT, greeting).await {
            Ok(Ok((Some(Message::Welcome(welcome)), from_leader))) => {
                Ok(Self { address: address.to_owned(), welcome, trouble, to_leader, from_leader })
            }
            Ok(Ok((Some(Message::Redirect(redirect)), _))) if !redirect.leader_address.is_empty() => {
                Err(Rebuff::Redirected(redirect.leader_address))
            }
            Ok(Ok((Some(Message::Refusal(refusal)), _))) => Err(Rebuff::Refused(format!(
                "{}. To move the worker to that cluster, let its actions end, stop it, and delete {}",
                refusal.cause.trim_end_matches('.'),
                agent.layout.cluster_id().display()
            ))),
            Ok(Ok(_)) => Err(Rebuff::Failed("it knows of no leader".to_owned())),
            Ok(Err(status)) => Err(Rebuff::Failed(status.message().to_owned())),
            Err(_) => Err(Rebuff::Failed("it did not answer".to_owned())),
        }
    }

    /// Gives the session that replaces it, or else why it ended.
    async fn obey(mut self, agent: &Arc<Agent>) -> Result<Self, String> {
        agent.attempts.report_to(self.to_leader.clone());
        let heartbeat = Duration::from_millis(self.welcome.heartbeat_ms.max(1).into());
        let (mut beats, mut trouble) = (tokio::time::interval(heartbeat), agent.trouble.subscribe());
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        trouble.mark_changed();
        loop {
            // Dropped at each order, which may outdate the attempts that its `Hello` has listed.
            let mut successor = std::pin::pin!(async {
                sleep(heartbeat.mul_f32(SUSPECT_HEARTBEATS)).await;
                search::find_successor(agent, &self.address).await
            });
            let mut silent_beats = 0;
            let received = loop {
                tokio::select! {
                    received = self.from_leader.message() => break received,
                    session = &mut successor => return Ok(session),
                    () = agent.hello_outdated.notified() => return Err("it has an assignment to ask for again".into()),
                    Ok(()) = trouble.changed() => {
                        let trouble = trouble.borrow_and_update().clone();
                        if std::mem::replace(&mut self.trouble, trouble.clone()) != trouble {
                            send(&self.to_leader, worker_message::Message::Condition(Condition { trouble }));
                        }
                    }
                    _ = beats.tick() => {
                        silent_beats += 1;
                        if silent_beats > MAX_SILENT_HEARTBEATS {
                            return Err("the leader fell silent".to_owned());
                        }
                        send(&self.to_leader, worker_message::Message::Heartbeat(Heartbeat {}));
                    }
                }
            };
            match received.map(|received| received.map(|received| received.message)) {
                Ok(Some(Some(Message::Assignment(assignment)))) => attempt::assign(agent, assignment),
                Ok(Some(Some(Message::Kill(kill)))) => agent.attempts.kill(&Key::of(&kill.attempt_id)),
                Ok(Some(Some(Message::Release(release)))) => attempt::release(agent, &release.attempt_id),
                Ok(Some(Some(Message::Redirect(_))) | None) => return Err("the master no longer leads".to_owned()),
                Ok(Some(_)) => {}
                Err(status) => return Err(status.message().to_owned()),
            }
        }
    }
}
