//! What a viewer asks about an attempt: what it ran, a window of its output, and where a text is in that.

use std::fs;

use howdah_client::api::AttemptDetail;
use howdah_client::model::OutputStream::{self, Stderr, Stdout};
use howdah_client::{Client, Error, Mode, Property};
use howdah_common::secrets::MASK;
use tokio::runtime::Runtime;

use crate::harness::{
    Api, Cluster, Dev, Scratch, assert_contains,
    definitions::{configuration, shell},
    free_address, start_master, wait_for, wait_until,
};

/// Enough for three of the archive's files.
const LINES: u32 = 700_000;
const SECRETS: [&str; 3] = ["pr0perty;s3cret", "fl4g", "s3tting"];

struct Viewer {
    client: Client,
    runtime: Runtime,
}

impl Viewer {
    fn of(api: &Api) -> Self {
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(async { Client::connect([&api.address]) }).unwrap().with_user("alice");
        Self { client, runtime }
    }

    fn attempt(&self, id: &str) -> Result<AttemptDetail, Error> {
        self.runtime.block_on(self.client.attempt(id))
    }

    fn window(&self, id: &str, stream: OutputStream, offset: usize, limit: u32) -> String {
        let window = self.runtime.block_on(self.client.output_window(id, stream, offset as u64, limit));
        String::from_utf8(window.unwrap()).unwrap()
    }

    /// Goes on to the stream's end.
    fn search(&self, id: &str, stream: OutputStream, text: &str) -> Result<Vec<(usize, String)>, Error> {
        let (mut found, mut offset) = (Vec::new(), 0);
        loop {
            let reply = self.runtime.block_on(self.client.search_output(id, stream, text, offset))?;
            found.extend(reply.matches.into_iter().map(|it| (it.offset as usize, it.line)));
            if reply.next_offset == reply.total_bytes {
                return Ok(found);
            }
            offset = reply.next_offset;
        }
    }
}

fn value<'a>(properties: &'a [Property], name: &str) -> Option<&'a str> {
    properties.iter().find(|property| property.name == name).map(|property| property.value.as_str())
}

fn with_site(mut scratch: Scratch, site: &[(&str, &str)]) -> Scratch {
    scratch.write("site.xml", configuration(site));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    scratch
}

/// An action that is given a secret in each way that there is.
fn secretive(exec: &str) -> String {
    let settings = configuration(&[("queue", "${wf:user()}-jobs"), ("my.token", SECRETS[2])]);
    let arguments = ["two words", "${dbPassword}", "--password", SECRETS[1], "url;password=${dbPassword}"];
    let arguments = arguments.map(|text| format!("<argument>{text}</argument>")).concat();
    let variables = "<env-var>TEAM=blue</env-var><env-var>COPY=${dbPassword}</env-var>";
    shell(&format!("{settings}<exec>{exec}</exec>{arguments}{variables}<file>run.sh</file>"))
}

fn start(scratch: &Scratch, api: &Api) -> String {
    let path = scratch.uri("app");
    api.start_with(&[("user.name", "alice"), ("oozie.wf.application.path", &path), ("dbPassword", SECRETS[0])])
}

#[track_caller]
fn assert_describes(viewer: &Viewer, id: &str, has_ended: bool) {
    let (printed, detail) =
        ((1..=LINES).map(|line| format!("{line}\n")).collect::<String>(), viewer.attempt(id).unwrap());
    let said = "Submitted application application_17_0002\nRunning job: job_17_0002\nRunning job: job_17_0003\nÉchec";
    let sizes = (detail.stdout_bytes as usize, detail.stderr_bytes as usize);
    assert_eq!((sizes, detail.has_ended), ((printed.len(), said.len()), has_ended));
    let [command] = &detail.commands[..] else { panic!("{detail:?}") };
    assert_eq!(command.words, ["run.sh", "two words", MASK, "--password", MASK, &format!("url;password={MASK}")]);
    assert_contains(&command.folder, "/worker/work/");
    let variables = ["TEAM", "COPY", "PWD", "HOME"].map(|name| value(&command.environment, name));
    assert_eq!(variables, [Some("blue"), Some(MASK), Some(&*command.folder), None]);
    let settings = ["queue", "my.token", "user.name"].map(|name| value(&detail.configuration, name));
    assert_eq!(settings, [Some("alice-jobs"), Some(MASK), Some("alice")]);
    let applications: Vec<_> = detail.applications.into_iter().map(|it| (it.id, it.url)).collect();
    let linked = |id: &str| (id.to_owned(), format!("http://rm.invalid:8088/cluster/app/{id}"));
    assert_eq!(applications, ["application_17_0002", "application_17_0003"].map(linked));

    for (offset, limit) in [(0, 1), (262_000, 300_000), (printed.len() - 5, 99), (printed.len() + 1, 9)] {
        let expected = printed.get(offset..printed.len().min(offset + limit as usize)).unwrap_or_default();
        assert!(viewer.window(id, Stdout, offset, limit) == expected, "{offset}");
    }
    assert_eq!(viewer.window(id, Stderr, 10, 11), "application");

    let places = printed.lines().scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)));
    let expected: Vec<_> = places.filter(|it| it.1.contains("9999")).map(|(at, line)| (at, line.to_owned())).collect();
    assert!(expected.len() > 100);
    assert_eq!(viewer.search(id, Stdout, "9999").unwrap(), expected);
    assert_eq!(viewer.search(id, Stderr, "ÉCHEC").unwrap(), [(said.len() - 6, "Échec".to_owned())]);
    assert_eq!(viewer.search(id, Stderr, "9999").unwrap(), []);
}

#[test]
fn any_master_describes_and_searches_an_attempt_while_it_runs_and_after_its_worker_is_gone() {
    for uri in [None, Some("shared")] {
        let site = [("oozie.service.HadoopAccessorService.hadoop.configurations", "*=conf")];
        let mut scratch = with_site(Scratch::new(), &site);
        scratch.environment.extend(uri.map(|uri| ("HOWDAH_LOG_ARCHIVE".into(), scratch.uri(uri))));
        scratch.write("conf/yarn-site.xml", configuration(&[("yarn.resourcemanager.hostname", "rm.invalid")]));
        let said = "Submitted application application_17_0002\\nRunning job: job_17_0002\\nRunning job: job_17_0003";
        scratch.script("app/run.sh", &format!("seq {LINES}; printf '{said}\\nÉchec' >&2; await go"));
        let fs = format!("<fs><mkdir path='{}'/></fs>", scratch.uri("made"));
        scratch.workflow(&[&secretive("run.sh"), &shell("<exec>true</exec>"), &fs]);
        let mut cluster = Cluster::start(&scratch);
        let viewers: Vec<_> = cluster.apis.iter().map(Viewer::of).collect();
        let job = start(&scratch, &cluster.apis[0]);
        let [id, silent, without_program] = [1, 2, 3].map(|number| format!("{job}.{number}"));
        let has_printed = |it: AttemptDetail| it.applications.len() == 2 && it.stdout_bytes == 4_788_895;
        wait_until("all of its output", || viewers[0].attempt(&id).is_ok_and(has_printed));
        assert_describes(&viewers[1], &id, false);

        scratch.write("go", "");
        cluster.apis[0].ended(&job).assert_succeeded();
        assert_describes(&viewers[2], &id, true);
        let files =
            || scratch.tree("").into_iter().filter(|file| file.contains("archive/") || file.contains("shared/"));
        let is_archived =
            |id: &String| files().filter(|file| file.ends_with(id)).count() >= if uri.is_some() { 1 } else { 2 };
        wait_until("the worker to hand its output over", || {
            [&id, &silent, &without_program].into_iter().all(is_archived)
        });
        wait_until("only the files of the attempt that printed", || scratch.tree("worker/output").len() == 3);
        for file in files().chain(scratch.tree("worker/output").iter().map(|name| format!("worker/output/{name}"))) {
            let content = String::from_utf8_lossy(&fs::read(scratch.path(&file)).unwrap_or_default()).into_owned();
            assert!(!["s3cret", SECRETS[1], SECRETS[2]].iter().any(|secret| content.contains(secret)), "{file}");
        }

        cluster.worker.kill();
        for viewer in &viewers {
            assert_describes(viewer, &id, true);
            assert_eq!(viewer.attempt(&silent).unwrap().commands[0].words, ["true"]);
            assert_eq!(viewer.search(&silent, Stdout, "a").unwrap(), []);
            assert_eq!(
                viewer.attempt(&without_program).unwrap(),
                AttemptDetail { has_ended: true, ..Default::default() }
            );
        }
    }
}

#[test]
fn a_command_that_could_not_start_is_shown_unless_its_secrets_are_unknown() {
    let shown = ["no-such-program", "two words", MASK, "--password", MASK];
    for (version, expected) in [("2", &shown[..]), ("1", &[])] {
        let scratch = with_site(Scratch::with_script("true"), &[("howdah.cluster.version.max", version)]);
        scratch.workflow(&[&secretive("no-such-program")]);
        let dev = Dev::start(&scratch);
        let job = start(&scratch, &dev.api);
        assert_eq!(dev.api.ended(&job).status(), "KILLED");
        let commands = Viewer::of(&dev.api).attempt(&format!("{job}.1")).unwrap().commands;
        assert_eq!(commands.into_iter().flat_map(|it| it.words).take(shown.len()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_queued_attempt_has_nothing_to_show_and_bad_questions_are_refused() {
    let scratch = Scratch::with_script("true");
    let api = Api::new(&free_address());
    let _master = start_master(&scratch, [&api], 0, "master");
    api.wait_until_ready();
    let (viewer, job) = (Viewer::of(&api), start(&scratch, &api));
    let id = format!("{job}.1");
    assert_eq!(wait_for("the attempt to be queued", || viewer.attempt(&id).ok()), AttemptDetail::default());
    assert_eq!(viewer.search(&id, Stdout, "a").unwrap(), []);
    for text in ["", "a\nb", &"a".repeat(257)] {
        assert!(matches!(viewer.search(&id, Stdout, text), Err(Error::Invalid(refusal)) if refusal.code == "E0303"));
    }
    for id in ["", "../../store.redb", &job, &format!("{job}.2")] {
        assert!(matches!(viewer.attempt(id), Err(Error::NotFound(_))), "{id}");
        assert!(matches!(viewer.search(id, Stdout, "a"), Err(Error::NotFound(_))), "{id}");
    }
}

#[test]
fn any_master_says_when_a_waiting_slots_input_is_looked_for() {
    let scratch = Scratch::with_script("true");
    let coordinator = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='60' timezone='UTC'
         start='2024-01-01T00:00Z' end='2024-01-01T00:01Z'><controls><timeout>-1</timeout></controls>
         <datasets><dataset name='d' frequency='60' initial-instance='2024-01-01T00:00Z' timezone='UTC'>
         <uri-template>{}</uri-template></dataset></datasets>
         <input-events><data-in name='d' dataset='d'><instance>${{coord:current(0)}}</instance></data-in></input-events>
         <action><workflow><app-path>{}</app-path></workflow></action></coordinator-app>",
        scratch.uri("input"),
        scratch.uri("app")
    );
    scratch.write("app/coordinator.xml", coordinator);
    let mut cluster = Cluster::start(&scratch);
    let leader = cluster.leader();
    let viewers = [0, 1, 2].map(|step| Viewer::of(&cluster.apis[(leader + step) % 3]));
    let Viewer { client, runtime } = &viewers[1];
    let path = Property::new("oozie.coord.application.path", scratch.uri("app"));
    let job = runtime.block_on(client.submit(vec![path], Mode::Start)).unwrap().job_id;
    let (slot, mut latest) = (format!("{job}@1"), 0);
    let check = |viewer: &Viewer, id: &str| viewer.runtime.block_on(viewer.client.input_check(id));
    let mut wait_for_a_look = |viewer| {
        let look = wait_for("a look", || check(viewer, &slot).ok().filter(|it| it.last_time > Some(latest)));
        assert!(look.next_time >= look.last_time, "{look:?}");
        latest = look.last_time();
    };
    viewers.iter().for_each(&mut wait_for_a_look);
    cluster.masters[leader].kill();
    viewers[1..].iter().for_each(wait_for_a_look);

    assert!(matches!(check(&viewers[1], &job), Err(Error::Invalid(_))));
    for id in ["", &format!("{job}@2"), &format!("{job}@x")] {
        assert!(matches!(check(&viewers[1], id), Err(Error::NotFound(_))), "{id}");
    }
    scratch.write("input/_SUCCESS", "");
    cluster.apis[(leader + 1) % 3].ended(&job).assert_succeeded();
    assert_eq!(check(&viewers[2], &slot).unwrap(), Default::default());
}
