//! The stylesheet, the script and the icon, which are part of the binary.

use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::Shown;
use super::link::Link;
use super::trouble::Trouble;

const ASSETS: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// It names the content, so that an upgrade is never shown with the old release's styles.
pub fn link(name: &str) -> Link {
    let content = ASSETS.iter().find(|asset| asset.0 == name).map_or("", |asset| asset.2);
    Link::home().with("asset", name).with("v", format!("{:x}", crc32fast::hash(content.as_bytes())))
}

pub fn serve(name: &str) -> Shown<Response> {
    let (_, media_type, content) =
        ASSETS.into_iter().find(|asset| asset.0 == name).ok_or_else(|| Trouble::no_such("asset", name))?;
    // Not for ever: during a rolling upgrade, an old master may answer for a new one's link.
    Ok(([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "private, max-age=3600")], content)
        .into_response())
}
