//! Answers a master's inquiry from an attempt's files: how long its output is, what it ran, and where a text is.

use std::{
    borrow::Borrow,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::Path,
    time::Instant,
};

use howdah_proto::{
    Search,
    api::OutputMatches,
    archive::{Details, Findings, Inquiry, inquiry},
    model::OutputStream,
    worker::OutputAnswer,
};

use prost::Message;

use super::Agent;
use crate::{layout::Key, program::children};

/// Small enough to be searched within the processor's cache.
const READ_BYTES: usize = 256 << 10;

/// It blocks.
pub(super) fn answer(agent: &Agent, inquiry: &Inquiry) -> io::Result<OutputAnswer> {
    let (layout, key) = (&agent.layout, Key::of(&inquiry.attempt_id));
    // Looked at before the files, or lengths that lack the last words would be given as final.
    let has_ended = agent.attempts.progress(&key).map(|progress| *progress.borrow());
    let [stdout, stderr] = [OutputStream::Stdout, OutputStream::Stderr].map(|stream| layout.output(&key, stream));
    let (stdout_bytes, stderr_bytes) = (length(&stdout)?, length(&stderr)?);
    let mut findings = Findings { stdout_bytes, stderr_bytes, ..Findings::default() };
    match &inquiry.search {
        Some(sought) => {
            let total_bytes = findings.bytes_of(sought.stream());
            findings.matches = Some(search(&layout.output(&key, sought.stream()), sought, total_bytes)?);
        }
        None => {
            // Before the file, which has them by the time that the work folder goes.
            let so_far = children::ids(&layout.work_folder(&key));
            findings.details.insert(Details::decode(&*agent.unarchived.details(&key)?)?).child_ids.extend(so_far);
        }
    }
    // Looked at last, so that files which were cleaned away meanwhile are not taken to be empty.
    let is_held = agent.attempts.holds(key.borrow()) || agent.unarchived.holds(key.borrow());
    if !is_held && !stdout.exists() && !stderr.exists() && !layout.details(&key).exists() {
        return Ok(OutputAnswer { unknown: true, ..OutputAnswer::default() });
    }
    Ok(OutputAnswer { findings: Some(findings), complete: has_ended != Some(false), ..OutputAnswer::default() })
}

fn length(file: &Path) -> io::Result<u64> {
    match fs::metadata(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        found => found.map(|found| found.len()),
    }
}

fn search(file: &Path, sought: &inquiry::Search, total_bytes: u64) -> io::Result<OutputMatches> {
    let mut search = Search::new(&sought.text, sought.offset, total_bytes).map_err(io::Error::other)?;
    if total_bytes > 0 {
        let (file, start, mut buffer) = (File::open(file)?, Instant::now(), vec![0; READ_BYTES]);
        while let Some(offset) = search.wants(start.elapsed()) {
            match file.read_at(&mut buffer, offset)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => search.push(&buffer[..count]),
            }
        }
    }
    Ok(search.finish())
}
