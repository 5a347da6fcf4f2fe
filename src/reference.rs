//! Writes the manual's reference pages from the code. After a change, run the tests with `UPDATE_EXPECT=1`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use clap::{Arg, Command};
use expect_test::expect_file;
use howdah_common::catalogue::{self, Reader};

const NOTICE: &str = "<!-- Written by src/reference.rs. Change the code, not this page. -->";

fn cell(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").replace('|', "\\|").replace('<', "&lt;")
}

fn row(arg: &Arg) -> String {
    let values = arg.get_value_names().filter(|_| arg.get_action().takes_values()).unwrap_or_default();
    let flag = arg.get_long().map(|long| format!("--{long}")).or(arg.get_short().map(|short| format!("-{short}")));
    let words: Vec<_> = flag.into_iter().chain(values.iter().map(ToString::to_string)).collect();
    let mut help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let defaults = arg.get_default_values().iter().filter(|_| arg.get_action().takes_values());
    defaults.for_each(|default| _ = write!(help, " (default: `{}`)", default.display()));
    let variable = arg.get_env().map(|name| format!("`{}`", name.display())).unwrap_or_default();
    format!("| `{}` | {} | {variable} |\n", words.join(" ").replace('|', "\\|"), cell(&help))
}

fn describe(command: &Command, path: &str, page: &mut String) {
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    _ = write!(page, "\n## {path}\n\n{about}\n");
    let is_own =
        |arg: &&Arg| !arg.is_hide_set() && (path == "howdah" || !arg.is_global_set() || arg.get_env().is_some());
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    if !rows.is_empty() {
        _ = write!(page, "\n| Argument | Meaning | Variable |\n|---|---|---|\n{rows}");
    }
    for below in command.get_subcommands().filter(|below| !below.is_hide_set()) {
        describe(below, &format!("{path} {}", below.get_name()), page);
    }
}

#[test]
fn the_page_of_commands_is_current() {
    let mut page = format!(
        "{NOTICE}\n# Reference: commands\n\nA flag beats its variable, which beats the key of the same name in `--config`. \
         [Oozie's commands](../commands.md) keep their own flags, which `howdah help job` and the like list.\n"
    );
    describe(&<crate::Cli as clap::CommandFactory>::command(), "howdah", &mut page);
    expect_file!["../docs/reference/commands.md"].assert_eq(&page);
}

#[test]
fn the_page_of_settings_is_current() {
    let mut page = format!(
        "{NOTICE}\n# Reference: settings\n\nThese go into the file that `--oozie-site` names, beside \
         [those of Oozie](../commands.md) that Howdah honours. A job may set those of alerts for itself too.\n"
    );
    let titles = [
        (Reader::Masters, "Masters"),
        (Reader::Workers, "Workers"),
        (Reader::Nodes, "Masters and workers"),
        (Reader::Jobs, "Properties of a job"),
    ];
    for (reader, title) in titles {
        _ = write!(page, "\n## {title}\n\n| Name | Default | Meaning |\n|---|---|---|\n");
        for setting in catalogue::all().filter(|setting| setting.reader == reader) {
            _ = writeln!(page, "| `{}` | {} | {} |", setting.name, setting.default, setting.meaning);
        }
    }
    expect_file!["../docs/reference/settings.md"].assert_eq(&page);
}

fn constants_in(path: &Path, found: &mut Vec<String>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| constants_in(&entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("catalogue.rs") {
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        found.extend(code.split("\"howdah.").skip(1).map(|rest| format!("howdah.{}", rest.split('"').next().unwrap())));
    }
}

#[test]
fn the_catalogue_has_the_settings_that_the_code_reads_and_no_others() {
    let mut read = Vec::new();
    for part in ["common", "engine", "filesystems", "master", "security", "worker"] {
        constants_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(part).join("src"), &mut read);
    }
    let is_listed = |name: &String| catalogue::all().any(|setting| setting.name.starts_with(name));
    let is_no_setting =
        |name: &String| name.contains(".v1") || name == "howdah.zone" || name.contains(char::is_uppercase);
    let unlisted: Vec<_> =
        read.iter().filter(|name| !is_listed(name) && !catalogue::has(name) && !is_no_setting(name)).collect();
    let is_read = |name: &&str| read.iter().any(|read| read == name.trim_end_matches("NAME"));
    let unread: Vec<_> = catalogue::all().map(|setting| setting.name).filter(|name| !is_read(name)).collect();
    assert_eq!((unlisted, unread), (vec![], vec![]));
}
