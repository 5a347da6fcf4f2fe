//! Oozie's commands, as scripts use them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::harness::{Dev, Process, Scratch, assert_contains, free_address, wait_until};

const ABSENT: &str = "0000042-250101000000000-oozie-none";
const NO_RETRIES: &str = "-Doozie.connection.retry.count=0";

/// Runs commands through a link named `oozie`.
struct Shell<'a> {
    scratch: &'a Scratch,
    url: String,
}

impl<'a> Shell<'a> {
    fn new(scratch: &'a Scratch, url: String) -> Self {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_howdah"), scratch.path("oozie")).unwrap();
        Self { scratch, url }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(self.scratch.path("oozie"));
        command.args(line.split_whitespace()).current_dir(self.scratch.path("")).env_clear();
        command.env("OOZIE_URL", &self.url).env("TZ", "Asia/Tokyo");
        command
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        let mut process = Process::spawn(self.scratch, &mut self.command(line));
        assert_eq!(process.exit_code(), Some(0));
        process.stdout()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Returns stderr.
    #[track_caller]
    fn fails(&self, line: &str) -> String {
        let mut process = Process::spawn(self.scratch, &mut self.command(line));
        assert_eq!((process.exit_code(), process.stdout().as_str()), (Some(255), ""));
        process.stderr()
    }

    /// Returns the job's id.
    #[track_caller]
    fn submit(&self, kind: &str, flags: &str) -> String {
        let printed = self.ok(&format!("job -Doozie.{kind}.application.path={} {flags}", self.scratch.uri("app")));
        printed.strip_prefix("job: ").unwrap().trim_end().to_owned()
    }
}

/// Three daily slots, of the workflow beside it.
fn write_coordinator(scratch: &Scratch) {
    let coordinator = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.4' name='daily' frequency='1440' timezone='UTC'
             start='2024-01-01T00:00Z' end='2024-01-04T00:00Z'>
           <action><workflow><app-path>{}</app-path></workflow></action></coordinator-app>",
        scratch.uri("app")
    );
    scratch.write("app/coordinator.xml", coordinator);
}

#[test]
fn a_script_runs_a_workflow_and_reads_its_status_though_the_first_master_is_down() {
    let scratch = Scratch::with_script("exit 3");
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, format!("http://{}/oozie, {}/", free_address(), dev.api.url()));
    let path = scratch.uri("app");
    scratch
        .write("job.properties", format!("\u{feff}oozie.wf.application.path={path} \r\nnote=café <b> 🐘\r\nday=1\r\n"));
    let printed = shell.ok("-Duser.name=ann job -config job.properties -run -D day=2");
    let id = printed.strip_prefix("job: ").unwrap().trim_end();

    assert!(shell.ok(&format!("job -poll {id} -verbose")).ends_with("KILLED\n"));
    let info = shell.ok(&format!("job -info {id} -localtime"));
    assert_contains(&info, "\nStatus        : KILLED\nRun           : 0\nUser          : ann\nGroup         : -\n");
    assert_contains(&info, " JST\nStarted       : ");
    assert_contains(&info, &format!("\n{:78}ERROR     ", format!("{id}@a")));
    let properties = shell.json(&format!("job -configcontent {id}"));
    assert_eq!([&properties["note"], &properties["day"]], ["café <b> 🐘", "2"]);
    assert_contains(&shell.ok("jobs -filter user=ann"), &format!("\n{id:41}test         KILLED    ann       -  "));
}

#[test]
fn slots_are_killed_ignored_and_rerun() {
    let scratch = Scratch::with_script("await go");
    write_coordinator(&scratch);
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    let id = shell.submit("coord", "-run");
    wait_until("the slots", || shell.json(&format!("job -info {id}"))["total"] == 3);

    let rule = "-".repeat(132);
    let second = format!("Action ID\tNominal Time\n{rule}\n{id}@2\t2024-01-02 09:00 JST\n");
    assert_eq!(shell.ok(&format!("job -kill {id} -action 2")), second);
    assert!(shell.ok(&format!("job -ignore {id} -action 2")).ends_with(" JST\tIGNORED\n"));
    scratch.write("go", "");
    shell.ok(&format!("job -poll {id}"));
    assert_eq!(shell.ok(&format!("job -rerun {id} -date 2024-01-02T00:00Z")), second);
    assert_eq!(shell.json(&format!("job -poll {id}@2"))["status"], "SUCCEEDED");
    let newest = shell.ok(&format!("job -info {id} -order desc -len 1 -timezone GMT+0530"));
    assert!(newest.ends_with(&format!("2024-01-03 05:30 +05:30\n{rule}\n")), "{newest}");
}

#[test]
fn a_slip_never_widens_a_change() {
    let scratch = Scratch::with_script("await go");
    write_coordinator(&scratch);
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    let id = shell.submit("coord", "-run");
    for (line, complaint) in [
        (format!("job -kill {id} -action="), "is empty"),
        (format!("job -kill {id} -action"), "a value is required"),
        (format!("job -kill {id} -dryrun"), "nothing was changed"),
        (format!("job -ignore {id} -date 2024-01-01T00:00Z"), "not -date"),
        ("jobs -kill -jobtype coordinator -filter=".to_owned(), "needs -filter"),
        ("admin -purge workflow=300".to_owned(), "has no \"workflow\""),
    ] {
        assert_contains(&shell.fails(&line), complaint);
    }
    assert_eq!(shell.json(&format!("job -info {id}"))["status"], "RUNNING");
    let path = format!("-Doozie.wf.application.path={}", scratch.uri("app"));
    assert_eq!(shell.ok(&format!("job -submit -dryrun {path}")), "OK\n");
}

#[test]
fn every_command_that_reads_gives_json() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    let id = shell.submit("wf", "-run");
    assert_eq!(shell.json(&format!("job -poll {id}"))["status"], "SUCCEEDED");
    assert_eq!(shell.json(&format!("job -definition {id}"))["definition"], scratch.read("app/workflow.xml"));
    for (line, pointer) in [
        (format!("job -info {id} -debug"), "/actions/1/name"),
        (format!("job -log {id}"), "/log/0"),
        (format!("job -retries {id}@a"), "/retries"),
        ("jobs".to_owned(), "/workflows/0/id"),
        ("admin -status".to_owned(), "/systemMode"),
        ("admin -metrics".to_owned(), "/gauges"),
        ("admin -queuedump".to_owned(), "/queueDump"),
        ("sla".to_owned(), "/last-sequence-id"),
        ("validate app/workflow.xml".to_owned(), "/validate"),
        ("info -timezones".to_owned(), "/available-timezones/0/timezoneId"),
        ("version".to_owned(), "/buildVersion"),
    ] {
        assert!(shell.json(&line).pointer(pointer).is_some_and(|value| !value.is_null()), "{line} has no {pointer}");
    }
}

#[test]
fn any_failure_exits_with_255_and_says_why_on_stderr() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    scratch.write("bad.xml", "<workflow-app xmlns='uri:oozie:workflow:1.0' name='a'/>");
    for (line, start) in [
        (format!("job -info {ABSENT}-W"), "Error: E0604 : E0604: "),
        ("validate bad.xml".to_owned(), "Error: E0701: "),
        ("validate none.xml".to_owned(), "Error: File does not exist : /"),
        ("job -run".to_owned(), "Error: configuration is not specified"),
        ("job -runjar a.jar".to_owned(), "Error: a jar of the Fluent Job API"),
        ("admin -status -password hunter2".to_owned(), "Error: -password needs -username\n"),
        (format!("{NO_RETRIES} admin -status -oozie {}", free_address()), "Error: IO_ERROR : no master answered"),
        ("run app".to_owned(), "Invalid sub-command: "),
        (String::new(), "Invalid sub-command: missing sub-command\n\nuse 'help [sub-command]' for help details\n"),
    ] {
        let said = shell.fails(&line);
        assert!(said.starts_with(start), "{line}: {said}");
    }
    assert_eq!(shell.ok("admin -systemmode safemode"), "System mode: SAFEMODE\n");
    let refused = shell.fails(&format!("job -run -Doozie.wf.application.path={}", scratch.uri("app")));
    assert!(refused.starts_with("Error: E0002 : "), "{refused}");
}

#[test]
fn a_gateway_gets_the_credentials_and_headers_and_the_terminal_does_not() {
    let (scratch, gateway) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let shell = Shell::new(&scratch, format!("http://{}/gateway/oozie", gateway.local_addr().unwrap()));
    let mut command = shell.command("-Dheader:X-Team=etl job -poll a/b-W -doas bob -username ann -password hunter2");
    let mut client =
        Process::spawn(&scratch, command.env("OOZIE_CLIENT_OPTS", "-Xmx1g -Duser.name=ann").env("OOZIE_DEBUG", "1"));
    let connection = gateway.accept().unwrap().0;
    let head: Vec<_> =
        BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    write!(&connection, "HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Negotiate\r\nContent-Length: 0\r\n\r\n")
        .unwrap();

    assert_eq!(head[0], "GET /gateway/oozie/v2/job/a%2Fb-W?show=status&user.name=ann&doAs=bob HTTP/1.1");
    assert_contains(&head.join("\n"), "\nauthorization: Basic YW5uOmh1bnRlcjI=");
    assert_contains(&head.join("\n"), "\nx-team: etl");
    assert_eq!(client.exit_code(), Some(255));
    assert_contains(&client.stdout(), "GET http://");
    assert_contains(&client.stderr(), "Error: AUTHENTICATION : Could not authenticate, the server asks for Kerberos");
    assert!(!(client.stdout() + &client.stderr()).contains("hunter2"));
}

#[test]
fn one_action_is_submitted_without_a_workflow() {
    let scratch = Scratch::new();
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    scratch.write("lib/empty", "");
    scratch.write("daily.txt", "-- a < b\r\n");
    let library = scratch.path("lib");
    let cluster =
        format!("yarn.resourcemanager.address=local\nfs.defaultFS=file://\noozie.libpath={}\n", library.display());
    scratch.write("cluster.properties", cluster);
    let classes = "-Dmapreduce.map.class=M -Dmapreduce.reduce.class=R -Dmapred.input.dir=/in -Dmapred.output.dir=/out";
    for (tool, flags, part) in [
        ("pig", "-file daily.txt -P day=31", "day=31"),
        ("hive", "-file daily.txt -X -Dqueue=etl", "<name>queue</name>"),
        ("sqoop", "-command import --where a=b --username db", ">a=b</arg>"),
        ("mapreduce", classes, "<value>/in</value>"),
    ] {
        let id = shell.ok(&format!("{tool} -config cluster.properties {flags}")).replace("job: ", "");
        assert_contains(&shell.ok(&format!("job -definition {id}")), part);
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is() {
    let scratch = Scratch::with_script("true");
    let dev = Dev::start(&scratch);
    let shell = Shell::new(&scratch, dev.api.url());
    let log = format!("job -log {}", shell.submit("wf", "-run"));
    for line in [log.as_str(), "jobs", "info -timezones", "help job", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = shell.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((closed.status.code(), closed.stderr), (Some(0), Vec::new()), "{line}");
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(shell.command(line).stdout(full).output().unwrap().status.code(), Some(255), "{line}");
    }
}

#[test]
fn help_and_completions_know_both_sets_of_commands() {
    let scratch = Scratch::new();
    let printed = |arguments: &[&str]| String::from_utf8(scratch.command(arguments).output().unwrap().stdout).unwrap();
    assert_contains(&printed(&["help", "job"]), " -info <ID>");
    assert_contains(&printed(&["--help"]), "\n  mapreduce ");
    scratch.write("completions", printed(&["completions", "bash"]));
    let complete =
        "source completions; COMP_WORDS=(howdah job --miss); COMP_CWORD=2; _howdah howdah --miss job; echo $COMPREPLY";
    let completed = Command::new("bash").args(["-c", complete]).current_dir(scratch.path("")).output().unwrap();
    assert_eq!(completed.stdout, b"--missingdeps\n");
}
