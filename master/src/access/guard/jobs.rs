//! What each call of the `Jobs` service needs.

use std::mem::take;

use howdah_engine::views::Reading;
use howdah_proto::api::{
    self, administer_request, control_request, jobs_server::Jobs, submit_request::Mode, transfer::Step,
};
use howdah_proto::model::SystemMode;
use howdah_proto::relay::audited::Change;
use tonic::{Request, Response, Status};

use super::Guard;
use crate::service::{self, Service};

/// The site's settings that Hue reads on behalf of its users.
const OPEN_SETTINGS: [&str; 3] = ["oozie.services.ext", "oozie.credentials.credentialclasses", "oozie.email.smtp.host"];

const COMPARE: &str = "import-compare";

type Answer<T> = Result<Response<T>, Status>;

impl Guard {
    /// For a call about one job.
    async fn of_job<T>(&self, request: &Request<T>, action: &str, id: fn(&T) -> &str) -> Result<&Service, Status> {
        if let Some(visit) = self.visit(request)? {
            visit.needs_job(action, id(request.get_ref())).await?;
        }
        Ok(&self.service)
    }

    /// The same, for a call that goes on to other jobs, of which it then sees only those that the user may.
    async fn starting_at<T>(&self, request: &Request<T>, id: fn(&T) -> &str) -> Result<Service, Status> {
        self.of_job(request, "read", id).await?;
        self.of_any(request)
    }

    /// For a call that any user may make. Its lists hold only the jobs that the user may see.
    fn of_any<T>(&self, request: &Request<T>) -> Result<Service, Status> {
        Ok(self.visit(request)?.map_or_else(|| self.service.clone(), |visit| visit.service))
    }
}

#[tonic::async_trait]
impl Jobs for Guard {
    type ReadEventsStream = <Service as Jobs>::ReadEventsStream;
    type ReadLogStream = <Service as Jobs>::ReadLogStream;
    type ReadOutputStream = <Service as Jobs>::ReadOutputStream;

    async fn submit(&self, request: Request<api::SubmitRequest>) -> Answer<api::SubmitReply> {
        let Some(visit) = self.visit(&request)? else { return self.service.submit(request).await };
        let mut request = api::SubmitRequest { user: visit.name(), ..request.into_inner() };
        let entry = (request.mode() != Mode::DryRun).then(|| visit.entry("submit", ""));
        let reply = visit.change(entry, take(&mut request.request_id), Change::Submit(request)).await?;
        Ok(Response::new(reply.submit.unwrap_or_default()))
    }

    async fn submit_action(&self, mut request: Request<api::SubmitActionRequest>) -> Answer<api::SubmitReply> {
        if let Some(visit) = self.visit(&request)? {
            request.get_mut().user = visit.name();
        }
        let (metadata, extensions, request) = request.into_parts();
        self.submit(Request::from_parts(metadata, extensions, service::expand_action(request).await?)).await
    }

    async fn control(&self, request: Request<api::ControlRequest>) -> Answer<api::ControlReply> {
        let Some(visit) = self.visit(&request)? else { return self.service.control(request).await };
        let mut request = api::ControlRequest { user: visit.name(), ..request.into_inner() };
        let action = control_name(request.operation.as_ref());
        visit.needs_job(action, &request.job_id).await?;
        if let Some(control_request::Operation::Backfill(backfill)) = &request.operation {
            for leader in &backfill.after {
                visit.needs_job(action, leader).await?;
            }
        }
        let entry = Some(visit.entry(action, &request.job_id));
        let reply = visit.change(entry, take(&mut request.request_id), Change::Control(request)).await?;
        Ok(Response::new(reply.control.unwrap_or_default()))
    }

    async fn administer(&self, request: Request<api::AdministerRequest>) -> Answer<api::AdministerReply> {
        let Some(visit) = self.visit(&request)? else { return self.service.administer(request).await };
        let mut request = api::AdministerRequest { user: visit.name(), ..request.into_inner() };
        let (action, subject) = administration_name(request.operation.as_ref());
        visit.needs_admin(action, &subject).await?;
        // A shadow run would fill the trail with these, and they change nothing.
        let entry = (action != COMPARE).then(|| visit.entry(action, &subject));
        let reply = visit.change(entry, take(&mut request.request_id), Change::Administer(request)).await?;
        Ok(Response::new(reply.administer.unwrap_or_default()))
    }

    async fn get_job(&self, request: Request<api::GetJobRequest>) -> Answer<api::Job> {
        self.of_job(&request, "read", |it| &it.id).await?.get_job(request).await
    }

    async fn get_definition(&self, request: Request<api::GetDefinitionRequest>) -> Answer<api::Definition> {
        self.of_job(&request, "read-definition", |it| &it.job_id).await?.get_definition(request).await
    }

    async fn get_graph(&self, request: Request<api::GetGraphRequest>) -> Answer<api::Graph> {
        self.of_job(&request, "read-definition", |it| &it.job_id).await?.get_graph(request).await
    }

    async fn read_events(&self, request: Request<api::ReadEventsRequest>) -> Answer<Self::ReadEventsStream> {
        self.of_job(&request, "read-log", |it| &it.job_id).await?.read_events(request).await
    }

    async fn read_log(&self, request: Request<api::ReadLogRequest>) -> Answer<Self::ReadLogStream> {
        self.of_job(&request, "read-log", |it| &it.id).await?.read_log(request).await
    }

    async fn read_output(&self, request: Request<api::ReadOutputRequest>) -> Answer<Self::ReadOutputStream> {
        let service = self.of_job(&request, "read-output", |it| Reading::job_of_attempt(&it.attempt_id)).await?;
        service.read_output(request).await
    }

    async fn search_output(&self, request: Request<api::SearchOutputRequest>) -> Answer<api::OutputMatches> {
        let service = self.of_job(&request, "read-output", |it| Reading::job_of_attempt(&it.attempt_id)).await?;
        service.search_output(request).await
    }

    async fn get_attempt(&self, request: Request<api::GetAttemptRequest>) -> Answer<api::AttemptDetail> {
        let service = self.of_job(&request, "read-output", |it| Reading::job_of_attempt(&it.attempt_id)).await?;
        service.get_attempt(request).await
    }

    async fn get_input_check(&self, request: Request<api::GetInputCheckRequest>) -> Answer<api::InputCheck> {
        self.of_job(&request, "read", |it| &it.slot_id).await?.get_input_check(request).await
    }

    async fn explain(&self, request: Request<api::ExplainRequest>) -> Answer<api::Explanation> {
        self.starting_at(&request, |it| &it.id).await?.explain(request).await
    }

    async fn plan_backfill(&self, request: Request<api::PlanBackfillRequest>) -> Answer<api::BackfillPlan> {
        self.starting_at(&request, |it| &it.job_id).await?.plan_backfill(request).await
    }

    async fn list_jobs(&self, request: Request<api::ListJobsRequest>) -> Answer<api::JobList> {
        self.of_any(&request)?.list_jobs(request).await
    }

    async fn list_bundle_slots(&self, request: Request<api::ListBundleSlotsRequest>) -> Answer<api::BundleSlotList> {
        self.of_any(&request)?.list_bundle_slots(request).await
    }

    async fn list_slas(&self, request: Request<api::ListSlasRequest>) -> Answer<api::SlaList> {
        self.of_any(&request)?.list_slas(request).await
    }

    async fn list_sla_events(&self, request: Request<api::ListSlaEventsRequest>) -> Answer<api::SlaEventList> {
        self.of_any(&request)?.list_sla_events(request).await
    }

    async fn validate(&self, mut request: Request<api::ValidateRequest>) -> Answer<api::ValidateReply> {
        if let Some(visit) = self.visit(&request)? {
            request.get_mut().user = visit.name();
        }
        self.service.validate(request).await
    }

    async fn get_status(&self, request: Request<api::GetStatusRequest>) -> Answer<api::ClusterStatus> {
        self.of_any(&request)?.get_status(request).await
    }

    async fn get_mode(&self, request: Request<api::GetModeRequest>) -> Answer<api::ModeReply> {
        self.of_any(&request)?.get_mode(request).await
    }

    async fn get_overview(&self, request: Request<api::GetOverviewRequest>) -> Answer<api::Overview> {
        let sees_all = self.visit(&request)?.is_none_or(|visit| visit.user.is_admin);
        let mut overview = self.service.get_overview(request).await?.into_inner();
        if !sees_all {
            overview.settings.retain(|setting| OPEN_SETTINGS.contains(&setting.name.as_str()));
            (overview.queue, overview.stranded, overview.items) = Default::default();
        }
        Ok(Response::new(overview))
    }
}

fn control_name(operation: Option<&control_request::Operation>) -> &'static str {
    use control_request::Operation::*;
    match operation {
        Some(Start(_)) => "start",
        Some(Suspend(_)) => "suspend",
        Some(Resume(_)) => "resume",
        Some(Kill(kill)) if kill.scope.is_some() => "kill-slots",
        Some(Kill(_)) => "kill",
        Some(Rerun(_) | RerunSlots(_)) => "rerun",
        Some(Update(update)) if update.dry_run => "preview-update",
        Some(Update(_)) => "update",
        Some(Ignore(_)) => "ignore",
        Some(SetSla(_)) => "set-sla",
        Some(Backfill(_)) => "backfill",
        Some(Change(_)) | None => "change",
    }
}

fn administration_name(operation: Option<&administer_request::Operation>) -> (&'static str, String) {
    use administer_request::Operation::*;
    let named = |chosen: &administer_request::Selection| if chosen.all { "all".into() } else { chosen.names.join(",") };
    match operation {
        Some(SetMode(mode)) => ("set-mode", SystemMode::try_from(*mode).map_or("", |mode| mode.name()).to_owned()),
        Some(Purge(_)) => ("purge", String::new()),
        Some(Drain(worker)) => ("drain", worker.clone()),
        Some(Undrain(worker)) => ("undrain", worker.clone()),
        Some(Forget(worker)) => ("forget", worker.clone()),
        Some(Retry(chosen)) => ("retry", named(chosen)),
        Some(Fail(chosen)) => ("fail", named(chosen)),
        Some(Run(chosen)) => ("run", named(chosen)),
        Some(Skip(chosen)) => ("skip", named(chosen)),
        Some(Transfer(transfer)) => match &transfer.step {
            Some(Step::Reserve(job)) => ("import-reserve", job.id.clone()),
            Some(Step::TakeOver(job)) => ("import-take-over", job.id.clone()),
            Some(Step::Stop(id)) => ("import-stop", id.clone()),
            Some(Step::HandBack(id)) => ("import-hand-back", id.clone()),
            Some(Step::Compare(_)) | None => (COMPARE, String::new()),
        },
        Some(Release(_)) | None => ("release", String::new()),
    }
}
