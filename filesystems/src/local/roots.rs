//! Keeps `file://` within a site's roots.
//!
//! To check a path and then use it would let a link be swapped in between. So the path is opened first, the kernel
//! says where that led, and the call is made on what was opened.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    ops::Deref,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Path, PathBuf},
};

use nix::fcntl::OFlag;

/// `None` allows every path.
pub(crate) struct Roots(pub Option<Vec<PathBuf>>);

/// A path that leads within the roots for as long as this lives.
pub(super) struct Pinned {
    path: PathBuf,
    _opened: Option<File>,
}

impl Deref for Pinned {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Roots {
    /// For a call that follows a link at the path's end.
    pub(super) fn target(&self, path: &Path) -> io::Result<Pinned> {
        let Some(roots) = &self.0 else { return Ok(as_it_is(path)) };
        let opened = match File::options().read(true).custom_flags(OFlag::O_PATH.bits()).open(path) {
            Ok(opened) => opened,
            // Whether a path outside exists is not to be told either, and a broken link may point there.
            Err(_) if path.is_symlink() => return Err(outside()),
            Err(_) if roots.iter().any(|root| root == path) => return Err(ErrorKind::NotFound.into()),
            Err(error) => return path.parent().map_or(Err(outside()), |parent| self.target(parent)).and(Err(error)),
        };
        let pinned = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
        let real = fs::read_link(&pinned)?;
        match roots.iter().any(|root| root.canonicalize().is_ok_and(|root| real.starts_with(root))) {
            true => Ok(Pinned { path: pinned, _opened: Some(opened) }),
            false => Err(outside()),
        }
    }

    /// For a call that changes a folder's entry, and follows no link at the path's end.
    pub(super) fn entry(&self, path: &Path) -> io::Result<Pinned> {
        if self.0.is_none() {
            return Ok(as_it_is(path));
        }
        let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(outside)?;
        let parent = self.target(parent)?;
        Ok(Pinned { path: parent.join(name), ..parent })
    }

    /// A folder, which is made with its parents if need be.
    pub(super) fn folder(&self, path: &Path) -> io::Result<Pinned> {
        match self.target(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.made(path, |entry| fs::create_dir(entry)),
            pinned => pinned,
        }
    }

    /// A file to be written, which is made with its parents if need be.
    pub(super) fn file(&self, path: &Path) -> io::Result<Pinned> {
        match self.target(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.made(path, |it| File::create_new(it).map(drop)),
            pinned => pinned,
        }
    }

    fn made(&self, path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> io::Result<Pinned> {
        let _parent = path.parent().map(|parent| self.folder(parent)).transpose()?;
        match make(&self.entry(path)?) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => self.target(path),
        }
    }
}

fn as_it_is(path: &Path) -> Pinned {
    Pinned { path: path.to_owned(), _opened: None }
}

fn outside() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "it is outside the folders that --file-roots allows")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::{ErrorKind::Denied, FileSystem, Uri, local::Local};

    #[tokio::test]
    async fn no_call_leaves_the_roots_by_dots_or_links() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().join(name);
        ["root", "root2"].iter().for_each(|name| fs::create_dir(path(name)).unwrap());
        fs::write(path("root2/key"), "kept").unwrap();
        for (link, target) in [("out", "root2"), ("key", "root2/key"), ("broken", "root2/new"), ("in", "root/a")] {
            symlink(path(target), path("root").join(link)).unwrap();
        }
        let files = Local::new(Roots(Some(vec![path("root")])));
        let uri = |name: &str| Uri::parse(&format!("file://{}/{name}", top.path().display())).unwrap();

        files.write(&uri("root/a/b/f"), "own".into()).await.unwrap();
        files.rename(&uri("root/a/b/f"), &uri("root/in/g")).await.unwrap();
        assert_eq!(files.read(&uri("root/in/g"), 9).await.unwrap(), "own");
        assert_eq!(files.list(&uri("root/a")).await.unwrap().len(), 2);
        assert!(files.status(&uri("root/in")).await.unwrap().is_link);
        assert!(!files.status(&uri("root/a")).await.unwrap().is_link);
        assert_eq!(files.find(&uri("root/no/such")).await.unwrap(), None);
        files.delete(&uri("root/no/such")).await.unwrap();

        let beyond = ["root2/key", "root2/new", "root/../root2/key", "root/out/key", "root/out/new/deep"];
        for name in beyond.into_iter().chain(["root/key", "root/broken"]) {
            let target = &uri(name);
            let mut outcomes = vec![
                files.status(target).await.map(drop),
                files.list(target).await.map(drop),
                files.read(target, 9).await.map(drop),
                files.download(target, &path("copy")).await,
                files.write(target, "lost".into()).await,
                files.upload(&path("root/a/g"), target).await,
                files.mkdirs(target).await,
                files.set_permission(target, 0o777).await,
                files.set_group(target, "root").await,
            ];
            if beyond.contains(&name) {
                outcomes.extend([files.delete(target).await, files.trash(target).await]);
                outcomes.push(files.rename(target, &uri("root/stolen")).await);
                outcomes.push(files.rename(&uri("root/a/g"), target).await);
            }
            let kinds: Vec<_> = outcomes.into_iter().map(|outcome| outcome.err().map(|error| error.kind)).collect();
            assert!(kinds.iter().all(|kind| *kind == Some(Denied)), "{name}: {kinds:?}");
        }
        files.delete(&uri("root/out")).await.unwrap();
        assert_eq!(files.delete(&uri("root")).await.unwrap_err().kind, Denied);
        assert_eq!(fs::read_to_string(path("root2/key")).unwrap(), "kept");
        assert_eq!(fs::read_dir(path("root2")).unwrap().count(), 1);
    }
}
