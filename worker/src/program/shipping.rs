//! Brings an action's files, archives and libraries into its work folder.
//!
//! None is a link to the application, so a program cannot change that through them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_filesystems::{Status, Uri};

use super::{archive::Format, cache, sharelib, tree::Tree};
use crate::{actions::Context, failure::Failure};

/// Links can make a folder hold itself.
const MAX_FOLDER_DEPTH: usize = 32;
const MAX_FOLDER_ENTRIES: usize = 200_000;

/// A file, folder or unpacked archive in the work folder.
pub(crate) struct Shipped {
    /// Where it came from, in full.
    pub uri: Uri,
    pub name: String,
    pub is_archive: bool,
    pub is_folder: bool,
}

impl Shipped {
    pub fn is_jar(&self) -> bool {
        !self.is_archive && !self.is_folder && self.name.ends_with(".jar")
    }

    /// What to give a tool that passes it on. A local file's copy has the name and mode that the action expects.
    pub fn source_or_copy(&self, work_folder: &Path) -> Uri {
        let copy = (self.uri.is_local() && !self.is_archive).then(|| Uri::from_local(&work_folder.join(&self.name)));
        copy.and_then(Result::ok).unwrap_or_else(|| self.uri.clone())
    }
}

/// The first to claim a name keeps it: the script, files, archives, libraries, and then the sharelib.
pub(super) async fn ship(
    context: &Context<'_>,
    action: &Element,
    configuration: &Configuration,
    tree: &Tree,
) -> Result<Vec<Shipped>, Failure> {
    let mut shipper = Shipper { context, tree, shipped: Vec::new() };
    let has_script = ["pig", "hive", "hive2"].contains(&&*action.name) && context.submitted_script().is_none();
    if let Some(script) = action.child_text("script").filter(|_| has_script) {
        shipper.listed(&script, false).await?;
    }
    for element in ["file", "archive"] {
        for list in action.child_texts(element) {
            for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
                shipper.listed(item, element == "archive").await?;
            }
        }
    }
    let mut libraries = Vec::new();
    for path in &context.assignment.libraries {
        let uri = context.in_application(path).map_err(Failure::fetching)?;
        libraries.push(context.files(&uri).map_err(Failure::fetching)?.status(&uri).await.map_err(Failure::fetching)?);
    }
    for folder in configuration.get_list("oozie.launcher.oozie.libpath") {
        libraries.extend(context.list_if_present(&context.in_application(folder).map_err(Failure::fetching)?).await?);
    }
    libraries.extend(sharelib::additions(context, action, configuration).await?);
    for library in &libraries {
        shipper.bring(library, library.uri.name(), None).await?;
    }
    Ok(shipper.shipped)
}

struct Shipper<'a> {
    context: &'a Context<'a>,
    tree: &'a Tree,
    shipped: Vec<Shipped>,
}

impl Shipper<'_> {
    /// `path` or `path#link`.
    async fn listed(&mut self, item: &str, is_archive: bool) -> Result<(), Failure> {
        let (path, link) = item.rsplit_once('#').unwrap_or((item, ""));
        let uri = self.context.in_application(path).map_err(Failure::fetching)?;
        let name = if link.is_empty() { uri.name() } else { link };
        let missing = || Failure::error("JA008", format_args!("File does not exist: {uri}#{name}"));
        let found = self.context.files(&uri).map_err(Failure::fetching)?.find(&uri).await;
        let source = found.map_err(Failure::fetching)?.ok_or_else(missing)?;
        self.bring(&source, name, Format::of(uri.name()).filter(|_| is_archive && source.is_file())).await
    }

    async fn bring(&mut self, source: &Status, name: &str, packed_as: Option<Format>) -> Result<(), Failure> {
        if fs::symlink_metadata(self.place(name.as_ref())?).is_ok() {
            return Ok(());
        }
        let (uri, is_archive) = (self.context.file_systems.qualify(&source.uri), packed_as.is_some());
        match packed_as {
            Some(format) => self.unpack(source, format, name).await?,
            None => self.copy(source, name).await?,
        }
        self.shipped.push(Shipped { uri, name: name.to_owned(), is_archive, is_folder: source.is_folder() });
        Ok(())
    }

    async fn copy(&self, source: &Status, name: &str) -> Result<(), Failure> {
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
                let is_jar = name.extension().is_some_and(|kind| kind == "jar");
                cache::fetch(self.context, &*files, &next, &self.place(&name)?, is_jar).await?;
            }
        }
        Ok(())
    }

    async fn unpack(&self, source: &Status, format: Format, name: &str) -> Result<(), Failure> {
        let folder = self.place(name.as_ref())?;
        let packed = self.place(format!(".{}", uuid::Uuid::new_v4()).as_ref())?;
        let files = self.context.files(&source.uri).map_err(Failure::fetching)?;
        cache::fetch(self.context, &*files, source, &packed, true).await?;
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
