//! Each file system, against its real service. What Howdah did there is looked at with Hadoop's own client.

use crate::harness::{
    Dev, Scratch, assert_contains,
    definitions::{chain, configuration, shell},
    lab, wait_until,
};

/// Runs an application from `root`, with an `fs` action, a shipped script and the `fs:` functions on the same.
fn check_contract(scratch: &Scratch, root: &str) {
    let root = format!("{root}/{}", lab::unique_name());
    let commands = "<fs><mkdir path='${root}/made/empty'/><touchz path='${root}/made/flags/_SUCCESS'/>
        <move source='${root}/in' target='${root}/made/moved'/><delete path='${root}/made/moved/*.tmp'/>
        <move source='${root}/parent/only' target='${root}/parent/only'/>
        <delete path='${root}/parent/only'/><delete path='${root}/absent'/></fs>";
    let facts = "${fs:isDir(concat(root, '/made/empty'))},${fs:isDir(concat(root, '/theirs'))},\
        ${fs:dirSize(concat(root, '/made/moved'))},${fs:exists(concat(root, '/made/*/a*'))},${fs:exists(concat(root, '/in'))}";
    let script = shell(&format!("<exec>say.sh</exec><argument>{facts}</argument><file>say.sh</file><capture-output/>"));
    scratch.write("tree/app/workflow.xml", chain(&[commands, &script]));
    scratch.write("tree/app/say.sh", "echo said=$1,$(cat note)");
    for (name, text) in [
        ("app/lib/note", "shipped"),
        ("in/a é+1.txt", "abc"),
        ("in/b.tmp", "x"),
        ("in/deep/c", ""),
        ("parent/only", ""),
    ] {
        scratch.write(&format!("tree/{name}"), text);
    }
    let exports: String =
        scratch.environment.iter().map(|(name, value)| format!("export {name}='{value}'; ")).collect();
    let hadoop = format!("{exports} export HADOOP_USER_NAME=alice LANG=C.UTF-8; hadoop fs");
    lab::shell(scratch, &format!("mkdir tree/theirs; {hadoop} -put tree {root}"));

    let dev = Dev::start(scratch);
    let app = format!("{root}/app");
    let job = dev.api.ended(&dev.api.start_with(&[
        ("user.name", "alice"),
        ("root", &root),
        ("oozie.wf.application.path", &app),
    ]));
    job.assert_succeeded();
    assert_contains(job.field("b", "data"), "said=true,true,3,true,false,shipped\n");
    let listing = lab::shell(scratch, &format!("{hadoop} -ls -R {root}"));
    let below = format!("/{}/", root.rsplit('/').next().unwrap());
    let entry =
        |line: &str| format!("{}{}", line.split_once(&below).unwrap().1, if line.starts_with('d') { "/" } else { "" });
    let mut found: Vec<_> = listing.lines().map(entry).filter(|name| !name.starts_with("app/")).collect();
    found.sort();
    let expected = "made/ made/empty/ made/flags/ made/flags/_SUCCESS made/moved/ made/moved/a é+1.txt made/moved/deep/ \
        made/moved/deep/c parent/ theirs/";
    assert_eq!(found.join(" "), expected);
}

/// Gives the scratch folder a copy of the lab's site files, with `edit` as a `sed` script on `core-site.xml`.
fn with_site(edit: &str, settings: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::on_lab();
    lab::shell(&scratch, &format!("cp -r $HADOOP_CONF_DIR conf; sed -i '{edit}' conf/core-site.xml"));
    let added = configuration(settings).replace("<configuration>", "");
    scratch.write("conf/core-site.xml", scratch.read("conf/core-site.xml").replace("</configuration>", &added));
    scratch.environment.push(("HADOOP_CONF_DIR".into(), scratch.path("conf").display().to_string()));
    scratch
}

#[test]
#[ignore = "needs the lab"]
fn hdfs() {
    check_contract(&Scratch::on_lab(), "hdfs:///user/alice");
}

#[test]
#[ignore = "needs the lab"]
fn webhdfs() {
    check_contract(
        &Scratch::on_lab(),
        &format!("{}/user/alice", lab::var("LAB_NAMENODE_WEB").replace("http", "webhdfs")),
    );
}

#[test]
#[ignore = "needs the lab"]
fn viewfs() {
    let scratch = with_site(
        "",
        &[("fs.viewfs.mounttable.all.link./homes/alice", &format!("{}/user/alice", lab::var("LAB_NAMENODE")))],
    );
    check_contract(&scratch, "viewfs://all/homes/alice");
}

#[test]
#[ignore = "needs the lab"]
fn s3() {
    check_contract(&Scratch::on_lab(), &lab::var("LAB_S3"));
}

#[test]
#[ignore = "needs the lab"]
fn azure_as_the_default_file_system() {
    check_contract(&with_site("", &[("fs.defaultFS", &lab::var("LAB_AZURE"))]), "wasb://");
}

#[test]
#[ignore = "needs the lab"]
fn a_store_whose_keys_are_in_a_credential_provider() {
    let vault = Scratch::on_lab();
    let provider = format!("localjceks://file{}", vault.path("keys.jceks").display());
    let create = format!("hadoop credential create fs.s3a.secret.key -value $LAB_S3_SECRET_KEY -provider {provider}");
    lab::shell(&vault, &create);
    let scratch = with_site("/fs.s3a.secret.key/d", &[("hadoop.security.credential.provider.path", &provider)]);
    check_contract(&scratch, &lab::var("LAB_S3"));
}

/// One slot, long due, which waits for `uri` and passes it to the workflow in `app/`.
fn start_waiting(scratch: &Scratch, dev: &Dev, uri: &str, value: &str) -> String {
    let coordinator = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.4' name='waits' frequency='1440' timezone='UTC'
           start='2024-03-01T00:00Z' end='2024-03-01T00:01Z'>
         <datasets><dataset name='d' frequency='1440' initial-instance='2024-01-01T00:00Z' timezone='UTC'>
           <uri-template>{uri}</uri-template></dataset></datasets>
         <input-events><data-in name='in' dataset='d'><instance>${{coord:current(0)}}</instance></data-in></input-events>
         <action><workflow><app-path>{}</app-path>{}</workflow></action></coordinator-app>",
        scratch.uri("app"),
        configuration(&[("input", "${coord:dataIn('in')}"), ("value", value)]),
    );
    scratch.write("app/coordinator.xml", coordinator);
    let id = dev.api.start_with(&[("user.name", "alice"), ("oozie.coord.application.path", &scratch.uri("app"))]);
    wait_until("the slot to wait", || dev.api.job(&id).unwrap().first_action("status") == "WAITING");
    id
}

fn quick_probes(scratch: &mut Scratch) {
    scratch.write("site.xml", configuration(&[("oozie.service.coord.input.check.requeue.interval", "500")]));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
}

#[test]
#[ignore = "needs the lab"]
fn a_slot_starts_after_its_name_node_fails_over() {
    let mut scratch = Scratch::on_lab();
    scratch.environment.push(("HADOOP_CONF_DIR".into(), lab::var("LAB_HA_CONF_DIR")));
    quick_probes(&mut scratch);
    let (folder, hdfs) = (format!("hdfs://pair:8020/{}", lab::unique_name()), "hdfs --config $LAB_HA_CONF_DIR");
    lab::shell(&scratch, &format!("{hdfs} dfs -mkdir -p {folder}/01; {hdfs} dfs -chown -R alice {folder}"));
    scratch.workflow(&["<fs><touchz path='${input}/seen'/></fs>"]);
    let dev = Dev::start(&scratch);
    let id = start_waiting(&scratch, &dev, &format!("{folder}/${{DAY}}"), "none");
    wait_until("a look at the first name node", || dev.api.job(&id).unwrap().first_action("reason").contains(&folder));

    let order =
        if lab::shell(&scratch, &format!("{hdfs} haadmin -getServiceState a")) == "active" { "a b" } else { "b a" };
    lab::shell(&scratch, &format!("{hdfs} haadmin -failover {order}; {hdfs} dfs -touchz {folder}/01/_SUCCESS"));
    dev.api.ended(&id).assert_succeeded();
    lab::shell(&scratch, &format!("{hdfs} dfs -test -e {folder}/01/seen"));
}

#[test]
#[ignore = "needs the lab"]
fn a_slot_waits_for_a_partition_and_its_workflow_drops_it() {
    let mut scratch = Scratch::on_lab();
    quick_probes(&mut scratch);
    let table = lab::unique_name();
    let hive = |sql: &str| {
        lab::shell(
            &scratch,
            &format!("beeline -u $LAB_HIVE_JDBC -n alice --outputformat=tsv2 --showHeader=false -e \"{sql}\""),
        )
    };
    hive(&format!(
        "CREATE TABLE {table} (n INT) PARTITIONED BY (day STRING, region STRING); ALTER TABLE {table} ADD PARTITION (day='02', region='eu')"
    ));
    let exists = "<argument>${hcat:exists(input)}</argument>";
    let note = shell(&format!("<exec>note.sh</exec><argument>${{value}}</argument>{exists}<file>note.sh</file>"));
    scratch.script("app/note.sh", r#"echo "$@" >>"$T/notes""#);
    scratch.workflow(&[&note, "<fs><delete path='${input}'/></fs>", &note]);
    let dev = Dev::start(&scratch);
    let uri = format!("{}/default/{table}/region=eu;day=${{DAY}}", lab::var("LAB_METASTORE").replace("thrift", "hcat"));
    let id = start_waiting(&scratch, &dev, &uri, "${coord:tableIn('in')}:${coord:dataInPartitionMax('in', 'day')}");

    hive(&format!("ALTER TABLE {table} ADD PARTITION (day='01', region='eu')"));
    dev.api.ended(&id).assert_succeeded();
    assert_eq!(scratch.read("notes"), format!("{table}:01 true\n{table}:01 false\n"));
    let shown = hive(&format!("SHOW PARTITIONS {table}"));
    assert_eq!(
        shown.split_whitespace().filter(|word| word.contains("region=")).collect::<Vec<_>>(),
        ["day=02/region=eu"]
    );
}
