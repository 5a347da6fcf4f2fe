//! TLS between nodes.

use std::fs;

use crate::harness::{
    Api, Scratch, assert_contains, free_address,
    secured::{ADMIN, ALICE, NOBODY, Secured, Setup, init},
    wait_for, wait_until,
};

#[test]
fn the_files_of_init_run_a_cluster_through_a_failover() {
    let scratch = Scratch::with_script("echo said=hello");
    let addresses = Vec::from([(); 3].map(|()| free_address()));
    let mut cluster = Secured::start(&scratch, Setup { addresses, ..Setup::default() });
    scratch.write("job.properties", format!("oozie.wf.application.path={}", scratch.uri("app")));
    let work = |cluster: &Secured, master: usize| {
        let server = format!("-oozie https://{}/oozie", cluster.addresses[master]);
        let (code, said) = cluster.command(ALICE, &format!("job {server} -config job.properties -run"));
        assert_eq!(code, Some(0), "{said}");
        let id = said.trim().trim_start_matches("job: ");
        assert_eq!(cluster.command(ALICE, &format!("logs {id}@a -f {server}")), (Some(0), "said=hello\n".to_owned()));
    };
    (0..3).for_each(|master| work(&cluster, master));
    let follower = format!("-oozie {}", cluster.addresses[0]);
    assert_eq!(cluster.command(ADMIN, "cluster transfer-leader 2").0, Some(0));
    assert_contains(&cluster.command(ADMIN, &format!("cluster transfer-leader 3 {follower}")).1, "Master 3 leads");
    cluster.masters[2].kill();
    work(&cluster, 0);
    assert_contains(&cluster.command(ALICE, "cluster status").1, "E0503 alice is no admin");
    assert_contains(&Api::new(&cluster.addresses[0]).job("1-W").err().unwrap(), "use https://");
}

#[test]
fn another_authority_counts_once_it_is_trusted_and_nothing_restarts() {
    let scratch = Scratch::with_script("true");
    let cluster = Secured::start(&scratch, Setup::default());
    init(&scratch, "new", &cluster.addresses, &[]);
    let install = |from: &str, to: &str| fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    let call = |holder| {
        cluster.try_call(holder, &cluster.addresses[0], "GET /oozie/v2/jobs", &[], "").map(|it| it.status).ok()
    };
    let both = scratch.read("pki/authority/ca.pem") + &scratch.read("new/authority/ca.pem");
    let (stranger, new) = ("../new/user-ada", scratch.read("new/authority/ca.pem"));
    assert_eq!([ADMIN, stranger].map(call), [Some(200), None]);

    scratch.write("new/worker-edge/ca.pem", &both);
    let words = ["worker", "--config", "new/worker-edge/howdah.toml", "--data", "second", "--name", "second"];
    let _second = scratch.howdah(&words);
    let workers = || cluster.runtime.block_on(cluster.sdk(ADMIN).overview()).unwrap().workers.len();
    wait_until("the first worker", || workers() > 0);
    cluster.settled(&cluster.start_app(ALICE, "app")).assert_succeeded();
    assert_eq!(workers(), 1);

    scratch.write("pki/master-1/ca.pem", &both);
    assert_eq!([ADMIN, stranger].map(call), [Some(200), Some(200)]);
    wait_until("the second worker", || workers() == 2);

    // Half of a renewal changes nothing.
    install("new/master-1/cert.pem", "pki/master-1/cert.pem");
    assert_eq!(call(ADMIN), Some(200));
    wait_for("a complaint", || cluster.masters[0].stderr().contains("it is not the key of").then_some(()));
    install("new/master-1/key.pem", "pki/master-1/key.pem");
    scratch.write("pki/master-1/ca.pem", &new);
    assert_eq!(call(NOBODY), None);
    scratch.write("pki/authority/ca.pem", &new);
    assert_eq!([ADMIN, stranger].map(call), [None, Some(200)]);
}

#[test]
fn users_can_be_shown_another_certificate_than_nodes() {
    let (scratch, addresses) = (Scratch::with_script("true"), vec![free_address()]);
    init(&scratch, "company", &addresses, &[]);
    init(&scratch, "pki", &addresses, &[]);
    let flags = ["--https-cert=company/master-1/cert.pem", "--https-key=company/master-1/key.pem"];
    let _master = scratch.howdah(&[&["master", "--config", "pki/master-1/howdah.toml"][..], &flags].concat());
    let _worker = scratch.howdah(&["worker", "--config", "pki/worker-edge/howdah.toml", "--data", "worker"]);
    let status = |authorities: &str| {
        let mut command = scratch.command(&["cluster", "status", "--config", "pki/user-ada/howdah.toml"]);
        String::from_utf8(command.env("HOWDAH_TLS_CA", authorities).output().unwrap().stdout).unwrap()
    };
    wait_until("the worker to be listed", || status("company/authority/ca.pem").contains("edge"));
}
