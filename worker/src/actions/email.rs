//! The `email` action: one message, over SMTP.

use howdah_common::xml::Element;
use howdah_mail::{Server, addresses, one_line};
use howdah_proto::worker::outcome::Ending;
use lettre::message::{Attachment, MessageBuilder, MultiPart, SinglePart, header::ContentType};

use super::{BAD_SETTING, Context};
use crate::failure::Failure;

/// For all of a message's attachments together, which are held in memory.
const MAX_ATTACHED_BYTES: u64 = 64 << 20;
const ATTACHMENTS_OFF_NOTE: &str = "\n Note: the attachments are left out, because this server does not send any.";

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let headers = headers(context, action)?;
    let mut body = action.child_text("body").unwrap_or_default();
    let listed = action.child_text("attachment").unwrap_or_default();
    let mut paths: Vec<_> = listed.split(',').map(str::trim).filter(|path| !path.is_empty()).collect();
    if !paths.is_empty() && context.site.get_bool("oozie.email.attachment.enabled") == Some(false) {
        paths.clear();
        body.push_str(ATTACHMENTS_OFF_NOTE);
    }
    let kind = action.child_text("content_type").filter(|kind| !kind.is_empty());
    let text = SinglePart::builder().header(in_utf8(kind.as_deref().unwrap_or("text/plain"))?).body(body);
    let attached = attachments(context, &paths).await?;
    let message = if attached.is_empty() {
        headers.singlepart(text)
    } else {
        headers.multipart(attached.into_iter().fold(MultiPart::mixed().singlepart(text), MultiPart::singlepart))
    };
    let server = Server::of(context.site).map_err(|bad| Failure::error(BAD_SETTING, bad.0))?;
    server.send(message.map_err(unbuildable)?).await.map_err(unsent)
}

fn headers(context: &Context<'_>, action: &Element) -> Result<MessageBuilder, Failure> {
    if action.child_text("to").unwrap_or_default().trim_end_matches(',').is_empty() {
        return Err(Failure::new(Ending::Error, "EM001", "No recipients were specified in the to-address field."));
    }
    let headers = howdah_mail::headers(context.site, &action.child_text("subject").unwrap_or_default());
    let mut headers = headers.map_err(|cause| {
        Failure::error("EM002", "Bad from address specified in ${oozie.email.from.address}.").with_detail(cause)
    })?;
    type Add = fn(MessageBuilder, lettre::message::Mailbox) -> MessageBuilder;
    for (field, add) in [("to", MessageBuilder::to as Add), ("cc", MessageBuilder::cc), ("bcc", MessageBuilder::bcc)] {
        let Some(list) = action.child_text(field) else { continue };
        let mailboxes = addresses::parse_list(&list).map_err(|cause| {
            Failure::error("EM004", "Bad address format in <to> or <cc> or <bcc>.")
                .with_detail(format_args!("in <{field}>, {cause}"))
        })?;
        headers = mailboxes.into_iter().fold(headers, add);
    }
    Ok(headers)
}

/// The body is always sent in UTF-8, so a charset that the action names is replaced.
fn in_utf8(content_type: &str) -> Result<ContentType, Failure> {
    let is_kept = |part: &&str| !part.is_empty() && !part.to_ascii_lowercase().starts_with("charset");
    let parts: Vec<_> = content_type.split(';').map(str::trim).filter(is_kept).chain(["charset=utf-8"]).collect();
    ContentType::parse(&one_line(&parts.join("; ")))
        .map_err(|_| unbuildable(format_args!("[{content_type}] is not a content type, such as text/html")))
}

async fn attachments(context: &Context<'_>, paths: &[&str]) -> Result<Vec<SinglePart>, Failure> {
    let unusable = |error| Failure::error("EM008", "Encountered an error when attaching a file").with_detail(error);
    let (mut parts, mut room_bytes) = (Vec::new(), MAX_ATTACHED_BYTES);
    for path in paths {
        let uri = context.in_application(path).map_err(unusable)?;
        let content = context.files(&uri).map_err(unusable)?.read(&uri, room_bytes).await.map_err(unsent)?;
        room_bytes -= content.len() as u64;
        let kind = ContentType::parse("application/octet-stream").map_err(unbuildable)?;
        parts.push(Attachment::new(one_line(uri.name())).body(base64_body(content.into())?, kind));
    }
    Ok(parts)
}

/// Any other encoding lets a mail server change the line endings of a text file.
fn base64_body(content: Vec<u8>) -> Result<lettre::message::Body, Failure> {
    use lettre::message::{Body, header::ContentTransferEncoding};
    Body::new_with_encoding(content, ContentTransferEncoding::Base64)
        .map_err(|_| unbuildable("an attachment cannot be encoded"))
}

fn unbuildable(cause: impl std::fmt::Display) -> Failure {
    Failure::error("EM005", "An error occurred while adding recipients.").with_detail(cause)
}

fn unsent(cause: impl std::fmt::Display) -> Failure {
    Failure::error("EM007", "Encountered an error while sending the email message over SMTP.").with_detail(cause)
}
