//! Streams a job's log from the local store, as it grows.

use futures::{StreamExt, TryStreamExt, stream};
use howdah_engine::views::Reading;
use howdah_proto::api::ReadEventsRequest;
use howdah_proto::model::Event;
use tonic::Status;
use tonic::codegen::BoxStream;

use super::{Service, unavailable};
use crate::leader::now;

struct Cursor {
    service: Service,
    request: ReadEventsRequest,
    finished: bool,
}

/// An unknown job is refused by the call, not by the stream.
pub async fn stream(service: Service, request: ReadEventsRequest) -> Result<BoxStream<Event>, Status> {
    let mut cursor = Cursor { service, request, finished: false };
    let first = cursor.read().await?;
    let pages = stream::once(async { Ok(first) }).chain(stream::try_unfold(cursor, Cursor::next_page));
    Ok(Box::pin(pages.map_ok(|page| stream::iter(page).map(Ok)).try_flatten()))
}

impl Cursor {
    async fn read(&mut self) -> Result<Vec<Event>, Status> {
        let (job, after) = (self.request.job_id.clone(), self.request.after);
        let page = self.service.read(move |records| records.events(&job, after)).await?;
        self.request.after = page.events.last().map_or(after, |event| event.sequence);
        self.finished = page.is_last_page && (page.job_has_ended || !self.request.follow);
        Ok(page.events)
    }

    async fn next_page(mut self) -> Result<Option<(Vec<Event>, Self)>, Status> {
        if self.finished {
            return Ok(None);
        }
        if self.request.follow {
            self.news().await?;
        }
        Ok(Some((self.read().await?, self)))
    }

    /// Waits until a read may find something. It looks at the local store alone, so that a follower of an idle job
    /// costs no round among the masters for each step of every other job.
    async fn news(&self) -> Result<(), Status> {
        let store = self.service.consensus.store();
        let (mut applied, mut leadership) = (store.applied(), self.service.consensus.leadership());
        loop {
            let records = store.read().map_err(unavailable)?;
            if Reading::new(&records, &self.service.settings, now())
                .has_news(&self.request.job_id, self.request.after)
                .map_err(unavailable)?
            {
                return Ok(());
            }
            drop(records);
            tokio::select! {
                changed = applied.changed() => changed.map_err(unavailable)?,
                // A master that is cut off would wait for ever. Its next read fails, and the client moves on.
                _ = leadership.changed() => return Ok(()),
            }
        }
    }
}
