//! A job of any kind, open for change within a turn.
//!
//! A job is never open twice at once, or one copy would overwrite the other. So a parent changes its children
//! directly, and a child only wakes its parent.

use std::sync::Arc;

use howdah_proto::record::{self, job::Detail};

use crate::cache::Captured;
use crate::jobs;
use crate::records::JOBS;
use crate::turn::{Outcome, Turn};

/// What one kind of job keeps beside what all share.
pub trait State: Sized {
    fn from_detail(detail: Detail) -> Option<Self>;
    fn into_detail(self) -> Detail;

    /// Runs just before the job is stored.
    fn settle(_: &mut Open<Self>) -> Outcome {
        Ok(())
    }
}

pub struct Open<'t, 'a, S> {
    pub turn: &'t mut Turn<'a>,
    /// Without its detail, which is `state`.
    pub job: record::Job,
    pub state: S,
    before: Option<record::Job>,
}

impl<'t, 'a, S: State> Open<'t, 'a, S> {
    /// For a job that has not been stored yet.
    pub fn new(turn: &'t mut Turn<'a>, job: record::Job, state: S) -> Self {
        Self { turn, job, state, before: None }
    }

    /// `None` if there is no such job of this kind.
    pub fn edit<T>(
        turn: &'t mut Turn<'a>,
        id: &str,
        change: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        let Some(mut job) = JOBS.get(turn.records, id)? else { return Ok(None) };
        let before = Some(job.clone());
        let Some(state) = job.detail.take().and_then(S::from_detail) else { return Ok(None) };
        let mut open = Self { turn, job, state, before };
        let value = change(&mut open)?;
        open.close()?;
        Ok(Some(value))
    }

    /// Stores the job, and gives its id.
    pub fn close(mut self) -> Outcome<String> {
        S::settle(&mut self)?;
        self.job.detail = Some(self.state.into_detail());
        jobs::save(self.turn, self.before.as_ref(), &mut self.job)?;
        Ok(self.job.id)
    }

    pub fn captured(&mut self) -> Outcome<Arc<Captured>> {
        self.turn.cache.captured(self.turn.records, &self.job.id)
    }

    pub fn log(&mut self, message: String) {
        jobs::log(self.turn, &mut self.job, message, None);
    }
}

/// Changes what all kinds of job share. Does nothing if there is no such job.
pub fn edit_any(turn: &mut Turn, id: &str, change: impl FnOnce(&mut Turn, &mut record::Job) -> Outcome) -> Outcome {
    let Some(before) = JOBS.get(turn.records, id)? else { return Ok(()) };
    let mut job = before.clone();
    change(turn, &mut job)?;
    jobs::save(turn, Some(&before), &mut job)
}
