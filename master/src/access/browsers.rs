//! Keeps a web page from using its visitor's browser to call a master.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::{Version, header};
use howdah_common::diagnostic::excerpt;
use howdah_common::hosts;
use howdah_security::tls::host_of;

use crate::Options;

const HOSTS_SETTING: &str = "howdah.http.hosts";

/// The names by which a master on loopback may be called.
pub struct Names(Vec<String>);

impl Names {
    pub fn of(options: &Options) -> Self {
        let machine = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let given =
            options.peers.values().map(|peer| host_of(peer)).chain(options.settings.site.get_list(HOSTS_SETTING));
        Self(given.chain(["localhost", "*.localhost", &machine]).map(str::to_owned).collect())
    }

    /// A page whose own name has been pointed at 127.0.0.1 counts as the same origin, and only that name gives it away.
    pub fn check(&self, request: &Request) -> Result<(), String> {
        let Some(host) = authority(request).map(host_of) else { return Ok(()) };
        // No browser speaks HTTP/2 without TLS, and gRPC's clients put anything here.
        let passes = request.version() == Version::HTTP_2 || host.parse::<IpAddr>().is_ok();
        if passes || hosts::is_listed(self.0.iter().map(String::as_str), host) {
            return Ok(());
        }
        Err(format!("this server is not called {}; use localhost, or list the name in {HOSTS_SETTING}", excerpt(host)))
    }
}

/// A browser names the page behind every request that may change something.
pub fn check_origin(request: &Request) -> Result<(), String> {
    let Some(origin) = request.headers().get(header::ORIGIN) else { return Ok(()) };
    let page = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    match page.zip(authority(request)) {
        Some(((_, page), own)) if page.eq_ignore_ascii_case(own) => Ok(()),
        _ => Err("a web page of another site may not call this server".to_owned()),
    }
}

fn authority(request: &Request) -> Option<&str> {
    let header = request.headers().get(header::HOST).map(|host| host.to_str().unwrap_or_default());
    header.or(request.uri().authority().map(|authority| authority.as_str()))
}
