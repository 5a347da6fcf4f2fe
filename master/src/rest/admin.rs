//! `/admin`: what the server says of itself, safe mode, and purging.
//!
//! Where Oozie tells of something that Howdah lacks, the answer is empty, in the shape that clients read.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use howdah_common::calendar::Zone;
use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::time::Timestamp;
use howdah_proto::api::administer_request::{Operation, Purge};
use howdah_proto::api::jobs_server::Jobs;
use howdah_proto::api::{
    AdministerRequest, ClusterStatus, GetModeRequest, GetOverviewRequest, GetStatusRequest, Overview,
};
use howdah_proto::model::SystemMode;
use serde_json::{Value, json};
use tonic::Request;

use super::call::{Call, Version, url};
use super::failure::Failure;
use super::{Answer, instruments, json};
use crate::leader::now;

const IN_V0: [&str; 6] =
    ["status", "build-version", "os-env", "java-sys-properties", "configuration", "instrumentation"];
const SINCE_V2: [&str; 3] = ["metrics", "available-oozie-servers", "jmsinfo"];
const HALF_A_YEAR_MINUTES: i64 = 182 * 1440;

pub async fn show(call: &Call, name: &str) -> Answer {
    let unknown = || Failure::new(Code::E0301, format!("this version has no admin resource \"{}\"", excerpt(name)));
    if call.version == Version::V0 && !IN_V0.contains(&name) {
        return Err(unknown());
    } else if SINCE_V2.contains(&name) {
        call.needs_v2(name)?;
    }
    let body = match name {
        "status" => status(call).await?,
        "build-version" => {
            let version = cluster(call).await?.version;
            json!({ "buildVersion": version, "buildInfo": { "build.version": version, "product": "Howdah" } })
        }
        // There is no JVM, and a master's environment is not the actions'. It may hold the keys of object stores.
        "os-env" | "java-sys-properties" => json!({}),
        "configuration" => configuration(overview(call).await?),
        "metrics" => instruments::metrics(&overview(call).await?, &library_folder(call)),
        "instrumentation" => instruments::instrumentation(&overview(call).await?, &library_folder(call)),
        "queue-dump" => queue(&overview(call).await?),
        "available-timezones" => time_zones(now()),
        "available-oozie-servers" => {
            let masters = cluster(call).await?.masters.into_iter();
            masters.map(|(id, address)| (id.to_string(), url(&call.settings, &address))).collect()
        }
        "list_sharelib" => json!({ "sharelib": [] }),
        "update_sharelib" => library_update(call).await?,
        "jmsinfo" => return Err(Failure::no_jms()),
        _ => return Err(unknown()),
    };
    Ok(json::reply(&body))
}

pub async fn set_mode(call: &Call) -> Answer {
    let mode = if call.version == Version::V0 {
        match call.params.require("safemode")? {
            "true" => SystemMode::Nowebservice,
            "false" => SystemMode::Normal,
            other => {
                return Err(Failure::bad_value("safemode", other, "true or false").recode(Code::E0303, Code::E0304));
            }
        }
    } else {
        let name = call.params.require("systemmode")?;
        let known = SystemMode::ALL.into_iter().find(|mode| mode.name() == name);
        known.ok_or_else(|| {
            Failure::bad_value("systemmode", name, "NORMAL, NOWEBSERVICE or SAFEMODE").recode(Code::E0303, Code::E1603)
        })?
    };
    administer(call, Operation::SetMode(mode.into())).await?;
    Ok(StatusCode::OK.into_response())
}

/// `limit` is the size of Oozie's batches, and has no bearing on what goes.
pub async fn purge(call: &Call) -> Answer {
    let (params, usual) = (&call.params, call.settings.retention);
    let purge = Purge {
        workflow_days: params.number("wf")?.unwrap_or(usual.workflow_days),
        coordinator_days: params.number("coord")?.unwrap_or(usual.coordinator_days),
        bundle_days: params.number("bundle")?.unwrap_or(usual.bundle_days),
        old_slots: params.flag("oldcoordaction").unwrap_or(usual.trims_slots),
    };
    administer(call, Operation::Purge(purge)).await?;
    Ok(json::reply(&json!({ "purge": "Purge command executed successfully" })))
}

async fn status(call: &Call) -> Result<Value, Failure> {
    let mode = call.jobs.get_mode(Request::new(GetModeRequest {})).await?.into_inner().mode();
    let cluster = cluster(call).await?;
    let mut body = json!({ "masterId": cluster.master_id, "leaderId": cluster.leader_id });
    match call.version {
        Version::V0 => body["safeMode"] = (mode != SystemMode::Normal).into(),
        _ => body["systemMode"] = mode.name().into(),
    }
    Ok(body)
}

/// The site's settings, over the defaults of those that Hue cannot do without.
fn configuration(overview: Overview) -> Value {
    let defaults = [
        ("oozie.services.ext", ""),
        ("oozie.credentials.credentialclasses", ""),
        ("oozie.email.smtp.host", "localhost"),
    ];
    let site = overview.settings.iter().map(|setting| (setting.name.as_str(), setting.value.as_str()));
    defaults.into_iter().chain(site).collect()
}

fn queue(overview: &Overview) -> Value {
    let unlisted = overview.queued_attempts.saturating_sub(overview.queue.len() as u64);
    let lines = overview.queue.iter().map(|node| format!("{node} waits for a worker"));
    let lines = lines.chain((unlisted > 0).then(|| format!("and so do {unlisted} more")));
    json!({ "queueDump": lines.map(|line| json!({ "callableDump": line })).collect::<Value>(), "uniqueMapDump": [] })
}

/// Oozie names each zone by its standard time, and leaves out `Etc/GMT+5` and the like, whose signs mislead.
fn time_zones(now: Timestamp) -> Value {
    let named = Zone::ids().filter(|id| !id.starts_with("Etc/GMT")).map(str::to_owned);
    let offsets = (-12..=12).filter(|hours| *hours != 0).map(|hours| format!("GMT{hours:+03}:00"));
    let entry = |id: String| {
        let zone = Zone::parse(&id)?;
        let standard =
            [now, now.plus_minutes(HALF_A_YEAR_MINUTES)].into_iter().min_by_key(|it| zone.offset_millis(*it))?;
        Some(json!({ "timezoneDisplayName": format!("{} ({id})", zone.abbreviation(standard)), "timezoneId": id }))
    };
    json!({ "available-timezones": named.chain(offsets).filter_map(entry).collect::<Value>() })
}

/// Hue complains unless this folder exists, and the root always does.
fn library_folder(call: &Call) -> String {
    let named = call.settings.site.get("oozie.service.WorkflowAppService.system.libpath");
    let named = named.map(str::trim).filter(|path| !path.is_empty() && !path.contains("${"));
    howdah_common::location::resolve(&call.settings.default_file_system, named.unwrap_or("/"))
}

/// No list of libraries is cached, so every master is always up to date.
async fn library_update(call: &Call) -> Result<Value, Failure> {
    let (cluster, folder) = (cluster(call).await?, library_folder(call));
    let mut masters: Vec<_> = cluster.masters.iter().collect();
    masters.retain(|(id, _)| **id == cluster.master_id || call.params.flag("allservers") == Some(true));
    masters.sort_unstable();
    let report = |(_, address): (_, &String)| {
        let host = url(&call.settings, address);
        let update =
            json!({ "host": host, "status": "Successful", "sharelibDirOld": folder, "sharelibDirNew": folder });
        json!({ "sharelibUpdate": update })
    };
    Ok(match masters[..] {
        [only] => report(only),
        _ => masters.into_iter().map(report).collect(),
    })
}

async fn cluster(call: &Call) -> Result<ClusterStatus, Failure> {
    Ok(call.jobs.get_status(Request::new(GetStatusRequest {})).await?.into_inner())
}

async fn overview(call: &Call) -> Result<Overview, Failure> {
    Ok(call.jobs.get_overview(Request::new(GetOverviewRequest { user: call.user.clone() })).await?.into_inner())
}

async fn administer(call: &Call, operation: Operation) -> Result<(), Failure> {
    let request = AdministerRequest { user: call.user.clone(), operation: Some(operation), ..Default::default() };
    Ok(call.jobs.administer(Request::new(request)).await.map(drop)?)
}
