//! What a leader does for the cluster itself: it raises the version, and finishes a change of members.

use std::convert::Infallible;
use std::time::Duration;

use howdah_engine::{Input, cluster_version};
use howdah_proto::raft::{Greeting, Standing};

use super::{Inbox, Mail};
use crate::consensus::{Consensus, Greetings};

const ROUND_INTERVAL: Duration = Duration::from_secs(1);

/// Makes the rise the first thing that the engine reads, where no master can be holding it back.
pub async fn open(consensus: &Consensus, inbox: &Inbox) {
    // Nothing but the cluster's id has been committed.
    let is_new = *consensus.store().applied().borrow() <= 1;
    if is_new || consensus.is_alone() {
        raise_version(consensus, inbox, is_new).await;
    }
}

pub async fn run(consensus: &Consensus, inbox: &Inbox) -> Infallible {
    loop {
        if let Err(error) = consensus.finish_change().await {
            tracing::debug!("a change of members is still under way: {error}");
        }
        tokio::time::sleep(ROUND_INTERVAL).await;
        raise_version(consensus, inbox, false).await;
    }
}

async fn raise_version(consensus: &Consensus, inbox: &Inbox, is_new: bool) {
    // A fault of the store stops this master by itself.
    let Some(current) = consensus.store().read().ok().and_then(|records| cluster_version(&records).ok()) else {
        return;
    };
    if current >= consensus.max_cluster_version() {
        return;
    }
    if let Some(version) = common_version(&consensus.greet_members().await, is_new).filter(|it| *it > current) {
        tracing::info!("the cluster's version rises from {current} to {version}");
        _ = inbox.send(Mail::Input(Input::RaiseVersion(version)));
    }
}

/// A master that is silent may run an earlier release, unless the cluster has only just been made.
fn common_version(greetings: &Greetings, is_new: bool) -> Option<u32> {
    // Members change only from version 2 on, and then only a master that holds the cluster's id can follow.
    let is_settled = |greeting: &Greeting| greeting.standing() == Standing::Ready && !greeting.cluster_id.is_empty();
    let is_whole = greetings.values().all(|greeting| greeting.as_ref().is_ok_and(is_settled));
    greetings.values().flatten().map(|greeting| greeting.max_cluster_version).min().filter(|_| is_new || is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_rises_no_further_than_every_master_allows() {
        let greeting = |max_cluster_version| Greeting {
            max_cluster_version,
            standing: Standing::Ready.into(),
            cluster_id: "a".into(),
            ..Greeting::default()
        };
        let common = |versions: [Option<u32>; 3], is_new| {
            let answers = versions.map(|version| version.map(greeting).ok_or_else(String::new));
            common_version(&(1..).zip(answers).collect(), is_new)
        };
        assert_eq!(common([Some(3), Some(2), Some(3)], false), Some(2));
        assert_eq!(common([Some(2), Some(2), None], false), None);
        assert_eq!(common([Some(2), Some(2), None], true), Some(2));
        assert_eq!(common([Some(2), Some(1), None], true), Some(1));
    }
}
