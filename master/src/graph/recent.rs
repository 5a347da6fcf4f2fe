//! Keeps the results that were last asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_ENTRIES: usize = 32;

/// The one that was used last comes first.
pub struct Recent<K, V>(Mutex<VecDeque<(K, Arc<V>)>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Recent<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        let mut entries = self.entries();
        let index = entries.iter().position(|(known, _)| known == key)?;
        let (key, value) = entries.remove(index)?;
        entries.push_front((key, value.clone()));
        Some(value)
    }

    /// The caller makes the value without the lock, so that a slow one holds up no other page.
    pub fn keep(&self, key: K, value: V) -> Arc<V> {
        let (value, mut entries) = (Arc::new(value), self.entries());
        entries.retain(|(known, _)| *known != key);
        entries.push_front((key, value.clone()));
        entries.truncate(MAX_ENTRIES);
        value
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<(K, Arc<V>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_unused_for_longest_makes_room() {
        let recent = Recent::default();
        for key in 0..=MAX_ENTRIES {
            recent.keep(key, key);
            recent.get(&0);
        }
        assert_eq!([0, 1, 2].map(|key| recent.get(&key).as_deref().copied()), [Some(0), None, Some(2)]);
    }
}
