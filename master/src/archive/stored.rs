//! Reads and searches one archived log.

use std::time::Instant;

use bytes::Bytes;
use howdah_filesystems::Uri;
use howdah_proto::Search;
use howdah_proto::api::OutputMatches;
use howdah_proto::archive::{Details, Findings, Head, Inquiry, Part, inquiry};
use howdah_proto::model::OutputStream;
use prost::Message;

use super::format;
use super::shelf::{Result, Shelf};

/// A log that was found on a shelf, with its first part.
pub struct Stored<'a> {
    pub shelf: &'a Shelf,
    pub home: Uri,
    pub head: Head,
    pub first: Bytes,
}

impl Stored<'_> {
    /// As much of a stream, from `offset` on, as one file has.
    pub async fn read(&self, stream: OutputStream, offset: u64) -> Result<Part> {
        let (Self { shelf, home, head, first }, id) = (self, &self.head.attempt_id);
        let (start, end) = match stream {
            OutputStream::Stderr => (0, head.stderr_bytes),
            _ => (head.stderr_bytes, head.bytes()),
        };
        let position = start.saturating_add(offset);
        if position >= end {
            return Ok(Part { data: Bytes::new(), complete: true });
        }
        let part = format::part_at(position);
        let content =
            if part == 0 { Some(first.clone()) } else { shelf.part(home, id, part).await?.map(|(_, content)| content) };
        let base = format::start_of(part);
        let stop = end.min(format::start_of(part + 1));
        let content = content.filter(|content| content.len() as u64 >= stop - base);
        let content = content.ok_or_else(|| format!("{home} lacks part {part} of {id}"))?;
        Ok(Part { data: content.slice((position - base) as usize..(stop - base) as usize), complete: stop == end })
    }

    pub async fn answer(&self, inquiry: &Inquiry) -> Result<Findings> {
        let Head { attempt_id, stdout_bytes, stderr_bytes, details, .. } = self.head.clone();
        let mut findings = Findings { stdout_bytes, stderr_bytes, ..Findings::default() };
        match &inquiry.search {
            Some(sought) => findings.matches = Some(self.search(sought, findings.bytes_of(sought.stream())).await?),
            None => {
                let damaged = |_| format!("the details of {attempt_id} in {} are damaged", self.home);
                findings.details = Some(Details::decode(details).map_err(damaged)?);
            }
        }
        Ok(findings)
    }

    async fn search(&self, sought: &inquiry::Search, total_bytes: u64) -> Result<OutputMatches> {
        let (mut search, start) = (Search::new(&sought.text, sought.offset, total_bytes)?, Instant::now());
        while let Some(offset) = search.wants(start.elapsed()) {
            let part = self.read(sought.stream(), offset).await?;
            // On the runtime's own threads, a few searches at once would delay Raft's heartbeats.
            let scan = tokio::task::spawn_blocking(move || {
                search.push(&part.data);
                search
            });
            search = scan.await.map_err(|error| error.to_string())?;
        }
        Ok(search.finish())
    }
}
