//! `howdah import`, against a real Oozie whose actions run on this machine.

use std::io::Write;
use std::sync::Arc;

use howdah_common::configuration::Configuration;
use howdah_filesystems::delegated::Nobody;
use howdah_filesystems::{FileSystems, Uri};

use crate::harness::definitions::{chain, shell};
use crate::harness::schedule::{each_minute, event, instance, spelled, this_minute};
use crate::harness::{Api, Dev, Operator, Process, Scratch, assert_contains, wait_until};

/// Oozie's `HOST:PORT`, its name node's URI and its resource manager, with spaces between them.
const SERVER: &str = "HOWDAH_TEST_OOZIE";

/// It notes each run, and who launched it. The second slot of `tick` goes on until there is a file `go`.
const SCRIPT: &str = r#"echo "$1 $2 ${CONTAINER_ID:+oozie}" >>"$T/ran"
[ "$1 $2" != "$(cat "$T/slow")" ] || until [ -e "$T/go" ]; do sleep 0.2; done"#;

fn upload(user: &str, uri: &str, text: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (all, uri) =
            (FileSystems::load(&Configuration::new(), Arc::new(Nobody)).unwrap(), Uri::parse(uri).unwrap());
        all.open(&uri, user).unwrap().write(&uri, text.to_owned().into()).await.unwrap();
    });
}

#[test]
fn live_jobs_are_shadowed_cut_over_and_rolled_back_and_each_slot_runs_once() {
    let Ok(server) = std::env::var(SERVER) else {
        return drop(writeln!(
            std::io::stderr(),
            "skipped: the test of `howdah import` needs a real Oozie in {SERVER}"
        ));
    };
    let [address, name_node, manager] = server.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{SERVER} is {server}")
    };
    let (scratch, oozie, user) = (Scratch::new(), Api::new(address), format!("mover{}", std::process::id()));
    let (root, start) = (format!("{name_node}/tmp/{user}"), this_minute().plus_minutes(-3));
    let (put, time) = (
        |path: &str, text: &str| upload(&user, &format!("{root}/{path}"), text),
        |slot: i64| start.plus_minutes(slot - 1),
    );

    scratch.script("run.sh", SCRIPT);
    scratch.write("slow", format!("tick {}", spelled(time(2))));
    let words = format!("<exec>sh</exec><argument>{}</argument>", scratch.path("run.sh").display());
    let workflow = chain(&[&shell(&format!("{words}<argument>${{who}}</argument><argument>${{time}}</argument>"))]);
    put("workflow.xml", &workflow.replace(">local<", &format!(">{manager}<")).replace("file://", name_node));
    let waiting = format!("<controls><throttle>3</throttle></controls>{}", event("in", &format!("{root}/in")));
    put("tick.xml", &each_minute("tick", (start, time(60)), &waiting, &root));
    put("done.xml", &each_minute("done", (start, time(2)), "", &root));
    put("part.xml", &each_minute("part", (start, time(5)), &waiting, &root));
    let member = |name| format!("<coordinator name='{name}'><app-path>{root}/{name}.xml</app-path></coordinator>");
    put(
        "bundle.xml",
        &format!(
            "<bundle-app xmlns='uri:oozie:bundle:0.2' name='all'>{}{}</bundle-app>",
            member("done"),
            member("part")
        ),
    );
    (1..30).filter(|slot| *slot != 3).for_each(|slot| put(&format!("in/{}", instance(time(slot))), ""));
    let mut check = scratch.howdah(&["check", &root]);
    assert_eq!((check.exit_code(), check.stdout().contains("5 files checked: 0 errors")), (Some(0), true));

    let submit = |kind: &str, file: &str| {
        let path = (format!("oozie.{kind}.application.path"), format!("{root}/{file}"));
        oozie.start_with(&[("user.name", &user), ("oozie.job.acl", "crew"), (&path.0, &path.1)])
    };
    let (tick, bundle) = (submit("coord", "tick.xml"), submit("bundle", "bundle.xml"));
    // Each slot's number, and whether Oozie launched it.
    let runs = |name: &str| {
        let run = |line: &str| {
            let (when, by) = line.strip_prefix(name)?.trim_start().split_once(' ')?;
            Some(((1..60).find(|slot| spelled(time(*slot)) == when).unwrap(), by == "oozie"))
        };
        let mut runs: Vec<_> = scratch.read("ran").lines().filter_map(run).collect();
        runs.sort_unstable();
        runs
    };
    wait_until("Oozie to run the first slots", || runs("tick").len() == 2 && runs("done").len() == 1);
    wait_until("Oozie to run all that can run of the bundle", || runs("part").len() == 3);

    let dev = Dev::start(&scratch);
    dev.api.wait_until_current(&scratch);
    let import = |more: &str| -> Process {
        let words = format!("import --from {} --oozie {} {more}", oozie.url(), dev.api.url());
        scratch.howdah(&words.split(' ').collect::<Vec<_>>())
    };
    let succeeds = |more: &str| {
        let mut command = import(more);
        assert_eq!(command.exit_code(), Some(0), "{}", command.stdout());
        command.stdout()
    };
    let mine = format!("--filter user={user}");
    assert_contains(&succeeds(&mine), &format!("{tick} tick of {user}, RUNNING: Oozie would finish 1 running"));
    let shadowed = succeeds(&format!("{mine} --shadow --minutes 1"));
    ["4 jobs and ", "0 differences, 0 cannot be moved"].iter().for_each(|part| assert_contains(&shadowed, part));
    assert!(dev.api.job(&tick).is_err());

    let mut first_try = import(&format!("{mine} --cutover"));
    wait_until("the cutover to wait", || first_try.stdout().contains(&format!("{tick} waits for slot 2")));
    first_try.kill();
    assert_contains(&Operator(&scratch, &dev.api).types(&format!("why {tick}")).1, "Oozie");
    scratch.write("go", "");
    assert_contains(&succeeds(&format!("{mine} --cutover")), "2 done, 0 not moved");
    let made_by_oozie = oozie.job(&tick).unwrap().json["total"].as_i64().unwrap();
    let moved = dev.api.job(&tick).unwrap().json;
    assert_eq!([&moved["user"], &moved["acl"], &moved["actions"][0]["status"]], [&user, "crew", "SUCCEEDED"]);
    put(&format!("in/{}", instance(time(3))), "");
    dev.api.ended(&bundle).assert_succeeded();
    for slot in 3..=made_by_oozie + 1 {
        wait_until("Howdah to run the next slot", || runs("tick").contains(&(slot, false)));
    }

    assert_contains(&succeeds(&format!("--rollback {tick}")), &format!("{tick} is Oozie's"));
    wait_until("Oozie to go on", || runs("tick").last().is_some_and(|(_, by_oozie)| *by_oozie));
    oozie.control(&tick, "kill");

    let ticks = runs("tick");
    let (slots, mut launchers): (Vec<_>, Vec<_>) = ticks.iter().copied().unzip();
    launchers.dedup();
    assert_eq!((slots, launchers), (Vec::from_iter(1..=ticks.len() as i64), vec![true, false, true]));
    assert_eq!((runs("done"), runs("part")), (vec![(1, true)], vec![(1, true), (2, true), (3, false), (4, true)]));
}

#[test]
fn a_server_that_is_down_or_is_howdah_itself_is_named() {
    let scratch = Scratch::new();
    let dev = Dev::start(&scratch);
    let refusal = |from: &str, more: &str| {
        let (code, said) = Operator(&scratch, &dev.api).types(&format!("import --from {from}{more}"));
        assert_eq!(code, Some(2), "{said}");
        said
    };
    assert_contains(&refusal(&dev.api.url(), ""), "Howdah");
    assert_contains(&refusal(&dev.api.url(), " --cutover"), "name the jobs to move, or give --filter or --all");
    let down = crate::harness::free_address();
    assert_contains(&refusal(&format!("http://{down}/oozie"), ""), &down);
}
