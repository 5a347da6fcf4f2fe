//! Clients that others wrote. The tests themselves are in `tests/clients`, and each starts a `howdah dev` of its own.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Process, Scratch, assert_contains};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

/// Where `tests/clients/install` has put the clients.
fn installed(test: &str) -> Option<PathBuf> {
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/clients");
    if home.join("installed").exists() {
        return Some(home);
    }
    assert!(std::env::var_os("HOWDAH_TEST_CLIENTS").is_none(), "the clients are missing: run tests/clients/install");
    // `eprintln!` would be captured, and shown only if the test failed.
    _ = writeln!(std::io::stderr(), "skipped: the test of {test} needs tests/clients/install");
    None
}

/// Returns its stdout.
#[track_caller]
fn succeed(scratch: &Scratch, program: impl AsRef<OsStr>, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(scratch.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOWDAH", env!("CARGO_BIN_EXE_howdah")).env("PYTHONDONTWRITEBYTECODE", "1");
    command.envs(["HOME", "TMPDIR", "PYTHONPATH"].map(|name| (name, scratch.path(""))));
    let mut process = Process::spawn(scratch, &mut command);
    assert_eq!(process.exit_code(), Some(0));
    process.stdout()
}

fn pytest(scratch: &Scratch, home: &Path, file: &str) -> String {
    succeed(scratch, home.join("python/bin/pytest"), &["--quiet", &format!("{SOURCES}/{file}")])
}

#[test]
fn oozies_java_client_submits_follows_and_kills_a_coordinator_and_a_bundle() {
    let Some(home) = installed("Oozie's Java client") else { return };
    let (scratch, classes) = (Scratch::new(), format!(".:{}/jars/*", home.display()));
    succeed(&scratch, "javac", &["-proc:none", "-cp", &classes, "-d", ".", &format!("{SOURCES}/OozieClientTest.java")]);
    let launcher = "org.junit.platform.console.ConsoleLauncher";
    let report =
        succeed(&scratch, "java", &["-cp", &classes, launcher, "execute", "--select-class", "OozieClientTest"]);
    assert_contains(&report, " 3 tests successful");
}

#[test]
fn pyoozie_drives_a_workflow_and_a_coordinator() {
    let Some(home) = installed("pyoozie") else { return };
    assert_contains(&pytest(&Scratch::new(), &home, "test_pyoozie.py"), "2 passed");
}

#[test]
fn a_generated_grpc_client_submits_a_job_and_follows_its_log() {
    let Some(home) = installed("a generated gRPC client") else { return };
    let scratch = Scratch::new();
    succeed(&scratch, format!("{SOURCES}/generate"), &["."]);
    assert_contains(&pytest(&scratch, &home, "test_grpc.py"), "2 passed");
}
