//! Which attempt goes to which worker, and what the others give as their reason.

use std::collections::BTreeSet;

use expect_test::expect;
use howdah_proto::api::GetJobRequest;
use howdah_proto::model::Property;
use howdah_proto::worker::Assignment;

use super::{ONE_ACTION, RUN_FS, check, rig};
use crate::fleet::Needs;
use crate::records::{ATTEMPTS, LIVE_JOBS, LOADS};
use crate::testing::Rig;

#[test]
fn attempts_go_to_the_worker_with_the_most_free_slots_and_fs_needs_none() {
    check(
        &format!(
            "connect big slots=3; run; run; run; cluster status; run; run; run; why W6; {RUN_FS}; why W7; ok W2.1;
             cluster status"
        ),
        expect![[r#"
            00:00 status: big 2/3 W1.1 W2.1; edge 1/2 W3.1
            00:00 why: a waits for a free slot: all 5 are in use
            00:00 why: f runs on the worker big
            00:00 status: big 3/3 W1.1 W4.1 W6.1 W7.1; edge 2/2 W3.1 W5.1
        "#]],
    );
}

#[test]
fn a_worker_needs_every_label_and_an_action_overrides_its_job() {
    check(
        "connect half labels=gpu; run howdah.action.labels=gpu,eu,; why; run; why W2;
         connect whole labels=eu,gpu,big; why;
         run howdah.action.labels=nowhere own.name=howdah.action.labels own.value=big; why W3",
        expect![[r#"
            00:00 why: a waits for a worker: none of those connected that run shell actions has the labels "eu,gpu"
            00:00 why: a runs on the worker edge
            00:00 why: a runs on the worker whole
            00:00 why: a runs on the worker whole
        "#]],
    );
}

#[test]
fn a_worker_needs_the_tool_and_a_release_that_knows_the_assignment() {
    check(
        "disconnect; run; why; connect edge types=fs; why; connect old version=0; why; connect new; why",
        expect![[r#"
            00:00 why: a waits for a worker: none that runs shell actions is connected
            00:00 why: a waits for a worker: none of those connected has the tool for shell actions
            00:00 why: a waits for a worker: those that run shell actions are too old for this one
            00:00 why: a runs on the worker new
        "#]],
    );
}

#[test]
fn launchers_stay_within_the_memory_budget() {
    check(
        "connect edge slots=9 memory=5000; run; run mb=2952; run mb=1; why W3; run mb=5001; why W4; cluster status;
         failover; connect; why W3; ok W1.1; cluster status; connect large memory=6000; why W4",
        expect![[r#"
            00:00 why: a waits for 1 MB of memory: the worker edge is saving up for it, and has 0
            00:00 why: a waits for a worker: it asks for 5001 MB of launcher memory, and the largest budget is 5000 MB
            00:00 status: edge 2/9 5000/5000 MB W1.1 W2.1
            00:00 why: a waits for 1 MB of memory: the worker edge is saving up for it, and has 0
            00:00 status: edge 2/9 2953/5000 MB W2.1 W3.1
            00:00 why: a runs on the worker large
        "#]],
    );
}

#[test]
fn the_older_names_and_the_sites_default_give_the_launchers_memory() {
    let settings = Rig::new(&[("oozie.launcher.default.memory.mb", "700")]).settings;
    let asked = |action_type: &str, takes_slot, pairs: &[(&str, &str)]| {
        let property = |(name, value): &(&str, &str)| Property::new(format!("oozie.launcher.{name}"), *value);
        let configuration = pairs.iter().map(property).collect();
        let assignment =
            Assignment { action_type: action_type.into(), takes_slot, configuration, ..Default::default() };
        Needs::of(&assignment, &settings).memory_mb
    };
    assert_eq!(asked("hive", true, &[]), 700);
    assert_eq!(asked("hive", true, &[("mapreduce.map.memory.mb", " 300 ")]), 300);
    assert_eq!(asked("hive", true, &[("mapreduce.map.memory.mb", "300"), ("memory.mb", "100")]), 100);
    assert_eq!(asked("hive", true, &[("memory.mb", "2g")]), 700);
    assert_eq!([asked("ssh", true, &[]), asked("fs", false, &[])], [0, 0]);
}

#[test]
fn one_worker_saves_up_for_a_large_attempt_while_the_others_take_small_ones() {
    check(
        "connect edge slots=4 memory=4000; run mb=1000; run mb=1000; run mb=4000; run mb=1000; why W3; why W4;
         connect small memory=1000; cluster status; run mb=1000; ok W1.1; why W3; ok W2.1; cluster status",
        expect![[r#"
            00:00 why: a waits for 4000 MB of memory: the worker edge is saving up for it, and has 2000
            00:00 why: a waits its turn: the worker edge is saving up its memory for attempt W3.1
            00:00 status: edge 2/4 2000/4000 MB W1.1 W2.1; small 1/2 1000/1000 MB W4.1
            00:00 why: a waits for 4000 MB of memory: the worker edge is saving up for it, and has 3000
            00:00 status: edge 1/4 4000/4000 MB W3.1; small 1/2 1000/1000 MB W4.1
        "#]],
    );
}

#[test]
fn no_worker_saves_up_for_a_job_that_is_suspended_or_killed() {
    check(
        "connect edge slots=4 memory=4000; run mb=1000; run mb=4000; run mb=1000; why W3; suspend W2; why W3;
         resume W2; run mb=1000; why W4; kill W2; why W4",
        expect![[r#"
            00:00 why: a waits its turn: the worker edge is saving up its memory for attempt W2.1
            00:00 why: a runs on the worker edge
            00:00 why: a waits its turn: the worker edge is saving up its memory for attempt W2.1
            00:00 why: a runs on the worker edge
        "#]],
    );
}

/// The initials of the users, in the order of their launches, when the oldest attempt always ends first.
fn launch_order(slots: u32, submissions: &[(&str, usize)]) -> String {
    let mut rig = rig(ONE_ACTION);
    rig.play(&format!("connect edge slots={slots}"));
    submissions.iter().for_each(|(user, jobs)| drop(rig.play(&format!("run ~{user};").repeat(*jobs))));
    let mut ended = 0;
    while let Some(attempt) = rig.launched.get(ended) {
        rig.play(&format!("ok {}", attempt.attempt_id));
        ended += 1;
    }
    rig.launched.iter().map(|attempt| &attempt.user[..1]).collect()
}

#[test]
fn a_backlog_does_not_keep_other_users_waiting() {
    expect!["aaaabbaabbaaaa"].assert_eq(&launch_order(4, &[("ann", 10), ("bob", 4)]));
    expect!["abcabcabaa"].assert_eq(&launch_order(1, &[("ann", 5), ("bob", 3), ("cy", 2)]));
}

#[test]
fn a_new_leader_knows_the_users_shares() {
    check(
        "run; run; run; run ~bob; failover; ok W1.1; connect; cluster status",
        expect![[r#"
        00:00 status: edge 2/2 W2.1 W4.1
    "#]],
    );
}

#[test]
fn a_drained_worker_finishes_its_attempts_and_stays_drained() {
    check(
        &format!(
            "run; cluster drain edge; run; why W2; {RUN_FS}; why W3; ok a; slots; connect edge; failover; connect;
             cluster status; cluster undrain edge; cluster status"
        ),
        expect![[r#"
            00:00 drain done: edge
            00:00 why: a waits for a worker: edge is drained
            00:00 why: f waits for a worker: edge is drained
            00:00 SUCCEEDED: OK OK OK
            00:00 status: edge 0/2 draining
            00:00 undrain done: edge
            00:00 status: edge 1/2 W2.1 W3.1
        "#]],
    );
}

#[test]
fn a_worker_is_named_without_doubt() {
    check(
        "cluster drain egde; connect twin/1; connect twin/2; cluster drain twin; cluster drain twin/2;
         cluster undrain twin;
         disconnect twin/2; cluster drain twin; cluster forget edge; cluster forget twin; cluster status",
        expect![[r#"
            00:00 refused: E0303 no worker has the name or id "egde"; did you mean "edge"?
            00:00 refused: E0303 2 workers are named "twin"; give one of the ids twin/1, twin/2
            00:00 drain done: twin/2
            00:00 undrain done: twin/2
            00:00 drain done: twin/1
            00:00 refused: E0303 the worker edge is connected; drain it and stop it first
            00:00 forget done: twin/2
            00:00 status: edge 0/2; twin/1 0/2 draining
        "#]],
    );
}

#[test]
fn a_troubled_worker_gets_nothing_until_it_is_well() {
    check(
        "run; trouble edge its disk is full; run; why W2; failover; connect; cluster status; ok a; slots; why W2;
         trouble edge; why W2",
        expect![[r#"
            00:00 why: a waits for a worker: edge takes no new work: its disk is full
            00:00 status: edge 1/2 troubled W1.1
            00:00 SUCCEEDED: OK OK OK
            00:00 why: a waits for a worker: edge takes no new work: its disk is full
            00:00 why: a runs on the worker edge
        "#]],
    );
}

#[test]
fn whatever_happens_no_worker_is_overfilled_and_none_idles_while_work_fits() {
    let mut waits = 0;
    for seed in 0..12 {
        let (mut random, mut rig) = (fastrand::Rng::with_seed(seed), rig(ONE_ACTION));
        rig.batch_turns = random.usize(1..5);
        let everyone =
            "connect edge slots=3 memory=4000; connect gpu memory=3000 labels=gpu; connect small memory=1000";
        rig.play(everyone);
        for _ in 0..60 {
            let worker = ["edge", "gpu", "small"][random.usize(..3)];
            let (user, mb) = (random.u8(..3), [500, 1000, 2000, 3000][random.usize(..4)]);
            let job = random.choice(rig.jobs()).map(|job| format!("W{}", job.sequence));
            let step = match (random.u8(..16), random.choice(rig.running()), job) {
                (0..=3, Some(attempt), _) => format!("ok {}", attempt.attempt_id),
                (4, _, Some(job)) => format!("{} {job}", ["suspend", "resume", "kill"][random.usize(..3)]),
                (5, ..) => format!("cluster {} {worker}", ["drain", "undrain"][random.usize(..2)]),
                (6, ..) => format!("disconnect {worker}"),
                (7, ..) => format!("connect {worker}"),
                (8, ..) => format!("failover; {everyone}"),
                (9, ..) => format!("run ~u{user} mb={mb} howdah.action.labels=gpu"),
                _ => format!("run ~u{user} mb={mb}"),
            };
            rig.play(&step);
            for worker in &rig.workers {
                let needs: Vec<_> = worker.held.values().map(|it| Needs::of(it, &rig.settings)).collect();
                let (hello, used_mb) = (&worker.hello, needs.iter().map(|it| it.memory_mb).sum::<u64>());
                assert!(needs.len() <= hello.slots as usize && used_mb <= hello.memory_mb, "seed {seed}");
                assert!(needs.iter().all(|it| it.labels.is_empty() || it.labels == hello.labels), "seed {seed}");
            }
            // The reasons are worked out from the records, apart from the index that places attempts.
            let reading = rig.reading();
            let reason = |id| reading.job(&GetJobRequest { id, ..Default::default() }).unwrap().reason + "\n";
            let reasons: String =
                LIVE_JOBS.all(&rig.stored, ()).unwrap().into_iter().map(|job| reason(job.id)).collect();
            assert!(!reasons.contains("about to be given"), "seed {seed}, after {step}:\n{reasons}");
            waits += reasons.matches("saving up").count();
        }
        rig.play(&format!("{everyone}; cluster undrain edge; cluster undrain gpu"));
        rig.jobs().iter().for_each(|job| drop(rig.play(&format!("resume W{}", job.sequence))));
        while !rig.running().is_empty() {
            rig.play("ok a");
        }
        assert!(rig.jobs().iter().all(|job| job.status().has_ended()), "seed {seed}");
        let jobs: BTreeSet<_> = rig.launched.iter().map(|attempt| &attempt.job_id).collect();
        assert_eq!(jobs.len(), rig.launched.len(), "seed {seed}");
        assert_eq!((ATTEMPTS.all(&rig.stored, ()).unwrap(), LOADS.all(&rig.stored, ()).unwrap()), (vec![], vec![]));
    }
    assert!(waits > 100, "memory was saved up only {waits} times");
}

#[test]
fn a_user_with_too_many_waiting_actions_is_told_to_submit_later() {
    for run in ["run", RUN_FS] {
        let mut rig = Rig::new(&[("howdah.user.max.waiting.actions", "2")]);
        rig.files = super::rig(ONE_ACTION).files;
        // The worker's two slots hold actions that do not wait.
        assert_eq!(rig.ask(&format!("run; run; {run}; {run}; {run} ~bob; dryrun")), "00:00 OK\n");
        assert_eq!(
            rig.ask(run),
            "00:00 refused: E0307 the cluster is overloaded: 2 actions of alice are waiting \
             (howdah.user.max.waiting.actions); submit again in 5 s\n"
        );
        rig.play("kill W3; wait 1");
        assert_eq!(rig.ask(run), "");
    }
}
