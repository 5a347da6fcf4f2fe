//! Tries once to take an alert to a webhook or a mailbox. The engine decides when it is tried again.
//!
//! The leader sends the mail itself, since the news may be that no worker is left.

use std::collections::HashMap;
use std::sync::Arc;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_engine::Input;
use howdah_proto::record::{Alert, alert::Recipient};
use reqwest::{Client, Proxy, Url, header::CONTENT_TYPE, redirect::Policy};
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::JoinSet;

use super::notifier::{check_host, proxy_url, without_url};
use super::{Inbox, Mail};

/// For each recipient, so that a dead one holds up no other.
const MAX_OPEN_CALLS: usize = 4;

/// Dropping it ends its tries. The next leader makes them again.
pub struct Courier {
    post: Arc<Post>,
    inbox: Inbox,
    lanes: HashMap<Option<Recipient>, Arc<Semaphore>>,
    tries: JoinSet<()>,
}

struct Post {
    settings: Arc<Settings>,
    /// Made at the first call, because loading the trusted certificates is slow.
    client: OnceCell<Client>,
}

impl Courier {
    pub fn new(settings: Arc<Settings>, inbox: Inbox) -> Self {
        let post = Arc::new(Post { settings, client: OnceCell::new() });
        Self { post, inbox, lanes: HashMap::new(), tries: JoinSet::new() }
    }

    pub fn start(&mut self, alert: Box<Alert>) {
        while self.tries.try_join_next().is_some() {}
        self.lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        let lane = self.lanes.entry(alert.recipient.clone()).or_insert_with(|| Semaphore::new(MAX_OPEN_CALLS).into());
        let (lane, post, inbox) = (lane.clone(), self.post.clone(), self.inbox.clone());
        self.tries.spawn(async move {
            let _turn = lane.acquire().await;
            let result = match &alert.recipient {
                Some(Recipient::Webhook(url)) => post.call(url, &alert).await,
                Some(Recipient::Mailbox(to)) => post.mail(to, &alert).await,
                None => Ok(()),
            };
            _ = inbox.send(Mail::Input(Input::Delivered(alert, result)));
        });
    }
}

impl Post {
    /// Into the console, if the site says where that is.
    fn link(&self, alert: &Alert) -> Option<String> {
        let mut url = Url::parse(self.settings.site.get("oozie.base.url")?.trim()).ok()?;
        url.query_pairs_mut().append_pair("job", &alert.subject_id);
        Some(url.into())
    }

    fn footer(&self, alert: &Alert) -> String {
        [format!("howdah why {}", alert.subject_id)].into_iter().chain(self.link(alert)).collect::<Vec<_>>().join("\n")
    }

    async fn mail(&self, to: &str, alert: &Alert) -> Result<(), String> {
        let Alert { summary, detail, user, id, .. } = alert;
        let body =
            format!("{summary}\n\n{detail}\n\n{}\n\nThe job is {user}'s. This is alert {id}.\n", self.footer(alert));
        howdah_mail::send_text(&self.settings.site, to, &format!("Howdah: {summary}"), body).await
    }

    /// The error has only the URL's host, since the rest is its password.
    async fn call(&self, url: &str, alert: &Alert) -> Result<(), String> {
        let url = Url::parse(url).map_err(|error| format!("a webhook is no URL: {error}"))?;
        if alert.is_jobs_own {
            check_host(&self.settings, Some(&url))?;
        }
        // Chats show this field, and read these three as markup, with which a job's stderr could call on everyone.
        let text = format!("{}\n{}\n{}", alert.summary, alert.detail, self.footer(alert));
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body = json!({
            "id": alert.id, "kind": alert.kind, "time": Timestamp::from_millis(alert.time).to_string(),
            "subject": alert.subject_id, "jobName": alert.job_name, "user": alert.user,
            "summary": alert.summary, "detail": alert.detail, "url": self.link(alert), "text": text,
        });
        let fault = |cause: String| format!("the webhook at {}: {cause}", url.host_str().unwrap_or_default());
        let client = self.client.get_or_try_init(async || self.new_client()).await;
        let send = async {
            client?.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.to_string()).send().await
        };
        match send.await.map_err(|error| fault(without_url(error)))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(fault(format!("the answer was {status}"))),
        }
    }

    /// A redirect would turn the POST into a GET, whose success would mean nothing.
    fn new_client(&self) -> reqwest::Result<Client> {
        let builder = Client::builder().no_proxy().timeout(self.settings.notification_timeout).redirect(Policy::none());
        match &self.settings.notification_proxy {
            Some(proxy) => builder.proxy(Proxy::all(proxy_url(proxy))?).build(),
            None => builder.build(),
        }
    }
}
