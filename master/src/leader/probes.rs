//! Answers the engine's questions about files.

use howdah_engine::{About, Ask, Fact, FaultKind, FileFault, FileStatus, Input, Question};
use howdah_filesystems::{Error, ErrorKind, FileSystems, Status, Uri, glob};

use super::{Inbox, Mail};

const MAX_GLOB_MATCHES: usize = 50_000;
const MAX_PATHS_PER_CALL: usize = 512;

/// Every call on a file system has a time limit, so the answers always come.
pub fn start(files: &FileSystems, asks: Vec<Ask>, inbox: &Inbox) {
    let local_path = |ask: &Ask| {
        let path = files.qualify(&Uri::parse(&ask.question.path).ok()?);
        (ask.question.about == About::Status && path.is_local() && path.authority().is_none()).then_some(path)
    };
    let mut local = Vec::new();
    for ask in asks {
        match local_path(&ask) {
            Some(path) => local.push((ask, path)),
            None => start_one(files.clone(), ask, inbox.clone()),
        }
    }
    while !local.is_empty() {
        let (asks, paths) = local.drain(local.len().saturating_sub(MAX_PATHS_PER_CALL)..).unzip();
        tokio::spawn(look_at_all(files.clone(), asks, paths, inbox.clone()));
    }
}

fn start_one(files: FileSystems, ask: Ask, inbox: Inbox) {
    tokio::spawn(async move { answer(&inbox, &ask, look(&files, &ask.question).await) });
}

fn answer(inbox: &Inbox, ask: &Ask, fact: Result<Fact, Error>) {
    // If the leadership has ended, the next one asks again.
    _ = inbox.send(Mail::Input(Input::Answer(ask.id, fact.map_err(fault))));
}

/// Local files look the same to every user.
async fn look_at_all(files: FileSystems, asks: Vec<Ask>, paths: Vec<Uri>, inbox: Inbox) {
    let together = async { files.open(&Uri::local_root(), "").ok()?.statuses(&paths).await };
    let Some(statuses) = together.await else {
        return asks.into_iter().for_each(|ask| start_one(files.clone(), ask, inbox.clone()));
    };
    for (ask, found) in asks.iter().zip(statuses) {
        answer(&inbox, ask, if_present(found).map(|found| Fact::Files(found.iter().map(status).collect())));
    }
}

async fn look(files: &FileSystems, question: &Question) -> Result<Fact, Error> {
    let path = files.qualify(&Uri::parse(&question.path)?);
    let system = files.open(&path, &question.user)?;
    let found = match &question.about {
        About::Removal => system.delete(&path).await.map(|()| Vec::new())?,
        About::Creation(content) => system.write(&path, content.clone()).await.map(|()| Vec::new())?,
        About::Status => Vec::from_iter(system.find(&path).await?),
        About::Matches => glob(&*system, &path, MAX_GLOB_MATCHES).await?,
        About::Children => if_present(system.list(&path).await)?.unwrap_or_default(),
        About::Content { max_bytes } => return if_present(system.read(&path, *max_bytes).await).map(Fact::Content),
    };
    Ok(Fact::Files(found.iter().map(status).collect()))
}

fn if_present<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    result.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
}

fn status(status: &Status) -> FileStatus {
    let (bytes, block_bytes) = (status.size_bytes, status.block_size_bytes);
    FileStatus { uri: status.uri.to_string(), is_folder: status.is_folder(), bytes, block_bytes }
}

fn fault(error: Error) -> FileFault {
    let kind = match error.kind {
        ErrorKind::Denied => FaultKind::Denied,
        ErrorKind::Unreachable => FaultKind::Unreachable,
        ErrorKind::TooLarge => FaultKind::TooLarge,
        _ => FaultKind::Other,
    };
    FileFault { kind, message: error.to_string() }
}
