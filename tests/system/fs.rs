//! The fs action: each command's effect, its error codes, and what a retry makes of a move.

use std::os::unix::fs::{MetadataExt, symlink};

use crate::harness::{
    Scratch,
    definitions::{chain_with, configuration},
};

/// Makes `files` in the folder `d`, and an application that runs `commands`, in which `@` is that folder.
fn application(files: &str, attributes: &str, commands: &str) -> Scratch {
    let scratch = Scratch::new();
    files.split_whitespace().for_each(|name| scratch.write(&format!("d/{name}"), name));
    let action = format!("<fs>{}</fs>", commands.replace('@', "${root}/d"));
    scratch.write("app/workflow.xml", chain_with(attributes, &[&action]));
    scratch
}

/// The action's code, or OK, and then what is left.
fn outcome(scratch: &Scratch) -> String {
    let job = scratch.run();
    let code = Some(job.field("a", "errorCode")).filter(|code| !code.is_empty()).unwrap_or(job.field("a", "status"));
    format!("{code}: {}", scratch.tree("d").join(" "))
}

#[track_caller]
fn check(files: &str, commands: &str, wanted: &str) {
    assert_eq!(outcome(&application(files, "", commands)), wanted, "{commands}");
}

#[test]
fn commands_run_in_order_until_one_fails() {
    let publish = "<delete path='@/out'/><move source='@/new' target='@/out'/><touchz path='@/out/_SUCCESS'/>";
    check("out/old new/f", publish, "OK: out/ out/_SUCCESS out/f");
    check("", "<mkdir path='@/é %20'/><move source='@/no' target='@/g'/><mkdir path='@/later'/>", "FS006: é %20/");
}

#[test]
fn a_move_enters_a_folder_and_never_overwrites() {
    check("p1 p2 q to/old", "<move source='@/p*' target='@/to'/>", "OK: q to/ to/old to/p1 to/p2");
    check("1 2 3 to/2", "<move source='@/?' target='@/to'/>", "FS008: 2 3 to/ to/1 to/2");
    check("f", "<move source='@/f' target='@/no/g'/>", "FS008: f");
    check("p1 p2", "<move source='@/p*' target='@/to'/>", "FS012: p1 p2");
    check("f", "<move source='@/f' target='hdfs://nn/f'/>", "FS007: f");
}

#[test]
fn bad_paths_have_oozies_codes() {
    check("f", "<mkdir path='relative'/>", "FS011: f");
    check("f", "<name-node>/no/scheme</name-node><delete path='@/f'/>", "FS001: f");
    check("f", "<mkdir path='gopher://nn/d'/>", "FS002: f");
    check("f", "<mkdir path='@/f/below'/>", "FS004: f");
    check("f", "<touchz path='@/f'/>", "Exception: f");
    check("f", "<chgrp path='@/absent' group='etl'/>", "FS009: f");
    check("f", "<chgrp path='@/f' group='no such group'/>", "IOException: f");
    check("f", "<setrep path='@/f' replication-factor='2'/>", "OK: f");
}

#[test]
fn a_glob_over_the_sites_limit_changes_nothing() {
    let scratch = application("1 2 3", "", "<delete path='@/*'/>");
    scratch.write("site.xml", configuration(&[("oozie.action.fs.glob.max", "2")]));
    let job = scratch.run_with(|command| _ = command.args(["--oozie-site", "site.xml"]));
    assert_eq!((job.field("a", "errorCode"), scratch.tree("d").len()), ("FS013", 3));
}

#[test]
fn a_delete_can_keep_its_files_in_the_trash() {
    let scratch = application("f", "", "<delete path='@/f' skip-trash='false'/>");
    assert_eq!(outcome(&scratch), "OK: ");
    assert_eq!(scratch.read(&format!(".Trash/Current{}", scratch.path("d/f").display())), "f");
}

#[test]
fn chmod_reaches_as_far_as_it_is_told_and_follows_no_link() {
    for (rest, changed) in [("dir-files='false'>", "a"), (">", "a a/b a/f"), ("><recursive/>", "a a/b a/b/g a/f")] {
        let scratch = application("a/f a/b/g far", "", &format!("<chmod path='@/a' permissions='713' {rest}</chmod>"));
        symlink("../far", scratch.path("d/a/link")).unwrap();
        scratch.run().assert_succeeded();
        let has_changed = |name: &&str| scratch.path("d").join(name).metadata().unwrap().mode() & 0o777 == 0o713;
        assert_eq!(
            Vec::from_iter(["a", "a/b", "a/b/g", "a/f", "far"].into_iter().filter(has_changed)).join(" "),
            changed
        );
    }
}

#[test]
fn a_retry_passes_a_move_that_has_happened_but_not_one_that_clashes() {
    let retried = "retry-max='2' retry-interval='0'";
    // The first attempt moves `f` and `1`, and clashes on `2`. That is a link to `1`, so the retry no longer finds it.
    let scratch =
        application("f 1 to/2", retried, "<move source='@/f' target='@/g'/><move source='@/{1,2}' target='@/to'/>");
    symlink("1", scratch.path("d/2")).unwrap();
    assert_eq!(outcome(&scratch), "OK: 2 g to/ to/1 to/2");
    assert_eq!(outcome(&application("f g", retried, "<move source='@/f' target='@/g'/>")), "FS008: f g");
}
