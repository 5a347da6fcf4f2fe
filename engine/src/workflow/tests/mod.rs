//! Workflows, from submission to their end.

mod control;
mod faults;
mod graph;

use expect_test::Expect;

use crate::testing::Rig;

/// A definition from one line a node: `shell NAME OK ERROR [ATTRIBUTE...] [| ARGUMENT]`, `sub NAME OK ERROR FOLDER`,
/// `fork NAME PATH...`, `join NAME TO`, or `decision NAME TO DEFAULT | TEST`. It starts at the first, and has the
/// nodes `fail` and `end`.
pub fn definition(nodes: &str) -> String {
    let lines = || nodes.split(';').map(str::trim).filter(|line| !line.is_empty());
    let start = lines().next().and_then(|line| line.split(' ').nth(1)).unwrap_or("end");
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='test'><start to='{start}'/>\n{}\
         <kill name='fail'><message>${{wf:lastErrorNode()}} went wrong</message></kill><end name='end'/></workflow-app>",
        lines().map(node).collect::<String>()
    )
}

fn node(line: &str) -> String {
    let (words, text) = line.split_once(" | ").unwrap_or((line, "nothing"));
    let action = |name: &str, attributes: &[&str], body: &str, ok: &str, error: &str| {
        format!("<action name='{name}' {}>{body}<ok to='{ok}'/><error to='{error}'/></action>\n", attributes.join(" "))
    };
    match words.split(' ').collect::<Vec<_>>()[..] {
        ["shell", name, ok, error, ref attributes @ ..] => {
            let body = format!(
                "<shell xmlns='uri:oozie:shell-action:0.3'><job-tracker>rm</job-tracker><name-node>file://</name-node>\
                 <exec>echo</exec><argument>{text}</argument><capture-output/></shell>"
            );
            action(name, attributes, &body, ok, error)
        }
        ["fs", name, ok, error] => action(name, &[], &format!("<fs><job-xml>{text}</job-xml></fs>"), ok, error),
        ["sub", name, ok, error, folder] => {
            let body = format!("<sub-workflow><app-path>{folder}</app-path><propagate-configuration/></sub-workflow>");
            action(name, &[], &body, ok, error)
        }
        ["fork", name, ref paths @ ..] => {
            let paths: String = paths.iter().map(|path| format!("<path start='{path}'/>")).collect();
            format!("<fork name='{name}'>{paths}</fork>\n")
        }
        ["join", name, to] => format!("<join name='{name}' to='{to}'/>\n"),
        ["decision", name, to, default] => format!(
            "<decision name='{name}'><switch><case to='{to}'>{text}</case><default to='{default}'/></switch></decision>\n"
        ),
        _ => panic!("no such node: {line}"),
    }
}

/// `apps` is the nodes of `/app`, and after a line of `---`, those of `/child`.
fn rig(apps: &str) -> Rig {
    let mut rig = Rig::new(&[]);
    for (folder, nodes) in ["app", "child"].into_iter().zip(apps.split("---")) {
        rig.files.contents.insert(format!("/{folder}/workflow.xml"), definition(nodes));
    }
    rig
}

fn check(apps: &str, script: &str, trace: Expect) {
    trace.assert_eq(&rig(apps).play(script));
}
