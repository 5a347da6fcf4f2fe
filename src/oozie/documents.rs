//! `validate` and `sla`, which send and fetch XML documents.

use std::path::Path;

use anyhow::{anyhow, ensure};
use howdah_common::code::Code;
use howdah_common::xml::Element;
use reqwest::Method;
use serde_json::{Value, json};

use super::flags::Common;
use super::server::{Call, Refused, Server};
use super::{Answer, Session, job_file, layout};

/// Have the server check a definition against its schema
///
/// `howdah check` finds more, and needs no server.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah validate my-app/workflow.xml
  howdah validate hdfs://namenode:8020/apps/daily/coordinator.xml")]
pub struct ValidateArgs {
    /// A file on this machine, or a URI for the server to read
    file: String,
    #[command(flatten)]
    pub common: Common,
}

/// List the events of SLAs of version 0.1
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah sla -offset 1200 -len 50 -filter appname=daily")]
pub struct SlaArgs {
    /// The last sequence id already seen
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: i64,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 100)]
    len: i32,
    /// jobid=ID;appname=NAME
    #[arg(long, value_name = "FILTER")]
    filter: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

pub async fn validate(args: &ValidateArgs, session: &Session) -> anyhow::Result<Answer> {
    let server = Server::new(&args.common, session)?;
    let call = Call::new(Method::POST, &["v2", "validate"]).with("user", server.user());
    let call = match args.file.strip_prefix("file://").unwrap_or(&args.file) {
        uri if uri.contains("://") => call.with("file", uri),
        local => {
            let file = std::path::absolute(Path::new(local))?;
            ensure!(file.is_file(), "File does not exist : {}", file.display());
            call.with("file", file.display()).with_body(job_file::contents(&file)?)
        }
    };
    // Here alone, Oozie shows the code once.
    let reply = server.json(call).await.map_err(|error| match error.downcast::<Refused>() {
        Ok(refused) => anyhow!(refused.message),
        Err(other) => other,
    })?;
    Ok(Answer::line(layout::plain(&reply["validate"]), reply))
}

pub async fn sla(args: &SlaArgs, session: &Session) -> anyhow::Result<Answer> {
    let call = Call::get(&["v1", "sla"]).with("gt-sequence-id", args.offset).with("max-events", args.len);
    let xml = Server::new(&args.common, session)?.text(call.with_any("filter", args.filter.as_ref())).await?;
    let root = Element::parse(&xml).map_err(|error| error.diagnostic(Code::E0700, "the server's reply"))?;
    let events: Value = root.children("event").map(as_json).collect();
    let json = json!({ "events": events, "last-sequence-id": root.child_text("last-sequence-id") });
    Ok(Answer::new(xml.lines().flat_map(|line| [line, "\n"]).collect::<String>(), json))
}

fn as_json(element: &Element) -> Value {
    match element.elements().next() {
        Some(_) => element.elements().map(|child| (child.name.clone(), as_json(child))).collect(),
        None => element.trimmed_text().into(),
    }
}
