//! The console as a server: its addresses, its refusals, and orders whose pages have grown stale.
//! `tests/browser/` has what needs a browser.

use crate::harness::definitions::{chain, script};
use crate::harness::pages::{get, post, send};
use crate::harness::{Api, Cluster, Dev, Scratch, assert_contains, wait_for, wait_until};

/// Two hourly slots, both due, which run the application one after the other.
fn start_coordinator(scratch: &Scratch, api: &Api) -> String {
    let coordinator = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.4' name='pair' frequency='60' timezone='UTC'
         start='2024-01-01T00:00Z' end='2024-01-01T02:00Z'><action><workflow><app-path>{}</app-path></workflow>
         </action></coordinator-app>",
        scratch.uri("app")
    );
    scratch.write("coordinator.xml", coordinator);
    api.start_with(&[("user.name", "alice"), ("oozie.coord.application.path", &scratch.uri("coordinator.xml"))])
}

fn status_of(api: &Api, id: &str) -> String {
    api.job(id).map(|job| job.status().to_owned()).unwrap_or_default()
}

#[test]
fn it_is_at_both_addresses_and_at_oozies_links_and_a_probe_still_gets_the_version() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    for path in ["/", "/oozie/", "/oozie?"] {
        let page = send(&dev.api, &format!("GET {path}"), &[], "");
        assert_contains(&page.text, "No jobs yet");
        assert_contains(page.headers["content-security-policy"].to_str().unwrap(), "default-src 'none'");
    }
    assert_contains(&send(&dev.api, "GET /oozie", &[("Accept", "text/html,*/*")], "").text, "No jobs yet");
    assert_eq!(send(&dev.api, "GET /oozie", &[], "").text, format!("Howdah {}\n", env!("CARGO_PKG_VERSION")));

    let id = dev.api.ended(&dev.api.start(&scratch, "app")).id().to_owned();
    for named in [id.clone(), format!("{id}@a"), format!("+{id}+")] {
        assert_contains(&send(&dev.api, &format!("GET /oozie?job={named}"), &[], "").text, "SUCCEEDED");
    }
    assert_eq!(get(&dev.api, &format!("view=search&find={id}@a")).headers["location"], format!("?job={id}@a"));
}

#[test]
fn a_wrong_url_gets_a_page_that_names_the_cause() {
    let scratch = Scratch::with_script("echo x=1");
    let dev = Dev::start(&scratch);
    let (flow, coordinator) = (dev.api.start(&scratch, "app"), start_coordinator(&scratch, &dev.api));
    dev.api.ended(&flow).assert_succeeded();
    dev.api.ended(&coordinator);
    for (query, status, cause) in [
        ("view=nothing", 404, "no view"),
        ("job=1-W", 404, "1-W"),
        ("job=%3Cb%3E", 404, "&lt;b&gt;"),
        ("job=COORD@3", 404, "does not exist"),
        ("job=COORD@x", 404, "does not exist"),
        ("job=COORD&until=soon", 400, "a time such as"),
        ("job=COORD&status=FINE", 404, "no status"),
        ("job=COORD&ask=rerun&slots=2-1", 400, "no slot number or range"),
        ("job=COORD@1&ask=kill", 404, "no job"),
        ("job=FLOW&tab=x", 404, "no tab"),
        ("job=FLOW&at=-1", 400, "whole number"),
        ("job=FLOW&stream=x", 404, "no stream"),
        ("job=FLOW&ask=rerun&slots=1", 404, "does not exist"),
        ("download=FLOW.9", 404, "does not exist"),
        ("view=workflows&find=a%3Bstatus%3DKILLED", 400, "cannot hold"),
        ("view=workflows&status=FINE", 400, "no such status"),
        ("view=cluster&ask=drain&worker=x", 404, "no worker"),
        // Numbers at their limits are only places with nothing in them.
        ("job=FLOW&at=18446744073709551615", 200, "Start"),
        ("job=FLOW&tab=timeline&skip=2", 200, "3 to 3 of 3 nodes"),
        ("job=FLOW&tab=timeline&skip=18446744073709551615", 200, "Earlier"),
        ("job=FLOW&attempt=0", 200, "SUCCEEDED"),
        ("job=FLOW&tab=log&before=0", 200, "Job log"),
        ("job=COORD&until=0", 200, "no slots here"),
        ("job=COORD&until=18446744073709551615", 200, "Slots 1 to 2"),
        ("view=workflows&skip=4294967295", 200, "No workflow matches"),
        ("view=slas&days=65535&skip=4294967295", 200, "No SLA matches"),
    ] {
        let page = get(&dev.api, &query.replace("FLOW", &flow).replace("COORD", &coordinator));
        assert!(page.status == status && page.text.contains(cause), "{query}: {} {}", page.status, page.text);
    }
}

#[test]
fn the_pages_of_a_filtered_list_hold_each_job_once() {
    let scratch = Scratch::new();
    let xml =
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='${name}'><start to='end'/><end name='end'/></workflow-app>";
    scratch.write("app/workflow.xml", xml);
    let (dev, app) = (Dev::start(&scratch), scratch.uri("app"));
    let start =
        |name| dev.api.start_with(&[("user.name", "alice"), ("oozie.wf.application.path", &app), ("name", name)]);
    start("other");
    let newest_first: Vec<_> = Vec::from_iter((0..52).map(|_| start("a+b"))).into_iter().rev().collect();
    let first = get(&dev.api, "view=workflows&find=a%2Bb");
    let second = get(&dev.api, &first.link("Older").unwrap());
    assert_eq!((first.link("Newer"), second.link("Older")), (None, None));
    let text = first.text + &second.text;
    let rows: Vec<_> = text.split("<tr id=\"").skip(1).map(|row| row.split('"').next().unwrap()).collect();
    assert_eq!(rows, newest_first);
}

#[test]
fn only_a_post_from_its_own_page_changes_anything() {
    let scratch = Scratch::with_script("await go");
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    let request = format!("POST /?job={id}&ask=kill");
    assert_contains(&get(&dev.api, &format!("job={id}&ask=kill")).text, "Kill the workflow test?");
    for headers in [&[][..], &[("Origin", "null")], &[("Origin", "http://localhost:1")]] {
        assert_eq!(send(&dev.api, &request, headers, "").status, 403);
    }
    assert_eq!(status_of(&dev.api, &id), "RUNNING");
    assert_eq!(post(&dev.api, &format!("job={id}&ask=kill&user.name=bob"), "").status, 303);
    assert_contains(&get(&dev.api, &format!("job={id}")).text, "killed by bob");
}

#[test]
fn a_kill_that_is_confirmed_late_spares_a_slot_that_has_succeeded_since() {
    let scratch = Scratch::with_script("if mkdir $T/first; then await go; else await never; fi");
    let dev = Dev::start(&scratch);
    let id = start_coordinator(&scratch, &dev.api);
    let order = format!("job={id}&ask=kill&slots=1-9");
    let page = wait_for("both slots", || Some(get(&dev.api, &order)).filter(|it| it.text.contains("Kill 2 slots")));
    scratch.write("go", "");
    wait_until("the second slot to run", || status_of(&dev.api, &format!("{id}@2")) == "RUNNING");
    assert_eq!(post(&dev.api, &order, &format!("numbers={}", page.field("numbers"))).status, 303);
    assert_eq!([1, 2].map(|slot| status_of(&dev.api, &format!("{id}@{slot}"))), ["SUCCEEDED", "KILLED"]);
}

#[test]
fn a_rerun_goes_on_from_the_failed_node_and_a_second_press_does_nothing() {
    let scratch = Scratch::new();
    scratch.script("app/a.sh", "echo a >> $T/ran");
    scratch.script("app/b.sh", "echo b >> $T/ran; false");
    scratch.write("app/workflow.xml", chain(&[&script("a.sh"), &script("b.sh")]));
    let dev = Dev::start(&scratch);
    let id = dev.api.ended(&dev.api.start(&scratch, "app")).id().to_owned();
    let order = format!("job={id}&ask=rerun");
    let form = |nodes| format!("nodes={nodes}&request_id={}", get(&dev.api, &order).field("request_id"));
    let (failed, all) = (form("failed"), form("all"));
    for form in [&failed, &failed, &all] {
        assert_eq!(post(&dev.api, &order, form).status, 303);
        dev.api.ended(&id);
    }
    assert_eq!(scratch.read("ran").replace('\n', ""), "abbab");
}

#[test]
fn the_graph_follows_a_rerun_to_a_changed_definition() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    let id = dev.api.ended(&dev.api.start(&scratch, "app")).id().to_owned();
    let has_b = || get(&dev.api, &format!("job={id}")).text.contains("node=b#");
    assert!(!has_b());
    scratch.script("app/b.sh", "true");
    scratch.write("app/workflow.xml", chain(&[&script("b.sh"), &script("b.sh")]));
    let order = format!("job={id}&ask=rerun");
    let form = format!("nodes=all&request_id={}", get(&dev.api, &order).field("request_id"));
    assert_eq!(post(&dev.api, &order, &form).status, 303);
    assert!(has_b());
}

#[test]
fn a_pasted_file_is_checked_and_then_submitted_and_never_repeated() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    // With a byte-order mark and CRLF, as an editor on Windows saves it.
    let form = |app: &str, step: &str| {
        format!(
            "step={step}&owner=etl&properties=%EF%BB%BFoozie.wf.application.path={}%0D%0Apassword=hunter2222",
            scratch.uri(app)
        )
    };
    let (refused, checked) =
        (post(&dev.api, "view=submit", &form("absent", "check")), post(&dev.api, "view=submit", &form("app", "check")));
    assert_eq!((refused.status, checked.status), (400, 200));
    assert_contains(&refused.text, "absent");
    assert!(!(refused.text + &checked.text).contains("hunter2222"));
    assert_contains(&get(&dev.api, "").text, "No jobs yet");

    let form = format!("{}&request_id={}", form("app", "start"), checked.field("request_id"));
    let places = [(); 2].map(|()| post(&dev.api, "view=submit", &form).headers["location"].clone());
    assert_eq!(places[0], places[1]);
    dev.api.ended(places[0].to_str().unwrap().trim_start_matches("?job=")).assert_succeeded();
}

#[test]
fn without_a_majority_the_cluster_page_still_says_which_masters_are_gone() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::start(&scratch);
    wait_until("a healthy cluster", || get(&cluster.apis[0], "").text.contains("The cluster is healthy"));
    cluster.masters[1].kill();
    cluster.masters[2].kill();
    wait_until("no leader", || get(&cluster.apis[0], "view=cluster").text.contains("There is no leader"));
    assert_contains(&get(&cluster.apis[0], "view=cluster").text, "Master 3 is unreachable");
    let list = get(&cluster.apis[0], "view=workflows");
    assert!(list.status == 503 && list.text.contains("tries again by itself"), "{}", list.text);
}
