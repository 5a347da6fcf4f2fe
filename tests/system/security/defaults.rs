//! A server without certificates: where it may run, and what a web page can do to it.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::MetadataExt,
};

use crate::harness::{
    Api, Dev, Scratch, assert_contains,
    definitions::configuration,
    free_address,
    secured::{ALICE, Secured, Setup, init},
    wait_for,
};

#[track_caller]
fn refusal(scratch: &Scratch, words: &str) -> String {
    let mut process = scratch.howdah(&words.split(' ').collect::<Vec<_>>());
    assert_eq!(process.exit_code(), Some(2));
    process.stderr()
}

/// Each is refused before it listens or dials.
#[test]
fn beyond_loopback_a_server_does_not_start_unsecured() {
    let scratch = Scratch::new();
    for words in [
        "dev --listen 0.0.0.0:0",
        "master --id 1 --data m --listen 0.0.0.0:0 --peers 1=127.0.0.1:1",
        "master --id 1 --data m --listen 127.0.0.1:0 --peers 1=127.0.0.1:1,2=192.0.2.1:1",
        "worker --data w --masters 127.0.0.1:1,192.0.2.1:1",
    ] {
        let said = refusal(&scratch, words);
        ["is not a loopback address", "howdah cluster init", "--insecure"]
            .iter()
            .for_each(|it| assert_contains(&said, it));
    }
    init(&scratch, "pki", &["192.0.2.1:1".to_owned()], &[]);
    let worker = "worker --config pki/worker-edge/howdah.toml --data w";
    assert_contains(&refusal(&scratch, &format!("{worker} --run-as self")), "That needs --insecure");
    assert_contains(&refusal(&scratch, "dev --password-file p"), "without --tls-cert nobody logs in");
    assert_contains(&refusal(&scratch, "dev --tls-cert c"), "--tls-cert and --tls-key go together");
    assert!(!scratch.path("m").exists() && !scratch.path("w").exists());
}

#[test]
fn only_logins_by_kerberos_need_its_library() {
    let mut scratch = Scratch::with_script("true");
    // The loader finds this one first, and cannot load it.
    scratch.write("lib/libgssapi_krb5.so.2", "");
    scratch.environment.push(("LD_LIBRARY_PATH".into(), scratch.path("lib").display().to_string()));
    let mut cluster = Secured::start(&scratch, Setup::default());
    cluster.settled(&cluster.start_app(ALICE, "app")).assert_succeeded();
    cluster.masters[0].kill();
    let said = refusal(&scratch, "master --config pki/master-1/howdah.toml --spnego-keytab http.keytab");
    assert_contains(&said, "Kerberos needs libgssapi_krb5.so.2; install");
}

/// The status of the reply.
fn send(address: &str, request: &str, headers: &str, body: &str) -> String {
    let mut connection = TcpStream::connect(address).unwrap();
    let length = body.len();
    write!(
        connection,
        "{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
    .unwrap();
    let mut start = [0; 12];
    connection.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[test]
fn a_web_page_cannot_drive_a_server_on_loopback() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    let address = &dev.api.address;
    let job = configuration(&[("user.name", "alice"), ("oozie.wf.application.path", &scratch.uri("app"))]);
    let post = |headers: &str| send(address, "POST /oozie/v2/jobs", headers, &job);
    let (own, xml) = (format!("Host: {address}"), "Content-Type: application/xml");
    for origin in ["http://evil.example", "null", "http://localhost:1"] {
        assert_eq!(post(&format!("{own}\r\n{xml}\r\nOrigin: {origin}")), "403", "{origin}");
    }
    // A page whose name now leads to this machine.
    assert_eq!(post(&format!("Host: evil.example:1\r\n{xml}\r\nOrigin: http://evil.example:1")), "403");
    assert_eq!(send(address, "GET /oozie/v2/jobs", "Host: evil.example:1", ""), "403");
    for kind in ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"] {
        let form = format!("{own}\r\nContent-Type: {kind}");
        assert_eq!(post(&form), "400");
        assert_eq!(send(address, "POST /howdah.api.v1.Jobs/GetStatus", &form, "\0\0\0\0\0"), "505");
    }
    assert_eq!(post(&format!("{own}\r\n{xml}\r\nOrigin: http://{address}")), "201");
    assert_eq!(post(&format!("Host: localhost:1\r\n{xml}")), "201");
}

#[test]
fn data_folders_and_backups_are_private() {
    let scratch = Scratch::new();
    scratch.write("data/master/left-by-an-earlier-release", "");
    let dev = Dev::start(&scratch);
    crate::harness::Operator(&scratch, &dev.api).does("backup backup");
    let mode = |name| scratch.path(name).metadata().unwrap().mode() & 0o777;
    assert_eq!(["data/master", "data/worker", "backup"].map(mode), [0o700, 0o700, 0o600]);
}

#[test]
fn notifications_and_ssh_stay_with_the_listed_hosts() {
    let scratch = Scratch::new();
    let [listed, unlisted] = [(); 2].map(|()| TcpListener::bind(free_address()).unwrap());
    let host = |server: &TcpListener| server.local_addr().unwrap().ip().to_string();
    let site = ["howdah.notification.hosts", "howdah.ssh.hosts"].map(|name| (name, host(&listed)));
    let site: Vec<_> =
        site.iter().map(|(name, host)| (*name, host.as_str())).chain([("howdah.tool.ssh", "true")]).collect();
    scratch.write("site.xml", configuration(&site));
    let ssh =
        format!("<ssh xmlns='uri:oozie:ssh-action:0.2'><host>{}</host><command>id</command></ssh>", host(&unlisted));
    scratch.workflow(&[&ssh]);
    let api = Api::new(&free_address());
    let _dev = scratch.howdah(&["dev", "--listen", &api.address, "--oozie-site", "site.xml"]);
    api.wait_until_ready();
    let run = |server: &TcpListener| {
        let (url, app) = (format!("http://{}/$status", server.local_addr().unwrap()), scratch.uri("app"));
        api.start_with(&[
            ("user.name", "al"),
            ("oozie.wf.application.path", &app),
            ("oozie.wf.workflow.notification.url", &url),
        ])
    };
    let id = run(&unlisted);
    assert_eq!(api.ended(&id).ending("a"), "KILLED ERROR HW007");
    wait_for("the refusal to be logged", || {
        let mut log = scratch.howdah(&["job", "-log", &id, "-oozie", &api.url()]);
        log.exit_code();
        log.stdout().contains("is not in howdah.notification.hosts").then_some(())
    });

    // A listed host cannot pass the call on either. The job's next call comes only once this one is over.
    run(&listed);
    let (mut first, _) = listed.accept().unwrap();
    assert!(first.read(&mut [0; 4096]).unwrap() > 0);
    let target = unlisted.local_addr().unwrap();
    write!(first, "HTTP/1.1 302 Found\r\nLocation: http://{target}/\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
        .unwrap();
    listed.accept().unwrap();
    unlisted.set_nonblocking(true).unwrap();
    assert_eq!(unlisted.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
