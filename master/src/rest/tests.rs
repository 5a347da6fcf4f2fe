//! The parts of the translation that need no service: dates, errors, identity and parameters.

use axum::body::Body;
use axum::http::HeaderMap;
use howdah_proto::api::{Node, Refusal, Slot, slot::Missing};

use super::*;

#[test]
fn dates_are_written_as_java_writes_them() {
    let (winter, summer) = (1_706_702_400_000, 1_720_000_800_000);
    for (zone, millis, expected) in [
        ("", winter, "Wed, 31 Jan 2024 12:00:00 GMT"),
        ("UTC", winter, "Wed, 31 Jan 2024 12:00:00 UTC"),
        ("Nowhere/Else", winter, "Wed, 31 Jan 2024 12:00:00 GMT"),
        ("Europe/Paris", summer, "Wed, 03 Jul 2024 12:00:00 CEST"),
        ("CST", summer, "Wed, 03 Jul 2024 05:00:00 CDT"),
        ("GMT-0700", winter, "Wed, 31 Jan 2024 05:00:00 GMT-07:00"),
        ("GMT+5:45", winter, "Wed, 31 Jan 2024 17:45:00 GMT+05:45"),
        ("GMT+99", winter, "Wed, 31 Jan 2024 12:00:00 GMT"),
        ("Asia/Dubai", winter, "Wed, 31 Jan 2024 16:00:00 GMT+04:00"),
    ] {
        assert_eq!(json::View::new(zone, String::new(), Version::V2).time(millis), expected, "{zone}");
    }
}

#[tokio::test]
async fn a_users_text_stays_inside_the_error_header() {
    let response = Failure::new(Code::E0701, "E0701 café\r\nSet-Cookie: x").into_response();
    assert_eq!(response.headers()["oozie-error-message"], r"E0701: caf\u{e9}\r | Set-Cookie: x");
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
    assert_eq!(body, r#"{"errorMessage":"E0701: café\r\nSet-Cookie: x","httpStatusCode":400}"#);
    let long = Failure::new(Code::E0701, "é".repeat(10_000)).into_response();
    assert!(long.headers()["oozie-error-message"].len() < 2100);
}

#[test]
fn a_refusal_gets_oozies_http_status() {
    let reply = |code, refusal: Refusal| Failure::from(refusal.into_status(code)).into_response();
    assert_eq!(reply(tonic::Code::NotFound, Refusal::new("E0604", "no job")).status(), 400);
    assert_eq!(reply(tonic::Code::InvalidArgument, Refusal::new("E0505", "no file")).status(), 401);
    let busy = reply(tonic::Code::ResourceExhausted, Refusal { retry_after_ms: 1500, ..Refusal::new("E0307", "busy") });
    assert_eq!((busy.status().as_u16(), busy.headers()["retry-after"].to_str().unwrap()), (503, "2"));
}

/// Who a call from 127.0.0.1 acts as, or the status of its refusal.
async fn user_of(cookie: &str, query: &str, site: &[(&str, &str)]) -> String {
    let headers = HeaderMap::from_iter([(header::COOKIE, format!("theme=dark; {cookie}").parse().unwrap())]);
    let (params, settings) = (Params::parse(query), Settings::from_site(&site.iter().copied().collect()).unwrap());
    let user = Identity::of(None, &params, &headers).acting_user(&params, [127, 0, 0, 1].into(), &settings).await;
    user.unwrap_or_else(|failure| failure.into_response().status().as_u16().to_string())
}

#[tokio::test]
async fn the_cookie_carries_any_name_until_it_expires() {
    let offered = Identity::Named("zoë&u=root\"; x".into()).cookie().unwrap();
    let cookie = offered.to_str().unwrap().split(';').next().unwrap();
    assert_eq!(user_of(cookie, "", &[]).await, "zoë&u=root\"; x");
    assert_eq!(user_of("hadoop.auth=\"u=old&e=1\"", "", &[]).await, "");
    assert_eq!(user_of("", "user.name=ann&doAs=ann", &[]).await, "ann");
    assert_eq!(user_of(cookie, "doAs=root", &[]).await, "401");
    assert_eq!(user_of("", "doAs=root", &[]).await, "400");
}

#[tokio::test]
async fn a_proxy_user_is_bound_to_its_hosts_and_groups() {
    let root_group = nix::unistd::Group::from_gid(0.into()).unwrap().unwrap().name;
    for (hosts, groups, user, expected) in [
        ("*", "*", "ann", "ann"),
        ("127.0.0.2, localhost", "*", "ann", "ann"),
        ("127.0.0.2", "*", "ann", "401"),
        ("*", "", "ann", "401"),
        ("*", &root_group, "root", "root"),
        ("*", &root_group, "no-such-user", "401"),
    ] {
        let site = [
            ("oozie.service.ProxyUserService.proxyuser.hue.hosts", hosts),
            ("oozie.service.ProxyUserService.proxyuser.hue.groups", groups),
        ];
        assert_eq!(user_of("", &format!("user.name=hue&doAs={user}"), &site).await, expected, "{hosts} {groups}");
    }
}

#[test]
fn pages_count_from_one() {
    let page = |query| Params::parse(query).page().ok().map(|page| (page.skip, page.limit));
    assert_eq!(page("offset=3&len=2"), Some((2, Some(2))));
    assert_eq!(page("offset=-4&len=0"), Some((0, None)));
    assert_eq!(page("len=many"), None);
}

#[tokio::test]
async fn a_body_must_be_configuration_xml_within_the_limit() {
    let code_for = async |content_type, body: Vec<u8>| {
        let request = Request::builder().header(header::CONTENT_TYPE, content_type).body(Body::from(body)).unwrap();
        let failure = call::properties(request).await.err()?;
        Some(failure.into_response().headers()["oozie-error-code"].to_str().unwrap().to_owned())
    };
    assert_eq!(code_for("Application/XML; charset=utf-8", "\u{feff}<configuration/>".into()).await, None);
    assert_eq!(code_for("text/xml", "<configuration/>".into()).await.unwrap(), "E0300");
    assert_eq!(code_for("application/xml", "<configuration>".into()).await.unwrap(), "E0700");
    assert_eq!(code_for("application/xml", vec![b' '; call::MAX_BODY_BYTES + 1]).await.unwrap(), "E0307");
}

#[test]
fn missing_partitions_are_listed_apart_from_files() {
    let uris = ["hdfs://a/1", "hcat://m/db/t/day=1", "hdfs://a/2"].map(str::to_owned).into();
    let missing = vec![Missing { uris, expressions: vec!["${coord:latest(0)}".into()], ..Default::default() }];
    let slot = json::View::new("", String::new(), Version::V2).slot(&Slot { missing, ..Default::default() });
    assert_eq!(slot["missingDependencies"], "hdfs://a/1#hdfs://a/2!!${coord:latest(0)}");
    assert_eq!(slot["pushMissingDependencies"], "hcat://m/db/t/day=1");
}

#[test]
fn in_v1_a_mapreduce_action_takes_the_id_of_its_child() {
    let (r#type, external_id, external_child_ids) = ("map-reduce".into(), "attempt".into(), "job_1".into());
    let node = Node { r#type, external_id, external_child_ids, ..Default::default() };
    let id_in = |version| json::View::new("", String::new(), version).node(&node)["externalId"].clone();
    assert_eq!([Version::V1, Version::V2].map(id_in), ["job_1", "attempt"]);
}
