//! The client, and the two ways in which it makes a call: as a read, or as a change under a request id.

use std::sync::Arc;
use std::time::Duration;

use tonic::transport::Channel;
use tonic::{Response, Status};

use crate::Error;
use crate::login::{self, Login};
use crate::masters::{self, Masters, Retry, Stub};

/// Several elections' worth.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// A connection to a cluster. Clones are cheap, and share it.
#[derive(Clone)]
pub struct Client {
    pub(crate) masters: Arc<Masters>,
    pub(crate) user: String,
    pub(crate) patience: Duration,
    pub(crate) request_id: Option<String>,
}

impl Client {
    /// A client of the masters at `addresses`, each `HOST:PORT` or `http://HOST:PORT/oozie`.
    ///
    /// It connects at the first call, and must be made inside a Tokio runtime. It never dials another address.
    pub fn connect(addresses: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        Self::log_in(addresses, &Login::default())
    }

    /// As [`Self::connect`], for a cluster that authenticates its users. An address may also start with `https://`.
    pub fn log_in(addresses: impl IntoIterator<Item = impl AsRef<str>>, login: &Login) -> Result<Self, Error> {
        let mut channels = addresses.into_iter().map(|address| masters::dial(address.as_ref(), login));
        let first = channels.next().ok_or(Error::BadAddress(String::new()))??;
        Ok(Self::new(Masters::new(first, channels.collect::<Result<_, _>>()?)))
    }

    /// A client over a channel of the caller's making, such as one to a master in the same process.
    pub fn over(channel: Channel) -> Self {
        Self::new(Masters::new(login::anonymous(channel), Vec::new()))
    }

    /// Makes calls as `user`. Without one, a job's owner is its property `user.name`. A login beats both.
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
    ///
    /// ```
    /// # use howdah_client::{Client, Mode, Property};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (_folder, master, app) = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctest_master.rs"));
    /// # let client = Client::connect([master])?.with_user("etl");
    /// let job = vec![Property::new("oozie.wf.application.path", app)];
    /// let tonight = client.with_request_id("nightly-2024-01-31");
    /// let first = tonight.submit(job.clone(), Mode::Start).await?;
    /// let second = tonight.submit(job, Mode::Start).await?;
    /// assert_eq!(first.job_id, second.job_id);
    /// # Ok(()) }
    /// ```
    pub fn with_request_id(&self, request_id: impl Into<String>) -> Self {
        Self { request_id: Some(request_id.into()), ..self.clone() }
    }

    fn new(masters: Masters) -> Self {
        Self { masters: Arc::new(masters), user: String::new(), patience: DEFAULT_PATIENCE, request_id: None }
    }

    pub(crate) async fn read<R: Clone, T, F>(&self, request: R, send: impl Fn(Stub, R) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.masters.call(&mut Retry::new(self.patience), |stub| send(stub, request.clone())).await
    }

    pub(crate) async fn write<R: Clone, T, F>(
        &self,
        request: impl FnOnce(String) -> R,
        send: impl Fn(Stub, R) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let request_id = self.request_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let (request, mut retry) = (request(request_id.clone()), Retry::new(self.patience));
        self.masters.find_leader().await;
        match self.masters.call(&mut retry, |stub| send(stub, request.clone())).await {
            Err(error @ (Error::Unavailable(_) | Error::Busy { .. })) if retry.may_have_landed => {
                Err(Error::OutcomeUnknown { request_id, cause: error.to_string() })
            }
            result => result,
        }
    }
}
