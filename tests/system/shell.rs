//! The shell action: what a script is given, what is read back from it, and how it ends.

use crate::harness::{
    Dev, Scratch, assert_contains,
    definitions::{chain, configuration, script, shell},
    is_alive, wait_until,
};

/// An application whose one action runs `text`, with more XML before and after its `<exec>`.
fn application(text: &str, before: &str, after: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.script("app/lib/run.sh", text);
    scratch.workflow(&[&shell(&format!("{before}<exec>/its/folder/is/ignored/run.sh</exec>{after}"))]);
    scratch
}

#[test]
fn arguments_and_variables_arrive_as_they_are_written() {
    let scratch = application(
        r#"printf '[%s]' "$@" "$OPTS" "$ONE" "$BOTH" "$USER" "$HOWDAH_SLOTS" >"$T/out""#,
        "<launcher><env>ONE=-Da=1:BOTH=launcher</env></launcher>",
        "<argument>two words</argument><argument/><argument>*; $HOME é</argument>
         <env-var>OPTS=-Dx=$ONE</env-var><env-var>BOTH=own</env-var>",
    );
    scratch.run_with(|command| _ = command.env("HOWDAH_SLOTS", "3")).assert_succeeded();
    assert_eq!(scratch.read("out"), "[two words][][*; $HOME é][-Dx=$ONE][-Da=1][own][alice][]");
}

#[test]
fn shipped_files_are_copies_that_cannot_harm_the_application() {
    let scratch = application(
        r#"cat a.txt alias own.txt below/deep.txt >"$T/out"; for f in a.txt alias own.txt below/*; do echo x >$f; done"#,
        "",
        "<file>conf/a.txt, ${root}/far.txt#alias</file>",
    );
    let files = ["app/conf/a.txt", "far.txt", "app/lib/own.txt", "app/lib/below/deep.txt"];
    files.iter().zip(1..).for_each(|(name, number)| scratch.write(name, number.to_string()));
    scratch.write("app/lib/a.txt", "a <file> of the same name wins");
    scratch.run().assert_succeeded();
    assert_eq!(scratch.read("out"), "1234");
    assert_eq!(files.map(|name| scratch.read(name)), ["1", "2", "3", "4"]);
}

#[test]
fn an_archive_is_unpacked_under_its_link_name() {
    let scratch = application(r#"env/bin/tool >"$T/out""#, "", "<archive>tools.tar#env</archive>");
    scratch.script("tool", "echo unpacked");
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_path_with_name(scratch.path("tool"), "bin/tool").unwrap();
    scratch.write("app/tools.tar", archive.into_inner().unwrap());
    scratch.run().assert_succeeded();
    assert_eq!(scratch.read("out"), "unpacked\n");
}

#[test]
fn the_script_gets_its_configuration_and_on_request_a_hadoop_folder() {
    let scratch = application(
        r#"cp "$OOZIE_ACTION_CONF_XML" "$T/action.xml"; cp -r "${HADOOP_CONF_DIR:?}" "$T/conf""#,
        &configuration(&[("oozie.action.shell.setup.hadoop.conf.dir", "true"), ("query", "a &lt; b")]),
        "",
    );
    scratch.run().assert_succeeded();
    for property in ["query</name><value>a &lt; b<", "user.name</name><value>alice<", "-W@a</value>"] {
        assert_contains(&scratch.read("action.xml"), property);
        assert_contains(&scratch.read("conf/yarn-site.xml"), property);
    }
    assert_eq!(
        scratch.tree("conf").join(" "),
        "core-site.xml hdfs-site.xml log4j.properties mapred-site.xml yarn-site.xml"
    );
}

#[test]
fn prepare_runs_first_and_takes_globs() {
    let prepare = "<prepare><delete path='${root}/d/part-*'/><mkdir path='${root}/d/new/deep'/></prepare>";
    let scratch = application(r#"touch "$T/d/new/deep/made""#, prepare, "");
    ["d/part-1/f", "d/part-2", "d/kept"].iter().for_each(|name| scratch.write(name, ""));
    scratch.run().assert_succeeded();
    assert_eq!(scratch.tree("d"), ["kept", "new/", "new/deep/", "new/deep/made"]);
}

#[test]
fn a_script_needs_no_interpreter_line() {
    let scratch = Scratch::new();
    scratch.write("app/plain", "echo ran=yes");
    scratch.workflow(&[&script("plain")]);
    assert_contains(scratch.run().field("a", "data"), "ran=yes");
}

#[test]
fn captured_output_has_a_limit_that_an_action_can_set() {
    let limit = configuration(&[("oozie.action.max.output.data", "10")]);
    for (size, before, ending) in [
        (65536, "", "SUCCEEDED OK"),
        (65537, "", "KILLED ERROR JA018"),
        (10, &limit, "SUCCEEDED OK"),
        (11, &limit, "KILLED ERROR JA018"),
    ] {
        let scratch = application(&format!("printf k=%0{}d 0", size - 2), before, "<capture-output/>");
        assert_eq!(scratch.run().ending("a"), ending, "{size}");
    }
}

#[test]
fn faults_before_the_start_have_oozies_codes_and_run_nothing() {
    let forbidden = configuration(&[("user.name", "bob")]);
    for (before, after, ending, said) in [
        ("", "<file>absent.txt</file>", "KILLED ERROR JA008", "absent.txt#absent.txt"),
        ("", "<file>workflow.xml#../escaped</file>", "KILLED ERROR JA018", "leads outside its folder"),
        ("", "<env-var>EMPTY=</env-var>", "FAILED FAILED JA010", "Wrong ENV format [EMPTY=]"),
        (&forbidden, "", "FAILED FAILED JA010", "user.name"),
        (
            "<prepare><mkdir path='${root}/app/workflow.xml/d'/></prepare>",
            "",
            "KILLED ERROR JA018",
            "Creating directory",
        ),
    ] {
        let scratch = application("launched", before, after);
        let job = scratch.run();
        assert_eq!((job.ending("a").as_str(), scratch.launches().len()), (ending, 0), "{said}");
        assert_contains(job.field("a", "errorMessage"), said);
    }
}

#[test]
fn a_program_that_is_not_found_says_how_to_ship_it() {
    let scratch = Scratch::new();
    scratch.workflow(&[&shell("<exec>not-shipped.sh</exec>")]);
    let job = scratch.run();
    assert_eq!(job.ending("a"), "KILLED ERROR JA018");
    assert_contains(job.field("a", "stderrTail"), "ship it with <file>");
}

#[test]
fn death_by_a_signal_is_code_1() {
    let job = Scratch::with_script("kill -9 $$").run();
    assert_eq!(job.ending("a"), "KILLED ERROR 1");
    assert_contains(job.field("a", "stderrTail"), "SIGKILL");
}

#[test]
fn a_background_child_neither_holds_up_nor_outlives_the_action() {
    let scratch = Scratch::with_script(r#"await never & echo $! >"$T/child""#);
    scratch.run().assert_succeeded();
    wait_until("the child to end", || !is_alive(scratch.read("child").trim().parse().unwrap()));
}

#[test]
fn a_kill_ends_children_that_ignore_sigterm_or_leave_the_process_group() {
    let scratch = Scratch::with_script("trap '' TERM; setsid ./child.sh & env -i ./child.sh & launched; await never");
    scratch.script("app/lib/child.sh", "trap '' TERM; launched; await never");
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    wait_until("three processes", || scratch.launches().len() == 3);
    dev.api.control(&id, "kill");
    assert_eq!(dev.api.ended(&id).ending("a"), "KILLED KILLED");
    wait_until("the processes to end", || !scratch.launches().iter().any(|launch| is_alive(launch.script)));
}

#[test]
fn actions_wait_for_a_slot_but_fs_does_not_and_work_folders_are_removed() {
    let scratch = Scratch::with_script("mkdir -p made/below; chmod -R a-w made; launched; await go");
    scratch.write("quick/workflow.xml", chain(&["<fs/>"]));
    let dev = Dev::start(&scratch);
    let ids = [(); 3].map(|()| dev.api.start(&scratch, "app"));
    wait_until("both slots to fill", || scratch.launches().len() >= 2);
    dev.api.ended(&dev.api.start(&scratch, "quick")).assert_succeeded();
    assert_eq!(scratch.launches().len(), 2);
    assert!(!scratch.tree("data/worker/work").is_empty());
    scratch.write("go", "");
    ids.iter().for_each(|id| dev.api.ended(id).assert_succeeded());
    wait_until("the work folders to go", || scratch.tree("data/worker/work").is_empty());
}

#[test]
fn an_action_finds_nothing_of_the_one_before_it_in_its_work_folder() {
    let scratch = Scratch::new();
    let look = r#"echo $(ls -A | grep -v '^.howdah$') $(stat -c %a . action.xml) $(grep -c '</configuration>' action.xml) \
        $(grep -c large action.xml) >>"$T/seen""#;
    scratch.script("app/look.sh", look);
    scratch.script("app/litter.sh", "mkdir -p d/e; touch d/e/f .g; yes large | head -9999 >>action.xml");
    scratch.script("app/open.sh", "chmod 1777 .; chmod 666 action.xml");
    scratch.script("app/stray.sh", r#"setsid sh "$T/late.sh" >/dev/null 2>&1 & await detached"#);
    scratch.script("late.sh", r#"touch "$T/detached"; await next; touch late; touch "$T/written""#);
    scratch.script("app/next.sh", &format!("touch \"$T/next\"; await written; rm next.sh; touch look.sh; {look}"));
    scratch.write("app/own.xml", "the application's");
    scratch.script("app/own.sh", r#"cp action.xml "$T/own""#);
    let own = shell("<exec>own.sh</exec><file>own.sh</file><file>own.xml#action.xml</file>");
    let [look, litter, open, stray, next] = ["look.sh", "litter.sh", "open.sh", "stray.sh", "next.sh"].map(script);
    scratch.workflow(&[&look, &litter, &look, &own, &look, &open, &look, &stray, &next]);
    scratch.run().assert_succeeded();
    let seen = scratch.read("seen");
    let first = seen.lines().next().unwrap();
    assert!(first.starts_with("action.xml look.sh ") && first.ends_with(" 600 1 0"), "{seen}");
    assert_eq!((seen.lines().collect::<Vec<_>>(), &*scratch.read("own")), (vec![first; 5], "the application's"));
}

#[test]
fn an_action_may_use_huge_pages_although_howdah_itself_does_not() {
    let scratch = Scratch::with_script("grep THP_enabled /proc/self/status >$T/seen");
    scratch.run().assert_succeeded();
    let ours = std::fs::read_to_string("/proc/self/status").unwrap();
    assert_contains(&ours, &scratch.read("seen"));
}
