//! Judges the workflows of a digest by a filter. A list may do that for millions, so no name is looked at by itself.

use howdah_proto::model::JobStatus;
use memchr::memmem::Finder;

use super::Viewer;
use super::filter::Filter;
use crate::digests::{BLOCK_JOBS, NAME_END, Parts};
use crate::records::StorageFault;

/// A workflow needs this of its name, its owner and its status.
const ADMITTED: u8 = 1;
/// It needs this of its name or its owner.
const HAS_TEXT: u8 = 2;
/// The viewer sees such a workflow only if a job that started it names them.
const STRANGE: u8 = 4;
const ENDED: u8 = 8;
const PLACES: usize = BLOCK_JOBS as usize;

pub(super) struct Sieve<'a> {
    filter: &'a Filter,
    viewer: Option<&'a Viewer>,
    /// Each with its end.
    names: Vec<Finder<'static>>,
    text: Option<Finder<'a>>,
    statuses: [u8; 256],
}

pub(super) struct Passed {
    pub place: u16,
    pub has_ended: bool,
}

fn mark(mark: u8, applies: bool) -> u8 {
    if applies { mark } else { 0 }
}

impl<'a> Sieve<'a> {
    pub fn new(filter: &'a Filter, viewer: Option<&'a Viewer>) -> Self {
        let ended = |name: &String| Finder::new(&[name.as_bytes(), &[NAME_END]].concat()).into_owned();
        let statuses = std::array::from_fn(|number| {
            let status = JobStatus::try_from(number as i32).unwrap_or_default();
            mark(ADMITTED, filter.admits(status)) | mark(ENDED, status.has_ended())
        });
        let (names, text) = (filter.names().iter().map(ended).collect(), filter.text().map(Finder::new));
        Self { filter, viewer, names, text, statuses }
    }

    /// The newest first. It does not judge their times. `shows` is asked, by place, of those whose owner leaves a doubt.
    pub fn sift(
        &self,
        digest: &Parts,
        shows: impl Fn(u16) -> Result<bool, StorageFault>,
    ) -> Result<Vec<Passed>, StorageFault> {
        let (names, owners) = (self.judge_names(digest.names), self.judge_owners(digest)?);
        let passes =
            |name: u8, owner: u8, status: u8| (name & owner & status & ADMITTED) * ((name | owner) & HAS_TEXT) > 0;
        let [any_name, any_owner] = [&names, &owners].map(|all| all.iter().fold(0, |any, marks| any | marks));
        if !passes(any_name, any_owner, ADMITTED) {
            return Ok(Vec::new());
        }
        let mut passed = Vec::with_capacity(PLACES);
        for row in digest.rows() {
            let (name, owner) = (names[usize::from(row.name) % PLACES], owners[usize::from(row.owner) % PLACES]);
            let status = self.statuses[usize::from(row.status)];
            if passes(name, owner, status) && (owner & STRANGE == 0 || shows(row.place)?) {
                passed.push(Passed { place: row.place, has_ended: status & ENDED > 0 });
            }
        }
        Ok(passed)
    }

    fn judge_names(&self, names: &[u8]) -> [u8; PLACES] {
        let mut marks = [mark(ADMITTED, self.names.is_empty()) | mark(HAS_TEXT, self.text.is_none()); PLACES];
        for (finder, mark) in
            self.names.iter().map(|it| (it, ADMITTED)).chain(self.text.iter().map(|it| (it, HAS_TEXT)))
        {
            let (mut place, mut counted) = (0, 0);
            for start in finder.find_iter(names) {
                place += memchr::memchr_iter(NAME_END, &names[std::mem::replace(&mut counted, start)..start]).count();
                if mark == HAS_TEXT || names[..start].last().is_none_or(|before| *before == NAME_END) {
                    marks[place % PLACES] |= mark;
                }
            }
        }
        marks
    }

    fn judge_owners(&self, digest: &Parts) -> Result<[u8; PLACES], StorageFault> {
        if self.viewer.is_none() && self.text.is_none() && self.filter.admits_every_user() {
            return Ok([ADMITTED; PLACES]);
        }
        let (mut all, text) = ([0; PLACES], String::from_utf8_lossy);
        for (marks, owner) in all.iter_mut().zip(digest.owners()) {
            let owner = owner?;
            let is_stranger = self.viewer.is_some_and(|it| !it.is_named_by(&text(owner.user), &text(owner.acl)));
            *marks = mark(ADMITTED, self.filter.admits_user(owner.user) && (!is_stranger || owner.is_child))
                | mark(HAS_TEXT, self.text.as_ref().is_some_and(|text| text.find(owner.user).is_some()))
                | mark(STRANGE, is_stranger);
        }
        Ok(all)
    }
}
