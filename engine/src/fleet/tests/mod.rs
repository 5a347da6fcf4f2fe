//! Placement, workers that fall silent, and what cluster version 1 leaves out.

mod grace;
mod placement;
mod sessions;
mod version;

use expect_test::Expect;

use crate::testing::Rig;
use crate::workflow::tests::definition;

/// `/app` has these nodes, and `/files` an action that takes no slot. A shell action asks for the job's `mb` of memory,
/// and has its `own` setting, as `own.name` and `own.value`. The cluster is at version 1.
fn first_rig(nodes: &str) -> Rig {
    let property = |name, value| format!("<property><name>{name}</name><value>{value}</value></property>");
    let settings = property("oozie.launcher.memory.mb", "${wf:conf('mb')}")
        + &property("${firstNotNull(wf:conf('own.name'), 'unused')}", "${wf:conf('own.value')}");
    let app = definition(nodes).replace("<exec>", &format!("<configuration>{settings}</configuration><exec>"));
    let mut rig = Rig::new(&[]);
    let files = [("/app/workflow.xml", app), ("/files/workflow.xml", definition("fs f end fail | /site.xml"))];
    rig.files.contents.extend(files.map(|(path, text)| (path.to_owned(), text)));
    rig.files.contents.insert("/site.xml".into(), "<configuration/>".into());
    rig
}

fn rig(nodes: &str) -> Rig {
    let mut rig = first_rig(nodes);
    rig.play("rise");
    rig
}

const ONE_ACTION: &str = "shell a end fail";
const RUN_FS: &str = "run oozie.wf.application.path=/files";

fn check(script: &str, answers: Expect) {
    answers.assert_eq(&rig(ONE_ACTION).ask(script));
}
