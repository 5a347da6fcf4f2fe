//! The `Cluster` service, which is for admins.

use howdah_proto::cluster::{self as pb, ChangeReply, cluster_server::Cluster};
use tonic::{Request, Response, Status};

use super::Guard;
use crate::service::Service;

impl Guard {
    /// These are no changes of the records, so the trail says that they were asked for, and not how they ended.
    async fn of_admin<T>(&self, request: &Request<T>, action: &str, subject: String) -> Result<&Service, Status> {
        if let Some(visit) = self.visit(request)? {
            visit.needs_admin(action, &subject).await?;
            visit.note(visit.entry(action, &subject)).await;
        }
        Ok(&self.service)
    }
}

#[tonic::async_trait]
impl Cluster for Guard {
    type BackupStream = <Service as Cluster>::BackupStream;

    async fn describe(&self, request: Request<pb::DescribeRequest>) -> Result<Response<pb::Description>, Status> {
        if let Some(visit) = self.visit(&request)? {
            visit.needs_admin("cluster-status", "").await?;
        }
        self.service.describe(request).await
    }

    async fn examine(&self, mut request: Request<pb::ExamineRequest>) -> Result<Response<pb::Diagnosis>, Status> {
        if let Some(visit) = self.visit(&request)? {
            visit.needs_admin("doctor", "").await?;
            request.get_mut().user = visit.name();
        }
        self.service.examine(request).await
    }

    async fn add_master(&self, request: Request<pb::AddMasterRequest>) -> Result<Response<ChangeReply>, Status> {
        let subject = format!("{}={}", request.get_ref().id, request.get_ref().address);
        self.of_admin(&request, "add-master", subject).await?.add_master(request).await
    }

    async fn remove_master(&self, request: Request<pb::RemoveMasterRequest>) -> Result<Response<ChangeReply>, Status> {
        self.of_admin(&request, "remove-master", request.get_ref().id.to_string()).await?.remove_master(request).await
    }

    async fn transfer_leader(
        &self,
        request: Request<pb::TransferLeaderRequest>,
    ) -> Result<Response<ChangeReply>, Status> {
        let subject = request.get_ref().to.map(|id| id.to_string()).unwrap_or_default();
        self.of_admin(&request, "transfer-leader", subject).await?.transfer_leader(request).await
    }

    async fn backup(&self, request: Request<pb::BackupRequest>) -> Result<Response<Self::BackupStream>, Status> {
        self.of_admin(&request, "backup", String::new()).await?.backup(request).await
    }
}
