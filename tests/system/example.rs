//! `examples/first-workflow`, which is the first thing that a new user runs.

use std::path::Path;

use crate::harness::{Scratch, assert_contains};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/first-workflow");

fn run(scratch: &Scratch, path: &str, more: &[&str]) -> (Option<i32>, String) {
    let output = format!("output={}", scratch.path("out").display());
    let mut run = scratch.howdah(&[&["run", path, "-D", &output], more].concat());
    (run.exit_code(), run.stdout() + &run.stderr())
}

fn copy_example(scratch: &Scratch, folder: &str, save: impl Fn(&str, String) -> String) {
    for name in scratch.tree(EXAMPLE).iter().filter(|name| !name.ends_with('/')) {
        let text = std::fs::read_to_string(Path::new(EXAMPLE).join(name)).unwrap();
        scratch.write(&format!("{folder}/{name}"), save(name, text));
    }
}

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn it_succeeds_again_and_again_and_leaves_its_folder_alone() {
    let scratch = Scratch::new();
    let before = scratch.tree(EXAMPLE);
    for _ in 0..2 {
        let (code, printed) = run(&scratch, EXAMPLE, &[]);
        assert_eq!(code, Some(0), "{printed}");
        for part in ["total=200", "total=35", "first-workflow SUCCEEDED"] {
            assert_contains(&printed, part);
        }
    }
    assert_eq!(scratch.tree("out"), ["2025-03-14/", "2025-03-14/_SUCCESS"]);
    assert_eq!(scratch.tree(EXAMPLE), before);
}

#[test]
fn its_decision_follows_the_captured_output() {
    let scratch = Scratch::new();
    let (code, printed) = run(&scratch, EXAMPLE, &["-D", "maxRefundPercent=10"]);
    assert_contains(&printed, "Refunds of 35 are over 10% of the orders");
    assert_eq!((code, scratch.path("out").exists()), (Some(1), false));
}

#[test]
fn it_runs_from_a_folder_with_spaces_and_accents() {
    let (scratch, folder) = (Scratch::new(), "données de l'été #1 [50%20]");
    copy_example(&scratch, folder, |_, text| text);
    let (code, printed) = run(&scratch, &format!("{folder}/job.properties"), &[]);
    assert_eq!(code, Some(0), "{printed}");
}

#[test]
fn it_runs_with_crlf_and_byte_order_marks() {
    let scratch = Scratch::new();
    copy_example(&scratch, "app", |name, text| if name.ends_with(".sh") { text } else { as_on_windows(&text) });
    let (code, printed) = run(&scratch, "app", &[]);
    assert_eq!(code, Some(0), "{printed}");
    assert_contains(&printed, "total=200");
}

#[test]
fn a_script_saved_on_windows_is_named_as_the_cause() {
    for (mark, cause) in [("", "total.sh has Windows line endings"), ("\u{feff}", "total.sh has a byte order mark")] {
        let scratch = Scratch::new();
        copy_example(&scratch, "app", |_, text| format!("{mark}{}", text.replace('\n', "\r\n")));
        let (code, printed) = run(&scratch, "app", &[]);
        assert_eq!(code, Some(1), "{printed}");
        assert_contains(&printed, cause);
    }
}
