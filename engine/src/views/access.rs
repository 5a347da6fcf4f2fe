//! Who may see and change a job, and what is stored about users: their tokens and the audit trail.

use howdah_common::id::JobId;
use howdah_proto::access::{AuditEntry, ReadAuditRequest, Token};
use howdah_proto::{MAX_PAGE_ENTRIES, record};

use super::Reading;
use crate::records::{AUDIT, JOBS, Order, StorageFault, TOKENS};

const DEFAULT_AUDIT_ENTRIES: u32 = 100;

/// An authenticated user who is no admin.
#[derive(Debug, Clone, Default)]
pub struct Viewer {
    pub user: String,
    pub groups: Vec<String>,
}

impl Viewer {
    pub(super) fn is_named_by(&self, owner: &str, acl: &str) -> bool {
        let mut listed = acl.split(',').map(str::trim);
        owner == self.user || listed.any(|name| name == self.user || self.groups.iter().any(|group| group == name))
    }
}

impl<'a> Reading<'a> {
    /// Its lists then leave out the jobs that [`Self::may_use`] denies.
    pub fn seen_by(self, viewer: Option<&'a Viewer>) -> Self {
        Self { viewer, ..self }
    }

    /// Whether the viewer owns the job or is in its ACL, or in those of a job that started it. `id` may also name one
    /// of its nodes or slots. `None` if there is no such job.
    pub fn may_use(&self, id: &str) -> Result<Option<bool>, StorageFault> {
        let find = |id: &str| JOBS.get(self.records, JobId::split(id).0.as_str());
        let Some(mut job) = find(id)? else { return Ok(None) };
        while self.viewer.is_some_and(|viewer| !viewer.is_named_by(&job.user, &job.acl)) {
            // Only an older job can have started it, so this ends.
            match find(&job.parent_id)?.filter(|parent| job.is_child && parent.sequence < job.sequence) {
                Some(parent) => job = parent,
                None => return Ok(Some(false)),
            }
        }
        Ok(Some(true))
    }

    /// The job whose attempt this is.
    pub fn job_of_attempt(attempt_id: &str) -> &str {
        crate::jobs::of_attempt(attempt_id)
    }

    pub(super) fn shows(&self, id: &str) -> Result<bool, StorageFault> {
        Ok(self.viewer.is_none() || self.may_use(id)? == Some(true))
    }

    /// Of `items`, those whose job is shown.
    pub(super) fn shown<'i, T>(
        &'i self,
        items: impl Iterator<Item = Result<T, StorageFault>> + 'i,
        id: fn(&T) -> &str,
    ) -> impl Iterator<Item = Result<T, StorageFault>> + 'i
    where
        T: 'i,
    {
        items.filter_map(move |item| item.and_then(|item| Ok(self.shows(id(&item))?.then_some(item))).transpose())
    }

    /// The token with this id, unless it has expired.
    pub fn token(&self, id: &str) -> Result<Option<record::Token>, StorageFault> {
        let is_valid =
            |token: &record::Token| token.shown.as_ref().is_some_and(|it| it.expiry_time > self.now.millis());
        Ok(TOKENS.get(self.records, id)?.filter(is_valid))
    }

    /// Those of the viewer, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>, StorageFault> {
        let mut tokens: Vec<_> = TOKENS.all(self.records, ())?.into_iter().filter_map(|token| token.shown).collect();
        tokens
            .retain(|it| it.expiry_time > self.now.millis() && self.viewer.is_none_or(|viewer| viewer.user == it.user));
        tokens.sort_by_key(|token| token.created_time);
        Ok(tokens)
    }

    pub fn audit(&self, request: &ReadAuditRequest) -> Result<Vec<AuditEntry>, StorageFault> {
        let limit = if request.limit == 0 { DEFAULT_AUDIT_ENTRIES } else { request.limit.min(MAX_PAGE_ENTRIES) };
        let fits = |wanted: &str, own: &str| wanted.is_empty() || wanted == own;
        let is_wanted = |entry: &AuditEntry| fits(&request.user, &entry.user) && fits(&request.subject, &entry.subject);
        let entries = AUDIT.between(self.records, (), request.before.wrapping_sub(1), Order::Descending)?;
        entries.filter(|entry| entry.as_ref().map_or(true, is_wanted)).take(limit as usize).collect()
    }
}
