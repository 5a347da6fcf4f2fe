//! Lost leaders, silent workers and file systems that hang.

use std::collections::BTreeSet;

use expect_test::expect;
use howdah_proto::model::JobStatus;

use super::{check, rig};
use crate::records::{ATTEMPTS, LIVE_JOBS, RECEIPT_TIMES, RECEIPTS};

#[test]
fn a_silent_worker_keeps_its_attempt_and_its_late_report_counts() {
    check(
        "shell a b fail; shell b end fail",
        "run; quiet; disconnect; wait 60; why; ok a; connect",
        expect![[r#"
        01:00 why: a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z
        01:00 W1 a ended OK, and leads to b
        01:00 W1 b runs on edge, as attempt W1.2
    "#]],
    );
}

#[test]
fn a_job_says_that_it_waits_for_a_worker() {
    check(
        "shell a end fail",
        "disconnect; run; quiet; why; connect",
        expect![[r#"
        00:00 why: a waits for a worker: none that runs shell actions is connected
        00:00 W1 a runs on edge, as attempt W1.1
    "#]],
    );
}

#[test]
fn a_kill_reaches_a_worker_that_was_away() {
    check(
        "shell a end fail",
        "run; disconnect; kill; quiet; failover; connect",
        expect![[r#"
        00:00 the worker kills W1.1
    "#]],
    );
}

#[test]
fn a_new_leader_keeps_timers_and_repeats_unanswered_notifications() {
    check(
        "shell a end fail retry-max='1' retry-interval='1'",
        "run oozie.wf.workflow.notification.url=unanswered/$status; error a JA018; quiet; wait 30; failover; connect; wait 30",
        expect![[r#"
            00:30 GET unanswered/RUNNING
            01:00 W1 a runs on edge, as attempt W1.2
        "#]],
    );
}

#[test]
fn a_repeated_request_makes_one_job_until_its_receipt_expires() {
    let mut rig = rig("");
    rig.play("cutoff; run #x; failover; run #x; failover; run #x");
    assert_eq!(rig.jobs().len(), 1);
    rig.play("wait 90000");
    assert!(
        RECEIPTS.all(&rig.stored, ()).unwrap().is_empty() && RECEIPT_TIMES.all(&rig.stored, ()).unwrap().is_empty()
    );
}

#[test]
fn an_unreachable_file_is_never_taken_for_absent() {
    check(
        "decision d fail end | ${not fs:exists('/in/flag')}",
        "touch /in/flag; hang /app; run; hang /in; run; why; unhang; wait 10",
        expect![[r#"
            00:00 refused: E0307 cannot read /app/workflow.xml: no answer; check the file system, and submit again
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: started at submission
            00:00 W1 :start: ended OK, and leads to d
            00:00 W1 d is retried at 2024-01-01T00:00:10Z (1 of 3), after: JA009: /in/flag: no answer
            00:00 why: d is retried at 2024-01-01T00:00:10Z, after: JA009: /in/flag: no answer
            00:10 W1 d ended OK, and leads to end
            00:10 W1 end ended OK
            00:10 W1 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn whatever_fails_when_each_attempt_is_launched_once_and_the_job_ends() {
    let apps = "fork f a s c; shell a b j retry-max='2' retry-interval='0'; shell b j j; sub s j j /child; shell c j j;
                join j d; shell d end end --- shell x y y; shell y end fail";
    let mut failovers = 0;
    for seed in 0..60 {
        let (mut random, mut rig) = (fastrand::Rng::with_seed(seed), rig(apps));
        rig.batch_turns = random.usize(1..4);
        rig.play("run");
        while !rig.jobs()[0].status().has_ended() {
            let node = random.choice(rig.running()).map(|attempt| attempt.node);
            let step = match (random.u8(..10), node) {
                (0, _) => format!("cutoff {}", random.u8(..6)),
                (1, _) => "disconnect".to_owned(),
                (2, _) => "suspend".to_owned(),
                (3 | 4, Some(node)) => format!("error {node} JA018"),
                (5 | 6, Some(node)) => format!("ok {node}"),
                (7, _) => "connect; resume".to_owned(),
                _ => "failover; connect; resume".to_owned(),
            };
            failovers += usize::from(step.starts_with("failover"));
            rig.play(&step);
        }
        rig.play("failover; connect");
        let tries: BTreeSet<_> = rig.launched.iter().map(|it| (&it.node, it.earlier_attempts)).collect();
        assert_eq!(tries.len(), rig.launched.len(), "seed {seed}");
        assert!(["a", "c", "d", "x", "y"].iter().all(|node| tries.contains(&(&node.to_string(), 0))), "seed {seed}");
        assert_eq!((rig.jobs().len(), rig.jobs()[0].status()), (2, JobStatus::Succeeded), "seed {seed}");
        assert!(rig.workers[0].held.is_empty() && ATTEMPTS.all(&rig.stored, ()).unwrap().is_empty(), "seed {seed}");
        assert_eq!(LIVE_JOBS.all(&rig.stored, ()).unwrap(), [], "seed {seed}");
    }
    assert!(failovers > 200, "only {failovers} failovers");
}

#[test]
fn a_step_too_large_to_commit_fails_only_its_job() {
    let mut rig = rig(&format!("shell a end fail | {}", "${big}".repeat(15)));
    rig.play(&format!("run big={}; run big=small; ok a", "x".repeat(1 << 20)));
    assert_eq!(
        rig.jobs().iter().map(|job| job.status()).collect::<Vec<_>>(),
        [JobStatus::Failed, JobStatus::Succeeded]
    );
}
