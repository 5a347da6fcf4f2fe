//! Alerts, to a real SMTP server and a real HTTP server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use mail_parser::MessageParser;
use serde_json::Value;

use crate::harness::definitions::configuration;
use crate::harness::schedule::{each_minute, spelled, submit, this_minute};
use crate::harness::{Cluster, Mailbox, Operator, Scratch, assert_contains, free_address, wait_for, wait_until};

/// Gives the body of each request, which it answers with 204.
fn webhook(address: &str) -> Receiver<Value> {
    let (listener, (sink, bodies)) = (TcpListener::bind(address).unwrap(), channel());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<_> =
                (&mut connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let mut body = vec![0; length];
            connection.read_exact(&mut body).unwrap();
            _ = sink.send(serde_json::from_slice(&body).unwrap());
            _ = connection.get_mut().write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
        }
    });
    bodies
}

#[test]
fn a_failed_slot_is_mailed_and_its_webhook_is_called_by_the_next_leader() {
    let (mut scratch, mailbox, hook) =
        (Scratch::with_script("echo '<!all> no rows' >&2; exit 1"), Mailbox::open(None), free_address());
    let (port, url) = (mailbox.address.port().to_string(), format!("http://{hook}/s3cret-path"));
    let site = [
        ("oozie.email.smtp.host", "127.0.0.1"),
        ("oozie.email.smtp.port", &port),
        ("howdah.alerts.mail", "ops@example.org"),
        ("howdah.alerts.webhook", &url),
    ];
    scratch.write("site.xml", configuration(&site));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    let (mut cluster, start) = (Cluster::start(&scratch), this_minute().plus_minutes(-5));
    let leader = cluster.leader();
    let survivor = &cluster.apis[(leader + 1) % 3];
    survivor.wait_until_current(&scratch);
    let id =
        submit(&scratch, survivor, "c", &each_minute("étl", (start, start.plus_minutes(1)), "", &scratch.uri("app")));

    let mail = wait_for("the mail", || mailbox.take().pop());
    let (message, summary) = (
        MessageParser::default().parse(&mail.bytes).unwrap(),
        format!("étl: the slot of {} has failed", spelled(start)),
    );
    assert_eq!(
        (message.subject(), &mail.recipients[..]),
        (Some(&*format!("Howdah: {summary}")), &["ops@example.org".to_owned()][..])
    );
    ["<!all> no rows", &format!("howdah why {id}@1")]
        .iter()
        .for_each(|part| assert_contains(&message.body_text(0).unwrap(), part));

    let doctor = || Operator(&scratch, survivor).types("doctor").1;
    wait_until("a failed call", || doctor().contains("mend the recipient"));
    let logs = doctor() + &cluster.masters.iter().map(|master| master.stderr()).collect::<String>();
    assert!(logs.contains("is tried again") && !logs.contains("s3cret-path"), "{logs}");
    cluster.masters[leader].kill();
    let bodies = webhook(&hook);
    let body = wait_for("the call", || bodies.try_recv().ok());
    assert_eq!([&body["kind"], &body["subject"], &body["summary"]], ["failed", &format!("{id}@1"), &summary]);
    assert_contains(body["text"].as_str().unwrap(), "&lt;!all&gt; no rows");
}
