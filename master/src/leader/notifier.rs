//! Calls jobs' notification URLs.
//!
//! A job's calls are first tried in order. Retries step out of that order, or one dead call would hold up the rest.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use howdah_common::hosts;
use howdah_common::settings::Settings;
use howdah_engine::Input;
use howdah_proto::record::Notification;
use reqwest::{Client, Proxy, StatusCode, Url, redirect::Policy};
use tokio::sync::{OnceCell, Semaphore, oneshot};
use tokio::task::JoinSet;

const RETRIES: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_secs(60);
const MAX_OPEN_CALLS: usize = 256;
/// How long a master that is told to stop waits for the calls that it has not tried yet.
const FINISH_WAIT: Duration = Duration::from_secs(5);

/// Dropping it ends its calls. The next leader makes them again.
pub struct Notifier {
    caller: Arc<Caller>,
    calls: JoinSet<(Notification, Result<(), String>)>,
    /// Each job's latest call, and a channel that closes once it has been tried.
    latest: HashMap<String, (u64, oneshot::Receiver<()>)>,
}

impl Notifier {
    pub fn new(settings: Arc<Settings>) -> Self {
        let caller = Caller { settings, direct: OnceCell::new(), open_calls: Semaphore::new(MAX_OPEN_CALLS) };
        Self { caller: Arc::new(caller), calls: JoinSet::new(), latest: HashMap::new() }
    }

    pub fn start(&mut self, notification: Notification) {
        let (untried, tried) = oneshot::channel();
        let previous = self.latest.insert(notification.job_id.clone(), (notification.sequence, tried));
        let caller = self.caller.clone();
        self.calls.spawn(async move {
            if let Some((_, tried)) = previous {
                _ = tried.await;
            }
            if let Err(cause) = caller.check(&notification) {
                return (notification, Err(cause));
            }
            let mut result = caller.call(&notification).await;
            drop(untried);
            for _ in 0..RETRIES {
                if result.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                    result = caller.call(&notification).await;
                }
            }
            (notification, result)
        });
    }

    /// The next call that has succeeded or been given up. `None` if there are none to wait for.
    pub async fn next_tried(&mut self) -> Option<Input> {
        let (notification, result) = self.calls.join_next().await?.ok()?;
        if self.latest.get(&notification.job_id).is_some_and(|(sequence, _)| *sequence == notification.sequence) {
            self.latest.remove(&notification.job_id);
        }
        Some(Input::Notified(notification, result))
    }

    pub async fn finish(&mut self) {
        let tried = futures::future::join_all(self.latest.drain().map(|(_, (_, tried))| tried));
        if tokio::time::timeout(FINISH_WAIT, tried).await.is_err() {
            tracing::warn!("some notification URLs have not been called; the next leader calls them");
        }
    }
}

struct Caller {
    settings: Arc<Settings>,
    /// Made at the first call, because loading the trusted certificates is slow.
    direct: OnceCell<Client>,
    open_calls: Semaphore,
}

impl Caller {
    /// The error never holds the URL, which may carry a token.
    async fn call(&self, notification: &Notification) -> Result<(), String> {
        let _turn = self.open_calls.acquire().await;
        let send = async { self.client(&notification.proxy).await?.get(&notification.url).send().await };
        match send.await.map_err(without_url)?.status() {
            StatusCode::OK => Ok(()),
            status => Err(format!("the answer was {status}")),
        }
    }

    /// The site's own proxy needs no entry.
    fn check(&self, Notification { url, proxy, .. }: &Notification) -> Result<(), String> {
        let is_jobs_own = !proxy.is_empty() && Some(proxy) != self.settings.notification_proxy.as_ref();
        let mut named = [url.clone()].into_iter().chain(is_jobs_own.then(|| proxy_url(proxy)));
        named.try_for_each(|url| check_host(&self.settings, Url::parse(&url).ok().as_ref()))
    }

    async fn client(&self, proxy: &str) -> reqwest::Result<Client> {
        let settings = self.settings.clone();
        let redirects = Policy::custom(move |attempt| match check_host(&settings, Some(attempt.url())) {
            Ok(()) => Policy::default().redirect(attempt),
            Err(cause) => attempt.error(cause),
        });
        let builder = Client::builder().no_proxy().timeout(self.settings.notification_timeout).redirect(redirects);
        if proxy.is_empty() {
            self.direct.get_or_try_init(async || builder.build()).await.cloned()
        } else {
            builder.proxy(Proxy::all(proxy_url(proxy))?).build()
        }
    }
}

pub(super) fn without_url(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(super) fn check_host(settings: &Settings, url: Option<&Url>) -> Result<(), String> {
    hosts::check(&settings.site, hosts::NOTIFIED, url.and_then(Url::host_str).unwrap_or_default())
}

/// From Oozie's `[http@|socks@]host:port`.
pub(super) fn proxy_url(proxy: &str) -> String {
    match proxy.split_once('@') {
        Some((kind, address)) if kind.eq_ignore_ascii_case("socks") => format!("socks5://{address}"),
        Some((_, address)) => format!("http://{address}"),
        None => format!("http://{proxy}"),
    }
}
