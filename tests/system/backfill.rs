//! `howdah backfill` and `howdah why`, on a server with live coordinators.

use crate::harness::definitions::shell;
use crate::harness::schedule::{each_minute, event, instance, spelled, submit, this_minute};
use crate::harness::{Dev, Operator, Scratch, assert_contains, wait_for, wait_until};

/// `$1` is the coordinator's name, `$2` the slot's time, and `$slot` the name of its instance.
fn with_workflow(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.script("app/run.sh", &format!("slot=$(echo $2 | cut -c12,13,15,16)\n{script}"));
    scratch.workflow(&[&shell(
        "<exec>run.sh</exec><argument>${who}</argument><argument>${time}</argument><file>run.sh</file>",
    )]);
    scratch
}

#[test]
fn a_backfill_that_could_fill_the_worker_leaves_room_for_live_slots_and_can_be_cancelled() {
    let scratch = with_workflow("echo $2 >>\"$T/ran\"\n[ ! -e \"$T/slow/$slot\" ] || exec sleep 600");
    let (dev, now) = (Dev::start(&scratch), this_minute());
    dev.api.wait_until_current(&scratch);
    let past = [-30, -29, -28].map(|minutes| now.plus_minutes(minutes));
    for name in past.map(instance) {
        ["slow", "out"].iter().for_each(|folder| scratch.write(&format!("{folder}/{name}"), ""));
    }
    let definition =
        each_minute("live", (now, now.plus_minutes(20)), &event("out", &scratch.uri("out")), &scratch.uri("app"));
    let (id, operator) = (submit(&scratch, &dev.api, "live", &definition), Operator(&scratch, &dev.api));
    let command = format!("backfill {id} --from {} --to {} --concurrency 3", spelled(past[0]), spelled(past[2]));
    let (code, preview) = operator.types(&command);
    assert_contains(
        &preview,
        &format!("deletes 3 paths, each just before its slot runs:\n    {}/", scratch.uri("out")),
    );
    assert_eq!((code, scratch.tree("out").len()), (Some(0), 3));

    assert_eq!(operator.types(&format!("{command} --run")).0, Some(0));
    let ran = || scratch.read("ran").lines().map(str::to_owned).collect::<Vec<_>>();
    let backfilled = || ran().iter().filter(|time| **time < spelled(now)).count();
    wait_until("a slot of the backfill", || backfilled() > 0);
    let next = spelled(this_minute().plus_minutes(1));
    wait_until("the next live slot", || ran().contains(&next));
    assert_eq!(backfilled(), 1, "it takes one of the worker's two slots");
    assert_contains(&operator.types(&format!("backfill {id} --progress")).1, "is RUNNING: 0 of 3 done");
    assert_contains(&operator.types(&format!("backfill {id} --cancel")).1, "is KILLED");
    assert_eq!(dev.api.job(&id).unwrap().status(), "RUNNING");
}

#[test]
fn why_leads_to_the_failed_producer_and_a_backfill_of_failed_slots_mends_it() {
    let scratch = with_workflow(
        "[ $1 = sums ] && echo $2 >>\"$T/summed\" && exit\n\
         [ -e \"$T/mended\" ] || { printf 'no \\033[31mrows\\n' >&2; exit 3; }\nmkdir -p \"$T/out/$slot\"",
    );
    let (dev, start) = (Dev::start(&scratch), this_minute().plus_minutes(-10));
    dev.api.wait_until_current(&scratch);
    let [loads, sums] = [("loads", "out"), ("sums", "in")].map(|(name, direction)| {
        let events = event(direction, &scratch.uri("out"));
        submit(
            &scratch,
            &dev.api,
            name,
            &each_minute(name, (start, start.plus_minutes(1)), &events, &scratch.uri("app")),
        )
    });
    let operator = Operator(&scratch, &dev.api);
    let said = wait_for("the failure", || {
        Some(operator.types(&format!("why {sums}@1")).1).filter(|it| it.contains("To go on"))
    });
    let path = scratch.uri(&format!("out/{}", instance(start)));
    for part in [
        format!("of sums ({sums}@1) is WAITING: it waits for {path}"),
        format!("of loads ({loads}@1), which writes {path}, is KILLED"),
        "it failed at the node a: run.sh ended with exit status: 3\n      | no \\u{1b}[31mrows\n".to_owned(),
        format!("To go on:\n  howdah job -rerun {loads} -action 1\n"),
    ] {
        assert_contains(&said, &part);
    }

    scratch.write("mended", "");
    let (code, said) = operator.types(&format!("backfill {loads} --failed --run --wait"));
    assert_eq!(code, Some(0), "{said}");
    [&loads, &sums].into_iter().for_each(|id| dev.api.ended(id).assert_succeeded());
    assert_eq!(scratch.read("summed"), spelled(start) + "\n");
}
