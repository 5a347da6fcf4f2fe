//! What both of a worker's links to a master share: the client, and the pause between tries.

use std::time::Duration;

use howdah_proto::{MAX_MESSAGE_BYTES, worker::workers_client::WorkersClient};
use tonic::transport::Channel;

use super::Agent;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
/// Short beside an election, so that the worker adds little to a failover.
const MAX_PAUSE: Duration = Duration::from_millis(200);

/// A new connection for each try, so that one which died in silence is never used again.
pub(super) fn connect(agent: &Agent, address: &str) -> WorkersClient<Channel> {
    WorkersClient::new((agent.dial)(address))
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES)
}

#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    pub async fn pause(&mut self) {
        self.0 = (self.0 * 2).clamp(FIRST_PAUSE, MAX_PAUSE);
        tokio::time::sleep(self.0).await;
    }
}
