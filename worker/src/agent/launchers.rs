//! Starts launchers, and keeps idle ones ready for the next attempt.

use std::{
    io,
    os::fd::OwnedFd,
    path::PathBuf,
    process::Stdio,
    sync::Mutex,
    time::{Duration, Instant},
};

use howdah_common::configuration::Configuration;
use howdah_proto::{model::Property, worker::Assignment};
use nix::unistd::Pid;
use tokio::{
    io::{AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
};

use super::lock;
use crate::{
    frame,
    launcher::COMMAND,
    layout::Layout,
    protocol::{Answer, Ready, Setup, VERSION},
};

const START_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Launchers {
    executable: PathBuf,
    layout: Layout,
    site: Vec<Property>,
    /// The longest idle comes first.
    idle: Mutex<Vec<(Launcher, Instant)>>,
    /// The files of those that were found dead while they were idle.
    orphaned: Mutex<Vec<PathBuf>>,
}

/// Dropping it leaves the process to finish its attempt and retire.
pub(super) struct Launcher {
    pub name: String,
    pub pid: Pid,
    file: PathBuf,
    process: Child,
    socket: BufReader<UnixStream>,
}

impl Launchers {
    pub fn new(executable: PathBuf, layout: Layout, site: &Configuration) -> Self {
        let site = site.iter().map(|(name, value)| Property::new(name, value)).collect();
        Self { executable, layout, site, idle: Mutex::default(), orphaned: Mutex::default() }
    }

    pub async fn take(&self) -> io::Result<Launcher> {
        while let Some(mut launcher) = self.pop() {
            if matches!(launcher.process.try_wait(), Ok(None)) {
                return Ok(launcher);
            }
            lock(&self.orphaned).push(launcher.file);
        }
        let started = tokio::time::timeout(START_LIMIT, self.start()).await?;
        started.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.executable.display())))
    }

    fn pop(&self) -> Option<Launcher> {
        lock(&self.idle).pop().map(|(launcher, _)| launcher)
    }

    pub fn put_back(&self, launcher: Launcher) {
        lock(&self.idle).push((launcher, Instant::now()));
    }

    /// Ends those that have been idle for so long, and gives their files and those of any that have died.
    pub async fn end_idle(&self, idle_for: Duration) -> Vec<PathBuf> {
        let expired: Vec<_> = lock(&self.idle).extract_if(.., |(_, since)| since.elapsed() >= idle_for).collect();
        let mut files = std::mem::take(&mut *lock(&self.orphaned));
        for (launcher, _) in expired {
            files.push(launcher.end().await);
        }
        files
    }

    async fn start(&self) -> io::Result<Launcher> {
        let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut socket = BufReader::new(UnixStream::from_std(socket)?);
        let process = self.spawn(theirs.into())?;
        let pid = process.id().ok_or_else(|| io::Error::other("it ended at once"))?;
        let name = uuid::Uuid::new_v4().simple().to_string();
        let setup = Setup { version: VERSION, name: name.clone(), site: self.site.clone() };
        socket.write_all(&frame::encode(&setup)).await?;
        if let Some(refusal) = frame::read::<Ready>(&mut socket).await?.refusal {
            return Err(io::Error::other(refusal));
        }
        Ok(Launcher { file: self.layout.launcher(&name), name, pid: Pid::from_raw(pid as i32), process, socket })
    }

    fn spawn(&self, socket: OwnedFd) -> io::Result<Child> {
        let mut command = Command::new(&self.executable);
        command.arg0("howdah");
        // It gets none of the agent's streams: whoever reads those would wait for the launcher too.
        command.arg(COMMAND).arg(self.layout.root()).stdin(socket).stdout(Stdio::null()).stderr(Stdio::null());
        // The worker's settings may hold secrets, and would steer any `howdah` command that an action runs.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HOWDAH_")) {
            command.env_remove(name);
        }
        command.spawn()
    }
}

impl Launcher {
    /// An error means that the launcher has died.
    pub async fn run(&mut self, assignment: &Assignment) -> io::Result<Answer> {
        self.socket.write_all(&frame::encode(assignment)).await?;
        frame::read(&mut self.socket).await
    }

    /// Gives its file, which must stay until the journal has the outcome that it records.
    pub async fn end(mut self) -> PathBuf {
        // It may have died already.
        let _ = self.process.kill().await;
        self.file
    }
}
