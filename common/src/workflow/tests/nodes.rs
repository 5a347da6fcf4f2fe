//! What a node of an admitted job becomes when it starts.

use expect_test::expect;

use super::*;
use crate::el::tests::Sample;
use crate::settings::RetryPolicy;

/// Admits `text`, and gives the job, its node `a` and a scope to `test`.
fn with_job<T>(text: &str, given: Configuration, defaults: &[&str], test: impl Fn(Job<'_>, &Node, &Sample) -> T) -> T {
    let (definition, Admitted { properties, action_defaults, .. }) =
        submit(Purpose::Run, text, given, defaults).unwrap();
    let settings = Settings::default();
    let job = Job {
        definition: &definition,
        properties: &properties,
        action_defaults: &action_defaults,
        settings: &settings,
    };
    test(job, definition.node("a").unwrap(), &Sample(properties.clone()))
}

fn body(job: Job<'_>, node: &Node, scope: &Sample) -> Body {
    Body::parse(node, &job.evaluate(node, scope).unwrap()).unwrap()
}

fn fault<T>(result: Result<T, Stop>) -> (FaultClass, &'static str) {
    match result {
        Err(Stop::Error(fault)) => (fault.class, fault.code),
        _ => panic!("no fault"),
    }
}

#[test]
fn the_global_section_is_merged_into_the_conf() {
    let global =
        "<global><resource-manager>rm</resource-manager><name-node>${nn}</name-node><job-xml>g.xml</job-xml></global>";
    let java = "<java><launcher><vcores>02</vcores></launcher><!-- ${no} --><main-class> M </main-class></java>";
    let conf = with_job(&workflow(global, &action("", java)), properties("nn=a&b"), &[], |job, node, scope| {
        job.evaluate(node, scope).unwrap()
    });
    expect![[r#"
        <java xmlns="uri:oozie:workflow:1.0">
          <job-xml>g.xml</job-xml>
          <launcher>
            <vcores>02</vcores>
          </launcher>
          <main-class>M</main-class>
          <name-node>a&amp;b</name-node>
          <resource-manager>rm</resource-manager>
          <configuration>
            <property xmlns="">
              <name>oozie.launcher.vcores</name>
              <value>2</value>
              <final>false</final>
              <source>programatically</source>
            </property>
          </configuration>
        </java>"#]]
    .assert_eq(&conf.replace('\r', ""));
}

#[test]
fn settings_are_layered_and_a_job_xml_that_fails_is_taken_as_it_is() {
    let global = format!("<global><job-xml>g.xml</job-xml>{}</global>", section("configuration", "a=global b=global"));
    let fs = format!("<fs><job-xml>/own.xml</job-xml>{}</fs>", section("configuration", "a=own"));
    let defaults = section("configuration", "b=default c=default");
    let files = [section("configuration", "c=g d=${x} e=g"), section("configuration", "e=${x} f=${undefined}")];
    with_job(&workflow(&global, &action("", &fs)), properties("x=1"), &[&defaults], |job, node, scope| {
        let body = body(job, node, scope);
        let read = |text| File { name: "x", bytes: String::as_bytes(text) };
        assert_eq!(body.job_xml_paths("file:///app"), ["file:///app/g.xml", "file:///own.xml"]);
        let merged = job.configuration(&body, &files.each_ref().map(read), scope).unwrap();
        assert_eq!(listed(&merged), "a=own b=global c=default d=1 e=${x} f=${undefined}");
        let forbidden = section("configuration", "user.name=root");
        assert_eq!(fault(job.configuration(&body, &[read(&forbidden)], scope)), (FaultClass::Failed, "JA010"));
    });
}

#[test]
fn a_decision_evaluates_every_case_and_may_have_to_wait() {
    let decide = |first: &str, second: &str| {
        let cases = format!("<case to='fail'>{first}</case><case to='end'>{second}</case><default to='fail'/>");
        let text = workflow("", &format!("<decision name='a'><switch>{cases}</switch></decision>"));
        with_job(&text, Configuration::new(), &[], |job, node, scope| {
            Ok::<_, Stop>(Body::parse(node, &job.evaluate(node, scope)?)?.chosen_target().to_owned())
        })
    };
    assert_eq!(decide("TRUE", "\n ${1 lt 2} ").unwrap(), "end");
    assert_eq!(fault(decide("true", "${undefined}")), (FaultClass::Failed, "EL_ERROR"));
    assert!(matches!(decide("true", "${fs:exists('/x')}"), Err(Stop::Pending(question)) if question.path == "/x"));
}

#[test]
fn an_error_message_stays_text_in_an_action_and_in_a_kill_message() {
    let (expression, message) = ("${wf:errorMessage('load')}", "ERROR 1000: <file a.pig> & <b/>");
    let email =
        format!("<email xmlns='uri:oozie:email-action:0.2'><to>ann</to><subject/><body>{expression}</body></email>");
    with_job(&workflow("", &action("", &email)), Configuration::new(), &[], |job, node, scope| {
        assert_eq!(body(job, node, scope).element().child_text("body").unwrap(), message);
        assert_eq!(job.kill_message(expression, scope).unwrap(), message);
    });
}

#[test]
fn retry_attributes_are_evaluated_and_capped() {
    let retry = |attributes| {
        with_job(&workflow("", &action(attributes, "<fs/>")), properties("n=9"), &[], |job, node, _| {
            job.user_retry(node)
        })
    };
    let wanted = UserRetry { max: 3, interval_minutes: 9, policy: RetryPolicy::Exponential };
    assert_eq!(retry("retry-max='${n}' retry-interval='${n}' retry-policy='Exponential'"), Ok(wanted));
    assert_eq!(
        retry("retry-policy='x'"),
        Ok(UserRetry { max: 0, interval_minutes: 10, policy: RetryPolicy::Periodic })
    );
    assert_eq!(retry("retry-max='many'").unwrap_err().code, "E0700");
}

#[test]
fn credentials_are_found_in_any_case_and_never_quoted() {
    let credentials = |value: &str, wanted: &str| {
        let declared = section("credential", &format!("k={value}")).replacen('>', " name='Meta' type='hcat'>", 1);
        let java = action(&format!("cred='{wanted}'"), "<java><job-tracker/><name-node/><main-class/></java>");
        with_job(
            &workflow(&format!("<credentials>{declared}</credentials>"), &java),
            properties("x=1"),
            &[],
            |job, node, _| {
                job.credentials(node.action().unwrap())
                    .map(|found| listed(&found[0].properties))
                    .map_err(|fault| fault.to_string())
            },
        )
    };
    assert_eq!(credentials("${x}", "META").unwrap(), "k=1");
    assert_eq!(credentials("v", "other").unwrap_err(), "JA021: no credential is named \"other\"");
    assert!(!credentials("a${secret", "meta").unwrap_err().contains("secret"));
}

#[test]
fn a_child_inherits_properties_and_the_global_section() {
    let global =
        format!("<global><name-node>${{nn}}</name-node>{}</global>", section("configuration", "g=parent h=parent"));
    let child_of = |inside: &str, given: &str| {
        let call = action("", &format!("<sub-workflow><app-path>/c</app-path>{inside}</sub-workflow>"));
        with_job(&workflow(&global, &call), properties(given), &[], |job, node, scope| {
            let parent =
                Parent { id: "P", run: 1, own_parent_id: None, properties: job.properties, libraries: &[], node: "a" };
            body(job, node, scope).child_properties(parent, job.settings)
        })
    };
    expect![[r#"
        g=parent
        h=parent
        oozie.action.subworkflow.depth=1
        oozie.action.yarn.tag=P@a
        oozie.wf.application.lib=
        oozie.wf.application.path=/c
        oozie.wf.external.id=P@a@1
        oozie.wf.parent.id=P
        oozie.wf.superparent.id=P
        oozie.x=1
        user.name=u"#]]
    .assert_eq(&listed(&child_of("", "user.name=u nn=N oozie.x=1").unwrap()).replace(' ', "\n"));
    assert_eq!(child_of("", "nn=N oozie.action.subworkflow.depth=50").unwrap_err().code, "SUBWF001");

    let inherited = child_of("<propagate-configuration/>", "nn=N").unwrap();
    let child = workflow(&format!("<global>{}</global>", section("configuration", "h=child")), &action("", "<fs/>"));
    with_job(&child, inherited, &[], |job, node, scope| {
        let body = body(job, node, scope);
        assert_eq!(body.element().child_text("name-node").unwrap(), "N");
        assert_eq!(listed(&job.configuration(&body, &[], scope).unwrap()), "g=parent h=child");
    });
}

#[test]
fn a_dry_run_finds_every_node_that_would_fail() {
    let unreached = "\n<kill name='k'><message>${1 +}</message></kill>";
    let dry_run = |nodes: &str, given| {
        with_job(&workflow("", nodes), properties(given), &[], |job, _, scope| job.dry_run("file:///app/w.xml", scope))
    };
    let fs = action("", "<fs><job-xml>${x}.xml</job-xml></fs>");
    assert_eq!(dry_run(&fs, "x=1").unwrap(), ["file:///app/1.xml"]);
    let Err(Stop::Error(problems)) = dry_run(&(fs + unreached), "") else { panic!("accepted") };
    expect![[r#"
        file:///app/w.xml:3:1: E0803 variable [x] cannot be resolved; give the job a property of that name, with a value that is not empty
        file:///app/w.xml:4:1: E0803 cannot parse ${1 +}: a value is missing at the end; correct the expression"#]].assert_eq(&problems.to_string());
}
