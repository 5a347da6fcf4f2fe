//! Bundles.

use expect_test::{Expect, expect};

use super::{coordinator, passed, rig};
use crate::testing::Rig;

const TWO: &str = "<coordinator name='x'><app-path>/c</app-path></coordinator>\
                   <coordinator name='y'><app-path>${second}</app-path><configuration><property><name>word</name>\
                   <value>${word} &amp; more</value></property></configuration></coordinator>\
                   <coordinator name='z' enabled='false'><app-path>/absent</app-path></coordinator>";

pub fn with_bundle(body: &str) -> Rig {
    let calendar = "frequency='60' start='2023-12-31T23:00Z' end='2024-01-01T00:00Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "", "", "${word}"));
    rig.files.contents.insert(
        "/b/bundle.xml".into(),
        format!("<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'>{body}</bundle-app>"),
    );
    rig
}

fn check(body: &str, script: &str, answers: Expect) {
    answers.assert_eq(&with_bundle(body).ask(script));
}

#[test]
fn a_bundle_starts_at_its_kick_off_time_and_rolls_up_its_members() {
    let mut rig = with_bundle(&format!("<controls><kick-off-time>2024-01-01T00:10Z</kick-off-time></controls>{TWO}"));
    expect![[r#"
        00:00 why: waits for its kick-off time, 2024-01-01T00:10Z
        10:00 why: x: slot 1 runs W4: a runs on the worker edge; y: slot 1 runs W5: a runs on the worker edge
        10:00 DONEWITHERROR: SUCCEEDED KILLED
        10:00 RUNNING: RUNNING RUNNING
        10:00 SUCCEEDED: SUCCEEDED SUCCEEDED
    "#]].assert_eq(&rig.ask("bundle word=w second=/c; why; outage 600; why; ok a; error a 1; slots; again 2023-12-31T23:00Z; slots; ok a; ok a; slots"));
    assert_eq!(passed(&rig)[..2], ["w", "w &amp; more"]);
}

#[test]
fn operations_reach_the_members() {
    check(
        TWO,
        "bundle word=w second=/c; ok a; suspend; slots; resume; change concurrency=2; change endtime=2024-01-02T00:00Z; slots; kill; slots",
        expect![[r#"
            00:00 SUSPENDED: SUCCEEDED SUSPENDED
            00:00 refused: E1317 only a bundle's end and pause time can be changed; set endtime, or a pausetime that is not in the past
            00:00 RUNNING: RUNNING RUNNING
            00:00 the worker kills W5.1
            00:00 the worker kills W6.1
            00:00 KILLED: KILLED KILLED
        "#]],
    );
}

#[test]
fn a_missing_member_holds_the_start_and_a_refused_one_fails_it() {
    check(
        TWO,
        "bundle word=w second=/d; start; slots; touch /d/coordinator.xml; wait 60; slots; why",
        expect![[r#"
            00:00 refused: file:///d/coordinator.xml: E1001 the coordinator y: the file does not exist; check the path; one that does not end in .xml is taken for the application's folder
            00:00 PREP:
            01:00 FAILED:
            01:00 why: file:///d/coordinator.xml:1:1: E0803 the coordinator y: the document has no element; check that it was saved whole
        "#]],
    );
}
