//! The signals that ask a command to stop.

use std::io;

use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Make one before the work starts: from then on, these signals no longer end the process by themselves.
pub struct Stop(Vec<Signal>);

impl Stop {
    /// SIGINT and SIGTERM. SIGHUP is left alone, so that `nohup` works.
    pub fn listen() -> io::Result<Self> {
        Ok(Self(vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn requested(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
