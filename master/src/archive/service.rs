//! The `Archive` service, which workers and the other masters call.

use std::collections::{BTreeSet, HashSet};

use howdah_proto::archive::{
    IdentifyRequest, Identity, InquireReply, InquireRequest, Inventory, Piece, ReadReply, ReadRequest, Receipt,
    RepairReply, RepairRequest, archive_server,
};
use tonic::{Request, Response, Status, Streaming};

use super::repair::MAX_INVENTORY_IDS;
use super::shelf::Entry;
use super::{Archive, Keeper, format, intake, unavailable};

impl Keeper {
    pub(super) fn check_cluster(&self, cluster_id: &str) -> Result<(), Status> {
        match self.consensus.cluster_id() {
            Some(own) if own == cluster_id => Ok(()),
            Some(_) => Err(Status::failed_precondition("this master is of another cluster")),
            None => Err(unavailable("this master does not know its cluster yet")),
        }
    }
}

#[tonic::async_trait]
impl archive_server::Archive for Archive {
    async fn identify(&self, _: Request<IdentifyRequest>) -> Result<Response<Identity>, Status> {
        let Keeper { id, consensus, .. } = &*self.0;
        let (cluster_id, masters) = (consensus.cluster_id().unwrap_or_default(), consensus.members());
        Ok(Response::new(Identity { master_id: *id, cluster_id, masters: masters.into_values().collect() }))
    }

    async fn store(&self, request: Request<Streaming<Piece>>) -> Result<Response<Receipt>, Status> {
        Ok(Response::new(Receipt { verdicts: intake::store(&self.0, request.into_inner()).await? }))
    }

    async fn read(&self, request: Request<ReadRequest>) -> Result<Response<ReadReply>, Status> {
        let request = request.into_inner();
        self.0.check_cluster(&request.cluster_id)?;
        let part = self.0.own.read(&request.cluster_id, &request.attempt_id, request.stream(), request.offset).await;
        let mut part = part.map_err(Status::data_loss)?;
        if let Some(part) = part.as_mut().filter(|part| (1..part.data.len() as u64).contains(&request.limit)) {
            part.data.truncate(request.limit as usize);
            part.complete = false;
        }
        Ok(Response::new(ReadReply { part }))
    }

    async fn inquire(&self, request: Request<InquireRequest>) -> Result<Response<InquireReply>, Status> {
        let InquireRequest { cluster_id, inquiry } = request.into_inner();
        self.0.check_cluster(&cluster_id)?;
        let findings = self.0.own.inquire(&cluster_id, &inquiry.unwrap_or_default()).await;
        Ok(Response::new(InquireReply { findings: findings.map_err(Status::data_loss)? }))
    }

    async fn find_missing(&self, request: Request<Inventory>) -> Result<Response<Inventory>, Status> {
        let (mut inventory, shelf) = (request.into_inner(), &self.0.own);
        self.0.check_cluster(&inventory.cluster_id)?;
        if inventory.attempt_ids.len() > MAX_INVENTORY_IDS {
            return Err(Status::invalid_argument(format!("a call may name {MAX_INVENTORY_IDS} logs")));
        }
        let (home, mut held) = (shelf.home(&inventory.cluster_id).map_err(unavailable)?, HashSet::new());
        for folder in BTreeSet::from_iter(inventory.attempt_ids.iter().filter_map(|id| format::folder(id))) {
            let entries = shelf.entries(&home.child(folder)).await.map_err(unavailable)?;
            held.extend(entries.into_iter().filter(Entry::is_whole).map(|entry| entry.attempt_id));
        }
        inventory.attempt_ids.retain(|id| !held.contains(id));
        Ok(Response::new(inventory))
    }

    async fn ask_for_repair(&self, request: Request<RepairRequest>) -> Result<Response<RepairReply>, Status> {
        self.0.check_cluster(&request.get_ref().cluster_id)?;
        self.0.repair_wanted.notify_one();
        Ok(Response::new(RepairReply {}))
    }
}
