//! Oozie's way of writing a command line, put into clap's: whole words after one dash, `-D` in its three forms, `-X`.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;

use anyhow::Context;
use clap::{Arg, Command};

/// Oozie's script hands these to the JVM, ahead of the `-D` words before the command.
const JVM_VARIABLES: [&str; 2] = ["OOZIE_CLIENT_OPTS", "JAVA_PROPERTIES"];

#[derive(Default)]
pub struct Words {
    /// Each flag as `--name` or `--name=value`, so that no value can be taken for a flag.
    pub for_clap: Vec<String>,
    /// What Oozie's client would have as JVM properties.
    pub settings: BTreeMap<String, String>,
    /// Oozie says nothing of a word that belongs to no flag, so scripts have them.
    pub ignored: Vec<String>,
}

impl Words {
    pub fn read(commands: &Command, arguments: &[OsString]) -> anyhow::Result<Self> {
        let text = |word: &OsString| word.to_str().map(str::to_owned).with_context(|| format!("{word:?} is not UTF-8"));
        let variables = JVM_VARIABLES.map(|name| std::env::var(name).unwrap_or_default()).join(" ");
        let options = variables.split_whitespace().filter(|option| option.starts_with("-D")).map(str::to_owned);
        Ok(Self::of(commands, options.map(Ok).chain(arguments.iter().map(text)).collect::<Result<_, _>>()?))
    }

    pub fn of(commands: &Command, words: Vec<String>) -> Self {
        let (mut read, mut words) = (Self::default(), words.into_iter().peekable());
        while let Some(setting) = words.next_if(|word| word.starts_with("-D")) {
            let (name, value) = setting[2..].split_once('=').unwrap_or((&setting[2..], ""));
            read.settings.insert(name.to_owned(), value.to_owned());
        }
        let command = words.peek().and_then(|name| commands.find_subcommand(name));
        read.for_clap.extend(words.next());
        match command {
            Some(command) => read.flags(command, words.collect()),
            None => read.for_clap.extend(words.map(help_or_itself)),
        }
        read
    }

    fn flags(&mut self, command: &Command, words: Vec<String>) {
        let (mut words, mut seen) = (words.into_iter().peekable(), HashSet::new());
        let is_value = |word: &String| find(command, word).is_none();
        while let Some(word) = words.next() {
            let Some((flag, attached)) = find(command, &word) else {
                let is_wanted = word.starts_with('-') || command.get_positionals().next().is_some();
                if is_wanted {
                    self.for_clap.push(unknown(word))
                } else {
                    self.ignored.push(word)
                }
                continue;
            };
            let name =
                flag.get_long().map_or_else(|| word.trim_start_matches('-')[..1].to_owned(), |long| format!("-{long}"));
            let values: Vec<_> = match name.as_str() {
                "X" => words.by_ref().collect(),
                // Sqoop has a --username and a --password of its own.
                "-command" => {
                    let more = std::iter::from_fn(|| words.next_if(|word| word.starts_with("--") || is_value(word)));
                    attached.into_iter().chain(more).collect()
                }
                "D" | "P" => match attached.or_else(|| words.next_if(is_value)) {
                    Some(pair) if pair.contains('=') => vec![pair],
                    Some(key) => vec![format!("{key}={}", words.next_if(is_value).as_deref().unwrap_or("true"))],
                    None => Vec::new(),
                },
                _ if !flag.get_action().takes_values() => attached.into_iter().collect(),
                _ => attached.or_else(|| words.next_if(is_value)).map(unquoted).into_iter().collect(),
            };
            // Of a repeated flag the first counts.
            if !seen.insert(name.clone()) && flag.get_long().is_some() {
                continue;
            }
            if values.is_empty() && name != "X" {
                self.for_clap.push(format!("-{name}"));
            }
            self.for_clap.extend(values.iter().map(|value| format!("-{name}={value}")));
        }
    }
}

/// The flag that `word` names, and the value that is written onto it.
fn find<'a>(command: &'a Command, word: &str) -> Option<(&'a Arg, Option<String>)> {
    let bare = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    let (name, value) = bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value.to_owned())));
    let by_word = command.get_arguments().find(|flag| flag.get_long() == Some(name)).map(|flag| (flag, value));
    let by_letter = |flag: &'a Arg| {
        let rest = bare.strip_prefix(flag.get_short()?)?;
        let may_have_rest = flag.get_short() != Some('X') && !word.starts_with("--");
        (rest.is_empty() || may_have_rest).then(|| (flag, (!rest.is_empty()).then(|| rest.to_owned())))
    };
    by_word.or_else(|| command.get_arguments().find_map(by_letter))
}

/// With two dashes, clap names the whole word in its error and suggests a flag.
fn unknown(word: String) -> String {
    match word.strip_prefix('-') {
        Some(rest) if rest.len() > 1 && !rest.starts_with('-') => format!("-{word}"),
        _ => word,
    }
}

fn help_or_itself(word: String) -> String {
    if word == "-help" { "--help".to_owned() } else { word }
}

/// Oozie's parser drops the double quotes that a script has left around a value.
fn unquoted(value: String) -> String {
    value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(str::to_owned).unwrap_or(value)
}

/// clap's help and errors, with the flags as Oozie's users write them.
pub fn with_one_dash(text: &str) -> String {
    let text = ["'", "<", "|", "] "]
        .iter()
        .fold(text.to_owned(), |text, lead| text.replace(&format!("{lead}--"), &format!("{lead}-")));
    text.replace("      --", "       -").replace("       -json", "      --json")
}
