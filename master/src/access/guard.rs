//! The one rule: a job is for its owner, its ACL and the admins, and the cluster is for the admins.
//!
//! The services that clients call are implemented on [`Guard`], and reach the unguarded [`Service`] only through it.

mod cluster;
mod jobs;
mod tokens;
mod views;

use std::sync::Arc;

use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::id::{JobId, JobKind};
use howdah_proto::access::AuditEntry;
use howdah_proto::api::Refusal;
use howdah_proto::relay::{Audited, AuditedReply, audited::Change};
use tonic::{Request, Status};

use super::gate::denied;
use super::{Caller, User};
use crate::service::Service;

#[derive(Clone)]
pub struct Guard {
    service: Service,
    /// REST's handlers make requests of their own, which do not carry it.
    caller: Option<Caller>,
}

/// One call of an authenticated user.
struct Visit {
    user: Arc<User>,
    /// It shows only what the user may see.
    service: Service,
}

impl Guard {
    pub fn new(service: Service) -> Self {
        Self { service, caller: None }
    }

    pub fn for_caller(self, caller: Option<Caller>) -> Self {
        Self { caller, ..self }
    }

    /// `None` for a caller who may do anything.
    fn visit<T>(&self, request: &Request<T>) -> Result<Option<Visit>, Status> {
        match self.caller.as_ref().or(request.extensions().get()) {
            Some(Caller::Believed | Caller::Master) => Ok(None),
            Some(Caller::User(user)) => {
                let service = self.service.seen_by((!user.is_admin).then(|| Arc::clone(&user.account)));
                Ok(Some(Visit { user: Arc::clone(user), service }))
            }
            None => Err(denied(Code::E0500, "it is not known who is calling".to_owned())),
        }
    }
}

impl Visit {
    fn name(&self) -> String {
        self.user.account.user.clone()
    }

    async fn needs_admin(&self, action: &str, subject: &str) -> Result<(), Status> {
        if self.user.is_admin {
            return Ok(());
        }
        Err(self.deny(action, subject, Code::E0503, "is no admin".to_owned()).await)
    }

    /// `id` may also name a node or a slot.
    async fn needs_job(&self, action: &str, id: &str) -> Result<(), Status> {
        if self.user.is_admin {
            return Ok(());
        }
        let (job, part) = JobId::split(id);
        match self.service.may_use(job.to_string()).await? {
            Some(true) => Ok(()),
            Some(false) => {
                let code = if job.kind() == JobKind::Workflow { Code::E0508 } else { Code::E0509 };
                let cause = format!("is neither the owner of {job}, nor in its oozie.job.acl, nor an admin");
                Err(self.deny(action, job.as_str(), code, cause).await)
            }
            // Ids can be foreseen. If the call went on, it could meet another user's job that was made meanwhile.
            None => {
                let (code, what) = if part.is_some() { (Code::E0605, "Action") } else { (Code::E0604, "Job") };
                let message = format!("{what} does not exist [{}]", excerpt(id));
                Err(Refusal::new(code.as_str(), message).into_status(tonic::Code::NotFound))
            }
        }
    }

    async fn deny(&self, action: &str, subject: &str, code: Code, cause: String) -> Status {
        self.note(AuditEntry { denied: true, ..self.entry(action, subject) }).await;
        denied(code, format!("{} {cause}", excerpt(&self.name())))
    }

    fn entry(&self, action: &str, subject: &str) -> AuditEntry {
        let User { proxy, method, address, .. } = &*self.user;
        let (proxy, method, address) = (proxy.clone().unwrap_or_default(), method.to_string(), address.to_string());
        let (user, action, subject) = (self.name(), action.to_owned(), excerpt(subject));
        AuditEntry { user, proxy, method, address, action, subject, ..AuditEntry::default() }
    }

    /// For what is no change of the records. Without a majority it is only logged: an operator must still be able to act.
    async fn note(&self, entry: AuditEntry) {
        if let Err(status) = self.service.carry(Audited { entry: Some(entry.clone()), ..Audited::default() }).await {
            tracing::warn!("the audit trail lacks {entry:?}: {}", status.message());
        }
    }

    async fn change(
        &self,
        entry: Option<AuditEntry>,
        request_id: String,
        change: Change,
    ) -> Result<AuditedReply, Status> {
        self.service.carry(Audited { request_id, entry, change: Some(change) }).await
    }
}
