//! Streams an attempt's output from the worker that has it, or else from the archive.
//!
//! Workers open no port, so each keeps a stream open to every master, and the master asks over that.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::stream;
use howdah_engine::views::Whereabouts;
use howdah_proto::api::{OutputChunk, ReadOutputRequest};
use howdah_proto::archive::Part;
use howdah_proto::record::Placement;
use howdah_proto::worker::{OutputAnswer, OutputMessage, OutputQuery, output_message};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Status, Streaming};

use super::{Service, unavailable};

const MAX_CHUNK_BYTES: u32 = 256 << 10;
/// How long a worker holds a question open while the attempt prints nothing.
const FOLLOW_WAIT_MS: u32 = 5000;
/// On top of that. It also covers a worker that is dialling again.
const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// Between looks for an attempt that has not reached its worker yet.
const ARRIVAL_PAUSE: Duration = Duration::from_millis(20);

type Link = mpsc::UnboundedSender<(OutputQuery, oneshot::Sender<OutputAnswer>)>;

/// The open streams, by worker id.
#[derive(Default)]
pub struct Links(watch::Sender<HashMap<String, Link>>);

impl Links {
    pub async fn accept(self: Arc<Self>, mut from_worker: Streaming<OutputMessage>) -> BoxStream<OutputQuery> {
        let (to_worker, queries) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let Ok(Some(OutputMessage { message: Some(output_message::Message::WorkerId(id)) })) =
                from_worker.message().await
            else {
                return;
            };
            let (link, questions) = mpsc::unbounded_channel();
            self.0.send_modify(|links| drop(links.insert(id, link)));
            relay(from_worker, to_worker, questions).await;
            self.0.send_modify(|links| links.retain(|_, link| !link.is_closed()));
        });
        Box::pin(UnboundedReceiverStream::new(queries))
    }

    /// The connected workers, in a steady order. It waits a while for the first, which may be dialling.
    pub(super) async fn workers(&self) -> Vec<String> {
        let mut links = self.0.subscribe();
        let _ = tokio::time::timeout(ANSWER_WAIT, links.wait_for(|links| !links.is_empty())).await;
        let mut workers: Vec<_> = links.borrow().keys().cloned().collect();
        workers.sort();
        workers
    }

    pub(super) fn has(&self, worker: &str) -> bool {
        self.0.borrow().get(worker).is_some_and(|link| !link.is_closed())
    }

    /// Whether the worker is connected, or is within a short while.
    pub(super) async fn await_link(&self, worker: &str) -> bool {
        let mut links = self.0.subscribe();
        let linked = links.wait_for(|links| links.get(worker).is_some_and(|link| !link.is_closed()));
        tokio::time::timeout(ANSWER_WAIT, linked).await.is_ok()
    }

    /// `None` if the worker is not connected or does not answer.
    pub(super) async fn ask(&self, worker: &str, query: OutputQuery) -> Option<OutputAnswer> {
        let patience = ANSWER_WAIT + Duration::from_millis(query.wait_ms.into());
        let exchange = async {
            let (answer, answered) = oneshot::channel();
            let mut links = self.0.subscribe();
            let is_open = |links: &HashMap<String, Link>| links.get(worker).is_some_and(|link| !link.is_closed());
            links.wait_for(is_open).await.ok()?.get(worker)?.send((query, answer)).ok()?;
            answered.await.ok()
        };
        tokio::time::timeout(patience, exchange).await.ok()?
    }
}

/// Matches answers to questions, until the stream breaks or a newer one replaces it.
async fn relay(
    mut from_worker: Streaming<OutputMessage>,
    to_worker: mpsc::UnboundedSender<Result<OutputQuery, Status>>,
    mut questions: mpsc::UnboundedReceiver<(OutputQuery, oneshot::Sender<OutputAnswer>)>,
) -> Option<()> {
    let mut waiting: HashMap<u64, oneshot::Sender<OutputAnswer>> = HashMap::new();
    let mut query_id = 0;
    loop {
        tokio::select! {
            question = questions.recv() => {
                let (query, asker) = question?;
                query_id += 1;
                waiting.retain(|_, asker| !asker.is_closed());
                waiting.insert(query_id, asker);
                to_worker.send(Ok(OutputQuery { query_id, ..query })).ok()?;
            }
            message = from_worker.message() => {
                if let Some(output_message::Message::Answer(answer)) = message.ok()??.message {
                    waiting.remove(&answer.query_id).map(|asker| asker.send(answer).ok());
                }
            }
        }
    }
}

pub(super) fn worker_fault(worker: &Placement, cause: &str) -> String {
    format!("the output is on the worker {}, which {cause}", worker.worker_name)
}

/// Asks about an attempt that has ended. `None` if both the worker and the archive say that they have nothing.
///
/// A linked worker comes first, because it has the output before the archive does. Any other comes last, because
/// asking it waits for it to dial.
pub(super) async fn after_end<T>(
    is_linked: bool,
    from_worker: impl Future<Output = Result<Option<T>, String>>,
    from_archive: impl Future<Output = Result<Option<T>, String>>,
) -> Result<Option<T>, String> {
    let answers = if is_linked {
        match from_worker.await {
            Ok(Some(answer)) => return Ok(Some(answer)),
            nothing => (nothing, from_archive.await),
        }
    } else {
        match from_archive.await {
            Ok(Some(answer)) => return Ok(Some(answer)),
            nothing => (from_worker.await, nothing),
        }
    };
    match answers {
        (Ok(Some(answer)), _) | (_, Ok(Some(answer))) => Ok(Some(answer)),
        (Ok(None), Ok(None)) => Ok(None),
        (Err(cause), Ok(None)) => Err(format!("{cause}, and it is not in the archive")),
        (Err(cause), Err(fault)) => Err(format!("{cause}, and the archive cannot be read: {fault}")),
        (Ok(None), Err(fault)) => {
            Err(format!("the output is not on its worker, and the archive cannot be read: {fault}"))
        }
    }
}

struct Cursor {
    service: Service,
    request: ReadOutputRequest,
    whereabouts: Whereabouts,
    complete: bool,
    /// Where the request's limit ends the stream.
    end: u64,
    /// What the archive gave and the client has not had yet. Once it is set, the worker is not asked again.
    archived: Option<Part>,
}

/// An unknown attempt is refused by the call, not by the stream.
pub async fn stream(service: Service, request: ReadOutputRequest) -> Result<BoxStream<OutputChunk>, Status> {
    let whereabouts = locate(&service, &request).await?;
    let end = if request.limit == 0 { u64::MAX } else { request.offset.saturating_add(request.limit) };
    let cursor = Cursor { service, request, whereabouts, complete: false, end, archived: None };
    Ok(Box::pin(stream::try_unfold(cursor, Cursor::next_chunk)))
}

async fn locate(service: &Service, request: &ReadOutputRequest) -> Result<Whereabouts, Status> {
    let attempt = request.attempt_id.clone();
    service.read(move |records| records.whereabouts(&attempt)).await
}

impl Cursor {
    async fn next_chunk(mut self) -> Result<Option<(OutputChunk, Self)>, Status> {
        while !self.complete && self.request.offset < self.end {
            let answer = match &self.whereabouts {
                Whereabouts::Queued => None,
                Whereabouts::Running(worker) => self.ask(worker).await.map_err(unavailable)?,
                Whereabouts::Ended(worker) => self.ask_after_end(&worker.clone()).await.map_err(unavailable)?,
            };
            let Some(answer) = answer else {
                if !self.may_grow() {
                    break;
                }
                tokio::time::sleep(ARRIVAL_PAUSE).await;
                self.whereabouts = locate(&self.service, &self.request).await?;
                continue;
            };
            self.complete = answer.complete || (answer.data.is_empty() && !self.request.follow);
            if !answer.data.is_empty() {
                let chunk = OutputChunk { offset: self.request.offset, data: answer.data };
                self.request.offset += chunk.data.len() as u64;
                return Ok(Some((chunk, self)));
            }
        }
        Ok(None)
    }

    fn chunk_bytes(&self) -> u32 {
        u32::try_from(self.end - self.request.offset).map_or(MAX_CHUNK_BYTES, |left| left.min(MAX_CHUNK_BYTES))
    }

    fn may_grow(&self) -> bool {
        self.request.follow && !matches!(self.whereabouts, Whereabouts::Ended(_))
    }

    async fn ask_after_end(&mut self, worker: &Placement) -> Result<Option<OutputAnswer>, String> {
        let mut archived = self.archived.take();
        let is_linked = archived.is_none() && self.service.links.has(&worker.worker_id);
        let answer = after_end(is_linked, self.ask(worker), self.ask_archive(&mut archived)).await?;
        self.archived = archived;
        match answer {
            // Or the stream would seem to end where its last copy went.
            None if self.archived.is_some() => Err("the output was removed while it was read".to_owned()),
            answer => Ok(answer),
        }
    }

    async fn ask_archive(&self, archived: &mut Option<Part>) -> Result<Option<OutputAnswer>, String> {
        if archived.as_ref().is_none_or(|part| part.data.is_empty()) {
            let ReadOutputRequest { attempt_id, offset, .. } = &self.request;
            let read = self.service.archive.read(attempt_id, self.request.stream(), *offset, self.end - offset);
            let Some(part) = read.await? else { return Ok(None) };
            *archived = Some(part);
        }
        Ok(archived.as_mut().map(|part| {
            let data = part.data.split_to(part.data.len().min(self.chunk_bytes() as usize));
            OutputAnswer { data, complete: part.complete && part.data.is_empty(), ..Default::default() }
        }))
    }

    /// `None` if there is nothing to be had for now.
    async fn ask(&self, worker: &Placement) -> Result<Option<OutputAnswer>, String> {
        let ReadOutputRequest { attempt_id, stream, offset, follow, .. } = self.request.clone();
        let wait_ms = if follow { FOLLOW_WAIT_MS } else { 0 };
        let max_bytes = self.chunk_bytes();
        let query = OutputQuery { attempt_id, stream, offset, max_bytes, wait_ms, ..Default::default() };
        match self.service.links.ask(&worker.worker_id, query).await {
            Some(answer) if !answer.error.is_empty() => {
                Err(worker_fault(worker, &format!("cannot read it: {}", answer.error)))
            }
            Some(answer) => Ok(Some(answer).filter(|answer| !answer.unknown)),
            None if self.may_grow() => Ok(None),
            None => Err(worker_fault(worker, "is unreachable")),
        }
    }
}
