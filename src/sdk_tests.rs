//! The SDK against a real master, behind relays that fail. It is tested here because it must not know the master.

use std::time::Duration;

use futures::TryStreamExt;
use howdah_client::{Client, Error, ListQuery, Mode, Property};
use howdah_master::{Master, Options};
use howdah_proto::model::JobKind;
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const DEFINITION: &str =
    r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="empty"><start to="end"/><end name="end"/></workflow-app>"#;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// A master, its address, and the properties of a job for it.
async fn master() -> (TempDir, Master, String, Vec<Property>) {
    let (folder, (listener, address)) = (tempfile::tempdir().unwrap(), listen().await);
    std::fs::write(folder.path().join("workflow.xml"), DEFINITION).unwrap();
    let (peers, data) = ([(1, address.clone())].into(), folder.path().join("data"));
    let master = Master::start(Options { id: 1, peers, data, settings: Default::default() }).await.unwrap();
    let serving = master.clone();
    tokio::spawn(async move { serving.serve(listener).await });
    let path = Property::new("oozie.wf.application.path", format!("file://{}", folder.path().display()));
    (folder, master, address, vec![path, Property::new("user.name", "ann")])
}

/// Relays one connection to `target` until it is aborted. Unless it `answers`, every reply is lost.
async fn relay(target: String, answers: bool) -> (String, JoinHandle<()>) {
    let (listener, address) = listen().await;
    let task = tokio::spawn(async move {
        let (mut near, mut far) = (listener.accept().await.unwrap().0, TcpStream::connect(target).await.unwrap());
        if answers {
            _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
        } else {
            _ = tokio::io::copy(&mut near, &mut far).await;
        }
    });
    (address, task)
}

async fn count_jobs(client: &Client) -> u64 {
    client.list(JobKind::Workflow, ListQuery::default()).await.unwrap().total
}

/// Submits through a relay that dies once the job exists, with the master itself as a second address or not.
async fn submit_losing_the_reply(address: &str, job: &[Property], has_fallback: bool) -> Result<String, Error> {
    let (direct, (lossy, relay)) = (Client::connect([address])?, relay(address.to_owned(), false).await);
    let addresses = [Some(lossy.as_str()), has_fallback.then_some(address)];
    let client = Client::connect(addresses.into_iter().flatten())?.with_patience(Duration::ZERO);
    let before = count_jobs(&direct).await;
    let cut = async {
        while count_jobs(&direct).await == before {}
        relay.abort();
    };
    Ok(tokio::join!(client.submit(job.to_vec(), Mode::Submit), cut).0?.job_id)
}

#[tokio::test]
async fn a_submission_whose_reply_is_lost_makes_one_job() {
    let (_folder, master, address, job) = master().await;
    let client = Client::over(master.channel());
    let id = submit_losing_the_reply(&address, &job, true).await.unwrap();
    assert_eq!((client.job(&id).await.unwrap().user.as_str(), count_jobs(&client).await), ("ann", 1));

    let Err(Error::OutcomeUnknown { request_id, .. }) = submit_losing_the_reply(&address, &job, false).await else {
        panic!("a lost reply must be reported as such");
    };
    assert_ne!(client.with_request_id(request_id).submit(job, Mode::Submit).await.unwrap().job_id, id);
    assert_eq!(count_jobs(&client).await, 2);
}

#[tokio::test]
async fn events_go_on_from_where_the_stream_broke() {
    let (_folder, master, address, job) = master().await;
    let (direct, (relayed, relay)) = (Client::over(master.channel()), relay(address.clone(), true).await);
    let id = direct.submit(job, Mode::Submit).await.unwrap().job_id;
    let mut events = Client::connect([relayed, address]).unwrap().events(&id, 0, true);
    let mut seen = vec![events.try_next().await.unwrap().unwrap()];
    relay.abort();
    relay.await.unwrap_err();
    direct.start(&id).await.unwrap();
    seen.extend(events.try_collect::<Vec<_>>().await.unwrap());
    assert!(seen.len() > 2);
    assert_eq!(seen, direct.events(&id, 0, false).try_collect::<Vec<_>>().await.unwrap());
}

#[tokio::test]
async fn errors_say_what_to_do_next() {
    let (_folder, master, _, mut job) = master().await;
    let client = Client::over(master.channel());
    assert!(matches!(client.job("none-W").await, Err(Error::NotFound(refusal)) if refusal.code == "E0604"));
    job.pop();
    assert!(matches!(client.submit(job.clone(), Mode::Start).await, Err(Error::Invalid(_))));

    // Bound and not listening, so connections are refused and no other program can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let nobody = Client::connect([closed.local_addr().unwrap().to_string()]).unwrap().with_patience(Duration::ZERO);
    assert!(matches!(nobody.submit(job, Mode::Start).await, Err(Error::Unavailable(_))));
}
