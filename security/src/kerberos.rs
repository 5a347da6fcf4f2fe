//! SPNEGO: Kerberos in HTTP's `Negotiate` headers. Every call here may block.

use std::{ffi::CString, os::unix::ffi::OsStrExt, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{Error, gssapi::Exchange};

pub const SCHEME: &str = "Negotiate";

/// The keys of a server's `HTTP/HOST` principals. The file is read at each login, so keys can change while it runs.
#[derive(Clone)]
pub struct Keytab(CString);

pub struct Accepted {
    /// Such as `alice@EXAMPLE.COM`.
    pub principal: String,
    /// The server's own.
    pub realm: String,
    /// For `WWW-Authenticate`, with which the server proves itself in turn.
    pub reply: Option<String>,
}

impl Keytab {
    pub fn open(file: &Path) -> Result<Self, Error> {
        let name = CString::new(file.as_os_str().as_bytes()).map_err(|error| Error::in_file(file, error))?;
        Exchange::serving(&name).map_err(|error| Error::in_file(file, error))?;
        Ok(Self(name))
    }

    /// `token` is what follows the scheme in `Authorization`.
    pub fn accept(&self, token: &str) -> Result<Accepted, Error> {
        let token = BASE64_STANDARD.decode(token).map_err(|_| Error::of("the token is not Base64"))?;
        let (principal, service, reply) = Exchange::serving(&self.0)?.accept(&token)?;
        // A keytab often holds other services' keys too, and tickets for those were not meant for this server.
        let realm = service.strip_prefix("HTTP/").and_then(|rest| rest.rsplit_once('@'));
        let (_, realm) = realm.ok_or_else(|| Error(format!("the ticket is for {service}, and not for HTTP/HOST")))?;
        Ok(Accepted { principal, realm: realm.to_owned(), reply: (!reply.is_empty()).then(|| header(&reply)) })
    }
}

/// The value of `Authorization` for one request to `host`, from this user's tickets.
pub fn negotiate(host: &str) -> Result<String, Error> {
    Ok(header(&Exchange::new()?.initiate(&format!("HTTP@{host}"))?))
}

fn header(token: &[u8]) -> String {
    format!("{SCHEME} {}", BASE64_STANDARD.encode(token))
}
