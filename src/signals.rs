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
    /// SIGINT, SIGTERM, and the SIGHUP of a terminal that closes, unless `nohup` has it ignored.
    pub fn listen() -> io::Result<Self> {
        let hangup = Some(SignalKind::hangup()).filter(|kind| !is_ignored(*kind));
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<io::Result<_>>().map(Self)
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

fn is_ignored(kind: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}
