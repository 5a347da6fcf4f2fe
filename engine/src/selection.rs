//! The names with which an operator chooses stranded attempts, or the items of a hold.

use std::collections::BTreeSet;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_proto::api::administer_request::Selection;

use crate::messages::{Rejection, RejectionKind};

/// Keeps one request's turn small. The client asks again for the rest.
pub const MAX_SUBJECTS_PER_REQUEST: usize = 1000;
const MAX_NAMES: usize = 1000;

pub fn names(selection: &Selection) -> Result<BTreeSet<&str>, Rejection> {
    let refuse = |code, message: &str, remedy| Err(Rejection::invalid(code, message).advising(remedy));
    match (selection.all, selection.names.len()) {
        (false, 0) => refuse(Code::E0305, "the request names nothing", "give names, or choose all"),
        (true, 1..) => refuse(Code::E0303, "the request has names, and chooses all", "do one or the other"),
        (_, 0..=MAX_NAMES) => Ok(selection.names.iter().map(String::as_str).collect()),
        _ => refuse(Code::E0303, &format!("the request has over {MAX_NAMES} names"), "give them in several requests"),
    }
}

/// Refuses the whole request if a name stands for nothing. `lack` is such as "no stranded attempt".
pub fn check_known(
    selection: &Selection,
    is_known: impl Fn(&str) -> bool,
    lack: &str,
    remedy: &'static str,
) -> Result<(), Rejection> {
    let unknown = selection.names.iter().filter(|name| !selection.is_sequel && !is_known(name));
    let problem = |name: &String| Diagnostic::error(Code::E0303, format!("\"{}\" names {lack}", excerpt(name)));
    Diagnostics::check(unknown.map(|name| problem(name).with_remedy(remedy)))
        .map_err(|problems| Rejection { kind: RejectionKind::NotFound, problems })
}
