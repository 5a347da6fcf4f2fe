//! The SDK against a real master, behind relays that fail. It is tested here because it must not know the master.

use std::time::Duration;

use futures::TryStreamExt;
use howdah_client::{
    Bulk, Client, Error, GraphFormat, ListQuery, LogQuery, Mode, PageQuery, Property, Purge, SlaChange, SlaQuery,
    Slots, Tool,
};
use howdah_master::{Master, Options};
use howdah_proto::api::job::Detail;
use howdah_proto::model::{JobKind, JobStatus, SlotStatus, SystemMode};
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
    (address, forward(listener, target, answers))
}

fn forward(listener: TcpListener, target: String, answers: bool) -> JoinHandle<()> {
    tokio::spawn(async move {
        let (mut near, mut far) = (listener.accept().await.unwrap().0, TcpStream::connect(target).await.unwrap());
        if answers {
            _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
        } else {
            _ = tokio::io::copy(&mut near, &mut far).await;
        }
    })
}

async fn count_jobs(client: &Client) -> u64 {
    client.list(JobKind::Workflow, ListQuery::default()).await.unwrap().total
}

/// Submits through a relay that dies once the job exists, with a second way to the master or not.
async fn submit_losing_the_reply(address: &str, job: &[Property], has_fallback: bool) -> Result<String, Error> {
    let (direct, (lossy, relay)) = (Client::connect([address])?, relay(address.to_owned(), false).await);
    // It is silent until the cut, or the client would find that it leads and go straight there.
    let (fallback, fallback_address) = listen().await;
    let addresses = [Some(lossy), has_fallback.then_some(fallback_address)];
    let client = Client::connect(addresses.into_iter().flatten())?.with_patience(Duration::ZERO);
    let before = count_jobs(&direct).await;
    let cut = async {
        while count_jobs(&direct).await == before {}
        relay.abort();
        forward(fallback, address.to_owned(), true);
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

/// Three daily slots that wait for ever, each with an SLA.
const COORDINATOR: &str = r#"<coordinator-app xmlns="uri:oozie:coordinator:0.4" xmlns:sla="uri:oozie:sla:0.2" name="daily"
    frequency="1440" start="2024-01-01T00:00Z" end="2024-01-04T00:00Z" timezone="UTC">
  <controls><timeout>-1</timeout></controls>
  <datasets><dataset name="days" frequency="1440" initial-instance="2024-01-01T00:00Z" timezone="UTC">
    <uri-template>${root}/${DAY}</uri-template></dataset></datasets>
  <input-events><data-in name="day" dataset="days"><instance>${coord:current(0)}</instance></data-in></input-events>
  <action><workflow><app-path>${root}</app-path></workflow>
    <sla:info><sla:nominal-time>${coord:nominalTime()}</sla:nominal-time><sla:should-end>10</sla:should-end></sla:info>
  </action></coordinator-app>"#;
const BUNDLE: &str = r#"<bundle-app xmlns="uri:oozie:bundle:0.2" name="all">
  <coordinator name="daily"><app-path>${root}/coordinator.xml</app-path></coordinator></bundle-app>"#;

#[tokio::test]
async fn a_bundle_and_its_slots_are_read_and_changed() -> Result<(), Error> {
    let (folder, master, _, job) = master().await;
    std::fs::write(folder.path().join("coordinator.xml"), COORDINATOR).unwrap();
    std::fs::write(folder.path().join("bundle.xml"), BUNDLE).unwrap();
    let client = Client::over(master.channel()).with_user("ann");
    let properties = ["oozie.bundle.application.path", "root"].map(|name| Property::new(name, &job[0].value));
    let bundle = client.submit(properties.into(), Mode::Start).await?.job_id;
    while client.bundle_slots("bundle=all;actionstatus=WAITING", 0, 1).await?.total < 3 {}
    let id = client.list(JobKind::Coordinator, ListQuery::default()).await?.jobs.remove(0).id;
    let number = |number: &str| Slots::Numbers(number.into());

    assert_eq!(client.slot(&format!("{id}@2")).await?.missing[0].input, "day");
    assert!(matches!(client.slot(&id).await, Err(Error::NotFound(_))));
    assert_eq!(client.kill_slots(&id, Slots::Dates("2024-01-02T00:00Z".into())).await?[0].number, 2);
    assert_eq!(client.ignore_slots(&id, number("2")).await?[0].status(), SlotStatus::Ignored);
    client.change(&id, "concurrency=4").await?;
    let query = PageQuery { filter: "status=WAITING".into(), newest_first: true, limit: Some(1), ..Default::default() };
    let Some(Detail::Coordinator(page)) = client.job_page(&id, query).await?.detail else { panic!("no coordinator") };
    assert_eq!((page.total, page.slots[0].number, page.schedule.unwrap().concurrency), (2, 3, 4));

    // Slots this old are made with their alerts off.
    client.set_sla(&id, Vec::new(), Some(number("1")), SlaChange::Alerts(true)).await?;
    let slas = client.slas(SlaQuery { filter: format!("parent_id={id}"), ..Default::default() }).await?;
    assert_eq!(slas.iter().map(|sla| sla.alerts).collect::<Vec<_>>(), [true, false, false]);

    std::fs::write(folder.path().join("coordinator.xml"), COORDINATOR.replace(">10<", ">77<")).unwrap();
    assert!(client.preview_update(&id, Vec::new()).await?.contains(">77<"));
    assert!(!client.definition(&id).await?.contains(">77<"));
    client.update(&id, Vec::new()).await?;
    assert!(client.definition(&id).await?.contains(">77<"));

    client.kill(&bundle).await?;
    assert_eq!(client.wait(&id).await?.status(), JobStatus::Killed);
    Ok(())
}

#[tokio::test]
async fn many_jobs_are_killed_under_one_request_id_and_purged() -> Result<(), Error> {
    let (_folder, master, _, job) = master().await;
    let client = Client::over(master.channel());
    let first = client.submit(job.clone(), Mode::Submit).await?.job_id;
    let second =
        client.submit_workflow(&DEFINITION.replace("empty", "inline"), job.clone(), Mode::Submit).await?.job_id;
    let killed = client.with_request_id("all").control_all(JobKind::Workflow, ListQuery::default(), Bulk::Kill).await?;
    assert_eq!(killed, [second.clone(), first.clone()]);
    assert_eq!([client.job(&first).await?.status(), client.job(&second).await?.status()], [JobStatus::Killed; 2]);
    assert_eq!(client.job(&second).await?.name, "inline");

    client.set_mode(SystemMode::Safemode).await?;
    assert_eq!([client.mode().await?, client.overview().await?.mode()], [SystemMode::Safemode; 2]);
    assert!(
        matches!(client.submit(job, Mode::Start).await, Err(Error::WrongState(refusal)) if refusal.code == "E0002")
    );
    client.set_mode(SystemMode::Normal).await?;
    client.purge(Purge::default()).await?;
    while count_jobs(&client).await > 0 {}
    Ok(())
}

#[tokio::test]
async fn one_action_is_submitted_and_its_graph_and_log_are_read() -> Result<(), Error> {
    let (_folder, master, _, job) = master().await;
    let client = Client::over(master.channel()).with_user("ann");
    let properties = [
        ("fs.defaultFS", "file://"),
        ("yarn.resourcemanager.address", "local"),
        ("oozie.libpath", &job[0].value),
        ("oozie.hive.script", "select 1;"),
    ];
    let id = client
        .submit_action(Tool::Hive, properties.map(|(name, value)| Property::new(name, value)).into())
        .await?
        .job_id;
    let graph = client.graph(&id, GraphFormat::Dot, false).await?;
    assert!(String::from_utf8_lossy(&graph.data).contains("hive1"));
    assert_eq!(client.node(&format!("{id}@:start:")).await?.transition, "hive1");

    let first = client.log(&id, LogQuery { filter: "limit=1".into(), ..Default::default() }).await?;
    let whole = client.log(&id, LogQuery::default()).await?;
    assert!(first.lines().count() == 1 && whole.starts_with(&first) && whole != first, "{first}{whole}");
    Ok(())
}
