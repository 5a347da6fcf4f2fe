//! One folder of archived logs, on any file system. A log is at `CLUSTER_ID/FOLDER/ATTEMPT_ID`.
//!
//! Each cluster has a folder of its own, or two that were given one URI would purge each other's logs.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use bytes::{Bytes, BytesMut};
use howdah_filesystems::disk::{Room, footprint};
use howdah_filesystems::{FileSystem, FileSystems, Status, Uri};
use howdah_proto::archive::{Findings, Head, Inquiry, Part};
use howdah_proto::model::OutputStream;

use super::stored::Stored;
use super::{format, packs};

/// Output can hold secrets.
const OWNER_ONLY: u16 = 0o700;
/// A master whose disk fills stops, so logs leave this much of a local disk free, or a tenth of a small one.
const RESERVE_BYTES: u64 = 1 << 30;
const RESERVE_PARTS: u64 = 10;

/// The cause, with the path in front.
pub type Result<T> = std::result::Result<T, String>;

pub struct Shelf {
    files: FileSystems,
    user: String,
    /// A data folder whose name is not UTF-8 has no URI. That master still starts, and the others keep the logs.
    root: Result<Uri>,
    pub max_bytes: u64,
    /// As of the last sweep, with what this master has written since.
    pub used_bytes: AtomicU64,
}

/// A log as a listing shows it. The oldest sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub archived: SystemTime,
    pub attempt_id: String,
    pub folder: Arc<Uri>,
    /// Lowest first. Without part 0, the log is still being written, or its writer died.
    pub parts: Vec<u64>,
    pub bytes: u64,
}

impl Entry {
    pub fn is_whole(&self) -> bool {
        self.parts.first() == Some(&0)
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

pub fn millis(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX)
}

impl Shelf {
    pub fn new(files: FileSystems, user: &str, root: howdah_filesystems::Result<Uri>, max_bytes: u64) -> Self {
        Self { files, user: user.to_owned(), root: root.map_err(text), max_bytes, used_bytes: AtomicU64::new(0) }
    }

    fn open(&self) -> Result<Arc<dyn FileSystem>> {
        self.files.open(self.root.as_ref()?, &self.user).map_err(text)
    }

    pub fn home(&self, cluster_id: &str) -> Result<Uri> {
        Ok(self.root.as_ref()?.child(cluster_id))
    }

    /// Those of every cluster that has used the shelf. A restored cluster's logs are under its earlier ids.
    pub async fn homes(&self) -> Result<Vec<Uri>> {
        let Ok(root) = &self.root else { return Ok(Vec::new()) };
        Ok(self.list(root).await?.into_iter().filter(Status::is_folder).map(|home| home.uri).collect())
    }

    async fn list(&self, folder: &Uri) -> Result<Vec<Status>> {
        match self.open()?.list(folder).await {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed.map_err(text),
        }
    }

    pub async fn folders(&self, home: &Uri) -> Result<Vec<Uri>> {
        let is_ours = |found: &Status| found.is_folder() && format::is_folder(found.uri.name());
        Ok(self.list(home).await?.into_iter().filter(is_ours).map(|found| found.uri).collect())
    }

    pub async fn entries(&self, folder: &Uri) -> Result<Vec<Entry>> {
        let (mut logs, shared) = (BTreeMap::new(), Arc::new(folder.clone()));
        let files = self.list(folder).await?.into_iter().filter(Status::is_file);
        let room = |file: Status| match local_path(&file.uri) {
            Some(path) => (packs::share(&path, file.size_bytes), file),
            None => (footprint(file.size_bytes), file),
        };
        for (bytes, file) in tokio::task::spawn_blocking(move || Vec::from_iter(files.map(room))).await.map_err(text)? {
            let Some((id, part)) = format::parse_file_name(file.uri.name()) else { continue };
            let log = logs.entry(id.to_owned()).or_insert_with(|| Entry {
                archived: file.modified,
                attempt_id: id.to_owned(),
                folder: Arc::clone(&shared),
                parts: Vec::new(),
                bytes: 0,
            });
            log.archived = log.archived.max(file.modified);
            log.parts.insert(log.parts.partition_point(|other| *other < part), part);
            log.bytes += bytes;
        }
        Ok(logs.into_values().collect())
    }

    /// Part 0 goes first, so that what a crash leaves is not taken for a log.
    pub async fn remove(&self, log: &Entry) -> Result<()> {
        for part in &log.parts {
            self.open()?.delete(&log.folder.child(&format::file_name(&log.attempt_id, *part))).await.map_err(text)?;
        }
        Ok(())
    }

    /// A local folder keeps the size that its names once took. Other file systems would also delete what has just arrived.
    pub async fn remove_if_empty(&self, folder: &Uri) {
        if let Some(path) = local_path(folder) {
            // A log that was about to be written there is sent again.
            let _ = tokio::fs::remove_dir(path).await;
        }
    }

    /// `None` if there is no such file.
    pub async fn part(&self, home: &Uri, attempt_id: &str, part: u64) -> Result<Option<(Head, Bytes)>> {
        let Ok(path) = path(home, attempt_id, part) else { return Ok(None) };
        match self.open()?.read(&path, format::MAX_FILE_BYTES).await {
            Ok(file) => format::decode(attempt_id, part, file).map(Some).map_err(|fault| format!("{path} {fault}")),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(text(error)),
        }
    }

    /// `None` if the log is not here.
    async fn find(&self, cluster: &str, id: &str) -> Result<Option<Stored<'_>>> {
        let Ok(home) = self.home(cluster) else { return Ok(None) };
        if let Some((head, first)) = self.part(&home, id, 0).await? {
            return Ok(Some(Stored { shelf: self, home, head, first }));
        }
        for home in self.homes().await?.into_iter().filter(|other| *other != home) {
            // It may be a stranger's, and closed to this user.
            if let Ok(Some((head, first))) = self.part(&home, id, 0).await {
                return Ok(Some(Stored { shelf: self, home, head, first }));
            }
        }
        Ok(None)
    }

    /// As [`Stored::read`]. `None` if the log is not here.
    pub async fn read(&self, cluster: &str, id: &str, stream: OutputStream, offset: u64) -> Result<Option<Part>> {
        let Some(log) = self.find(cluster, id).await? else { return Ok(None) };
        log.read(stream, offset).await.map(Some)
    }

    /// `None` if the log is not here.
    pub async fn inquire(&self, cluster: &str, inquiry: &Inquiry) -> Result<Option<Findings>> {
        let Some(log) = self.find(cluster, &inquiry.attempt_id).await? else { return Ok(None) };
        log.answer(inquiry).await.map(Some)
    }

    /// Makes the cluster's folder, before the first log of a batch. Gives how many bytes its disk can spare.
    pub async fn prepare(&self, home: &Uri) -> Result<u64> {
        let files = self.open()?;
        if files.find(home).await.map_err(text)?.is_none() {
            files.mkdirs(home).await.map_err(text)?;
            files.set_permission(home, OWNER_ONLY).await.map_err(text)?;
        }
        let Some(folder) = local_path(home) else { return Ok(u64::MAX) };
        let room = tokio::task::spawn_blocking(move || Room::around(&folder)).await.map_err(text)?;
        let spare = |room: Room| room.free_bytes.saturating_sub(RESERVE_BYTES.min(room.disk_bytes / RESERVE_PARTS));
        Ok(room.ok().filter(|room| room.disk_bytes > 0).map_or(u64::MAX, spare))
    }

    pub fn draft<'a>(&'a self, home: &'a Uri, head: Head) -> Draft<'a> {
        Draft { shelf: self, home, head, first: Bytes::new(), part: 0, pending: BytesMut::new(), is_needed: None }
    }

    async fn write(&self, home: &Uri, head: &Head, part: u64, content: &[u8]) -> Result<()> {
        let (path, file) = (path(home, &head.attempt_id, part)?, format::encode(head, part, content));
        self.used_bytes.fetch_add(footprint(file.len() as u64), Ordering::Relaxed);
        self.open()?.write(&path, file).await.map_err(text)?;
        let Some(file) = local_path(&path) else { return Ok(()) };
        // A copy keeps the first one's time, or a repair would make old logs outlast newer ones.
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(head.archived_time);
        let sync = move || File::open(file).and_then(|file| file.set_modified(time).map(|()| file))?.sync_all();
        tokio::task::spawn_blocking(sync).await.map_err(text)?.map_err(|error| format!("{path}: {error}"))
    }

    /// Gives the attempts of those among these small logs that it has stored.
    pub async fn pack(&self, home: &Uri, logs: Vec<(Head, Bytes)>) -> Vec<String> {
        let Some(home) = local_path(home).filter(|_| logs.len() > 1) else { return Vec::new() };
        let (stored, bytes) = tokio::task::spawn_blocking(move || packs::store(&home, &logs)).await.unwrap_or_default();
        self.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        stored
    }

    /// Makes the names of these logs outlast a power cut. Other file systems have done so when a write returns.
    pub async fn sync_names(&self, home: &Uri, attempt_ids: impl Iterator<Item = &str>) -> Result<()> {
        let Some(home) = local_path(home) else { return Ok(()) };
        let mut folders: Vec<_> = attempt_ids.filter_map(format::folder).map(|name| home.join(name)).collect();
        folders.sort();
        folders.dedup();
        folders.extend(home.ancestors().take(2).map(Path::to_owned));
        let sync = |folder: &PathBuf| {
            File::open(folder).and_then(|it| it.sync_all()).map_err(|error| format!("{}: {error}", folder.display()))
        };
        tokio::task::spawn_blocking(move || folders.iter().try_for_each(sync)).await.map_err(text)?
    }
}

fn local_path(uri: &Uri) -> Option<PathBuf> {
    uri.is_local().then(|| uri.path().into())
}

fn path(home: &Uri, attempt_id: &str, part: u64) -> Result<Uri> {
    let folder = format::folder(attempt_id).ok_or("that is not an attempt's id")?;
    Ok(home.child(folder).child(&format::file_name(attempt_id, part)))
}

/// A log on its way in. Its first part is written last, so that a log which has one is whole.
pub struct Draft<'a> {
    shelf: &'a Shelf,
    home: &'a Uri,
    pub head: Head,
    pub first: Bytes,
    /// The part that `pending` belongs to.
    part: u64,
    pending: BytesMut,
    is_needed: Option<bool>,
}

impl Draft<'_> {
    pub async fn push(&mut self, mut data: Bytes) -> Result<()> {
        while !data.is_empty() {
            let end = format::start_of(self.part + 1).min(self.head.bytes());
            let room = end.saturating_sub(format::start_of(self.part) + self.pending.len() as u64) as usize;
            if room == 0 {
                return Err("the log is longer than was said".to_owned());
            }
            let fills = data.len() >= room;
            self.pending.extend_from_slice(&data.split_to(room.min(data.len())));
            if fills {
                let content = std::mem::take(&mut self.pending).freeze();
                if self.part == 0 {
                    self.first = content;
                } else if self.is_needed().await {
                    self.shelf.write(self.home, &self.head, self.part, &content).await?;
                }
                self.part += 1;
            }
        }
        Ok(())
    }

    /// Call it when the data has ended.
    pub fn check_length(&mut self) -> Result<()> {
        // A batch's drafts are held together, and a short one may have most of a part in memory.
        self.pending = BytesMut::new();
        let is_whole = format::start_of(self.part) >= self.head.bytes();
        if is_whole { Ok(()) } else { Err("the log is shorter than was said".to_owned()) }
    }

    pub async fn finish(mut self) -> Result<()> {
        self.check_length()?;
        if self.is_needed().await { self.shelf.write(self.home, &self.head, 0, &self.first).await } else { Ok(()) }
    }

    /// A sound copy is never written over, since a crash in the middle would spoil it.
    async fn is_needed(&mut self) -> bool {
        if self.is_needed.is_none() {
            let found = self.shelf.part(self.home, &self.head.attempt_id, 0).await;
            if found.is_err()
                && let Some(file) = path(self.home, &self.head.attempt_id, 0).ok().as_ref().and_then(local_path)
            {
                // It may be a pack, whose other logs must not be written over.
                let _ = tokio::fs::remove_file(file).await;
            }
            self.is_needed = Some(!matches!(found, Ok(Some(_))));
        }
        self.is_needed == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::service::Links;

    const ID: &str = "0000001-240131120000123-oozie-oozi-W.1";

    fn shelf(folder: &Path) -> Shelf {
        let files = FileSystems::load(&Default::default(), Arc::new(Links::default())).unwrap();
        Shelf::new(files, "alice", Uri::from_local(folder), u64::MAX)
    }

    async fn store(shelf: &Shelf, cluster: &str, stderr: usize, stdout: usize, content: &[u8]) -> Result<()> {
        let (stderr_bytes, stdout_bytes) = (stderr as u64, stdout as u64);
        let head = Head { attempt_id: ID.into(), stderr_bytes, stdout_bytes, archived_time: 1, details: "ran".into() };
        let home = shelf.home(cluster)?;
        let mut draft = shelf.draft(&home, head);
        for piece in content.chunks(100_003) {
            draft.push(Bytes::copy_from_slice(piece)).await?;
        }
        draft.finish().await
    }

    async fn read(shelf: &Shelf, cluster: &str, stream: OutputStream, from: u64) -> Result<Option<Vec<u8>>> {
        let mut all = Vec::new();
        while let Some(part) = shelf.read(cluster, ID, stream, from + all.len() as u64).await? {
            all.extend(part.data);
            if part.complete {
                return Ok(Some(all));
            }
        }
        Ok(None)
    }

    #[tokio::test]
    async fn streams_come_back_whole_wherever_they_end_among_the_parts() {
        let (folder, first, second) = (tempfile::tempdir().unwrap(), 256 << 10, (4 << 20) + (256 << 10));
        let (shelf, content) = (shelf(folder.path()), Vec::from_iter((0..second + 9).map(|at| (at % 251) as u8)));
        for (stderr, total) in
            [(0, 0), (0, 5), (5, 5), (first, first), (first, first + 1), (7, second), (second + 1, second + 9)]
        {
            let cluster = format!("{stderr}-{total}");
            store(&shelf, &cluster, stderr, total - stderr, &content[..total]).await.unwrap();
            for (stream, expected) in
                [(OutputStream::Stderr, &content[..stderr]), (OutputStream::Stdout, &content[stderr..total])]
            {
                for from in [0, 3, u64::MAX] {
                    let expected = expected.get(from as usize..).unwrap_or_default();
                    assert!(
                        read(&shelf, &cluster, stream, from).await.unwrap().unwrap() == expected,
                        "{cluster} {from}"
                    );
                }
            }
        }
    }

    #[tokio::test]
    async fn only_a_whole_and_sound_log_is_kept_or_served() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = shelf(folder.path());
        let stdout = async |cluster| read(&shelf, cluster, OutputStream::Stdout, 0).await;
        assert!(store(&shelf, "c", 0, 4, b"one").await.unwrap_err().contains("shorter"));
        assert!(store(&shelf, "c", 0, 2, b"one").await.unwrap_err().contains("longer"));
        assert_eq!(stdout("c").await, Ok(None));
        for content in [b"one", b"two"] {
            store(&shelf, "c", 0, 3, content).await.unwrap();
        }
        assert_eq!([stdout("c").await, stdout("restored").await], [Ok(Some(b"one".into())), Ok(Some(b"one".into()))]);
        std::fs::write(folder.path().join("c/0000").join(ID), "howdah-log 1 0 3").unwrap();
        assert!(stdout("c").await.unwrap_err().ends_with("W.1 is damaged"));
        store(&shelf, "c", 0, 3, b"new").await.unwrap();
        assert_eq!(stdout("c").await, Ok(Some(b"new".into())));
    }

    #[tokio::test]
    async fn replacing_a_damaged_log_spares_the_others_of_its_pack() {
        let (folder, other) = (tempfile::tempdir().unwrap(), format!("{ID}0"));
        let (shelf, file) = (shelf(folder.path()), folder.path().join("c/0000").join(ID));
        let log = |id: &str| (Head { attempt_id: id.into(), stdout_bytes: 3, ..Head::default() }, Bytes::from("old"));
        let home = shelf.home("c").unwrap();
        assert_eq!(shelf.pack(&home, vec![log(&other), log(ID)]).await.len(), 2);
        File::options().write(true).open(&file).unwrap().set_len(file.metadata().unwrap().len() - 1).unwrap();
        store(&shelf, "c", 0, 3, b"new").await.unwrap();
        assert_eq!(read(&shelf, "c", OutputStream::Stdout, 0).await, Ok(Some(b"new".into())));
        assert_eq!(shelf.part(&home, &other, 0).await, Ok(Some(log(&other))));
    }
}
