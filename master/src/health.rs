//! What load balancers and supervisors ask: `/healthz`, `/readyz` and gRPC's health service.

use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use howdah_proto::api::jobs_server::SERVICE_NAME;
use tokio::sync::watch;
use tonic_health::ServingStatus;
use tonic_health::server::{HealthReporter, health_reporter};

use crate::consensus::{Consensus, Leadership, Unavailable};
use crate::master::serve_grpc;

/// Shorter than the time for which a probe commonly waits.
const READY_WAIT: Duration = Duration::from_millis(900);

pub fn routes(consensus: Consensus) -> Router {
    let (reporter, service) = health_reporter();
    tokio::spawn(report(reporter, consensus.leadership()));
    // A master without a leader is still healthy: restarting it would not bring a majority back.
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(move || ready(consensus.clone())));
    serve_grpc(routes, service)
}

/// Ready means that a majority has a leader, and that this master has caught up with it and is a full member.
async fn ready(consensus: Consensus) -> (StatusCode, String) {
    if let Some(hindrance) = consensus.hindrance() {
        return (StatusCode::SERVICE_UNAVAILABLE, format!("{hindrance}\n"));
    }
    match tokio::time::timeout(READY_WAIT, consensus.read_barrier()).await {
        Ok(Ok(())) => (StatusCode::OK, "ok\n".to_owned()),
        _ => (StatusCode::SERVICE_UNAVAILABLE, format!("{Unavailable}\n")),
    }
}

async fn report(reporter: HealthReporter, mut leadership: watch::Receiver<Leadership>) {
    loop {
        let has_leader = *leadership.borrow_and_update() != Leadership::Unknown;
        let status = if has_leader { ServingStatus::Serving } else { ServingStatus::NotServing };
        for service in ["", SERVICE_NAME] {
            reporter.set_service_status(service, status).await;
        }
        if leadership.changed().await.is_err() {
            return;
        }
    }
}
