//! The operations of `job` that change one.

use anyhow::{Context, ensure};
use howdah_common::configuration::Configuration;
use howdah_common::id::{JobId, JobKind};
use reqwest::Method;

use super::Args;
use crate::oozie::dates::Dates;
use crate::oozie::server::{Call, Server};
use crate::oozie::{Answer, Session, info, layout};

/// `None` if the operation is not one of these.
pub async fn run(args: &Args, server: &Server<'_>, session: &Session) -> anyhow::Result<Option<Answer>> {
    let given = &args.operation;
    let operations = [
        ("start", &given.start),
        ("suspend", &given.suspend),
        ("resume", &given.resume),
        ("kill", &given.kill),
        ("change", &given.change),
        ("rerun", &given.rerun),
        ("ignore", &given.ignore),
        ("update", &given.update),
        ("sla-enable", &given.slaenable),
        ("sla-disable", &given.sladisable),
        ("sla-change", &given.slachange),
    ];
    let Some((action, id)) = operations.into_iter().find_map(|(action, id)| Some((action, id.as_deref()?))) else {
        return Ok(None);
    };
    ensure!(!args.dryrun || action == "update", "-dryrun goes only with a submission or -update; nothing was changed");
    let action = match (action, JobId::split(id).0.kind()) {
        ("kill", JobKind::Coordinator) if args.scope()?.is_some() => "kill-slots",
        ("rerun", JobKind::Coordinator) => "coord-rerun",
        ("rerun", JobKind::Bundle) => "bundle-rerun",
        _ => action,
    };
    let reply = server.json(call(action, id, args, server.user())?).await?;
    let text = match action {
        "kill-slots" | "coord-rerun" => info::changed_slots(&reply, Dates::local(session)),
        "ignore" => info::ignored_slots(&reply, Dates::local(session)),
        "bundle-rerun" => bundle_rerun(id, args),
        "update" => format!("{}\n", layout::plain(&reply["update"]["diff"])),
        "sla-enable" | "sla-disable" | "sla-change" => "Done\n".to_owned(),
        _ => String::new(),
    };
    Ok(Some(Answer::new(text, reply)))
}

fn call(action: &str, id: &str, args: &Args, user: &str) -> anyhow::Result<Call> {
    let call = Call::new(Method::PUT, &["v2", "job", id]).with("action", action.trim_end_matches("-slots"));
    let value = || args.value.as_ref().context("-change and -slachange need -value 'NAME=VALUE;...'");
    let properties = || match args.properties.are_given() {
        true => args.properties.load(user).map(|properties| properties.to_xml()),
        false => Ok(Configuration::new().to_xml()),
    };
    let rerun = |call: Call| call.with("refresh", args.refresh).with("nocleanup", args.nocleanup);
    let sla = |call| args.listed(call).with_any("coordinators", args.coordinator.as_ref());
    Ok(match action {
        "kill-slots" => args.scoped(call)?,
        "change" => call.with("value", value()?),
        "rerun" => call.with("user", user).with_body(properties()?),
        "coord-rerun" => {
            ensure!(args.scope()?.is_some(), "a coordinator's -rerun needs -action or -date");
            rerun(args.scoped(call)?).with("failed", args.failed)
        }
        "bundle-rerun" => {
            ensure!(args.action.is_none(), "a bundle's -rerun takes -coordinator or -date, not -action");
            rerun(call).with_any("coord-scope", args.coordinator.as_ref()).with_any("date-scope", args.date.as_ref())
        }
        "ignore" => {
            ensure!(args.date.is_none(), "-ignore takes -action, not -date");
            call.with("type", "action").with_any("scope", args.scope()?.map(|(_, numbers)| numbers))
        }
        "update" => {
            let call = call.with("dryrun", args.dryrun).with_any("diff", args.diff.as_ref());
            if args.properties.config.is_some() {
                return Ok(call.with_body(properties()?));
            } else if args.properties.are_given() {
                // They would replace all that the job has.
                crate::oozie::warn("-update ignores -D unless -config is given too");
            }
            call.with_body(Configuration::new().to_xml())
        }
        "sla-enable" | "sla-disable" => sla(call),
        "sla-change" => sla(call).with("value", value()?),
        _ => call,
    })
}

fn bundle_rerun(id: &str, args: &Args) -> String {
    let dates = args.date.as_deref().unwrap_or("null");
    match args.coordinator.as_deref().unwrap_or_default() {
        "" => format!("All coordinators of bundle {id} are scheduled to rerun on the date ranges [{dates}].\n"),
        names => format!("Coordinators [{names}] of bundle {id} are scheduled to rerun on date ranges [{dates}].\n"),
    }
}
