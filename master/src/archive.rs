//! Keeps the output of finished attempts, so that it outlives their workers: at `--log-archive`, or else on two
//! masters' disks.
//!
//! Nothing records where a log is. That would cost a commit for each attempt, so a reader asks every place instead.

mod format;
mod intake;
mod packs;
mod peers;
mod repair;
mod service;
mod shelf;
mod stored;
mod sweep;

use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use howdah_common::diagnostic::excerpt;
use howdah_common::settings::{Settings, names::LOG_ARCHIVE};
use howdah_engine::views::{Reading, ViewError, Whereabouts};
use howdah_filesystems::disk::Room;
use howdah_filesystems::{ErrorKind, FileSystems, Uri};
use howdah_proto::archive::{Findings, InquireRequest, Inquiry, Part, ReadRequest};
use howdah_proto::model::OutputStream;
use nix::unistd::{User, getuid};
use tokio::sync::{Notify, watch};
use tonic::Status;

use self::shelf::Shelf;
use crate::consensus::Consensus;
use crate::leader::now;

/// Masters of an earlier version could not serve what is archived.
const FIRST_CLUSTER_VERSION: u32 = 2;
const SIZE_SETTING: &str = "howdah.log.archive.size.mb";
const USER_SETTING: &str = "howdah.log.archive.user";
const DEFAULT_OWN_BYTES: u64 = 10 << 30;
/// The default is at most one part in so many of the disk, which the store needs more.
const OWN_DISK_PARTS: u64 = 4;
const DEFAULT_SHARED_BYTES: u64 = 1 << 40;

#[derive(Clone)]
pub struct Archive(Arc<Keeper>);

struct Keeper {
    id: u64,
    consensus: Consensus,
    settings: Arc<Settings>,
    /// In the data folder.
    own: Shelf,
    /// At `--log-archive`.
    shared: Option<Shelf>,
    sweep_wanted: Notify,
    repair_wanted: Notify,
}

/// The archive's settings, which are checked before a master touches its data folder.
pub struct Policy {
    uri: Option<Uri>,
    user: String,
    max_bytes: Option<u64>,
}

impl Policy {
    pub fn read(settings: &Settings, files: &FileSystems) -> Result<Self, String> {
        let text = |name| settings.site.get(name).map(str::trim).filter(|text| !text.is_empty());
        let account = || User::from_uid(getuid()).ok().flatten().map_or(getuid().to_string(), |user| user.name);
        let user = text(USER_SETTING).map_or_else(account, str::to_owned);
        let size = |text: &str| match text.parse::<u64>() {
            Ok(megabytes @ 1..) => Ok(megabytes.saturating_mul(1 << 20)),
            _ => Err(format!("{SIZE_SETTING} has {:?}: give a whole number above 0, without a unit", excerpt(text))),
        };
        let uri = text(LOG_ARCHIVE).map(|text| check_uri(text, files, &user)).transpose();
        let uri = uri.map_err(|cause| format!("--log-archive ({LOG_ARCHIVE}) cannot be used: {cause}"))?;
        Ok(Self { uri, user, max_bytes: text(SIZE_SETTING).map(size).transpose()? })
    }
}

/// A file system that is merely down is no reason not to start.
fn check_uri(text: &str, files: &FileSystems, user: &str) -> Result<Uri, String> {
    let authority = text.split('/').nth(2).unwrap_or_default();
    if text.contains('@') && authority.split('@').next().is_some_and(|login| login.contains(':')) {
        return Err("it holds a password, which would be shown in errors; put that in Hadoop's configuration".into());
    }
    let uri = Uri::parse(text).map_err(|error| error.to_string())?;
    if matches!(uri.scheme(), None | Some("hcat" | "http" | "https")) {
        return Err(format!("{uri} is no folder's URI; give one such as hdfs://prod/howdah/logs or file:///mnt/logs"));
    }
    match files.open(&uri, user) {
        Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::UnsupportedScheme) => Err(error.to_string()),
        _ => Ok(files.qualify(&uri)),
    }
}

impl Archive {
    pub fn new(id: u64, consensus: Consensus, settings: Arc<Settings>, files: &FileSystems, policy: Policy) -> Self {
        let data = consensus.store().folder().path();
        let data = data.canonicalize().unwrap_or_else(|_| data.to_owned());
        let shelf = |root, default| Shelf::new(files.clone(), &policy.user, root, policy.max_bytes.unwrap_or(default));
        let own = shelf(Uri::from_local(&data.join("archive")), default_own_bytes(&data));
        let shared = policy.uri.clone().map(|uri| shelf(Ok(uri), DEFAULT_SHARED_BYTES));
        let (sweep_wanted, repair_wanted) = Default::default();
        Self(Arc::new(Keeper { id, consensus, settings, own, shared, sweep_wanted, repair_wanted }))
    }

    /// Removes logs that are purged or too many, and replaces lost copies.
    pub async fn maintain(self, mut is_shut_down: watch::Receiver<bool>) {
        tokio::select! {
            _ = async { tokio::join!(sweep::run(&self.0), repair::run(&self.0), repair::ask_if_empty(&self.0)) } => {}
            _ = is_shut_down.wait_for(|is| *is) => {}
        }
    }

    /// `None` if the log is not archived. It fails if the log may be in a place that cannot be read.
    ///
    /// `limit` spares the network, and the part may be longer.
    pub async fn read(&self, id: &str, stream: OutputStream, offset: u64, limit: u64) -> Result<Option<Part>, String> {
        let Some(cluster_id) = self.0.consensus.cluster_id() else { return Ok(None) };
        let request = &ReadRequest { cluster_id, attempt_id: id.to_owned(), stream: stream.into(), offset, limit };
        let of_peer = |peer| peers::read(peer, request.clone()).boxed();
        self.ask_around(|shelf| shelf.read(&request.cluster_id, id, stream, offset).boxed(), of_peer).await
    }

    /// As [`Self::read`]. A master that has the log answers itself, so that no output crosses the network.
    pub async fn inquire(&self, inquiry: &Inquiry) -> Result<Option<Findings>, String> {
        let Some(cluster_id) = self.0.consensus.cluster_id() else { return Ok(None) };
        let request = &InquireRequest { cluster_id, inquiry: Some(inquiry.clone()) };
        let of_peer = |peer| peers::inquire(peer, request.clone()).boxed();
        self.ask_around(|shelf| shelf.inquire(&request.cluster_id, inquiry).boxed(), of_peer).await
    }

    /// The answer of this master's disk, or else of the first other place that has the log.
    async fn ask_around<'a, T: Send + 'a>(
        &'a self,
        of_shelf: impl Fn(&'a Shelf) -> BoxFuture<'a, Result<Option<T>, String>>,
        of_peer: impl Fn(peers::Peer) -> BoxFuture<'a, Result<Option<T>, peers::Fault>>,
    ) -> Result<Option<T>, String> {
        let keeper = &*self.0;
        let mut fault = match of_shelf(&keeper.own).await {
            Ok(Some(found)) => return Ok(Some(found)),
            other => other.err(),
        };
        let mut places = FuturesUnordered::from_iter(keeper.peers().into_iter().map(of_peer));
        if let Some(shared) = &keeper.shared {
            places.push(of_shelf(shared).map(|found| found.map_err(peers::Fault::Failed)).boxed());
        }
        let mut silent_masters = 0;
        while let Some(answer) = places.next().await {
            match answer {
                Ok(Some(found)) => return Ok(Some(found)),
                Ok(None) => {}
                Err(peers::Fault::Failed(cause)) => fault = Some(cause),
                Err(peers::Fault::Silent(cause)) => {
                    silent_masters += 1;
                    // One alone cannot hold both copies.
                    fault = fault.or((silent_masters > 1).then_some(cause));
                }
            }
        }
        fault.map_or(Ok(None), Err)
    }
}

fn default_own_bytes(data: &Path) -> u64 {
    let room = Room::around(data).ok().filter(|room| room.disk_bytes > 0);
    room.map_or(DEFAULT_OWN_BYTES, |room| DEFAULT_OWN_BYTES.min(room.disk_bytes / OWN_DISK_PARTS))
}

impl Keeper {
    /// Catches up with the leader, and gives the cluster's id if the cluster archives output.
    async fn ready(&self) -> Result<String, Status> {
        self.ready_at().await.map(|(cluster_id, _)| cluster_id)
    }

    /// Also gives the cluster's version.
    async fn ready_at(&self) -> Result<(String, u32), Status> {
        self.consensus.read_barrier().await.map_err(unavailable)?;
        let store = self.consensus.store().clone();
        let version = tokio::task::spawn_blocking(move || howdah_engine::cluster_version(&store.read()?));
        let version = version.await.map_err(unavailable)?.map_err(unavailable)?;
        self.consensus.cluster_id().filter(|_| version >= FIRST_CLUSTER_VERSION).map(|id| (id, version)).ok_or_else(
            || unavailable(format!("output is archived once the cluster is at version {FIRST_CLUSTER_VERSION}")),
        )
    }

    /// The worker that each attempt was given to, or `None` if its job is purged. Call [`Self::ready`] first, or a
    /// master that is behind would take new attempts for purged ones.
    async fn workers_of(&self, attempt_ids: Vec<String>) -> Result<Vec<Option<String>>, Status> {
        let (store, settings) = (self.consensus.store().clone(), self.settings.clone());
        let look = move || {
            let records = store.read().map_err(|error| error.to_string())?;
            let reading = Reading::new(&records, &settings, now());
            let worker = |id: &String| match reading.whereabouts(id) {
                Ok(Whereabouts::Running(place) | Whereabouts::Ended(place)) => Ok(Some(place.worker_id)),
                Ok(Whereabouts::Queued) | Err(ViewError::Rejected(_)) => Ok(None),
                Err(ViewError::Storage(fault)) => Err(fault.to_string()),
            };
            attempt_ids.iter().map(worker).collect::<Result<_, _>>()
        };
        tokio::task::spawn_blocking(look).await.map_err(unavailable)?.map_err(unavailable)
    }
}

fn unavailable(cause: impl ToString) -> Status {
    Status::unavailable(cause.to_string())
}
