//! Mail, as the `email` action and the alerts send it.

pub mod addresses;
mod smtp;

use howdah_common::configuration::Configuration;
use lettre::Message;
use lettre::message::{MessageBuilder, SinglePart};

pub use smtp::{BadSetting, HOST_SETTING, Server};

/// A message from the site's own address.
pub fn headers(site: &Configuration, subject: &str) -> Result<MessageBuilder, String> {
    let from = addresses::parse(site.get("oozie.email.from.address").unwrap_or("oozie@localhost"))?;
    Ok(Message::builder().from(from).subject(one_line(subject)).message_id(None))
}

pub async fn send_text(site: &Configuration, to: &str, subject: &str, body: String) -> Result<(), String> {
    let message = headers(site, subject)?.to(addresses::parse(to)?).singlepart(SinglePart::plain(body));
    Server::of(site).map_err(|bad| bad.0)?.send(message.map_err(|error| error.to_string())?).await
}

/// A line break in a header would start another header.
pub fn one_line(text: &str) -> String {
    text.split(char::is_control).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
}
