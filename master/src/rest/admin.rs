//! `/admin`: what the server says of itself.

use howdah_proto::api::{ClusterStatus, GetStatusRequest};
use serde_json::json;
use tonic::Request;

use super::call::{Call, Version};
use super::failure::Failure;
use super::{Answer, json};

pub async fn status(call: &Call) -> Answer {
    let cluster = cluster(call).await?;
    let mut body = json!({ "masterId": cluster.master_id, "leaderId": cluster.leader_id });
    match call.version {
        Version::V0 => body["safeMode"] = false.into(),
        _ => body["systemMode"] = "NORMAL".into(),
    }
    Ok(json::reply(&body))
}

pub async fn build_version(call: &Call) -> Answer {
    let version = cluster(call).await?.version;
    Ok(json::reply(&json!({ "buildVersion": version, "buildInfo": { "build.version": version, "product": "Howdah" } })))
}

async fn cluster(call: &Call) -> Result<ClusterStatus, Failure> {
    Ok(call.jobs.get_status(Request::new(GetStatusRequest {})).await?.into_inner())
}
