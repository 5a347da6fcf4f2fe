//! How a job moves through its nodes.

use expect_test::expect;
use howdah_proto::model::JobStatus;

use super::{check, rig};

#[test]
fn captured_output_and_files_steer_decisions() {
    check(
        "shell count enough fail; decision enough ready fail | ${wf:actionData('count')['rows'] gt 5};
         decision ready end fail | ${fs:exists('/in/a') and fs:fileSize('/in/b') eq -1}",
        "run; touch /in/a; ok count rows=7",
        expect![""],
    );
}

#[test]
fn a_join_waits_for_every_branch_and_slots_limit_what_runs() {
    check(
        "fork f a b c j; shell a j fail; shell b j j; shell c j fail; join j end",
        "run; why; error b 1; ok c; why; ok a",
        expect![""],
    );
}

#[test]
fn a_kill_node_in_an_inner_fork_stops_outer_branches() {
    check(
        "fork outer far inner; shell far oj fail; fork inner near ij; shell near ij fail; join ij oj; join oj end",
        "run; quiet; error near 1",
        expect![""],
    );
}

#[test]
fn a_node_that_is_reached_twice_fails_the_job() {
    check(
        "fork f a b; shell a j mend; shell b j mend; shell mend fail fail; join j end",
        "run; error a 1; quiet; error b 1",
        expect![""],
    );
}

#[test]
fn an_expression_error_fails_the_job_before_a_sibling_is_launched() {
    let mut rig = rig("fork f good bad; shell good j j; shell bad j j | ${absent}; join j end");
    expect![""].assert_eq(&rig.play("run"));
    assert_eq!(rig.launched, []);
}

#[test]
fn a_sub_workflow_ends_its_node() {
    check("sub s end fail /child --- shell c end fail", "run; why; error c 1", expect![""]);
}

#[test]
fn a_sub_workflow_that_cannot_be_submitted_says_why() {
    check("sub s end fail /child --- shell c nowhere fail", "run", expect![""]);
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
    expect![""].assert_eq(&calls.join(" "));
}
