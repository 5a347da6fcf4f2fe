//! Stores the small logs of a batch on a master's own disk as few files, since each new file costs an inode and a sync.
//!
//! A pack has a name for each of its logs, so whatever lists, reads or removes a log need not know of packs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use howdah_filesystems::disk::footprint;
use howdah_proto::archive::Head;

use super::format;

/// A master of an earlier version could not read them.
pub const FIRST_CLUSTER_VERSION: u32 = 3;
/// With its details.
const MAX_LOG_BYTES: u64 = 8 << 10;
/// Reading one log reads them all, and a removed one takes room until the last has gone.
const MAX_PACK_LOGS: usize = 64;
/// About what a name takes in its folder.
const NAME_BYTES: u64 = 64;

pub fn admits(head: &Head) -> bool {
    head.bytes().saturating_add(head.details.len() as u64) <= MAX_LOG_BYTES
}

/// The room that is counted against one name of a file. It blocks.
pub fn share(file: &Path, size_bytes: u64) -> u64 {
    match fs::metadata(file).map_or(1, |it| it.nlink()) {
        0 | 1 => footprint(size_bytes),
        names => footprint(size_bytes) / names + NAME_BYTES,
    }
}

/// Gives the attempts whose logs are now synced, and the room that they take. It blocks.
///
/// The others are for the caller to store singly, which also finds out why: one may be there already, or the disk may
/// know no hard links.
pub fn store(home: &Path, logs: &[(Head, Bytes)]) -> (Vec<String>, u64) {
    // A file has one time for all its names.
    let packs = logs.chunk_by(|(one, _), (other, _)| one.archived_time == other.archived_time);
    let (mut stored, mut bytes) = (Vec::new(), 0);
    for pack in packs.flat_map(|logs| logs.chunks(MAX_PACK_LOGS)).filter(|logs| logs.len() > 1) {
        let mut named = Vec::new();
        match write(home, pack, &mut named) {
            Ok(size_bytes) => {
                bytes += footprint(size_bytes) + NAME_BYTES * named.len() as u64;
                stored.extend(named.into_iter().map(|(id, _)| id.to_owned()));
            }
            // Or a copy that is not synced would be taken for a sound one.
            Err(_) => named.iter().for_each(|(_, path)| drop(fs::remove_file(path))),
        }
    }
    (stored, bytes)
}

fn write<'a>(home: &Path, logs: &'a [(Head, Bytes)], named: &mut Vec<(&'a str, PathBuf)>) -> io::Result<u64> {
    let mut content = format::PACK_LINE.to_vec();
    logs.iter().for_each(|(head, log)| content.extend(format::packed(head, log)));
    let (mut file, mut made) = (None, "");
    for (head, _) in logs {
        let (id, folder) = (&*head.attempt_id, format::folder(&head.attempt_id).ok_or(io::ErrorKind::InvalidInput)?);
        if std::mem::replace(&mut made, folder) != folder {
            fs::create_dir_all(home.join(folder))?;
        }
        let path = home.join(folder).join(format::file_name(id, 0));
        if let Some((_, first)) = named.first() {
            named.extend(fs::hard_link(first, &path).ok().map(|()| (id, path)));
        } else if let Ok(new) = File::create_new(&path) {
            named.push((id, path));
            let new = file.insert(new);
            new.write_all(&content)?;
            new.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(head.archived_time))?;
        }
    }
    file.ok_or(io::ErrorKind::AlreadyExists)?.sync_all().map(|()| content.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(number: u64, text: &'static str) -> (Head, Bytes) {
        let attempt_id = format!("{:07}-240131120000123-oozie-oozi-W.1", number * 500);
        (Head { attempt_id, stdout_bytes: text.len() as u64, details: "ran".into(), ..Head::default() }, text.into())
    }

    fn path(home: &Path, (head, _): &(Head, Bytes)) -> PathBuf {
        home.join(format::folder(&head.attempt_id).unwrap()).join(&head.attempt_id)
    }

    #[test]
    fn each_log_of_a_pack_is_read_by_its_own_name_and_none_is_written_over() {
        let home = tempfile::tempdir().unwrap();
        let read =
            |log: String| format::decode(&log, 0, fs::read(home.path().join(&log[..4]).join(&log)).unwrap().into());
        let first = [log(0, ""), log(1, "0001000-240131120000123-oozie-oozi-W.1 3\nno\n"), log(2, "déjà")];
        assert_eq!(store(home.path(), &first).0.len(), 3);
        let again = [log(1, "other"), log(3, "new"), log(2, "other")];
        assert_eq!(store(home.path(), &again).0, [again[1].0.attempt_id.clone()]);
        assert_eq!(share(&path(home.path(), &first[2]), 300), 4096 / 3 + NAME_BYTES);

        fs::remove_file(path(home.path(), &first[0])).unwrap();
        for log in [&first[1], &first[2], &again[1]] {
            assert_eq!(read(log.0.attempt_id.clone()).as_ref(), Ok(log));
        }
    }

    #[test]
    fn a_pack_that_is_cut_short_or_changed_gives_no_wrong_log() {
        let (one, other) = (log(0, "one"), log(1, "two"));
        let pack = [format::PACK_LINE, &format::packed(&one.0, &one.1), &format::packed(&other.0, &other.1)].concat();
        for at in 0..pack.len() {
            let mut flipped = pack.clone();
            flipped[at] ^= 1;
            assert!(format::decode(&other.0.attempt_id, 0, flipped.into()).ok().is_none_or(|log| log == other), "{at}");
            assert!(format::decode(&other.0.attempt_id, 0, pack[..at].to_vec().into()).is_err(), "{at}");
        }
    }
}
