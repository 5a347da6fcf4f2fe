//! Groups of masters in one process, over real sockets and disks.

use std::ops::Bound::Unbounded;

use bytes::Bytes;
use howdah_proto::raft::Change;
use openraft::testing::log::{StoreBuilder, Suite};
use openraft::{Config, SnapshotPolicy, StorageError};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_stream::wrappers::TcpListenerStream;

use super::*;
use crate::store::Folder;

const PATIENCE: Duration = Duration::from_secs(120);
const KEPT_ENTRIES: u64 = 5;

struct Group {
    data: TempDir,
    peers: BTreeMap<u64, String>,
    /// Bound throughout, so that no other test can take the port of a master that is down.
    sockets: BTreeMap<u64, std::net::TcpListener>,
    running: BTreeMap<u64, (Consensus, JoinHandle<()>)>,
}

impl Group {
    fn new(size: u64) -> Self {
        let sockets: BTreeMap<_, _> =
            (1..=size).map(|id| (id, std::net::TcpListener::bind("127.0.0.1:0").unwrap())).collect();
        let peers = sockets.iter().map(|(id, socket)| (*id, socket.local_addr().unwrap().to_string())).collect();
        Self { data: tempfile::tempdir().unwrap(), peers, sockets, running: BTreeMap::new() }
    }

    async fn started(size: u64) -> Self {
        let mut group = Self::new(size);
        for id in (1..=size).rev() {
            group.start(id).await;
        }
        for id in 1..=size {
            group.admitted(id).await;
        }
        group
    }

    fn options(&self, id: u64) -> Options {
        Options { id, peers: self.peers.clone(), data: self.data.path().join(id.to_string()) }
    }

    async fn start(&mut self, id: u64) {
        let config = Config {
            snapshot_policy: SnapshotPolicy::LogsSinceLast(KEPT_ENTRIES),
            max_in_snapshot_log_to_keep: KEPT_ENTRIES,
            ..start::config()
        };
        let master = start::start(self.options(id), config, 2, None).await.unwrap();
        let socket = self.sockets[&id].try_clone().unwrap();
        socket.set_nonblocking(true).unwrap();
        let server = tokio::spawn(serve(master.clone(), TcpListener::from_std(socket).unwrap()));
        self.running.insert(id, (master, server));
    }

    async fn admitted(&self, id: u64) {
        patiently(self.master(id).standing.subscribe().wait_for(|now| *now == Standing::Ready)).await.unwrap();
    }

    /// Stops a master with no handover.
    async fn crash(&mut self, id: u64) {
        let (master, server) = self.running.remove(&id).unwrap();
        master.raft.shutdown().await.unwrap();
        server.await.unwrap();
    }

    fn master(&self, id: u64) -> &Consensus {
        &self.running[&id].0
    }

    /// The id and term of a leader that has settled.
    async fn leader(&self) -> (u64, u64) {
        let mut candidates = JoinSet::new();
        for (&id, (master, _)) in &self.running {
            let (master, mut leadership) = (master.clone(), master.leadership());
            candidates.spawn(async move {
                loop {
                    let now = leadership.borrow_and_update().clone();
                    match now {
                        Leadership::Leading { term } if master.settle(term).await.is_ok() => return (id, term),
                        _ => leadership.changed().await.unwrap(),
                    }
                }
            });
        }
        let leader = patiently(candidates.join_next()).await.unwrap().unwrap();
        candidates.shutdown().await;
        leader
    }

    /// Commits as a leader's loop would: on a starved machine, the leadership can move at any time.
    async fn write(&self, key: &str, value: Option<&str>) {
        loop {
            let (id, term) = self.leader().await;
            let revision = self.master(id).store().read().unwrap().revision();
            match self.master(id).commit(batch(term, revision, key, value)).await {
                Err(CommitError::NotLeader) => {}
                outcome => return outcome.unwrap(),
            }
        }
    }

    /// `key=value` for each record that master `id` shows after a read barrier, with long values cut short.
    async fn read(&self, id: u64) -> String {
        patiently(async { while self.master(id).read_barrier().await.is_err() {} }).await;
        let rows = self.master(id).store().read().unwrap().scan((Unbounded, Unbounded)).unwrap().map(Result::unwrap);
        let text = |bytes: Bytes| String::from_utf8(bytes.into()).unwrap();
        rows.map(|(key, value)| format!("{}={:.8}", text(key), text(value))).collect::<Vec<_>>().join(" ")
    }
}

async fn serve(master: Consensus, listener: TcpListener) {
    let incoming = futures::TryStreamExt::inspect_ok(TcpListenerStream::new(listener), |socket| {
        _ = socket.set_nodelay(true);
    });
    let server = tonic::transport::Server::builder().add_service(master.service());
    server.serve_with_incoming_shutdown(incoming, async { drop(master.ended().await) }).await.unwrap();
}

async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap()
}

fn batch(term: u64, revision: u64, key: &str, value: Option<&str>) -> Batch {
    let change = Change { key: key.to_owned().into(), value: value.map(|value| value.to_owned().into()) };
    Batch { term, revision, changes: vec![change] }
}

struct FreshFolder;

impl StoreBuilder<Types, log::Log, Machine, TempDir> for FreshFolder {
    async fn build(&self) -> Result<(TempDir, log::Log, Machine), StorageError<Types>> {
        let data = tempfile::tempdir().unwrap();
        let (store, log) = start::open(Folder::open(data.path(), 1).unwrap()).unwrap();
        Ok((
            data,
            log,
            Machine {
                store,
                lane: super::lane::Lane::start().unwrap(),
                cluster_id: Arc::default(),
                accepted: Default::default(),
            },
        ))
    }
}

#[tokio::test]
async fn the_log_and_the_store_pass_openrafts_suite() {
    Suite::test_all(FreshFolder).await.unwrap();
}

#[tokio::test]
async fn a_group_of_one_leads_at_once_and_keeps_its_records_over_a_restart() {
    let mut group = Group::started(1).await;
    assert_eq!(*group.master(1).leadership().borrow(), Leadership::Leading { term: 1 });
    group.write("a", Some("1")).await;
    group.crash(1).await;
    group.start(1).await;
    assert!(matches!(*group.master(1).leadership().borrow(), Leadership::Leading { term: 2.. }));
    assert_eq!(group.master(1).settle(1).await, Err(NotLeader));
    assert_eq!(group.read(1).await, "a=1");
}

#[tokio::test]
async fn every_master_rejects_a_batch_of_another_term_or_revision() {
    let group = Group::started(3).await;
    group.write("a", Some("1")).await;
    for (earlier_terms, earlier_revisions) in [(1, 0), (0, 1)] {
        let mut outcome = Err(CommitError::NotLeader);
        while outcome == Err(CommitError::NotLeader) {
            let (id, term) = group.leader().await;
            let revision = *group.master(id).store().applied().borrow();
            let stale = batch(term - earlier_terms, revision - earlier_revisions, "a", Some("stale"));
            outcome = group.master(id).commit(stale).await;
        }
        assert_eq!(outcome, Err(CommitError::Rejected));
    }
    for id in 1..=3 {
        assert_eq!(group.read(id).await, "a=1");
    }
}

#[tokio::test]
async fn the_group_outlives_its_leader_which_catches_up_on_its_return() {
    let mut group = Group::started(3).await;
    group.write("a", Some("1")).await;
    let (lost, term) = group.leader().await;
    group.crash(lost).await;
    group.write("b", Some("2")).await;
    assert!(group.leader().await.1 > term);
    group.start(lost).await;
    assert_eq!(group.read(lost).await, "a=1 b=2");
}

#[tokio::test]
async fn a_leader_that_shuts_down_hands_over_without_an_election_timeout() {
    let mut group = Group::started(3).await;
    let (leaving, _) = group.leader().await;
    group.running.values().for_each(|(master, _)| master.raft.runtime_config().elect(false));
    group.running.remove(&leaving).unwrap().0.shutdown().await;
    assert_ne!(group.leader().await.0, leaving);
}

#[tokio::test]
async fn a_leader_without_a_majority_gives_up_its_commit_and_its_reads() {
    let mut group = Group::started(3).await;
    let (id, term) = group.leader().await;
    for follower in (1..=3).filter(|other| *other != id) {
        group.crash(follower).await;
    }
    let leader = group.master(id);
    assert_eq!(patiently(leader.commit(batch(term, 0, "a", Some("1")))).await, Err(CommitError::NotLeader));
    patiently(leader.leadership().wait_for(|now| *now == Leadership::Unknown)).await.unwrap();
    assert_eq!(leader.read_barrier().await, Err(Unavailable));
    assert_eq!(leader.store().read().unwrap().get(b"a").unwrap(), None);
}

#[tokio::test]
async fn a_follower_that_is_left_alone_names_no_leader_until_there_is_one_again() {
    let mut group = Group::started(3).await;
    let (leader, _) = group.leader().await;
    let survivor = leader % 3 + 1;
    let other = survivor % 3 + 1;
    let mut known = group.master(survivor).leadership();
    patiently(known.wait_for(|now| *now != Leadership::Unknown)).await.unwrap();
    group.crash(other).await;
    group.crash(leader).await;
    patiently(known.wait_for(|now| *now == Leadership::Unknown)).await.unwrap();
    group.start(other).await;
    patiently(known.wait_for(|now| *now != Leadership::Unknown)).await.unwrap();
}

#[tokio::test]
async fn a_master_that_is_behind_the_log_or_wiped_is_sent_the_store() {
    let mut group = Group::started(3).await;
    group.write("gone", Some("soon")).await;
    assert_eq!(group.read(3).await, "gone=soon");
    let behind = group.master(3).raft.metrics().borrow_watched().last_log_index;
    group.crash(3).await;

    group.write("gone", None).await;
    // Larger than a chunk, and than the messages that tonic takes by default.
    group.write("large", Some(&"x".repeat(5 << 20))).await;
    let has_purged = |id| {
        let purged = group.master(id).raft.metrics().borrow_watched().purged;
        purged.map(|id| id.index) > behind.map(|index| index + KEPT_ENTRIES)
    };
    let fill_log = async {
        while !(has_purged(1) && has_purged(2)) {
            group.write("small", Some("y")).await;
        }
    };
    patiently(fill_log).await;
    group.write("small", Some("z")).await;

    for wipe in [false, true] {
        if wipe {
            std::fs::remove_dir_all(group.options(3).data).unwrap();
        }
        group.start(3).await;
        assert_eq!(group.read(3).await, "large=xxxxxxxx small=z");
        group.read(1).await;
        assert_eq!(*group.master(3).store().applied().borrow(), *group.master(1).store().applied().borrow());
        group.crash(3).await;
    }
}

#[tokio::test]
async fn a_damaged_value_stops_only_the_master_that_holds_it() {
    let mut group = Group::started(3).await;
    group.write("a", Some("1")).await;
    let (id, _) = group.leader().await;
    let (damaged, _) = group.running.remove(&id).unwrap();
    damaged.store().write(|writer| writer.put_raw(b"a", b"\0\0\0\0\x011")).unwrap();
    assert!(matches!(damaged.store().read().unwrap().get(b"a"), Err(StoreError::Damaged { .. })));
    assert!(patiently(damaged.stopped()).await.starts_with("the stored record \"a\" is damaged"));
    assert_eq!(group.read(group.leader().await.0).await, "a=1");
}

#[test]
fn an_entry_of_a_newer_format_is_refused() {
    let entry = howdah_proto::raft::Entry { version: wire::FORMAT_VERSION + 1, ..Default::default() };
    let message = wire::decode_entry(entry).unwrap_err().to_string();
    assert!(message.starts_with("an entry of the Raft log has format version 2"), "{message}");
}

#[tokio::test]
async fn wrong_peers_are_refused() {
    let mut group = Group::started(1).await;
    let stranger = Peers::new(2, &BTreeMap::from([(1, group.peers[&1].clone()), (2, String::new())])).unwrap();
    let refused = group.master(1).peers.check(stranger.request(1, ()).metadata()).unwrap_err();
    assert!(refused.message().starts_with("a call for master 1 of 1,2 reached master 1 of 1."), "{refused}");
    group.crash(1).await;

    let refusal = async |options| Consensus::start(options).await.err().unwrap().to_string();
    assert!(refusal(group.options(2)).await.starts_with("--peers does not name this master, 2"));
    group.peers.insert(2, "no-port".into());
    assert_eq!(refusal(group.options(1)).await, "the address of master 2, \"no-port\", is not HOST:PORT");
    group.peers.insert(2, group.peers[&1].clone());
    assert!(refusal(group.options(1)).await.contains("a group of the masters 1, but --peers names 1,2"));
}

#[tokio::test]
async fn a_wiped_master_does_not_elect_one_that_lacks_what_it_acknowledged() {
    let mut group = Group::started(3).await;
    let (holder, _) = group.leader().await;
    let (stale, wiped) = (holder % 3 + 1, (holder + 1) % 3 + 1);
    assert_eq!(group.read(stale).await, "");
    group.crash(stale).await;
    group.write("acknowledged", Some("1")).await;
    group.crash(holder).await;
    group.crash(wiped).await;
    std::fs::remove_dir_all(group.options(wiped).data).unwrap();
    group.start(stale).await;
    group.start(wiped).await;

    let mut standing = group.master(wiped).standing.subscribe();
    patiently(standing.wait_for(|now| now.announced() == howdah_proto::raft::Standing::Joining)).await.unwrap();
    assert!(group.master(wiped).hindrance().unwrap().starts_with("this master has lost its data"));
    let candidate = &group.master(stale).peers;
    let vote = howdah_proto::raft::Vote { term: 99, master_id: stale, committed: false };
    let ballot = howdah_proto::raft::VoteRequest { vote: Some(vote), last: None, transfer: true };
    let mut voter = RaftClient::new(candidate.channel(&group.peers[&wiped], Lane::Urgent).unwrap());
    let refusal = voter.request_vote(candidate.request(wiped, ballot)).await.unwrap_err();
    assert!(refusal.message().starts_with("this master started empty"), "{refusal}");

    group.start(holder).await;
    group.admitted(wiped).await;
    assert_eq!(group.read(wiped).await, "acknowledged=1");
    assert_eq!(group.read(stale).await, "acknowledged=1");
}

#[tokio::test]
async fn the_tail_of_the_log_holds_what_no_majority_has_confirmed() {
    let mut group = Group::started(3).await;
    group.write("a", Some("1")).await;
    let (id, term) = group.leader().await;
    let revision = *group.master(id).store().applied().borrow();
    for follower in (1..=3).filter(|other| *other != id) {
        group.crash(follower).await;
    }
    // Straight into the log, where a leader that still trusts its lease puts it.
    let mut log = group.master(id).log.clone();
    let batches = [batch(term, revision, "b", Some("2")), batch(term, revision, "stale", Some("3"))];
    let entries = (log.end().unwrap()..).zip(batches).map(|(index, batch)| wire::Entry {
        log_id: wire::log_id(term, index),
        payload: openraft::EntryPayload::Normal(wire::Proposal(batch)),
    });
    openraft::storage::RaftLogStorageExt::blocking_append(&mut log, entries.collect::<Vec<_>>()).await.unwrap();

    let (master, mut keys) = (group.master(id), Vec::new());
    let take = |changes: Vec<Change>| {
        keys.extend(changes.into_iter().map(|change| change.key));
        Ok(())
    };
    master.read_log_tail(&master.store().read().unwrap(), take).unwrap();
    assert_eq!(keys, ["b"]);
}
