//! Documents in, problems out.

use expect_test::{Expect, expect};

use super::*;

fn problems(text: &str) -> String {
    let root = parse("f", text).unwrap();
    validate("f", &root, Document::of(&root).unwrap())
        .map_or_else(|problems| format!("{problems}\n"), |()| String::new())
}

fn check(text: &str, expected: Expect) {
    expected.assert_eq(&problems(text));
}

fn workflow(version: &str, attributes: &str, body: &str) -> String {
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:{version}' name='w'><start to='a'/>
<action name='a' {attributes}>{body}<ok to='end'/><error to='end'/></action><end name='end'/></workflow-app>"
    )
}

#[test]
fn features_exist_only_in_their_versions() {
    let accepting = |attributes: &str, body: &str| {
        let versions = ["0.1", "0.2", "0.2.5", "0.3", "0.4", "0.4.5", "0.5", "0.6", "1.0"].into_iter();
        versions
            .filter(|version| problems(&workflow(version, attributes, body)).is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(accepting("cred='c'", "<fs/>"), "0.2.5 0.3 0.4 0.4.5 0.5 1.0");
    assert_eq!(accepting("", "<fs><chgrp path='p' group='g'/></fs>"), "0.4.5 0.5 1.0");
    assert_eq!(accepting("", "<fs><setrep path='p' replication-factor=' 2 '/></fs>"), "0.5");
    assert_eq!(accepting("", "<ssh><host/><command/></ssh>"), "0.1");
    assert_eq!(accepting("", "<map-reduce/>"), "0.4 0.4.5 0.5 1.0");
    let spark3 = "<spark3 xmlns='uri:oozie:spark3-action:1.0'><master/><name/><jar/></spark3>";
    assert_eq!(accepting("", spark3), "0.1 0.2 0.2.5 0.3 0.4 0.4.5 0.5 1.0");
}

#[test]
fn every_problem_of_a_workflow_is_reported() {
    check(
        "<workflow-app xmlns='uri:oozie:workflow:0.4' name='w'>
<start too='a'/>
<action name='1st' retry-policy='periodic'><shell><exec/></shell><error to='e'/><ok to='e'> </ok></action>
<action name='b'><shell xmlns='uri:oozie:shell-action:0.1'>
  <job-xml/><job-xml/><exec><b/></exec><argumnt/></shell><ok to='e'/></action>
<action name='c'><hive xmlns='uri:oozie:hive-action:0.6'><script/><query/></hive><ok to='e'/><error to='e'/></action>
<action name='d'><pig xmlns='uri:example'/><ok to='e'/><error to='e'/></action>
<fork name='f'><path start='a'/></fork> stray
</workflow-app>",
        expect![[r#"
            f:1:1: E0701 <workflow-app> holds the stray text "stray"; remove it, or make it a comment
            f:1:1: E0701 <workflow-app> lacks <end>; add it
            f:2:1: E0701 <start> cannot have the attribute too; did you mean to?
            f:3:1: E0701 name of <action> cannot be "1st"; use ASCII letters, digits, hyphens and underscores, starting with a letter or an underscore
            f:3:1: E0701 <action> cannot have the attribute retry-policy; uri:oozie:workflow:1.0 allows it, but this is 0.4
            f:3:44: E0701 <action> cannot hold <shell>; give it a namespace such as xmlns="uri:oozie:shell-action:1.0"
            f:3:81: E0701 <ok> comes too late in <action>; move it before the <error> of line 3
            f:3:81: E0701 <ok> must be empty, even of white space; close it with />
            f:4:1: E0701 <action> lacks <error>; add it
            f:5:13: E0701 <shell> can have only one <job-xml>; uri:oozie:shell-action:1.0 allows it, but this is 0.1
            f:5:29: E0701 <exec> cannot hold <b>; it holds only text, so write &lt; or use CDATA
            f:5:40: E0701 <shell> cannot hold <argumnt>; did you mean <argument>?
            f:6:67: E0701 <hive> cannot have both <script> and <query>; remove one
            f:7:18: E0701 <pig> is in the unknown namespace "uri:example"; give it a namespace such as xmlns="uri:oozie:workflow:1.0"
            f:8:1: E0701 <fork> has only one <path>; give it two or more
        "#]],
    );
}

#[test]
fn coordinators_and_bundles_are_checked() {
    check(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='1' start='s' end='e'>
<input-events><data-in name='a' dataset='d'><instance/><instance/></data-in>
<data-in name='b' dataset='d'><start-instance/></data-in></input-events>
<input-logic><or><combine><data-in dataset='a'/></combine></or></input-logic>
<action><workflow><app-path/></workflow></action></coordinator-app>",
        expect![[r#"
            f:1:1: E0701 <coordinator-app> lacks the attribute timezone; add it
            f:3:1: E0701 <data-in> lacks <end-instance>; add it
            f:4:18: E0701 <combine> has only one <data-in>; give it two or more
        "#]],
    );
    check(
        "<bundle-app xmlns='uri:oozie:bundle:0.1' name='b'><coordinator name='${n}' enabled='true'/></bundle-app>",
        expect![[r#"
            f:1:51: E0701 name of <coordinator> cannot be "${n}"; use ASCII letters, digits, hyphens and underscores, starting with a letter (expressions do not work here)
            f:1:51: E0701 <coordinator> cannot have the attribute enabled; uri:oozie:bundle:0.2 allows it, but this is 0.1
            f:1:51: E0701 <coordinator> lacks <app-path>; add it
        "#]],
    );
}

#[test]
fn every_rule_that_the_data_names_exists() {
    for schema in SCHEMAS.iter() {
        let children = schema.rules.values().flatten().flat_map(|rule| &rule.slots).flat_map(|slot| &slot.choices);
        let renamed = children.filter(|child| child.rule != child.name).map(|child| child.rule);
        assert!(!schema.roots.is_empty());
        assert!(renamed.chain(schema.roots.iter().copied()).all(|rule| schema.rules.contains_key(rule)));
    }
}
