//! Keeps the work folder of a brief attempt, emptied, for the launcher's next one.
//!
//! To make and remove a folder and a file costs more than to start a process. But the next attempt must not be able to
//! tell, so a folder is kept only if no process is left that could write there, and nobody has changed its rights.

use std::{
    cell::Cell,
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    unistd::{Pid, getsid},
};

use crate::program::CONFIGURATION_NAME;

/// A longer attempt would gain nothing, and process ids might have gone round meanwhile.
const MAX_TIME: Duration = Duration::from_secs(1);
const MAX_NEW_PROCESSES: i32 = 256;
/// More than this is left to the agent, so that removing it holds up no attempt.
const MAX_ENTRIES: usize = 64;
const MAX_BYTES: u64 = 4 << 20;

pub(crate) struct Spare {
    /// Where the folder lies between attempts.
    path: PathBuf,
    /// Gives the id of the machine's newest process. Without it no folder is kept.
    newest_process: Option<File>,
    state: Cell<Option<State>>,
}

enum State {
    Lent { rights: Rights, since: Instant, newest_process: i32 },
    Kept(Rights),
}

/// Of the folder and of its configuration file: mode, owner, group, and the size of the list of ACLs and their like.
#[derive(PartialEq)]
struct Rights([(u32, u32, u32, usize); 2]);

/// What is still in a folder that has been taken back.
#[must_use]
pub(crate) struct Litter(Vec<(PathBuf, bool)>);

impl Spare {
    pub fn new(path: PathBuf) -> Self {
        Self { path, newest_process: File::open("/proc/sys/kernel/ns_last_pid").ok(), state: Cell::new(None) }
    }

    /// Whether it has made `work_folder`, with nothing in it but a configuration file to be written over.
    pub fn lend(&self, work_folder: &Path) -> bool {
        let Some(newest_process) = self.newest_process() else { return false };
        let rights = match self.state.take() {
            Some(State::Kept(rights)) => fs::rename(&self.path, work_folder).map(|()| rights),
            _ => make(work_folder),
        };
        rights.map(|rights| self.state.set(Some(State::Lent { rights, since: Instant::now(), newest_process }))).is_ok()
    }

    /// Call it before the agent hears of the outcome, or that could be removing the folder while it is lent again.
    pub fn take_back(&self, work_folder: &Path) -> Option<Litter> {
        let (rights, since, earlier) = match self.state.take()? {
            State::Lent { rights, since, newest_process } => (rights, since, newest_process),
            kept => {
                self.state.set(Some(kept));
                return None;
            }
        };
        if since.elapsed() >= MAX_TIME || !self.have_all_ended_after(earlier) {
            return None;
        }
        let litter = litter(work_folder)?;
        if !Rights::of(work_folder).is_ok_and(|now| now == rights) || fs::rename(work_folder, &self.path).is_err() {
            return None;
        }
        self.state.set(Some(State::Kept(rights)));
        Some(litter)
    }

    pub fn clear(&self, litter: Litter) {
        let remove = |(name, is_folder): &(PathBuf, bool)| match is_folder {
            true => fs::remove_dir_all(self.path.join(name)),
            false => fs::remove_file(self.path.join(name)),
        };
        // The file may hold secrets. Cut to nothing, it would be written to the disk at its next close.
        let blank = || Ok(nix::unistd::truncate(&self.path.join(CONFIGURATION_NAME), 1)?);
        if litter.0.iter().try_for_each(remove).and_then(|()| blank()).is_err() {
            self.discard();
        }
    }

    pub fn discard(&self) {
        self.state.set(None);
        // The next agent removes what stays.
        let _ = fs::remove_dir_all(&self.path);
    }

    fn newest_process(&self) -> Option<i32> {
        let mut text = [0; 16];
        let length = self.newest_process.as_ref()?.read_at(&mut text, 0).ok()?;
        str::from_utf8(&text[..length]).ok()?.trim().parse().ok()
    }

    /// A process of the attempt is newer than `earlier`, and is in the launcher's session or in one that is newer too.
    fn have_all_ended_after(&self, earlier: i32) -> bool {
        let Ok(own_session) = getsid(None) else { return false };
        let may_be_ours = |pid| match getsid(Some(Pid::from_raw(pid))) {
            // A thread of the launcher's, such as one that has fetched a file, is no process of the attempt.
            Ok(session) if session == own_session => !Path::new(&format!("/proc/self/task/{pid}")).exists(),
            Ok(session) => session.as_raw() > earlier,
            Err(error) => error != Errno::ESRCH,
        };
        // Again until there is no new one, since a process may start another and end before it is looked at.
        let mut seen = earlier;
        while let Some(newest) = self.newest_process().filter(|it| (seen..earlier + MAX_NEW_PROCESSES).contains(it))
            && !(seen + 1..=newest).any(may_be_ours)
        {
            if newest == seen {
                return true;
            }
            seen = newest;
        }
        false
    }
}

fn make(work_folder: &Path) -> io::Result<Rights> {
    fs::create_dir(work_folder)?;
    let made = File::options().write(true).create_new(true).mode(0o600).open(work_folder.join(CONFIGURATION_NAME));
    made.and_then(|_| Rights::of(work_folder)).inspect_err(|_| drop(fs::remove_dir_all(work_folder)))
}

impl Rights {
    fn of(work_folder: &Path) -> io::Result<Self> {
        let of = |path: &Path| match fs::symlink_metadata(path)? {
            own if own.is_dir() || own.nlink() == 1 => {
                let listed = rustix::fs::llistxattr(path, &mut [0_u8; 0]).unwrap_or(0);
                Ok((own.mode(), own.uid(), own.gid(), listed))
            }
            _ => Err(io::Error::other("the file has another name")),
        };
        Ok(Self([of(work_folder)?, of(&work_folder.join(CONFIGURATION_NAME))?]))
    }
}

/// `None` if it is too much, or cannot be listed.
fn litter(work_folder: &Path) -> Option<Litter> {
    let (mut pending, mut own, mut entries, mut bytes) = (vec![work_folder.to_owned()], Vec::new(), 0, 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(&folder).ok()? {
            let (entry, is_own) = (entry.ok()?, folder == work_folder);
            if is_own && entry.file_name() == CONFIGURATION_NAME {
                continue;
            }
            let metadata = entry.metadata().ok()?;
            (entries, bytes) = (entries + 1, bytes + metadata.len());
            if entries > MAX_ENTRIES || bytes > MAX_BYTES {
                return None;
            }
            own.extend(is_own.then(|| (entry.file_name().into(), metadata.is_dir())));
            pending.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    Some(Litter(own))
}

#[cfg(test)]
mod tests;
