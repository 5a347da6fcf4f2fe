//! Passwords, cookies, tokens, proxy users, whose job a job is, and the audit trail.

use std::{io::Write, process::Stdio};

use base64::{Engine, prelude::BASE64_STANDARD};
use howdah_client::{Error, Mode, Proof, Property, access_api::ReadAuditRequest};

use crate::harness::{
    Process, Scratch, assert_contains,
    definitions::{chain, configuration},
    free_address,
    secured::{ADMIN, ALICE, BOB, CAROL, NOBODY, Reply, Secured, Setup, can_have_accounts},
};

fn set_password(scratch: &Scratch, user: &str, password: &str) {
    let mut command = scratch.command(&["cluster", "set-password", "passwords", user]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{password}\r\n").unwrap();
    assert!(child.wait().unwrap().success());
}

fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

fn list(cluster: &Secured, master: usize, header: (&str, &str)) -> Reply {
    cluster.try_call(NOBODY, &cluster.addresses[master], "GET /oozie/v2/jobs", &[header], "").unwrap()
}

fn three_masters(scratch: &Scratch) -> Secured<'_> {
    set_password(scratch, "alice", "pässword one");
    set_password(scratch, "bob", "two");
    let addresses = Vec::from([(); 3].map(|()| free_address()));
    Secured::start(scratch, Setup { addresses, master_flags: &["--password-file=passwords"], ..Setup::default() })
}

#[test]
fn a_password_gives_a_cookie_for_every_master_and_guesses_are_throttled() {
    let scratch = Scratch::new();
    let cluster = three_masters(&scratch);
    let by_password = |pair| list(&cluster, 0, ("authorization", &basic(pair)));
    let login = by_password("alice:pässword one");
    let cookie = login.header("set-cookie").split(';').next().unwrap();
    assert_contains(login.header("set-cookie"), "; Secure; HttpOnly");
    assert_eq!([0, 1, 2].map(|master| list(&cluster, master, ("cookie", cookie)).status), [200; 3]);
    let unsigned = "hadoop.auth=\"u=ada&p=ada&t=simple&e=99999999999999&s=unsigned\"";
    for forged in [&cookie.replace("u=alice", "u=bob"), unsigned] {
        assert_eq!(list(&cluster, 1, ("cookie", forged)).status, 401);
    }
    assert_eq!(cluster.call(NOBODY, "GET /oozie/v2/jobs?user.name=ada", "").status, 401);

    set_password(&scratch, "alice", "new");
    assert_eq!(list(&cluster, 1, ("cookie", cookie)).status, 401);
    assert_eq!(
        ["alice:pässword one", "alice:new", "hunter2:new"].map(|pair| by_password(pair).status),
        [401, 200, 401]
    );

    // The count starts afresh each minute, which may fall among the guesses.
    let guesses = (0..30).map(|guess| list(&cluster, 2, ("authorization", &basic(&format!("bob:{guess}")))));
    let statuses: Vec<_> = guesses.map(|reply| (reply.status, !reply.header("retry-after").is_empty())).collect();
    assert!(statuses[..10] == [(401, false); 10] && statuses.contains(&(429, true)), "{statuses:?}");
    assert_eq!(list(&cluster, 2, ("authorization", &basic("alice:new"))).status, 200);
    assert!(!cluster.masters[0].stderr().contains("hunter2"));
}

#[test]
fn a_token_logs_a_program_in_until_it_is_revoked() {
    let scratch = Scratch::with_script("true");
    let cluster = three_masters(&scratch);
    let mut command = scratch.command(&["token", "issue", "--label", "loader", "-oozie", &cluster.addresses[1]]);
    command.env("HOWDAH_TLS_CA", cluster.authorities()).env("HOWDAH_USER", "bob").env("HOWDAH_PASSWORD", "two");
    let mut issuing = Process::spawn(&scratch, &mut command);
    assert_eq!(issuing.exit_code(), Some(0));
    let token = issuing.stdout().trim().to_owned();
    let (client, bearer) = (cluster.sdk_by(Proof::Token(token.clone())).with_user("ada"), format!("Bearer {token}"));
    let path = Property::new("oozie.wf.application.path", scratch.uri("app"));
    let id = cluster.runtime.block_on(client.submit(vec![path], Mode::Start)).unwrap().job_id;
    assert_eq!(cluster.runtime.block_on(client.job(&id)).unwrap().user, "bob");
    let statuses = |bearer: &str| [0, 1, 2].map(|master| list(&cluster, master, ("authorization", bearer)).status);
    assert_eq!((statuses(&bearer), statuses(&format!("{bearer}0"))), ([200; 3], [401; 3]));
    assert_eq!(list(&cluster, 0, ("authorization", &bearer)).header("set-cookie"), "");
    let second = cluster.runtime.block_on(client.issue_token(&Default::default())).unwrap_err();
    assert_contains(&second.to_string(), "only after a login by certificate, password or Kerberos");

    let token_id = token.split('_').nth(1).unwrap();
    assert_eq!(
        [ALICE, BOB, ADMIN].map(|user| cluster.command(user, "token list").1.contains(token_id)),
        [false, true, true]
    );
    assert_eq!(cluster.command(ALICE, &format!("token revoke {token_id}")).0, Some(2));
    assert_eq!(cluster.command(BOB, &format!("token revoke {token_id}")).0, Some(0));
    assert_eq!(statuses(&bearer), [401; 3]);
    assert!(
        matches!(cluster.runtime.block_on(client.job(&id)), Err(Error::Invalid(refusal)) if refusal.code == "E0500")
    );

    assert_eq!(cluster.command(ADMIN, "cluster backup backup").0, Some(0));
    let stored = String::from_utf8_lossy(&std::fs::read(scratch.path("backup")).unwrap()).into_owned();
    assert!(stored.contains(token_id) && !stored.contains(token.rsplit('_').next().unwrap()));
}

#[test]
fn a_job_is_the_authenticated_users_and_the_trail_says_who_did_what() {
    let scratch = Scratch::with_script("true");
    let proxy = |list| format!("oozie.service.ProxyUserService.proxyuser.hue.{list}");
    scratch.write("site.xml", configuration(&[(&proxy("hosts"), "*"), (&proxy("groups"), "*")]));
    let cluster = Secured::start(&scratch, Setup { master_flags: &["--oozie-site=site.xml"], ..Setup::default() });
    let job = configuration(&[("user.name", "ada"), ("oozie.wf.application.path", &scratch.uri("app"))]);
    let submit = |holder, query: &str| cluster.call(holder, &format!("POST /oozie/v2/jobs?user.name=ada{query}"), &job);
    let owner = |id: &str| cluster.call(ADMIN, &format!("GET /oozie/v2/job/{id}"), "").json()["user"].clone();
    let ids =
        [submit(BOB, ""), submit("user-hue", "&doAs=alice")].map(|it| it.json()["id"].as_str().unwrap().to_owned());
    assert_eq!([owner(&ids[0]), owner(&ids[1])], ["bob", "alice"]);
    assert_eq!(submit(BOB, "&doAs=alice").header("oozie-error-code"), "E1400");
    assert_eq!(cluster.command(BOB, &format!("job -kill {}", ids[1])).0, Some(255));
    assert_eq!(cluster.command(ALICE, &format!("job -kill {}", ids[1])).0, Some(0));

    let request = ReadAuditRequest { subject: ids[1].clone(), ..Default::default() };
    let trail = cluster.runtime.block_on(cluster.sdk(ADMIN).audit(&request)).unwrap();
    let lines: Vec<_> =
        trail.iter().map(|it| format!("{}/{} {} {}", it.user, it.proxy, it.action, it.denied)).collect();
    assert_eq!(lines, ["alice/ kill false", "bob/ kill true", "alice/hue submit false"]);
    assert_contains(&cluster.command(ADMIN, "cluster audit --user bob").1, "kill (denied)");
}

#[test]
fn a_child_is_its_parents_users_and_shares_its_acl_with_groups() {
    if !can_have_accounts() {
        return;
    }
    let scratch = Scratch::new();
    let sub_workflow = |name: &str| {
        let settings = configuration(&[(name, "ada"), ("oozie.job.acl", "nobody-else")]);
        format!("<sub-workflow><app-path>{}</app-path>{settings}</sub-workflow>", scratch.uri("child"))
    };
    scratch.write("child/workflow.xml", chain(&["<fs/>"]));
    let cluster = Secured::start(&scratch, Setup { has_accounts: true, ..Setup::default() });
    let run = |name| {
        scratch.workflow(&[&sub_workflow(name)]);
        let app = scratch.uri("app");
        let id = cluster.start_with(
            BOB,
            &[("oozie.wf.application.path", &app), ("oozie.job.acl", "x, analysts"), ("n", "user.name")],
        );
        cluster.settled(&id)
    };
    let parent = run("harmless");
    parent.assert_succeeded();
    let child = format!("GET /oozie/v2/job/{}", parent.field("a", "externalId"));
    assert_eq!([BOB, ALICE, CAROL].map(|user| cluster.call(user, &child, "").status), [200, 200, 401]);
    ["user.name", " user.name ", "${n}", "mapreduce.job.user.name"].into_iter().for_each(|name| drop(run(name)));
    let jobs = cluster.call(ADMIN, "GET /oozie/v2/jobs", "").json();
    assert!(jobs["workflows"].as_array().unwrap().iter().all(|job| job["user"] == "bob"), "{jobs:#}");
}
