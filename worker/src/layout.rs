//! Where things are in a worker's data folder. The agent and its launchers share it.

use std::{
    borrow::Borrow,
    fmt,
    fs::File,
    io::Read,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use howdah_proto::model::OutputStream;
use nix::fcntl::OFlag;
use sha2::{Digest, Sha256};

const MAX_READABLE_CHARS: usize = 96;
const MAX_PRIVATE_BYTES: u64 = 128 << 10;

/// An attempt's id as a file name: readable, but safe and unique whatever the id holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key(String);

impl Key {
    pub fn of(attempt_id: &str) -> Self {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
        let readable: String = attempt_id.chars().take(MAX_READABLE_CHARS).map(plain).collect();
        let hash = Sha256::digest(attempt_id).into_iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(byte));
        Self(format!("{readable}-{hash:016x}"))
    }

    /// The id that has this key, if it is of the usual shape, `JOB.NUMBER`.
    pub fn attempt_id(key: &str) -> Option<String> {
        let (job, number) = key.rsplit_once('-')?.0.rsplit_once('_')?;
        Some(format!("{job}.{number}")).filter(|id| Self::of(id).0 == key)
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Layout(pub PathBuf);

impl Layout {
    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Held by the one agent that uses the folder.
    pub fn lock(&self) -> PathBuf {
        self.0.join("worker.lock")
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    /// The cluster that the worker belongs to.
    pub fn cluster_id(&self) -> PathBuf {
        self.0.join("cluster")
    }

    /// The masters' addresses, one on each line.
    pub fn members(&self) -> PathBuf {
        self.0.join("masters")
    }

    /// Names each attempt whose output is yet to be archived.
    pub fn unarchived(&self) -> PathBuf {
        self.0.join("unarchived")
    }

    /// A named pipe, on which launchers name each attempt that has new output.
    pub fn output_signal(&self) -> PathBuf {
        self.0.join("output.pipe")
    }

    pub fn launchers(&self) -> PathBuf {
        self.0.join("launchers")
    }

    /// Locked for as long as that launcher lives. It holds the launcher's [`crate::protocol::Record`].
    pub fn launcher(&self, name: &str) -> PathBuf {
        self.launchers().join(name)
    }

    /// Where the launcher with this file keeps a work folder between attempts.
    pub fn spare_folder(launcher: &Path) -> PathBuf {
        launcher.with_extension("spare")
    }

    pub fn work_folders(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn work_folder(&self, key: &Key) -> PathBuf {
        self.work_folders().join(&key.0)
    }

    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// Where actions run as their submitters, each user has a cache of their own.
    pub fn cache_of(&self, uid: u32) -> PathBuf {
        self.cache().join(format!("user-{uid}"))
    }

    pub fn outputs(&self) -> PathBuf {
        self.0.join("output")
    }

    pub fn output(&self, key: &Key, stream: OutputStream) -> PathBuf {
        let extension = if stream == OutputStream::Stderr { "stderr" } else { "stdout" };
        self.outputs().join(format!("{key}.{extension}"))
    }

    /// What the attempt ran. It comes and goes with the output.
    pub fn details(&self, key: &Key) -> PathBuf {
        self.outputs().join(format!("{key}.details"))
    }
}

/// What Howdah keeps in a work folder for itself. The Java helper writes some of these.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Private {
    /// The attempt's `HADOOP_CONF_DIR`.
    SiteFiles,
    Claim,
    Children,
    Counters,
    Tokens,
    /// A main class's whole exit status.
    Status,
    Thrown,
    /// Why a MapReduce job failed.
    Failed,
    /// What one action type needs, by name.
    Other(&'static str),
}

impl Private {
    /// From the work folder.
    pub fn name(self) -> String {
        let name = match self {
            Self::SiteFiles => "conf",
            Self::Claim => "claim",
            Self::Children => "children",
            Self::Counters => "counters",
            Self::Tokens => "tokens",
            Self::Status => "status",
            Self::Thrown => "thrown",
            Self::Failed => "failed",
            Self::Other(name) => name,
        };
        format!(".howdah/{name}")
    }

    /// Its path, after making its folder.
    pub fn make_place(self, work_folder: &Path) -> std::io::Result<PathBuf> {
        let path = self.within(work_folder);
        path.parent().map(std::fs::create_dir_all).transpose().map(|_| path)
    }

    /// The agent may be root, and the action may have put a link to any file, or a pipe, in this one's place.
    pub fn read(self, work_folder: &Path) -> Option<Vec<u8>> {
        let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
        let file = File::options().read(true).custom_flags(flags).open(self.within(work_folder)).ok()?;
        let (own, folders, mut content) = (file.metadata().ok()?, work_folder.metadata().ok()?, Vec::new());
        (own.is_file() && own.uid() == folders.uid()).then_some(())?;
        file.take(MAX_PRIVATE_BYTES).read_to_end(&mut content).ok().map(|_| content)
    }

    pub fn within(self, work_folder: &Path) -> PathBuf {
        work_folder.join(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_single_short_names_that_tell_ids_apart() {
        let long = "é".repeat(500);
        let keys = ["../a", "..:a", &format!("{long}1"), &format!("{long}2")].map(|id| Key::of(id).0);
        assert!(keys.iter().all(|key| key.len() < 128 && !key.contains(['/', '.', ':'])));
        assert!(keys[0] != keys[1] && keys[2] != keys[3]);
        let ids = ["0000001-26-my_site-W.12", "0000001-26-é-W.12"].map(|id| Key::attempt_id(&Key::of(id).0));
        assert_eq!(ids, [Some("0000001-26-my_site-W.12".to_owned()), None]);
    }
}
