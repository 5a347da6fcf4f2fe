//! `/callback`, by which Hadoop tells Oozie to poll an action. Workers report by themselves, so it changes nothing.

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use howdah_common::code::Code;

use super::call::{self, Params};
use super::failure::Failure;

const MAX_DATA_BYTES: usize = 2048;

pub async fn accept(request: Request) -> Result<StatusCode, Failure> {
    let (params, method) = (Params::parse(request.uri().query().unwrap_or_default()), request.method().clone());
    if ![Method::GET, Method::POST].contains(&method) {
        return Err(Failure::new(Code::E0301, "a callback is a GET or a POST"));
    } else if params.get("id").and(params.get("status")).is_none() {
        return Err(Failure::new(Code::E0402, "a callback needs the parameters `id` and `status`"));
    } else if method == Method::POST {
        call::needs_media_type(&request, "text/plain")?;
        call::body(request, MAX_DATA_BYTES).await.map_err(|failure| failure.recode(Code::E0307, Code::E0403))?;
    }
    Ok(StatusCode::OK)
}
