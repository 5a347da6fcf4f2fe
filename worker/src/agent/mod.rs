//! The agent: the part of a worker that holds the data folder and talks to the masters.

mod archiving;
mod attempt;
mod attempts;
mod cleanup;
mod examination;
mod inquiries;
mod journal;
mod launchers;
mod links;
mod masters;
mod output;
mod profile;
mod recovery;
mod room;
mod search;
mod session;
mod settling;
mod unarchived;

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use howdah_common::configuration::Configuration;
use howdah_filesystems::disk;
use tokio::{
    sync::{Notify, Semaphore, watch},
    task::JoinSet,
};

pub use self::profile::ARCHIVES_OUTPUT;
use self::{
    attempts::Attempts, journal::Journal, launchers::Launchers, masters::Masters, profile::Profile,
    unarchived::Unarchived,
};
use crate::{
    Dial,
    hadoop::files::JavaFiles,
    launcher::{account, limits::Limits},
    layout::Layout,
};

/// Bounds the launchers of `fs` actions, and apart from them those of `email` actions, which take no slot.
const MAX_UNSLOTTED_ATTEMPTS: usize = 32;

#[derive(Clone)]
pub struct Options {
    /// The address of each master, as `dial` takes it.
    pub masters: Vec<String>,
    pub dial: Dial,
    /// Made if it is missing. It must be on a local disk.
    pub data: PathBuf,
    pub slots: u32,
    /// `oozie-site.xml`.
    pub site: Configuration,
    /// The `howdah` executable. `/proc/self/exe` stays valid, and of this version, when an upgrade replaces the file.
    pub launcher: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("a worker needs the address of at least one master")]
    NoMasters,
    #[error("another worker is using {0}; stop it, or give this one a data folder of its own")]
    InUse(PathBuf),
    #[error("the worker cannot use {path}: {cause}")]
    Data { path: PathBuf, cause: io::Error },
    #[error("the worker cannot read Hadoop's configuration: {0}")]
    Hadoop(#[from] howdah_filesystems::Error),
    #[error("{0}")]
    Setting(String),
}

/// A running agent. Dropping it stops it, less tidily than [`Worker::shutdown`].
pub struct Worker {
    agent: Arc<Agent>,
}

struct Agent {
    id: String,
    boot_id: String,
    layout: Layout,
    lock: File,
    dial: Dial,
    site: Configuration,
    profile: Profile,
    masters: Masters,
    unarchived: Unarchived,
    /// Why it can take no new work. Empty if it can.
    trouble: watch::Sender<String>,
    java_files: JavaFiles,
    slot_count: u32,
    slots: Semaphore,
    file_turns: Semaphore,
    mail_turns: Semaphore,
    journal: Journal,
    attempts: Attempts,
    launchers: Launchers,
    /// The attempts that the last `Hello` listed are no longer all held.
    hello_outdated: Notify,
    /// `None` once the agent has stopped.
    tasks: Mutex<Option<JoinSet<()>>>,
}

impl Worker {
    /// Takes the data folder, re-attaches to what is still running there, and connects in the background.
    pub async fn start(options: Options) -> Result<Self, StartError> {
        if options.masters.is_empty() {
            return Err(StartError::NoMasters);
        }
        let profile = Profile::read(&options.site)?;
        let is_shared = account::runs_as_submitter(&options.site);
        if is_shared && !nix::unistd::geteuid().is_root() {
            return Err(StartError::Setting("only root can run actions as their submitters; see --run-as".to_owned()));
        }
        Limits::read(&options.site).map_err(|failure| StartError::Setting(failure.message))?;
        let unusable = |cause| StartError::Data { path: options.data.clone(), cause };
        let layout = create_folders(&options.data, is_shared).map_err(unusable)?;
        let lock = File::create(layout.lock()).map_err(unusable)?;
        lock.set_permissions(Permissions::from_mode(0o600)).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StartError::InUse(options.data.clone()),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let (journal, contents) = Journal::open(layout.journal()).map_err(unusable)?;
        let new_output = output::open_signal(&layout).map_err(unusable)?;
        let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .map_err(|cause| StartError::Data { path: "/proc".into(), cause })?;
        let agent = Arc::new(Agent {
            id: contents.worker_id,
            boot_id: boot_id.trim().to_owned(),
            launchers: Launchers::new(options.launcher, layout.clone(), &options.site),
            java_files: JavaFiles::new(layout.clone(), &options.site)?,
            site: options.site.clone(),
            masters: Masters::load(options.masters, &layout).map_err(unusable)?,
            unarchived: Unarchived::load(&layout, |id| contents.attempts.contains_key(id)).map_err(unusable)?,
            profile,
            trouble: watch::Sender::default(),
            layout,
            lock,
            dial: options.dial,
            slot_count: options.slots,
            slots: Semaphore::new(options.slots as usize),
            file_turns: Semaphore::new(MAX_UNSLOTTED_ATTEMPTS),
            mail_turns: Semaphore::new(MAX_UNSLOTTED_ATTEMPTS),
            journal,
            attempts: Attempts::default(),
            hello_outdated: Notify::new(),
            tasks: Mutex::new(Some(JoinSet::new())),
        });
        cleanup::remove_leftovers(&agent, &contents.attempts);
        recovery::recover(&agent, contents.attempts);
        agent.spawn(output::wake_readers(Arc::clone(&agent), new_output));
        // Only now are the attempts held, whose files these would otherwise remove.
        room::look(&agent, true);
        agent.spawn(room::watch(Arc::clone(&agent)));
        agent.spawn(cleanup::sweep(Arc::clone(&agent)));
        agent.spawn(cleanup::end_idle_helpers(Arc::clone(&agent)));
        agent.spawn(archiving::run(Arc::clone(&agent)));
        agent.spawn(unarchived::link_overdue(Arc::clone(&agent)));
        agent.spawn(links::keep(Arc::clone(&agent)));
        agent.spawn(session::run(Arc::clone(&agent)));
        Ok(Self { agent })
    }

    /// The incarnation of the data folder.
    pub fn id(&self) -> &str {
        &self.agent.id
    }

    /// Stops the agent and frees the data folder. Running actions go on, and the next agent there reports them.
    pub async fn shutdown(self) {
        let tasks = lock(&self.agent.tasks).take();
        if let Some(mut tasks) = tasks {
            tasks.shutdown().await;
        }
        self.agent.unarchived.close(&self.agent.journal);
        self.agent.journal.close().await;
        cleanup::remove_spare_folders(&self.agent.launchers.end_idle(Duration::ZERO).await).await;
        // Closing the file is not enough while a child that was just forked still shares it.
        let _ = self.agent.lock.unlock();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _aborted = lock(&self.agent.tasks).take();
    }
}

impl Agent {
    /// Runs a task until it ends or the agent stops.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(tasks) = lock(&self.tasks).as_mut() {
            while tasks.try_join_next().is_some() {}
            tasks.spawn(task);
        }
    }
}

/// Configurations and output hold secrets. With `is_shared`, users may pass through to their own folders, and list nothing.
fn create_folders(data: &Path, is_shared: bool) -> io::Result<Layout> {
    fs::create_dir_all(data)?;
    let (layout, passable) = (Layout(data.canonicalize()?), if is_shared { 0o711 } else { 0o700 });
    if let Err(error) = disk::make_private(layout.root(), passable) {
        tracing::warn!("other users may be able to list {}: {error}", data.display());
    }
    let private = [layout.launchers(), layout.outputs()].map(|folder| (folder, 0o700));
    for (folder, mode) in private.into_iter().chain([layout.work_folders(), layout.cache()].map(|it| (it, passable))) {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        // What actions left while they ran under the worker's account was private only by the folder around it.
        for (leftover, metadata) in disk::entries(&folder).filter(|(_, it)| mode != 0o700 && !it.is_symlink()) {
            fs::set_permissions(leftover, Permissions::from_mode(metadata.permissions().mode() & 0o700))?;
        }
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
    }
    Ok(layout)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
