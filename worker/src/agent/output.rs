//! Answers a master's queries: for attempts' output, whose readers it wakes when there is more, and about files.

use std::{
    borrow::Borrow,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use howdah_filesystems::delegated::Delegate;
use howdah_proto::{
    archive::Inquiry,
    model::OutputStream,
    worker::{OutputAnswer, OutputMessage, OutputQuery, output_message::Message},
};
use nix::{errno::Errno, sys::stat::Mode, unistd::mkfifo};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
    sync::mpsc,
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, transport::Channel};

use super::{Agent, examination, inquiries, links};
use crate::{
    layout::{Key, Layout},
    protocol::CHILDREN_MARK,
};

const MAX_ANSWER_BYTES: u32 = 1 << 20;
const MAX_QUEUED_ANSWERS: usize = 4;
const MAX_WAIT_MS: u32 = 60_000;

/// The pipe has a name, so that launchers that an earlier agent started reach this one too.
pub(super) fn open_signal(layout: &Layout) -> io::Result<pipe::Receiver> {
    match mkfifo(&layout.output_signal(), Mode::S_IRUSR | Mode::S_IWUSR) {
        Ok(()) | Err(Errno::EEXIST) => pipe::OpenOptions::new().read_write(true).open_receiver(layout.output_signal()),
        Err(error) => Err(error.into()),
    }
}

pub(super) async fn wake_readers(agent: Arc<Agent>, signal: pipe::Receiver) {
    let mut keys = BufReader::new(signal).split(b'\n');
    while let Ok(Some(key)) = keys.next_segment().await {
        let key = String::from_utf8_lossy(&key);
        match key.strip_suffix(CHILDREN_MARK) {
            Some(key) => agent.attempts.announce_children(key, &agent.layout),
            None => agent.attempts.announce_output(&key),
        }
    }
}

/// Returns why the link ended.
pub(super) async fn answer_queries(agent: &Arc<Agent>, master: Channel) -> Status {
    serve(agent, master).await.err().unwrap_or_else(|| Status::unavailable("the master closed it"))
}

async fn serve(agent: &Arc<Agent>, master: Channel) -> Result<(), Status> {
    let (answers, outbox) = mpsc::channel(MAX_QUEUED_ANSWERS);
    let _ = answers.try_send(OutputMessage { message: Some(Message::WorkerId(agent.id.clone())) });
    let mut queries = links::client(master).serve_output(ReceiverStream::new(outbox)).await?.into_inner();
    let mut answering = JoinSet::new();
    while let Some(query) = queries.message().await? {
        while answering.try_join_next().is_some() {}
        let (agent, answers) = (Arc::clone(agent), answers.clone());
        answering.spawn(async move {
            let answer = match (&query.inquiry, &query.file_call[..]) {
                _ if let Some(user) = &query.examine_as => examination::answer(&agent, user).await,
                (Some(inquiry), _) => inquire(agent, inquiry.clone()).await,
                (None, []) => answer(&agent, &query).await,
                _ => call_files(&agent, &query).await,
            };
            let answer = answer.unwrap_or_else(|error| OutputAnswer { error: error.to_string(), ..Default::default() });
            let message = Some(Message::Answer(OutputAnswer { query_id: query.query_id, ..answer }));
            let _ = answers.send(OutputMessage { message }).await;
        });
    }
    Ok(())
}

async fn inquire(agent: Arc<Agent>, inquiry: Inquiry) -> io::Result<OutputAnswer> {
    tokio::task::spawn_blocking(move || inquiries::answer(&agent, &inquiry)).await?
}

/// For a master, which has no JVM.
async fn call_files(agent: &Agent, query: &OutputQuery) -> io::Result<OutputAnswer> {
    if !agent.java_files.is_available() {
        return Ok(OutputAnswer { unknown: true, ..OutputAnswer::default() });
    }
    let limit = Duration::from_millis(query.wait_ms.min(MAX_WAIT_MS).into());
    let answer = timeout(limit, agent.java_files.call(query.file_call.clone())).await?;
    Ok(OutputAnswer { file_answer: answer.map_err(io::Error::other)?, ..OutputAnswer::default() })
}

async fn answer(agent: &Agent, query: &OutputQuery) -> io::Result<OutputAnswer> {
    let key = Key::of(&query.attempt_id);
    let deadline = Instant::now() + Duration::from_millis(query.wait_ms.min(MAX_WAIT_MS).into());
    let mut progress = agent.attempts.progress(&key);
    // Output that waits for the archive is never cleaned away, so no files means that nothing was printed.
    let is_known = progress.is_some() || agent.unarchived.holds(key.borrow());
    let exists = |stream| agent.layout.output(&key, stream).exists();
    loop {
        // Looked at before the file: the other way round, last words written in between would be cut off.
        let ended = progress.as_mut().is_none_or(|progress| *progress.borrow_and_update());
        let (data, at_end) = read(agent.layout.output(&key, query.stream()), query).await?;
        // Looked at after the read, so that output which was cleaned away meanwhile is not taken to end here.
        if !is_known && data.is_empty() && !exists(OutputStream::Stdout) && !exists(OutputStream::Stderr) {
            return Ok(OutputAnswer { unknown: true, ..OutputAnswer::default() });
        }
        let woken = match &mut progress {
            Some(progress) if at_end && data.is_empty() && !ended => {
                matches!(timeout_at(deadline, progress.changed()).await, Ok(Ok(())))
            }
            _ => false,
        };
        if !woken {
            return Ok(OutputAnswer { data: data.into(), complete: ended && at_end, ..OutputAnswer::default() });
        }
    }
}

/// The bytes asked for, and whether they reach the end of the file.
async fn read(path: PathBuf, query: &OutputQuery) -> io::Result<(Vec<u8>, bool)> {
    let (offset, max_bytes) = (query.offset, query.max_bytes.min(MAX_ANSWER_BYTES));
    tokio::task::spawn_blocking(move || read_range(&path, offset, max_bytes.into())).await?
}

fn read_range(path: &Path, offset: u64, max_bytes: u64) -> io::Result<(Vec<u8>, bool)> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((Vec::new(), true)),
        file => file?,
    };
    let size = file.metadata()?.len();
    let mut data = Vec::new();
    file.seek(SeekFrom::Start(offset.min(size)))?;
    file.take(max_bytes.min(size.saturating_sub(offset))).read_to_end(&mut data)?;
    let at_end = offset.saturating_add(data.len() as u64) >= size;
    Ok((data, at_end))
}
