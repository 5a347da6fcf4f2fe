//! The console's pages and forms, without a browser.

use std::time::Duration;

use super::Api;

pub struct Page {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
}

impl Page {
    /// The value of a form's field.
    #[track_caller]
    pub fn field(&self, name: &str) -> &str {
        let (_, rest) = self.text.split_once(&format!("name=\"{name}\" value=\"")).expect(&self.text);
        rest.split('"').next().unwrap()
    }

    /// Where the link with this text leads, without the `?` of a link within the console.
    pub fn link(&self, text: &str) -> Option<String> {
        let (before, _) = self.text.split_once(&format!(">{text}</a>"))?;
        let target = before.rsplit_once("href=\"")?.1.split('"').next()?;
        Some(target.trim_start_matches('?').replace("&amp;", "&"))
    }
}

/// `request` is a method and a path from the root. Redirects are not followed.
pub fn send(api: &Api, request: &str, headers: &[(&str, &str)], body: &str) -> Page {
    let (method, path) = request.split_once(' ').unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(Duration::from_secs(60));
    let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let request = client.request(method.parse().unwrap(), format!("http://{}{path}", api.address));
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let reply = request.body(body.to_owned()).send().await.unwrap();
        Page { status: reply.status().as_u16(), headers: reply.headers().clone(), text: reply.text().await.unwrap() }
    })
}

pub fn get(api: &Api, query: &str) -> Page {
    send(api, &format!("GET /?{query}"), &[], "")
}

pub fn post(api: &Api, query: &str, form: &str) -> Page {
    send(api, &format!("POST /?{query}"), &[("Origin", &format!("http://{}", api.address))], form)
}
