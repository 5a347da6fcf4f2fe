//! The `Jobs` service, which gRPC and REST both call through the guard. Any master answers: changes go to the leader,
//! and reads come from the local store once that has caught up.

mod cluster;
mod delegation;
mod events;
mod examination;
mod input_checks;
mod inquiries;
mod log;
mod output;
mod routing;
mod single_action;
mod validation;
mod workers;

use std::path::Path;
use std::sync::Arc;

use howdah_common::code::Code;
use howdah_common::settings::Settings;
use howdah_common::workflow::Definition;
use howdah_engine::views::{Reading, ViewError, Viewer};
use howdah_engine::{Rejection, RejectionKind, Reply};
use howdah_filesystems::FileSystems;
use howdah_proto::api::{self, Refusal, jobs_server::Jobs};
use howdah_proto::cluster::ExamineRequest;
use howdah_proto::model::{Event, Examination};
use howdah_proto::relay::{Audited, AuditedReply, SlotName, relay_server::Relay};
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status};

pub use self::output::Links;
use self::routing::Router;
use crate::archive::Archive;
use crate::consensus::Consensus;
use crate::leader::{Leader, now};
use crate::{Options, graph};

#[derive(Clone)]
pub struct Service {
    id: u64,
    consensus: Consensus,
    leader: Leader,
    router: Arc<Router>,
    links: Arc<Links>,
    archive: Archive,
    settings: Arc<Settings>,
    files: FileSystems,
    data: Arc<Path>,
    viewer: Option<Arc<Viewer>>,
}

impl Service {
    pub fn new(
        options: &Options,
        consensus: Consensus,
        leader: Leader,
        files: FileSystems,
        links: Arc<Links>,
        archive: Archive,
    ) -> Self {
        let router = Arc::new(Router::new(&consensus, &leader));
        let settings = Arc::new(options.settings.clone());
        let (id, data) = (options.id, options.data.as_path().into());
        Self { id, consensus, leader, router, links, archive, settings, files, data, viewer: None }
    }

    /// Its lists then hold only the jobs that the viewer may see.
    pub fn seen_by(&self, viewer: Option<Arc<Viewer>>) -> Self {
        Self { viewer, ..self.clone() }
    }

    /// Whether the viewer may. `None` if there is no such job.
    pub async fn may_use(&self, job: String) -> Result<Option<bool>, Status> {
        self.read(move |records| Ok(records.may_use(&job)?)).await
    }

    /// Has the leader commit what this master has authorised.
    pub async fn carry(&self, change: Audited) -> Result<AuditedReply, Status> {
        Relay::carry(self, Request::new(change)).await.map(Response::into_inner)
    }

    /// Reads after every write that any master has acknowledged.
    pub async fn read<T: Send + 'static>(
        &self,
        view: impl FnOnce(Reading) -> Result<T, ViewError> + Send + 'static,
    ) -> Result<T, Status> {
        self.consensus.read_barrier().await.map_err(unavailable)?;
        self.read_locally(view).await
    }

    async fn read_locally<T: Send + 'static>(
        &self,
        view: impl FnOnce(Reading) -> Result<T, ViewError> + Send + 'static,
    ) -> Result<T, Status> {
        let (store, settings, viewer) = (self.consensus.store().clone(), self.settings.clone(), self.viewer.clone());
        let read = tokio::task::spawn_blocking(move || {
            let records = store.read().map_err(|error| ViewError::Storage(error.into()))?;
            view(Reading::new(&records, &settings, now()).seen_by(viewer.as_deref()))
        });
        match read.await.map_err(unavailable)? {
            Ok(value) => Ok(value),
            Err(ViewError::Rejected(rejection)) => Err(refused(rejection)),
            Err(ViewError::Storage(fault)) => Err(unavailable(fault)),
        }
    }
}

/// The workflow that runs the one action.
pub async fn expand_action(request: api::SubmitActionRequest) -> Result<api::SubmitRequest, Status> {
    let expanded = tokio::task::spawn_blocking(move || single_action::expand(request)).await.map_err(unavailable)?;
    expanded.map_err(|problems| refused(problems.into()))
}

pub fn unavailable(cause: impl ToString) -> Status {
    Refusal::new(Code::E0603.as_str(), cause.to_string()).into_status(tonic::Code::Unavailable)
}

fn misanswered() -> Status {
    Status::internal("the request got the reply to another kind of request")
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
impl Relay for Service {
    async fn carry(&self, request: Request<Audited>) -> Result<Response<AuditedReply>, Status> {
        match self.router.send(request.map(|change| howdah_engine::Request::Audited(change.into()))).await? {
            Reply::Audited(reply) => Ok(Response::new(*reply)),
            _ => Err(misanswered()),
        }
    }

    async fn ask_input_check(&self, request: Request<SlotName>) -> Result<Response<api::InputCheck>, Status> {
        let check = self.ask_own_engine(request.into_inner()).await;
        check.map(Response::new).ok_or_else(|| unavailable("this master does not lead"))
    }

    async fn examine_master(&self, request: Request<ExamineRequest>) -> Result<Response<Examination>, Status> {
        Ok(Response::new(self.examine_self(&request.get_ref().user).await))
    }
}

#[tonic::async_trait]
impl Jobs for Service {
    type ReadEventsStream = BoxStream<Event>;
    type ReadLogStream = BoxStream<api::LogText>;
    type ReadOutputStream = BoxStream<api::OutputChunk>;

    async fn submit(&self, request: Request<api::SubmitRequest>) -> Result<Response<api::SubmitReply>, Status> {
        match self.router.send(request.map(howdah_engine::Request::Submit)).await? {
            Reply::Submit(reply) => Ok(Response::new(reply)),
            _ => Err(misanswered()),
        }
    }

    async fn submit_action(
        &self,
        request: Request<api::SubmitActionRequest>,
    ) -> Result<Response<api::SubmitReply>, Status> {
        self.submit(Request::new(expand_action(request.into_inner()).await?)).await
    }

    async fn control(&self, request: Request<api::ControlRequest>) -> Result<Response<api::ControlReply>, Status> {
        match self.router.send(request.map(howdah_engine::Request::Control)).await? {
            Reply::Control(reply) => Ok(Response::new(reply)),
            _ => Err(misanswered()),
        }
    }

    async fn get_job(&self, request: Request<api::GetJobRequest>) -> Result<Response<api::Job>, Status> {
        self.read(move |records| records.job(request.get_ref())).await.map(Response::new)
    }

    async fn get_definition(
        &self,
        request: Request<api::GetDefinitionRequest>,
    ) -> Result<Response<api::Definition>, Status> {
        self.read(move |records| records.definition(&request.get_ref().job_id)).await.map(Response::new)
    }

    async fn get_graph(&self, request: Request<api::GetGraphRequest>) -> Result<Response<api::Graph>, Status> {
        let request = request.into_inner();
        let draw = move |records: Reading| {
            let (xml, reached) = records.graph(&request.job_id)?;
            let definition = Definition::parse_stored(&request.job_id, &xml).map_err(Rejection::from)?;
            Ok(graph::draw(&definition, &reached, request.format(), request.show_kill)?)
        };
        self.read(draw).await.map(Response::new)
    }

    async fn list_jobs(&self, request: Request<api::ListJobsRequest>) -> Result<Response<api::JobList>, Status> {
        self.read(move |records| records.list(request.get_ref())).await.map(Response::new)
    }

    async fn read_events(
        &self,
        request: Request<api::ReadEventsRequest>,
    ) -> Result<Response<Self::ReadEventsStream>, Status> {
        events::stream(self.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn read_log(&self, request: Request<api::ReadLogRequest>) -> Result<Response<Self::ReadLogStream>, Status> {
        log::stream(self.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn read_output(
        &self,
        request: Request<api::ReadOutputRequest>,
    ) -> Result<Response<Self::ReadOutputStream>, Status> {
        output::stream(self.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn search_output(
        &self,
        request: Request<api::SearchOutputRequest>,
    ) -> Result<Response<api::OutputMatches>, Status> {
        self.search(request.into_inner()).await.map(Response::new)
    }

    async fn get_attempt(
        &self,
        request: Request<api::GetAttemptRequest>,
    ) -> Result<Response<api::AttemptDetail>, Status> {
        self.attempt(request.into_inner().attempt_id).await.map(Response::new)
    }

    async fn get_input_check(
        &self,
        request: Request<api::GetInputCheckRequest>,
    ) -> Result<Response<api::InputCheck>, Status> {
        self.input_check(request.into_inner().slot_id).await.map(Response::new)
    }

    async fn explain(&self, request: Request<api::ExplainRequest>) -> Result<Response<api::Explanation>, Status> {
        self.read(move |records| records.why(&request.get_ref().id)).await.map(Response::new)
    }

    async fn plan_backfill(
        &self,
        request: Request<api::PlanBackfillRequest>,
    ) -> Result<Response<api::BackfillPlan>, Status> {
        self.read(move |records| records.plan_backfill(request.get_ref())).await.map(Response::new)
    }

    async fn list_bundle_slots(
        &self,
        request: Request<api::ListBundleSlotsRequest>,
    ) -> Result<Response<api::BundleSlotList>, Status> {
        self.read(move |records| records.bundle_slots(request.get_ref())).await.map(Response::new)
    }

    async fn list_slas(&self, request: Request<api::ListSlasRequest>) -> Result<Response<api::SlaList>, Status> {
        self.read(move |records| records.slas(request.get_ref())).await.map(Response::new)
    }

    async fn list_sla_events(
        &self,
        request: Request<api::ListSlaEventsRequest>,
    ) -> Result<Response<api::SlaEventList>, Status> {
        self.read(move |records| records.sla_events(request.get_ref())).await.map(Response::new)
    }

    async fn validate(&self, request: Request<api::ValidateRequest>) -> Result<Response<api::ValidateReply>, Status> {
        let verdict = validation::validate(&self.files, &self.settings, request.into_inner()).await;
        verdict.map(|()| Response::new(api::ValidateReply {})).map_err(|problems| refused(problems.into()))
    }

    async fn get_mode(&self, _: Request<api::GetModeRequest>) -> Result<Response<api::ModeReply>, Status> {
        self.read(|records| Ok(api::ModeReply { mode: records.mode()?.into() })).await.map(Response::new)
    }

    async fn get_overview(&self, _: Request<api::GetOverviewRequest>) -> Result<Response<api::Overview>, Status> {
        self.read(|records| Ok(records.overview()?)).await.map(Response::new)
    }

    async fn administer(
        &self,
        request: Request<api::AdministerRequest>,
    ) -> Result<Response<api::AdministerReply>, Status> {
        match self.router.send(request.map(howdah_engine::Request::Administer)).await? {
            Reply::Administer(reply) => Ok(Response::new(reply)),
            _ => Err(misanswered()),
        }
    }

    async fn get_status(&self, _: Request<api::GetStatusRequest>) -> Result<Response<api::ClusterStatus>, Status> {
        let (leader_id, masters) = (self.consensus.leader_id(), self.consensus.members());
        let leader_address = leader_id.and_then(|id| masters.get(&id).cloned()).unwrap_or_default();
        let (version, masters) = (env!("CARGO_PKG_VERSION").to_owned(), masters.into_iter().collect());
        Ok(Response::new(api::ClusterStatus { master_id: self.id, version, leader_id, leader_address, masters }))
    }
}
