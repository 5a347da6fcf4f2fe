//! Keys as bytes that sort the way their parts do.

use std::ops::Bound;

use bytes::Bytes;

use super::Range;

pub(crate) trait Key: Copy {
    fn write(self, out: &mut Vec<u8>);
}

impl Key for () {
    fn write(self, _: &mut Vec<u8>) {}
}

/// Ends with a byte that UTF-8 never has, so that no text is the prefix of another, whatever a user puts in it.
impl Key for &str {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
        out.push(0xFE);
    }
}

impl Key for &String {
    fn write(self, out: &mut Vec<u8>) {
        self.as_str().write(out);
    }
}

/// For hashes, which all have one length.
impl Key for &Bytes {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Key for char {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

impl Key for u64 {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_be_bytes());
    }
}

impl Key for i64 {
    fn write(self, out: &mut Vec<u8>) {
        (self ^ i64::MIN).cast_unsigned().write(out);
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    fn write(self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }
}

impl<A: Key, B: Key, C: Key> Key for (A, B, C) {
    fn write(self, out: &mut Vec<u8>) {
        (self.0, (self.1, self.2)).write(out);
    }
}

/// From `low` through every key that starts with `high`. Empty, not inverted, if `high` comes first.
pub(super) fn span(low: Vec<u8>, mut high: Vec<u8>) -> Range {
    while high.pop_if(|byte| *byte == u8::MAX).is_some() {}
    let Some(last) = high.last_mut() else {
        return (Bound::Included(low), Bound::Unbounded);
    };
    *last += 1;
    let high = high.max(low.clone());
    (Bound::Included(low), Bound::Excluded(high))
}

#[cfg(test)]
mod tests {
    use std::ops::RangeBounds;

    use super::*;

    fn bytes(key: impl Key) -> Vec<u8> {
        let mut out = Vec::new();
        key.write(&mut out);
        out
    }

    #[test]
    fn numbers_sort_by_value() {
        assert!([i64::MIN, -1, 0, 255, 256, i64::MAX].map(bytes).is_sorted());
    }

    #[test]
    fn a_prefix_spans_its_own_keys_only() {
        let range = span(bytes("job"), bytes("job"));
        assert!(range.contains(&bytes(("job", u64::MAX))));
        assert!(!range.contains(&bytes(("job2", 0_u64))));
        assert!(!range.contains(&bytes(("job\0", 0_u64))));
        assert!(span(bytes(("job", 255_u64)), bytes(("job", 255_u64))).contains(&bytes(("job", 255_u64))));
    }
}
