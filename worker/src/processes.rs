//! Finds and ends all the processes of an attempt, also those that left its process group.

use std::{
    collections::HashSet,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getsid},
};

/// Every program gets this variable, with a path in its own work folder.
pub(crate) const CONFIGURATION_VARIABLE: &str = "OOZIE_ACTION_CONF_XML";

/// Each round ends the children that were forked during the one before.
const MAX_KILL_ROUNDS: usize = 100;

pub(crate) struct Processes {
    pub work_folder: PathBuf,
    /// The launcher's session, if its id cannot have passed to a stranger since.
    pub session: Option<Pid>,
}

impl Processes {
    /// Asks them to end, and says whether there were any.
    pub fn terminate(&self) -> bool {
        let found = self.find();
        send(&found, Signal::SIGTERM);
        !found.is_empty()
    }

    pub fn exist(&self) -> bool {
        !self.find().is_empty()
    }

    /// Memory that several of them share counts for each. Another user's process does not count, whatever it claims.
    pub fn resident_bytes(&self) -> u64 {
        let owner = self.work_folder.metadata().ok().map(|folder| u64::from(folder.uid()));
        let kibibytes = |pid: Pid| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            let field =
                |name| status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok();
            field("VmRSS:").filter(|_| field("Uid:") == owner)
        };
        self.find().into_iter().filter_map(kibibytes).sum::<u64>() << 10
    }

    pub fn kill(&self) {
        let mut killed = HashSet::new();
        for _ in 0..MAX_KILL_ROUNDS {
            let found = self.find();
            if found.is_subset(&killed) {
                return;
            }
            send(&found, Signal::SIGKILL);
            killed.extend(found);
        }
    }

    /// A process that cleared its environment is known by its session, and one that left the session by its variable.
    fn find(&self) -> HashSet<Pid> {
        let in_session = |pid| self.session.is_some() && getsid(Some(pid)).ok() == self.session;
        let is_ours = |pid: &Pid| *pid != Pid::this() && (in_session(*pid) || works_in(*pid, &self.work_folder));
        all_processes().filter(is_ours).collect()
    }
}

fn send(processes: &HashSet<Pid>, signal: Signal) {
    for pid in processes {
        // It may have ended by itself.
        let _ = kill(*pid, signal);
    }
}

fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

fn works_in(pid: Pid, work_folder: &Path) -> bool {
    let prefix = [CONFIGURATION_VARIABLE.as_bytes(), b"=", work_folder.as_os_str().as_bytes(), b"/"].concat();
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|variable| variable.starts_with(&prefix))
}
