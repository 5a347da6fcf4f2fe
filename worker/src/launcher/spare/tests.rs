//! Which folders are kept, and what is left in them.

use std::process::{Command, Stdio};

use super::*;

/// Runs a script in a lent folder, and gives what the next attempt would find there if the folder was kept.
fn after(script: &str) -> Option<Vec<(String, u64)>> {
    let root = tempfile::tempdir().unwrap();
    let (spare, [first, second]) = (Spare::new(root.path().join("spare")), ["a", "b"].map(|it| root.path().join(it)));
    assert!(spare.lend(&first));
    fs::write(first.join(CONFIGURATION_NAME), "<secret>").unwrap();
    let mut shell = Command::new("sh").args(["-ec", script]).current_dir(&first).stdin(Stdio::piped()).spawn().unwrap();
    // What the script leaves running ends when this is closed.
    let _tether = shell.stdin.take();
    assert!(shell.wait().unwrap().success(), "{script}");
    let litter = spare.take_back(&first);
    assert_eq!(first.exists(), litter.is_none());
    spare.clear(litter?);
    assert!(spare.take_back(&second).is_none() && spare.lend(&second) && !root.path().join("spare").exists());
    let entries = fs::read_dir(second).unwrap().map(Result::unwrap);
    Some(entries.map(|it| (it.file_name().into_string().unwrap(), it.metadata().unwrap().len())).collect())
}

#[test]
fn a_folder_is_kept_empty_unless_the_next_attempt_could_tell() {
    if Spare::new(PathBuf::new()).newest_process().is_none() {
        return eprintln!("skipped: this kernel does not tell its newest process");
    }
    // The processes of other tests can pass for the script's.
    let kept = (0..1000).find_map(|_| after("mkdir -p .d/e; echo 1 >.d/e/f; echo 2 >g; ln -s .. up"));
    assert_eq!(kept.unwrap(), [(CONFIGURATION_NAME.to_owned(), 1)]);
    for script in [
        "exec 3<&0; cat <&3 &",
        "exec 3<&0; (setsid cat <&3 >/dev/null 2>&1 &)",
        "chmod 1777 .",
        "chmod a+r action.xml",
        "ln action.xml ../kept.xml",
        "mv action.xml ../kept.xml; ln -s ../kept.xml action.xml",
        "rm action.xml",
        "mkdir d; cd d; touch $(seq 100)",
        "truncate -s 1G large",
    ] {
        assert_eq!(after(script), None, "{script}");
    }
}
