//! The `Access` service: users' tokens, and the audit trail.

use std::time::Duration;

use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_proto::access::{self as pb, access_server::Access};
use howdah_proto::api::Refusal;
use howdah_proto::record;
use howdah_proto::relay::audited::Change;
use howdah_security::secret;
use tonic::{Request, Response, Status};

use super::{Guard, Visit};
use crate::access::Method;
use crate::leader::now;
use crate::service::{Service, unavailable};

/// Lets a scanner find a token that has leaked.
const PREFIX: &str = "howdah_";
const DEFAULT_DAYS: u32 = 90;
const MAX_DAYS: u32 = 3650;
const MAX_TEXT_BYTES: usize = 256;

impl Guard {
    fn authenticated<T>(&self, request: &Request<T>) -> Result<Visit, Status> {
        let message = "this cluster authenticates nobody, and so has no tokens or audit trail; see docs/security.md";
        let refusal = || Refusal::new(Code::E0307.as_str(), message).into_status(tonic::Code::FailedPrecondition);
        self.visit(request)?.ok_or_else(refusal)
    }
}

impl Service {
    /// The token whose secret this is. It asks a majority, so that a revocation counts at once on every master.
    pub(in crate::access) async fn token_of(&self, sent: &str) -> Result<Option<pb::Token>, Status> {
        let Some((id, _)) = sent.strip_prefix(PREFIX).and_then(|rest| rest.split_once('_')) else { return Ok(None) };
        let id = id.to_owned();
        let stored = self.read(move |records| Ok(records.token(&id)?)).await?;
        Ok(stored.filter(|token| token.digest == secret::digest(sent)).and_then(|token| token.shown))
    }
}

#[tonic::async_trait]
impl Access for Guard {
    async fn issue_token(&self, request: Request<pb::IssueTokenRequest>) -> Result<Response<pb::IssuedToken>, Status> {
        const ACTION: &str = "issue-token";
        let (visit, pb::IssueTokenRequest { user, label, days }) =
            (self.authenticated(&request)?, request.into_inner());
        let user = if user.is_empty() { visit.name() } else { user };
        if matches!(visit.user.method, Method::Token(_)) || visit.user.proxy.is_some() {
            // Or whoever had stolen a token could outlast its revocation.
            let cause = "gets a token only after a login by certificate, password or Kerberos".to_owned();
            return Err(visit.deny(ACTION, &user, Code::E0500, cause).await);
        } else if user != visit.name() {
            visit.needs_admin(ACTION, &user).await?;
        }
        let is_plain = |text: &String| text.len() <= MAX_TEXT_BYTES && !text.contains(char::is_control);
        if days > MAX_DAYS || ![&user, &label].into_iter().all(is_plain) {
            let limits =
                format!("at most {MAX_DAYS} days, and a user and a label of one line of {MAX_TEXT_BYTES} bytes");
            return Err(Refusal::new(Code::E0303.as_str(), format!("a token takes {limits}"))
                .into_status(tonic::Code::InvalidArgument));
        }
        let (id, start) = (secret::random(6).map_err(unavailable)?, now());
        let sent = format!("{PREFIX}{id}_{}", secret::random(32).map_err(unavailable)?);
        let expiry = start + Duration::from_secs(24 * 3600) * if days == 0 { DEFAULT_DAYS } else { days };
        let entry = visit.entry(ACTION, &format!("{id} for {user}"));
        let token = Some(pb::Token { id, user, label, created_time: start.millis(), expiry_time: expiry.millis() });
        let stored = record::Token { shown: token.clone(), digest: secret::digest(&sent).into() };
        visit.change(Some(entry), String::new(), Change::IssueToken(stored)).await?;
        Ok(Response::new(pb::IssuedToken { token, secret: sent }))
    }

    async fn list_tokens(&self, request: Request<pb::ListTokensRequest>) -> Result<Response<pb::TokenList>, Status> {
        let tokens = self.authenticated(&request)?.service.read(|records| Ok(records.tokens()?)).await?;
        Ok(Response::new(pb::TokenList { tokens }))
    }

    async fn revoke_token(
        &self,
        request: Request<pb::RevokeTokenRequest>,
    ) -> Result<Response<pb::RevokeTokenReply>, Status> {
        const ACTION: &str = "revoke-token";
        let (visit, id) = (self.authenticated(&request)?, request.into_inner().id);
        let sought = id.clone();
        let found = visit.service.read(move |records| Ok(records.token(&sought)?)).await?;
        let Some(token) = found.and_then(|token| token.shown) else {
            // What was given may be a whole secret, in place of its id.
            let message = format!("no token has the id {}", excerpt(id.split('_').next().unwrap_or_default()));
            return Err(Refusal::new(Code::E0604.as_str(), message).into_status(tonic::Code::NotFound));
        };
        if token.user != visit.name() {
            visit.needs_admin(ACTION, &id).await?;
        }
        visit.change(Some(visit.entry(ACTION, &id)), String::new(), Change::RevokeToken(id)).await?;
        Ok(Response::new(pb::RevokeTokenReply {}))
    }

    async fn read_audit(&self, request: Request<pb::ReadAuditRequest>) -> Result<Response<pb::AuditPage>, Status> {
        let visit = self.authenticated(&request)?;
        visit.needs_admin("read-audit", "").await?;
        let entries = visit.service.read(move |records| Ok(records.audit(request.get_ref())?)).await?;
        Ok(Response::new(pb::AuditPage { entries }))
    }
}
