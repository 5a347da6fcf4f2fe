//! How a job moves through its nodes.

use expect_test::expect;
use howdah_proto::model::JobStatus;
use howdah_proto::worker::{Outcome, outcome::Ending};

use super::{check, rig};

#[test]
fn captured_output_and_files_steer_decisions() {
    check(
        "shell count enough fail; decision enough ready fail | ${wf:actionData('count')['rows'] gt 5};
         decision ready end fail | ${fs:exists('/in/a') and fs:fileSize('/in/b') eq -1}",
        "run; touch /in/a; ok count rows=7",
        expect![[r#"
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: started at submission
            00:00 W1 :start: ended OK, and leads to count
            00:00 W1 count runs on edge, as attempt W1.1
            00:00 W1 count ended OK, and leads to enough
            00:00 W1 enough ended OK, and leads to ready
            00:00 W1 ready ended OK, and leads to end
            00:00 W1 end ended OK
            00:00 W1 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn a_join_waits_for_every_branch_and_slots_limit_what_runs() {
    check(
        "fork f a b c j; shell a j fail; shell b j j; shell c j fail; join j end",
        "run; why; error b 1; ok c; why; ok a",
        expect![[r#"
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: started at submission
            00:00 W1 :start: ended OK, and leads to f
            00:00 W1 f ended OK, and leads to its paths
            00:00 W1 a runs on edge, as attempt W1.1
            00:00 W1 b runs on edge, as attempt W1.2
            00:00 why: a runs on the worker edge; b runs on the worker edge; c waits for a free slot: all 2 are in use
            00:00 W1 b ended ERROR, and leads to j: 1
            00:00 W1 c runs on edge, as attempt W1.3
            00:00 W1 c ended OK, and leads to j
            00:00 why: a runs on the worker edge
            00:00 W1 a ended OK, and leads to j
            00:00 W1 j ended OK, and leads to end
            00:00 W1 end ended OK
            00:00 W1 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn a_kill_node_in_an_inner_fork_stops_outer_branches() {
    check(
        "fork outer far inner; shell far oj fail; fork inner near ij; shell near ij fail; join ij oj; join oj end",
        "run; quiet; error near 1",
        expect![[r#"
            00:00 W1 near ended ERROR, and leads to fail: 1
            00:00 W1 fail ended OK: near went wrong
            00:00 W1 far ended KILLED
            00:00 W1 the job is KILLED: it reached the kill node fail
            00:00 the worker kills W1.1
        "#]],
    );
}

#[test]
fn a_node_that_is_reached_twice_fails_the_job() {
    check(
        "fork f a b; shell a j mend; shell b j mend; shell mend fail fail; join j end",
        "run; error a 1; quiet; error b 1",
        expect![[r#"
            00:00 W1 b ended ERROR, and leads to mend: 1
            00:00 W1 mend ended KILLED
            00:00 W1 the job is FAILED: E0709 mend is reached a second time; give each branch of the fork its own nodes
            00:00 the worker kills W1.3
        "#]],
    );
}

#[test]
fn an_expression_error_fails_the_job_before_a_sibling_is_launched() {
    let mut rig = rig("fork f good bad; shell good j j; shell bad j j | ${absent}; join j end");
    expect![[r#"
        00:00 W1 read file:///app/workflow.xml for alice
        00:00 W1 the job is RUNNING: started at submission
        00:00 W1 :start: ended OK, and leads to f
        00:00 W1 f ended OK, and leads to its paths
        00:00 W1 bad ended FAILED: variable [absent] cannot be resolved
        00:00 W1 good ended KILLED
        00:00 W1 the job is FAILED: bad failed: variable [absent] cannot be resolved
    "#]]
    .assert_eq(&rig.play("run"));
    assert_eq!(rig.launched, []);
}

#[test]
fn a_sub_workflow_ends_its_node() {
    check(
        "sub s end fail /child --- shell c end fail",
        "run; why; error c 1",
        expect![[r#"
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: started at submission
            00:00 W1 :start: ended OK, and leads to s
            00:00 W1 s started the sub-workflow W2
            00:00 W2 read file:///child/workflow.xml for alice
            00:00 W2 the job is RUNNING: started by W1@s
            00:00 W2 :start: ended OK, and leads to c
            00:00 W2 c runs on edge, as attempt W2.1
            00:00 why: s waits for the sub-workflow W2, which is RUNNING
            00:00 W1 s ended ERROR, and leads to fail: W2 is KILLED
            00:00 W1 fail ended OK: s went wrong
            00:00 W1 the job is KILLED: it reached the kill node fail
            00:00 W2 c ended ERROR, and leads to fail: 1
            00:00 W2 fail ended OK: c went wrong
            00:00 W2 the job is KILLED: it reached the kill node fail
        "#]],
    );
}

#[test]
fn a_sub_workflow_that_cannot_be_submitted_says_why() {
    check(
        "sub s end fail /child --- shell c nowhere fail",
        "run",
        expect![[r#"
        00:00 W1 read file:///app/workflow.xml for alice
        00:00 W1 the job is RUNNING: started at submission
        00:00 W1 :start: ended OK, and leads to s
        00:00 W1 s ended ERROR, and leads to fail: file:///child/workflow.xml:2:1: E0708 action "c" continues to "nowhere", which does not exist; name a node that exists
        00:00 W1 fail ended OK: s went wrong
        00:00 W1 the job is KILLED: it reached the kill node fail
    "#]],
    );
}

#[test]
fn a_long_chain_runs_each_action_once_and_in_order() {
    let names: Vec<String> = (0..300).map(|number| format!("n{number}")).chain(["end".into()]).collect();
    let mut rig = rig(&names.windows(2).map(|pair| format!("shell {} {} fail;", pair[0], pair[1])).collect::<String>());
    rig.play(&format!("run; {}", names[..300].iter().map(|name| format!("ok {name};")).collect::<String>()));
    assert_eq!(rig.jobs()[0].status(), JobStatus::Succeeded);
    assert!(rig.launched.iter().map(|attempt| &attempt.node).eq(&names[..300]));
}

#[test]
fn an_assignment_has_the_job_xml_and_the_libraries() {
    let mut rig = rig("fs a end fail | site.xml");
    let site = "<configuration><property><name>day</name><value>${day}</value></property></configuration>";
    rig.files.contents.insert("/app/site.xml".into(), site.into());
    rig.play("touch /app/lib/own.jar; touch /common/shared.jar; run day=monday oozie.libpath=/common");
    let attempt = &rig.launched[0];
    assert!(attempt.configuration.iter().any(|property| (&*property.name, &*property.value) == ("day", "monday")));
    assert_eq!(attempt.libraries, ["file:///app/lib/own.jar", "file:///common/shared.jar"]);
    assert!(!attempt.takes_slot);
}

#[test]
fn notifications_follow_the_job_and_its_nodes() {
    let mut rig = rig("shell a end fail");
    let trace = rig.play(
        "run oozie.wf.workflow.notification.url=job/$jobId/$status oozie.wf.action.notification.url=$nodeName/$status;
         suspend; resume; error a 1",
    );
    let calls: Vec<_> = trace.lines().filter_map(|line| line.split_once("GET ")).map(|(_, url)| url).collect();
    expect![
        "job/W1/RUNNING :start:/T:a a/S:RUNNING job/W1/SUSPENDED job/W1/RUNNING a/T:fail fail/T:null job/W1/KILLED"
    ]
    .assert_eq(&calls.join(" "));
}

#[test]
fn an_error_message_is_cut_and_a_kill_message_is_not() {
    let mut rig = rig("shell a end fail");
    let definition = rig.files.contents.get_mut("/app/workflow.xml").unwrap();
    *definition = definition.replace("went wrong", "${wf:errorMessage('a')}${wf:errorMessage('a')}");
    rig.play("run");
    let outcome = Outcome { ending: Ending::Error.into(), error_message: "é".repeat(600), ..Default::default() };
    rig.report(&rig.launched[0].attempt_id.clone(), outcome);
    assert!(rig.play("").contains(&format!("fail ended OK: a {}\n", "é".repeat(1000))));
}
