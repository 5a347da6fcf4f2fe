//! `/validate`: checking a definition against its schema.

use howdah_common::text;
use howdah_proto::api::{ValidateRequest, jobs_server::Jobs};
use serde_json::json;
use tonic::Request;

use super::call::{self, Call, MAX_BODY_BYTES};
use super::{Answer, json};

pub async fn validate(call: &Call, request: axum::extract::Request) -> Answer {
    call::needs_xml(&request)?;
    let (file, named_user) = (call.params.require("file")?, call.params.require("user")?);
    let body = call::body(request, MAX_BODY_BYTES).await?;
    let is_for_the_server_to_read = file.starts_with("hdfs://") || (body.is_empty() && file.contains("://"));
    let request = ValidateRequest {
        user: json::text(&call.user).unwrap_or(named_user).into(),
        file: file.into(),
        xml: (!is_for_the_server_to_read).then(|| text::decode(file, &body).text.into()),
    };
    call.jobs.validate(Request::new(request)).await?;
    // Oozie says this of coordinators and bundles too, and scripts look for it.
    Ok(json::reply(&json!({ "validate": "Valid workflow-app" })))
}
