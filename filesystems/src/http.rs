//! The HTTP client of WebHDFS and the object stores.

use std::{net::Ipv4Addr, time::Duration};

use crate::{Error, ErrorKind, Result, Uri};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// A client for `url`. A name that ends in `.localhost` is this machine (RFC 6761), which not every resolver knows.
pub(crate) fn client(root: &Uri, url: &str) -> Result<reqwest::ClientBuilder> {
    let url = reqwest::Url::parse(url)
        .map_err(|error| Error::new(ErrorKind::Invalid, root, format_args!("its endpoint is no URL: {error}")))?;
    let builder = reqwest::Client::builder().connect_timeout(CONNECT_LIMIT).read_timeout(SILENCE_LIMIT).http1_only();
    Ok(match url.host_str().filter(|host| host.ends_with(".localhost")) {
        Some(host) => builder.resolve(host, (Ipv4Addr::LOCALHOST, 0).into()).no_proxy(),
        None => builder,
    })
}

/// The innermost cause. The outer ones quote the URL, whose query may hold a signature.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

pub(crate) fn unreachable(path: &Uri) -> impl Fn(reqwest::Error) -> Error {
    move |error| Error::new(ErrorKind::Unreachable, path, root_cause(&error.without_url()))
}
