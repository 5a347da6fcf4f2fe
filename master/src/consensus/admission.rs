//! How a master with an empty folder founds a cluster, or takes its place in one.
//!
//! It may have lost its disk, and with it entries that it acknowledged and votes that it cast. Voting at once, it
//! could elect a master that lacks committed entries. Taking entries at once, it could give a majority to a leader
//! that it helped to depose. So it first learns the term from the others, then catches up, and only then votes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use howdah_proto::raft::{self as pb, Greeting};
use openraft::BasicNode;

use super::greeting::Greetings;
use super::machine::blocking;
use super::peers::list_ids;
use super::{Consensus, StartError};

/// In the folder from when its master first takes entries until it has caught up.
pub(super) const JOINING_NOTE: &str = "joining";
const INQUIRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long a majority of empty masters waits for the rest, one of which may hold a cluster.
const FOUNDING_WAIT: Duration = Duration::from_secs(5);
/// Masters that are started together take a moment to find one another, which is not worth a line in the log.
const QUIET_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It takes no part in Raft, for this reason.
    Inquiring {
        knows_of_cluster: bool,
        hindrance: String,
    },
    /// It takes entries from leaders of this term and later ones.
    CatchingUp {
        min_term: u64,
    },
    Ready,
}

impl Standing {
    pub fn announced(&self) -> pb::Standing {
        match self {
            Self::Inquiring { knows_of_cluster: false, .. } => pb::Standing::Blank,
            Self::Inquiring { .. } | Self::CatchingUp { .. } => pb::Standing::Joining,
            Self::Ready => pb::Standing::Ready,
        }
    }

    pub fn takes_entries_of(&self, term: u64) -> bool {
        match self {
            Self::Inquiring { .. } => false,
            Self::CatchingUp { min_term } => term >= *min_term,
            Self::Ready => true,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Found,
    Join { min_term: u64, cluster_id: String },
    Wait { knows_of_cluster: bool, hindrance: String },
}

impl Consensus {
    /// Why this master is no full member of its cluster, if it is not.
    pub fn hindrance(&self) -> Option<String> {
        let id = self.id();
        let is_member = self.membership().get_node(&id).is_some();
        match &*self.standing.borrow() {
            Standing::Inquiring { hindrance, .. } => Some(hindrance.clone()),
            Standing::CatchingUp { .. } => Some(format!(
                "this master has yet to catch up. If it is new, run `howdah cluster add-master {id}=ADDR`"
            )),
            Standing::Ready => (!is_member).then(|| "this master has been removed from its cluster".to_owned()),
        }
    }

    pub(super) async fn found(&self) -> Result<(), StartError> {
        // Every master writes the same first entry, so it does not matter which of them starts first.
        let members = self.peers.given().into_iter().map(|(id, address)| (id, BasicNode::new(address)));
        let founded = self.raft.initialize(members.collect::<BTreeMap<_, _>>()).await;
        founded.map_err(|error| StartError::Raft(error.to_string()))
    }

    /// Returns once this master is ready, or its storage has failed.
    pub(super) async fn gain_admission(&self) -> std::io::Result<()> {
        let (start, mut addresses) = (Instant::now(), self.peers.given());
        let mut told = String::new();
        loop {
            let mut greetings = self.greet_all(addresses.clone()).await;
            greetings.remove(&self.id());
            // `--peers` may be older than the last change of members.
            for membership in greetings.values().flatten().filter_map(|greeting| greeting.membership.clone()) {
                membership.addresses.into_iter().for_each(|(id, address)| _ = addresses.entry(id).or_insert(address));
            }
            let knew_of_cluster = self.standing.borrow().announced() != pb::Standing::Blank;
            match judge(self.id(), &greetings, knew_of_cluster, start.elapsed() >= FOUNDING_WAIT) {
                Verdict::Found => break self.found().await.map_err(std::io::Error::other)?,
                Verdict::Join { min_term, cluster_id } => break self.catch_up(min_term, cluster_id).await?,
                Verdict::Wait { knows_of_cluster, hindrance } => {
                    if told != hindrance && start.elapsed() >= QUIET_TIME {
                        tracing::warn!("{hindrance}");
                        told.clone_from(&hindrance);
                    }
                    self.standing.send_replace(Standing::Inquiring { knows_of_cluster, hindrance });
                }
            }
            tokio::time::sleep(INQUIRY_INTERVAL).await;
        }
        self.standing.send_replace(Standing::Ready);
        self.raft.runtime_config().elect(true);
        Ok(())
    }

    async fn catch_up(&self, min_term: u64, cluster_id: String) -> std::io::Result<()> {
        blocking(&self.store, |store| store.folder().write_note(JOINING_NOTE)).await?;
        if !cluster_id.is_empty() {
            _ = self.peers.cluster_id.set(cluster_id);
        }
        self.standing.send_replace(Standing::CatchingUp { min_term });
        self.hindrance().inspect(|hindrance| tracing::info!("{hindrance}"));
        while self.read_barrier().await.is_err() {
            tokio::time::sleep(INQUIRY_INTERVAL).await;
        }
        blocking(&self.store, |store| store.sync().and_then(|()| store.folder().remove_note(JOINING_NOTE))).await?;
        tracing::info!("this master has caught up with its cluster");
        Ok(())
    }
}

/// `greetings` are those of all the other masters.
fn judge(own_id: u64, greetings: &Greetings, knew_of_cluster: bool, has_waited: bool) -> Verdict {
    let answers: Vec<&Greeting> = greetings.values().flatten().collect();
    let silent = greetings.iter().filter_map(|(id, answer)| Some(format!("master {id}: {}", answer.as_ref().err()?)));
    let silent = silent.collect::<Vec<_>>().join("; ");
    let end = |greeting: &Greeting| greeting.last.map_or((0, 0), |last| (last.term, last.index));
    let is_in_use = |greeting: &&Greeting| greeting.standing() == pb::Standing::Joining || end(greeting).1 > 0;
    if !knew_of_cluster && !answers.iter().any(is_in_use) {
        let (empty, all) = (answers.len() + 1, greetings.len() + 1);
        if empty == all || (has_waited && empty > all / 2) {
            return Verdict::Found;
        }
        let hindrance = format!("this master is empty, and asks the others whether the cluster is new ({silent})");
        return Verdict::Wait { knows_of_cluster: false, hindrance };
    }

    let wait = |hindrance| Verdict::Wait { knows_of_cluster: true, hindrance };
    let mut cluster_ids: Vec<_> = answers.iter().map(|it| it.cluster_id.as_str()).filter(|id| !id.is_empty()).collect();
    cluster_ids.sort_unstable();
    cluster_ids.dedup();
    if cluster_ids.len() > 1 {
        return wait(format!("--peers names masters of different clusters: {}", cluster_ids.join(" and ")));
    }
    let ready: Vec<_> = answers.iter().filter(|greeting| greeting.standing() == pb::Standing::Ready).collect();
    let voters = match ready.iter().max_by_key(|greeting| end(greeting)).and_then(|it| it.membership.clone()) {
        Some(membership) => membership.voters.into_iter().map(|voters| voters.ids).collect(),
        None => vec![greetings.keys().copied().chain([own_id]).collect::<Vec<_>>()],
    };
    for voters in voters.iter().filter(|voters| voters.contains(&own_id)) {
        // With that many, one of them was in any majority that this master was in.
        let needed = voters.len().div_ceil(2);
        if ready.iter().filter(|greeting| voters.contains(&greeting.master_id)).count() < needed {
            let others = list_ids(voters.iter().copied().filter(|id| *id != own_id));
            let causes = if silent.is_empty() { String::new() } else { format!(" ({silent})") };
            return wait(format!(
                "this master has lost its data, and can rejoin only once {needed} of the masters {others} answer with \
                 theirs{causes}. If they never will, restore the cluster from a backup"
            ));
        }
    }
    let min_term = ready.iter().map(|greeting| greeting.term).max().unwrap_or_default();
    Verdict::Join { min_term, cluster_id: cluster_ids.concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Master 1's verdict, where each word is what the next master says: `down`, `blank`, `joining`, or the term
    /// of one that is ready in a cluster of `voters`, after the cluster's id.
    fn verdict(others: &str, voters: &[u64], has_waited: bool) -> String {
        let greeting = |master_id, word: &str| {
            let stranger =
                |standing: pb::Standing| Greeting { master_id, standing: standing.into(), ..Default::default() };
            let (cluster_id, term) = match word {
                "down" => return Err("down".to_owned()),
                "blank" => return Ok(stranger(pb::Standing::Blank)),
                "joining" => return Ok(stranger(pb::Standing::Joining)),
                _ => word.split_once(':').unwrap(),
            };
            let (term, voters) = (term.parse().unwrap(), vec![pb::membership::Voters { ids: voters.into() }]);
            Ok(Greeting {
                cluster_id: cluster_id.into(),
                term,
                last: Some(pb::LogId { term, index: term }),
                membership: Some(pb::Membership { voters, ..Default::default() }),
                ..stranger(pb::Standing::Ready)
            })
        };
        let greetings = (2..).zip(others.split(' ')).map(|(id, word)| (id, greeting(id, word))).collect();
        match judge(1, &greetings, false, has_waited) {
            Verdict::Found => "found".into(),
            Verdict::Join { min_term, cluster_id } => format!("join {cluster_id}:{min_term}"),
            Verdict::Wait { hindrance, .. } => hindrance,
        }
    }

    #[test]
    fn empty_masters_found_a_cluster_unless_another_may_hold_one() {
        assert_eq!(verdict("blank :0", &[1, 2, 3], false), "found");
        assert_eq!(verdict("blank down", &[], true), "found");
        assert!(verdict("blank down", &[], false).ends_with("whether the cluster is new (master 3: down)"));
        assert!(verdict("down down", &[], true).starts_with("this master is empty"));
        assert!(verdict("blank joining", &[], true).starts_with("this master has lost its data"));
        assert!(verdict("blank a:4", &[1, 2, 3], true).starts_with("this master has lost its data"));
    }

    #[test]
    fn a_voter_rejoins_once_it_has_heard_from_every_majority_that_it_could_have_been_in() {
        assert_eq!(verdict("a:4 a:5", &[1, 2, 3], false), "join a:5");
        assert!(verdict("a:4 down", &[1, 2, 3], true).contains("2 of the masters 2,3 answer"));
        assert_eq!(verdict("a:4 a:4 down a:6", &[1, 2, 3, 4, 5], false), "join a:6");
        assert!(verdict("a:4 a:4 down joining", &[1, 2, 3, 4, 5], false).contains("3 of the masters 2,3,4,5"));
    }

    #[test]
    fn a_new_master_joins_the_one_cluster_that_its_peers_name() {
        assert_eq!(verdict("a:4 down", &[2, 3], false), "join a:4");
        assert_eq!(verdict("a:4 b:4", &[2, 3], false), "--peers names masters of different clusters: a and b");
    }
}
