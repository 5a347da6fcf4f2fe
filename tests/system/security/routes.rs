//! Every REST route, page of the console and RPC, as every kind of caller. No reply or log may hold the secrets that the jobs have.

use std::collections::BTreeSet;

use howdah_proto::{access, api, cluster};
use prost::Message;
use tonic::Code;

use super::rpc;
use crate::harness::{
    Scratch,
    definitions::{configuration, shell},
    secured::{ADMIN, ALICE, BOB, CAROL, NOBODY, Secured, Setup},
    wait_until,
};

/// Nobody, another user, the owner, a member of the ACL, an admin, a worker and a master. The owner comes before the
/// member, because whoever reruns a workflow becomes its owner.
const CALLERS: [&str; 7] = [NOBODY, BOB, ALICE, CAROL, ADMIN, "worker-edge", "master-1"];

// What each of them meets: `?` is asked to log in, `-` is denied, `+` passes, and `h` passes but is not shown the job.
const ANYONE: &str = "+++++++";
const USERS: &str = "?++++--";
const JOB: &str = "?-+++--";
const LIST: &str = "?h+++--";
const OWNER: &str = "?-+-+--";
const ADMINS: &str = "?---+--";
const ADMINS_AND_MASTERS: &str = "?---+-+";
const WORKERS: &str = "-----+-";
const NODES: &str = "-----++";
const MASTERS: &str = "------+";

/// Every job of the owner has this name.
const NAME: &str = "alices-job";
const SECRETS: [&str; 3] = ["pr0perty-s3cret", "jdbc-s3cret", "argum3nt-s3cret"];

/// Below `/oozie/`, unless it starts with a slash. `NEW` is a workflow of the row's own.
const REST: &[(&str, &str)] = &[
    ("GET /healthz", ANYONE),
    ("GET /readyz", ANYONE),
    ("GET /metrics", ANYONE),
    ("GET callback?id=1&status=OK", ANYONE),
    ("GET /oozie", USERS),
    ("GET /oozie/", LIST),
    ("GET /", LIST),
    ("GET /?view=now", LIST),
    ("GET /?view=workflows", LIST),
    ("GET /?view=coordinators", LIST),
    ("GET /?view=bundles", LIST),
    ("GET /?view=search&find=job", LIST),
    ("GET /?view=slas", LIST),
    ("GET /?view=cluster", USERS),
    ("GET /?view=audit", ADMINS),
    ("GET /?view=submit", USERS),
    ("GET /?asset=console.css", USERS),
    ("GET /?job=FLOW", JOB),
    ("GET /?job=FLOW@a&stream=stderr&find=password", JOB),
    ("GET /?job=FLOW&stream=command", JOB),
    ("GET /?job=FLOW&stream=configuration", JOB),
    ("GET /?job=FLOW&tab=timeline", JOB),
    ("GET /?job=FLOW&tab=definition", JOB),
    ("GET /?job=FLOW&tab=properties", JOB),
    ("GET /?job=FLOW&tab=log", JOB),
    ("GET /?job=CHILD&tab=properties", JOB),
    ("GET /?job=COORD", JOB),
    ("GET /?job=COORD@1", JOB),
    ("GET /?job=BUNDLE", JOB),
    ("GET /?download=FLOW.1", JOB),
    ("GET /?job=FLOW&ask=rerun", JOB),
    ("GET /?job=COORD&ask=rerun&slots=1", JOB),
    ("POST /?view=submit", USERS),
    ("POST /?job=FLOW&ask=kill", JOB),
    ("POST /?job=NEW&ask=rerun", JOB),
    ("POST /?job=COORD&ask=change", JOB),
    ("POST /?job=COORD&ask=ignore&slots=1", JOB),
    ("POST /?job=COORD&ask=kill&slots=1", JOB),
    ("POST /?view=cluster&ask=undrain&worker=edge", ADMINS),
    ("GET versions", USERS),
    ("OPTIONS v2/job/FLOW?action=kill", USERS),
    ("GET v2/jobs?len=1000", LIST),
    ("GET v2/jobs?jobtype=coord", LIST),
    ("GET v2/jobs?jobtype=bundle", LIST),
    ("GET v2/jobs?external-id=outside", LIST),
    ("GET v2/jobs?bulk=bundle=alices-job;actionstatus=SUCCEEDED", LIST),
    ("GET v1/sla?gt-sequence-id=0", LIST),
    ("GET v2/sla?filter=app_name=alices-job", LIST),
    ("GET v2/job/FLOW?show=info", JOB),
    ("GET v0/job/FLOW@a", JOB),
    ("GET v1/job/COORD@1", JOB),
    ("GET v2/job/BUNDLE", JOB),
    ("GET v2/job/CHILD", JOB),
    ("GET v2/job/FLOW?show=definition", JOB),
    ("GET v2/job/FLOW?show=status", JOB),
    ("GET v2/job/FLOW?show=log", JOB),
    ("GET v2/job/FLOW?show=errorlog", JOB),
    ("GET v2/job/FLOW?show=auditlog", JOB),
    ("GET v2/job/FLOW?show=graph&format=svg", JOB),
    ("GET v2/job/FLOW@a?show=retries", JOB),
    ("GET v2/job/COORD@1?show=allruns", JOB),
    ("GET v2/job/COORD?show=missing-dependencies&action-list=1", JOB),
    ("GET v2/job/COORD?show=wf-actions&action-name=end", JOB),
    ("POST v2/jobs", USERS),
    ("POST v2/jobs?action=dryrun", USERS),
    ("POST v2/jobs?jobtype=pig", USERS),
    ("PUT v2/jobs?action=kill&jobtype=wf&filter=id=NEW", LIST),
    ("PUT v2/job/NEW?action=start", JOB),
    ("PUT v2/job/NEW?action=suspend", JOB),
    ("PUT v2/job/NEW?action=resume", JOB),
    ("PUT v2/job/NEW?action=kill", JOB),
    ("PUT v2/job/NEW?action=rerun", JOB),
    ("PUT v2/job/COORD?action=change&value=concurrency=2", JOB),
    ("PUT v2/job/COORD?action=update&dryrun=true", JOB),
    ("PUT v2/job/COORD?action=ignore&scope=1", JOB),
    ("PUT v2/job/COORD?action=sla-enable", JOB),
    ("PUT v2/job/COORD?action=sla-disable", JOB),
    ("PUT v2/job/COORD?action=sla-change&value=sla-should-end=5", JOB),
    ("PUT v2/job/COORD?action=coord-rerun&type=action&scope=9", JOB),
    ("PUT v2/job/BUNDLE?action=bundle-rerun&coord-scope=none", JOB),
    ("POST v2/validate?file=f&user=ada", USERS),
    ("GET v2/admin/status", USERS),
    ("GET v2/admin/build-version", USERS),
    ("GET v2/admin/os-env", USERS),
    ("GET v2/admin/java-sys-properties", USERS),
    ("GET v2/admin/configuration", "?hhh+--"),
    ("GET v2/admin/metrics", USERS),
    ("GET v2/admin/instrumentation", USERS),
    ("GET v2/admin/queue-dump", USERS),
    ("GET v2/admin/available-timezones", USERS),
    ("GET v2/admin/available-oozie-servers", USERS),
    ("GET v2/admin/list_sharelib", USERS),
    ("GET v2/admin/update_sharelib", USERS),
    ("GET v2/admin/jmsinfo", USERS),
    ("PUT v2/admin/status?systemmode=NORMAL", ADMINS),
    ("PUT v2/admin/purge", ADMINS),
];

struct Jobs {
    flow: String,
    coordinator: String,
    bundle: String,
    child: String,
}

fn rpcs(jobs: &Jobs, token: &str) -> Vec<(String, Vec<u8>, &'static str)> {
    let mut rows = Vec::new();
    let mut add = |service: &str, methods: &str, message: Vec<u8>, expected| {
        rows.extend(methods.split(' ').map(|method| (format!("{service}/{method}"), message.clone(), expected)));
    };
    macro_rules! with {
        ($kind:path { $($field:ident: $value:expr),* }) => {{
            let mut message = <$kind>::default();
            $(message.$field = $value.into();)*
            message.encode_to_vec()
        }};
    }
    let (service, id, none) = ("howdah.api.v1.Jobs", jobs.flow.as_str(), Vec::new);
    add(service, "Submit SubmitAction Validate GetStatus GetMode", none(), USERS);
    add(service, "GetOverview", none(), "?hhh+--");
    add(service, "GetJob", with!(api::GetJobRequest { id: id, user: "ada" }), JOB);
    add(service, "GetDefinition", with!(api::GetDefinitionRequest { job_id: id }), JOB);
    add(service, "GetGraph", with!(api::GetGraphRequest { job_id: id }), JOB);
    add(service, "ReadEvents", with!(api::ReadEventsRequest { job_id: id }), JOB);
    add(service, "ReadLog", with!(api::ReadLogRequest { id: id }), JOB);
    add(service, "ReadOutput", with!(api::ReadOutputRequest { attempt_id: format!("{id}.1") }), JOB);
    add(service, "SearchOutput", with!(api::SearchOutputRequest { attempt_id: format!("{id}.1"), text: "ran" }), JOB);
    add(service, "GetAttempt", with!(api::GetAttemptRequest { attempt_id: format!("{id}.1") }), JOB);
    add(service, "GetInputCheck", with!(api::GetInputCheckRequest { slot_id: format!("{}@1", jobs.coordinator) }), JOB);
    add(service, "Explain", with!(api::ExplainRequest { id: id, user: "ada" }), JOB);
    add(service, "PlanBackfill", with!(api::PlanBackfillRequest { job_id: jobs.coordinator.as_str() }), JOB);
    let kill = api::control_request::Operation::Kill(Default::default());
    add(service, "Control", with!(api::ControlRequest { job_id: id, user: "alice", operation: kill }), JOB);
    add(service, "ListJobs ListSlas ListSlaEvents", none(), LIST);
    let filter = format!("bundle={NAME};actionstatus=SUCCEEDED");
    add(service, "ListBundleSlots", with!(api::ListBundleSlotsRequest { filter: filter }), LIST);
    let mode = api::administer_request::Operation::SetMode(0);
    add(service, "Administer", with!(api::AdministerRequest { user: "ada", operation: mode }), ADMINS);

    let service = "howdah.access.v1.Access";
    add(service, "IssueToken", none(), USERS);
    add(service, "IssueToken", with!(access::IssueTokenRequest { user: "alice" }), OWNER);
    add(service, "ListTokens", none(), "?h+h+--");
    // The owner's call revokes it, so the member finds nothing.
    add(service, "RevokeToken", with!(access::RevokeTokenRequest { id: token }), JOB);
    add(service, "ReadAudit", none(), ADMINS);

    let service = "howdah.cluster.v1.Cluster";
    add(service, "Describe Backup Examine", none(), ADMINS);
    add(service, "AddMaster TransferLeader", none(), ADMINS_AND_MASTERS);
    add(service, "RemoveMaster", with!(cluster::RemoveMasterRequest { id: 9_u64 }), ADMINS_AND_MASTERS);

    add("howdah.worker.v1.Workers", "Work ServeOutput", none(), WORKERS);
    add("howdah.archive.v1.Archive", "Identify Store", none(), NODES);
    add("howdah.archive.v1.Archive", "Read Inquire FindMissing AskForRepair", none(), MASTERS);
    let raft = "Append PreVote RequestVote InstallSnapshot TransferLeader ReadIndex Greet";
    add("howdah.raft.v1.Raft", raft, none(), MASTERS);
    add("howdah.relay.v1.Relay", "Carry AskInputCheck ExamineMaster", none(), MASTERS);
    add("grpc.health.v1.Health", "Check Watch", none(), ANYONE);
    add("grpc.reflection.v1.ServerReflection", "ServerReflectionInfo", none(), USERS);
    add("grpc.reflection.v1alpha.ServerReflection", "ServerReflectionInfo", none(), USERS);
    rows
}

fn workflow(schema: &str, sla: &str, action: &str) -> String {
    let (start, node) = match action {
        "" => ("end", String::new()),
        action => ("a", format!("<action name='a'>{action}<ok to='end'/><error to='fail'/></action>")),
    };
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:{schema}' name='{NAME}'><start to='{start}'/>{node}
         <kill name='fail'><message>${{db}} ${{wf:errorMessage('a')}}</message></kill><end name='end'/>{sla}</workflow-app>"
    )
}

fn write_applications(scratch: &Scratch) {
    let [property, _, argument] = SECRETS;
    // It fails, and says its arguments as it does.
    let arguments = [
        "-c",
        "echo ran; echo $@ &gt;&amp;2; false",
        "sh",
        "${db.password}",
        "${db}",
        &format!("--password={argument}"),
    ];
    let arguments: String = arguments.iter().map(|text| format!("<argument>{text}</argument>")).collect();
    let arguments = arguments.replace("${db.password}", "${wf:conf('db.password')}");
    let action =
        shell(&format!("<job-tracker>local</job-tracker><name-node>file://</name-node><exec>sh</exec>{arguments}"));
    let sla = "<info xmlns='uri:oozie:sla:0.2'><nominal-time>2024-01-01T00:00Z</nominal-time><should-end>1</should-end></info>";
    scratch.write("flow/workflow.xml", workflow("0.5", sla, &action));
    let old_sla = format!(
        "<info xmlns='uri:oozie:sla:0.1'><app-name>{NAME}</app-name><nominal-time>2024-01-01T00:00Z</nominal-time>
         <should-start>1</should-start><should-end>1</should-end><alert-contact>a</alert-contact>
         <dev-contact>a</dev-contact><qa-contact>a</qa-contact><se-contact>a</se-contact></info>"
    );
    scratch.write("empty/workflow.xml", workflow("0.2", &old_sla, ""));
    let coordinator = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.4' name='{NAME}' frequency='60' timezone='UTC'
         start='2024-01-01T00:00Z' end='2024-01-01T01:00Z'><action><workflow><app-path>{}</app-path>{}</workflow>
         </action></coordinator-app>",
        scratch.uri("empty"),
        configuration(&[("copy", "${dbPassword}")])
    );
    scratch.write("coordinator.xml", coordinator);
    let member =
        format!("<coordinator name='{NAME}'><app-path>{}</app-path></coordinator>", scratch.uri("coordinator.xml"));
    scratch
        .write("bundle.xml", format!("<bundle-app xmlns='uri:oozie:bundle:0.2' name='{NAME}'>{member}</bundle-app>"));
    scratch.write("site.xml", configuration(&[("note", NAME), ("oozie.email.smtp.password", property)]));
}

fn properties(kind: &str, app: &str) -> String {
    let url = format!("jdbc:postgresql://db/x?user=al&amp;password={}", SECRETS[1]);
    let own = [("oozie.job.acl", "carol"), ("db.password", SECRETS[0]), ("dbPassword", SECRETS[0]), ("db", &url)];
    let named = [
        (&*format!("oozie.{kind}.application.path"), app),
        ("oozie.wf.external.id", if app.ends_with("flow") { "outside" } else { "" }),
    ];
    configuration(&[&own[..], &named].concat())
}

#[test]
fn every_route_keeps_the_rule_and_the_secrets() {
    let scratch = Scratch::new();
    write_applications(&scratch);
    let flags = ["--log=debug", "--oozie-site=site.xml"];
    let cluster = Secured::start(&scratch, Setup { master_flags: &flags, worker_flags: &flags, ..Setup::default() });
    let start = |kind, app| {
        let reply = cluster.call(ALICE, "POST /oozie/v2/jobs?action=start", &properties(kind, &scratch.uri(app)));
        let id = reply.json()["id"].as_str().unwrap_or_else(|| panic!("{reply:?}")).to_owned();
        cluster.settled(&id);
        id
    };
    let (flow, bundle) = (start("wf", "flow"), start("bundle", "bundle.xml"));
    let field = |id: &str, pointer| {
        let job = cluster.call(ALICE, &format!("GET /oozie/v2/job/{id}?len=9"), "").json();
        job.pointer(pointer).and_then(|it| it.as_str()).unwrap_or_else(|| panic!("{job:#}")).to_owned()
    };
    let coordinator = field(&bundle, "/bundleCoordJobs/0/coordJobId");
    let child = field(&coordinator, "/actions/0/externalId");
    let jobs = Jobs { flow, coordinator, bundle, child };
    let token = cluster.command(ALICE, &format!("token issue --label {NAME}")).1;
    let (mut wrong, mut said) = (Vec::new(), String::new());
    let mut check = |route: &str, expected: &str, replies: [Result<String, char>; 7]| {
        let shows_job = |text: &String| [NAME, "-W"].iter().any(|mark| text.contains(mark));
        let mark = |reply: &Result<String, char>| match reply {
            Ok(text) if expected.contains('h') && !shows_job(text) => 'h',
            Ok(_) => '+',
            Err(mark) => *mark,
        };
        let met: String = replies.iter().map(mark).collect();
        wrong.extend((met != expected).then(|| format!("{route}: {met}, and not {expected}: {replies:?}")));
        // A backup is the store itself.
        said.extend(replies.into_iter().flatten().filter(|_| !route.ends_with("/Backup")));
    };

    for (method, message, expected) in rpcs(&jobs, token.split('_').nth(1).unwrap()) {
        let call = |holder| match rpc::call(&cluster, holder, &method, message.clone()) {
            Err(status) if status.code() == Code::Unauthenticated => Err('?'),
            Err(status) if status.code() == Code::PermissionDenied => Err('-'),
            Err(status) if status.code() == Code::Unimplemented => Err('!'),
            Err(status) => Ok(String::from_utf8_lossy(status.details()).replace(NAME, "")),
            Ok(text) => Ok(text),
        };
        check(&method, expected, CALLERS.map(call));
    }
    for (route, expected) in REST {
        let new = if route.contains("NEW") { start("wf", "empty") } else { String::new() };
        let ids = [
            ("FLOW", &jobs.flow),
            ("COORD", &jobs.coordinator),
            ("BUNDLE", &jobs.bundle),
            ("CHILD", &jobs.child),
            ("NEW", &new),
        ];
        let request = ids.iter().fold((*route).to_owned(), |request, (name, id)| request.replace(name, id));
        let request = if request.contains(" /") { request } else { request.replacen(' ', " /oozie/", 1) };
        let body = if route.starts_with("POST /?") {
            let app = scratch.uri("absent");
            format!("numbers=1&step=check&properties=oozie.wf.application.path={app}%0Adb.password={}", SECRETS[0])
        } else if route.starts_with("POST") {
            properties("wf", &scratch.uri("flow")).replace("outside", "")
        } else {
            String::new()
        };
        let (address, origin) = (&cluster.addresses[0], format!("https://{}", cluster.addresses[0]));
        let is_page = !request.contains("/oozie/v");
        let call = |holder| match cluster.try_call(holder, address, &request, &[("Origin", &origin)], &body).unwrap() {
            reply if !reply.header("www-authenticate").is_empty() => Err('?'),
            reply if reply.status == 401 || (is_page && reply.status == 403) => Err('-'),
            reply if reply.status > 401 => Err('!'),
            reply if reply.status == 400 => Ok(format!("{:?}{}", reply.headers, reply.text).replace(NAME, "")),
            reply => Ok(reply.text),
        };
        check(route, expected, CALLERS.map(call));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));

    wait_until("the worker to have logged", || !cluster.worker.stderr().is_empty());
    said += &(cluster.masters[0].stderr()
        + &cluster.worker.stderr()
        + &cluster.command(ALICE, &format!("job -info {} -verbose", jobs.flow)).1);
    assert!(said.contains("--password=**MASKED**") && said.contains("user=al&password=**MASKED**"));
    assert!(said.contains("OOZIE_ACTION_CONF_XML"), "no reply has the attempt's command");
    for secret in SECRETS {
        let place = said.find(secret).map(|at| &said[said.floor_char_boundary(at.saturating_sub(300))..at]);
        assert_eq!(place, None, "{secret} is shown");
    }
}

fn source(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The texts that follow each `lead`, up to the next `end`.
fn after<'a>(text: &'a str, lead: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(lead).skip(1).map(move |rest| rest.split(end).next().unwrap())
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}

#[test]
fn the_table_has_every_rpc() {
    let blank = String::new;
    let jobs = Jobs { flow: blank(), coordinator: blank(), bundle: blank(), child: blank() };
    let listed: BTreeSet<_> =
        rpcs(&jobs, "").into_iter().map(|row| row.0).filter(|it| it.starts_with("howdah.")).collect();
    let mut declared = BTreeSet::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/proto/howdah")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let package = after(&text, "\npackage ", ";").next().unwrap();
        for service in after(&text, "\nservice ", "\n}") {
            let name = service.split(' ').next().unwrap();
            declared.extend(after(service, "  rpc ", "(").map(|method| format!("{package}.{name}/{method}")));
        }
    }
    assert_eq!(listed, declared);
}

#[test]
fn the_table_has_every_rest_route() {
    let mut served = Vec::new();
    for file in ["rest", "console", "health", "metrics", "master"].map(|name| source(&format!("master/src/{name}.rs")))
    {
        let paths = after(&file, ".route(\"", "\"").filter(|path| !path.contains('{'));
        served.extend(
            paths.map(|path| {
                format!("^GET {}", path.strip_prefix("/oozie/").filter(|it| !it.is_empty()).unwrap_or(path))
            }),
        );
    }
    // Such as `("PUT", ["admin", "purge"])`.
    for arm in source("master/src/rest.rs").lines().filter(|line| line.trim_start().starts_with("(\"")) {
        let words: Vec<_> = quoted(arm.split("=>").next().unwrap()).collect();
        served.push(format!("^{} v/{}", words[0], words[1..].join("/")));
    }
    let arms = |file: &str, lead: &str, prefix: &str| {
        let text = source(&format!("master/src/rest/{file}.rs"));
        let block = after(&text, lead, "\n    };").next().unwrap().lines().filter_map(|line| line.split_once("=>"));
        block.flat_map(|(pattern, _)| quoted(pattern)).map(|name| format!("{prefix}{name}")).collect::<Vec<_>>()
    };
    served.extend(arms("admin", "let body = match name {", "^GET v/admin/"));
    // It is refused for every id alike.
    served.extend(arms("job", "let body = match (show,", "show=").into_iter().filter(|it| it != "show=jmstopic"));
    served.extend(arms("control", "let operation = match action {", "action="));
    served.extend(arms("control", "-> Option<Operation> {", "action=").into_iter().take(4));
    let console = source("master/src/console.rs");
    let views = after(&console, "match visit.param(\"view\")", "other =>").next().unwrap().lines();
    served.extend(views.filter_map(|line| quoted(line.split_once("=>")?.0).next()).map(|view| format!("view={view}")));
    let choosers = after(&console, " = visit.param(\"", "\"").map(|name| format!("{name}="));
    let unlisted: Vec<_> = choosers.filter(|name| REST.iter().all(|(route, _)| !route.contains(name))).collect();
    assert_eq!(unlisted, [""; 0]);
    assert!(served.len() > 60, "{served:?}");

    let unversioned =
        |route: &str| ["v0/", "v1/", "v2/"].iter().fold(format!("^{route}?"), |it, v| it.replace(v, "v/"));
    let table: Vec<_> = REST.iter().map(|(route, _)| unversioned(route)).collect();
    let is_listed = |route: &String| {
        ["?", "&", "/"].iter().any(|end| table.iter().any(|row| row.contains(&format!("{route}{end}"))))
    };
    served.retain(|route| !is_listed(route));
    assert_eq!(served, [""; 0]);
}
