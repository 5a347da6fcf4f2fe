//! The console, in headless Chromium. The tests themselves are in `tests/browser`, and start servers of their own.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::harness::Scratch;

#[test]
fn the_console_works_in_a_browser() {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), Scratch::new());
    let home = root.join("target/browser");
    if !home.join("installed").exists() {
        assert!(std::env::var_os("HOWDAH_TEST_BROWSER").is_none(), "Playwright is missing: run tests/browser/install");
        // `eprintln!` would be captured, and shown only if the test failed.
        _ = writeln!(std::io::stderr(), "skipped: the tests of the console need tests/browser/install");
        return;
    }
    let mut pytest = Command::new(home.join("python/bin/pytest"));
    pytest.args(["--quiet", "--durations=5"]).current_dir(root.join("tests/browser")).env_clear();
    pytest.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "CHROMIUM"));
    pytest.envs(["HOME", "TMPDIR"].map(|name| (name, scratch.path(""))));
    pytest.env("HOWDAH", env!("CARGO_BIN_EXE_howdah")).env("PYTHONDONTWRITEBYTECODE", "1");
    // Each wait within it has a deadline. One for the whole would kill it, and leave its servers running.
    let output = pytest.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
