//! The email action, against an SMTP server.

use mail_parser::{MessageParser, MimeHeaders};

use crate::harness::{Job, Mailbox, Scratch, assert_contains, definitions::configuration, free_address};

const PLAIN: &str = "<to>ops@example.org</to><subject>s</subject><body>b</body>";

fn send(scratch: &Scratch, server: &str, settings: &[(&str, &str)], inside: &str) -> Job {
    let (host, port) = server.split_once(':').unwrap();
    let server = [("oozie.email.smtp.host", host), ("oozie.email.smtp.port", port)];
    scratch.write("site.xml", configuration(&[&server, settings].concat()));
    scratch.workflow(&[&format!("<email xmlns='uri:oozie:email-action:0.2'>{inside}</email>")]);
    scratch.run_with(|command| _ = command.args(["--oozie-site", "site.xml"]))
}

#[test]
fn a_mail_reaches_everyone_with_its_text_and_attachment_unchanged() {
    let (scratch, mailbox) = (Scratch::new(), Mailbox::open(None));
    scratch.write("out/résumé.csv", "a,b\n1,2\r\n");
    let inside = "<to>Équipe de nuit &lt;a@example.org&gt;, b@example.org,</to><cc>c@example.org</cc>
        <bcc>hidden@example.org</bcc><subject>März\nX-Extra: 1</subject><body>déjà vu\n.\n5 €</body>
        <attachment>${root}/out/résumé.csv</attachment>";
    let from = [("oozie.email.from.address", "etl@example.org")];
    send(&scratch, &mailbox.address.to_string(), &from, inside).assert_succeeded();

    let [mail] = &mailbox.take()[..] else { panic!("not exactly one mail") };
    assert_eq!(mail.recipients, ["a@example.org", "b@example.org", "c@example.org", "hidden@example.org"]);
    let message = MessageParser::default().parse(&mail.bytes).unwrap();
    assert_eq!(message.from().unwrap().first().unwrap().address(), Some("etl@example.org"));
    assert_eq!(message.to().unwrap().first().unwrap().name(), Some("Équipe de nuit"));
    assert_eq!(message.subject(), Some("März X-Extra: 1"));
    assert!(message.header("X-Extra").is_none() && message.bcc().is_none());
    assert_eq!(Vec::from_iter(message.body_text(0).unwrap().lines()), ["déjà vu", ".", "5 €"]);
    let attached = message.attachment(0).unwrap();
    assert_eq!((attached.attachment_name(), attached.contents()), (Some("résumé.csv"), &b"a,b\n1,2\r\n"[..]));
}

#[test]
fn a_faulty_mail_has_oozies_code_and_goes_to_nobody() {
    let mailbox = Mailbox::open(None);
    for (inside, code) in [
        (PLAIN.replace("ops@example.org", ""), "EM001"),
        (PLAIN.replace("</to>", ";b@example.org</to>"), "EM004"),
        (PLAIN.replace("</to>", "</to><cc/>"), "EM004"),
        (format!("{PLAIN}<attachment>${{root}}/absent</attachment>"), "EM007"),
    ] {
        let job = send(&Scratch::new(), &mailbox.address.to_string(), &[], &inside);
        assert_eq!((job.field("a", "errorCode"), mailbox.take().len()), (code, 0), "{inside}");
    }
}

#[test]
fn a_server_that_is_down_is_named() {
    let server = free_address();
    let job = send(&Scratch::new(), &server, &[], PLAIN);
    assert_eq!(job.ending("a"), "KILLED ERROR EM007");
    assert_contains(job.field("a", "stderrTail"), &server);
}

#[test]
fn the_password_is_used_and_never_shown() {
    let mailbox = Mailbox::open(Some("right-secret"));
    for (password, ending, mails) in [("right-secret", "SUCCEEDED OK", 1), ("wrong-secret", "KILLED ERROR EM007", 0)] {
        let settings = [
            ("oozie.email.smtp.auth", "true"),
            ("oozie.email.smtp.username", "etl"),
            ("oozie.email.smtp.password", password),
        ];
        let job = send(&Scratch::new(), &mailbox.address.to_string(), &settings, PLAIN);
        assert_eq!((job.ending("a").as_str(), mailbox.take().len()), (ending, mails));
        assert_eq!(job.transcript.contains("***** is wrong"), mails == 0);
        assert!(!job.transcript.contains("secret"), "{}", job.transcript);
    }
}
