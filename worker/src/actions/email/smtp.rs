//! Hands a message to the SMTP server that the `oozie.email.smtp.*` settings name.

use std::{fmt::Display, time::Duration};

use howdah_common::configuration::Configuration;
use lettre::{
    Message, SmtpTransport, Transport,
    transport::smtp::{
        authentication::Credentials,
        client::{Tls, TlsParameters},
    },
};

use crate::{actions::number, failure::Failure};

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

pub(super) async fn send(site: &Configuration, message: Message) -> Result<(), Failure> {
    let host = site.get("oozie.email.smtp.host").unwrap_or("localhost").trim();
    let port = number(site, "oozie.email.smtp.port")?.unwrap_or(25);
    let timeout_ms = number(site, "oozie.email.smtp.socket.timeout.ms")?.unwrap_or(DEFAULT_TIMEOUT_MS);
    let password = site.get("oozie.email.smtp.password").unwrap_or_default();
    let failed = |cause: &dyn Display| {
        unsent(format_args!("the SMTP server {host}:{port}: {}", without(&cause.to_string(), password)))
    };

    let timeout = (timeout_ms > 0).then(|| Duration::from_millis(timeout_ms));
    let mut transport = SmtpTransport::builder_dangerous(host).port(port).timeout(timeout);
    if site.get_bool("oozie.email.smtp.starttls.enable") == Some(true) {
        transport =
            transport.tls(Tls::Opportunistic(TlsParameters::new(host.to_owned()).map_err(|error| failed(&error))?));
    }
    if site.get_bool("oozie.email.smtp.auth") == Some(true) {
        let user = site.get("oozie.email.smtp.username").unwrap_or_default().trim();
        transport = transport.credentials(Credentials::new(user.to_owned(), password.to_owned()));
    }
    // The blocking transport is the one whose time limit covers every read and write.
    let sent = tokio::task::spawn_blocking(move || transport.build().send(&message)).await;
    sent.map_err(|error| failed(&error))?.map(drop).map_err(|error| failed(&error))
}

/// A server may quote what it was sent.
fn without(text: &str, password: &str) -> String {
    if password.is_empty() { text.to_owned() } else { text.replace(password, "*****") }
}

pub(super) fn unsent(cause: impl Display) -> Failure {
    Failure::error("EM007", "Encountered an error while sending the email message over SMTP.").with_detail(cause)
}
