//! The HTTP routes on a cluster: what all masters must agree on, and what one says when it is left alone.

use crate::harness::pages::send;
use crate::harness::{Api, Cluster, Dev, Scratch, assert_contains, wait_until};

/// `request` is a method and a path from the root. Gives the status and the body, with a space between.
fn ask(api: &Api, request: &str, body: &str) -> String {
    let page = send(api, request, &[("Content-Type", "application/xml")], body);
    format!("{} {}", page.status, page.text)
}

fn metric(api: &Api, name: &str) -> f64 {
    let page = ask(api, "GET /metrics", "");
    page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).expect(&page).parse().unwrap()
}

#[test]
fn safe_mode_holds_on_every_master_and_outlasts_the_leader() {
    let scratch = Scratch::with_script("true");
    let mut cluster = Cluster::start(&scratch);
    let leader = cluster.leader();
    let [one, other] = [1, 2].map(|step| (leader + step) % 3);
    assert_eq!(ask(&cluster.apis[one], "PUT /oozie/v2/admin/status?systemmode=SAFEMODE", ""), "200 ");
    assert_contains(&ask(&cluster.apis[other], "GET /oozie/v2/admin/status", ""), "SAFEMODE");
    cluster.masters[leader].kill();
    cluster.apis[other].wait_until_ready();
    assert_contains(&ask(&cluster.apis[other], "POST /oozie/v2/jobs", ""), "E0002");
    assert_eq!(ask(&cluster.apis[other], "PUT /oozie/v2/admin/status?systemmode=NORMAL", ""), "200 ");
    cluster.apis[one].ended(&cluster.apis[one].start(&scratch, "app")).assert_succeeded();
}

#[test]
fn a_master_without_a_majority_is_healthy_but_not_ready_and_still_has_metrics() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::start(&scratch);
    let is_ready = |cluster: &Cluster| ask(&cluster.apis[0], "GET /readyz", "").starts_with("200");
    wait_until("the master to be ready", || is_ready(&cluster));
    cluster.masters[1].kill();
    cluster.masters[2].kill();
    wait_until("the master to be unready", || !is_ready(&cluster));
    assert_eq!(ask(&cluster.apis[0], "GET /healthz", ""), "200 ok\n");
    wait_until("the master to know that it has no leader", || metric(&cluster.apis[0], "howdah_has_leader") == 0.0);
    cluster.restart_master(1);
    wait_until("the master to be ready again", || is_ready(&cluster));
}

#[test]
fn metrics_count_the_slots_in_use_and_the_queue_behind_them() {
    let scratch = Scratch::with_script("await go");
    let dev = Dev::start(&scratch);
    let ids = [(); 3].map(|()| dev.api.start(&scratch, "app"));
    let load =
        || ["worker_slots", "worker_slots_used", "queue_depth"].map(|it| metric(&dev.api, &format!("howdah_{it}")));
    wait_until("two attempts to run and one to wait", || load() == [2.0, 2.0, 1.0]);
    scratch.write("go", "");
    ids.iter().for_each(|id| dev.api.ended(id).assert_succeeded());
    assert_eq!(load(), [2.0, 0.0, 0.0]);
}
