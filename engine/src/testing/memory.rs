//! Records and files in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use howdah_proto::raft::Change;

use crate::records::JOBS;
use crate::{About, Answer, Entries, Fact, FaultKind, FileFault, FileStatus, Order, Question, Range};
use crate::{Snapshot, StorageFault};

#[derive(Clone, Default)]
pub struct Memory(Arc<BTreeMap<Vec<u8>, Bytes>>);

impl Memory {
    pub fn apply(&mut self, changes: Vec<Change>) {
        let records = Arc::make_mut(&mut self.0);
        for Change { key, value } in changes {
            match value {
                Some(value) => records.insert(key.into(), value),
                None => records.remove(&key[..]),
            };
        }
    }

    /// The job's id, if the change stores a job.
    pub fn job_of(change: &Change) -> Option<String> {
        Some(JOBS.decode(change.value.clone().filter(|_| change.key.starts_with(b"j"))?).unwrap().id)
    }
}

impl Snapshot for Memory {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        Ok(self.0.get(key).cloned())
    }

    fn scan(&self, range: Range, order: Order) -> Result<Entries<'_>, StorageFault> {
        let entries = self.0.range(range).map(|(key, value)| Ok((key.clone().into(), value.clone())));
        Ok(if order == Order::Ascending { Box::new(entries) } else { Box::new(entries.rev()) })
    }
}

/// Files by absolute path. A folder exists if a file lies in it.
#[derive(Default)]
pub struct Files {
    pub contents: BTreeMap<String, String>,
    /// Paths that start with this cannot be reached.
    pub unreachable: Option<String>,
    pub questions_answered: usize,
}

impl Files {
    pub fn answer(&mut self, question: &Question) -> Answer {
        self.questions_answered += 1;
        let path = format!("/{}", question.path.trim_start_matches("file:").trim_matches('/'));
        if self.unreachable.as_ref().is_some_and(|prefix| path.starts_with(prefix)) {
            return Err(FileFault { kind: FaultKind::Unreachable, message: format!("{path}: no answer") });
        }
        Ok(match &question.about {
            About::Removal => {
                self.contents.retain(|file, _| *file != path && !file.starts_with(&format!("{path}/")));
                Fact::Files(Vec::new())
            }
            About::Creation(content) => {
                self.contents.insert(path, String::from_utf8(content.to_vec()).unwrap());
                Fact::Files(Vec::new())
            }
            About::Content { .. } => Fact::Content(self.contents.get(&path).cloned().map(Bytes::from)),
            About::Children if !self.contents.contains_key(&path) => {
                let inside = self.contents.keys().filter(|file| file.rsplit_once('/').unwrap().0 == path);
                Fact::Files(inside.filter_map(|file| self.status(file)).collect())
            }
            About::Status | About::Matches | About::Children => Fact::Files(Vec::from_iter(self.status(&path))),
        })
    }

    fn status(&self, path: &str) -> Option<FileStatus> {
        let is_folder = self.contents.keys().any(|file| file.starts_with(&format!("{path}/")));
        let bytes = self.contents.get(path).map(|content| content.len() as u64).or(is_folder.then_some(0))?;
        Some(FileStatus { uri: format!("file://{path}"), is_folder, bytes, block_bytes: 4096 })
    }
}
