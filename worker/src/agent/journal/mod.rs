//! The journal: the worker's incarnation, and each attempt that it may have launched and not been released from.
//!
//! The two share a file, so that neither can be lost without the other. Entries are appended into space that is
//! already written, so a sync has no metadata to commit, and one sync serves every entry that is waiting.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, mpsc},
};

use howdah_custody::journal::Entry;
pub(super) use howdah_custody::journal::State;
use howdah_filesystems::disk;
use prost::Message;
use tokio::sync::oneshot;

use super::lock;
use crate::frame;

const VERSION: u32 = 1;
/// The free space in a new file. When it runs out, the file is written again without the released attempts.
const SPARE_BYTES: usize = 512 << 10;
const MAX_UNSENT_ENTRIES: usize = 256;

#[derive(Message)]
struct Header {
    #[prost(uint32, tag = "1")]
    version: u32,
    #[prost(string, tag = "2")]
    worker_id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Contents {
    pub worker_id: String,
    pub attempts: BTreeMap<String, State>,
}

enum Request {
    Append(Vec<Entry>),
    /// Answered once these entries, and all before them, are on the disk.
    Sync(Vec<Entry>, oneshot::Sender<io::Result<()>>),
    Close(oneshot::Sender<()>),
}

/// Entries are written in the order of the calls.
pub(super) struct Journal {
    requests: mpsc::Sender<Request>,
    /// Those that need no sync go with the next one, which spares the writer a wake-up and a write for each.
    unsent: Mutex<Vec<Entry>>,
}

impl Journal {
    pub fn open(path: PathBuf) -> io::Result<(Self, Contents)> {
        let (contents, is_new) = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                (Contents { worker_id: uuid::Uuid::new_v4().to_string(), attempts: BTreeMap::new() }, true)
            }
            bytes => (Contents::parse(&bytes?)?.0, false),
        };
        let space = match contents.store(&path) {
            // The agent must start on a full disk too: it is what reports outcomes, and what makes room.
            Err(error) if disk::is_full(&error) && !is_new => Space::reuse(&path)?,
            space => space?,
        };
        let writer = Writer { space: Some(space), path, contents: contents.clone() };
        let (requests, queue) = mpsc::channel();
        std::thread::Builder::new().name("journal".to_owned()).spawn(move || writer.serve(&queue))?;
        Ok((Self { requests, unsent: Mutex::default() }, contents))
    }

    pub fn append(&self, entry: Entry) {
        let mut unsent = lock(&self.unsent);
        unsent.push(entry);
        if unsent.len() >= MAX_UNSENT_ENTRIES {
            drop(unsent);
            self.flush();
        }
    }

    /// Has all that was appended written, so that it outlasts the agent, if not the machine.
    pub fn flush(&self) {
        let mut unsent = lock(&self.unsent);
        if !unsent.is_empty() {
            self.send(Request::Append(std::mem::take(&mut unsent)));
        }
    }

    pub async fn sync(&self) -> io::Result<()> {
        self.sync_with(None).await
    }

    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        self.flush();
        self.send(Request::Close(done));
        let _ = closed.await;
    }

    pub async fn sync_with(&self, entry: Option<Entry>) -> io::Result<()> {
        let (done, synced) = oneshot::channel();
        {
            let mut unsent = lock(&self.unsent);
            self.send(Request::Sync(unsent.drain(..).chain(entry).collect(), done));
        }
        synced.await.unwrap_or_else(|_| Err(io::Error::other("the worker is stopping")))
    }

    fn send(&self, request: Request) {
        // Once it is closed, those who wait learn of it from their dropped channel.
        let _ = self.requests.send(request);
    }
}

impl Contents {
    /// Also gives where the last whole entry ends.
    fn parse(bytes: &[u8]) -> io::Result<(Self, usize)> {
        let (header, mut rest) = frame::decode::<Header>(bytes).ok_or_else(damaged)?;
        if header.version != VERSION {
            let found = header.version;
            return Err(io::Error::other(format!(
                "its journal has format {found}, and this Howdah reads format {VERSION}; run the version that wrote it"
            )));
        }
        let mut contents = Self { worker_id: header.worker_id, attempts: BTreeMap::new() };
        while let Some((entry, after)) = frame::decode::<Entry>(rest) {
            entry.apply_to(&mut contents.attempts);
            rest = after;
        }
        // A crash can tear the end. But to skip damage that has an intent behind it could launch that attempt twice.
        let written = rest.iter().rposition(|byte| *byte != 0).unwrap_or(0);
        let mut later = (1..written).filter_map(|offset| frame::decode::<Entry>(rest.get(offset..)?));
        if later.any(|(entry, _)| matches!(entry.state, Some(State::Intended(_)))) {
            return Err(damaged());
        }
        Ok((contents, bytes.len() - rest.len()))
    }

    /// Replaces the file in one step.
    fn store(&self, path: &Path) -> io::Result<Space> {
        let mut bytes = frame::encode(&Header { version: VERSION, worker_id: self.worker_id.clone() });
        for (attempt_id, state) in &self.attempts {
            bytes.extend(frame::encode(&Entry { attempt_id: attempt_id.clone(), state: Some(state.clone()) }));
        }
        // Spare space grows with the contents, so that many held attempts do not make each append a rewrite.
        let (used, spare) = (bytes.len(), vec![0; SPARE_BYTES + bytes.len()]);
        let draft = path.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&bytes)?;
        // Page by page: after one large write the kernel may keep, and so sync, the file in large pieces.
        spare.chunks(4096).try_for_each(|page| file.write_all(page))?;
        file.sync_all()?;
        fs::rename(draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(Space { file, used, size: used + spare.len() })
    }
}

fn damaged() -> io::Error {
    io::Error::other(
        "its journal is damaged, so it cannot tell which actions it has started; move the folder aside to start as a \
         new worker, whose masters then ask an operator about those actions",
    )
}

struct Space {
    file: File,
    used: usize,
    size: usize,
}

impl Space {
    /// Goes on in the file as it is, which takes no new block.
    fn reuse(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        let (used, size) = (Contents::parse(&bytes)?.1, bytes.len());
        let file = File::options().write(true).open(path)?;
        // What is left of a torn end could otherwise be read as entries, once new ones reach up to it.
        file.write_all_at(&vec![0; size - used], used as u64)?;
        file.sync_data()?;
        File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(Self { file, used, size })
    }
}

struct Writer {
    path: PathBuf,
    contents: Contents,
    /// `None` after a failure, when what the file holds is not known.
    space: Option<Space>,
}

impl Writer {
    fn serve(mut self, queue: &mpsc::Receiver<Request>) {
        while let Ok(first) = queue.recv() {
            let (mut entries, mut waiting, mut closing) = (Vec::new(), Vec::new(), None);
            for request in std::iter::once(first).chain(queue.try_iter()) {
                match request {
                    Request::Append(more) => entries.extend(more),
                    Request::Sync(more, done) => {
                        entries.extend(more);
                        waiting.push(done);
                    }
                    Request::Close(done) => closing = Some(done),
                }
            }
            let written = self.write(entries, !waiting.is_empty() || closing.is_some());
            if let Err(error) = &written {
                tracing::error!("cannot write {}: {error}", self.path.display());
            }
            for done in waiting {
                let _ = done
                    .send(written.as_ref().copied().map_err(|error| io::Error::new(error.kind(), error.to_string())));
            }
            if closing.is_some() {
                return;
            }
        }
    }

    fn write(&mut self, entries: Vec<Entry>, sync: bool) -> io::Result<()> {
        let bytes = entries.iter().map(frame::encode).collect::<Vec<_>>().concat();
        entries.into_iter().for_each(|entry| entry.apply_to(&mut self.contents.attempts));
        self.space = Some(match self.space.take() {
            Some(space) if space.used + bytes.len() <= space.size => {
                space.file.write_all_at(&bytes, space.used as u64)?;
                if sync {
                    space.file.sync_data()?;
                }
                Space { used: space.used + bytes.len(), ..space }
            }
            _ => self.contents.store(&self.path)?,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests;
