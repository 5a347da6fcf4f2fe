//! Cuts an action's output into whole lines.

/// Output with no line breaks, such as a progress bar or binary data, is shown in pieces of this size.
const MAX_LINE_BYTES: usize = 64 << 10;

/// Puts a node's name before each line, and holds back an unfinished one so that nodes do not cut into each other.
pub struct Lines {
    prefix: String,
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn new(node: &str) -> Self {
        Self { prefix: format!("  {node} | "), unfinished: Vec::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut ready = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() >= MAX_LINE_BYTES {
                ready.append(&mut self.finish());
            }
        }
        ready
    }

    pub fn finish(&mut self) -> Vec<u8> {
        match std::mem::take(&mut self.unfinished).as_slice() {
            [] => Vec::new(),
            [line @ .., b'\n'] | line => [self.prefix.as_bytes(), line, b"\n"].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_out_whole_however_the_chunks_fall() {
        let mut lines = Lines::new("load");
        let shown = [lines.push(b"caf\xc3"), lines.push(b"\xa9\n\nlast"), lines.finish(), lines.finish()];
        assert_eq!(
            shown.map(|bytes| String::from_utf8(bytes).unwrap()),
            ["", "  load | café\n  load | \n", "  load | last\n", ""]
        );
        assert!(lines.push(&[b'x'; MAX_LINE_BYTES]).ends_with(b"x\n"));
    }
}
