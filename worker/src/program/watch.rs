//! Reads a program's output on its way to the log: for Hadoop jobs, for the cause of a failure, and for secrets.

use std::{collections::HashSet, path::Path, sync::LazyLock};

use aho_corasick::AhoCorasick;
use howdah_proto::model::OutputStream;

use super::{
    capture::Capture,
    cause::{self, Cause},
    children::{self, MAX_CHILDREN},
    secrets::Secrets,
};
use crate::launcher::output::Output;

/// A longer line is read in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
/// What the far end of an `ssh` action says, on stderr.
pub(crate) const REMOTE_START: &str = "howdah: started as process ";
pub(crate) const REMOTE_END: &str = "howdah: ended with status ";

/// Most output has none of these, and is then not taken apart into lines.
static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::new(cause::MARKS.iter().chain(&children::MARKS).chain(&[REMOTE_START, REMOTE_END])).ok()
});

pub(crate) struct Watch<'a> {
    output: &'a Output<'a>,
    work_folder: &'a Path,
    secrets: &'a Secrets,
    /// Of stdout and of stderr, up to their next line break.
    partial: [Vec<u8>; 2],
    children: HashSet<String>,
    pub found: Found,
}

pub(crate) struct Found {
    pub capture: Capture,
    pub cause: Cause,
    pub started_remotely: bool,
    pub remote_status: Option<i32>,
}

impl<'a> Watch<'a> {
    pub fn new(output: &'a Output<'a>, work_folder: &'a Path, secrets: &'a Secrets, capture: Capture) -> Self {
        let found = Found { capture, cause: Cause::default(), started_remotely: false, remote_status: None };
        Self { output, work_folder, secrets, partial: Default::default(), children: HashSet::new(), found }
    }

    pub fn take(&mut self, stream: OutputStream, bytes: &[u8]) {
        let index = usize::from(stream == OutputStream::Stderr);
        if stream == OutputStream::Stdout {
            self.found.capture.push(bytes);
        }
        // A secret may be split between two reads, so with secrets only whole lines are written.
        if self.secrets.is_empty() {
            self.output.write(stream, bytes);
        }
        self.partial[index].extend(bytes);
        let pending = &mut self.partial[index];
        let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let count = if pending.len() - whole > MAX_LINE_BYTES { pending.len() } else { whole };
        let mut pending = std::mem::take(pending);
        self.lines(stream, &pending[..count]);
        pending.drain(..count);
        self.partial[index] = pending;
    }

    pub fn finish(mut self) -> Found {
        let [stdout, stderr] = std::mem::take(&mut self.partial);
        self.lines(OutputStream::Stdout, &stdout);
        self.lines(OutputStream::Stderr, &stderr);
        self.found
    }

    fn lines(&mut self, stream: OutputStream, bytes: &[u8]) {
        let is_plain = || self.found.cause.is_at_rest() && MARKS.as_ref().is_some_and(|marks| !marks.is_match(bytes));
        if bytes.is_empty() || (self.secrets.is_empty() && is_plain()) {
            return;
        }
        let mut text = String::from_utf8_lossy(bytes);
        if !self.secrets.is_empty() {
            text = self.secrets.mask(&text).into();
            self.output.write(stream, text.as_bytes());
        }
        for line in text.lines() {
            self.found.cause.read(line);
            self.found.started_remotely |= line.contains(REMOTE_START);
            if let Some((_, status)) = line.split_once(REMOTE_END) {
                self.found.remote_status = status.trim().parse().ok();
            }
            if let Some(id) = children::in_line(line).filter(|_| self.children.len() < 2 * MAX_CHILDREN)
                && self.children.insert(id.clone())
                && children::record(self.work_folder, &id).is_ok()
            {
                self.output.announce_children();
            }
        }
    }
}
