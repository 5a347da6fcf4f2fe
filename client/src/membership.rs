//! Calls that look after the masters: their state, who they are, who leads, and backups.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::cluster::cluster_client::ClusterClient;
use howdah_proto::cluster::{
    AddMasterRequest, BackupPart, BackupRequest, ChangeReply, DescribeRequest, Description, Diagnosis, ExamineRequest,
    RemoveMasterRequest, TransferLeaderRequest,
};
use tonic::{Code, Response, Status};

use crate::login::Link;
use crate::masters::Retry;
use crate::{Client, Error};

impl Client {
    /// Every master's role, lag and release, with the workers and the queue. It needs no majority.
    pub async fn describe(&self) -> Result<Description, Error> {
        self.call_cluster(|mut stub| async move { stub.describe(DescribeRequest {}).await }).await
    }

    /// Has every master and worker test its surroundings. It needs no majority, and may take most of a minute.
    pub async fn examine(&self) -> Result<Diagnosis, Error> {
        let request = || ExamineRequest { user: self.user.clone() };
        self.call_cluster(|mut stub| async move { stub.examine(request()).await }).await
    }

    /// Returns once master `id`, which must be running at `address`, has caught up and votes.
    pub async fn add_master(&self, id: u64, address: &str) -> Result<ChangeReply, Error> {
        let request = || AddMasterRequest { id, address: address.to_owned() };
        self.call_cluster(|mut stub| async move { stub.add_master(request()).await }).await
    }

    /// Refused if the masters that remain could not make a majority now.
    pub async fn remove_master(&self, id: u64) -> Result<ChangeReply, Error> {
        self.call_cluster(|mut stub| async move { stub.remove_master(RemoveMasterRequest { id }).await }).await
    }

    /// Hands the leadership to master `to`, or else to the follower that is furthest ahead.
    pub async fn transfer_leader(&self, to: Option<u64>) -> Result<ChangeReply, Error> {
        self.call_cluster(|mut stub| async move { stub.transfer_leader(TransferLeaderRequest { to }).await }).await
    }

    /// The parts of a backup that holds all that was acknowledged before the call. A broken stream is not resumed.
    ///
    /// With `local`, it holds all that the master that answers has, and needs no majority.
    pub async fn backup(&self, local: bool) -> Result<BoxStream<'static, Result<BackupPart, Error>>, Error> {
        let parts = self.call_cluster(|mut stub| async move { stub.backup(BackupRequest { local }).await }).await?;
        Ok(parts.map_err(|status| Error::of(&status)).boxed())
    }

    async fn call_cluster<T, F>(&self, send: impl Fn(ClusterClient<Link>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let call = |channel| {
            let answer = send(ClusterClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES));
            // During an upgrade, another master may know the call.
            futures::TryFutureExt::map_err(answer, |status| match status.code() {
                Code::Unimplemented => Status::unavailable("the master runs a release without this command"),
                _ => status,
            })
        };
        self.masters.find_leader().await;
        self.masters.call_over(&mut Retry::new(self.patience), call).await
    }
}
