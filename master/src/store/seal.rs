//! The envelope of every stored value: a checksum and a format version.
//!
//! redb checks its own checksums only while repairing, so without ours a flipped bit would be served as data.

use super::StoreError;

const VALUE_VERSION: u8 = 1;

/// `checksum ‖ version ‖ value`. The checksum covers the key too, which can be damaged just as well.
pub fn seal(key: &[u8], value: &[u8]) -> Vec<u8> {
    seal_as(VALUE_VERSION, key, value)
}

pub(super) fn seal_as(version: u8, key: &[u8], value: &[u8]) -> Vec<u8> {
    [checksum(key, version, value).as_slice(), &[version], value].concat()
}

pub fn unseal<'a>(key: &[u8], sealed: &'a [u8]) -> Result<&'a [u8], StoreError> {
    match sealed.split_first_chunk() {
        Some((sum, [version, value @ ..])) if *sum == checksum(key, *version, value) => match *version {
            VALUE_VERSION => Ok(value),
            found => Err(StoreError::UnknownVersion {
                what: format!("the stored record \"{}\"", key.escape_ascii()),
                found: found.into(),
                known: VALUE_VERSION.into(),
            }),
        },
        _ => Err(damaged(key)),
    }
}

pub(super) fn damaged(key: &[u8]) -> StoreError {
    StoreError::Damaged { key: key.escape_ascii().to_string() }
}

fn checksum(key: &[u8], version: u8, value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(&[version]);
    hasher.update(value);
    hasher.finalize().to_be_bytes()
}
