//! The operations of `job` that only look.

use anyhow::ensure;
use howdah_common::configuration::Configuration;
use howdah_common::id::{JobId, JobKind};
use serde_json::{Value, json};

use super::Args;
use crate::oozie::dates::Dates;
use crate::oozie::server::{Call, Server};
use crate::oozie::{Answer, Session, info, layout};

/// `None` if the operation is not one of these.
pub async fn run(args: &Args, server: &Server<'_>, session: &Session) -> anyhow::Result<Option<Answer>> {
    let given = &args.operation;
    let answer = if let Some(id) = &given.info {
        job_info(id, args, server, session).await?
    } else if let Some(id) = &given.log {
        let is_coordinator = JobId::split(id).0.kind() == JobKind::Coordinator;
        ensure!(is_coordinator || args.scope()?.is_none(), "-action and -date are only for a coordinator's log");
        log(args.scoped(Call::show(id, "log"))?.with_any("logfilter", args.logfilter.as_ref()), args, server).await?
    } else if let Some(id) = &given.errorlog {
        log(Call::show(id, "errorlog"), args, server).await?
    } else if let Some(id) = &given.auditlog {
        log(Call::show(id, "auditlog"), args, server).await?
    } else if let Some(id) = &given.definition {
        let xml = server.text(Call::show(id, "definition")).await?;
        Answer::line(&xml, json!({ "definition": xml }))
    } else if let Some(id) = &given.configcontent {
        properties(id, args, server).await?
    } else if let Some(id) = &given.retries {
        let reply = server.json(Call::show(id, "retries")).await?;
        Answer::new(info::retries(id, &reply, Dates::chosen(&args.display, session)), reply)
    } else if let Some(id) = &given.missingdeps {
        let reply = server.json(args.listed(Call::show(id, "missing-dependencies"))).await?;
        Answer::new(info::missing_dependencies(&reply), reply)
    } else {
        return Ok(None);
    };
    Ok(Some(answer))
}

async fn job_info(id: &str, args: &Args, server: &Server<'_>, session: &Session) -> anyhow::Result<Answer> {
    let ((job, part), verbose) = (JobId::split(id), args.display.verbose);
    let (subject, dates) = ((job.kind(), part.is_some()), Dates::chosen(&args.display, session));
    let all_runs = args.allruns && subject == (JobKind::Coordinator, true);
    let takes_filter = subject == (JobKind::Coordinator, false) || all_runs;
    ensure!(takes_filter || args.filter.is_none(), "-filter is only for a coordinator's slots");
    let call = Call::show(id, if all_runs { "allruns" } else { "info" })
        .with_any("offset", args.offset)
        .with("len", args.len.unwrap_or(-1))
        .with_any("filter", args.filter.as_ref())
        .with_any("order", args.order.as_ref())
        .with_any("timezone", args.common.json.then_some(&dates.zone));
    let reply = server.json(call).await?;
    let text = match subject {
        (JobKind::Workflow, false) => info::workflow(&reply, dates, verbose),
        (JobKind::Workflow, true) => info::node(&reply, dates, verbose),
        (JobKind::Coordinator, false) => info::coordinator(&reply, dates, verbose),
        (JobKind::Coordinator, true) if all_runs => info::runs(&reply, &dates),
        (JobKind::Coordinator, true) => info::slot(&reply, &dates),
        (JobKind::Bundle, _) => info::bundle(&reply, dates, &Dates::local(session)),
    };
    Ok(Answer::new(text, reply))
}

/// As text it is printed while it arrives, since a coordinator's log has no bound.
async fn log(call: Call, args: &Args, server: &Server<'_>) -> anyhow::Result<Answer> {
    if args.common.json {
        return Ok(Answer::new("", json!({ "log": server.text(call).await?.lines().collect::<Vec<_>>() })));
    }
    server.print(call).await.map(|()| Answer::new("", Value::Null))
}

async fn properties(id: &str, args: &Args, server: &Server<'_>) -> anyhow::Result<Answer> {
    if !["-W", "-C", "-B"].iter().any(|ending| id.ends_with(ending)) {
        let complaint = format!("job id [{id}] doesn't end with either C or W or B");
        // Oozie counts this as a success, which only its text has to keep to.
        ensure!(!args.common.json, complaint);
        return Ok(Answer::line(format!("ERROR:  {complaint}"), Value::Null));
    }
    let xml = layout::plain(&server.json(Call::show(id, "info").with("len", 1)).await?["conf"]);
    let json = match args.common.json {
        true => Configuration::parse("the job's properties", &xml)?.iter().collect(),
        false => Value::Null,
    };
    Ok(Answer::line(xml, json))
}
