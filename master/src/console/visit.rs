//! One request: who asks, in which time zone, and for what.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::Request;
use howdah_common::settings::Settings;
use howdah_engine::views::{Reading, ViewError};

use super::clock::Clock;
use super::link::Link;
use super::trouble::Trouble;
use super::{Server, Shown};
use crate::access::{Caller, Guard, cookie};
use crate::connections::Peer;
use crate::graph::Drawings;
use crate::rest::{Identity, Params};

/// The script sets it to the name of the browser's zone.
const ZONE_COOKIE: &str = "howdah.zone";

pub struct Visit {
    pub jobs: Guard,
    pub settings: Arc<Settings>,
    pub drawings: Arc<Drawings>,
    pub identity: Identity,
    /// Empty for an anonymous caller.
    pub user: String,
    pub clock: Clock,
    params: Params,
}

impl Visit {
    pub fn of(server: Server, request: &Request) -> Self {
        let params = Params::parse(request.uri().query().unwrap_or_default());
        let caller = request.extensions().get::<Caller>().cloned();
        Self {
            identity: Identity::of(caller.as_ref(), &params, request.headers()),
            jobs: server.jobs.for_caller(caller),
            settings: server.settings,
            drawings: server.drawings,
            user: String::new(),
            clock: Clock::new(cookie::named(request.headers(), ZONE_COOKIE)),
            params,
        }
    }

    /// As the REST API does.
    pub async fn admit(&mut self, peer: &Peer) -> Shown<()> {
        self.identity.check_allowed(&self.settings)?;
        self.user = self.identity.acting_user(&self.params, peer.address.ip(), &self.settings).await?;
        Ok(())
    }

    pub fn is_authenticated(&self) -> bool {
        matches!(self.identity, Identity::Proven(_))
    }

    /// `None` if it is blank, as a form sends a field that was left alone.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.params.filled(name).map(str::trim)
    }

    pub fn text(&self, name: &str) -> String {
        self.param(name).unwrap_or_default().to_owned()
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Shown<Option<N>> {
        Ok(self.params.number(name)?)
    }

    /// A parameter that names one of a few things.
    pub fn choice<T>(&self, name: &str, read: impl Fn(&str) -> Option<T>) -> Shown<Option<T>> {
        self.param(name).map(|text| read(text).ok_or_else(|| Trouble::no_such(name, text))).transpose()
    }

    /// To this very view.
    pub fn link(&self) -> Link {
        let given = self.params.pairs().iter().filter(|(_, value)| !value.is_empty());
        given.fold(Link::home(), |link, (name, value)| link.with(name, value))
    }

    /// See [`Guard::look`].
    pub async fn look<T: Send + 'static>(
        &self,
        job: Option<&str>,
        view: impl FnOnce(Reading) -> Result<T, ViewError> + Send + 'static,
    ) -> Shown<T> {
        Ok(self.jobs.look(job, view).await?)
    }
}
