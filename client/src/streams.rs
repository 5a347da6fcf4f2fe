//! Streams of events and output, which go on from where they broke when a master fails.

use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use howdah_proto::api::{Job, OutputChunk, ReadEventsRequest, ReadOutputRequest};
use howdah_proto::model::{Event, OutputStream};
use tokio::time::Instant;
use tonic::{Response, Status, Streaming};

use crate::masters::{Retry, Stub};
use crate::{Client, Error};

/// A stream that stayed open this long was healthy, though silent, so its next break starts a new outage.
const HEALTHY_AFTER: Duration = Duration::from_secs(20);

impl Client {
    /// A job's events, each once and in order, from the one whose sequence number follows `after`.
    ///
    /// With `follow`, the stream stays open until the job has ended.
    pub fn events(&self, job_id: &str, after: u64, follow: bool) -> BoxStream<'static, Result<Event, Error>> {
        self.resuming(ReadEventsRequest { user: self.user.clone(), job_id: job_id.into(), after, follow })
    }

    /// Waits until a job has ended, and returns it. The ending may be any: see [`Job::status`].
    pub async fn wait(&self, job_id: &str) -> Result<Job, Error> {
        let mut seen = 0;
        loop {
            let mut events = self.events(job_id, seen, true);
            while let Some(event) = events.try_next().await? {
                seen = event.sequence;
            }
            // Someone may have rerun it since the stream ended.
            let job = self.job(job_id).await?;
            if job.status().has_ended() {
                return Ok(job);
            }
        }
    }

    /// What an attempt's process has printed, each byte once and in order, from `offset` on.
    ///
    /// With `follow`, the stream stays open until the attempt has ended.
    pub fn output(
        &self,
        attempt_id: &str,
        stream: OutputStream,
        offset: u64,
        follow: bool,
    ) -> BoxStream<'static, Result<OutputChunk, Error>> {
        let (user, attempt_id) = (self.user.clone(), attempt_id.to_owned());
        self.resuming(ReadOutputRequest { user, attempt_id, stream: stream.into(), offset, follow, limit: 0 })
    }

    /// At most `limit` bytes of what an attempt has printed so far, from `offset` on.
    pub async fn output_window(
        &self,
        attempt_id: &str,
        stream: OutputStream,
        offset: u64,
        limit: u32,
    ) -> Result<Vec<u8>, Error> {
        let mut window = Vec::new();
        let (user, attempt_id, stream) = (self.user.clone(), attempt_id.to_owned(), stream.into());
        let mut chunks =
            self.resuming(ReadOutputRequest { user, attempt_id, stream, offset, follow: false, limit: limit.into() });
        // With nothing left of its limit, a request would have none.
        while window.len() < limit as usize
            && let Some(chunk) = chunks.try_next().await?
        {
            window.extend(chunk.data);
        }
        // A master of an earlier release knows no limit.
        window.truncate(limit as usize);
        Ok(window)
    }

    fn resuming<R: Resumable>(&self, request: R) -> BoxStream<'static, Result<R::Item, Error>> {
        let reading = Reading { client: self.clone(), request, retry: Retry::new(self.patience), open: None };
        let step = |mut reading: Reading<R>| async { Ok(reading.next().await?.map(|item| (item, reading))) };
        futures::stream::try_unfold(reading, step).boxed()
    }
}

type Opened<T> = Result<Response<Streaming<T>>, Status>;

/// A request for a stream that can start anywhere.
trait Resumable: Clone + Send + Sync + 'static {
    type Item: Send;

    fn open(self, stub: Stub) -> impl Future<Output = Opened<Self::Item>> + Send;

    /// Makes this a request for what follows `item`.
    fn skip(&mut self, item: &Self::Item);
}

impl Resumable for ReadEventsRequest {
    type Item = Event;

    async fn open(self, mut stub: Stub) -> Opened<Event> {
        stub.read_events(self).await
    }

    fn skip(&mut self, event: &Event) {
        self.after = event.sequence;
    }
}

impl Resumable for ReadOutputRequest {
    type Item = OutputChunk;

    async fn open(self, mut stub: Stub) -> Opened<OutputChunk> {
        stub.read_output(self).await
    }

    fn skip(&mut self, chunk: &OutputChunk) {
        self.offset = chunk.offset.saturating_add(chunk.data.len() as u64);
        self.limit = self.limit.saturating_sub(chunk.data.len() as u64);
    }
}

struct Reading<R: Resumable> {
    client: Client,
    request: R,
    retry: Retry,
    open: Option<(Streaming<R::Item>, Instant)>,
}

impl<R: Resumable> Reading<R> {
    async fn next(&mut self) -> Result<Option<R::Item>, Error> {
        let Self { client: Client { masters, .. }, request, retry, open } = self;
        loop {
            let (mut stream, opened) = match open.take() {
                Some(open) => open,
                None => (masters.call(retry, |stub| request.clone().open(stub)).await?, Instant::now()),
            };
            match stream.message().await {
                Ok(None) => return Ok(None),
                Ok(Some(item)) => {
                    request.skip(&item);
                    retry.forgive();
                    *open = Some((stream, opened));
                    return Ok(Some(item));
                }
                Err(status) => {
                    if opened.elapsed() > HEALTHY_AFTER {
                        retry.forgive();
                    }
                    masters.recover(retry, &status).await?;
                }
            }
        }
    }
}
