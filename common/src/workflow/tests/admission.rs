//! Which jobs are admitted, and with which properties.

use expect_test::expect;

use super::*;

fn refusal(purpose: Purpose, text: &str, given: &str, defaults: &[&str]) -> String {
    submit(purpose, text, properties(given), defaults)
        .map_or_else(|problems| format!("{problems}\n"), |_| String::new())
}

#[test]
fn a_request_is_trimmed_substituted_and_owned_by_its_sender() {
    let sent = [
        (" a ", " ${user.name}<${blank}> "),
        ("blank", " "),
        ("empty", ""),
        ("user.name", "bob"),
        ("oozie.job.acl", "ops"),
    ];
    let cleaned = requested_properties(&sent.into_iter().collect(), Some("ann"), &Settings::default()).unwrap();
    assert_eq!(listed(&cleaned), "a=bob<> blank= group.name=ops oozie.job.acl=ops user.name=ann");
    let code = |pairs| requested_properties(&properties(pairs), None, &Settings::default()).unwrap_err().code.as_str();
    assert_eq!(code("a=1"), "E0401");
    assert_eq!(code("user.name=u oozie.wf.application.path=/a oozie.coord.application.path=/b"), "E0302");
}

#[test]
fn the_job_beats_files_of_defaults_which_beat_parameters() {
    let text = workflow(&section("parameters", "a=p b=p c=p d=${c}! e= required"), &action("", "<fs/>"));
    let files = [section("configuration", "a=1 b=1"), section("configuration", "b=2 c=2 required=${job} own=${b}")];
    let files = files.each_ref().map(String::as_str);
    let (_, first) = submit(Purpose::Run, &text, properties("a=job job=j"), &files).unwrap();
    assert_eq!(listed(&first.properties), "a=job b=1 c=2 d=2! job=j own=1 required=j");
    assert_eq!(listed(&first.action_defaults), "a=1 b=2 c=2 own=2 required=j");
    let (_, again) = submit(Purpose::Rerun, &text, first.properties.clone(), &files).unwrap();
    assert_eq!((again.properties, again.action_defaults), (first.properties, Configuration::new()));
}

#[test]
fn all_faults_are_reported_in_oozies_order() {
    let nodes =
        "<action name='a' retry-max='${tries}'><java><main-class/></java><ok to='edn'/><error to='fail'/></action>
<join name='a' to='a'/>";
    let text = workflow(&section("parameters", "day"), nodes).replace("name='w'", "name='${wf:id()}'");
    expect![[r#"
        defaults: E0803 the property user.name is reserved (E0808); rename or remove it
        f:2:13: E0738 the required parameter "day" has no value; set it in the job's properties, or give it a <value>
        f:3:39: E0701 action "a" has no name-node; add it here or in <global>, or set oozie.actions.default.name-node on the server
        f:3:39: E0701 action "a" has no job-tracker or resource-manager; add it here or in <global>, or set oozie.actions.default.job-tracker on the server
        f:3:1: E0703 retry-max of action "a": variable [tries] cannot be resolved; give the job a property of that name, with a value that is not empty
        f:4:1: E0705 join "a" has the same name as the node of line 3; give each node a name of its own
        f:4:1: E0706 join "a" continues to itself; lead it to another node (retry-max repeats an action)
        f:3:1: E0708 action "a" continues to "edn", which does not exist; did you mean "end"?
        E0803 the property GB is reserved (E0808); rename or remove it
        f:1:1: E0803 the workflow's name: there is no function wf:id here; correct the expression
    "#]].assert_eq(&refusal(Purpose::Run, &text, "GB=1", &[&section("configuration", "user.name=u")]));
}

#[test]
fn faults_of_the_graph_come_with_those_of_the_schema() {
    let text = workflow("", &action("timeout='5'", "<fs/>").replace("'fail'", "'fial'"));
    expect![[r#"
        f:3:1: E0701 <action> cannot have the attribute timeout; remove it
        f:3:1: E0708 action "a" continues to "fial", which does not exist; did you mean "fail"?
    "#]]
    .assert_eq(&refusal(Purpose::Run, &text, "", &[]));
}

#[test]
fn slas_are_evaluated_and_checked() {
    let with_sla = |end: &str| {
        let times = format!("<nominal-time>${{day}}T00:00Z</nominal-time><should-end>{end}</should-end>");
        workflow("", &action("", "<fs/>"))
            .replace("</action>", &format!("<info xmlns='uri:oozie:sla:0.2'>{times}</info></action>"))
    };
    let (_, admitted) = submit(Purpose::Run, &with_sla("${2 * HOURS}"), properties("day=2024-01-31"), &[]).unwrap();
    assert_eq!(admitted.slas[0].node.as_deref(), Some("a"));
    assert!(admitted.slas[0].xml.contains("2024-01-31T00:00Z</nominal-time>\r\n  <should-end>120<"));
    let answers = [
        refusal(Purpose::Run, &with_sla("1"), "", &[]),
        refusal(Purpose::Run, &with_sla("1"), "day=2024-02-30", &[]),
        refusal(Purpose::Rerun, &with_sla("soon"), "day=2024-01-31", &[]),
        refusal(Purpose::DryRun, &with_sla("soon"), "day=2024-01-31", &[]),
    ];
    expect![[r#"
        f:3:56: E0803 the SLA: variable [day] cannot be resolved; give the job a property of that name, with a value that is not empty
        f:3:56: E0803 the SLA: <nominal-time> cannot be "2024-02-30T00:00Z"; use a time such as 1970-01-01T00:00Z
        f:3:56: E1007 the SLA: <should-end> cannot be "soon"; use minutes, not negative
    "#]].assert_eq(&answers.concat());
}

#[test]
fn an_application_is_a_folder_or_an_xml_file() {
    let named = |pairs| Application::named(&properties(pairs), "file://");
    let application = named("oozie.wf.application.path=/é/app/").unwrap();
    assert_eq!((&*application.file, &*application.folder), ("file:///é/app/workflow.xml", "file:///é/app"));
    assert_eq!(named("oozie.wf.application.path=hdfs://nn/a/b.xml").unwrap().folder, "hdfs://nn/a");
    assert!(named("oozie.wf.application.path=${root}/app").is_err());

    let shared = properties("oozie.default.configuration.path=/x.xml oozie.libpath=/l");
    assert_eq!(application.default_files(&shared, Purpose::Run), ["file:///x.xml", "file:///é/app/config-default.xml"]);
    assert_eq!(application.library_folders(&shared), ["file:///é/app/lib", "file:///l"]);
    let child =
        properties("oozie.wf.subworkflow.classpath.inheritance=true oozie.wf.application.lib=/p/a.jar,/p/b.jar");
    assert_eq!(Application::libraries(vec!["/c/a.jar".into()], &child, &Settings::default()), ["/c/a.jar", "/p/b.jar"]);
}

#[test]
fn a_review_warns_about_what_oozie_accepts() {
    let shell =
        "<shell xmlns='uri:oozie:shell-action:1.0'><job-tracker/><name-node/><exec>${db.name} ${trm(x)}</exec></shell>";
    let decision = "<decision name='d'><switch><case to='end'>${1 > 0}</case><default to='end'/></switch></decision>";
    let text = workflow(
        &section("parameters", "required"),
        &format!("{}\n{decision}", action("retry-max='5' cred='c'", shell)),
    );
    let findings = Definition::parse("f", &text).unwrap().review("f", &Settings::default());
    expect![[r#"
        f:3:1: warning: W0002 in action "a", ${db.name} reads a member of the variable db, not a property; write ${wf:conf('db.name')}
        f:3:1: warning: W0002 in action "a", there is no function trm here (did you mean trim?); correct its name
        f:3:1: warning: W0002 retry-max="5" of action "a" counts as 3; raise oozie.service.LiteWorkflowStoreService.user.retry.max on the server
        f:3:1: warning: W0002 retry-max="5" of action "a" does not cover a script that fails; add 1 to oozie.service.LiteWorkflowStoreService.user.retry.error.code.ext on the server
        f:3:1: warning: W0002 action "a" uses the credential "c", which is not declared; add it to <credentials>
        f:4:1: warning: W0002 no path from the start leads to decision "d"; lead to it, or remove it
        f:4:1: warning: W0002 decision "d" will fail when it is reached: cannot parse ${1 &gt; 0}: in XML, <, > and && must be written lt, gt and and; correct the expression, or write \${ for a plain ${
    "#]].assert_eq(&findings.iter().map(|finding| format!("{finding}\n")).collect::<String>());
}

#[test]
fn a_review_goes_on_past_a_fault() {
    let lost = "<action name='lost'><fs>\n<mkdir path='${a +}'/>\n<mkdir path='${wf:confg(1)}'/></fs>\
                <ok to='ende'/><error to='end'/></action>";
    let text = workflow("", &format!("{}\n{lost}", action("", "<fs/>")));
    let findings = Definition::parse("f", &text).unwrap().review("f", &Settings::default());
    expect![[r#"
        f:4:1: warning: W0002 no path from the start leads to action "lost"; lead to it, or remove it
        f:4:1: warning: E0708 action "lost" continues to "ende", which does not exist; did you mean "end"?
        f:5:1: warning: W0002 action "lost" will fail when it is reached: cannot parse ${a +}: a value is missing at the end; correct the expression, or write \${ for a plain ${
        f:6:1: warning: W0002 action "lost" will fail when it is reached: there is no function wf:confg here (did you mean wf:conf?); correct the expression, or write \${ for a plain ${
    "#]].assert_eq(&findings.iter().map(|finding| format!("{finding}\n")).collect::<String>());
}
