//! The masters of a cluster, and the rule for trying a call again on another.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::api::GetStatusRequest;
use howdah_proto::api::jobs_client::JobsClient;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tonic::transport::{Endpoint, Uri};
use tonic::{Response, Status};

use crate::error::{Error, never_connected};
use crate::login::{self, Link, Login};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A call may rightly take long, and a stream be silent for hours, so pings are what tells that a master is gone.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// A follower passes changes on, so the leader is worth only a short search, now and then.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(1);
const SEARCH_INTERVAL: Duration = Duration::from_secs(60);
const HTTPS_PORT: u16 = 443;
const MIN_PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub(crate) type Stub = JobsClient<Link>;

fn stub(channel: Link) -> Stub {
    JobsClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub(crate) struct Masters {
    /// Never empty.
    channels: Vec<Link>,
    /// Counts on past the end of `channels`.
    current: AtomicUsize,
    /// When the leader was last sought, and `current` after that.
    last_search: Mutex<Option<(Instant, usize)>>,
}

impl Masters {
    pub fn new(first: Link, others: Vec<Link>) -> Self {
        let channels = std::iter::once(first).chain(others).collect();
        Self { channels, current: AtomicUsize::new(0), last_search: Mutex::new(None) }
    }

    /// Moves to the master that says that it leads, unless the last search still holds.
    ///
    /// Each is asked about itself, since the addresses that masters know each other by may mean nothing here.
    pub async fn find_leader(&self) {
        let mut last = self.last_search.lock().await;
        let holds =
            |(at, turn): (Instant, _)| at.elapsed() < SEARCH_INTERVAL && turn == self.current.load(Ordering::Relaxed);
        if self.channels.len() == 1 || last.is_some_and(holds) {
            return;
        }
        let answers = FuturesUnordered::new();
        for (index, channel) in self.channels.iter().enumerate() {
            let mut stub = stub(channel.clone());
            answers.push(async move {
                let status = stub.get_status(GetStatusRequest {}).await.ok()?.into_inner();
                (status.leader_id == Some(status.master_id)).then_some(index)
            });
        }
        let mut leaders = answers.filter_map(std::future::ready);
        if let Ok(Some(leader)) = tokio::time::timeout(SEARCH_TIMEOUT, leaders.next()).await {
            self.current.store(leader, Ordering::Relaxed);
        }
        *last = Some((Instant::now(), self.current.load(Ordering::Relaxed)));
    }

    /// Makes `call` until it succeeds, fails for good, or `retry` runs out.
    pub async fn call<T, F>(&self, retry: &mut Retry, call: impl Fn(Stub) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.call_over(retry, |channel| call(stub(channel))).await
    }

    /// As [`Self::call`], for any service.
    pub async fn call_over<T, F>(&self, retry: &mut Retry, call: impl Fn(Link) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        loop {
            retry.turn = self.current.load(Ordering::Relaxed);
            match call(self.channels[retry.turn % self.channels.len()].clone()).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => self.recover(retry, &status).await?,
            }
        }
    }

    /// Gets ready for the next try after `status`, or gives up.
    pub async fn recover(&self, retry: &mut Retry, status: &Status) -> Result<(), Error> {
        let error = Error::of(status);
        let pause = match error {
            Error::Busy { retry_after } => retry_after.max(MIN_PAUSE),
            Error::Unavailable(_) => {
                retry.may_have_landed |= !never_connected(status);
                // Calls that fail together move on by one master between them, not by one each.
                _ = self.current.compare_exchange(retry.turn, retry.turn + 1, Ordering::Relaxed, Ordering::Relaxed);
                retry.failures += 1;
                pause_after(retry.failures, self.channels.len())
            }
            _ => return Err(error),
        };
        let is_first_round = pause.is_zero() && retry.failures < self.channels.len();
        if !is_first_round && retry.first_failure.get_or_insert_with(Instant::now).elapsed() + pause > retry.patience {
            return Err(error);
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }
}

/// None until every master has been tried, and twice as long after each such round.
fn pause_after(failures: usize, masters: usize) -> Duration {
    if !failures.is_multiple_of(masters) {
        return Duration::ZERO;
    }
    let earlier_rounds = u32::try_from(failures / masters - 1).unwrap_or(u32::MAX);
    MIN_PAUSE.saturating_mul(2_u32.saturating_pow(earlier_rounds)).min(MAX_PAUSE)
}

/// What one call has been through.
pub(crate) struct Retry {
    patience: Duration,
    first_failure: Option<Instant>,
    failures: usize,
    turn: usize,
    /// Whether a try failed after a master may have received it.
    pub may_have_landed: bool,
}

impl Retry {
    pub fn new(patience: Duration) -> Self {
        Self { patience, first_failure: None, failures: 0, turn: 0, may_have_landed: false }
    }

    /// Starts afresh, for a stream that has been in good health since it last failed.
    pub fn forgive(&mut self) {
        (self.first_failure, self.failures) = (None, 0);
    }
}

/// Takes `HOST:PORT`, or a URL whose path is ignored.
pub(crate) fn dial(address: &str, login: &Login) -> Result<Link, Error> {
    let bad = || Error::BadAddress(address.to_owned());
    let uri: Uri = address.trim().parse().map_err(|_| bad())?;
    let authority =
        uri.authority().filter(|_| matches!(uri.scheme_str(), None | Some("http" | "https"))).ok_or_else(bad)?;
    let endpoint = Endpoint::from_shared(format!("http://{authority}")).map_err(|_| bad())?;
    let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT).tcp_nodelay(true);
    let endpoint = endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
    match uri.scheme_str().map_or(login.wants_tls(), |scheme| scheme == "https") {
        true => login.link(&endpoint, authority.host(), authority.port_u16().unwrap_or(HTTPS_PORT)),
        false => Ok(login::anonymous(endpoint.connect_lazy())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_master_is_tried_before_a_pause_that_grows_to_a_cap() {
        let pauses = [1, 2, 3, 4, 6, 9, 3000].map(|failures| pause_after(failures, 3).as_millis());
        assert_eq!(pauses, [0, 0, 25, 0, 50, 100, 1000]);
    }

    #[tokio::test]
    async fn an_address_is_a_host_and_port_or_oozies_url() {
        let addresses = ["127.0.0.1:1", " http://127.0.0.1:1/oozie/ ", "[::1]:1", "ftp://127.0.0.1:1", "a b", "", "/x"];
        assert_eq!(
            addresses.map(|address| dial(address, &Login::default()).is_ok()),
            [true, true, true, false, false, false, false]
        );
    }
}
