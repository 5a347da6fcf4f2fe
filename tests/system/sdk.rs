//! The SDK and the command line across a killed leader, and the SDK's example program.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};

use futures::TryStreamExt;
use howdah_client::model::event::What;
use howdah_client::model::{JobKind, JobStatus, OutputStream};
use howdah_client::{Client, ListQuery, Mode, Property};
use tokio::runtime::Runtime;

use crate::harness::{Cluster, Dev, Scratch, assert_contains, wait_until};

#[path = "../../examples/sdk/main.rs"]
#[allow(dead_code, reason = "its `main` is for the example's own binary")]
mod example;

/// A relay to the leader that loses every reply, and then the two followers.
fn with_a_mute_leader(cluster: &Cluster) -> (usize, [String; 3]) {
    let (leader, listener) = (cluster.leader(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut addresses = [0, 1, 2].map(|step| cluster.apis[(leader + step) % 3].address.clone());
    let target = std::mem::replace(&mut addresses[0], listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        let (near, far) = (listener.accept().unwrap().0, TcpStream::connect(target).unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &near, &mut &far));
            _ = io::copy(&mut &far, &mut io::sink());
            _ = near.shutdown(Shutdown::Both);
        });
    });
    (leader, addresses)
}

fn workflows(runtime: &Runtime, masters: &[String]) -> Vec<String> {
    let list =
        runtime.block_on(async { Client::connect(masters)?.list(JobKind::Workflow, ListQuery::default()).await });
    list.unwrap().jobs.into_iter().map(|job| job.id).collect()
}

#[test]
fn a_submission_that_the_sdk_retries_across_a_killed_leader_makes_one_job() {
    let (scratch, runtime) = (Scratch::with_script("launched"), Runtime::new().unwrap());
    let mut cluster = Cluster::start(&scratch);
    let (leader, addresses) = with_a_mute_leader(&cluster);
    let client = runtime.block_on(async { Client::connect(&addresses) }).unwrap().with_user("alice");
    let (submitter, job) = (client.clone(), vec![Property::new("oozie.wf.application.path", scratch.uri("app"))]);
    let submission = runtime.spawn(async move { submitter.submit(job, Mode::Start).await });

    wait_until("the job to exist", || workflows(&runtime, &addresses[1..]).len() == 1);
    cluster.masters[leader].kill();
    let id = runtime.block_on(submission).unwrap().unwrap().job_id;
    assert_eq!(runtime.block_on(client.wait(&id)).unwrap().status(), JobStatus::Succeeded);
    assert_eq!((workflows(&runtime, &addresses[1..]), scratch.launches().len()), (vec![id], 1));
}

#[test]
fn a_submission_that_the_command_line_retries_across_a_killed_leader_makes_one_job() {
    let (scratch, runtime) = (Scratch::with_script("true"), Runtime::new().unwrap());
    let mut cluster = Cluster::start(&scratch);
    let (leader, addresses) = with_a_mute_leader(&cluster);
    let path = format!("-Doozie.wf.application.path={}", scratch.uri("app"));
    let mut submission = scratch.howdah(&["job", "-oozie", &addresses.join(","), "-run", &path]);

    wait_until("the job to exist", || workflows(&runtime, &addresses[1..]).len() == 1);
    cluster.masters[leader].kill();
    assert_eq!(submission.exit_code(), Some(0));
    assert_eq!(submission.stdout(), format!("job: {}\n", workflows(&runtime, &addresses[1..]).join(" ")));
}

#[test]
fn events_and_output_go_on_from_where_the_leader_was_killed() {
    let (scratch, runtime) = (Scratch::with_script("echo one; await go; echo two"), Runtime::new().unwrap());
    let mut cluster = Cluster::start(&scratch);
    let (leader, id) = (cluster.leader(), cluster.apis[0].start(&scratch, "app"));
    let addresses = [0, 1, 2].map(|step| cluster.apis[(leader + step) % 3].address.clone());
    runtime.block_on(async {
        let client = Client::connect(addresses).unwrap();
        let (mut events, mut seen) = (client.events(&id, 0, true), Vec::new());
        let attempt = loop {
            seen.extend(events.try_next().await.unwrap());
            match &seen.last().unwrap().what {
                Some(What::Node(node)) if !node.attempt_id.is_empty() => break node.attempt_id.clone(),
                _ => {}
            }
        };
        let mut output = client.output(&attempt, OutputStream::Stdout, 0, true).map_ok(|chunk| chunk.data.to_vec());
        assert_eq!(output.try_next().await.unwrap().unwrap(), b"one\n");

        cluster.masters[leader].kill();
        scratch.write("go", "");
        assert_eq!(output.try_concat().await.unwrap(), b"two\n");
        seen.extend(events.try_collect::<Vec<_>>().await.unwrap());
        assert_eq!(seen, client.events(&id, 0, false).try_collect::<Vec<_>>().await.unwrap());
    });
}

#[test]
fn the_example_program_runs_a_workflow_and_prints_its_output() {
    let scratch = Scratch::with_script("echo said=hello");
    let dev = Dev::start(&scratch);
    let (arguments, mut printed) = ([dev.api.address.clone(), scratch.uri("app"), "day=1".to_owned()], Vec::new());
    assert_eq!(Runtime::new().unwrap().block_on(example::run(&arguments, &mut printed)).unwrap(), JobStatus::Succeeded);
    assert_contains(&String::from_utf8(printed).unwrap(), "\nsaid=hello\n");
}
