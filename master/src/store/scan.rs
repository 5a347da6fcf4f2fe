//! Ranges of records that a damaged key cannot shorten.
//!
//! redb trusts its keys, so a record whose key has a flipped bit would merely be missing, and its checksum never read.
//! Such a key can only mislead a search into landing beside it, or end a range early. So a scan also verifies the record
//! before its start and the one that ends it, and that all are in order.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;
use std::sync::Arc;

use bytes::Bytes;
use redb::{OwnedRange, ReadOnlyTable};

use super::seal::{damaged, unseal};
use super::{StoreError, without_panic};

pub(super) type Records = Arc<ReadOnlyTable<&'static [u8], &'static [u8]>>;
type Rows = OwnedRange<&'static [u8], &'static [u8]>;

pub(super) struct Scan {
    records: Records,
    front: End,
    back: End,
}

struct End {
    ascends: bool,
    /// It moves inwards with each record that is taken from this end.
    bound: Bound<Vec<u8>>,
    /// From `bound` to the far end of the table, once a record has been asked for.
    rows: Option<Rows>,
}

impl Scan {
    pub fn new(records: Records, (low, high): (Bound<Vec<u8>>, Bound<Vec<u8>>)) -> Self {
        let end = |ascends, bound| End { ascends, bound, rows: None };
        Self { records, front: end(true, low), back: end(false, high) }
    }

    fn step(&mut self, ascends: bool) -> Result<Option<(Bytes, Bytes)>, StoreError> {
        let (near, far) = if ascends { (&mut self.front, &self.back) } else { (&mut self.back, &self.front) };
        if near.rows.is_none() {
            near.facing_out().map(|mut outside| outside.next(&self.records, |_, _| ())).transpose()?;
        }
        let copy = |key: &[u8], value: &[u8]| {
            far.admits(key).then(|| (Bytes::copy_from_slice(key), Bytes::copy_from_slice(value)))
        };
        Ok(near.next(&self.records, copy)?.flatten())
    }
}

impl End {
    fn ray(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        let bound = self.bound.as_ref().map(Vec::as_slice);
        if self.ascends { (bound, Unbounded) } else { (Unbounded, bound) }
    }

    fn admits(&self, key: &[u8]) -> bool {
        RangeBounds::<[u8]>::contains(&self.ray(), key)
    }

    /// The end of all that this one leaves out.
    fn facing_out(&self) -> Option<Self> {
        let bound = match self.bound.clone() {
            Included(key) => Excluded(key),
            Excluded(key) => Included(key),
            Unbounded => return None,
        };
        Some(Self { ascends: !self.ascends, bound, rows: None })
    }

    /// Verifies the next record, and shows it to `look`.
    fn next<T>(&mut self, records: &Records, look: impl FnOnce(&[u8], &[u8]) -> T) -> Result<Option<T>, StoreError> {
        if self.rows.is_none() {
            self.rows = Some(records.range_owned(self.ray()).map_err(StoreError::database)?);
        }
        let row = self.rows.as_mut().and_then(|rows| if self.ascends { rows.next() } else { rows.next_back() });
        let Some((key, sealed)) = row.transpose().map_err(StoreError::database)? else { return Ok(None) };
        let (key, sealed) = (key.value(), sealed.value());
        if !self.admits(key) {
            return Err(damaged(key));
        }
        let seen = look(key, unseal(key, sealed)?);
        self.bound = Excluded(key.to_vec());
        Ok(Some(seen))
    }
}

impl Iterator for Scan {
    type Item = Result<(Bytes, Bytes), StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        without_panic(|| self.step(true)).transpose()
    }
}

impl DoubleEndedIterator for Scan {
    fn next_back(&mut self) -> Option<Self::Item> {
        without_panic(|| self.step(false)).transpose()
    }
}
