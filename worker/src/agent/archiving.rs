//! Hands the output of finished attempts to a master, in batches, until it has said that all copies are safe.

use std::{
    fs::{self, File},
    io::{self, Read},
    iter::from_fn,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use howdah_proto::{
    MAX_BATCH_LOGS,
    archive::{Head, Opening, Piece, Verdict, archive_client::ArchiveClient, verdict::Kind},
    model::OutputStream,
};
use prost::Message;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_stream::wrappers::ReceiverStream;

use super::{Agent, lock};
use crate::layout::{Key, Layout};
use crate::pace::Pace;

/// Lets the next step start first, and lets many logs share a call and its syncs.
const GATHER_PAUSE: Duration = Duration::from_millis(250);
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(10);
/// A call spends most of its time in a busy master's queues, so one at a time would fall behind the actions.
const MAX_ROUND_BATCHES: usize = 8;
/// For all batches together, so that they take no more of a master's memory and of the disk's time than a single one.
/// The log that passes it is the round's last.
const MAX_ROUND_BYTES: u64 = 64 << 20;
const MAX_QUEUED_PIECES: usize = 32;
/// Failures for less long than this are part of any failover.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

fn head(agent: &Agent, attempt_id: String) -> Head {
    let key = Key::of(&attempt_id);
    let size = |stream| fs::metadata(agent.layout.output(&key, stream)).map_or(0, |it| it.len());
    let (stderr_bytes, stdout_bytes) = (size(OutputStream::Stderr), size(OutputStream::Stdout));
    // Details that cannot be read must not keep the output from the archive.
    let details = agent.unarchived.details(&key).unwrap_or_default();
    Head { attempt_id, stderr_bytes, stdout_bytes, archived_time: 0, details: details.into() }
}

/// The batches that are sent at the same time. It takes no log from `waiting` that it does not give.
fn take_round(mut waiting: impl Iterator<Item = Head>) -> Vec<Vec<Head>> {
    let (mut logs, mut bytes) = (Vec::new(), 0);
    while logs.len() < MAX_ROUND_BATCHES * MAX_BATCH_LOGS && bytes < MAX_ROUND_BYTES {
        let Some(head) = waiting.next() else { break };
        bytes += head.bytes() + head.details.len() as u64;
        logs.push(head);
    }
    logs.chunks(MAX_BATCH_LOGS).map(Vec::from).collect()
}

pub(super) async fn run(agent: Arc<Agent>) {
    let (unarchived, mut pause, mut quiet_since) = (&agent.unarchived, GATHER_PAUSE, Instant::now());
    // Workers start at different masters, and each goes round them, so that their disks fill evenly.
    let mut turns = crc32fast::hash(agent.id.as_bytes()) as usize..;
    loop {
        while lock(&unarchived.queue).is_empty() {
            unarchived.added.notified().await;
            quiet_since = Instant::now();
        }
        if pause > GATHER_PAUSE || lock(&unarchived.queue).len() < MAX_BATCH_LOGS {
            sleep(pause).await;
        }
        let owner = Arc::clone(&agent);
        let take = move || take_round(from_fn(|| lock(&owner.unarchived.queue).pop_front()).map(|id| head(&owner, id)));
        let Ok(mut round) = tokio::task::spawn_blocking(take).await else { return };
        let size: usize = round.iter().map(Vec::len).sum();
        let calls = round.iter_mut().zip(&mut turns).map(|(batch, turn)| hand_over(&agent, turn, batch));
        let failure = join_all(calls).await.into_iter().find_map(Result::err);
        let left: Vec<_> = round.into_iter().flatten().map(|head| head.attempt_id).collect();
        pause = if left.len() < size { GATHER_PAUSE } else { (pause * 2).min(MAX_RETRY_PAUSE) };
        if let Some(cause) = failure.filter(|_| quiet_since.elapsed() > COMPLAINT_INTERVAL) {
            let count = unarchived.count();
            tracing::warn!("the output of {count} attempts is not archived yet, and is kept here: {cause}");
            quiet_since = Instant::now();
        }
        // At the back, so that a log which keeps failing holds up no other.
        lock(&unarchived.queue).extend(left);
    }
}

/// Offers what is left of `batch` to one master after another, beginning with the one whose turn it is.
async fn hand_over(agent: &Agent, turn: usize, batch: &mut Vec<Head>) -> Result<(), String> {
    let mut masters = agent.masters.linked();
    let first = turn % masters.len().max(1);
    masters.rotate_left(first);
    let mut cause = "no master that archives output is in reach".to_owned();
    for address in masters {
        match offer(agent, &address, batch).await {
            Ok(()) => return Ok(()),
            Err(fault) => cause = format!("{address}: {fault}"),
        }
    }
    Err(cause)
}

/// Takes out of `batch` what is settled, and fails if any of it is left.
async fn offer(agent: &Agent, address: &str, batch: &mut Vec<Head>) -> Result<(), String> {
    let opening = Opening { cluster_id: agent.masters.cluster_id(), worker_id: agent.id.clone(), ..Default::default() };
    let ((pieces, outbox), heads, layout) = (mpsc::channel(MAX_QUEUED_PIECES), batch.clone(), agent.layout.clone());
    // On a thread of its own, because the runtime would wait at its shutdown for one from its pool.
    let reader = std::thread::Builder::new().name("archiving".to_owned()).spawn(move || {
        let logs = heads.into_iter().flat_map(|head| head.clone().pieces(content(&layout, &head)));
        let mut pace = Pace::default();
        std::iter::once(Piece::from(opening)).chain(logs).try_for_each(|piece| {
            pace.pause_after(piece.encoded_len(), Instant::now()).into_iter().for_each(std::thread::sleep);
            pieces.blocking_send(piece)
        })
    });
    reader.map_err(|error| error.to_string())?;
    let mut master = ArchiveClient::new((agent.dial)(address));
    let limit = Piece::call_limit(batch.iter().map(Head::bytes).sum());
    let answer = timeout(limit, master.store(ReceiverStream::new(outbox))).await.map_err(|_| "it did not answer")?;
    let mut last_cause = "it left logs out of its answer".to_owned();
    for verdict in answer.map_err(|status| status.message().to_owned())?.into_inner().verdicts {
        let (kind, Verdict { attempt_id, cause, .. }) = (verdict.kind(), verdict);
        if kind == Kind::Later {
            last_cause = cause;
            continue;
        } else if kind == Kind::Declined {
            tracing::warn!(attempt = attempt_id, "the output is not archived: {cause}");
        }
        agent.unarchived.remove(&attempt_id, kind == Kind::Stored, &agent.journal);
        if kind == Kind::Stored && batch.iter().any(|head| head.attempt_id == attempt_id && head.bytes() == 0) {
            // Or each step that printed nothing would leave a file here for weeks.
            let _ = fs::remove_file(agent.layout.details(&Key::of(&attempt_id)));
        }
        batch.retain(|head| head.attempt_id != attempt_id);
    }
    if batch.is_empty() { Ok(()) } else { Err(last_cause) }
}

/// A file that cannot be opened comes out short, and the master then asks for the log again later.
fn content(layout: &Layout, head: &Head) -> impl Read + use<> {
    let open = |stream, bytes| -> Box<dyn Read> {
        match (bytes > 0).then(|| File::open(layout.output(&Key::of(&head.attempt_id), stream))) {
            Some(Ok(file)) => Box::new(file.take(bytes)),
            _ => Box::new(io::empty()),
        }
    };
    open(OutputStream::Stderr, head.stderr_bytes).chain(open(OutputStream::Stdout, head.stdout_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of the batches, round by round, for logs of these sizes.
    fn rounds(log_bytes: impl IntoIterator<Item = u64>) -> Vec<Vec<usize>> {
        let mut waiting = log_bytes.into_iter().map(|stdout_bytes| Head { stdout_bytes, ..Head::default() });
        let round = || Some(Vec::from_iter(take_round(&mut waiting).iter().map(Vec::len)));
        from_fn(round).take_while(|batches| !batches.is_empty()).collect()
    }

    #[test]
    fn a_backlog_goes_in_several_batches_at_once_which_share_a_limit_of_bytes() {
        assert_eq!(rounds([9; 5]), [[5]]);
        assert_eq!(rounds([9; 300]), [[128, 128, 44]]);
        assert_eq!(rounds([0; 1025]), [vec![128; 8], vec![1]]);
        assert_eq!(rounds([256 << 10; 300]), [vec![128, 128], vec![44]]);
        assert_eq!(rounds([9, 5 << 30, 5 << 30, 9]), [[2], [1], [1]]);
    }
}
