//! Why a page cannot be shown, or an order was not carried out.

use axum::http::StatusCode;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use maud::html;
use tonic::{Code, Status};

use super::frame::{Pace, Page};
use super::link::Link;
use crate::rest::Failure;

#[derive(Debug)]
pub struct Trouble {
    pub status: StatusCode,
    pub message: String,
}

impl Trouble {
    pub fn unfit(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into() }
    }

    pub fn no_such(what: &str, name: &str) -> Self {
        Self { status: StatusCode::NOT_FOUND, message: format!("There is no {what} \"{}\".", excerpt(name)) }
    }

    pub fn is_passing(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    pub fn page(self) -> Page {
        let title = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::SERVICE_UNAVAILABLE => "The cluster is not answering",
            _ => "This cannot be shown",
        };
        let body = html! {
            h1 { (title) }
            pre.callout.tone-bad { (self.message) }
            @if self.is_passing() {
                p { "This page tries again by itself. " a href=(Link::view("cluster")) { "See the masters" } "." }
            }
        };
        // A denied page that asked again would fill the audit trail.
        let pace = if self.is_passing() { Pace::Live } else { Pace::Still };
        Page { status: self.status, ..Page::new(title, pace, body) }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        // Oozie says 401 for a denial, where a browser would ask for a password again.
        let status =
            if failure.status() == StatusCode::UNAUTHORIZED { StatusCode::FORBIDDEN } else { failure.status() };
        Self { status, message: failure.message() }
    }
}

impl From<Status> for Trouble {
    fn from(status: Status) -> Self {
        let is_absent = status.code() == Code::NotFound;
        let trouble = Self::from(Failure::from(status));
        Self { status: if is_absent { StatusCode::NOT_FOUND } else { trouble.status }, ..trouble }
    }
}

impl From<Diagnostics> for Trouble {
    fn from(problems: Diagnostics) -> Self {
        Self::unfit(problems.to_string())
    }
}

impl From<Diagnostic> for Trouble {
    fn from(problem: Diagnostic) -> Self {
        Self::unfit(problem.to_string())
    }
}
