//! A new folder that is filled under names which users chose, and that no such name can lead out of.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::OpenOptionsExt,
    path::{Component, Path, PathBuf},
};

#[derive(Clone)]
pub(super) struct Tree(PathBuf);

impl Tree {
    pub fn create(root: &Path) -> io::Result<Self> {
        fs::create_dir(root).map(|()| Self(root.to_owned()))
    }

    /// A launcher may have made it, to give it to the job's user.
    pub fn of_attempt(work_folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(work_folder).map(|()| Self(work_folder.to_owned()))
    }

    pub fn holds(&self, name: &str) -> bool {
        fs::symlink_metadata(self.0.join(name)).is_ok()
    }

    /// Where `name` lies, after making its parents. None of them is a link, which could point anywhere.
    pub fn place(&self, name: &Path) -> io::Result<PathBuf> {
        let mut path = self.0.clone();
        for component in name.components() {
            match component {
                Component::CurDir => {}
                Component::Normal(next) => {
                    if path != self.0 {
                        ensure_folder(&path, name)?;
                    }
                    path.push(next);
                }
                _ => return Err(outside(name)),
            }
        }
        Ok(path)
    }

    /// A [place](Self::place) with nothing in it. A later entry replaces an earlier one, and never writes through it.
    pub fn vacate(&self, name: &Path) -> io::Result<PathBuf> {
        let path = self.place(name)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(path),
        }
    }

    pub fn folder(&self, name: &Path) -> io::Result<()> {
        ensure_folder(&self.place(name)?, name)
    }

    pub fn file(&self, name: &Path, mode: u32) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(mode).open(self.vacate(name)?)
    }
}

fn ensure_folder(path: &Path, name: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(()),
        Ok(metadata) if metadata.is_symlink() => Err(outside(name)),
        _ => fs::create_dir(path),
    }
}

fn outside(name: &Path) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("[{}] leads outside its folder", name.display()))
}
