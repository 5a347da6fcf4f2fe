//! Brings an action's files, archives and libraries into its work folder.
//!
//! They are copies and never links, so that a program cannot change the application through them.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_filesystems::{Status, Uri};

use super::{archive::Format, tree::Tree};
use crate::{actions::Context, failure::Failure};

/// Links can make a folder hold itself.
const MAX_FOLDER_DEPTH: usize = 32;
const MAX_FOLDER_ENTRIES: usize = 200_000;

/// The first to claim a name keeps it: files, then archives, then libraries.
pub(super) async fn ship(
    context: &Context<'_>,
    action: &Element,
    configuration: &Configuration,
    tree: &Tree,
) -> Result<(), Failure> {
    let shipper = Shipper { context, tree };
    for element in ["file", "archive"] {
        for list in action.child_texts(element) {
            for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
                shipper.listed(item, element == "archive").await?;
            }
        }
    }
    for library in &context.assignment.libraries {
        shipper.library(library).await?;
    }
    for folder in configuration.get_list("oozie.launcher.oozie.libpath") {
        shipper.library_folder(folder).await?;
    }
    Ok(())
}

struct Shipper<'a> {
    context: &'a Context<'a>,
    tree: &'a Tree,
}

impl Shipper<'_> {
    /// `path` or `path#link`.
    async fn listed(&self, item: &str, is_archive: bool) -> Result<(), Failure> {
        let (path, link) = item.rsplit_once('#').unwrap_or((item, ""));
        let uri = self.context.in_application(path).map_err(Failure::fetching)?;
        let name = if link.is_empty() { uri.name() } else { link };
        let missing = || Failure::error("JA008", format_args!("File does not exist: {uri}#{name}"));
        let source = self.find(&uri).await?.ok_or_else(missing)?;
        match Format::of(uri.name()) {
            Some(format) if is_archive && source.is_file() => self.unpack(&source, format, name).await,
            _ => self.copy(&source, name).await,
        }
    }

    async fn library(&self, path: &str) -> Result<(), Failure> {
        let uri = self.context.in_application(path).map_err(Failure::fetching)?;
        let files = self.context.files(&uri).map_err(Failure::fetching)?;
        let source = files.status(&uri).await.map_err(Failure::fetching)?;
        self.copy(&source, uri.name()).await
    }

    /// A folder that does not exist is skipped, as in Oozie.
    async fn library_folder(&self, path: &str) -> Result<(), Failure> {
        let uri = self.context.in_application(path).map_err(Failure::fetching)?;
        let libraries = match self.context.files(&uri).map_err(Failure::fetching)?.list(&uri).await {
            Err(error) if error.is_not_found() => Vec::new(),
            listed => listed.map_err(Failure::fetching)?,
        };
        for library in &libraries {
            self.copy(library, library.uri.name()).await?;
        }
        Ok(())
    }

    async fn find(&self, uri: &Uri) -> Result<Option<Status>, Failure> {
        self.context.files(uri).map_err(Failure::fetching)?.find(uri).await.map_err(Failure::fetching)
    }

    async fn copy(&self, source: &Status, name: &str) -> Result<(), Failure> {
        if self.tree.holds(name) && self.place(name.as_ref()).is_ok() {
            return Ok(());
        }
        let files = self.context.files(&source.uri).map_err(Failure::fetching)?;
        let (mut pending, mut count) = (vec![(source.clone(), PathBuf::from(name))], 0);
        while let Some((next, name)) = pending.pop() {
            count += 1;
            if count > MAX_FOLDER_ENTRIES || name.components().count() > MAX_FOLDER_DEPTH {
                let limits = format!("{MAX_FOLDER_ENTRIES} entries or {MAX_FOLDER_DEPTH} levels");
                return Err(Failure::thrown(format_args!("{} cannot be shipped: it has over {limits}", source.uri)));
            }
            if next.is_folder() {
                self.tree.folder(&name).map_err(|error| cannot_place(&name, &error))?;
                let children = files.list(&next.uri).await.map_err(Failure::fetching)?;
                for child in children.into_iter().filter(|child| child.is_file() || child.is_folder()) {
                    let name = name.join(child.uri.name());
                    pending.push((child, name));
                }
            } else {
                let copy = self.place(&name)?;
                files.download(&next.uri, &copy).await.map_err(Failure::fetching)?;
                fs::set_permissions(copy, Permissions::from_mode(0o755))
                    .map_err(|error| cannot_place(&name, &error))?;
            }
        }
        Ok(())
    }

    async fn unpack(&self, source: &Status, format: Format, name: &str) -> Result<(), Failure> {
        let folder = self.place(name.as_ref())?;
        if self.tree.holds(name) {
            return Ok(());
        }
        let packed = self.place(format!(".{}", uuid::Uuid::new_v4()).as_ref())?;
        let files = self.context.files(&source.uri).map_err(Failure::fetching)?;
        files.download(&source.uri, &packed).await.map_err(Failure::fetching)?;
        let unpack = move || format.unpack(&packed, &Tree::create(&folder)?).and_then(|()| fs::remove_file(packed));
        let unpacked = tokio::task::spawn_blocking(unpack).await.unwrap_or_else(|error| Err(error.into()));
        unpacked.map_err(|error| Failure::thrown(format_args!("Cannot unpack {}: {error}", source.uri)))
    }

    fn place(&self, name: &Path) -> Result<PathBuf, Failure> {
        self.tree.place(name).map_err(|error| cannot_place(name, &error))
    }
}

fn cannot_place(name: &Path, error: &io::Error) -> Failure {
    Failure::thrown(format_args!("Cannot ship a file as [{}]: {error}", name.display()))
}
