//! Finds out which user makes a request: by password, Kerberos, token, certificate or cookie.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, HeaderValue, header};
use base64::{Engine, prelude::BASE64_STANDARD};
use howdah_common::code::Code;
use howdah_common::configuration::{Configuration, DEFAULT_MAX_SUBSTITUTIONS};
use howdah_common::principals::Rules;
use howdah_common::settings::names;
use howdah_proto::api::Refusal;
use howdah_security::kerberos::{self, Keytab};
use howdah_security::passwords::Passwords;
use howdah_security::secret::{self, Signer};
use howdah_security::{Error, Watched};
use tonic::Status;

use super::Method;
use super::cookie::{self, Cookies};
use super::throttle::Throttle;
use crate::leader::now;
use crate::service::Service;

const OOZIE: &str = "oozie.authentication";
const DEFAULT_COOKIE_SECONDS: u32 = 36_000;
const MIN_COOKIE_KEY_BYTES: usize = 16;
/// A Kerberos ticket from Active Directory lists the user's groups, and may reach 48,000 bytes before Base64.
const MAX_AUTHORIZATION_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 256;

pub struct Logins {
    passwords: Option<Watched<Passwords>>,
    kerberos: Option<(Keytab, Rules)>,
    cookies: Cookies,
    throttle: Mutex<Throttle>,
    /// By user, a signature of the password and hash that last matched. Clients send the password with every call.
    /// Held through a whole check, so that guesses made at once are still counted one by one.
    matched: tokio::sync::Mutex<HashMap<String, String>>,
}

pub struct Login {
    pub user: String,
    pub method: Method,
    /// For the reply.
    pub headers: Vec<(header::HeaderName, HeaderValue)>,
}

impl Logins {
    pub fn read(site: &Configuration, is_alone: bool) -> Result<Self, Error> {
        let text = |name: &str| {
            let value =
                site.substituted(name, DEFAULT_MAX_SUBSTITUTIONS).map_err(|problem| Error(problem.to_string()))?;
            Ok::<_, Error>(value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()))
        };
        let oozie = |name: &str| text(&format!("{OOZIE}.{name}"));
        let passwords = text(names::PASSWORD_FILE)?.map(PathBuf::from);
        let passwords = passwords.map(|file| Watched::new(vec![file.clone()], move || Passwords::read(&file)));

        let mut keytab = text(names::SPNEGO_KEYTAB)?;
        if keytab.is_none() && oozie("type")?.is_some_and(|kind| kind == "kerberos") {
            let of_oozie = oozie("kerberos.keytab")?.or(text(names::KEYTAB)?);
            keytab = Some(of_oozie.ok_or(Error(format!("{OOZIE}.type is kerberos, which needs --spnego-keytab")))?);
        }
        let rules = Rules::parse(oozie("kerberos.name.rules")?.as_deref().unwrap_or("DEFAULT"));
        let rules = rules.map_err(|cause| Error(format!("{OOZIE}.kerberos.name.rules: {cause}")))?;
        let kerberos = keytab.map(|file| Keytab::open(file.as_ref())).transpose()?.map(|keytab| (keytab, rules));

        let key = match text(names::COOKIE_KEY)?.map(|file| read_key(file.as_ref())).transpose()? {
            Some(key) => Some(key),
            None => oozie("signature.secret")?,
        };
        let key = match key {
            Some(key) if key.len() >= MIN_COOKIE_KEY_BYTES => key,
            None if is_alone || (kerberos.is_none() && passwords.is_none()) => secret::random(32)?,
            _ => {
                let need = format!("the same --cookie-key on every master, of {MIN_COOKIE_KEY_BYTES} bytes or more");
                return Err(Error(format!("logins need {need}; `howdah cluster init` makes one")));
            }
        };
        let seconds = oozie("token.validity")?.map_or(Ok(DEFAULT_COOKIE_SECONDS), |text| text.parse());
        let seconds = seconds.map_err(|_| Error(format!("{OOZIE}.token.validity is not a number of seconds")))?;
        Ok(Self {
            passwords: passwords.transpose()?,
            kerberos,
            cookies: Cookies { signer: Signer::new(&key), lifetime: Duration::from_secs(seconds.into()) },
            throttle: Mutex::new(Throttle::new(Instant::now())),
            matched: Default::default(),
        })
    }

    /// For `WWW-Authenticate`. Hadoop's client reads only the last.
    pub fn challenges(&self) -> impl Iterator<Item = &'static str> {
        let basic = self.passwords.as_ref().map(|_| "Basic realm=\"Howdah\", charset=\"UTF-8\"");
        ["Bearer"].into_iter().chain(basic).chain(self.kerberos.as_ref().map(|_| kerberos::SCHEME))
    }

    /// `certified` is the user of the connection's certificate. What the request itself says comes first.
    pub async fn identify(
        &self,
        service: &Service,
        (headers, address): (&HeaderMap, IpAddr),
        certified: Option<&str>,
    ) -> Result<Login, Status> {
        let Some(sent) = headers.get(header::AUTHORIZATION) else {
            let remembered = || self.cookies.read(cookie::sent(headers)?, |user, how| self.bond(user, how), now());
            let known = certified.map(|user| (user.to_owned(), Method::Certificate)).or_else(remembered);
            let (user, method) = known.ok_or_else(|| unauthenticated(format!("log in {}", self.ways()), None))?;
            return Ok(Login { user, method, headers: Vec::new() });
        };
        let sent = sent.to_str().ok().filter(|sent| sent.len() <= MAX_AUTHORIZATION_BYTES).unwrap_or_default();
        let (scheme, proof) = sent.trim().split_once(' ').unwrap_or_default();
        let mut login = match (scheme.to_ascii_lowercase().as_str(), &self.passwords, &self.kerberos) {
            ("basic", Some(passwords), _) => self.by_password(passwords, proof.trim(), address).await?,
            ("negotiate", _, Some(kerberos)) => {
                by_kerberos(kerberos, proof.trim()).await.map_err(|cause| self.fail(address, &cause))?
            }
            ("bearer", ..) => match service.token_of(proof.trim()).await? {
                Some(token) => Login { user: token.user, method: Method::Token(token.id), headers: Vec::new() },
                None => return Err(self.fail(address, "the token is wrong, expired or revoked")),
            },
            _ => {
                return Err(unauthenticated(
                    format!("that kind of login is not offered; log in {}", self.ways()),
                    None,
                ));
            }
        };
        let bond = self.bond(&login.user, &login.method);
        let cookie = bond.and_then(|bond| self.cookies.issue(&login.user, &login.method, &bond, now()));
        login.headers.extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
        Ok(login)
    }

    /// `None` for a login that gets no cookie. One for a token would outlast its revocation.
    fn bond(&self, user: &str, method: &Method) -> Option<String> {
        match method {
            Method::Password => self.passwords.as_ref()?.get().hash_of(user).map(str::to_owned),
            Method::Kerberos => self.kerberos.as_ref().map(|_| String::new()),
            Method::Certificate | Method::Token(_) => None,
        }
    }

    async fn by_password(&self, passwords: &Watched<Passwords>, proof: &str, address: IpAddr) -> Result<Login, Status> {
        let pair = BASE64_STANDARD.decode(proof).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let pair = pair.as_deref().and_then(|pair| pair.split_once(':')).filter(|it| it.0.len() <= MAX_NAME_BYTES);
        let (user, password) = pair.ok_or_else(|| self.fail(address, "it is not USER:PASSWORD in Base64"))?;
        let mut matched = self.matched.lock().await;
        self.throttle().check(address, Some(user), Instant::now()).map_err(throttled)?;
        let passwords = passwords.get();
        let both = format!("{}:{password}", passwords.hash_of(user).unwrap_or_default());
        if !matched.get(user).is_some_and(|signature| self.cookies.signer.has_signed(&both, signature)) {
            // Counted first, or a caller who hung up during the check would have guessed for free.
            self.throttle().note_failure(address, Some(user));
            let (name, password, is_known) = (user.to_owned(), password.to_owned(), passwords.hash_of(user).is_some());
            if !tokio::task::spawn_blocking(move || passwords.accepts(&name, &password)).await.unwrap_or(false) {
                // An unknown name may be a password that was typed into the wrong field.
                tracing::warn!(
                    "a password for {} from {address} is wrong",
                    if is_known { user } else { "an unknown user" }
                );
                return Err(unauthenticated("the user or the password is wrong".to_owned(), None));
            }
            self.throttle().forgive(address, user);
            matched.insert(user.to_owned(), self.cookies.signer.sign(&both));
        }
        Ok(Login { user: user.to_owned(), method: Method::Password, headers: Vec::new() })
    }

    /// For a proof that cannot be guessed. The limit only spares the log, so a right one passes whatever has failed.
    fn fail(&self, address: IpAddr, cause: &str) -> Status {
        let mut throttle = self.throttle();
        if let Err(wait) = throttle.check(address, None, Instant::now()) {
            return throttled(wait);
        }
        throttle.note_failure(address, None);
        tracing::warn!("a login from {address} has failed: {}", cause.escape_debug());
        unauthenticated(format!("the login has failed: {cause}"), None)
    }

    fn ways(&self) -> String {
        let offered = [self.kerberos.as_ref().map(|_| "Kerberos, "), self.passwords.as_ref().map(|_| "a password, ")];
        format!("with {}a token or a certificate", offered.into_iter().flatten().collect::<String>())
    }

    fn throttle(&self) -> MutexGuard<'_, Throttle> {
        self.throttle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn by_kerberos((keytab, rules): &(Keytab, Rules), proof: &str) -> Result<Login, String> {
    let (keytab, proof) = (keytab.clone(), proof.to_owned());
    let accepted = tokio::task::spawn_blocking(move || keytab.accept(&proof)).await.map_err(|it| it.to_string())?;
    let accepted = accepted.map_err(|error| error.0)?;
    let reply = accepted.reply.and_then(|reply| Some((header::WWW_AUTHENTICATE, reply.try_into().ok()?)));
    let user = rules.user(&accepted.principal, &accepted.realm)?;
    Ok(Login { user, method: Method::Kerberos, headers: reply.into_iter().collect() })
}

fn read_key(file: &Path) -> Result<String, Error> {
    let text = std::fs::read_to_string(file).map_err(|error| Error(format!("{}: {error}", file.display())))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

fn throttled(wait: Duration) -> Status {
    unauthenticated(format!("too many logins have failed; try again in {} s", wait.as_secs() + 1), Some(wait))
}

pub fn unauthenticated(message: String, wait: Option<Duration>) -> Status {
    let retry_after_ms = wait.map_or(0, |wait| wait.as_millis() as u32 + 1);
    Refusal { retry_after_ms, ..Refusal::new(Code::E0500.as_str(), message) }.into_status(tonic::Code::Unauthenticated)
}
