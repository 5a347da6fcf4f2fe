//! What a certificate makes its holder.

use std::fmt;

use rustls::pki_types::CertificateDer;

/// Only masters' certificates have this host name. Nodes ask for it, whatever address they dial.
pub(crate) const MASTER_NAME: &str = "master.howdah.invalid";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    Master,
    Worker,
    /// With the user's name.
    Client(String),
}

impl Role {
    /// As it stands among the certificate's alternative names.
    pub(crate) fn uri(&self) -> String {
        match self {
            Self::Master => "howdah:master".to_owned(),
            Self::Worker => "howdah:worker".to_owned(),
            Self::Client(user) => format!("howdah:client:{user}"),
        }
    }

    /// It does not check who signed the certificate.
    pub(crate) fn named_in(certificate: &CertificateDer<'_>) -> Option<Self> {
        let certificate = webpki::EndEntityCert::try_from(certificate).ok()?;
        match certificate.valid_uri_names().find_map(|uri| uri.strip_prefix("howdah:"))? {
            "master" => Some(Self::Master),
            "worker" => Some(Self::Worker),
            other => {
                other.strip_prefix("client:").filter(|user| !user.is_empty()).map(|user| Self::Client(user.into()))
            }
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master => out.write_str("a master"),
            Self::Worker => out.write_str("a worker"),
            Self::Client(user) => write!(out, "the user {user}"),
        }
    }
}
