//! How Oozie's commands log in: by -username, by Howdah's own settings, or by Kerberos when the server asks for it.

use std::cell::Cell;

use anyhow::bail;
use howdah_client::{Login, Proof};
use howdah_security::{kerberos, tls};
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{ClientBuilder, RequestBuilder, Response, StatusCode, Url};

use super::flags::Common;

pub struct Authentication {
    /// From -username, which also goes to a gateway without TLS.
    given: Option<(String, String)>,
    login: Login,
    negotiates: Cell<bool>,
}

impl Authentication {
    pub fn new(flags: &Common, login: Login) -> anyhow::Result<Self> {
        let kind = flags.auth.as_deref().unwrap_or_default().trim().to_uppercase();
        match (&flags.username, &flags.password, kind.as_str()) {
            (Some(_), Some(_), _) | (None, None, "" | "SIMPLE" | "KERBEROS") => {}
            (Some(_), None, _) => bail!("-username needs -password"),
            (None, Some(_), _) => bail!("-password needs -username"),
            (None, None, "BASIC") => bail!("BASIC authentication needs -username and -password"),
            (None, None, _) => bail!("-auth cannot be \"{kind}\"; it takes SIMPLE, KERBEROS or BASIC"),
        }
        Ok(Self::by(flags.username.clone().zip(flags.password.clone()), login))
    }

    /// `given` is a user and a password.
    pub fn by(given: Option<(String, String)>, login: Login) -> Self {
        Self { given, login, negotiates: Cell::new(false) }
    }

    /// For an address that has none.
    pub fn scheme(&self) -> &'static str {
        if self.login.authorities.is_some() || self.login.proof.is_some() { "https" } else { "http" }
    }

    pub fn with_tls(&self, builder: ClientBuilder) -> anyhow::Result<ClientBuilder> {
        let identity = match self.login.proof.clone() {
            Some(Proof::Certificate(certificate, key)) => Some(tls::Identity { certificate, key }),
            _ => None,
        };
        Ok(builder.use_preconfigured_tls(tls::rest_config(self.login.authorities.as_deref(), identity.as_ref())?))
    }

    /// Sends the request, and again with a ticket if the server asks for one.
    pub async fn send(&self, url: &Url, request: impl Fn() -> RequestBuilder) -> reqwest::Result<Response> {
        let ticket = || kerberos::negotiate(url.host_str().unwrap_or_default()).ok();
        match (&self.given, self.login.proof.as_ref().filter(|_| url.scheme() == "https")) {
            (Some((user, password)), _) | (_, Some(Proof::Password(user, password))) => {
                return request().basic_auth(user, Some(password)).send().await;
            }
            (_, Some(Proof::Token(token))) => return request().bearer_auth(token.trim()).send().await,
            _ => {}
        }
        if let Some(ticket) = self.negotiates.get().then(ticket).flatten() {
            return request().header(AUTHORIZATION, ticket).send().await;
        }
        let reply = request().send().await?;
        match asks_for_kerberos(&reply).then(ticket).flatten() {
            Some(ticket) => {
                self.negotiates.set(true);
                request().header(AUTHORIZATION, ticket).send().await
            }
            None => Ok(reply),
        }
    }
}

pub fn asks_for_kerberos(reply: &Response) -> bool {
    let mut challenges = reply.headers().get_all(WWW_AUTHENTICATE).iter();
    reply.status() == StatusCode::UNAUTHORIZED && challenges.any(|it| it == kerberos::SCHEME)
}
