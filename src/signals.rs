//! The signals that ask a command to stop.

use std::io;
use std::time::Duration;

use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// `timeout` and other wrappers pass one signal on twice: to the process, and to its group.
const ECHO_WINDOW: Duration = Duration::from_millis(500);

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

    /// Resolves at a further request that is not an echo of the one just received.
    pub async fn requested_again(&mut self) {
        let echoes_end = tokio::time::Instant::now() + ECHO_WINDOW;
        while tokio::time::timeout_at(echoes_end, self.requested()).await.is_ok() {}
        self.requested().await;
    }
}
