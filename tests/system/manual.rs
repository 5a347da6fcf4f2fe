//! The commands that the README and "Getting started" show, run as they are written, and the manual's links.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{Process, Scratch, free_address};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// In a block marked `console`, a line that starts with `$ ` is a command, and the others are parts of what it prints.
/// Only ports and temporary folders are changed, so that the test can run beside others.
fn follow(page: &str) {
    let (scratch, address) = (Scratch::new(), free_address());
    let host = address.split(':').next().unwrap();
    for folder in ["examples", "deploy"] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(folder), scratch.path(folder)).unwrap();
    }
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let temporary = scratch.path("").display().to_string();
    let text = text.replace("127.0.0.1", host).replace("/tmp/", &temporary);
    let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let (commands, shown): (Vec<_>, Vec<_>) = blocks.flat_map(str::lines).partition(|line| line.starts_with("$ "));
    let script: String = commands.iter().map(|line| format!("{}\n", &line[2..])).collect();
    assert!(!commands.is_empty());

    let programs = Path::new(env!("CARGO_BIN_EXE_howdah")).parent().unwrap().display();
    let leave = format!("kill $(jobs -p) 2>/dev/null || :; deploy/local-cluster down {temporary}howdah");
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("exec 2>&1; trap '{leave}' EXIT\n{script}")]).current_dir(&temporary).env_clear();
    shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap())).env("TMPDIR", scratch.path(""));
    shell.env("HOWDAH_LISTEN", format!("{host}:11000")).env("CLUSTER_HOST", host);
    let mut run = Process::spawn(&scratch, &mut shell);
    let (code, printed) = (run.exit_code(), run.stdout());
    assert_eq!(code, Some(0));
    let mut rest = printed.as_str();
    for part in shown.iter().flat_map(|line| line.split("...")).map(str::trim) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{page} shows {part:?}, which is not in:\n{rest}")).1;
    }
}

#[test]
fn the_readme_works_as_written() {
    follow("README.md");
}

#[test]
fn getting_started_works_as_written() {
    follow("docs/getting-started.md");
}

#[test]
fn every_link_of_the_manual_leads_to_a_file_and_a_heading() {
    let pages =
        ["docs", "docs/reference"].iter().flat_map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    let pages = pages
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .chain([Path::new(ROOT).join("README.md")]);
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|next| next.is_alphanumeric() || *next == '-').collect()
    };
    let mut broken = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                || fs::read_to_string(&target).unwrap().lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
