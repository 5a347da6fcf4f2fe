//! Changes to who is a master, and to who leads.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use howdah_proto::raft::{Greeting, Standing};
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{ClientWriteError, RaftError};
use openraft::{BasicNode, ChangeMembers};

use super::peers::{Lane, list_ids};
use super::{Consensus, Leadership, NotLeader, wire};

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// How long a master that is being added may give no greeting.
const NEWCOMER_SILENCE: Duration = Duration::from_secs(30);
/// A master that has only just started needs a moment to learn which cluster it is joining.
const NEWCOMER_START: Duration = Duration::from_secs(3);
/// Room for the election that follows if the successor misses its turn.
const TRANSFER_WAIT: Duration = Duration::from_secs(5);
/// The cluster commits nothing while a successor makes up the entries that it lacks.
const MAX_SUCCESSOR_LAG_ENTRIES: u64 = 1000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChangeError {
    /// Ask the next leader. A change that was half made is finished by that one.
    #[error("{NotLeader}")]
    NotLeader,
    #[error("{0}")]
    Refused(String),
}

impl From<NotLeader> for ChangeError {
    fn from(_: NotLeader) -> Self {
        Self::NotLeader
    }
}

fn refuse<T>(cause: String) -> Result<T, ChangeError> {
    Err(ChangeError::Refused(cause))
}

impl Consensus {
    /// Every master's `HOST:PORT`, with this one and those that do not vote yet.
    pub fn members(&self) -> BTreeMap<u64, String> {
        let membership = self.membership();
        let address = |(id, node): (&u64, &BasicNode)| Some((*id, self.peers.address(*id, Some(&node.addr))?));
        let members: BTreeMap<_, _> = membership.nodes().filter_map(address).collect();
        if members.is_empty() { self.peers.given() } else { members }
    }

    /// Whether this master is the only one.
    pub fn is_alone(&self) -> bool {
        self.raft.metrics().borrow_watched().membership_config.nodes().count() == 1
    }

    pub fn voters(&self) -> BTreeSet<u64> {
        self.membership().voter_ids().collect()
    }

    /// A connection to another master, for calls that are not Raft's.
    pub fn channel(&self, id: u64) -> Option<tonic::transport::Channel> {
        self.peers.channel(&self.address(id)?, Lane::Other)
    }

    /// How many entries each other master lacks. Only a leader knows of any.
    pub fn replication_lags(&self) -> BTreeMap<u64, u64> {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let end = metrics.last_log_index.map_or(0, |index| index + 1);
        let followers = metrics.replication.into_iter().flatten().filter(|(id, _)| *id != metrics.id);
        followers.map(|(id, matched)| (id, end.saturating_sub(matched.map_or(0, |it| it.index + 1)))).collect()
    }

    /// Returns once master `id` has caught up and votes, with whether it did not vote before.
    pub async fn add_master(&self, id: u64, address: &str, cluster_version: u32) -> Result<bool, ChangeError> {
        if let Some(known) = self.address(id).filter(|known| known != address) {
            return refuse(format!("master {id} is known to be at {known}. Remove it first, or correct --peers"));
        } else if self.voters().contains(&id) {
            return self.finish_change().await.map(|()| false);
        }
        let is_ours = |greeting: &Greeting| !greeting.cluster_id.is_empty();
        let greeting = self.await_newcomer(id, address, NEWCOMER_START, Some(NEWCOMER_START), is_ours).await?;
        if greeting.max_cluster_version < cluster_version {
            return refuse(format!(
                "master {id} allows only cluster version {}, and the cluster is at {cluster_version}",
                greeting.max_cluster_version
            ));
        }
        self.change(ChangeMembers::AddNodes([(id, BasicNode::new(address))].into())).await?;
        tracing::info!("master {id} at {address} is joining");
        // With a vote before it has the records, it would count towards majorities that it cannot help to make.
        let added_at = self.own_greeting().applied_index;
        let has_caught_up = |it: &Greeting| it.standing() == Standing::Ready && it.applied_index >= added_at;
        self.await_newcomer(id, address, NEWCOMER_SILENCE, None, has_caught_up).await?;
        self.change(ChangeMembers::AddVoterIds([id].into())).await?;
        tracing::info!("master {id} now votes, among the masters {}", list_ids(self.voters().into_iter()));
        Ok(true)
    }

    /// Returns whether `id` was a master. A leader hands over rather than remove itself, and its successor is asked.
    pub async fn remove_master(&self, id: u64) -> Result<bool, ChangeError> {
        let mut remaining = self.voters();
        if self.membership().get_node(&id).is_none() {
            return Ok(false);
        } else if !remaining.remove(&id) {
            return self.change(ChangeMembers::RemoveNodes([id].into())).await.map(|()| true);
        } else if remaining.is_empty() {
            return refuse(format!("master {id} is the only one that votes. Add another first"));
        }
        let ready = self.ready_voters().await;
        let working: Vec<_> = remaining.iter().copied().filter(|id| ready.contains_key(id)).collect();
        if working.len() <= remaining.len() / 2 {
            return refuse(format!(
                "of the masters {} that would remain, only {} can work now, which is no majority. \
                 Start the others, or remove them first",
                list_ids(remaining.into_iter()),
                working.len()
            ));
        } else if id == self.id() {
            self.transfer_leader(None).await?;
            return Err(ChangeError::NotLeader);
        }
        self.change(ChangeMembers::RemoveVoters([id].into())).await?;
        tracing::info!("master {id} has been removed, which leaves {}", list_ids(remaining.into_iter()));
        Ok(true)
    }

    /// Hands the leadership to `to`, or else to the follower that is furthest ahead. Returns who leads then.
    pub async fn transfer_leader(&self, to: Option<u64>) -> Result<u64, ChangeError> {
        if to == Some(self.id()) {
            return Ok(self.id());
        } else if let Some(id) = to.filter(|id| !self.voters().contains(id)) {
            return refuse(format!(
                "master {id} is not among those that vote: {}",
                list_ids(self.voters().into_iter())
            ));
        }
        let (ready, lags) = (self.ready_voters().await, self.replication_lags());
        let fit = lags.into_iter().filter(|(id, lag)| ready.contains_key(id) && *lag <= MAX_SUCCESSOR_LAG_ENTRIES);
        let successor = fit.filter(|(id, _)| to.is_none_or(|to| to == *id)).min_by_key(|(_, lag)| *lag);
        let Some((successor, _)) = successor else {
            self.while_leading(async {}).await?;
            let who = to.map_or("no other master is".to_owned(), |id| format!("master {id} is not"));
            return refuse(format!("{who} in touch and up to date. See `howdah cluster status`"));
        };
        match tokio::time::timeout(TRANSFER_WAIT, self.yield_to(successor)).await {
            Ok(Some(leader)) if to.is_none_or(|to| to == leader) => Ok(leader),
            Ok(_) => Err(ChangeError::NotLeader),
            Err(_) => refuse(format!("master {successor} did not take over within {TRANSFER_WAIT:?}")),
        }
    }

    /// Ends a change of voters that an earlier leader left between its two steps, where it needs two majorities.
    pub async fn finish_change(&self) -> Result<(), ChangeError> {
        // A change of this leader's own is finished by its task, which would fail if the step were taken for it.
        if self.membership().get_joint_config().len() < 2 || self.changes.try_write().is_err() {
            return Ok(());
        }
        self.change(ChangeMembers::AddVoterIds(BTreeSet::new())).await
    }

    /// For a leader that is about to stop, and so has no time to wait for the greeting of a master that is down.
    pub(super) async fn hand_over(&self) {
        if !matches!(*self.leadership.borrow(), Leadership::Leading { .. }) {
            return;
        }
        let (voters, metrics) = (self.voters(), self.raft.metrics().borrow_watched().clone());
        let heard = metrics.heartbeat.unwrap_or_default();
        let followers = metrics.replication.into_iter().flatten();
        let followers = followers.filter(|(id, _)| *id != metrics.id && voters.contains(id));
        let fittest = followers.max_by_key(|(id, matched)| (*matched, heard.get(id).copied().flatten().map(|at| *at)));
        if let Some((successor, _)) = fittest {
            self.yield_to(successor).await;
        }
    }

    pub(super) fn membership(&self) -> wire::Membership {
        self.raft.metrics().borrow_watched().membership_config.membership().clone()
    }

    pub(super) fn address(&self, id: u64) -> Option<String> {
        self.peers.address(id, self.membership().get_node(&id).map(|node| node.addr.as_str()))
    }

    /// Returns the master that this one then follows, or `None` if Raft has stopped.
    async fn yield_to(&self, successor: u64) -> Option<u64> {
        self.raft.trigger().transfer_leader(successor).await.ok()?;
        let mut leadership = self.leadership();
        match *leadership.wait_for(|now| matches!(now, Leadership::Following { .. })).await.ok()? {
            Leadership::Following { id, .. } => Some(id),
            _ => None,
        }
    }

    async fn ready_voters(&self) -> BTreeMap<u64, Greeting> {
        let (voters, greetings) = (self.voters(), self.greet_members().await);
        let answers = greetings.into_iter().filter_map(|(id, greeting)| Some((id, greeting.ok()?)));
        answers.filter(|(id, greeting)| voters.contains(id) && greeting.standing() == Standing::Ready).collect()
    }

    /// Greets master `id` until `is_done`. It may give no greeting for `silence`, and take `limit` in all.
    async fn await_newcomer(
        &self,
        id: u64,
        address: &str,
        silence: Duration,
        limit: Option<Duration>,
        is_done: impl Fn(&Greeting) -> bool,
    ) -> Result<Greeting, ChangeError> {
        let (start, mut heard) = (Instant::now(), Instant::now());
        loop {
            match self.while_leading(self.greet(id, address)).await? {
                Ok(greeting) if is_done(&greeting) => return Ok(greeting),
                Ok(_) if limit.is_some_and(|limit| start.elapsed() > limit) => {
                    return refuse(format!("master {id} has not found this cluster. Name its masters in its --peers"));
                }
                Ok(_) => heard = Instant::now(),
                Err(cause) if heard.elapsed() > silence => {
                    return refuse(format!(
                        "master {id} at {address} cannot be added: {cause}. Start it on an empty data folder"
                    ));
                }
                Err(_) => {}
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    async fn change(&self, change: ChangeMembers<u64, BasicNode>) -> Result<(), ChangeError> {
        // In a task of its own, so that a caller that gives up cannot leave it between its two steps.
        let (raft, under_way) = (self.raft.clone(), self.changes.clone().read_owned().await);
        let task = tokio::spawn(async move {
            let _under_way = under_way;
            raft.change_membership(change, false).await
        });
        match self.while_leading(task).await? {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(RaftError::APIError(ClientWriteError::ChangeMembershipError(error)))) => {
                refuse(format!("the masters cannot be changed now: {error}"))
            }
            _ => Err(ChangeError::NotLeader),
        }
    }
}
