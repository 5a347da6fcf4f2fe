//! The `fs` action: its commands run in order, until the first failure, with no rollback.

mod attributes;
mod moving;

use howdah_common::xml::Element;
use howdah_filesystems::{Error, ErrorKind, FileSystem, Status, Uri, glob};

use super::Context;
use crate::failure::Failure;

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let name_node = action.child_text("name-node").map(|text| parse(&text).and_then(with_scheme)).transpose()?;
    let commands = Commands { context, name_node };
    for command in action.elements() {
        match command.name.as_str() {
            "mkdir" => commands.mkdir(command).await?,
            "delete" => commands.delete(command).await?,
            "move" => commands.move_paths(command).await?,
            "chmod" => commands.chmod(command).await?,
            "chgrp" => commands.chgrp(command).await?,
            "touchz" => commands.touchz(command).await?,
            "setrep" => commands.setrep(command).await?,
            _ => {}
        }
    }
    Ok(())
}

struct Commands<'a> {
    context: &'a Context<'a>,
    name_node: Option<Uri>,
}

impl Commands<'_> {
    /// The full URI in an attribute.
    fn path(&self, command: &Element, name: &str) -> Result<Uri, Failure> {
        let path = parse(attribute(command, name))?;
        match &self.name_node {
            None => with_scheme(path),
            Some(_) if !path.is_absolute() => {
                Err(Failure::error("FS011", format_args!("Path [{path}] cannot be relative")))
            }
            Some(name_node) if path.authority().is_none() && path.scheme() == name_node.scheme() => {
                Ok(name_node.with_path(path.path()))
            }
            Some(name_node) => Ok(name_node.resolve(&path)),
        }
    }

    async fn matches(&self, files: &dyn FileSystem, pattern: &Uri) -> Result<Vec<Status>, Failure> {
        glob(files, pattern, self.context.max_glob_matches()?).await.map_err(|error| match error.kind {
            ErrorKind::TooLarge => {
                Failure::error("FS013", "too many globbed files/dirs to do FS operation").with_detail(error)
            }
            _ => error.into(),
        })
    }

    async fn mkdir(&self, command: &Element) -> Result<(), Failure> {
        let path = self.path(command, "path")?;
        let files = self.context.files(&path)?;
        if files.find(&path).await?.is_some() {
            return Ok(());
        }
        let message = format!("mkdir, path [{path}] could not create directory");
        files.mkdirs(&path).await.map_err(|error| refused(error, "FS004", message))
    }

    async fn delete(&self, command: &Element) -> Result<(), Failure> {
        let pattern = self.path(command, "path")?;
        let files = self.context.files(&pattern)?;
        if pattern.scheme() == Some("hcat") {
            let message = format!("delete, path [{pattern}] could not delete path");
            return files.delete(&pattern).await.map_err(|error| refused(error, "FS005", message));
        }
        for Status { uri, .. } in self.matches(&*files, &pattern).await? {
            let (deleted, message) = if command.attribute("skip-trash") == Some("false") {
                (files.trash(&uri).await, format!("Could not move path [{uri}] to trash on delete"))
            } else {
                (files.delete(&uri).await, format!("delete, path [{uri}] could not delete path"))
            };
            // An earlier match may have been its parent.
            if let Some(error) = deleted.err().filter(|error| !error.is_not_found()) {
                return Err(refused(error, "FS005", message));
            }
        }
        Ok(())
    }

    async fn touchz(&self, command: &Element) -> Result<(), Failure> {
        let path = self.path(command, "path")?;
        let files = self.context.files(&path)?;
        match files.find(&path).await? {
            Some(found) if found.is_folder() => Err(Failure::error("Exception", format_args!("{path} is a directory"))),
            Some(found) if found.size_bytes > 0 => {
                Err(Failure::error("Exception", format_args!("{path} must be a zero-length file")))
            }
            _ => Ok(files.write(&path, bytes::Bytes::new()).await?),
        }
    }
}

fn attribute<'e>(command: &'e Element, name: &str) -> &'e str {
    command.attribute(name).unwrap_or_default().trim()
}

fn parse(text: &str) -> Result<Uri, Failure> {
    Uri::parse(text).map_err(|error| Failure::error("IllegalArgumentException", error))
}

fn with_scheme(path: Uri) -> Result<Uri, Failure> {
    match path.scheme() {
        Some(_) => Ok(path),
        None => Err(Failure::error("FS001", format_args!("Missing scheme in path [{path}]"))),
    }
}

/// A command's own code, for a change that the file system was able to consider and did not make.
fn refused(error: Error, code: &'static str, message: String) -> Failure {
    match error.kind {
        ErrorKind::Denied | ErrorKind::Unreachable => error.into(),
        _ => Failure::error(code, message).with_detail(error),
    }
}

/// Where Oozie has no code of its own, it gives the name of the Java exception.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::Denied => "FS014",
            ErrorKind::UnsupportedScheme => "FS002",
            ErrorKind::NotFound => "FileNotFoundException",
            _ => "IOException",
        };
        Self::error(code, error)
    }
}
