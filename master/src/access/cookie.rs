//! Hadoop's signed cookie, with which Oozie's client and a browser make their calls after one login.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, header};
use howdah_common::time::Timestamp;
use howdah_security::secret::Signer;

use super::Method;

pub struct Cookies {
    pub signer: Signer,
    pub lifetime: Duration,
}

/// The value of the request's `hadoop.auth`.
pub fn sent(headers: &HeaderMap) -> Option<&str> {
    named(headers, "hadoop.auth")
}

pub fn named<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    let value = cookies.find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches('"'))
}

impl Cookies {
    /// `bond` is signed and not sent. It is a password's hash, so that a new password ends the old one's cookies.
    pub fn issue(&self, user: &str, method: &Method, bond: &str, now: Timestamp) -> Option<HeaderValue> {
        let (kind, expiry) = (method.to_string(), (now + self.lifetime).millis().to_string());
        let fields = [("u", user), ("p", user), ("t", &kind), ("e", &expiry)];
        let token = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let signature = self.signer.sign(&format!("{token}{bond}"));
        let cookie = format!("hadoop.auth=\"{token}&s={signature}\"; Path=/; Secure; HttpOnly; SameSite=Lax");
        HeaderValue::try_from(cookie).ok()
    }

    /// `bond` gives a user's, or `None` if that login is no longer possible.
    pub fn read(
        &self,
        cookie: &str,
        bond: impl Fn(&str, &Method) -> Option<String>,
        now: Timestamp,
    ) -> Option<(String, Method)> {
        let (token, signature) = cookie.rsplit_once("&s=")?;
        let field = |name| form_urlencoded::parse(token.as_bytes()).find(|(key, _)| key == name).map(|it| it.1);
        let (user, kind) = (field("u")?.into_owned(), field("t")?);
        let method = [Method::Kerberos, Method::Password].into_iter().find(|method| method.to_string() == kind)?;
        let is_signed = self.signer.has_signed(&format!("{token}{}", bond(&user, &method)?), signature);
        (is_signed && field("e")?.parse::<i64>().ok()? > now.millis()).then_some((user, method))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_counts_only_unchanged_in_time_and_under_the_same_key_and_password() {
        let with_key = |key| Cookies { signer: Signer::new(key), lifetime: Duration::from_secs(1) };
        let issued = with_key("k").issue("zoë&u=root", &Method::Password, "hash", Timestamp::from_millis(0)).unwrap();
        let headers = HeaderMap::from_iter([(header::COOKIE, issued)]);
        let cookie = sent(&headers).unwrap();
        let read = |key, cookie: &str, bond: &str, now| {
            with_key(key).read(cookie, |_, _| Some(bond.to_owned()), Timestamp::from_millis(now))
        };
        assert_eq!(read("k", cookie, "hash", 999), Some(("zoë&u=root".to_owned(), Method::Password)));
        assert_eq!(read("k", cookie, "hash", 1000), None);
        assert_eq!(read("other", cookie, "hash", 0), None);
        assert_eq!(read("k", cookie, "new hash", 0), None);
        assert_eq!(read("k", &cookie.replace("u=zo", "u=jo"), "hash", 0), None);
    }
}
