//! Cuts a log into the messages of `Archive.Store`, which workers and masters both call.

use std::io::Read;
use std::time::Duration;

use crate::archive::{Head, Opening, Piece, piece};

const MAX_PIECE_BYTES: u64 = 256 << 10;
const BASE_CALL_LIMIT: Duration = Duration::from_secs(120);
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;

impl Head {
    pub fn bytes(&self) -> u64 {
        self.stderr_bytes.saturating_add(self.stdout_bytes)
    }

    /// The head, and then `content`. A fault in reading cuts the log short, which its receiver notices.
    pub fn pieces(self, content: impl Read) -> impl Iterator<Item = Piece> {
        let mut content = content.take(self.bytes());
        let data = std::iter::from_fn(move || {
            let mut data = Vec::new();
            let count = content.by_ref().take(MAX_PIECE_BYTES).read_to_end(&mut data).ok()?;
            (count > 0).then(|| piece::Piece::Data(data.into()))
        });
        std::iter::once(piece::Piece::Head(self)).chain(data).map(|piece| Piece { piece: Some(piece) })
    }
}

impl Piece {
    /// How long a call with so many bytes of logs may take.
    pub fn call_limit(bytes: u64) -> Duration {
        BASE_CALL_LIMIT + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND)
    }
}

impl From<Opening> for Piece {
    fn from(opening: Opening) -> Self {
        Self { piece: Some(piece::Piece::Opening(opening)) }
    }
}
