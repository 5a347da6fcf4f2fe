//! An attempt's stdout or stderr: a window of it, a search through it, or all of it as a file.

use std::ops::Range;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use howdah_common::secrets::Secrets;
use howdah_engine::views::Reading;
use howdah_proto::api::{self, jobs_server::Jobs};
use howdah_proto::model::OutputStream;
use maud::{Markup, html};
use tonic::Request;

use super::link::Link;
use super::trouble::Trouble;
use super::{Shown, Visit, marks};

const WINDOW_BYTES: u64 = 64 << 10;
/// Of what comes before a line that a search found.
const CONTEXT_BYTES: u64 = 512;

struct Viewer<'a> {
    visit: &'a Visit,
    attempt: &'a str,
    stream: OutputStream,
    total_bytes: u64,
    secrets: Secrets,
    /// To the end of this stream.
    here: Link,
}

fn stream_named(name: &str) -> Shown<OutputStream> {
    match name {
        "stdout" => Ok(OutputStream::Stdout),
        "stderr" => Ok(OutputStream::Stderr),
        other => Err(Trouble::no_such("stream", other)),
    }
}

pub async fn viewer(
    visit: &Visit,
    attempt: &str,
    detail: &api::AttemptDetail,
    name: &str,
    node: &Link,
) -> Shown<Markup> {
    let (stream, job) = (stream_named(name)?, Reading::job_of_attempt(attempt).to_owned());
    let secrets = visit.look(Some(&job.clone()), move |records| Ok(records.secrets(&job)?)).await?;
    let total_bytes = if stream == OutputStream::Stdout { detail.stdout_bytes } else { detail.stderr_bytes };
    let viewer = Viewer { visit, attempt, stream, total_bytes, secrets, here: node.with("stream", name) };
    let shown = match (visit.param("find"), visit.number("at")?) {
        _ if total_bytes == 0 && detail.has_ended => html! { p.empty { "There is nothing on " (name) "." } },
        (Some(text), None) => viewer.matches(text).await?,
        (_, at) => viewer.window(at, !detail.has_ended).await?,
    };
    Ok(html! {
        div.toolbar {
            form.inline role="search" aria-label="This log" action="#node" {
                (viewer.here.hidden_fields())
                input type="search" name="find" value=(visit.text("find")) aria-label="Search this log"
                    placeholder="Search this log" required;
                button { "Search" }
            }
            a.button href=(file(attempt, name)) { "Download (" (size(total_bytes)) ")" }
        }
        (shown)
    })
}

impl Viewer<'_> {
    /// Without `at` it shows the end. Its start then moves in steps, so that most refreshes only add lines.
    async fn window(&self, at: Option<u64>, is_growing: bool) -> Shown<Markup> {
        let step = WINDOW_BYTES / 2;
        let start = at.unwrap_or(self.total_bytes.saturating_sub(step) / step * step).min(self.total_bytes);
        // With the byte before it, a start that is a line's own can be told from one within a line.
        let offset = start.saturating_sub(1);
        let (user, attempt_id, stream) = (self.visit.user.clone(), self.attempt.to_owned(), self.stream.into());
        let limit = start - offset + WINDOW_BYTES;
        let request = api::ReadOutputRequest { user, attempt_id, stream, offset, limit, follow: false };
        let chunks = self.visit.jobs.read_output(Request::new(request)).await?.into_inner();
        let bytes = chunks.map_ok(|chunk| Vec::from(chunk.data)).try_concat().await?;
        let kept = whole_lines(&bytes, start > 0, offset + (bytes.len() as u64) < self.total_bytes);
        let (first, end) = (offset + kept.start as u64, offset + kept.end as u64);

        let (find, text) = (self.visit.text("find"), String::from_utf8_lossy(&bytes[kept]));
        let place = |at: u64| self.here.with("find", &find).with("at", at);
        let links = [
            ("All matches", (!find.is_empty()).then(|| self.here.with("find", &find))),
            ("Start", (first > 0).then(|| place(0))),
            ("Earlier", (first > 0).then(|| place(first.saturating_sub(WINDOW_BYTES)))),
            ("Later", (end < self.total_bytes).then(|| place(end))),
            (if is_growing { "Follow" } else { "End" }, at.map(|_| self.here.clone())),
        ];
        let summary = html! {
            @if at.is_none() && is_growing { "Following. Scroll up to pause. " }
            @if first > 0 || end < self.total_bytes { "Bytes " (marks::grouped(first)) " to " (marks::grouped(end)) }
        };
        Ok(html! {
            pre #log .listing.log role="group" aria-label="Log" tabindex="0" data-follows[at.is_none()] {
                (highlighted(&self.secrets.text(&text), &find))
            }
            (marks::pager(summary, links))
        })
    }

    async fn matches(&self, text: &str) -> Shown<Markup> {
        let (user, attempt_id, stream) = (self.visit.user.clone(), self.attempt.to_owned(), self.stream.into());
        let offset = self.visit.number("from")?.unwrap_or(0);
        let request = api::SearchOutputRequest { user, attempt_id, stream, text: text.to_owned(), offset };
        let found = self.visit.jobs.search_output(Request::new(request)).await?.into_inner();
        let search = self.here.with("find", text);
        let onward = (found.next_offset < found.total_bytes).then(|| search.with("from", found.next_offset));
        let summary = html! {
            (marks::counted(found.matches.len(), "matching line"))
            @if offset > 0 || onward.is_some() { " from " (size(offset)) " to " (size(found.next_offset)) }
        };
        // The script goes on through a long log by itself, until it has something to show.
        let seeks = onward.as_ref().filter(|_| found.matches.is_empty());
        Ok(html! {
            div #matches data-goes-on=[seeks] {
                @if !found.matches.is_empty() {
                    ol.listing.matches {
                        @for it in &found.matches {
                            li { a href=(search.with("at", it.offset.saturating_sub(CONTEXT_BYTES))) {
                                (highlighted(&self.secrets.text(&it.line), text))
                            } }
                        }
                    }
                }
                (marks::pager(summary, [("Search on", onward.clone()), ("Back to the log", Some(self.here.clone()))]))
            }
        })
    }
}

/// Leaves out a line that either edge cuts, unless that would leave nothing. A cut secret would not be recognised.
fn whole_lines(bytes: &[u8], has_lead: bool, has_more: bool) -> Range<usize> {
    let is_break = |byte: &u8| *byte == b'\n';
    let after_first = bytes.iter().position(is_break).map(|place| place + 1).filter(|place| *place < bytes.len());
    let start = if has_lead { after_first.unwrap_or(bytes.len().min(1)) } else { 0 };
    let after_last = bytes.iter().rposition(is_break).map(|place| place + 1).filter(|end| has_more && *end > start);
    start..after_last.unwrap_or(bytes.len())
}

fn highlighted(text: &str, sought: &str) -> Markup {
    let (lowered, sought, mut done) = (text.to_ascii_lowercase(), sought.to_ascii_lowercase(), 0);
    let places = lowered.match_indices(&sought).take_while(|_| !sought.is_empty());
    let pieces: Vec<_> =
        places.map(|(at, _)| (&text[std::mem::replace(&mut done, at + sought.len())..at], &text[at..done])).collect();
    html! { @for (before, found) in pieces { (before) mark { (found) } } (&text[done..]) }
}

fn size(bytes: u64) -> String {
    match [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")].into_iter().find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => marks::counted(bytes, "byte"),
    }
}

pub fn file(attempt: &str, stream: &str) -> Link {
    Link::home().with("download", attempt).with("stream", stream)
}

pub async fn download(visit: &Visit, attempt: &str) -> Shown<Response> {
    let name = visit.param("stream").unwrap_or("stdout");
    let (user, attempt_id, stream) = (visit.user.clone(), attempt.to_owned(), stream_named(name)?.into());
    let request = api::ReadOutputRequest { user, attempt_id, stream, ..Default::default() };
    let mut chunks = visit.jobs.read_output(Request::new(request)).await?.into_inner().map_ok(|chunk| chunk.data);
    // Once the headers have gone, a fault could only cut the file short, and not say why.
    let first = chunks.try_next().await?;
    let body = Body::from_stream(futures::StreamExt::chain(futures::stream::iter(first.map(Ok)), chunks));
    let file: String = attempt.chars().filter(|it| it.is_ascii_alphanumeric() || "-_.".contains(*it)).collect();
    let disposition = format!("attachment; filename=\"{file}.{name}.log\"");
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)], body)
        .into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_has_whole_lines_where_it_can() {
        let kept = |text: &'static str, has_lead, has_more| &text[whole_lines(text.as_bytes(), has_lead, has_more)];
        assert_eq!(kept("ne\ntwo\nthr", true, true), "two\n");
        assert_eq!(kept("\ntwo\nthr", true, false), "two\nthr");
        assert_eq!(kept("one\ntw", false, true), "one\n");
        assert_eq!(kept("one long line", true, true), "ne long line");
        assert_eq!([kept("", true, true), kept("\n", true, false)], ["", ""]);
    }

    #[test]
    fn matches_are_marked_and_the_rest_stays_text() {
        assert_eq!(highlighted("<B>é<b>", "<b").0, "<mark>&lt;B</mark>&gt;é<mark>&lt;b</mark>&gt;");
        assert_eq!(highlighted("a<", "").0, "a&lt;");
    }
}
