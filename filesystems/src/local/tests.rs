//! The local file system against the promises of the trait.

use std::os::unix::fs::symlink;

use nix::{sys::stat::Mode, unistd::mkfifo};
use tempfile::TempDir;

use super::*;
use crate::Kind;

async fn with_files(paths: &[&str]) -> (TempDir, Uri, Local) {
    let folder = tempfile::tempdir().unwrap();
    let (root, files) = (Uri::from_local(folder.path()).unwrap(), Local::new(super::Roots(None)));
    for path in paths {
        files.write(&root.child(path), path.to_string().into()).await.unwrap();
    }
    (folder, root, files)
}

#[tokio::test]
async fn a_read_stops_at_its_limit() {
    let (_folder, root, files) = with_files(&["é 1"]).await;
    assert_eq!(files.read(&root.child("é 1"), 4).await.unwrap(), "é 1");
    assert_eq!(files.read(&root.child("é 1"), 3).await.unwrap_err().kind, ErrorKind::TooLarge);
    assert_eq!(files.find(&root.child("é 1/below")).await, Ok(None));
}

#[tokio::test]
async fn a_pipe_is_refused_without_waiting_for_its_other_end() {
    let (folder, root, files) = with_files(&[]).await;
    mkfifo(&folder.path().join("pipe"), Mode::S_IRWXU).unwrap();
    let pipe = root.child("pipe");
    assert_eq!(files.read(&pipe, 10).await.unwrap_err().cause, "is a pipe or a device, not a file");
    assert!(files.download(&pipe, &folder.path().join("copy")).await.is_err());
    assert!(files.write(&pipe, "x".into()).await.is_err());
}

#[tokio::test]
async fn a_rename_never_overwrites_merges_or_makes_parents() {
    let (_folder, root, files) = with_files(&["f", "g", "d/f"]).await;
    files.mkdirs(&root.child("empty")).await.unwrap();
    for (source, target, kind) in [
        ("f", "g", ErrorKind::AlreadyExists),
        ("d", "empty", ErrorKind::AlreadyExists),
        ("f", "no/f", ErrorKind::Other),
        ("d", "d/below", ErrorKind::Other),
        ("absent", "h", ErrorKind::NotFound),
    ] {
        assert_eq!(files.rename(&root.child(source), &root.child(target)).await.unwrap_err().kind, kind, "{target}");
    }
    assert_eq!(files.read(&root.child("g"), 9).await.unwrap(), "g");
}

#[tokio::test]
async fn links_are_listed_and_deleted_but_not_followed_by_a_delete() {
    let (folder, root, files) = with_files(&["d/f"]).await;
    symlink("d", folder.path().join("link")).unwrap();
    symlink("absent", folder.path().join("broken")).unwrap();
    let listed = files.list(&root).await.unwrap();
    let seen: Vec<_> = listed.iter().map(|status| (status.uri.name(), status.kind, status.is_link)).collect();
    assert_eq!(seen, [("broken", Kind::Special, true), ("d", Kind::Folder, false), ("link", Kind::Folder, true)]);
    files.delete(&root.child("link")).await.unwrap();
    assert!(files.status(&root.child("d/f")).await.unwrap().is_file());
}
