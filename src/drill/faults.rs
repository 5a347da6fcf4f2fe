//! The drills: what each one breaks, what must go on meanwhile, and how it is mended.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use howdah_client::Selection;
use howdah_client::api::Overview;
use nix::sys::signal::Signal;

use super::audit::{self, Excuse};
use super::load::{HELD, Load, PROBE};
use super::nodes::{self, MASTERS, Node, Release, WORKERS};
use super::report::Round;
use super::rig::Rig;

/// The action of [`HELD`] runs there from before each fault until after it is mended.
const VICTIM: Node = WORKERS[0];
/// For the drills that outlast the grace period. The others keep the default.
const SHORT_GRACE_SECONDS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Drill {
    /// kill -9 of the leader
    KillLeader,
    /// kill -9 of a follower
    KillFollower,
    /// kill -9 of all masters at once
    KillAllMasters,
    /// kill -9 of a worker's agent, whose actions go on
    KillAgent,
    /// kill -9 of an agent, its launchers and their actions, which take their error transitions
    KillLaunchers,
    /// SIGSTOP to the leader, which wakes when another has taken over
    PauseLeader,
    /// The leader is cut off from the masters and the workers, but not from clients
    PartitionLeader,
    /// A worker is cut off until it is missed, for less than the grace period
    PartitionWorker,
    /// A worker is cut off for more than the grace period, and one of its attempts is failed meanwhile
    StrandWorker,
    /// The leader is killed, and comes back with an empty disk
    WipeMaster,
    /// A worker is killed with its actions and comes back with an empty disk; its stranded attempts are failed
    WipeWorker,
    /// SIGTERM and a restart for each node in turn
    RollingRestart,
    /// The same, from a release of cluster version 1 to this one
    RollingUpgrade,
}

impl fmt::Display for Drill {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| out.write_str(value.get_name()))
    }
}

/// An error means that the drill could not be seen through. What the audit finds goes into `round`.
pub async fn rehearse(drill: Drill, folder: &Path, earlier_release: Option<&Path>, round: &mut Round) -> Result<()> {
    let release = match (drill, earlier_release) {
        (Drill::RollingUpgrade, Some(path)) => Release::Earlier(path.to_owned()),
        (Drill::RollingUpgrade, None) => Release::HeldBack,
        _ => Release::This,
    };
    let grace = matches!(drill, Drill::StrandWorker | Drill::WipeWorker).then_some(SHORT_GRACE_SECONDS);
    let mut rig = Rig::start(folder, release, grace).await?;
    let mut load = Load::start(&mut rig, drill != Drill::RollingUpgrade).await?;
    load.goes_on(&mut rig, "before the fault").await?;
    let excuse = Scene { rig: &mut rig, load: &mut load, round }.play(drill).await?;
    rig.until_ready().await?;
    load.goes_on(&mut rig, "after the fault").await?;
    let (accepted, unfinished) = load.finish(&mut rig).await?;
    audit::audit(&accepted, load.ledger.read()?, excuse, round);
    unfinished
}

struct Scene<'a> {
    rig: &'a mut Rig,
    load: &'a mut Load,
    round: &'a mut Round,
}

impl Scene<'_> {
    async fn play(&mut self, drill: Drill) -> Result<Option<Excuse>> {
        let leader = self.rig.leader().await?;
        let follower = MASTERS.into_iter().find(|master| *master != leader).context("there is no follower")?;
        match drill {
            Drill::KillLeader => self.kill(leader, false).await?,
            Drill::KillFollower => self.kill(follower, false).await?,
            Drill::KillAgent => self.kill(VICTIM, false).await?,
            Drill::WipeMaster => self.kill(leader, true).await?,
            Drill::KillAllMasters => {
                let struck = self.strike();
                MASTERS.into_iter().try_for_each(|master| self.rig.nodes.signal(master, Signal::SIGKILL))?;
                for master in MASTERS {
                    self.rig.nodes.kill(master)?;
                    self.rig.nodes.start(master)?;
                }
                self.endure(struck).await?;
            }
            Drill::KillLaunchers => {
                let struck = self.strike();
                self.rig.nodes.kill_with_offspring(VICTIM)?;
                self.endure(struck).await?;
                self.rig.nodes.start(VICTIM)?;
                return Ok(Some(Excuse::LauncherKilled));
            }
            Drill::PauseLeader => {
                let struck = self.strike();
                self.rig.nodes.signal(leader, Signal::SIGSTOP)?;
                self.endure(struck).await?;
                self.rig.nodes.signal(leader, Signal::SIGCONT)?;
            }
            Drill::PartitionLeader => {
                self.cut_off(leader).await?;
                self.rig.network.heal();
            }
            Drill::PartitionWorker => {
                self.cut_off(VICTIM).await?;
                self.rig.until_overview("the worker is missed", |it| silent_workers(it) > 0).await?;
                self.reconnect().await?;
            }
            Drill::StrandWorker => return self.strand().await.map(Some),
            Drill::WipeWorker => {
                let struck = self.strike();
                self.rig.nodes.kill_with_offspring(VICTIM)?;
                self.rig.nodes.wipe(VICTIM)?;
                self.rig.nodes.start(VICTIM)?;
                self.endure(struck).await?;
                let are_stranded = |it: &Overview| {
                    let lost = it.workers.iter().filter(|worker| worker.silent_since.is_some());
                    it.stranded_attempts >= lost.map(|worker| u64::from(worker.attempts)).sum::<u64>().max(1)
                };
                self.rig.until_overview("its attempts are stranded", are_stranded).await?;
                self.rig.client.fail_stranded(Selection::All).await?;
                return Ok(Some(Excuse::GivenUp { at_most: nodes::SLOTS }));
            }
            Drill::RollingRestart => self.roll(leader, false).await?,
            Drill::RollingUpgrade => {
                self.rig.nodes.release = Release::This;
                self.roll(leader, true).await?;
                self.rig.until_version_rises().await?;
            }
        }
        Ok(None)
    }

    fn strike(&mut self) -> Instant {
        self.round.faults += 1;
        Instant::now()
    }

    /// While the fault lasts, a step that ends only now must be followed by the next, and the load must go on.
    async fn endure(&mut self, struck: Instant) -> Result<()> {
        let launched = self.load.release(self.rig, PROBE).await?;
        self.round.next_launch.get_or_insert(launched - struck);
        self.load.goes_on(self.rig, "during the fault").await
    }

    async fn kill(&mut self, node: Node, wipe: bool) -> Result<()> {
        let struck = self.strike();
        self.rig.nodes.kill(node)?;
        self.endure(struck).await?;
        if wipe {
            self.rig.nodes.wipe(node)?;
        }
        self.rig.nodes.start(node)
    }

    async fn cut_off(&mut self, node: Node) -> Result<()> {
        let struck = self.strike();
        self.rig.network.cut_off(node, self.rig.nodes.pid(node)?);
        self.endure(struck).await
    }

    async fn reconnect(&mut self) -> Result<()> {
        self.rig.network.heal();
        self.rig.until_overview("the worker is back", |it| silent_workers(it) == 0).await.map(drop)
    }

    async fn strand(&mut self) -> Result<Excuse> {
        self.cut_off(VICTIM).await?;
        let (job, process) = self.load.sentinel(HELD)?;
        let find = |it: &Overview| it.stranded.iter().find(|it| it.job_id == job).cloned();
        let overview = self.rig.until_overview("its attempts are stranded", |it| find(it).is_some()).await?;
        let attempts = find(&overview).into_iter().map(|stranded| stranded.attempt_id).collect();
        self.rig.client.fail_stranded(Selection::Named(attempts)).await?;
        self.reconnect().await?;
        let has_ended = async || (!nodes::is_alive(process)).then_some(());
        self.rig.until("the worker kills the attempt that was failed", has_ended).await?;
        Ok(Excuse::GivenUp { at_most: 1 })
    }

    /// The leader goes first, so that a restarted master also follows one that is not.
    async fn roll(&mut self, leader: Node, is_upgrade: bool) -> Result<()> {
        let followers = MASTERS.into_iter().filter(|master| *master != leader);
        for node in [leader, VICTIM].into_iter().chain(followers).chain([WORKERS[1]]) {
            let struck = self.strike();
            self.rig.nodes.terminate(node).await?;
            self.rig.nodes.start(node)?;
            self.endure(struck).await?;
            self.rig.until_ready().await?;
            if node == leader {
                ensure!(!is_upgrade || self.rig.version_at(node).await? == 1, "the version rose before its time");
            }
        }
        Ok(())
    }
}

fn silent_workers(overview: &Overview) -> usize {
    overview.workers.iter().filter(|worker| worker.silent_since.is_some()).count()
}
