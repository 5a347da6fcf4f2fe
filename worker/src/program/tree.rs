//! A new folder that is filled under names which users chose, and that no such name can lead out of.

use std::{
    cell::Cell,
    fs::{self, File},
    io,
    os::unix::fs::OpenOptionsExt,
    path::{Component, Path, PathBuf},
};

use super::CONFIGURATION_NAME;
use crate::launcher::spare::Spare;

pub(super) struct Tree {
    root: PathBuf,
    /// It came with a configuration file, which counts as absent.
    has_blank: Cell<bool>,
}

impl Tree {
    pub fn create(root: &Path) -> io::Result<Self> {
        fs::create_dir(root).map(|()| Self { root: root.to_owned(), has_blank: Cell::new(false) })
    }

    /// A launcher may have made it, to give it to the job's user.
    pub fn of_attempt(work_folder: &Path, spare: Option<&Spare>) -> io::Result<Self> {
        let is_lent = spare.is_some_and(|spare| spare.lend(work_folder));
        if !is_lent {
            fs::create_dir_all(work_folder)?;
        }
        Ok(Self { root: work_folder.to_owned(), has_blank: Cell::new(is_lent) })
    }

    /// Where `name` lies, after making its parents. None of them is a link, which could point anywhere.
    pub fn place(&self, name: &Path) -> io::Result<PathBuf> {
        let mut path = self.root.clone();
        for component in name.components() {
            match component {
                Component::CurDir => {}
                Component::Normal(next) => {
                    if path != self.root {
                        ensure_folder(&path, name)?;
                    }
                    if path == self.root && next == CONFIGURATION_NAME && self.has_blank.take() {
                        fs::remove_file(path.join(next))?;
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
        if name == Path::new(CONFIGURATION_NAME) && self.has_blank.take() {
            return File::options().write(true).open(self.root.join(name));
        }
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
