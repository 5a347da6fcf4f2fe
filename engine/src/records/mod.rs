//! The engine's whole lasting state: protobuf records in an ordered key-value store.

mod draft;
mod key;
mod tables;

use std::marker::PhantomData;
use std::ops::Bound;

use bytes::Bytes;
use prost::Message;

pub(crate) use self::draft::Draft;
pub(crate) use self::key::Key;
pub use self::tables::DIGEST_PREFIX;
pub(crate) use self::tables::*;

/// The store could not be read, or holds something that no master wrote. The master must stop.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StorageFault(pub String);

pub type Range = (Bound<Vec<u8>>, Bound<Vec<u8>>);
pub type Entries<'a> = Box<dyn Iterator<Item = Result<(Bytes, Bytes), StorageFault>> + 'a>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

/// The records at one moment. It never changes, so reading it keeps the engine's decisions repeatable.
pub trait Snapshot: Send {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault>;
    fn scan(&self, range: Range, order: Order) -> Result<Entries<'_>, StorageFault>;
}

/// The records of one type, which share the first byte of their keys.
pub(crate) struct Table<V> {
    prefix: u8,
    value: PhantomData<V>,
}

impl<V: Message + Default> Table<V> {
    const fn new(prefix: u8) -> Self {
        Self { prefix, value: PhantomData }
    }

    fn key(&self, key: impl Key) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(64);
        bytes.push(self.prefix);
        key.write(&mut bytes);
        bytes
    }

    pub fn decode(&self, value: Bytes) -> Result<V, StorageFault> {
        let name = std::any::type_name::<V>();
        V::decode(value).map_err(|error| StorageFault(format!("a stored {name} cannot be decoded: {error}")))
    }

    pub fn get_encoded(&self, records: &dyn Snapshot, key: impl Key) -> Result<Option<Bytes>, StorageFault> {
        records.get(&self.key(key))
    }

    pub fn get(&self, records: &dyn Snapshot, key: impl Key) -> Result<Option<V>, StorageFault> {
        self.get_encoded(records, key)?.map(|value| self.decode(value)).transpose()
    }

    /// The records whose keys start with `prefix`, lowest key first.
    pub fn all(&self, records: &dyn Snapshot, prefix: impl Key) -> Result<Vec<V>, StorageFault> {
        self.scan(records, prefix, Order::Ascending)?.collect()
    }

    /// The first `limit` of those.
    pub fn first(&self, records: &dyn Snapshot, prefix: impl Key, limit: usize) -> Result<Vec<V>, StorageFault> {
        self.scan(records, prefix, Order::Ascending)?.take(limit).collect()
    }

    /// Deletes the first `limit` of those, and says how many there were.
    pub fn clear(&self, draft: &mut Draft, prefix: impl Key, limit: usize) -> Result<usize, StorageFault> {
        let entries = draft.scan(key::span(self.key(prefix), self.key(prefix)), Order::Ascending)?;
        let keys = entries.take(limit).map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>, StorageFault>>()?;
        keys.iter().for_each(|key| draft.set(key.to_vec(), None));
        Ok(keys.len())
    }

    pub fn scan<'a, P: Key>(
        &'a self,
        records: &'a dyn Snapshot,
        prefix: P,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<V, StorageFault>> + use<'a, V, P>, StorageFault> {
        self.between(records, prefix, prefix, order)
    }

    /// From the first key that starts with `low` to the last that starts with `high`.
    pub fn between<'a, L: Key, H: Key>(
        &'a self,
        records: &'a dyn Snapshot,
        low: L,
        high: H,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<V, StorageFault>> + use<'a, V, L, H>, StorageFault> {
        let entries = records.scan(key::span(self.key(low), self.key(high)), order)?;
        Ok(entries.map(|entry| self.decode(entry?.1)))
    }

    /// As [`Self::between`], highest first, for keys that end with a number. Each record comes with that.
    pub fn numbered<'a, L: Key, H: Key>(
        &'a self,
        records: &'a dyn Snapshot,
        low: L,
        high: H,
    ) -> Result<impl Iterator<Item = Result<(u64, V), StorageFault>> + use<'a, V, L, H>, StorageFault> {
        let entries = records.scan(key::span(self.key(low), self.key(high)), Order::Descending)?;
        Ok(entries.map(|entry| {
            let (key, value) = entry?;
            let number = key.last_chunk().ok_or_else(|| StorageFault("a stored key lacks its number".into()))?;
            Ok((u64::from_be_bytes(*number), self.decode(value)?))
        }))
    }

    pub fn put(&self, draft: &mut Draft, key: impl Key, value: &V) {
        draft.set(self.key(key), Some(value.encode_to_vec().into()));
    }

    pub fn delete(&self, draft: &mut Draft, key: impl Key) {
        draft.set(self.key(key), None);
    }
}
