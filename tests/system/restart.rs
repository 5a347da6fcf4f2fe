//! `howdah dev` and its launchers, stopped and killed while actions run.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::harness::{
    Dev, Launch, Scratch, assert_contains,
    definitions::{script, shell},
    is_alive, send_signal, wait_until,
};

const GATED: &str = "launched; await go; echo answer=42";

fn running(scratch: &Scratch) -> (Dev<'_>, String, Launch) {
    let dev = Dev::start(scratch);
    let id = dev.api.start(scratch, "app");
    (dev, id, scratch.first_launch())
}

#[test]
fn a_running_action_is_picked_up_after_kill_9_and_after_ctrl_c() {
    let scratch = Scratch::with_script(GATED);
    let (mut dev, id, launch) = running(&scratch);
    for (signal, code) in [(Signal::SIGKILL, None), (Signal::SIGINT, Some(0))] {
        dev.process.signal(signal);
        assert_eq!(dev.process.exit_code(), code);
        dev.restart();
        assert!(is_alive(launch.script));
    }
    scratch.write("go", "");
    let job = dev.api.ended(&id);
    job.assert_succeeded();
    assert_contains(job.field("a", "data"), "answer=42");
    assert_eq!(scratch.launches().len(), 1);
}

#[test]
fn an_action_that_ended_while_nobody_listened_still_counts() {
    let scratch = Scratch::with_script(GATED);
    let (mut dev, id, launch) = running(&scratch);
    dev.process.kill();
    scratch.write("go", "");
    wait_until("the launcher to retire", || !is_alive(launch.launcher));
    dev.restart();
    assert_contains(dev.api.ended(&id).field("a", "data"), "answer=42");
    assert_eq!(scratch.launches().len(), 1);
}

#[test]
fn an_action_can_be_killed_after_a_restart() {
    let scratch = Scratch::with_script(GATED);
    let (mut dev, id, launch) = running(&scratch);
    dev.process.kill();
    dev.restart();
    dev.api.control(&id, "kill");
    wait_until("the script to end", || !is_alive(launch.script));
    assert_eq!(dev.api.ended(&id).status(), "KILLED");
}

#[test]
fn a_killed_launcher_is_an_error_and_its_action_is_ended_first() {
    for while_the_agent_is_down in [false, true] {
        let scratch = Scratch::with_script(GATED);
        let (mut dev, id, launch) = running(&scratch);
        if while_the_agent_is_down {
            dev.process.kill();
        }
        send_signal(launch.launcher, Signal::SIGKILL);
        if while_the_agent_is_down {
            dev.restart();
        }
        assert_eq!(dev.api.ended(&id).ending("a"), "KILLED ERROR HW001");
        wait_until("the script to end", || !is_alive(launch.script));
        assert_eq!(scratch.launches().len(), 1);
    }
}

#[test]
fn a_launcher_that_is_killed_while_idle_is_replaced_and_leaves_nothing_behind() {
    let scratch = Scratch::with_script("launched");
    let dev = Dev::start(&scratch);
    dev.api.ended(&dev.api.start(&scratch, "app")).assert_succeeded();
    let launcher = scratch.first_launch().launcher;
    // On a stalled machine the agent has ended it already.
    let _ = kill(Pid::from_raw(launcher), Signal::SIGKILL);
    let threads = || std::fs::read_dir(format!("/proc/{launcher}/task")).map_or(0, Iterator::count);
    wait_until("all its threads to end", || !is_alive(launcher) && threads() <= 1);
    dev.api.ended(&dev.api.start(&scratch, "app")).assert_succeeded();
    wait_until("the launchers' files and folders to go", || scratch.tree("data/worker/launchers").is_empty());
}

#[test]
fn quick_steps_each_run_once_whenever_kill_9_comes() {
    const STEPS: usize = 25;
    const ROUNDS: usize = 8;
    let scratch = Scratch::new();
    scratch.script("app/step.sh", "launched");
    scratch.workflow(&[script("step.sh").as_str(); STEPS]);
    let mut dev = Dev::start(&scratch);
    let mut ids = Vec::new();
    for _ in 0..ROUNDS {
        let before = scratch.launches().len();
        ids.push(dev.api.start(&scratch, "app"));
        wait_until("a step", || scratch.launches().len() > before);
        dev.process.kill();
        dev.restart();
    }
    ids.iter().for_each(|id| dev.api.ended(id).assert_succeeded());
    assert_eq!(scratch.launches().len(), STEPS * ROUNDS);
}

#[test]
fn a_second_worker_is_refused_the_data_folder() {
    let scratch = Scratch::new();
    scratch.workflow(&[&shell("<exec>true</exec>")]);
    let dev = Dev::start(&scratch);
    dev.api.ended(&dev.api.start(&scratch, "app")).assert_succeeded();
    let mut second = scratch.howdah(&["worker", "--masters", &dev.api.address, "--data", "data/worker"]);
    assert_eq!(second.exit_code(), Some(2));
    assert_contains(&second.stderr(), "another worker is using");
}
