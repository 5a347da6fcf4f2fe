//! Errors as Oozie's clients read them: from two headers, and from a JSON body.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_proto::api::Refusal;
use serde_json::json;
use tonic::Status;

/// Proxies commonly refuse a reply whose headers pass 4 KiB. The body has the whole message.
const MAX_HEADER_BYTES: usize = 2000;

#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    refusal: Refusal,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self::refused(Refusal::new(code.as_str(), message))
    }

    pub fn bad_value(name: &str, value: &str, allowed: &str) -> Self {
        Self::new(Code::E0303, format!("`{name}` cannot be \"{}\"; Howdah takes {allowed}", excerpt(value)))
    }

    pub fn no_jms() -> Self {
        Self::new(Code::E1601, format!("Howdah sends no JMS messages; {}", Code::E1601.remedy()))
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// For where Oozie's code for one fault depends on the call.
    pub fn recode(mut self, from: Code, to: Code) -> Self {
        if self.refusal.code == from.as_str() {
            self.refusal = Refusal::new(to.as_str(), self.text());
        }
        self
    }

    /// Takes a job, node or slot that does not exist for `None`.
    pub fn allow_absent<T>(outcome: Result<T, Self>) -> Result<Option<T>, Self> {
        match outcome {
            Err(failure) if matches!(Code::parse(&failure.refusal.code), Some(Code::E0604 | Code::E0605)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn refused(refusal: Refusal) -> Self {
        use Code::{E0002, E0500, E0503, E0504, E0505, E0506, E0507, E0508, E0509, E1400};
        let status = match Code::parse(&refusal.code) {
            Some(E0500 | E0503 | E0504 | E0505 | E0506 | E0507 | E0508 | E0509 | E1400) => StatusCode::UNAUTHORIZED,
            Some(E0002) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, refusal }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// With its code in front.
    pub fn message(&self) -> String {
        format!("{}: {}", self.refusal.code, self.text())
    }

    /// The message, without the code that it may start with.
    fn text(&self) -> &str {
        let Refusal { code, message, .. } = &self.refusal;
        message.strip_prefix(code).map_or(message, |rest| rest.trim_start_matches([':', ' ']))
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::new(problem.code, problem.to_string())
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        use tonic::Code::{Cancelled, DeadlineExceeded, ResourceExhausted, Unavailable};
        let Some(refusal) = Refusal::of(&status) else {
            let passing = matches!(status.code(), Unavailable | ResourceExhausted | DeadlineExceeded | Cancelled);
            let http = if passing { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::INTERNAL_SERVER_ERROR };
            return Self { status: http, refusal: Refusal::new(Code::E0307.as_str(), status.message()) };
        };
        match status.code() {
            Unavailable | ResourceExhausted => Self { status: StatusCode::SERVICE_UNAVAILABLE, refusal },
            _ => Self::refused(refusal),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let message = self.message();
        let body = json!({ "errorMessage": message, "httpStatusCode": self.status.as_u16() });
        let mut response = (self.status, super::json::reply(&body)).into_response();
        let headers = response.headers_mut();
        for (name, text) in [("oozie-error-code", &self.refusal.code), ("oozie-error-message", &message)] {
            if let Ok(value) = HeaderValue::try_from(header_text(text)) {
                headers.insert(name, value);
            }
        }
        if self.refusal.retry_after_ms > 0 {
            headers.insert(header::RETRY_AFTER, self.refusal.retry_after_ms.div_ceil(1000).into());
        }
        response
    }
}

/// One line of ASCII: a line break would start a header of the user's making, and clients disagree on other bytes.
fn header_text(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        match character {
            _ if safe.len() >= MAX_HEADER_BYTES => return safe + "...",
            '\n' => safe.push_str(" | "),
            ' '..='~' => safe.push(character),
            _ => safe.extend(character.escape_default()),
        }
    }
    safe
}
