//! Finds the leader. Every address is tried at once and on its own, so that a dead one delays no other.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::mpsc::{self, UnboundedSender},
    task::JoinSet,
    time::{Instant, interval, interval_at, sleep, timeout},
};

use super::{
    Agent,
    links::{self, Backoff},
    session::{Rebuff, Session},
};

/// Shorter than an election. See [`find_leader`].
const HEAD_START: Duration = Duration::from_millis(500);
/// Time for the listed addresses to say who is behind them, before an unlisted one is asked.
const UNLISTED_DELAY: Duration = Duration::from_millis(200);
/// Time for a listed address to give a session, if it reaches the same master as the unlisted one.
const OTHER_NAME_DELAY: Duration = Duration::from_secs(3);
const REFUSAL_PAUSE: Duration = Duration::from_secs(1);
const MAX_ADDRESSES: usize = 64;
const CANDIDATES_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_COMPLAINT_DELAY: Duration = Duration::from_secs(10);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

type Answers = UnboundedSender<(String, Result<Session, Rebuff>)>;

/// The last leader is first asked alone. If it has two names, a `Hello` to one could otherwise end the session that
/// the other has just given, again and again.
pub(super) async fn find_leader(agent: &Arc<Agent>, last: Option<&str>) -> Session {
    if let Some(last) = last.filter(|last| agent.masters.candidates().iter().any(|address| address == last))
        && let Ok(Ok(session)) = timeout(HEAD_START, Session::open(agent, last)).await
    {
        return session;
    }
    race(agent, None).await
}

/// While the session at `silent` still stands. A leader whose machine has died closes no connection.
pub(super) async fn find_successor(agent: &Arc<Agent>, silent: &str) -> Session {
    race(agent, Some(silent)).await
}

async fn race(agent: &Arc<Agent>, silent: Option<&str>) -> Session {
    let (answers, mut answered) = mpsc::unbounded_channel();
    let (mut askers, mut asked) = (JoinSet::new(), HashSet::<String>::from_iter(silent.map(str::to_owned)));
    let (mut causes, mut refusing, mut followed) = (BTreeMap::new(), HashSet::new(), HashSet::new());
    let mut looks = interval(CANDIDATES_INTERVAL);
    let mut complaints = interval_at(Instant::now() + FIRST_COMPLAINT_DELAY, COMPLAINT_INTERVAL);
    loop {
        tokio::select! {
            _ = looks.tick() => {
                for address in agent.masters.candidates().into_iter().filter(|address| asked.insert(address.clone())) {
                    askers.spawn(keep_asking(Arc::clone(agent), address, answers.clone()));
                }
            }
            _ = complaints.tick() => {
                let causes: Vec<_> = causes.iter().map(|(address, cause)| format!("{address}: {cause}")).collect();
                tracing::warn!("the worker has no leader, and keeps trying: {}", causes.join("; "));
            }
            Some((address, answer)) = answered.recv() => {
                let cause = match answer {
                    Ok(session) => return session,
                    Err(Rebuff::Failed(cause)) => cause,
                    Err(Rebuff::Refused(cause)) => {
                        if refusing.insert(address.clone()) {
                            tracing::error!(master = address, "the worker is refused, and keeps its attempts: {cause}");
                        }
                        cause
                    }
                    Err(Rebuff::Redirected(leader)) => {
                        // While the old session stands, that may well be the silent leader by another name.
                        let is_new = silent.is_none() && !asked.contains(&leader) && followed.len() < MAX_ADDRESSES;
                        if is_new && followed.insert(leader.clone()) {
                            askers.spawn(follow(Arc::clone(agent), leader.clone(), answers.clone()));
                        }
                        format!("it says that {leader} leads")
                    }
                };
                causes.insert(address, cause);
            }
        }
    }
}

/// Asks an address that is not listed. The operator's way to the leader comes first, if it works.
async fn follow(agent: Arc<Agent>, address: String, answers: Answers) {
    sleep(UNLISTED_DELAY).await;
    let identity = links::identify((agent.dial)(&address)).await.ok().flatten();
    if identity.is_some_and(|identity| agent.masters.reaches(identity.master_id)) {
        sleep(OTHER_NAME_DELAY).await;
    }
    keep_asking(agent, address, answers).await;
}

async fn keep_asking(agent: Arc<Agent>, address: String, answers: Answers) {
    let mut backoff = Backoff::default();
    loop {
        let answer = Session::open(&agent, &address).await;
        let (is_welcome, is_refusal) = (answer.is_ok(), matches!(answer, Err(Rebuff::Refused(_))));
        if answers.send((address.clone(), answer)).is_err() || is_welcome {
            return;
        } else if is_refusal {
            sleep(REFUSAL_PAUSE).await;
        }
        backoff.pause().await;
    }
}
