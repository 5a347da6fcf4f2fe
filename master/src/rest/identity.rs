//! Who is calling, where the gate has authenticated nobody: Hadoop's simple authentication believes what the caller says.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use axum::http::{HeaderMap, HeaderValue};
use howdah_common::code::Code;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;

use super::call::Params;
use super::failure::Failure;
use crate::access::{self, Caller, proxy_users};

const ANONYMOUS_ALLOWED: &str = "oozie.authentication.simple.anonymous.allowed";
const COOKIE_LIFETIME: Duration = Duration::from_secs(36_000);

pub enum Identity {
    Anonymous,
    /// By the parameter `user.name`.
    Named(String),
    /// By the cookie from an earlier call.
    Remembered(String),
    /// By the gate, which has dealt with `doAs` too.
    Proven(String),
}

impl Identity {
    pub fn of(caller: Option<&Caller>, params: &Params, headers: &HeaderMap) -> Self {
        if let Some(Caller::User(user)) = caller {
            return Self::Proven(user.account.user.clone());
        }
        let named = params.get("user.name").filter(|name| !name.is_empty());
        // As in Hadoop, a valid cookie beats the parameter.
        match (user_in_cookie(headers), named) {
            (Some(user), _) => Self::Remembered(user),
            (None, Some(user)) => Self::Named(user.to_owned()),
            (None, None) => Self::Anonymous,
        }
    }

    pub fn check_allowed(&self, settings: &Settings) -> Result<(), Failure> {
        if matches!(self, Self::Anonymous) && settings.site.get_bool(ANONYMOUS_ALLOWED) == Some(false) {
            return Err(Failure::new(Code::E1400, "this site takes no anonymous calls; add `user.name`"));
        }
        Ok(())
    }

    /// The user that the call is made for, which is empty for an anonymous caller.
    pub async fn acting_user(&self, params: &Params, peer: IpAddr, settings: &Settings) -> Result<String, Failure> {
        match (self, params.filled("doAs")) {
            (Self::Proven(user), _) => Ok(user.clone()),
            (Self::Anonymous, None) => Ok(String::new()),
            (Self::Anonymous, Some(_)) => Err(Failure::new(Code::E1603, "`doAs` needs a caller; add `user.name`")),
            (Self::Named(caller) | Self::Remembered(caller), Some(other)) if other != caller => {
                let checked = proxy_users::check(&settings.site, caller, peer, other).await;
                checked.map(|()| other.to_owned()).map_err(|cause| Failure::new(Code::E1400, cause))
            }
            (Self::Named(caller) | Self::Remembered(caller), _) => Ok(caller.clone()),
        }
    }

    /// The Java client names its user once, and from then on sends only this.
    ///
    /// A signature would prove nothing, since any caller can name any user. Without one, every master accepts it.
    pub fn cookie(&self) -> Option<HeaderValue> {
        let Self::Named(user) = self else { return None };
        let expiry = (Timestamp::from(SystemTime::now()) + COOKIE_LIFETIME).millis().to_string();
        let fields = [("u", user.as_str()), ("p", user), ("t", "simple"), ("e", &expiry), ("s", "unsigned")];
        let token = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        HeaderValue::try_from(format!("hadoop.auth=\"{token}\"; Path=/; HttpOnly")).ok()
    }
}

fn user_in_cookie(headers: &HeaderMap) -> Option<String> {
    let fields = Params::parse(access::cookie::sent(headers)?);
    let expiry = Timestamp::from_millis(fields.get("e")?.parse().ok()?);
    fields.get("u").filter(|user| !user.is_empty() && expiry > SystemTime::now().into()).map(str::to_owned)
}
