//! The admin routes, and what supervisors, Prometheus and `grpcurl` ask.

use futures::stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request::MessageRequest};

use super::*;

#[tokio::test]
async fn safe_mode_refuses_changes_and_not_reads() {
    let server = Server::start().await;
    let id = server.submit("", "true").await;
    server.put("v2/admin/status?systemmode=SAFEMODE").await;
    assert_eq!(server.get("v1/admin/status").await["systemMode"], "SAFEMODE");
    assert_eq!(server.get("v0/admin/status").await["safeMode"], true);
    assert_eq!(server.metric("howdah_safe_mode").await, 1.0);
    for request in
        [&format!("PUT v2/job/{id}?action=start"), "POST v2/jobs", "PUT v2/jobs?action=kill&jobtype=wf&filter="]
    {
        assert_eq!(server.call(request, &[]).await.0, "503 E0002", "{request}");
    }
    assert_eq!(server.get(&format!("v2/job/{id}")).await["status"], "PREP");
    server.put("v0/admin/status?safemode=false").await;
    server.put(&format!("v2/job/{id}?action=start")).await;
}

#[tokio::test]
async fn a_purge_takes_only_finished_jobs() {
    let server = Server::start().await;
    let (finished, waiting) = (server.submit("action=start", "true").await, server.submit("", "true").await);
    server.ended(&finished).await;
    assert_eq!(server.metric(r#"howdah_jobs{kind="workflow",status="SUCCEEDED"}"#).await, 1.0);
    assert!(server.metric("howdah_commit_seconds_count").await >= 2.0);
    // A job that ended in this very millisecond is not yet older than no days.
    let start = Instant::now();
    while server.get("v2/jobs").await["total"] != 1 {
        assert!(start.elapsed() < DEADLINE, "the finished job stays");
        server.put("v2/admin/purge?wf=0&coord=&bundle=&limit=&oldcoordaction=").await;
    }
    assert_eq!(server.get("v2/jobs").await["workflows"][0]["id"], waiting);
}

#[tokio::test]
async fn the_server_describes_itself_without_secrets() {
    let site = [("oozie.email.smtp.password", "x"), ("a.url", "jdbc:mysql://db/a?user=u&password=y")];
    let server = Server::with_site(&site).await;
    assert_eq!(
        pick(&server.get("v1/admin/configuration").await, "oozie.email.smtp.password a.url oozie.services.ext"),
        json!(["**MASKED**", "jdbc:mysql://db/a?user=u&password=**MASKED**", ""])
    );
    let url = format!("http://{}/oozie", server.address);
    assert_eq!(server.get("v2/admin/available-oozie-servers").await, json!({ "1": url }));
    assert_eq!(server.get("v2/admin/update_sharelib").await["sharelibUpdate"]["host"], url);
    assert_eq!(server.get("v2/admin/metrics").await["gauges"]["libs.sharelib.system.libpath"]["value"], "file:///");
    assert_eq!(server.get("v1/admin/instrumentation").await["variables"][0]["data"][0]["value"], "file:///");
    let zones = server.text("v1/admin/available-timezones").await;
    for name in ["CET (Europe/Paris)", "AEST (Australia/Sydney)", "GMT-07:00 (GMT-07:00)"] {
        assert!(zones.contains(&format!("\"{name}\"")), "{name}");
    }
}

#[tokio::test]
async fn a_site_may_refuse_anonymous_callers_and_trust_a_gateway() {
    let server = Server::with_site(&[
        ("oozie.authentication.simple.anonymous.allowed", "false"),
        ("oozie.service.ProxyUserService.proxyuser.ann.hosts", "127.0.0.1"),
        ("oozie.service.ProxyUserService.proxyuser.ann.groups", "*"),
    ])
    .await;
    assert_eq!(server.call("OPTIONS versions", &[]).await.0, "401 E1400");
    let id = server.submit("doAs=bob", "true").await;
    assert_eq!(server.get(&format!("v2/job/{id}?user.name=cy")).await["user"], "bob");
}

#[tokio::test]
async fn grpc_offers_health_and_a_description_of_the_public_api_alone() {
    let server = Server::start().await;
    let request = HealthCheckRequest { service: "howdah.api.v1.Jobs".into() };
    let health = HealthClient::new(server.master.channel()).check(request).await.unwrap();
    assert_eq!(health.get_ref().status(), ServingStatus::Serving);

    let ask = async |question| {
        let request = ServerReflectionRequest { message_request: Some(question), ..Default::default() };
        let mut client = ServerReflectionClient::new(server.master.channel());
        let answers = client.server_reflection_info(stream::iter([request])).await;
        format!("{:?}", answers.unwrap().into_inner().message().await.unwrap().unwrap().message_response)
    };
    let services = ask(MessageRequest::ListServices(String::new())).await;
    assert!(services.contains("howdah.api.v1.Jobs") && !services.contains("Raft"), "{services}");
    assert!(ask(MessageRequest::FileByFilename("howdah/model.proto".into())).await.contains("FileDescriptorResponse"));
}

/// What comes back for a request without its body, byte for byte.
async fn on_the_wire(request: &str, headers: &str) -> String {
    let server = Server::start().await;
    let (mut socket, mut reply) = (tokio::net::TcpStream::connect(&server.address).await.unwrap(), String::new());
    let head = format!("{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{headers}\r\n");
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn the_cookie_header_is_spelled_as_hadoops_client_needs_it() {
    let reply = on_the_wire("OPTIONS /oozie/versions?user.name=ann", "").await;
    assert!(reply.contains("\r\nSet-Cookie: hadoop.auth=\"u=ann&"), "{reply}");
}

#[tokio::test]
async fn a_body_that_is_declared_too_long_is_not_waited_for() {
    let reply =
        on_the_wire("POST /oozie/v2/jobs", "Content-Type: application/xml\r\nContent-Length: 40000000\r\n").await;
    assert!(reply.starts_with("HTTP/1.1 400") && reply.contains("within 33554432 bytes"), "{reply}");
}
