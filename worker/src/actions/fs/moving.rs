//! The `move` command, and how a retry tells a move that has happened from one that cannot.

use howdah_common::xml::Element;
use howdah_filesystems::Status;
use howdah_proto::worker::outcome::Ending;

use super::{Commands, attribute, parse, refused};
use crate::failure::Failure;

impl Commands<'_> {
    pub(super) async fn move_paths(&self, command: &Element) -> Result<(), Failure> {
        let source = self.path(command, "source")?;
        let written = parse(attribute(command, "target"))?;
        let target = source.resolve(&written);
        if !target.same_file_system(&source) {
            return Err(Failure::error("FS007", "move, target NN URI different from that of source"));
        }
        let files = self.context.files(&source)?;
        let sources = self.matches(&*files, &source).await?;
        if !written.is_absolute() {
            return Err(Failure::error("FS011", format_args!("Path [{written}] cannot be relative")));
        }
        let existing = files.find(&target).await?;
        // Oozie ignores every failure of a retried move. Only this one shows that an earlier attempt made it.
        let moved_earlier = self.context.assignment.earlier_attempts > 0 && existing.is_some();
        if sources.is_empty() && !moved_earlier {
            return Err(Failure::error("FS006", format_args!("move, source path [{source}] does not exist")));
        }
        let into_folder = existing.as_ref().is_some_and(Status::is_folder);
        if sources.len() > 1 && !into_folder {
            let message = "move, could not rename multiple sources to the same target name";
            return Err(Failure::new(Ending::Error, "FS012", message));
        }
        for Status { uri, .. } in &sources {
            let destination = if into_folder { target.child(uri.name()) } else { target.clone() };
            // Hadoop's clients call this a success, though its stricter call refuses it.
            if destination == *uri {
                continue;
            }
            let message = format!("move, could not move [{uri}] to [{written}]");
            files.rename(uri, &destination).await.map_err(|error| refused(error, "FS008", message))?;
        }
        Ok(())
    }
}
