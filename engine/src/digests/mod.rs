//! Keeps a digest of each full block of workflows, so that a filter can count millions without reading their listings.
//!
//! A digest is never patched, which would store kilobytes at each change of a status. A change drops it, lists read
//! that block's listings meanwhile, and it is made again a little later.

mod parts;

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use bytes::Bytes;
use howdah_common::id::JobKind;
use howdah_proto::record::{self, digest::Owner};

pub use self::parts::Parts;
use crate::agenda::Task;
use crate::jobs;
use crate::records::{CLUSTER, DIGESTS, JOBS, LISTINGS};
use crate::turn::{Outcome, Turn};
use crate::version::DIGEST_VERSION;

/// Part of the stored format.
pub const BLOCK_JOBS: u64 = 1024;
/// UTF-8 never has this byte.
pub const NAME_END: u8 = 0xFE;
pub const ALL: Task = Task::Digests { from: u64::MAX };
/// Lets the changes of a busy block share one new digest.
const PAUSE: Duration = Duration::from_secs(5);
const MAX_BLOCKS_PER_TURN: usize = 64;
const MAX_DIGEST_BYTES: usize = 1 << 20;

/// One workflow of a digest.
#[derive(Clone, Copy)]
pub struct Row {
    pub place: u16,
    pub name: u16,
    pub owner: u16,
    pub status: u8,
}

impl Row {
    fn read(&[a, b, c, d, e, f, status]: &[u8; 7]) -> Self {
        let [place, name, owner] = [[a, b], [c, d], [e, f]].map(u16::from_le_bytes);
        Self { place, name, owner, status }
    }

    fn write(self, rows: &mut Vec<u8>) {
        rows.extend([self.place, self.name, self.owner].into_iter().flat_map(u16::to_le_bytes).chain([self.status]));
    }
}

/// Whether a digest with `old` in it would be wrong about `new`. It says nothing of when a live job was modified.
pub fn differs(old: &record::Job, new: &record::Job) -> bool {
    old.status().has_ended()
        || (old.status, &old.name, &old.user, &old.acl, old.is_child)
            != (new.status, &new.name, &new.user, &new.acl, new.is_child)
}

pub fn outdate(turn: &mut Turn, job: &record::Job) -> Outcome {
    let block = job.sequence / BLOCK_JOBS;
    if jobs::kind_of(&job.id) == JobKind::Workflow && DIGESTS.get_encoded(turn.records, block)?.is_some() {
        DIGESTS.delete(turn.records, block);
        turn.wake_at(turn.now + PAUSE, Task::Digest { block });
    }
    Ok(())
}

/// A job of any kind has taken this sequence number.
pub fn note_numbered(turn: &mut Turn, sequence: u64) {
    if sequence % BLOCK_JOBS == BLOCK_JOBS - 1 {
        turn.wake_at(turn.now + PAUSE, Task::Digest { block: sequence / BLOCK_JOBS });
    }
}

/// Finds what an earlier leader, or an earlier version, has left undone. It makes one digest to a commit.
///
/// It reads every digest on its way, and so the store has them in memory before the first list needs them.
pub fn make_lacking(turn: &mut Turn, mut from: u64) -> Outcome {
    let letter = JobKind::Workflow.letter();
    for _ in 0..MAX_BLOCKS_PER_TURN {
        let newest = LISTINGS.numbered(turn.records, letter, (letter, from))?.next().transpose()?;
        let Some(block) = newest.map(|(sequence, _)| sequence / BLOCK_JOBS) else { return Ok(()) };
        let has_made = make(turn, block)?;
        let Some(below) = (block * BLOCK_JOBS).checked_sub(1) else { return Ok(()) };
        from = below;
        if has_made {
            break;
        }
    }
    turn.wake_after_commit(Task::Digests { from });
    Ok(())
}

/// Whether the block lacked a digest, and now has one.
pub fn make(turn: &mut Turn, block: u64) -> Outcome<bool> {
    let (letter, first) = (JobKind::Workflow.letter(), block * BLOCK_JOBS);
    let (cluster, last) = (CLUSTER.get(turn.records, ())?.unwrap_or_default(), first + BLOCK_JOBS - 1);
    if cluster.version < DIGEST_VERSION
        || cluster.jobs_made < last
        || DIGESTS.get_encoded(turn.records, block)?.is_some()
    {
        return Ok(false);
    }
    let mut maker = Maker::default();
    for listing in LISTINGS.numbered(turn.records, (letter, first), (letter, last))? {
        JOBS.get(turn.records, &listing?.1.id)?.into_iter().for_each(|job| maker.add(job));
    }
    let digest = maker.finish();
    digest.iter().for_each(|digest| DIGESTS.put(turn.records, block, digest));
    Ok(digest.is_some())
}

#[derive(Default)]
struct Maker {
    rows: Vec<u8>,
    names: HashMap<String, u16>,
    owners: HashMap<(String, String, bool), u16>,
    created_times: Vec<i64>,
    last_modified_time: i64,
}

impl Maker {
    fn add(&mut self, job: record::Job) {
        self.created_times.push(job.created_time);
        if job.status().has_ended() {
            self.last_modified_time = self.last_modified_time.max(job.modified_time);
        }
        let (name, owner) = (place_in(&mut self.names, job.name), (job.user, job.acl, job.is_child));
        let (place, owner) = ((job.sequence % BLOCK_JOBS) as u16, place_in(&mut self.owners, owner));
        Row { place, name, owner, status: job.status as u8 }.write(&mut self.rows);
    }

    /// `None` for no jobs, and for names so long that they would not spare a list any reading.
    fn finish(self) -> Option<record::Digest> {
        let names = in_order(self.names).flat_map(|name| name.into_bytes().into_iter().chain([NAME_END]));
        let owner = |(user, acl, is_child): (String, String, _)| Owner { user: user.into(), acl: acl.into(), is_child };
        let digest = record::Digest {
            rows: self.rows.into(),
            names: names.collect::<Bytes>(),
            owners: in_order(self.owners).map(owner).collect(),
            first_created_time: self.created_times.iter().copied().min()?,
            last_created_time: self.created_times.iter().copied().max()?,
            last_modified_time: self.last_modified_time,
        };
        (prost::Message::encoded_len(&digest) <= MAX_DIGEST_BYTES).then_some(digest)
    }
}

fn place_in<T: Hash + Eq>(places: &mut HashMap<T, u16>, value: T) -> u16 {
    let next = places.len() as u16;
    *places.entry(value).or_insert(next)
}

fn in_order<T>(places: HashMap<T, u16>) -> impl Iterator<Item = T> {
    let mut values = Vec::from_iter(places);
    values.sort_unstable_by_key(|(_, place)| *place);
    values.into_iter().map(|(value, _)| value)
}
