//! Takes a batch of logs from a worker or another master, and says of each whether all its copies are safe.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::{StreamExt, stream};
use howdah_filesystems::Uri;
use howdah_filesystems::disk::footprint;
use howdah_proto::archive::{Head, Opening, Piece, Verdict, opening::Purpose, piece, verdict::Kind};
use howdah_proto::{MAX_BATCH_LOGS, MAX_DETAILS_BYTES};
use tonic::{Status, Streaming};

use super::peers::Log;
use super::shelf::{Draft, Shelf, millis};
use super::{Keeper, SIZE_SETTING, format, packs, peers, sweep, unavailable};

/// Writes that overlap share a local disk's syncs, and hide a remote one's delay.
const PARALLEL_WRITES: usize = 8;
const PIECE_WAIT: Duration = Duration::from_secs(60);
/// A log may take one part in so many of the archive, so that one runaway action cannot push out all others.
const LOG_PARTS: u64 = 4;

/// Why a log is not stored.
type Setback = (Kind, String);

struct Intake<'a> {
    keeper: &'a Keeper,
    opening: Opening,
    shelf: &'a Shelf,
    home: &'a Uri,
    spare_bytes: u64,
    now: u64,
    may_pack: bool,
    pieces: Pieces,
}

pub async fn store(keeper: &Keeper, stream: Streaming<Piece>) -> Result<Vec<Verdict>, Status> {
    let mut pieces = Pieces { stream, ahead: None };
    let Some(piece::Piece::Opening(opening)) = pieces.next().await? else {
        return Err(Status::invalid_argument("the first piece must be an opening"));
    };
    let ((cluster_id, version), is_original) = (keeper.ready_at().await?, opening.purpose() == Purpose::Original);
    // A worker whose session is older than the cluster's id has none. Its attempts show where it belongs.
    if !(is_original && opening.cluster_id.is_empty()) {
        keeper.check_cluster(&opening.cluster_id)?;
    }
    let shelf = keeper.shared.as_ref().filter(|_| is_original).unwrap_or(&keeper.own);
    let home = &shelf.home(&cluster_id).map_err(unavailable)?;
    let spare_bytes = shelf.prepare(home).await.map_err(unavailable)?;
    let (now, may_pack) =
        (millis(SystemTime::now()), version >= packs::FIRST_CLUSTER_VERSION && std::ptr::eq(shelf, &keeper.own));
    let intake = Intake { keeper, opening, shelf, home, spare_bytes, now, may_pack, pieces };
    let (mut stored, mut verdicts) = intake.take_all().await?;
    if !stored.is_empty() {
        shelf.sync_names(home, stored.iter().map(|log| log.attempt_id.as_str())).await.map_err(unavailable)?;
    }
    if keeper.own.used_bytes.load(Ordering::Relaxed) > keeper.own.max_bytes {
        keeper.sweep_wanted.notify_one();
    }
    let others = keeper.peers();
    if is_original && keeper.shared.is_none() && !others.is_empty() {
        let mut single = stored.clone();
        if let Err(cause) = peers::copy(keeper, others, Purpose::SecondCopy, home, &mut single).await {
            stored.retain(|log| single.iter().all(|it| it.attempt_id != log.attempt_id));
            let setback = (Kind::Later, format!("no master took a second copy: {cause}"));
            verdicts.extend(single.into_iter().map(|log| verdict(log.attempt_id, setback.clone())));
        }
    }
    verdicts.extend(stored.into_iter().map(|log| verdict(log.attempt_id, (Kind::Stored, String::new()))));
    Ok(verdicts)
}

fn verdict(attempt_id: String, (kind, cause): Setback) -> Verdict {
    Verdict { attempt_id, kind: kind.into(), cause }
}

impl<'a> Intake<'a> {
    /// The logs that are now on the shelf, and the verdicts on the rest.
    async fn take_all(mut self) -> Result<(Vec<Log>, Vec<Verdict>), Status> {
        let (mut drafts, mut verdicts) = (Vec::new(), Vec::new());
        while let Some(head) = self.pieces.next_head().await? {
            if drafts.len() + verdicts.len() == MAX_BATCH_LOGS {
                return Err(Status::invalid_argument(format!("a call may bring {MAX_BATCH_LOGS} logs")));
            }
            let id = head.attempt_id.clone();
            match self.take(head).await? {
                Ok(draft) => drafts.push(draft),
                Err(setback) => verdicts.push(verdict(id, setback)),
            }
        }
        let doubts = self.doubts(drafts.iter().map(|draft| draft.head.attempt_id.clone()).collect()).await?;
        let mut admitted = Vec::new();
        for (draft, doubt) in drafts.into_iter().zip(doubts) {
            match doubt {
                Some(setback) => verdicts.push(verdict(draft.head.attempt_id, setback)),
                None => admitted.push(draft),
            }
        }
        Ok((self.write(admitted, &mut verdicts).await, verdicts))
    }

    async fn write(&self, drafts: Vec<Draft<'a>>, verdicts: &mut Vec<Verdict>) -> Vec<Log> {
        let small = drafts.iter().filter(|draft| self.may_pack && packs::admits(&draft.head));
        let small = small.map(|draft| (draft.head.clone(), draft.first.clone())).collect();
        let packed: HashSet<_> = self.shelf.pack(self.home, small).await.into_iter().collect();
        let mut writes = Vec::new();
        for draft in drafts {
            let (log, is_packed) = (Log::of(&draft.head, &draft.first), packed.contains(&draft.head.attempt_id));
            writes.push(async move { (log, if is_packed { Ok(()) } else { draft.finish().await }) });
        }
        let (mut stored, mut writes) = (Vec::new(), stream::iter(writes).buffer_unordered(PARALLEL_WRITES));
        while let Some((log, written)) = writes.next().await {
            match written {
                Ok(()) => stored.push(log),
                Err(cause) => verdicts.push(verdict(log.attempt_id, (Kind::Later, cause))),
            }
        }
        stored
    }

    /// For each attempt, why its log is not this sender's to store.
    async fn doubts(&self, attempt_ids: Vec<String>) -> Result<Vec<Option<Setback>>, Status> {
        let doubt = |worker| match worker {
            None => Some("the cluster does not know the attempt; its job may have been purged"),
            Some(worker) if self.opening.purpose() == Purpose::Original && worker != self.opening.worker_id => {
                Some("the attempt was given to another worker")
            }
            Some(_) => None,
        };
        let doubts = self.keeper.workers_of(attempt_ids).await?.into_iter().map(doubt);
        Ok(doubts.map(|cause| cause.map(|cause| (Kind::Declined, cause.to_owned()))).collect())
    }

    async fn take(&mut self, mut head: Head) -> Result<Result<Draft<'a>, Setback>, Status> {
        if let Some(setback) = self.judge(&head).await? {
            return Ok(Err(setback));
        }
        head.archived_time = if head.archived_time == 0 { self.now } else { head.archived_time.min(self.now) };
        let mut draft = self.shelf.draft(self.home, head);
        while let Some(data) = self.pieces.next_data().await? {
            if let Err(cause) = draft.push(data).await {
                return Ok(Err((Kind::Later, cause)));
            }
        }
        Ok(draft.check_length().map(|()| draft).map_err(|cause| (Kind::Later, cause)))
    }

    /// It fails the call where no further log could be stored either, so that the rest is not sent for nothing.
    async fn judge(&mut self, head: &Head) -> Result<Option<Setback>, Status> {
        let declined = |cause: &str| Ok(Some((Kind::Declined, cause.to_owned())));
        let (purpose, bytes, max_bytes) = (
            self.opening.purpose(),
            footprint(head.bytes().saturating_add(head.details.len() as u64)),
            self.shelf.max_bytes,
        );
        if format::folder(&head.attempt_id).is_none() {
            return declined("that is not an attempt's id");
        } else if head.details.len() > MAX_DETAILS_BYTES {
            return declined(&format!("its details are over {MAX_DETAILS_BYTES} bytes"));
        }
        // Its later parts are written as they come. The other logs wait, and are looked up together.
        if head.bytes() > format::start_of(1)
            && let Some(setback) = self.doubts(vec![head.attempt_id.clone()]).await?.pop().flatten()
        {
            return Ok(Some(setback));
        }
        if bytes > max_bytes / LOG_PARTS {
            let limit = max_bytes / LOG_PARTS;
            return declined(&format!("it is over {limit} bytes, a quarter of the archive (see {SIZE_SETTING})"));
        }
        let used_bytes = self.shelf.used_bytes.load(Ordering::Relaxed);
        if purpose == Purpose::Repair && used_bytes + bytes > sweep::repair_limit(max_bytes) {
            return Err(Status::resource_exhausted("its archive has no room for older logs"));
        }
        let Some(left) = self.spare_bytes.checked_sub(bytes) else {
            return Ok(Some((Kind::Later, format!("the disk of {} is nearly full", self.home))));
        };
        self.spare_bytes = left;
        Ok(None)
    }
}

struct Pieces {
    stream: Streaming<Piece>,
    /// The head that ended the last log's data.
    ahead: Option<Head>,
}

impl Pieces {
    async fn next(&mut self) -> Result<Option<piece::Piece>, Status> {
        let piece = tokio::time::timeout(PIECE_WAIT, self.stream.message()).await;
        Ok(piece.map_err(|_| Status::deadline_exceeded("the sender fell silent"))??.and_then(|piece| piece.piece))
    }

    async fn next_data(&mut self) -> Result<Option<Bytes>, Status> {
        if self.ahead.is_none() {
            match self.next().await? {
                Some(piece::Piece::Data(data)) => return Ok(Some(data)),
                Some(piece::Piece::Head(head)) => self.ahead = Some(head),
                Some(piece::Piece::Opening(_)) => return Err(Status::invalid_argument("a call has one opening")),
                None => {}
            }
        }
        Ok(None)
    }

    /// Passes over what is left of the last log.
    async fn next_head(&mut self) -> Result<Option<Head>, Status> {
        while self.next_data().await?.is_some() {}
        Ok(self.ahead.take())
    }
}
