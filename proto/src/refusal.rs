//! How a [`Refusal`] travels inside a gRPC status.

use prost::Message;
use tonic::{Code, Status};

use crate::api::Refusal;

/// A status travels in HTTP/2 headers, which many peers cap at 8 KiB.
const MAX_REFUSAL_BYTES: usize = 4000;
const MAX_SUMMARY_BYTES: usize = 500;

impl Refusal {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), retry_after_ms: 0 }
    }

    /// A status whose message is the first problem, and whose details are as many of them as fit.
    pub fn into_status(mut self, code: Code) -> Status {
        if self.message.len() > MAX_REFUSAL_BYTES {
            let fits = self.message.floor_char_boundary(MAX_REFUSAL_BYTES);
            let end = self.message[..fits].rfind('\n').unwrap_or(fits);
            self.message.truncate(end);
            self.message.push_str("\n(more problems follow; `howdah check` lists them all)");
        }
        let first = self.message.lines().next().unwrap_or_default();
        let summary = first[..first.floor_char_boundary(MAX_SUMMARY_BYTES)].to_owned();
        Status::with_details(code, summary, self.encode_to_vec().into())
    }

    /// The refusal in `status`. A failure of the transport has none.
    pub fn of(status: &Status) -> Option<Self> {
        Self::decode(status.details()).ok().filter(|refusal| !refusal.code.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_refusal_is_cut_between_lines() {
        let status = Refusal::new("E0701", "é is wrong\n".repeat(1000)).into_status(Code::InvalidArgument);
        let refusal = Refusal::of(&status).unwrap();
        assert_eq!((refusal.code.as_str(), status.message()), ("E0701", "é is wrong"));
        assert!(refusal.message.ends_with("é is wrong\n(more problems follow; `howdah check` lists them all)"));
        assert_eq!(Refusal::of(&Status::unavailable("no route")), None);
    }
}
