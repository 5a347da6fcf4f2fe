//! Where the other masters are, and how each side of a call knows that it has the right one.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use howdah_security::tls::Dialer;
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

use super::StartError;

const PEER_HEADER: &str = "howdah-peer";
const CLUSTER_HEADER: &str = "howdah-cluster";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// An append stream may rightly be idle for hours, so pings are what tells that its peer is gone.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// A refusal comes again with every heartbeat.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

pub(super) fn list_ids(ids: impl Iterator<Item = u64>) -> String {
    ids.map(|id| id.to_string()).collect::<Vec<_>>().join(",")
}

/// Each has a connection of its own, so that a heartbeat never queues behind a large entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    /// Entries and snapshots.
    Bulk,
    Urgent,
    /// Whatever is not Raft's.
    Other,
}

pub(super) struct Peers {
    pub own_id: u64,
    /// Set once it is stored here, or the others have told it to a master that started empty.
    pub cluster_id: Arc<OnceLock<String>>,
    /// The ids in `--peers`.
    group: String,
    /// `None` without TLS.
    pub dialer: Option<Dialer>,
    snapshots_under_way: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// From `--peers`. They beat the stored ones, since a master may have moved since it joined.
    given: BTreeMap<u64, String>,
    channels: HashMap<(String, Lane), Channel>,
    /// When a leader last sent this master a heartbeat or entries.
    leader_heard: Option<Instant>,
    complaints: HashMap<String, Instant>,
}

impl Peers {
    pub fn new(own_id: u64, given: &BTreeMap<u64, String>) -> Result<Self, StartError> {
        if !given.contains_key(&own_id) {
            return Err(StartError::NotAPeer(own_id));
        }
        if let Some((&id, address)) = given.iter().find(|(id, address)| **id != own_id && endpoint(address).is_none()) {
            return Err(StartError::BadAddress { id, address: address.clone() });
        }
        Ok(Self {
            own_id,
            cluster_id: Arc::default(),
            group: list_ids(given.keys().copied()),
            dialer: None,
            snapshots_under_way: 0.into(),
            state: Mutex::new(State { given: given.clone(), ..State::default() }),
        })
    }

    pub fn given(&self) -> BTreeMap<u64, String> {
        self.state().given.clone()
    }

    pub fn address(&self, id: u64, stored: Option<&str>) -> Option<String> {
        self.state().given.get(&id).map(String::as_str).or(stored).map(str::to_owned)
    }

    /// A master that has been removed may be added again somewhere else.
    pub fn forget_address(&self, id: u64) {
        self.state().given.remove(&id);
    }

    /// `None` if the address is not `HOST:PORT`.
    pub fn channel(&self, address: &str, lane: Lane) -> Option<Channel> {
        let (mut state, key) = (self.state(), (address.to_owned(), lane));
        if !state.channels.contains_key(&key) {
            let endpoint = endpoint(address)?;
            let channel =
                self.dialer.as_ref().map_or_else(|| endpoint.connect_lazy(), |it| it.channel(&endpoint, address));
            state.channels.insert(key.clone(), channel);
        }
        state.channels.get(&key).cloned()
    }

    /// A request that only master `id` of this cluster accepts.
    pub fn request<T>(&self, id: u64, message: T) -> Request<T> {
        let mut request = Request::new(message);
        let name = format!("{id} of {}", self.group);
        for (header, value) in [(PEER_HEADER, Some(&name)), (CLUSTER_HEADER, self.cluster_id.get())] {
            if let Some(value) = value.and_then(|value| value.parse().ok()) {
                request.metadata_mut().insert(header, value);
            }
        }
        request
    }

    /// Refuses a call that is meant for another master or cluster.
    pub fn check(&self, headers: &MetadataMap) -> Result<(), Status> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let (own_id, meant) = (self.own_id, header(PEER_HEADER).unwrap_or("(none)"));
        let own = format!("{own_id} of {}", self.group);
        let is_meant = match (header(CLUSTER_HEADER), self.cluster_id.get()) {
            (Some(theirs), Some(ours)) if theirs != ours => {
                return Err(Status::failed_precondition(format!(
                    "a call from cluster {theirs} reached master {own_id} of cluster {ours}. \
                     Correct --peers, or empty the data folder of the master that is in the wrong cluster"
                )));
            }
            (Some(_), Some(_)) => meant.split(' ').next() == Some(&own_id.to_string()),
            _ => meant == own,
        };
        if is_meant {
            return Ok(());
        }
        Err(Status::failed_precondition(format!(
            "a call for master {meant} reached master {own}. Give every master the same --peers"
        )))
    }

    /// Logs what needs the operator, though not each time that it happens.
    pub fn complain(&self, message: &str) {
        let complaints = &mut self.state().complaints;
        complaints.retain(|_, at| at.elapsed() < COMPLAINT_INTERVAL);
        complaints.entry(message.to_owned()).or_insert_with(|| {
            tracing::error!("{message}");
            Instant::now()
        });
    }

    pub fn hear_leader(&self) {
        self.state().leader_heard = Some(Instant::now());
    }

    pub fn heard_leader_within(&self, span: Duration) -> bool {
        self.state().leader_heard.is_some_and(|at| at.elapsed() < span)
    }

    /// It counts until the guard is dropped.
    pub fn begin_snapshot(&self) -> SnapshotUnderWay<'_> {
        self.snapshots_under_way.fetch_add(1, Ordering::SeqCst);
        SnapshotUnderWay(self)
    }

    pub fn is_sending_snapshot(&self) -> bool {
        self.snapshots_under_way.load(Ordering::SeqCst) > 0
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct SnapshotUnderWay<'a>(&'a Peers);

impl Drop for SnapshotUnderWay<'_> {
    fn drop(&mut self) {
        self.0.snapshots_under_way.fetch_sub(1, Ordering::SeqCst);
    }
}

fn endpoint(address: &str) -> Option<Endpoint> {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).ok().filter(|it| it.uri().port().is_some())?;
    let endpoint = endpoint.tcp_nodelay(true).connect_timeout(CONNECT_TIMEOUT);
    Some(endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT))
}
