//! The client, and its calls that have one reply.

use std::sync::Arc;
use std::time::Duration;

use howdah_proto::api::control_request::{Kill, Operation, Rerun, Resume, Start, Suspend};
use howdah_proto::api::{
    ClusterStatus, ControlRequest, GetDefinitionRequest, GetJobRequest, GetStatusRequest, Job, JobList,
    ListJobsRequest, SubmitReply, SubmitRequest,
};
use howdah_proto::model::JobKind;
use tonic::transport::Channel;
use tonic::{Response, Status};

use crate::masters::{self, Masters, Retry, Stub};
use crate::{Error, Mode, Property};

/// Several elections' worth.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// A connection to a cluster. Clones are cheap, and share it.
#[derive(Clone)]
pub struct Client {
    pub(crate) masters: Arc<Masters>,
    pub(crate) user: String,
    pub(crate) patience: Duration,
    request_id: Option<String>,
}

/// Which jobs [`Client::list`] returns. The default is the newest 50.
#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    /// In Oozie's syntax, such as `user=etl;status=RUNNING`.
    pub filter: String,
    /// How many matches to leave out at the front.
    pub skip: u32,
    /// The most to return.
    pub limit: Option<u32>,
    /// Only the job that was submitted with this `oozie.wf.external.id`.
    pub external_id: Option<String>,
}

impl Client {
    /// A client of the masters at `addresses`, each `HOST:PORT` or `http://HOST:PORT/oozie`.
    ///
    /// It connects at the first call, and must be made inside a Tokio runtime.
    pub fn connect(addresses: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut channels = addresses.into_iter().map(|address| masters::dial(address.as_ref()));
        let first = channels.next().ok_or(Error::BadAddress(String::new()))??;
        Ok(Self::new(Masters::new(first, channels.collect::<Result<_, _>>()?)))
    }

    /// A client over a channel of the caller's making, such as one to a master in the same process.
    pub fn over(channel: Channel) -> Self {
        Self::new(Masters::new(channel, Vec::new()))
    }

    /// Makes calls as `user`. Without one, a job's owner is its property `user.name`.
    pub fn with_user(self, user: impl Into<String>) -> Self {
        Self { user: user.into(), ..self }
    }

    /// Sets how long a call is retried after its first failure. The default is 30 seconds.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// A client for one change, under an id of the caller's. A repeat within a day gets the first reply.
    ///
    /// Use it after [`Error::OutcomeUnknown`], or to stay safe across a restart of the calling program.
    pub fn with_request_id(&self, request_id: impl Into<String>) -> Self {
        Self { request_id: Some(request_id.into()), ..self.clone() }
    }

    /// Makes a job of the application that `properties` name, as a `job.properties` would.
    pub async fn submit(&self, properties: Vec<Property>, mode: Mode) -> Result<SubmitReply, Error> {
        let request = |request_id| SubmitRequest {
            request_id,
            user: self.user.clone(),
            properties,
            mode: mode.into(),
            ..Default::default()
        };
        self.change(request, |mut stub, request| async move { stub.submit(request).await }).await
    }

    /// Starts a job that is in PREP. As in Oozie, a control that does not apply to the job's state does nothing.
    pub async fn start(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Start(Start {})).await
    }

    /// Keeps a job from starting more nodes. Its running actions go on.
    pub async fn suspend(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Suspend(Suspend {})).await
    }

    /// Lets a suspended job go on.
    pub async fn resume(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Resume(Resume {})).await
    }

    /// Ends a job. Its actions' processes are killed soon after this returns.
    pub async fn kill(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Kill(Kill::default())).await
    }

    /// Runs a finished workflow again under the same id, with `properties` laid over those that it had.
    pub async fn rerun(&self, job_id: &str, properties: Vec<Property>) -> Result<(), Error> {
        self.control(job_id, Operation::Rerun(Rerun { properties })).await
    }

    /// A job with all of its nodes or, for `JOB@NODE`, with only that one.
    pub async fn job(&self, id: &str) -> Result<Job, Error> {
        let request =
            GetJobRequest { user: self.user.clone(), id: id.into(), skip: 0, limit: None, ..Default::default() };
        self.read(request, |mut stub, request| async move { stub.get_job(request).await }).await
    }

    /// The XML that a job runs.
    pub async fn definition(&self, job_id: &str) -> Result<String, Error> {
        let request = GetDefinitionRequest { user: self.user.clone(), job_id: job_id.into() };
        Ok(self.read(request, |mut stub, request| async move { stub.get_definition(request).await }).await?.xml)
    }

    /// Jobs of one kind, newest first, without their properties and nodes.
    pub async fn list(&self, kind: JobKind, query: ListQuery) -> Result<JobList, Error> {
        let request = ListJobsRequest {
            user: self.user.clone(),
            kind: kind.into(),
            filter: query.filter,
            skip: query.skip,
            limit: query.limit.unwrap_or_default(),
            external_id: query.external_id.unwrap_or_default(),
        };
        self.read(request, |mut stub, request| async move { stub.list_jobs(request).await }).await
    }

    /// The master that answered, and the leader that it knows of.
    pub async fn status(&self) -> Result<ClusterStatus, Error> {
        self.read(GetStatusRequest {}, |mut stub, request| async move { stub.get_status(request).await }).await
    }

    fn new(masters: Masters) -> Self {
        Self { masters: Arc::new(masters), user: String::new(), patience: DEFAULT_PATIENCE, request_id: None }
    }

    async fn control(&self, job_id: &str, operation: Operation) -> Result<(), Error> {
        let (user, job_id) = (self.user.clone(), job_id.to_owned());
        let request = |request_id| ControlRequest { request_id, user, job_id, operation: Some(operation) };
        self.change(request, |mut stub, request| async move { stub.control(request).await }).await.map(drop)
    }

    async fn read<R: Clone, T, F>(&self, request: R, send: impl Fn(Stub, R) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.masters.call(&mut Retry::new(self.patience), |stub| send(stub, request.clone())).await
    }

    async fn change<R: Clone, T, F>(
        &self,
        request: impl FnOnce(String) -> R,
        send: impl Fn(Stub, R) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let request_id = self.request_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let (request, mut retry) = (request(request_id.clone()), Retry::new(self.patience));
        match self.masters.call(&mut retry, |stub| send(stub, request.clone())).await {
            Err(error @ (Error::Unavailable(_) | Error::Busy { .. })) if retry.may_have_landed => {
                Err(Error::OutcomeUnknown { request_id, cause: error.to_string() })
            }
            result => result,
        }
    }
}
