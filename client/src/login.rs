//! How a client checks its masters, and proves who it is.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use howdah_proto::DO_AS;
use howdah_proto::api::Refusal;
use howdah_security::kerberos;
use howdah_security::tls::{Dialer, Identity};
use tonic::metadata::{AsciiMetadataValue, MetadataValue};
use tonic::service::{Interceptor, interceptor::InterceptedService};
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

use crate::Error;

/// For [`crate::Client::log_in`]. None of it is ever sent without TLS, which an address without a scheme gets as soon
/// as anything is set here.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Login {
    /// A PEM file of the authorities that vouch for the masters. Without one, those of the system count.
    pub authorities: Option<PathBuf>,
    /// Who calls.
    pub proof: Option<Proof>,
    /// For a proxy user: whom the calls are made for.
    pub act_as: Option<String>,
}

/// What shows who calls.
#[derive(Clone)]
#[non_exhaustive]
pub enum Proof {
    /// From [`crate::Client::issue_token`].
    Token(String),
    /// A user, and the password.
    Password(String, String),
    /// The PEM files of a user's certificate, and of its key.
    Certificate(PathBuf, PathBuf),
    /// The tickets of whoever runs this process.
    Kerberos,
}

pub(crate) type Link = InterceptedService<Channel, Signature>;

/// What is added to each call.
#[derive(Clone, Default)]
pub(crate) struct Signature {
    proof: Option<Proof>,
    act_as: Option<String>,
    host: String,
}

pub(crate) fn anonymous(channel: Channel) -> Link {
    InterceptedService::new(channel, Signature::default())
}

impl Login {
    /// With this proof.
    pub fn by(proof: Proof) -> Self {
        Self { proof: Some(proof), ..Self::default() }
    }

    /// Believes the authorities in this PEM file, and no others.
    pub fn trusting(self, authorities: impl Into<PathBuf>) -> Self {
        Self { authorities: Some(authorities.into()), ..self }
    }

    pub(crate) fn wants_tls(&self) -> bool {
        self.authorities.is_some() || self.proof.is_some() || self.act_as.is_some()
    }

    pub(crate) fn link(&self, endpoint: &Endpoint, host: &str, port: u16) -> Result<Link, Error> {
        let identity = match self.proof.clone() {
            Some(Proof::Certificate(certificate, key)) => Some(Identity { certificate, key }),
            _ => None,
        };
        let dialer = Dialer::for_user(self.authorities.clone(), identity).map_err(|it| Error::Invalid(refusal(it)))?;
        let signature = Signature { proof: self.proof.clone(), act_as: self.act_as.clone(), host: host.to_owned() };
        Ok(InterceptedService::new(dialer.channel(endpoint, &format!("{host}:{port}")), signature))
    }
}

impl Interceptor for Signature {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let refuse = |cause: String| refusal(cause).into_status(tonic::Code::Unauthenticated);
        let authorization = match &self.proof {
            Some(Proof::Token(token)) => Some(format!("Bearer {}", token.trim())),
            Some(Proof::Password(user, password)) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            Some(Proof::Kerberos) => Some(
                kerberos::negotiate(&self.host)
                    .map_err(|error| refuse(format!("no login was given, and Kerberos has none either: {error}")))?,
            ),
            Some(Proof::Certificate(..)) | None => None,
        };
        for (name, text) in [("authorization", &authorization), (DO_AS, &self.act_as)] {
            let Some(text) = text else { continue };
            let value = MetadataValue::try_from(text.as_bytes());
            let mut value: AsciiMetadataValue = value.map_err(|_| refuse(format!("{name} must be one line")))?;
            value.set_sensitive(true);
            request.metadata_mut().insert(name, value);
        }
        Ok(request)
    }
}

fn refusal(cause: impl ToString) -> Refusal {
    Refusal::new("E0500", cause.to_string())
}
