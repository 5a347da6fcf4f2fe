//! The commands that change what is recorded of a path: `chmod`, `chgrp` and `setrep`.

use howdah_common::xml::Element;
use howdah_filesystems::{FileSystem, Status, Uri};

use super::{Commands, attribute, parse, with_scheme};
use crate::failure::Failure;

const STICKY: u16 = 0o1000;

enum Change<'a> {
    Permission(u16),
    Group(&'a str),
}

impl Commands<'_> {
    pub(super) async fn chmod(&self, command: &Element) -> Result<(), Failure> {
        let mask = attribute(command, "permissions");
        self.change_all(command, |path| permission(mask, path).map(Change::Permission)).await
    }

    pub(super) async fn chgrp(&self, command: &Element) -> Result<(), Failure> {
        self.change_all(command, |_| Ok(Change::Group(attribute(command, "group")))).await
    }

    /// The change is read after the paths, since Oozie reports a missing path before a bad mask.
    async fn change_all<'c>(
        &self,
        command: &Element,
        change: impl Fn(&Uri) -> Result<Change<'c>, Failure>,
    ) -> Result<(), Failure> {
        let pattern = self.path(command, "path")?;
        let files = self.context.files(&pattern)?;
        let matches = self.matches(&*files, &pattern).await?;
        if matches.is_empty() {
            let message = format!("{}, path(s) that matches [{pattern}] does not exist", command.name);
            return Err(Failure::error("FS009", message));
        }
        let dir_files = command.attribute("dir-files").is_none_or(|flag| flag.eq_ignore_ascii_case("true"));
        let levels = match command.child("recursive") {
            _ if !dir_files => 0,
            None => 1,
            Some(_) => usize::MAX,
        };
        for found in matches {
            change(&found.uri)?.apply_below(&*files, found, levels).await?;
        }
        Ok(())
    }

    /// As in Oozie, it takes no name node, skips anything but a file, and does not fail if the file system does.
    pub(super) async fn setrep(&self, command: &Element) -> Result<(), Failure> {
        let Some(factor) = command.attribute("replication-factor") else { return Ok(()) };
        let replicas = factor.parse().map_err(|_| not_a_number(factor))?;
        let path = with_scheme(parse(attribute(command, "path"))?)?;
        let files = self.context.files(&path)?;
        let changed = match files.find(&path).await {
            Ok(Some(found)) if found.is_file() => files.set_replication(&path, replicas).await,
            found => found.map(drop),
        };
        if let Err(error) = changed {
            self.context.output.note(&format!("setrep had no effect: {error}"));
        }
        Ok(())
    }
}

impl Change<'_> {
    /// Children come before their folder, whose new permission may shut us out of it.
    async fn apply_below(&self, files: &dyn FileSystem, top: Status, levels: usize) -> Result<(), Failure> {
        let mut pending = vec![(top, levels)];
        while let Some((status, levels)) = pending.pop() {
            if status.is_folder() && levels > 0 {
                let children = files.list(&status.uri).await?;
                pending.push((status, 0));
                // A link may lead out of the folder that was named.
                pending.extend(children.into_iter().filter(|child| !child.is_link).map(|child| (child, levels - 1)));
                continue;
            }
            match self {
                Self::Permission(permission) => files.set_permission(&status.uri, *permission).await?,
                Self::Group(group) => files.set_group(&status.uri, group).await?,
            }
        }
        Ok(())
    }
}

/// Three octal digits, or ten characters as `ls` shows them.
fn permission(mask: &str, path: &Uri) -> Result<u16, Failure> {
    match mask.as_bytes() {
        digits @ [_, _, _] if digits.iter().all(u8::is_ascii_digit) => {
            u16::from_str_radix(mask, 8).map_err(|_| not_a_number(mask))
        }
        [_, letters @ ..] if letters.len() == 9 && letters.iter().all(|letter| b"rwxsStT-".contains(letter)) => {
            let bits = letters.iter().fold(0, |bits, letter| bits << 1 | u16::from(!b"-ST".contains(letter)));
            Ok(if mask.ends_with(['t', 'T']) { bits | STICKY } else { bits })
        }
        _ => Err(Failure::error("FS010", format_args!("chmod, path [{path}] invalid permissions mask [{mask}]"))
            .with_detail("write permissions as three octal digits (750) or as ten characters (-rwxr-x---)")),
    }
}

fn not_a_number(text: &str) -> Failure {
    Failure::error("NumberFormatException", format_args!("For input string: \"{text}\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_are_three_digits_or_ten_characters() {
        for (mask, wanted) in [
            ("640", Ok(0o640)),
            ("drwxr-x---", Ok(0o750)),
            ("-rwxrwxrwt", Ok(0o1777)),
            ("-rwxrwxrwT", Ok(0o1776)),
            ("778", Err("NumberFormatException")),
            ("0750", Err("FS010")),
            ("g+w", Err("FS010")),
            ("rwxr-x---", Err("FS010")),
            ("u=rwx,g=rx", Err("FS010")),
        ] {
            assert_eq!(
                permission(mask, &Uri::local_root()).map_err(|failure| failure.code),
                wanted.map_err(str::to_owned),
                "{mask}"
            );
        }
    }
}
