//! The `Cluster` service: the state of the masters, changes to them, and backups.

use howdah_common::code::Code;
use howdah_engine::cluster_version;
use howdah_proto::api::Refusal;
use howdah_proto::cluster::cluster_client::ClusterClient;
use howdah_proto::cluster::master::Role;
use howdah_proto::cluster::{self as pb, ChangeReply, cluster_server::Cluster};
use howdah_proto::raft::Standing;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status};

use super::routing::{LEADER_WAIT, RETRY_PAUSE, is_forwarded, is_verdict, marked};
use super::{Service, unavailable};
use crate::backup;
use crate::consensus::{ChangeError, Leadership, Unavailable};
use crate::leader::now;

/// A master of version 1 calls only the masters in its `--peers`.
const MEMBERSHIP_VERSION: u32 = 2;
const BACKUP_QUEUE_PARTS: usize = 2;

enum Change {
    Add(pb::AddMasterRequest),
    Remove(pb::RemoveMasterRequest),
    Transfer(pb::TransferLeaderRequest),
}

#[tonic::async_trait]
impl Cluster for Service {
    type BackupStream = BoxStream<pb::BackupPart>;

    async fn describe(&self, _: Request<pb::DescribeRequest>) -> Result<Response<pb::Description>, Status> {
        let masters = self.describe_masters().await;
        let overview = self.read_locally(|records| Ok(records.overview()?)).await?;
        Ok(Response::new(pb::Description {
            cluster_id: self.consensus.cluster_id().unwrap_or_default(),
            cluster_version: self.cluster_version()?,
            master_id: self.id,
            leader_id: self.consensus.leader_id(),
            term: self.consensus.term(),
            masters,
            overview: Some(overview),
        }))
    }

    async fn examine(&self, request: Request<pb::ExamineRequest>) -> Result<Response<pb::Diagnosis>, Status> {
        let cluster = self.describe(Request::new(pb::DescribeRequest {})).await?.into_inner();
        Ok(Response::new(pb::Diagnosis { examinations: self.examine_all(&cluster, request.get_ref()).await? }))
    }

    async fn add_master(&self, request: Request<pb::AddMasterRequest>) -> Result<Response<ChangeReply>, Status> {
        self.change(request.map(Change::Add)).await
    }

    async fn remove_master(&self, request: Request<pb::RemoveMasterRequest>) -> Result<Response<ChangeReply>, Status> {
        self.change(request.map(Change::Remove)).await
    }

    async fn transfer_leader(
        &self,
        request: Request<pb::TransferLeaderRequest>,
    ) -> Result<Response<ChangeReply>, Status> {
        self.change(request.map(Change::Transfer)).await
    }

    async fn backup(&self, request: Request<pb::BackupRequest>) -> Result<Response<Self::BackupStream>, Status> {
        let (time, is_local) = (now().millis(), request.get_ref().local);
        if !is_local {
            self.consensus.read_barrier().await.map_err(unavailable)?;
        } else if *self.consensus.store().applied().borrow() == 0 {
            return Err(refused(format!("master {} holds no records. Ask one that does", self.id)));
        }
        let (consensus, (parts, queue)) = (self.consensus.clone(), mpsc::channel(BACKUP_QUEUE_PARTS));
        tokio::task::spawn_blocking(move || {
            let send = |part| parts.blocking_send(Ok(part)).map_err(std::io::Error::other);
            if let Err(error) = backup::take(&consensus, time, is_local, send) {
                _ = parts.blocking_send(Err(unavailable(error)));
            }
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(queue))))
    }
}

impl Service {
    fn cluster_version(&self) -> Result<u32, Status> {
        cluster_version(&self.consensus.store().read().map_err(unavailable)?).map_err(unavailable)
    }

    async fn describe_masters(&self) -> Vec<pb::Master> {
        let greetings = self.consensus.greet_members().await;
        let (members, voters, leader) = (self.consensus.members(), self.consensus.voters(), self.consensus.leader_id());
        let furthest = greetings.values().flatten().map(|greeting| greeting.applied_index).max().unwrap_or_default();
        let describe = |(id, greeting): (u64, Result<howdah_proto::raft::Greeting, String>)| {
            let known = pb::Master { id, address: members.get(&id).cloned().unwrap_or_default(), ..Default::default() };
            let greeting = match greeting {
                Ok(greeting) => greeting,
                Err(trouble) => return pb::Master { role: Role::Unreachable.into(), trouble, ..known },
            };
            let role = match greeting.standing() {
                _ if leader == Some(id) => Role::Leader,
                Standing::Ready if voters.contains(&id) => Role::Follower,
                _ => Role::Joining,
            };
            pb::Master {
                role: role.into(),
                trouble: self.consensus.hindrance().filter(|_| id == self.id).unwrap_or_default(),
                lag_entries: Some(furthest - greeting.applied_index).filter(|_| !greeting.release.is_empty()),
                release: greeting.release,
                max_cluster_version: greeting.max_cluster_version,
                ..known
            }
        };
        greetings.into_iter().map(describe).collect()
    }

    /// Makes the change on the leader, wherever that is, and follows it through an election.
    async fn change(&self, request: Request<Change>) -> Result<Response<ChangeReply>, Status> {
        let (may_forward, change) = (!is_forwarded(&request), request.into_inner());
        let (mut leadership, mut deadline) = (self.consensus.leadership(), None);
        loop {
            let known = leadership.borrow_and_update().clone();
            match known {
                Leadership::Leading { .. } => match self.make(&change).await {
                    Ok(reply) => return Ok(Response::new(reply)),
                    Err(ChangeError::Refused(cause)) => return Err(refused(cause)),
                    Err(ChangeError::NotLeader) => {}
                },
                _ if !may_forward => return Err(unavailable("this master does not lead")),
                Leadership::Following { id, .. } => match self.forward_change(id, &change).await {
                    Err(status) if status.code() == tonic::Code::Unimplemented => {
                        return Err(refused(format!("the leader, master {id}, runs a release without this command")));
                    }
                    Err(status) if !is_verdict(&status) => {}
                    answer => return answer,
                },
                Leadership::Unknown => {}
            }
            if Instant::now() >= *deadline.get_or_insert_with(|| Instant::now() + LEADER_WAIT) {
                return Err(unavailable(Unavailable));
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn make(&self, change: &Change) -> Result<ChangeReply, ChangeError> {
        let consensus = &self.consensus;
        // A new leader may not have applied the rise of the version, or the last change of members.
        consensus.read_barrier().await.map_err(|_| ChangeError::NotLeader)?;
        let version = self.cluster_version().map_err(|_| ChangeError::NotLeader)?;
        let (changed, leader_id) = match change {
            Change::Transfer(request) => consensus.transfer_leader(request.to).await.map(|to| (to != self.id, to))?,
            _ if version < MEMBERSHIP_VERSION => {
                return Err(ChangeError::Refused(format!(
                    "the masters can be changed from cluster version {MEMBERSHIP_VERSION} on, and this cluster is at \
                     {version}. It rises once every master is up and allows it; see `howdah cluster status`"
                )));
            }
            Change::Add(new) => (consensus.add_master(new.id, &new.address, version).await?, self.id),
            Change::Remove(request) => (consensus.remove_master(request.id).await?, self.id),
        };
        Ok(ChangeReply { changed, leader_id, voters: consensus.voters().into_iter().collect() })
    }

    async fn forward_change(&self, leader: u64, change: &Change) -> Result<Response<ChangeReply>, Status> {
        let mut client = ClusterClient::new(self.consensus.channel(leader).ok_or_else(|| unavailable(Unavailable))?);
        match change {
            Change::Add(request) => client.add_master(marked(request.clone())).await,
            Change::Remove(request) => client.remove_master(marked(*request)).await,
            Change::Transfer(request) => client.transfer_leader(marked(*request)).await,
        }
    }
}

fn refused(cause: String) -> Status {
    Refusal::new(Code::E0307.as_str(), cause).into_status(tonic::Code::FailedPrecondition)
}
