//! The order in which Java 8's hash tables give back string keys. It shows wherever Oozie prints a map.

const LOAD_FACTOR_PERCENT: usize = 75;

pub(crate) fn string_hash(text: &str) -> u32 {
    text.encode_utf16().fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// `entries`, inserted in the given order, as a `Hashtable` or `Properties` lists them.
pub(crate) fn hashtable<T>(entries: impl IntoIterator<Item = T>, hash: impl Fn(&T) -> u32) -> Vec<T> {
    let mut buckets = 11;
    // Listing runs from the last bucket to the first, newest entry first, and growing reinserts in that order.
    let list = |inserted: &mut Vec<(usize, T)>, buckets: usize| {
        inserted.sort_by_key(|(hash, _)| hash % buckets);
        inserted.reverse();
    };
    let mut inserted = Vec::new();
    for entry in entries {
        if inserted.len() >= buckets * LOAD_FACTOR_PERCENT / 100 {
            list(&mut inserted, buckets);
            buckets = buckets * 2 + 1;
        }
        inserted.push(((hash(&entry) & 0x7fff_ffff) as usize, entry));
    }
    list(&mut inserted, buckets);
    inserted.into_iter().map(|(_, entry)| entry).collect()
}

/// `entries`, inserted in the given order, as a `HashMap` or `HashSet` lists them.
pub(crate) fn hash_map<T>(entries: impl IntoIterator<Item = T>, hash: impl Fn(&T) -> u32) -> Vec<T> {
    let mut entries: Vec<T> = entries.into_iter().collect();
    let buckets = (entries.len() * 100).div_ceil(LOAD_FACTOR_PERCENT).next_power_of_two().max(16);
    entries.sort_by_cached_key(|entry| {
        let hash = hash(entry);
        (hash ^ (hash >> 16)) as usize % buckets
    });
    entries
}
