//! The command's stdout and stderr, shared by many tasks, where a reader that has left is not an error.

use std::io;
use std::sync::Arc;

use howdah_proto::model::OutputStream;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, watch};

#[derive(Clone, Default)]
pub struct Console {
    /// Held across a write to either stream, so that lines stay whole and in order on a terminal.
    turn: Arc<Mutex<()>>,
    stdout_failure: watch::Sender<Option<io::ErrorKind>>,
}

impl Console {
    pub async fn write(&self, stream: OutputStream, bytes: &[u8]) {
        let _turn = self.turn.lock().await;
        if stream == OutputStream::Stderr {
            // There is nowhere to report that stderr has failed.
            _ = put(tokio::io::stderr(), bytes).await;
        } else if let Err(error) = put(tokio::io::stdout(), bytes).await {
            self.stdout_failure.send_replace(Some(error.kind()));
        }
    }

    pub async fn line(&self, stream: OutputStream, text: &str) {
        self.write(stream, format!("{text}\n").as_bytes()).await;
    }

    /// Resolves once stdout takes no more.
    pub async fn closed(&self) {
        // The sender is in `self`, so this cannot fail.
        _ = self.stdout_failure.subscribe().wait_for(Option::is_some).await;
    }

    /// Fails if output was lost that someone wanted, as on a full disk.
    pub fn check(&self) -> anyhow::Result<()> {
        match *self.stdout_failure.borrow() {
            None | Some(io::ErrorKind::BrokenPipe) => Ok(()),
            Some(kind) => anyhow::bail!("cannot write to stdout: {kind}"),
        }
    }
}

async fn put(mut stream: impl AsyncWrite + Unpin, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
