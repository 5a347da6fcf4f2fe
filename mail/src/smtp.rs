//! The SMTP server that the `oozie.email.smtp.*` settings name.

use std::{fmt, str::FromStr, time::Duration};

use howdah_common::configuration::Configuration;
use lettre::{
    Message, SmtpTransport, Transport,
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{Tls, TlsParameters},
    },
};

pub const HOST_SETTING: &str = "oozie.email.smtp.host";
const DEFAULT_TIMEOUT_MS: u64 = 10_000;

/// Names the setting and its value.
pub struct BadSetting(pub String);

/// Its errors name it, and never hold the password.
#[derive(Clone)]
pub struct Server {
    host: String,
    port: u16,
    timeout: Option<Duration>,
    starts_tls: bool,
    user: Option<String>,
    password: String,
}

impl Server {
    pub fn of(site: &Configuration) -> Result<Self, BadSetting> {
        let timeout_ms = number(site, "oozie.email.smtp.socket.timeout.ms")?.unwrap_or(DEFAULT_TIMEOUT_MS);
        let user = || site.get("oozie.email.smtp.username").unwrap_or_default().trim().to_owned();
        Ok(Self {
            host: site.get(HOST_SETTING).unwrap_or("localhost").trim().to_owned(),
            port: number(site, "oozie.email.smtp.port")?.unwrap_or(25),
            timeout: (timeout_ms > 0).then(|| Duration::from_millis(timeout_ms)),
            starts_tls: site.get_bool("oozie.email.smtp.starttls.enable") == Some(true),
            user: (site.get_bool("oozie.email.smtp.auth") == Some(true)).then(user),
            password: site.get("oozie.email.smtp.password").unwrap_or_default().to_owned(),
        })
    }

    pub async fn send(&self, message: Message) -> Result<(), String> {
        self.call(move |transport| transport.send(&message).map(drop)).await
    }

    /// Connects and logs in, and sends nothing.
    pub async fn greet(&self) -> Result<(), String> {
        self.call(|transport| transport.test_connection().map(drop)).await
    }

    async fn call(
        &self,
        call: impl FnOnce(SmtpTransport) -> Result<(), smtp::Error> + Send + 'static,
    ) -> Result<(), String> {
        let mut transport = SmtpTransport::builder_dangerous(&self.host).port(self.port).timeout(self.timeout);
        if self.starts_tls {
            let tls = TlsParameters::new(self.host.clone()).map_err(|error| self.fault(error))?;
            transport = transport.tls(Tls::Opportunistic(tls));
        }
        if let Some(user) = self.user.clone() {
            transport = transport.credentials(Credentials::new(user, self.password.clone()));
        }
        // The blocking transport is the one whose time limit covers every read and write.
        let done = tokio::task::spawn_blocking(move || call(transport.build())).await;
        done.map_err(|error| self.fault(error))?.map_err(|error| self.fault(error))
    }

    /// A server may quote what it was sent.
    fn fault(&self, cause: impl ToString) -> String {
        let cause = cause.to_string();
        format!("{self}: {}", if self.password.is_empty() { cause } else { cause.replace(&self.password, "*****") })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the SMTP server {}:{}", self.host, self.port)
    }
}

fn number<T: FromStr>(site: &Configuration, name: &str) -> Result<Option<T>, BadSetting> {
    let bad = |text| BadSetting(format!("[{name}] is [{text}], which is not a number in range"));
    site.get(name).map(|text| text.trim().parse().map_err(|_| bad(text))).transpose()
}
