//! `howdah logs`, for jobs that have ended and jobs that still run.

use crate::harness::{Dev, Scratch, assert_contains, definitions::shell, wait_until};

#[test]
fn a_nodes_output_comes_whole_and_on_its_own_streams() {
    let scratch = Scratch::new();
    scratch.script("app/run.sh", "seq 200000; printf 'déjà vu' >&2");
    scratch.workflow(&[&shell("<exec>run.sh</exec><file>run.sh</file>")]);
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    dev.api.ended(&id).assert_succeeded();

    let mut logs = scratch.howdah(&["logs", &format!("{id}@a"), "-oozie", &dev.api.url()]);
    assert_eq!(logs.exit_code(), Some(0));
    assert!(logs.stdout() == (1..=200_000).map(|line| format!("{line}\n")).collect::<String>());
    assert_eq!(logs.stderr(), "déjà vu");
}

#[test]
fn following_goes_on_across_a_restart_until_the_job_ends() {
    let scratch = Scratch::with_script("echo part=1; await more; echo part=2; await go; echo part=3");
    let mut dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    let mut logs = scratch.howdah(&["logs", &id, "-f", "-oozie", &dev.api.url()]);
    wait_until("the first part", || logs.stdout().contains("part=1"));
    dev.process.kill();
    dev.restart();
    scratch.write("more", "");
    wait_until("the second part", || logs.stdout().contains("part=2"));
    scratch.write("go", "");
    assert_eq!(logs.exit_code(), Some(0));
    assert_eq!(["part=1", "part=2", "part=3"].map(|part| logs.stdout().matches(part).count()), [1; 3]);
}

#[test]
fn an_unknown_job_is_an_error() {
    let scratch = Scratch::new();
    let dev = Dev::start(&scratch);
    let mut logs = scratch.howdah(&["logs", "0000042-250101000000000-oozie-none-W", "-oozie", &dev.api.url()]);
    assert_eq!(logs.exit_code(), Some(2));
    assert_contains(&logs.stderr(), "E0604");
}
