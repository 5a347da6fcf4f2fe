//! What a worker's record keeps through sessions that overlap, and through its being forgotten.

use expect_test::expect;
use howdah_proto::worker::{Condition, Hello};

use super::{ONE_ACTION, first_rig, rig};
use crate::testing::Rig;
use crate::{Input, SessionId};

/// A session that the worker gave up before its present one, and whose words arrive only now.
const STALE: SessionId = SessionId(u64::MAX);

fn hear_stale_hello(rig: &mut Rig) {
    let hello = Hello { slots: 9, trouble: "its disk is full".into(), ..rig.workers[0].hello.clone() };
    rig.feed(Input::WorkerJoined(STALE, hello));
}

#[test]
fn what_a_late_hello_says_ends_with_its_session() {
    let mut rig = rig(ONE_ACTION);
    hear_stale_hello(&mut rig);
    expect!["00:00 status: edge 0/9 troubled\n"].assert_eq(&rig.ask("run; cluster status"));
    rig.feed(Input::WorkerLeft(STALE));
    expect!["00:00 status: edge 1/2 W1.1\n"].assert_eq(&rig.ask("cluster status"));
}

#[test]
fn a_late_condition_does_not_outlast_its_session_and_hide_a_newer_one() {
    let mut rig = rig(ONE_ACTION);
    hear_stale_hello(&mut rig);
    rig.play("trouble edge its disk is full");
    rig.feed(Input::Condition(STALE, Condition::default()));
    rig.feed(Input::WorkerLeft(STALE));
    expect!["00:00 status: edge 0/2 troubled\n"].assert_eq(&rig.ask("run; cluster status"));
}

#[test]
fn the_rise_stores_nothing_of_a_late_hello_whose_session_has_ended() {
    let mut rig = first_rig(ONE_ACTION);
    hear_stale_hello(&mut rig);
    rig.feed(Input::WorkerLeft(STALE));
    expect!["00:00 status: edge 1/2 W1.1\n"].assert_eq(&rig.ask("rise; run; cluster status"));
}

#[test]
fn a_worker_that_is_forgotten_and_then_drained_comes_back_drained() {
    let mut rig = rig(ONE_ACTION);
    rig.play("run; disconnect; cluster forget edge; cluster drain edge; cluster retry W1; connect");
    expect!["00:00 status: edge 0/2 draining\n"].assert_eq(&rig.ask("cluster status"));
}
