//! The processes of a drill's cluster. They, and all that they have started, end with it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub const MASTERS: [Node; 3] = [Node::Master(1), Node::Master(2), Node::Master(3)];
pub const WORKERS: [Node; 2] = [Node::Worker(1), Node::Worker(2)];
/// Of each worker.
pub const SLOTS: usize = 8;
/// Holds a node's folder. Launchers detach themselves, so their environment is what tells whose they are.
const OWNER_VARIABLE: &str = "DRILL_NODE";
const EXIT_WAIT: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Master(u64),
    Worker(u64),
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master(id) => write!(out, "master{id}"),
            Self::Worker(id) => write!(out, "worker{id}"),
        }
    }
}

pub enum Release {
    This,
    /// This one, which keeps the cluster at version 1.
    HeldBack,
    Earlier(PathBuf),
}

/// Where a master listens, and the proxy through which the other nodes reach it.
#[derive(Clone)]
pub struct Addresses {
    pub own: String,
    pub proxy: String,
}

pub struct Nodes {
    /// What the nodes that are started from now on run.
    pub release: Release,
    pub addresses: BTreeMap<u64, Addresses>,
    folder: PathBuf,
    grace_seconds: Option<u32>,
    running: BTreeMap<Node, Child>,
}

impl Nodes {
    pub fn new(folder: &Path, release: Release, addresses: BTreeMap<u64, Addresses>, grace: Option<u32>) -> Self {
        Self { release, addresses, folder: folder.to_owned(), grace_seconds: grace, running: BTreeMap::new() }
    }

    pub fn start(&mut self, node: Node) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.log(node))?;
        let mut command = Command::new(match &self.release {
            Release::Earlier(path) => path.clone(),
            _ => crate::worker::launcher(),
        });
        command.arg0("howdah").args(self.arguments(node)).arg("--data").arg(self.data(node));
        // No setting of the operator's may lead it to a real cluster.
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env(OWNER_VARIABLE, self.data(node)).env("HOME", &self.folder).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).process_group(0);
        // SAFETY: `prctl` is safe between fork and exec, and the closure allocates nothing.
        unsafe { command.pre_exec(|| nix::sys::prctl::set_pdeathsig(Signal::SIGKILL).map_err(io::Error::from)) };
        self.running.insert(node, command.spawn().with_context(|| format!("cannot start {node}"))?);
        Ok(())
    }

    pub fn pid(&self, node: Node) -> Result<u32> {
        self.running.get(&node).map(Child::id).with_context(|| format!("{node} is not running"))
    }

    pub fn signal(&self, node: Node, signal: Signal) -> Result<()> {
        Ok(kill(Pid::from_raw(self.pid(node)?.try_into()?), signal)?)
    }

    /// `kill -9`, and waits until it is gone.
    pub fn kill(&mut self, node: Node) -> Result<()> {
        self.signal(node, Signal::SIGKILL)?;
        self.running.remove(&node).map(|mut child| child.wait()).transpose()?;
        Ok(())
    }

    /// As the loss of its machine would.
    pub fn kill_with_offspring(&mut self, node: Node) -> Result<()> {
        self.kill(node)?;
        self.kill_offspring(node)
    }

    /// SIGTERM, which it must answer with a clean exit.
    pub async fn terminate(&mut self, node: Node) -> Result<()> {
        self.signal(node, Signal::SIGTERM)?;
        let asked = Instant::now();
        while let Some(child) = self.running.get_mut(&node) {
            match child.try_wait()? {
                Some(status) if status.success() => drop(self.running.remove(&node)),
                Some(status) => bail!("{node} answered SIGTERM with {status}"),
                None if asked.elapsed() > EXIT_WAIT => bail!("{node} still runs {EXIT_WAIT:?} after SIGTERM"),
                None => tokio::time::sleep(LOOK_INTERVAL).await,
            }
        }
        Ok(())
    }

    pub fn wipe(&self, node: Node) -> Result<()> {
        fs::remove_dir_all(self.data(node)).with_context(|| format!("cannot wipe {node}"))
    }

    /// Fails if a node has stopped by itself.
    pub fn check(&mut self) -> Result<()> {
        let ended = self.running.iter_mut().find_map(|(node, child)| Some((*node, child.try_wait().transpose()?)));
        let Some((node, status)) = ended else { return Ok(()) };
        let log = fs::read_to_string(self.log(node))?;
        bail!("{node} has stopped by itself ({}): {}", status?, log.lines().last().unwrap_or_default())
    }

    fn data(&self, node: Node) -> PathBuf {
        self.folder.join(node.to_string())
    }

    fn log(&self, node: Node) -> PathBuf {
        self.data(node).with_extension("log")
    }

    fn arguments(&self, node: Node) -> Vec<String> {
        let list =
            |entry: fn((&u64, &Addresses)) -> String| self.addresses.iter().map(entry).collect::<Vec<_>>().join(",");
        let mut words = Vec::new();
        match node {
            Node::Master(id) => {
                let peers = list(|(id, it)| format!("{id}={}", it.proxy));
                words.extend(["master".into(), format!("--id={id}"), format!("--peers={peers}")]);
                words.extend(self.addresses.get(&id).map(|it| format!("--listen={}", it.own)));
                words.extend(self.grace_seconds.map(|seconds| format!("--grace-seconds={seconds}")));
                words.extend(matches!(self.release, Release::HeldBack).then(|| "--max-cluster-version=1".into()));
            }
            Node::Worker(_) => {
                let masters = list(|(_, it)| it.proxy.clone());
                words.extend(["worker".into(), format!("--masters={masters}"), format!("--slots={SLOTS}")]);
                if matches!(self.release, Release::This) {
                    words.extend([format!("--name={node}"), format!("--labels={node}")]);
                }
            }
        }
        words
    }

    fn kill_offspring(&self, node: Node) -> Result<()> {
        let mark = [OWNER_VARIABLE.as_bytes(), b"=", self.data(node).as_os_str().as_encoded_bytes()].concat();
        let is_marked = |pid: &i32| {
            fs::read(format!("/proc/{pid}/environ")).is_ok_and(|all| all.split(|byte| *byte == 0).any(|it| it == mark))
        };
        let (start, mut stopped) = (Instant::now(), Vec::new());
        // All are stopped first, or a launcher could see its action die, and record that as the action's own failure.
        loop {
            let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
            let found: Vec<i32> = pids.filter(|pid| !stopped.contains(pid)).filter(is_marked).collect();
            if found.is_empty() {
                break;
            }
            // One that has ended meanwhile needs no signal.
            found.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGSTOP));
            stopped.extend(found);
        }
        stopped.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGKILL));
        while stopped.iter().copied().any(is_alive) {
            ensure!(start.elapsed() < EXIT_WAIT, "the processes of {node} do not end");
            std::thread::sleep(LOOK_INTERVAL);
        }
        Ok(())
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        self.running.values_mut().for_each(|child| _ = child.kill().and_then(|()| child.wait()));
        if let Err(error) = WORKERS.into_iter().try_for_each(|worker| self.kill_offspring(worker)) {
            tracing::warn!("{error}");
        }
    }
}

/// A zombie is not alive: in a container, nobody may ever reap it.
pub fn is_alive(pid: i32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}
