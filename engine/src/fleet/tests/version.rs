//! A master of version 1 would erase what it does not know, so none of that is stored before the rise.

use std::ops::Bound::Unbounded;

use expect_test::expect;
use howdah_proto::record::{self, job::Detail};

use super::{ONE_ACTION, first_rig};
use crate::records::{ATTEMPTS, CLUSTER, WORKERS};
use crate::testing::Rig;
use crate::{Order, Snapshot};

const FIRST_TABLES: &[u8] = b"cjslvxduneapwortSOUCERLDV";

/// The kinds of record that hold something of version 2.
fn novelties(rig: &Rig) -> Vec<&'static str> {
    let is_new_worker = |it: &record::Worker| {
        let record::Worker { id, name, slots, labels, action_types, assignment_version, silent_since, .. } = it.clone();
        *it != record::Worker {
            id,
            name,
            slots,
            labels,
            action_types,
            assignment_version,
            silent_since,
            ..Default::default()
        }
    };
    let is_new_attempt = |it: &record::Attempt| {
        let record::Attempt { assignment, worker_id, queued_time, unwanted, .. } = it.clone();
        *it != record::Attempt { assignment, worker_id, queued_time, unwanted, ..Default::default() }
    };
    let is_new_job = |it: &record::Job| matches!(&it.detail, Some(Detail::Workflow(state)) if state.is_stranded);
    let mut rows = rig.stored.scan((Unbounded, Unbounded), Order::Ascending).unwrap();
    let found = [
        ("cluster", CLUSTER.get(&rig.stored, ()).unwrap().is_some_and(|it| it.version > 1 || it.restore.is_some())),
        ("worker", WORKERS.all(&rig.stored, ()).unwrap().iter().any(is_new_worker)),
        ("attempt", ATTEMPTS.all(&rig.stored, ()).unwrap().iter().any(is_new_attempt)),
        ("job", rig.jobs().iter().any(is_new_job)),
        ("table", rows.any(|row| !FIRST_TABLES.contains(&row.unwrap().0[0]))),
    ];
    found.into_iter().filter_map(|(kind, is_new)| is_new.then_some(kind)).collect()
}

#[test]
fn nothing_new_is_stored_or_done_until_the_rise() {
    let mut rig = first_rig(ONE_ACTION);
    let script = "connect edge memory=100 hadoop; run; run howdah.action.idempotent=true; run; why W3;
                  connect spare memory=9;
                  trouble spare its disk is full; disconnect; wait 601; failover; connect spare; wait 601; why;
                  cluster status;
                  cluster drain spare; cluster undrain spare; cluster forget edge; cluster retry --all;
                  cluster fail --all;
                  cluster run --all; cluster skip --all; cluster release";
    let mut answers = Vec::new();
    for step in script.split(';') {
        answers.push(rig.ask(step));
        assert_eq!(novelties(&rig), [""; 0], "after {step}");
    }
    answers.retain(|answer| !answer.is_empty());
    assert_eq!(answers.iter().filter(|answer| answer.contains("needs cluster version 2")).count(), 8);
    answers.dedup();
    expect![[r#"
        00:00 why: a waits for a free slot: all 2 are in use
        20:02 why: a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z
        20:02 status: edge 2/2 silent W1.1 W2.1; spare 1/2 W3.1
        20:02 refused: E0307 this needs cluster version 2, and the cluster is at 1; upgrade every master; `howdah cluster status` shows their versions
    "#]].assert_eq(&answers.concat());

    expect![[r#"
        20:02 status: edge 2/2 silent W1.1 W2.1; spare 1/2 2048/9 MB troubled W3.1
        30:01 stranded: none
        30:02 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        30:02 stranded: W1.1 on edge
    "#]].assert_eq(&rig.ask("rise; cluster status; wait 599; cluster stranded; wait 1; cluster stranded"));
    assert_eq!(novelties(&rig), ["cluster", "worker", "attempt", "job", "table"]);
}
