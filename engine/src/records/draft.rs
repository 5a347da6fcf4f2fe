//! The records as they will be once everything decided so far is committed.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use bytes::Bytes;
use howdah_proto::raft::Change;

use super::{Entries, Order, Range, Snapshot, StorageFault};

#[derive(Clone)]
struct Edit {
    value: Option<Bytes>,
    /// Whether it has been handed out to be committed.
    sealed: bool,
    turn: u64,
}

/// Uncommitted edits laid over the last committed snapshot, so that deciding goes on while a commit is under way.
pub(crate) struct Draft {
    committed: Box<dyn Snapshot>,
    edits: BTreeMap<Vec<u8>, Edit>,
    /// What each edit since the last [`Self::keep`] replaced.
    undo: Vec<(Vec<u8>, Option<Edit>)>,
    unkept_bytes: usize,
    unsealed_bytes: usize,
    /// How often edits have been kept.
    turn: u64,
}

impl Draft {
    pub fn new(committed: Box<dyn Snapshot>) -> Self {
        Self { committed, edits: BTreeMap::new(), undo: Vec::new(), unkept_bytes: 0, unsealed_bytes: 0, turn: 0 }
    }

    pub(super) fn set(&mut self, key: Vec<u8>, value: Option<Bytes>) {
        let size = |value: &Option<Bytes>| key.len() + value.as_ref().map_or(0, Bytes::len);
        self.unkept_bytes += size(&value);
        let replaced = self.edits.insert(key.clone(), Edit { value, sealed: false, turn: self.turn });
        self.unkept_bytes -=
            replaced.as_ref().filter(|edit| edit.turn == self.turn).map_or(0, |edit| size(&edit.value));
        self.undo.push((key, replaced));
    }

    /// The size of the edits since the last [`Self::keep`]. Of several to one key, the last counts.
    pub fn unkept_bytes(&self) -> usize {
        self.unkept_bytes
    }

    /// Makes the edits so far safe from [`Self::discard`].
    pub fn keep(&mut self) {
        self.unsealed_bytes += std::mem::take(&mut self.unkept_bytes);
        self.undo.clear();
        self.turn += 1;
    }

    /// Takes back the edits since the last [`Self::keep`].
    pub fn discard(&mut self) {
        self.unkept_bytes = 0;
        while let Some((key, replaced)) = self.undo.pop() {
            match replaced {
                Some(edit) => self.edits.insert(key, edit),
                None => self.edits.remove(&key),
            };
        }
    }

    /// At least the size of what [`Self::seal`] would give.
    pub fn unsealed_bytes(&self) -> usize {
        self.unsealed_bytes
    }

    /// The edits that have not been handed out yet.
    pub fn seal(&mut self) -> Vec<Change> {
        self.unsealed_bytes = 0;
        let unsealed = self.edits.iter_mut().filter(|(_, edit)| !edit.sealed);
        let change = |(key, edit): (&Vec<u8>, &mut Edit)| {
            edit.sealed = true;
            Change { key: Bytes::copy_from_slice(key), value: edit.value.clone() }
        };
        unsealed.map(change).collect()
    }

    /// `committed` has every sealed edit.
    pub fn rebase(&mut self, committed: Box<dyn Snapshot>) {
        self.committed = committed;
        // Most of them go, and `retain` would balance the tree after each.
        self.edits = std::mem::take(&mut self.edits).into_iter().filter(|(_, edit)| !edit.sealed).collect();
    }
}

impl Snapshot for Draft {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        match self.edits.get(key) {
            Some(edit) => Ok(edit.value.clone()),
            None => self.committed.get(key),
        }
    }

    fn scan(&self, range: Range, order: Order) -> Result<Entries<'_>, StorageFault> {
        let edits = self.edits.range(range.clone());
        let edits: Box<dyn Iterator<Item = _>> = match order {
            Order::Ascending => Box::new(edits),
            Order::Descending => Box::new(edits.rev()),
        };
        let (mut edits, mut stored) = (edits.peekable(), self.committed.scan(range, order)?.peekable());
        Ok(Box::new(std::iter::from_fn(move || {
            loop {
                let edit_comes = match (edits.peek(), stored.peek()) {
                    (None, _) | (_, Some(Err(_))) => Ordering::Greater,
                    (_, None) => Ordering::Less,
                    (Some((edit, _)), Some(Ok((key, _)))) if order == Order::Ascending => edit[..].cmp(key),
                    (Some((edit, _)), Some(Ok((key, _)))) => key[..].cmp(edit),
                };
                match edit_comes {
                    Ordering::Greater => return stored.next(),
                    Ordering::Equal => drop(stored.next()),
                    Ordering::Less => {}
                }
                if let (key, Edit { value: Some(value), .. }) = edits.next()? {
                    return Some(Ok((Bytes::copy_from_slice(key), value.clone())));
                }
            }
        })))
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Bound;

    use super::*;
    use crate::testing::Memory;

    fn listed(records: &dyn Snapshot, order: Order) -> Vec<(Bytes, Bytes)> {
        records.scan((Bound::Included(vec![2]), Bound::Excluded(vec![14])), order).unwrap().flatten().collect()
    }

    #[test]
    fn a_turn_is_as_large_as_its_last_edit_of_each_key() {
        let mut draft = Draft::new(Box::new(Memory::default()));
        let mut size_after = |edits: &[(&str, Option<&'static str>)], end: fn(&mut Draft)| {
            edits.iter().for_each(|(key, value)| draft.set(key.as_bytes().into(), value.map(Bytes::from)));
            let unkept = draft.unkept_bytes();
            end(&mut draft);
            (unkept, draft.unsealed_bytes())
        };
        assert_eq!(size_after(&[("a", Some("long")), ("bb", Some("x")), ("a", Some("xx"))], Draft::keep), (6, 6));
        assert_eq!(size_after(&[("a", Some("longer")), ("bb", None)], Draft::discard), (9, 6));
        assert_eq!(size_after(&[("a", Some("long")), ("a", None)], Draft::keep), (1, 7));
    }

    #[test]
    fn a_draft_reads_like_a_store_that_had_its_kept_edits() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut stored, mut kept, mut wanted) = (Memory::default(), Memory::default(), Memory::default());
        let mut draft = Draft::new(Box::new(stored.clone()));
        let mut in_flight = None;
        for _ in 0..5000 {
            match random.u8(..8) {
                0 => {
                    draft.discard();
                    wanted = kept.clone();
                }
                1 | 2 => {
                    draft.keep();
                    kept = wanted.clone();
                    if let Some(changes) = in_flight.take() {
                        stored.apply(changes);
                        draft.rebase(Box::new(stored.clone()));
                    } else {
                        in_flight = Some(draft.seal());
                    }
                }
                _ => {
                    let (key, value) = (vec![random.u8(..16)], random.bool().then(|| vec![random.u8(..)].into()));
                    wanted.apply(vec![Change { key: key.clone().into(), value: value.clone() }]);
                    draft.set(key, value);
                }
            }
            for order in [Order::Ascending, Order::Descending] {
                assert_eq!(listed(&draft, order), listed(&wanted, order));
            }
            let key = [random.u8(..16)];
            assert_eq!(draft.get(&key), wanted.get(&key));
        }
    }
}
