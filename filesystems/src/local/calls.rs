//! The blocking system calls behind the local file system.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
    time::SystemTime,
};

use nix::{fcntl::OFlag, unistd::Group};
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use crate::{Kind, Status, Uri};

/// What Hadoop reports for a local file.
const BLOCK_SIZE_BYTES: u64 = 32 << 20;

pub(super) fn status(uri: &Uri, path: &Path) -> io::Result<Status> {
    let own = fs::symlink_metadata(path)?;
    if own.is_symlink() { describe(uri, &fs::metadata(path)?, true) } else { describe(uri, &own, false) }
}

fn describe(uri: &Uri, metadata: &Metadata, is_link: bool) -> io::Result<Status> {
    let (kind, size_bytes, block_size_bytes) = match metadata.file_type() {
        kind if kind.is_file() => (Kind::File, metadata.len(), BLOCK_SIZE_BYTES),
        kind if kind.is_dir() => (Kind::Folder, 0, 0),
        _ => (Kind::Special, 0, 0),
    };
    let (modified, permission) = (metadata.modified()?, (metadata.mode() & 0o1777) as u16);
    Ok(Status { uri: uri.clone(), kind, is_link, size_bytes, block_size_bytes, modified, permission, tag: None })
}

pub(super) fn list(uri: &Uri, path: &Path) -> io::Result<Vec<Status>> {
    let entries = match fs::read_dir(path) {
        Err(error) if error.kind() == ErrorKind::NotADirectory => return Ok(vec![status(uri, path)?]),
        entries => entries?,
    };
    let mut children = Vec::new();
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().into_string();
        let child = uri.child(&name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))?);
        match status(&child, &entry.path()).or_else(|_| describe(&child, &entry.metadata()?, true)) {
            // Deleted since it was listed, which must not make the whole folder seem absent.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            status => children.push(status?),
        }
    }
    children.sort_by(|left, right| left.uri.cmp(&right.uri));
    Ok(children)
}

/// Opens without blocking, since opening a pipe otherwise waits for its other end.
fn open_regular(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.custom_flags((OFlag::O_NONBLOCK | OFlag::O_NOCTTY).bits()).open(path)?;
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(io::Error::other("is a folder, not a file")),
        _ => Err(io::Error::other("is a pipe or a device, not a file")),
    }
}

pub(super) fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    open_regular(path, File::options().read(true))?.take(max_bytes.saturating_add(1)).read_to_end(&mut content)?;
    if content.len() as u64 > max_bytes {
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("is larger than the limit of {max_bytes} bytes")));
    }
    Ok(content)
}

pub(super) fn download(path: &Path, destination: &Path) -> io::Result<()> {
    let mut source = open_regular(path, File::options().read(true))?;
    let mut copy = File::create_new(destination).map_err(|error| not_of_the_source(destination, error))?;
    io::copy(&mut source, &mut copy).map(drop)
}

/// Names the other path of a call, and keeps its absence from being taken for that of the first.
pub(super) fn not_of_the_source(other: &Path, error: io::Error) -> io::Error {
    let absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    io::Error::new(if absent { ErrorKind::Other } else { error.kind() }, format!("{}: {error}", other.display()))
}

pub(super) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    create(path)?.write_all(content)
}

pub(super) fn upload(source: &Path, path: &Path) -> io::Result<()> {
    let mut content = File::open(source).map_err(|error| not_of_the_source(source, error))?;
    io::copy(&mut content, &mut create(path)?).map(drop)
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), mkdirs)?;
    open_regular(path, File::options().write(true).create(true).truncate(true))
}

pub(super) fn mkdirs(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).map_err(|error| match error.kind() {
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            io::Error::new(ErrorKind::AlreadyExists, "a file is in the place of a folder")
        }
        _ => error,
    })
}

/// An empty variable turns `file://${folder}` into the root.
fn refuse_root(path: &Path) -> io::Result<()> {
    path.parent().map(drop).ok_or_else(|| io::Error::other("the root cannot be deleted or moved"))
}

pub(super) fn delete(path: &Path) -> io::Result<()> {
    refuse_root(path)?;
    let removed = fs::symlink_metadata(path)
        .and_then(|metadata| if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    match removed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        removed => removed,
    }
}

pub(super) fn rename(source: &Path, target: &Path) -> io::Result<()> {
    refuse_root(source)?;
    fs::symlink_metadata(source)?;
    if source == target {
        return Ok(());
    }
    if target.starts_with(source) {
        return Err(io::Error::other("a folder cannot be moved into itself"));
    }
    match rename_on_one_disk(source, target) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => move_between_disks(source, target),
        renamed => renamed,
    }
    .map_err(|error| not_of_the_source(target, error))
}

fn rename_on_one_disk(source: &Path, target: &Path) -> io::Result<()> {
    match renameat_with(CWD, source, CWD, target, RenameFlags::NOREPLACE) {
        // NFS does not know the flag, so there the check and the rename are two steps.
        Err(Errno::INVAL) if fs::symlink_metadata(target).is_ok() => Err(Errno::EXIST.into()),
        Err(Errno::INVAL) => fs::rename(source, target),
        renamed => Ok(renamed?),
    }
}

/// Copies under a hidden name first, so that a reader never finds half of the target.
fn move_between_disks(source: &Path, target: &Path) -> io::Result<()> {
    let staging = tempfile::Builder::new().prefix(".moving").tempdir_in(target.parent().unwrap_or(target))?;
    let copy = staging.path().join("copy");
    copy_tree(source, &copy)?;
    rename_on_one_disk(&copy, target)?;
    File::open(target.parent().unwrap_or(target))?.sync_all()?;
    delete(source)
}

fn copy_tree(source: &Path, target: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(source)?;
    if metadata.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(source)?, target);
    }
    if metadata.is_dir() {
        fs::create_dir(target)?;
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy_tree(&source.join(&name), &target.join(&name))?;
        }
    } else {
        download(source, target)?;
    }
    // The source is deleted next, so a power cut must not find the copy still in memory.
    File::open(target)?.sync_all()?;
    fs::set_permissions(target, metadata.permissions())
}

/// Keeps the whole of its `name` under `.Trash/Current`, as Hadoop does.
pub(super) fn trash(path: &Path, name: &Path, home: &Path) -> io::Result<()> {
    let mut target = home.join(".Trash/Current").join(name.strip_prefix("/").unwrap_or(name));
    target.parent().map_or(Ok(()), mkdirs)?;
    if fs::symlink_metadata(&target).is_ok() {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        target.as_mut_os_string().push(now.as_micros().to_string());
    }
    rename(path, &target)
}

pub(super) fn set_group(path: &Path, name: &str) -> io::Result<()> {
    let group = Group::from_name(name)?.ok_or_else(|| io::Error::other(format!("there is no group [{name}]")))?;
    std::os::unix::fs::chown(path, None, Some(group.gid.as_raw()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trash_keeps_every_version() {
        let (home, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for version in ["1", "2"] {
            fs::write(data.path().join("f"), version).unwrap();
            trash(&data.path().join("f"), &data.path().join("f"), home.path()).unwrap();
        }
        let kept = home.path().join(".Trash/Current").join(data.path().strip_prefix("/").unwrap());
        assert_eq!((fs::read_dir(kept).unwrap().count(), fs::read_dir(&data).unwrap().count()), (2, 0));
    }

    #[test]
    fn a_move_by_copying_leaves_only_the_target() {
        let root = tempfile::tempdir().unwrap();
        write(&root.path().join("a/b/f"), b"kept").unwrap();
        move_between_disks(&root.path().join("a"), &root.path().join("z")).unwrap();
        assert_eq!(fs::read(root.path().join("z/b/f")).unwrap(), b"kept");
        assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
    }

    #[test]
    fn only_the_root_is_refused() {
        assert!(refuse_root(Path::new("/")).is_err() && refuse_root(Path::new("/a")).is_ok());
    }
}
