//! A real Howdah on loopback: `howdah dev`, or masters and a worker.

#![allow(dead_code, reason = "each benchmark uses a part")]

mod process;

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use howdah_client::{Client, Mode, Property};
use howdah_proto::model::{JobKind, JobStatus, SlotStatus, event::What};
use tempfile::TempDir;

#[allow(unused_imports, reason = "each benchmark uses a part")]
pub use self::process::{MEBIBYTE, Process, binary};
use crate::workload::{configuration, eventually};

pub const ANY_PORT: &str = "127.0.0.1:0";
pub const USER: &str = "bench";
const START_TIME: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub enum Layout {
    Dev,
    /// So many masters and one worker, each a process.
    Masters(usize),
}

pub struct Server {
    /// `howdah dev` has none apart from its master.
    worker: Option<Process>,
    /// By id, from 1.
    pub masters: Vec<Process>,
    /// The `HOST:PORT` of each.
    pub addresses: Vec<String>,
    pub client: Client,
    /// It has the definitions, and each process's log and data.
    pub folder: PathBuf,
    /// Last, so that it goes once the processes have.
    scratch: Option<TempDir>,
}

impl Server {
    /// Starts `howdah dev` on a folder that outlives it.
    pub fn start(folder: &Path, listen: &str) -> Result<Self> {
        Self::dev(folder, listen, &[])
    }

    /// Starts on an empty folder, and waits for the worker. `site` is what `oozie-site.xml` holds.
    pub async fn fresh(layout: Layout, slots: usize, site: &[(&str, &str)]) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let (folder, slots) = (scratch.path(), slots.to_string());
        fs::write(site_file(folder), configuration(site))?;
        let mut server = match layout {
            Layout::Dev => Self::dev(folder, ANY_PORT, &["--slots", &slots, "--oozie-site", &site_file(folder)])?,
            Layout::Masters(count) => Self::cluster(folder, count, &slots)?,
        };
        server.scratch = Some(scratch);
        server.await_worker().await?;
        Ok(server)
    }

    fn dev(folder: &Path, listen: &str, flags: &[&str]) -> Result<Self> {
        let mut process = Process::start(&folder.join("data"), &[&["dev", "--listen", listen], flags].concat())?;
        let addresses = vec![process.announced_address()?];
        let client = Client::connect(&addresses)?.with_user(USER);
        Ok(Self { worker: None, masters: vec![process], addresses, client, folder: folder.to_owned(), scratch: None })
    }

    fn cluster(folder: &Path, count: usize, slots: &str) -> Result<Self> {
        let addresses: Vec<_> = (1..=count).map(free_address).collect::<Result<_>>()?;
        let masters = (1..=count).map(|id| master(folder, id, &addresses)).collect::<Result<_>>()?;
        let words = ["worker", "--masters", &addresses.join(","), "--slots", slots, "--oozie-site", &site_file(folder)];
        let worker = Some(Process::start(&folder.join("worker"), &words)?);
        let client = Client::connect(&addresses)?.with_user(USER);
        Ok(Self { worker, masters, addresses, client, folder: folder.to_owned(), scratch: None })
    }

    /// Starts one more master, and waits until it votes.
    pub async fn add_master(&mut self) -> Result<()> {
        let id = self.masters.len() + 1;
        self.addresses.push(free_address(id)?);
        self.masters.push(master(&self.folder, id, &self.addresses)?);
        self.client.add_master(id as u64, &self.addresses[id - 1]).await?;
        Ok(())
    }

    pub async fn await_worker(&self) -> Result<()> {
        eventually("a leader and a worker", START_TIME, async || {
            Ok(self.client.overview().await?.workers.into_iter().find(|worker| worker.silent_since.is_none()))
        })
        .await
        .map(drop)
    }

    /// The process that has the worker's agent.
    pub fn worker(&self) -> &Process {
        self.worker.as_ref().unwrap_or(&self.masters[0])
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.masters.iter().chain(&self.worker)
    }

    /// Its place in `masters` and `addresses`.
    pub async fn leader(&self) -> Result<usize> {
        Ok(self.client.status().await?.leader_id.context("there is no leader")? as usize - 1)
    }

    /// How many jobs are stored with a status that `counts`.
    pub async fn count(&self, kind: JobKind, counts: impl Fn(JobStatus) -> bool) -> Result<u64> {
        let stored = self.client.overview().await?.jobs;
        Ok(stored.iter().filter(|it| it.kind() == kind && counts(it.status())).map(|it| it.jobs).sum())
    }

    pub fn write(&self, name: &str, xml: &str) -> Result<String> {
        let path = self.folder.join(format!("{name}.xml"));
        std::fs::write(&path, xml)?;
        Ok(path.display().to_string())
    }

    pub async fn submit(&self, kind: &str, name: &str, xml: &str) -> Result<String> {
        let path = Property::new(format!("oozie.{kind}.application.path"), self.write(name, xml)?);
        let folder = Property::new("folder", self.folder.display().to_string());
        Ok(self.client.submit(vec![path, folder], Mode::Start).await?.job_id)
    }

    /// Waits for the job's end, or for one of its slots to start.
    pub async fn follow(&self, job: &str, until_a_slot_runs: bool) -> Result<()> {
        let mut events = std::pin::pin!(self.client.events(job, 0, true));
        while let Some(event) = events.try_next().await? {
            if until_a_slot_runs && matches!(event.what, Some(What::Slot(slot)) if slot.status() == SlotStatus::Running)
            {
                break;
            }
        }
        Ok(())
    }
}

fn site_file(folder: &Path) -> String {
    folder.join("oozie-site.xml").display().to_string()
}

/// Each master has a host of its own, where no client's port can take the one that was found free.
fn free_address(id: usize) -> Result<String> {
    Ok(TcpListener::bind(format!("127.0.7.{id}:0"))?.local_addr()?.to_string())
}

fn master(folder: &Path, id: usize, addresses: &[String]) -> Result<Process> {
    let peers: Vec<_> = (1..).zip(addresses).map(|(id, address)| format!("{id}={address}")).collect();
    let (number, peers, site) = (id.to_string(), peers.join(","), site_file(folder));
    let words = ["master", "--id", &number, "--listen", &addresses[id - 1], "--peers", &peers, "--oozie-site", &site];
    Process::start(&folder.join(format!("master{id}")), &words)
}
