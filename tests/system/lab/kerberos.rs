//! Logins by Kerberos, and actions on a Kerberised HDFS, YARN and Hive as the Unix user who submitted them.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::harness::{
    Scratch, assert_contains,
    definitions::{chain, configuration, script},
    lab::{self, var},
    secured::{ADMIN, ALICE, BOB, Secured, Setup},
    wait_for, wait_until,
};

/// What the lab's name node gives a token before it must be renewed.
const RENEWAL_SECONDS: u32 = 20;

fn scratch() -> Scratch {
    let mut scratch = Scratch::on_lab();
    let secure = [("HADOOP_CONF_DIR", "CONF_DIR"), ("HIVE_CONF_DIR", "HIVE_CONF_DIR"), ("KRB5_CONFIG", "KRB5_CONFIG")];
    scratch.environment.extend(secure.map(|(name, own)| (name.to_owned(), var(&format!("LAB_KERBEROS_{own}")))));
    scratch.environment.push(("HIVE_HOME".into(), format!("{}/hive", var("LAB_HOME"))));
    scratch
}

/// The master is `localhost`, as in its principal, at one of the ports that the lab keeps free.
fn start<'a>(scratch: &'a Scratch, port: usize, site: &[(&str, &str)]) -> Secured<'a> {
    scratch.write("site.xml", configuration(site));
    let address = format!("localhost:{}", var("LAB_KERBEROS_SPARE_PORTS").split(' ').nth(port).unwrap());
    let keytab = |flag, name| format!("--{flag}={}/{name}.keytab", var("LAB_KERBEROS_KEYTABS"));
    let (own, http) = (keytab("keytab", "howdah"), keytab("spnego-keytab", "HTTP"));
    lab::shell(
        scratch,
        &format!("echo sesame | {} cluster set-password passwords carol", env!("CARGO_BIN_EXE_howdah")),
    );
    let flags = ["--password-file=passwords", &http, &own, "--principal=howdah@HOWDAH.TEST", "--oozie-site=site.xml"];
    Secured::start(
        scratch,
        Setup { addresses: vec![address], master_flags: &flags, worker_flags: &flags[2..], has_accounts: true },
    )
}

/// Runs a script with this user's ticket.
#[track_caller]
fn as_user(scratch: &Scratch, user: &str, script: &str) -> String {
    let setting = "KRB5_CONFIG=$LAB_KERBEROS_KRB5_CONFIG HADOOP_CONF_DIR=$LAB_KERBEROS_CONF_DIR";
    let login = format!("kinit -kt $LAB_KERBEROS_KEYTABS/{user}.keytab {user}");
    lab::shell(scratch, &format!("export {setting} KRB5CCNAME=FILE:$PWD/{user}.ticket; {login}; {script}"))
}

#[test]
#[ignore = "needs the lab"]
fn oozies_client_curl_and_howdah_log_in_with_a_ticket() {
    let scratch = scratch();
    let rules = "RULE:[1:$1@$0](bob@HOWDAH\\.TEST)s/.*/robert/ DEFAULT";
    let cluster = start(&scratch, 0, &[("oozie.authentication.kerberos.name.rules", rules)]);
    scratch.write("app/workflow.xml", chain(&["<fs/>"]));
    scratch
        .write("job.xml", configuration(&[("user.name", "ada"), ("oozie.wf.application.path", &scratch.uri("app"))]));
    let url = format!("https://{}/oozie", cluster.addresses[0]);
    let owner = |id: &str| cluster.call(ADMIN, &format!("GET /oozie/v2/job/{id}"), "").json()["user"].clone();

    let trust = "keytool -importcert -noprompt -file pki/authority/ca.pem -keystore trust.jks -storepass changeit";
    lab::shell(&scratch, trust);
    let oozie = format!(
        "java -cp '{}/target/clients/jars/*' -Doozie.auth.token.cache=false -Djava.security.krb5.conf=$KRB5_CONFIG \
         -Djavax.net.ssl.trustStore=trust.jks org.apache.oozie.cli.OozieCLI job -oozie {url} -config job.xml -submit",
        env!("CARGO_MANIFEST_DIR")
    );
    let submitter = |script: String| owner(as_user(&scratch, "alice", &script).rsplit(' ').next().unwrap());
    assert_eq!(submitter(format!("{oozie} -auth KERBEROS")), "alice");
    assert_eq!(submitter(format!("kdestroy; {oozie} -username carol -password sesame")), "carol");

    let curl = format!(
        "curl --silent --noproxy '*' --cacert pki/authority/ca.pem --negotiate --user : {url}/v2/jobs \
           --header 'Content-Type: application/xml' --data-binary @job.xml"
    );
    let reply: Value = serde_json::from_str(&as_user(&scratch, "bob", &curl)).unwrap();
    assert_eq!(owner(reply["id"].as_str().unwrap()), "robert");
    assert_contains(&as_user(&scratch, "bob", &format!("kdestroy; {curl}")), "log in with Kerberos");

    let howdah = format!("HOWDAH_TLS_CA=pki/authority/ca.pem OOZIE_URL={url} {}", env!("CARGO_BIN_EXE_howdah"));
    let id = as_user(&scratch, "alice", &format!("{howdah} job -config job.xml -submit")).replace("job: ", "");
    assert_eq!(owner(&id), "alice");
    assert_contains(&as_user(&scratch, "alice", &format!("{howdah} logs {id}")), "for alice");
    let wrong = [("authorization", "Negotiate YWJj")];
    assert_eq!(cluster.try_call("", &cluster.addresses[0], "GET /oozie/versions", &wrong, "").unwrap().status, 401);
}

#[test]
#[ignore = "needs the lab"]
fn a_master_gets_a_new_ticket_once_its_own_has_expired() {
    const LIFETIME_SECONDS: u64 = 15;
    let mut scratch = scratch();
    let usual = fs::read_to_string(var("LAB_KERBEROS_KRB5_CONFIG")).unwrap();
    let brief = format!("[libdefaults]\nticket_lifetime = {LIFETIME_SECONDS}s");
    scratch.write("krb5.conf", usual.replace("[libdefaults]", &brief));
    for (name, file) in [("KRB5_CONFIG", "krb5.conf"), ("KRB5_TRACE", "trace")] {
        scratch.environment.push((name.into(), scratch.path(file).display().to_string()));
    }
    let cluster = start(&scratch, 2, &[]);
    let path = format!("{}/{}", var("LAB_KERBEROS_NAMENODE"), lab::unique_name());
    // Each user's first call opens a connection, and only that needs a ticket.
    let logins_after_a_call_by = |user| {
        let reply = cluster.call(user, "POST /oozie/v2/jobs", &configuration(&[("oozie.wf.application.path", &path)]));
        assert_contains(&reply.text, "does not exist");
        scratch.read("trace").matches("Getting initial credentials for howdah@").count()
    };

    let logins = logins_after_a_call_by(ALICE);
    let expiry = Instant::now() + Duration::from_secs(LIFETIME_SECONDS + 1);
    wait_until("the ticket to expire", || Instant::now() > expiry);
    assert!(logins_after_a_call_by(BOB) > logins);
}

fn write_workflow(scratch: &Scratch, name: &str, credential: Option<(&str, [(&str, &str); 2])>, action: &str) {
    let places = format!(
        "<job-tracker>{}</job-tracker><name-node>{}</name-node>",
        var("LAB_KERBEROS_RESOURCEMANAGER"),
        var("LAB_KERBEROS_NAMENODE")
    );
    let mut xml = chain(&[action]).replace("<job-tracker>local</job-tracker><name-node>file://</name-node>", &places);
    if let Some((kind, properties)) = credential {
        let properties = configuration(&properties).replace("<configuration>", "").replace("</configuration>", "");
        let section =
            format!("</global><credentials><credential name='c' type='{kind}'>{properties}</credential></credentials>");
        xml = xml.replace("</global>", &section).replace("<action name='a'", "<action name='a' cred='c'");
    }
    scratch.write(&format!("apps/{name}.xml"), xml);
}

fn write_applications(scratch: &Scratch, name: &str, home: &str) {
    write_workflow(
        scratch,
        "fs",
        None,
        &format!("<fs><mkdir path='{home}/made'/><touchz path='{home}/made/_DONE'/></fs>"),
    );
    let streaming = |mapper: &str, output: &str| {
        let settings = configuration(&[
            ("mapred.input.dir", &format!("{home}/words")),
            ("mapred.output.dir", &format!("{home}/{output}")),
        ]);
        format!(
            "<map-reduce><streaming><mapper>{mapper}</mapper><reducer>cat</reducer></streaming>{settings}<file>gate.sh</file></map-reduce>"
        )
    };
    write_workflow(scratch, "map-reduce", None, &streaming("cat", "out"));
    write_workflow(scratch, "endless", None, &streaming("./gate.sh", "never"));
    scratch.script("apps/gate.sh", "await never");
    scratch.write("apps/words", "bee\nant\n");

    let principal = var("LAB_KERBEROS_HIVE_PRINCIPAL");
    for kind in ["hive", "hive2"] {
        scratch.write(
            &format!("apps/{kind}.q"),
            format!("CREATE TABLE {name}_{kind} (word STRING) LOCATION '{home}/{kind}';\n"),
        );
    }
    let hcat = [("hcat.metastore.uri", &*var("LAB_KERBEROS_METASTORE")), ("hcat.metastore.principal", &principal)];
    let hive = "<hive xmlns='uri:oozie:hive-action:0.6'><script>hive.q</script></hive>";
    write_workflow(scratch, "hive", Some(("hcat", hcat)), hive);
    let url = var("LAB_KERBEROS_HIVE_JDBC");
    let hive2 =
        format!("<hive2 xmlns='uri:oozie:hive2-action:0.2'><jdbc-url>{url}</jdbc-url><script>hive2.q</script></hive2>");
    write_workflow(
        scratch,
        "hive2",
        Some(("hive2", [("hive2.jdbc.url", &url), ("hive2.server.principal", &principal)])),
        &hive2,
    );

    // While a job runs, YARN renews its tokens. Between the two, only the worker can.
    let job = |output| {
        format!("hadoop jar {} teragen -Dmapreduce.job.ubertask.enable=true 1 {home}/{output}", var("LAB_EXAMPLES_JAR"))
    };
    let two_jobs = format!(
        "set -e
         klist -s && echo ticket=found; [ -r {}/howdah.keytab ] && echo keytab=read
         {}; end=$(date +%s); until [ $(date +%s) -gt $((end + {RENEWAL_SECONDS})) ]; do sleep 1; done; {}
         echo user=$(id -un)",
        var("LAB_KERBEROS_KEYTABS"),
        job("first"),
        job("second"),
    );
    scratch.script("apps/two.sh", &two_jobs);
    write_workflow(scratch, "two-jobs", None, &script("two.sh"));
    scratch.script("apps/copy.sh", "cp $HADOOP_TOKEN_FILE_LOCATION $T/shared/tokens");
    write_workflow(scratch, "copy", None, &script("copy.sh"));
    fs::create_dir(scratch.path("shared")).unwrap();
    fs::set_permissions(scratch.path("shared"), fs::Permissions::from_mode(0o777)).unwrap();
}

#[test]
#[ignore = "needs the lab"]
fn actions_run_as_their_submitter_with_tokens_that_are_renewed_and_then_cancelled() {
    let (scratch, name) = (scratch(), lab::unique_name());
    let home = format!("{}/user/alice/{name}", var("LAB_KERBEROS_NAMENODE"));
    write_applications(&scratch, &name, &home);
    as_user(&scratch, "alice", &format!("hadoop fs -Dfs.permissions.umask-mode=077 -put apps {home}"));
    let cluster = start(&scratch, 1, &[]);
    let path = |app: &str| format!("{home}/{app}.xml");
    let run = |app| cluster.start_with(ALICE, &[("oozie.wf.application.path", &path(app))]);
    let refusal =
        cluster.call(BOB, "POST /oozie/v2/jobs", &configuration(&[("oozie.wf.application.path", &path("fs"))]));
    assert_contains(&refusal.text, "Permission denied: user=bob");

    let two_jobs = run("two-jobs");
    for app in ["copy", "fs", "hive", "hive2", "map-reduce"] {
        cluster.settled(&run(app)).assert_succeeded();
    }
    let two_jobs = cluster.settled(&two_jobs);
    two_jobs.assert_succeeded();
    assert_eq!(
        two_jobs.field("a", "data").lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
        ["user=alice"]
    );

    let endless = run("endless");
    let application = || {
        let all = lab::get(&format!("{}/ws/v1/cluster/apps", var("LAB_KERBEROS_RESOURCEMANAGER_WEB"))).unwrap();
        let all = serde_json::from_str::<Value>(&all).unwrap()["apps"]["app"].take();
        all.as_array()?.iter().find(|it| it["name"].as_str().unwrap().contains(&endless)).cloned()
    };
    let owners = as_user(
        &scratch,
        "alice",
        &format!("hadoop fs -stat %u {home}/{{made/_DONE,hive,hive2,out/part-00000,second}}"),
    );
    assert_eq!(owners, ["alice"; 5].join("\n"));
    let with_tokens = "kdestroy; HADOOP_TOKEN_FILE_LOCATION=shared/tokens hadoop fs -ls / 2>&1 || true";
    wait_until("the tokens to be cancelled", || {
        as_user(&scratch, "alice", with_tokens).contains("can't be found in cache")
    });

    assert_eq!(wait_for("an application", application)["user"], "alice");
    assert_eq!(cluster.command(ALICE, &format!("job -kill {endless}")).0, Some(0));
    let has_ended = |it: &Value| it["finalStatus"] != "UNDEFINED";
    assert_eq!(wait_for("the application to end", || application().filter(has_ended))["finalStatus"], "KILLED");
    let logs: String =
        scratch.tree("worker/output").iter().map(|name| scratch.read(&format!("worker/output/{name}"))).collect();
    assert_eq!(logs.lines().find(|line| line.starts_with("howdah: ")), None);
}
