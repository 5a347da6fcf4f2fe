//! Calls about the cluster as a whole.

use howdah_proto::api::administer_request::Operation;
use howdah_proto::api::{
    AdministerReply, AdministerRequest, ClusterStatus, GetModeRequest, GetOverviewRequest, GetStatusRequest, Overview,
};
use howdah_proto::model::SystemMode;

use crate::{Client, Error, Purge};

impl Client {
    /// The master that answered, its version, and the leader that it knows of. It needs no majority.
    pub async fn status(&self) -> Result<ClusterStatus, Error> {
        self.read(GetStatusRequest {}, |mut stub, request| async move { stub.get_status(request).await }).await
    }

    /// The mode, the counts of jobs, the workers, the queue and the settings.
    pub async fn overview(&self) -> Result<Overview, Error> {
        let request = GetOverviewRequest { user: self.user.clone() };
        self.read(request, |mut stub, request| async move { stub.get_overview(request).await }).await
    }

    /// What the cluster accepts and does.
    pub async fn mode(&self) -> Result<SystemMode, Error> {
        Ok(self.read(GetModeRequest {}, |mut stub, request| async move { stub.get_mode(request).await }).await?.mode())
    }

    /// Sets what the cluster accepts and does.
    pub async fn set_mode(&self, mode: SystemMode) -> Result<(), Error> {
        self.administer(Operation::SetMode(mode.into())).await.map(drop)
    }

    /// Starts to delete old finished jobs. It does not wait until they are gone.
    pub async fn purge(&self, ages: Purge) -> Result<(), Error> {
        self.administer(Operation::Purge(ages)).await.map(drop)
    }

    pub(crate) async fn administer(&self, operation: Operation) -> Result<AdministerReply, Error> {
        let request =
            |request_id| AdministerRequest { request_id, user: self.user.clone(), operation: Some(operation) };
        self.write(request, |mut stub, request| async move { stub.administer(request).await }).await
    }
}
