//! The files that are checked, here or on a cluster, and which of them a path in a job stands for.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use howdah_common::location;
use howdah_common::settings::Settings;
use howdah_filesystems::delegated::Nobody;
use howdah_filesystems::{FileSystem, FileSystems, Uri};
use tokio::runtime::Runtime;

use crate::config::Site;
use crate::run::os_user;

const LOCAL: &str = "file://";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    /// A search passes over it: a link to a folder may form a loop, and a pipe may never end.
    Other,
}

pub type Listing = Rc<BTreeMap<String, Entry>>;

/// Files go by their full URIs. Each is listed or read once. A failure is its cause, in words.
pub struct Estate<'a> {
    site: &'a Site,
    /// The URI of each folder that the user named or named a file in, and how they spelled it.
    spellings: Vec<(String, String)>,
    clusters: Option<(Runtime, FileSystems)>,
    listings: HashMap<String, Result<Listing, String>>,
    contents: HashMap<String, Result<Rc<[u8]>, String>>,
}

impl<'a> Estate<'a> {
    pub fn new(site: &'a Site) -> Self {
        Self { site, spellings: Vec::new(), clusters: None, listings: HashMap::new(), contents: HashMap::new() }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.site.settings
    }

    /// The URI of what the user named, and whether it is a folder.
    pub fn enter(&mut self, path: &Path) -> Result<(String, bool), String> {
        let spelled = path.to_string_lossy();
        if spelled.contains("://") && !spelled.starts_with(LOCAL) {
            let (runtime, files, uri) = self.remote(&spelled)?;
            let status = runtime.block_on(files.status(&uri)).map_err(|error| error.cause)?;
            return Ok((location::resolve(&uri.to_string(), "."), status.is_folder()));
        }
        let path = Path::new(spelled.strip_prefix(LOCAL).unwrap_or(&spelled));
        let is_folder = path.is_dir();
        let folder = if is_folder { path } else { path.parent().unwrap_or(path) };
        let real = Path::new(".").join(folder).canonicalize().map_err(|error| error.to_string())?;
        let uri = location::resolve(LOCAL, &real.to_string_lossy());
        self.spellings.push((child(&uri, ""), folder.join("").to_string_lossy().into_owned()));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok((if is_folder { uri } else { child(&uri, &name) }, is_folder))
    }

    /// As the user would name it.
    pub fn shown(&self, uri: &str) -> String {
        let spell = |(root, spelled): &(String, String)| match uri.strip_prefix(root) {
            None if child(uri, "") == *root => Some(spelled.strip_suffix('/').unwrap_or(spelled).to_owned()),
            below => Some(format!("{spelled}{}", below?)),
        };
        self.spellings.iter().find_map(spell).unwrap_or_else(|| uri.strip_prefix(LOCAL).unwrap_or(uri).to_owned())
    }

    fn remote(&mut self, uri: &str) -> Result<(&Runtime, Arc<dyn FileSystem>, Uri), String> {
        let clusters = match self.clusters.take() {
            Some(clusters) => clusters,
            None => (
                Runtime::new().map_err(|error| error.to_string())?,
                FileSystems::load(&self.site.properties, Arc::new(Nobody)).map_err(|error| error.to_string())?,
            ),
        };
        let (runtime, all) = self.clusters.insert(clusters);
        let _inside = runtime.enter();
        let uri = all.qualify(&Uri::parse(uri).map_err(|error| error.cause)?);
        Ok((runtime, all.open(&uri, &os_user()).map_err(|error| error.cause)?, uri))
    }

    pub fn list(&mut self, folder: &str) -> Result<Listing, String> {
        if let Some(known) = self.listings.get(folder) {
            return known.clone();
        }
        let listing = match folder.strip_prefix(LOCAL) {
            Some(path) => list_local(path).map_err(|error| error.to_string()),
            None => self.remote(folder).and_then(|(runtime, files, uri)| {
                let statuses = runtime.block_on(files.list(&uri)).map_err(|error| error.cause)?;
                let entry = |is_folder| if is_folder { Entry::Folder } else { Entry::File };
                Ok(statuses.iter().map(|it| (it.uri.name().to_owned(), entry(it.is_folder()))).collect())
            }),
        };
        self.listings.entry(folder.to_owned()).or_insert(listing.map(Rc::new)).clone()
    }

    /// A local file that is too long is cut one byte after the limit.
    pub fn read(&mut self, file: &str) -> Result<Rc<[u8]>, String> {
        if let Some(known) = self.contents.get(file) {
            return known.clone();
        }
        let enough = (self.settings().max_definition_bytes as u64).saturating_add(1);
        let mut bytes = Vec::new();
        let read = match file.strip_prefix(LOCAL) {
            Some(path) => {
                let read = fs::File::open(path).and_then(|open| open.take(enough).read_to_end(&mut bytes));
                read.map(|_| bytes.into()).map_err(|error| error.to_string())
            }
            None => self.remote(file).and_then(|(runtime, files, uri)| {
                Ok(runtime.block_on(files.read(&uri, enough)).map_err(|error| error.cause)?[..].into())
            }),
        };
        self.contents.entry(file.to_owned()).or_insert(read).clone()
    }

    /// What has been read under that name.
    pub fn known(&self, file: &str) -> Option<Rc<[u8]>> {
        self.contents.get(file)?.clone().ok()
    }

    /// Whether `path` leads to something from `folder`. Where a folder cannot be listed, nobody knows.
    pub fn has(&mut self, folder: &str, path: &str) -> Option<bool> {
        let mut here = folder.to_owned();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name != ".." && !self.list(&here).ok()?.contains_key(name) {
                return Some(false);
            }
            here = if name == ".." { location::resolve(&here, name) } else { child(&here, name) };
        }
        Some(true)
    }

    /// The file that stands for `uri`, which `near` names. Applications are checked where they are written as well as
    /// where they are deployed, so this is the longest end of the path that leads to a file from a folder at or above
    /// `near`. The bare name counts only in `near`'s own folder. No host in `uri` is ever asked.
    pub fn locate(&mut self, uri: &str, near: &str) -> Option<String> {
        let up = |folder: &String| Some(location::resolve(folder, "..")).filter(|above| above != folder);
        let folders: Vec<_> = std::iter::successors(up(&near.to_owned()), up).collect();
        let place = location::place_of(uri);
        let place = place.trim_end_matches('/');
        let ends = std::iter::once(place).chain(place.match_indices('/').map(|(slash, _)| &place[slash + 1..]));
        for end in ends.filter(|end| !end.is_empty()) {
            for folder in folders.iter().take(if end.contains('/') { usize::MAX } else { 1 }) {
                let found = child(folder, end);
                if (found != near || end.contains('/')) && self.has(folder, end) == Some(true) {
                    return Some(found);
                }
            }
        }
        None
    }
}

pub fn child(folder: &str, name: &str) -> String {
    format!("{folder}{}{name}", if folder.ends_with('/') { "" } else { "/" })
}

fn list_local(folder: &str) -> std::io::Result<BTreeMap<String, Entry>> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_dir() => Entry::Folder,
            kind if kind.is_file() || entry.path().is_file() => Entry::File,
            _ => Entry::Other,
        };
        Ok((entry.file_name().to_string_lossy().into_owned(), kind))
    };
    fs::read_dir(folder)?.map(read).collect()
}
