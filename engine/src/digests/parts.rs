//! Reads a stored [`howdah_proto::record::Digest`] where it lies.
//!
//! A list goes through a million owners, and to decode each into a message would take four fifths of its time.

use prost::encoding::decode_varint;

use super::Row;
use crate::records::StorageFault;

#[derive(Default)]
pub struct Parts<'a> {
    rows: &'a [u8],
    pub names: &'a [u8],
    owners: Vec<&'a [u8]>,
    pub created_times: [i64; 2],
    pub last_modified_time: i64,
}

#[derive(Default)]
pub struct Owner<'a> {
    pub user: &'a [u8],
    pub acl: &'a [u8],
    pub is_child: bool,
}

impl<'a> Parts<'a> {
    pub fn read(encoded: &'a [u8]) -> Result<Self, StorageFault> {
        let mut parts = Self::default();
        read_fields(encoded, |tag, number, bytes| match tag {
            1 => parts.rows = bytes,
            2 => parts.names = bytes,
            3 => parts.owners.push(bytes),
            4 => parts.created_times[0] = number as i64,
            5 => parts.created_times[1] = number as i64,
            6 => parts.last_modified_time = number as i64,
            _ => {}
        })?;
        Ok(parts)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows.as_chunks().0.iter().map(Row::read)
    }

    pub fn owners(&self) -> impl Iterator<Item = Result<Owner<'a>, StorageFault>> {
        self.owners.iter().map(|encoded| {
            let mut owner = Owner::default();
            read_fields(encoded, |tag, number, bytes| match tag {
                1 => owner.user = bytes,
                2 => owner.acl = bytes,
                3 => owner.is_child = number != 0,
                _ => {}
            })?;
            Ok(owner)
        })
    }
}

/// Gives each field's tag, and its number or its bytes. A digest has fields of no other kind.
fn read_fields<'a>(mut rest: &'a [u8], mut take: impl FnMut(u64, u64, &'a [u8])) -> Result<(), StorageFault> {
    const NUMBER: u64 = 0;
    const BYTES: u64 = 2;
    let mut read_next = |rest: &mut &'a [u8]| {
        let (key, number) = (decode_varint(rest).ok()?, decode_varint(rest).ok()?);
        let bytes = match key % 8 {
            NUMBER => &[],
            BYTES => rest.split_off(..usize::try_from(number).ok()?)?,
            _ => return None,
        };
        take(key / 8, number, bytes);
        Some(())
    };
    while !rest.is_empty() {
        read_next(&mut rest).ok_or_else(|| StorageFault("a stored digest cannot be decoded".into()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use howdah_proto::record::{Digest, digest};
    use prost::Message;

    use super::*;

    #[test]
    fn every_field_of_the_message_is_read_and_one_that_is_cut_short_is_a_fault() {
        let owner = digest::Owner { user: "ü".repeat(200).into(), acl: "ops".into(), is_child: true };
        let digest = Digest {
            rows: vec![1, 2, 3, 0, 4, 0, 5].into(),
            names: "a".into(),
            owners: vec![digest::Owner::default(), owner.clone()],
            first_created_time: -1,
            last_created_time: 1 << 41,
            last_modified_time: 1 << 42,
        };
        let encoded = digest.encode_to_vec();
        let parts = Parts::read(&encoded).unwrap();
        assert_eq!((parts.names, parts.created_times, parts.last_modified_time), (&b"a"[..], [-1, 1 << 41], 1 << 42));
        assert_eq!(Vec::from_iter(parts.rows().map(|it| (it.place, it.name, it.owner, it.status))), [(513, 3, 4, 5)]);
        let owners = Vec::from_iter(parts.owners().map(Result::unwrap).map(|it| (it.user, it.acl, it.is_child)));
        assert_eq!(owners, [(&[][..], &[][..], false), (&owner.user[..], &owner.acl[..], true)]);
        assert!([1, 5, encoded.len() - 1].iter().all(|length| Parts::read(&encoded[..*length]).is_err()));
    }
}
