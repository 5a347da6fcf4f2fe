//! Finds a text in an attempt's output, which workers and masters both hold, in bounded time and memory.

use std::time::Duration;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use crate::api::{Match, OutputMatches};

const MAX_TEXT_BYTES: usize = 256;
const MAX_MATCHES: usize = 100;
/// Of a line. It has room for the longest text.
const MAX_SHOWN_BYTES: usize = 512;
const MAX_SCANNED_BYTES: u64 = 256 << 20;
/// For a slow disk or a remote archive, where those bytes would take seconds.
const TIME_LIMIT: Duration = Duration::from_millis(100);
/// A longer line is searched in pieces, since output need have no line break at all.
const MAX_HELD_BYTES: usize = 1 << 20;

/// One call's search. It is given the stream's bytes in order, from the offset that it starts at.
pub struct Search {
    finder: Finder<'static>,
    start: u64,
    total_bytes: u64,
    /// What has been given and not searched yet, which starts at `next_offset`.
    held: Vec<u8>,
    lowered: Vec<u8>,
    next_offset: u64,
    /// Of the line that `held` starts in.
    line_start: u64,
    matches: Vec<Match>,
}

impl Search {
    /// Says what is wrong with a text, if anything is.
    pub fn check(text: &str) -> Result<(), String> {
        if text.is_empty() || text.len() > MAX_TEXT_BYTES || text.contains('\n') {
            return Err(format!("the text to find must have 1 to {MAX_TEXT_BYTES} bytes, and no line break"));
        }
        Ok(())
    }

    pub fn new(text: &str, offset: u64, total_bytes: u64) -> Result<Self, String> {
        Self::check(text)?;
        let (finder, start) = (Finder::new(&text.to_ascii_lowercase()).into_owned(), offset.min(total_bytes));
        let (held, lowered, matches) = Default::default();
        Ok(Self { finder, start, total_bytes, held, lowered, next_offset: start, line_start: start, matches })
    }

    /// Where the next bytes must come from. `None` once the search is over.
    pub fn wants(&self, elapsed: Duration) -> Option<u64> {
        let scanned = self.next_offset - self.start;
        // A call that gave up before it had moved on would be repeated for ever.
        let is_spent = scanned >= MAX_SCANNED_BYTES || (scanned > 0 && elapsed >= TIME_LIMIT);
        let may_go_on = !is_spent && self.matches.len() < MAX_MATCHES;
        Some(self.given_end()).filter(|end| may_go_on && *end < self.total_bytes)
    }

    fn given_end(&self) -> u64 {
        self.next_offset + self.held.len() as u64
    }

    /// What a running attempt has printed beyond `total_bytes` is left out.
    pub fn push(&mut self, data: &[u8]) {
        let room = usize::try_from(self.total_bytes - self.given_end()).unwrap_or(usize::MAX);
        self.held.extend_from_slice(&data[..data.len().min(room)]);
        let (length, is_last) = (self.held.len(), self.given_end() == self.total_bytes);
        let (searched, passed) = match memrchr(b'\n', &self.held) {
            _ if is_last => (length, length),
            Some(last) => (last + 1, last + 1),
            // The end stays, since a match may start in it.
            None if length > MAX_HELD_BYTES => (length, length + 1 - self.finder.needle().len()),
            None => return,
        };
        let passed = self.scan(searched).unwrap_or(passed);
        if let Some(last) = memrchr(b'\n', &self.held[..passed]) {
            self.line_start = self.next_offset + last as u64 + 1;
        }
        self.held.drain(..passed);
        self.next_offset += passed as u64;
    }

    /// Searches so many of the held bytes. If it has all its matches before their end, it gives how many it took.
    fn scan(&mut self, length: usize) -> Option<usize> {
        self.lowered.clear();
        self.lowered.extend(self.held[..length].iter().map(u8::to_ascii_lowercase));
        let (bytes, mut from) = (&self.held[..length], 0);
        while let Some(at) = self.finder.find(&self.lowered[from..]).map(|at| from + at) {
            let first = memrchr(b'\n', &bytes[..at]).map(|before| before + 1);
            let end = memchr(b'\n', &bytes[at..]).map_or(length, |rest| at + rest);
            let offset = first.map_or(self.line_start, |first| self.next_offset + first as u64);
            if self.matches.last().is_none_or(|last| last.offset != offset) {
                let first = first.unwrap_or(0);
                let line = around(&bytes[first..end], at - first + self.finder.needle().len() / 2);
                self.matches.push(Match { offset, line });
            }
            from = length.min(end + 1);
            if self.matches.len() >= MAX_MATCHES {
                return Some(from);
            }
        }
        None
    }

    pub fn finish(self) -> OutputMatches {
        OutputMatches { matches: self.matches, next_offset: self.next_offset, total_bytes: self.total_bytes }
    }
}

/// As much of a line as is shown, without the halves of characters that cutting it leaves.
fn around(line: &[u8], middle: usize) -> String {
    let first = middle.saturating_sub(MAX_SHOWN_BYTES / 2).min(line.len().saturating_sub(MAX_SHOWN_BYTES));
    let end = line.len().min(first + MAX_SHOWN_BYTES);
    let text = String::from_utf8_lossy(&line[first..end]);
    let text = if first > 0 { text.trim_start_matches(char::REPLACEMENT_CHARACTER) } else { &text };
    text.trim_end_matches(if end < line.len() { char::REPLACEMENT_CHARACTER } else { '\r' }).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One call, in which each read gives `piece` bytes.
    fn call(output: &[u8], text: &str, offset: u64, piece: usize, elapsed: Duration) -> OutputMatches {
        let mut search = Search::new(text, offset, output.len() as u64).unwrap();
        while let Some(offset) = search.wants(elapsed) {
            search.push(&output[offset as usize..output.len().min(offset as usize + piece)]);
        }
        search.finish()
    }

    fn all(output: &[u8], text: &str, piece: usize, elapsed: Duration) -> Vec<(u64, String)> {
        let (mut found, mut offset) = (Vec::new(), 0);
        while offset < output.len() as u64 {
            let reply = call(output, text, offset, piece, elapsed);
            assert!(reply.next_offset > offset && reply.matches.len() <= MAX_MATCHES);
            found.extend(reply.matches.into_iter().map(|it| (it.offset, it.line)));
            offset = reply.next_offset;
        }
        found
    }

    #[test]
    fn each_line_is_found_once_however_the_reads_and_calls_fall() {
        let output = b"Error error\r\n\nfine\nan ERROR \xff\nerr\nor\nlast error";
        let expected = [(0, "Error error"), (19, "an ERROR \u{fffd}"), (37, "last error")];
        for piece in 1..=output.len() {
            for elapsed in [Duration::ZERO, TIME_LIMIT] {
                assert_eq!(all(output, "eRRor", piece, elapsed), expected.map(|(at, line)| (at, line.to_owned())));
            }
        }
        assert_eq!(call(output, "error", u64::MAX, 1, Duration::ZERO).next_offset, output.len() as u64);
    }

    #[test]
    fn a_call_ends_at_its_limits_and_the_next_goes_on() {
        let output = "a\n".repeat(250);
        let first = call(output.as_bytes(), "a", 0, 1000, Duration::ZERO);
        assert_eq!((first.matches.len(), first.next_offset, first.total_bytes), (MAX_MATCHES, 200, 500));
        assert!(all(output.as_bytes(), "a", 1000, Duration::ZERO).iter().map(|it| it.0).eq((0..500).step_by(2)));
        assert_eq!(call(output.as_bytes(), "b", 0, 10, TIME_LIMIT).next_offset, 10);
    }

    #[test]
    fn a_long_line_is_searched_across_its_pieces_and_cut_around_the_match() {
        let half = "é".repeat(MAX_HELD_BYTES / 2);
        let output = format!("one\n{half}needles{half}{half}needles\nneedles");
        for piece in [MAX_HELD_BYTES / 16, MAX_HELD_BYTES + 7] {
            let found = all(output.as_bytes(), "NEEDLES", piece, Duration::ZERO);
            let [(4, long), (_, last)] = &found[..] else { panic!("{found:?}") };
            assert!(long.len() <= MAX_SHOWN_BYTES && long.trim_matches('é') == "needles", "{long}");
            assert_eq!(last, "needles");
        }
        let astride = format!("{half}needles{half}");
        assert_eq!(all(astride.as_bytes(), "needles", MAX_HELD_BYTES + 3, Duration::ZERO).len(), 1);
    }

    #[test]
    fn what_cannot_be_within_a_shown_line_is_refused() {
        assert!(["", "a\nb", &"a".repeat(MAX_TEXT_BYTES + 1)].iter().all(|text| Search::new(text, 0, 9).is_err()));
    }
}
