//! Describes a program's start for whoever asks what the attempt ran, without its secrets.

use std::ffi::OsString;

use howdah_common::{configuration::Configuration, secrets::Secrets};
use howdah_proto::{MAX_DETAILS_BYTES, api::Command, archive::Details, model::Property};
use prost::Message;

use super::{Job, Program};
use crate::hadoop::yarn;

/// The rest of the file is for the ids of Hadoop jobs.
const MAX_DESCRIPTION_BYTES: usize = MAX_DETAILS_BYTES / 4 * 3;
/// A shorter text is never left out to make room.
const MIN_DROPPED_BYTES: usize = 64;

impl Job<'_> {
    /// `None` if the leader has not said which of the job's secrets to mask.
    pub(super) fn describe(&self, program: &Program, environment: &[(String, OsString)]) -> Option<Details> {
        let copied = &self.context.assignment.secrets.as_ref()?.properties;
        let environment: Configuration =
            environment.iter().map(|(name, value)| (name.as_str(), value.to_string_lossy())).collect();
        let name = program.name.to_string_lossy();
        let words = flagged([&*name].into_iter().chain(program.arguments.iter().map(String::as_str)));
        let of_tool = self.secrets.iter().map(|secret| ("secret", secret));
        let of_job = copied.iter().map(|it| (it.name.as_str(), it.value.as_str()));
        let own = words.iter().copied().chain(environment.iter()).chain(self.configuration.iter());
        let secrets = Secrets::among(of_tool.chain(of_job).chain(own));
        let shown = |settings: &Configuration| {
            settings.iter().map(|(name, value)| Property::new(secrets.text(name), secrets.value(name, value))).collect()
        };
        let command = Command {
            words: words.iter().map(|(flag, word)| secrets.value(flag, word).into_owned()).collect(),
            folder: self.folder().to_string_lossy().into_owned(),
            environment: shown(&environment),
        };
        let web_url = yarn::web_url(self.cluster()).unwrap_or_default();
        let configuration = shown(&self.configuration);
        Some(fitted(Details { commands: vec![command], configuration, web_url, child_ids: Vec::new() }))
    }
}

/// Each word with the flag that it is the value of, if any, since `--password` makes a secret of the next word.
fn flagged<'a>(words: impl Iterator<Item = &'a str>) -> Vec<(&'a str, &'a str)> {
    let mut flag = "";
    let next = |word: &'a str| {
        let is_flag = word.starts_with("--") && !word.contains(['=', ' ']);
        (std::mem::replace(&mut flag, if is_flag { word } else { "" }), word)
    };
    words.map(next).collect()
}

/// The longest values go first, and whole: a part of a secret could not be masked any more.
fn fitted(mut details: Details) -> Details {
    let mut max_bytes = MAX_DESCRIPTION_BYTES / 2;
    while details.encoded_len() > MAX_DESCRIPTION_BYTES {
        let Details { commands, configuration, .. } = &mut details;
        if max_bytes < MIN_DROPPED_BYTES {
            for Command { words, environment, .. } in commands {
                words.truncate(words.len() / 2);
                words.push("[more words are not kept]".to_owned());
                environment.truncate(environment.len() / 2);
            }
            configuration.truncate(configuration.len() / 2);
            continue;
        }
        let of_commands = commands.iter_mut().flat_map(|Command { words, environment, .. }| {
            words.iter_mut().chain(environment.iter_mut().map(|variable| &mut variable.value))
        });
        for text in of_commands.chain(configuration.iter_mut().map(|it| &mut it.value)) {
            if text.len() > max_bytes {
                *text = format!("[{} bytes are not kept]", text.len());
            }
        }
        max_bytes /= 2;
    }
    details
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_that_is_too_large_loses_its_longest_values_and_then_its_ends() {
        let details = |words: Vec<String>| Details {
            commands: vec![Command { words, ..Command::default() }],
            configuration: vec![Property::new("long", "x".repeat(MAX_DETAILS_BYTES)), Property::new("short", "y")],
            ..Details::default()
        };
        let few = fitted(details(vec!["a".repeat(1000)]));
        assert_eq!(few.commands[0].words, ["a".repeat(1000)]);
        let values: Vec<_> = few.configuration.iter().map(|it| it.value.as_str()).collect();
        assert_eq!(values, ["[524288 bytes are not kept]", "y"]);

        let many = fitted(details(vec!["a".repeat(20); 100_000]));
        assert!(many.encoded_len() <= MAX_DESCRIPTION_BYTES);
        assert_eq!(many.commands[0].words.last().unwrap(), "[more words are not kept]");
    }
}
