//! The `Jobs` service, which gRPC and REST both call. Any master answers: changes go to the leader, and reads come
//! from the local store once that has caught up.

mod events;
mod output;
mod routing;
mod workers;

use std::sync::Arc;

use howdah_common::code::Code;
use howdah_engine::views::{self, ViewError};
use howdah_engine::{Rejection, RejectionKind, Reply};
use howdah_proto::api::{self, Refusal, jobs_server::Jobs};
use howdah_proto::model::Event;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status};

use self::output::Links;
use self::routing::Router;
use crate::Options;
use crate::consensus::{Consensus, Leadership};
use crate::leader::{Leader, now};
use crate::store::Reader;

#[derive(Clone)]
pub struct Service {
    id: u64,
    address: String,
    consensus: Consensus,
    leader: Leader,
    router: Arc<Router>,
    links: Arc<Links>,
}

impl Service {
    pub fn new(options: &Options, consensus: Consensus, leader: Leader) -> Self {
        let router = Arc::new(Router::new(&options.peers, &consensus, &leader));
        let address = options.peers.get(&options.id).cloned().unwrap_or_default();
        Self { id: options.id, address, consensus, leader, router, links: Arc::default() }
    }

    /// Reads after every write that any master has acknowledged.
    async fn read<T: Send + 'static>(
        &self,
        view: impl FnOnce(&Reader) -> Result<T, ViewError> + Send + 'static,
    ) -> Result<T, Status> {
        self.consensus.read_barrier().await.map_err(unavailable)?;
        let store = self.consensus.store().clone();
        let read = tokio::task::spawn_blocking(move || view(&store.read().map_err(|e| ViewError::Storage(e.into()))?));
        match read.await.map_err(unavailable)? {
            Ok(value) => Ok(value),
            Err(ViewError::Rejected(rejection)) => Err(refused(rejection)),
            Err(ViewError::Storage(fault)) => Err(unavailable(fault)),
        }
    }
}

fn unavailable(cause: impl ToString) -> Status {
    Refusal::new(Code::E0603.as_str(), cause.to_string()).into_status(tonic::Code::Unavailable)
}

fn refused(rejection: Rejection) -> Status {
    let mut refusal = Refusal::new(rejection.problems.code().as_str(), rejection.problems.to_string());
    let code = match rejection.kind {
        RejectionKind::Invalid => tonic::Code::InvalidArgument,
        RejectionKind::NotFound => tonic::Code::NotFound,
        RejectionKind::WrongState => tonic::Code::FailedPrecondition,
        RejectionKind::Busy { retry_after } => {
            refusal.retry_after_ms = retry_after.as_millis().try_into().unwrap_or(u32::MAX);
            tonic::Code::ResourceExhausted
        }
    };
    refusal.into_status(code)
}

#[tonic::async_trait]
impl Jobs for Service {
    type ReadEventsStream = BoxStream<Event>;
    type ReadOutputStream = BoxStream<api::OutputChunk>;

    async fn submit(&self, request: Request<api::SubmitRequest>) -> Result<Response<api::SubmitReply>, Status> {
        match self.router.send(request.map(howdah_engine::Request::Submit)).await? {
            Reply::Submit(reply) => Ok(Response::new(reply)),
            Reply::Control(_) => Err(Status::internal("a submission got the reply to another request")),
        }
    }

    async fn control(&self, request: Request<api::ControlRequest>) -> Result<Response<api::ControlReply>, Status> {
        match self.router.send(request.map(howdah_engine::Request::Control)).await? {
            Reply::Control(reply) => Ok(Response::new(reply)),
            Reply::Submit(_) => Err(Status::internal("an operation got the reply to another request")),
        }
    }

    async fn get_job(&self, request: Request<api::GetJobRequest>) -> Result<Response<api::Job>, Status> {
        self.read(move |records| views::job(records, request.get_ref())).await.map(Response::new)
    }

    async fn get_definition(
        &self,
        request: Request<api::GetDefinitionRequest>,
    ) -> Result<Response<api::Definition>, Status> {
        self.read(move |records| views::definition(records, &request.get_ref().job_id)).await.map(Response::new)
    }

    async fn list_jobs(&self, request: Request<api::ListJobsRequest>) -> Result<Response<api::JobList>, Status> {
        self.read(move |records| views::list(records, request.get_ref(), now())).await.map(Response::new)
    }

    async fn read_events(
        &self,
        request: Request<api::ReadEventsRequest>,
    ) -> Result<Response<Self::ReadEventsStream>, Status> {
        events::stream(self.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn read_output(
        &self,
        request: Request<api::ReadOutputRequest>,
    ) -> Result<Response<Self::ReadOutputStream>, Status> {
        output::stream(self.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn get_status(&self, _: Request<api::GetStatusRequest>) -> Result<Response<api::ClusterStatus>, Status> {
        let (leader_id, leader_address) = match self.consensus.leadership().borrow().clone() {
            Leadership::Leading { .. } => (Some(self.id), self.address.clone()),
            Leadership::Following { id, address } => (Some(id), address),
            Leadership::Unknown => (None, String::new()),
        };
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Ok(Response::new(api::ClusterStatus { master_id: self.id, version, leader_id, leader_address }))
    }
}
