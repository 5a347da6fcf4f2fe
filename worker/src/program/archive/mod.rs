//! Unpacks an archive, within its folder and within a budget.

#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    io::{self, BufReader, Read},
    os::unix::fs::symlink,
    path::Path,
};

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use super::tree::Tree;

/// Any archive may unpack to this much, and a larger one to a multiple of its own size.
const FREE_BYTES: u64 = 256 << 20;
const MAX_GROWTH_FACTOR: u64 = 100;
const MAX_UNPACKED_BYTES: u64 = 64 << 30;
const MAX_ENTRIES: u64 = 500_000;
/// A name makes a folder for each of its parts, and those are not entries of their own.
const MAX_NAME_DEPTH: usize = 64;
/// YARN makes all that it unpacks executable.
const FILE_MODE: u32 = 0o755;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Zip,
    Tar,
    TarGz,
}

impl Format {
    pub fn of(file_name: &str) -> Option<Self> {
        let name = file_name.to_ascii_lowercase();
        [(".zip", Self::Zip), (".jar", Self::Zip), (".tar", Self::Tar), (".tar.gz", Self::TarGz), (".tgz", Self::TarGz)]
            .into_iter()
            .find_map(|(ending, format)| name.ends_with(ending).then_some(format))
    }

    pub fn unpack(self, archive: &Path, into: &Tree) -> io::Result<()> {
        let file = File::open(archive)?;
        let limit_bytes =
            file.metadata()?.len().saturating_mul(MAX_GROWTH_FACTOR).clamp(FREE_BYTES, MAX_UNPACKED_BYTES);
        let mut unpacker = Unpacker { into, limit_bytes, bytes: 0, entries: 0 };
        match self {
            Self::Zip => unpacker.zip(BufReader::new(file)),
            Self::Tar => unpacker.tar(BufReader::new(file)),
            Self::TarGz => unpacker.tar(MultiGzDecoder::new(file)),
        }
    }
}

struct Unpacker<'a> {
    into: &'a Tree,
    limit_bytes: u64,
    bytes: u64,
    entries: u64,
}

impl Unpacker<'_> {
    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let (name, size_bytes) = (entry.name().to_owned(), entry.size());
            let name = self.admit(name.as_ref(), size_bytes)?;
            if entry.is_dir() { self.into.folder(name)? } else { self.file(name, size_bytes, entry)? }
        }
        Ok(())
    }

    fn tar(&mut self, file: impl Read) -> io::Result<()> {
        // The reader is bounded too, since a header can claim a name of any length.
        let mut archive = tar::Archive::new(file.take(2 * self.limit_bytes));
        for entry in archive.entries()? {
            let entry = entry?;
            let (name, size_bytes) = (entry.path()?.into_owned(), entry.size());
            let name = self.admit(&name, size_bytes)?;
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Directory => self.into.folder(name)?,
                // It may point anywhere, as in a Python environment. Nothing is unpacked through it.
                EntryType::Symlink => symlink(target, self.into.vacate(name)?)?,
                EntryType::Link => fs::hard_link(self.into.place(&target)?, self.into.vacate(name)?)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.file(name, size_bytes, entry)?
                }
                _ => {}
            }
        }
        if archive.into_inner().limit() == 0 { Err(self.too_large()) } else { Ok(()) }
    }

    /// Counts an entry before any of it is written. A leading slash is dropped, as `tar` and `unzip` drop it.
    fn admit<'n>(&mut self, name: &'n Path, size_bytes: u64) -> io::Result<&'n Path> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes.saturating_add(size_bytes));
        if self.bytes > self.limit_bytes {
            return Err(self.too_large());
        }
        if self.entries > MAX_ENTRIES || name.components().count() > MAX_NAME_DEPTH {
            return Err(io::Error::other(format!("it has over {MAX_ENTRIES} entries or {MAX_NAME_DEPTH} levels")));
        }
        Ok(name.strip_prefix("/").unwrap_or(name))
    }

    fn file(&self, name: &Path, size_bytes: u64, content: impl Read) -> io::Result<()> {
        let written = io::copy(&mut content.take(size_bytes + 1), &mut self.into.file(name, FILE_MODE)?)?;
        if written != size_bytes {
            return Err(io::Error::other(format!("[{}] is not of the size that the archive gives", name.display())));
        }
        Ok(())
    }

    fn too_large(&self) -> io::Error {
        io::Error::other(format!("it unpacks to more than its limit of {} bytes", self.limit_bytes))
    }
}
