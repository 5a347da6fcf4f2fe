//! Who is calling, and what they may do.
//!
//! Every request passes the [`gate`], which finds its [`Caller`]. Every call of the API, by REST or gRPC, then passes
//! the [`Guard`], which holds the one rule.

mod accounts;
mod browsers;
pub mod cookie;
pub mod gate;
mod guard;
mod logins;
pub mod proxy_users;
mod throttle;

use std::net::IpAddr;
use std::sync::Arc;

use howdah_engine::views::Viewer;

pub use self::guard::Guard;
pub use self::logins::Logins;

#[derive(Clone)]
pub enum Caller {
    /// Nobody is authenticated here, or the call comes from within the process. It is who it says it is.
    Believed,
    /// It passes on a change of the masters that it has authorised itself.
    Master,
    User(Arc<User>),
}

pub struct User {
    pub account: Arc<Viewer>,
    pub is_admin: bool,
    /// Who logged in, if that was a proxy user.
    pub proxy: Option<String>,
    pub method: Method,
    pub address: IpAddr,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Method {
    Certificate,
    Password,
    Kerberos,
    /// With its id.
    Token(String),
}

impl std::fmt::Display for Method {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Certificate => out.write_str("certificate"),
            Self::Password => out.write_str("password"),
            Self::Kerberos => out.write_str("kerberos"),
            Self::Token(id) => write!(out, "token {id}"),
        }
    }
}
