//! The rules of the command line that need no server. Those that need one are in the system tests.

use clap::Parser;
use expect_test::expect;
use howdah_common::configuration::Configuration;
use serde_json::json;

use super::dates::Dates;
use super::flags::Properties;
use super::*;

fn words(line: &str) -> Words {
    Words::of(&commands(), line.split(' ').map(str::to_owned).collect())
}

fn respelled(line: &str) -> String {
    let words = words(line);
    match Command::try_parse_from(["oozie".to_owned()].into_iter().chain(words.for_clap.clone())) {
        Ok(_) => words.for_clap.join(" "),
        Err(mistake) => describe(&mistake).lines().next().unwrap().to_owned(),
    }
}

fn dates(zone: &str) -> Dates {
    Dates { zone: zone.to_owned(), seconds: false }
}

#[test]
fn the_commands_are_consistent_and_each_has_an_example() {
    commands().debug_assert();
    for command in commands().get_subcommands() {
        assert!(command.get_after_help().unwrap().to_string().starts_with("Example"), "{command}");
    }
}

#[test]
fn flags_are_read_as_oozie_reads_them() {
    let lines = [
        "job --info=a-W -len -1 -verbose",
        "job -info a-W -oozie one -oozie two",
        "job -run -Da=1 -D b=2=3 -D c 4 -Dd -De= -config x.xml",
        "job -change a-C -value \"concurrency=2\"",
        "job -info -verbose",
        "job -info a-W -log a-W",
        "job -update a-C -dryrun",
        "job -status a-W",
        "jobs -len many",
        "admin -shareliblist -oozie u",
        "admin -shareliblist pig*",
        "pig -file a.pig -P day=1 -X -Dq=etl -file b",
        "sqoop -config c.xml -command import --username db --where a=b -m 1 -oozie u -X -Dq=1",
        "validate -oozie u a.xml",
        "launch",
    ];
    expect![[r#"
        job --info=a-W --len=-1 --verbose
        job --info=a-W --oozie=one
        job --run -D=a=1 -D=b=2=3 -D=c=4 -D=d=true -D=e= --config=x.xml
        job --change=a-C --value=concurrency=2
        Invalid sub-command: a value is required for '-info <ID>' but none was supplied
        Invalid sub-command: the argument '-info <ID>' cannot be used with '-log <ID>'
        job --update=a-C --dryrun
        Invalid sub-command: unexpected argument '-status' found
        Invalid sub-command: invalid value 'many' for '-len <N>': invalid digit found in string
        admin --shareliblist --oozie=u
        admin --shareliblist=pig*
        pig --file=a.pig -P=day=1 -X=-Dq=etl -X=-file -X=b
        sqoop --config=c.xml --command=import --command=--username --command=db --command=--where --command=a=b --command=-m --command=1 --oozie=u -X=-Dq=1
        validate --oozie=u a.xml
        Invalid sub-command: unrecognized subcommand 'launch'"#]].assert_eq(&lines.map(respelled).join("\n"));
}

#[test]
fn dash_d_before_the_command_is_the_clients_own_and_stray_words_are_set_aside() {
    let words = words("-Duser.name=ann -Dheader:X-Team=a=b job -run stray -Duser.name=bob");
    assert_eq!(format!("{:?}", words.settings), r#"{"header:X-Team": "a=b", "user.name": "ann"}"#);
    assert_eq!(
        (words.for_clap.join(" "), words.ignored.join(" ")),
        ("job --run -D=user.name=bob".into(), "stray".into())
    );
}

#[test]
fn only_oozies_commands_are_addressed() {
    let is = |line: &str| is_addressed(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
    assert!(["job", "-Da=b jobs", "help admin", "version"].into_iter().all(is));
    assert!(!["run job", "help", "help run", "--version", "completions bash"].into_iter().any(is));
}

#[test]
fn the_server_is_the_flag_or_the_settings_or_this_machine() {
    let config = || Ok(Some("http://file:1/oozie".to_owned()));
    assert_eq!(addresses(Some(" http://a:1/oozie, b:2,"), config).unwrap(), ["http://a:1/oozie", "b:2"]);
    assert_eq!(addresses(Some(""), config).unwrap(), ["http://file:1/oozie"]);
    assert_eq!(addresses(None, || Ok(None)).unwrap()[1], "http://127.0.0.1:11000/oozie");

    assert_eq!(server::base_url("b:2", "http").unwrap().as_str(), "http://b:2/oozie");
    assert!(server::base_url("ftp://b/oozie", "http").is_err());
    assert!(!server::base_url("http://ann:hunter2@b/oozie", "http").unwrap_err().to_string().contains("hunter2"));
}

#[test]
fn dates_move_to_the_zone_and_an_unknown_zone_is_gmt() {
    let show = |zone| dates(zone).show(&json!("Wed, 31 Jul 2024 12:00:59 GMT")).unwrap();
    assert_eq!(
        ["GMT", "PST", "GMT+0530", "Mars/Olympus"].map(show),
        ["2024-07-31 12:00 GMT", "2024-07-31 05:00 PDT", "2024-07-31 17:30 +05:30", "2024-07-31 12:00 GMT"]
    );
    let kick_off = dates("Asia/Tokyo").show_as_java_does(&json!("Tue, 02 Jan 2024 03:04:00 GMT"));
    assert_eq!(kick_off.unwrap(), "Tue Jan 02 12:04:00 JST 2024");
}

#[test]
fn a_long_value_runs_into_the_next_column_and_a_missing_one_is_a_dash() {
    let entry = json!({
        "bulkbundle": { "bundleJobName": "a-name-of-many-letters", "bundleJobId": "1-B" },
        "bulkcoord": { "coordJobName": "été" },
        "bulkaction": { "id": "2-C@1", "status": "KILLED", "externalId": "" },
    });
    let text = jobs::bulk(&json!({ "bulkresponses": [entry] }), &dates("GMT"), false);
    let row = format!(
        "a-name-of-many-letters{:38}{:13}{:41}{:10}{:38}{:21}{:38}",
        "1-B", "été", "2-C@1", "KILLED", "-", "-", "-"
    );
    assert_eq!(text.lines().nth(2), Some(row.as_str()));
}

#[test]
fn a_job_file_may_include_others_but_not_itself() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let including = |name: &str| {
        let href = folder.path().join(name);
        let include = format!("<xi:include xmlns:xi='http://www.w3.org/2001/XInclude' href='{}'/>", href.display());
        format!("<configuration>{include}<property><name>b</name><value> 2 </value></property></configuration>")
    };
    write("a.xml", "<property><name>a</name><value>1</value></property>".to_owned());
    write("job.xml", including("a.xml"));
    write("loop.xml", including("loop.xml"));
    let load =
        |name| Properties { config: Some(folder.path().join(name)), definitions: vec!["c= ".into()] }.load("ann");
    assert_eq!(load("job.xml").unwrap().iter().collect::<Vec<_>>(), [("user.name", "ann"), ("a", "1"), ("b", "2")]);
    assert!(load("loop.xml").unwrap_err().to_string().contains("includes go more than 8 deep"));
}

#[test]
fn a_library_path_without_a_scheme_gets_the_name_node() {
    let library = |name_node: &str, path: &str| {
        let mut job = Configuration::new();
        for (name, value) in
            [("yarn.resourcemanager.address", "rm"), ("fs.defaultFS", name_node), ("oozie.libpath", path)]
        {
            job.set(name, value);
        }
        proxy::completed(job).map_or_else(|error| error.to_string(), |job| job.get("oozie.libpath").unwrap().to_owned())
    };
    assert_eq!([library("hdfs://nn/", "/lib"), library("hdfs://nn", "/lib")], ["hdfs://nn/lib"; 2]);
    assert_eq!([library("file://", "/lib"), library("hdfs://nn", "file:///lib")], ["file:///lib"; 2]);
    assert_eq!(library("hdfs://nn", "lib"), "oozie.libpath must be absolute");
}
