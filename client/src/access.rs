//! Calls about tokens and the audit trail, for a cluster that authenticates its users.

use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::access::access_client::AccessClient;
use howdah_proto::access::{
    AuditEntry, IssueTokenRequest, IssuedToken, ListTokensRequest, ReadAuditRequest, RevokeTokenRequest, Token,
};
use tonic::{Response, Status};

use crate::login::Link;
use crate::masters::Retry;
use crate::{Client, Error};

impl Client {
    /// A token that logs a program in, until it expires or is revoked. A call that had to be repeated may leave a
    /// second one, whose secret nobody has.
    pub async fn issue_token(&self, request: &IssueTokenRequest) -> Result<IssuedToken, Error> {
        self.call_access(|mut stub| async move { stub.issue_token(request.clone()).await }).await
    }

    /// The caller's own, or for an admin everyone's.
    pub async fn tokens(&self) -> Result<Vec<Token>, Error> {
        Ok(self.call_access(|mut stub| async move { stub.list_tokens(ListTokensRequest {}).await }).await?.tokens)
    }

    /// From then on, no master takes it for a new call.
    pub async fn revoke_token(&self, id: &str) -> Result<(), Error> {
        let request = || RevokeTokenRequest { id: id.to_owned() };
        self.call_access(|mut stub| async move { stub.revoke_token(request()).await }).await.map(drop)
    }

    /// Who has done what, newest first. For admins.
    pub async fn audit(&self, request: &ReadAuditRequest) -> Result<Vec<AuditEntry>, Error> {
        Ok(self.call_access(|mut stub| async move { stub.read_audit(request.clone()).await }).await?.entries)
    }

    async fn call_access<T, F>(&self, send: impl Fn(AccessClient<Link>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let call = |link| send(AccessClient::new(link).max_decoding_message_size(MAX_MESSAGE_BYTES));
        self.masters.call_over(&mut Retry::new(self.patience), call).await
    }
}
