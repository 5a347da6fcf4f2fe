//! `job`: picks the operation.

mod args;
mod change;
mod show;

use anyhow::bail;

pub use args::Args;

use super::server::{Call, Server};
use super::{Answer, Session, info, layout, poll, warn};

pub async fn run(args: &Args, session: &Session) -> anyhow::Result<Answer> {
    let (server, operation) = (Server::new(&args.common, session)?, &args.operation);
    if args.common.debug && !args.common.json {
        let line = format!(" Auth type : {}", args.common.auth.as_deref().unwrap_or("null"));
        session.console.line(howdah_proto::model::OutputStream::Stdout, &line).await;
    }
    if operation.submitjar.is_some() || operation.runjar.is_some() || operation.validatejar.is_some() {
        bail!("a jar of the Fluent Job API needs a JVM. Use Oozie's own client for it, which works with Howdah");
    }
    if let Some(answer) = change::run(args, &server, session).await? {
        return Ok(answer);
    }
    if let Some(answer) = show::run(args, &server, session).await? {
        return Ok(answer);
    }
    if let Some(id) = &operation.poll {
        return poll::run(id, args, &server, session).await;
    }
    let action = match (args.dryrun, operation.run, operation.submit) {
        (true, ..) => Some("dryrun"),
        (_, true, _) => Some("start"),
        (_, _, true) => None,
        _ => bail!("job needs an operation, such as -run, -info ID or -kill ID; `help job` lists them"),
    };
    let call = submission(&server).with_any("action", action).with_body(args.properties.load(server.user())?.to_xml());
    let answer = submit(&server, call).await?;
    Ok(if args.dryrun { Answer::new(info::dry_run(&layout::plain(&answer.json["id"])), answer.json) } else { answer })
}

pub fn submission(server: &Server<'_>) -> Call {
    Call::new(reqwest::Method::POST, &["v2", "jobs"]).with("user", server.user())
}

pub async fn submit(server: &Server<'_>, call: Call) -> anyhow::Result<Answer> {
    let reply = server.json(call).await?;
    layout::items(&reply["warnings"]).iter().for_each(|warning| warn(&layout::plain(warning)));
    Ok(Answer::line(format!("job: {}", layout::plain(&reply["id"])), reply))
}

impl Args {
    /// The `type` and `scope` that `-action` or `-date` gives.
    fn scope(&self) -> anyhow::Result<Option<(&'static str, &str)>> {
        match (self.action.as_deref(), self.date.as_deref()) {
            (Some(_), Some(_)) => bail!("give -action or -date, not both"),
            (Some(scope), _) | (_, Some(scope)) if scope.trim().is_empty() => bail!("-action or -date is empty"),
            (numbers, dates) => Ok(numbers.map(|scope| ("action", scope)).or(dates.map(|scope| ("date", scope)))),
        }
    }

    fn scoped(&self, call: Call) -> anyhow::Result<Call> {
        Ok(self.scope()?.into_iter().fold(call, |call, (kind, scope)| call.with("type", kind).with("scope", scope)))
    }

    /// For the calls in which `-action` and `-date` add up.
    fn listed(&self, call: Call) -> Call {
        call.with_any("action-list", self.action.as_ref()).with_any("date", self.date.as_ref())
    }
}
