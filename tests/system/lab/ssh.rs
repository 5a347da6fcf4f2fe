//! The `ssh` action, and `git` over SSH, against an `sshd` of the test's own on loopback.

use std::{net::TcpStream, process::Command};

use crate::harness::{Dev, Process, Scratch, assert_contains, free_address, is_alive, lab, wait_until};

struct Server {
    _process: Process,
    address: String,
    user: String,
}

/// The worker's `ssh` knows it as `far`, and has its key.
fn serve(scratch: &mut Scratch) -> Server {
    let (address, folder) = (free_address(), scratch.path("").display().to_string());
    let (host, port) = address.split_once(':').unwrap();
    let user = lab::shell(
        scratch,
        "for key in host_key key; do ssh-keygen -q -t ed25519 -N '' -f $key; done; mkdir -p /run/sshd; id -un",
    );
    let keys = format!("HostKey {folder}host_key\nAuthorizedKeysFile {folder}key.pub\n");
    scratch.write("sshd.conf", format!("ListenAddress {address}\n{keys}StrictModes no\nPidFile none\nUsePAM yes\n"));
    scratch.write(
        "ssh.conf",
        format!("UserKnownHostsFile /dev/null\nHost far\nHostName {host}\nPort {port}\nIdentityFile {folder}key\n"),
    );
    scratch.script("bin/ssh", r#"exec /usr/bin/ssh -F "$T/ssh.conf" "$@""#);
    lab::shell(scratch, "chmod +x bin/ssh");
    scratch.environment.push(("PATH".into(), format!("{folder}bin:{}", lab::var("PATH"))));
    let process =
        Process::spawn(scratch, Command::new("/usr/sbin/sshd").args(["-D", "-e", "-f", &format!("{folder}sshd.conf")]));
    wait_until("sshd to listen", || TcpStream::connect(&address).is_ok());
    Server { _process: process, address, user }
}

fn with_command(script: &str, inside: &str) -> (Scratch, Server) {
    let mut scratch = Scratch::on_lab();
    let server = serve(&mut scratch);
    scratch.script("remote.sh", script);
    let command =
        format!("<host>{}@far</host><command>sh {}</command>", server.user, scratch.path("remote.sh").display());
    scratch.workflow(&[&format!("<ssh xmlns='uri:oozie:ssh-action:0.2'>{command}{inside}<capture-output/></ssh>")]);
    (scratch, server)
}

#[test]
#[ignore = "needs the lab"]
fn arg_stays_whole_and_args_are_split() {
    for (element, said) in [("arg", "said=[a b][c d][1]\n"), ("args", "said=[a][b][c][d][1]\n")] {
        let arguments = ["a b", "'c d'", "$((2-1))"].map(|text| format!("<{element}>{text}</{element}>")).concat();
        // What the command leaves in the background holds its output open, and must not hold the action up.
        let (scratch, server) = with_command(r#"(await never) & printf said=; printf '[%s]' "$@""#, &arguments);
        let dev = Dev::start(&scratch);
        let job = dev.api.ended(&dev.api.start(&scratch, "app"));
        job.assert_succeeded();
        assert_contains(job.field("a", "data"), said);
        assert_eq!(
            (job.field("a", "externalStatus"), job.field("a", "trackerUri")),
            ("OK", &*format!("{}@far", server.user))
        );
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_commands_status_is_not_taken_for_that_of_ssh() {
    let (scratch, _server) = with_command("exit 255", "");
    let job = scratch.run();
    assert_eq!((job.ending("a").as_str(), job.field("a", "errorMessage")), ("KILLED ERROR E1111", "Exit code:255"));
}

#[test]
#[ignore = "needs the lab"]
fn a_line_of_several_commands_ends_with_its_last() {
    let (scratch, _server) = with_command("true", "<args>2>/dev/null &amp;&amp; sh -c 'exit 3'</args>");
    assert_eq!(scratch.run().field("a", "errorMessage"), "Exit code:3");
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_ends_the_remote_command() {
    let (scratch, _server) = with_command("launched; await never", "");
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    let remote = scratch.first_launch().script;
    dev.api.control(&id, "kill");
    wait_until("the remote command to end", || !is_alive(remote));
}

#[test]
#[ignore = "needs the lab"]
fn a_refused_key_suspends_the_job() {
    let (scratch, _server) = with_command("launched", "");
    scratch.write("key.pub", "");
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    wait_until("the job to be suspended", || dev.api.job(&id).unwrap().status() == "SUSPENDED");
    assert_eq!(dev.api.job(&id).unwrap().ending("a"), "SUSPENDED START_MANUAL AUTH_FAILED");
}

#[test]
#[ignore = "needs the lab"]
fn git_clones_a_branch_to_hdfs_with_a_key_from_there() {
    let mut scratch = Scratch::on_lab();
    let server = serve(&mut scratch);
    let home = format!("/user/alice/{}", lab::unique_name());
    let commit = "git -c user.name=test -c user.email=test@localhost commit -qam";
    lab::shell(&scratch, &format!(
        "mkdir up; cp key up/; HADOOP_USER_NAME=alice hdfs dfs -put up {home}; git init -q repo; cd repo; echo main >which; git add which
         {commit} one; git checkout -qb next; echo next >which; {commit} two; git checkout -q -"
    ));
    let source = format!(
        "<git-uri>ssh://{}@{}{}</git-uri><branch>next</branch>",
        server.user,
        server.address,
        scratch.path("repo").display()
    );
    let places = format!("<key-path>{home}/key</key-path><destination-uri>{home}/clone</destination-uri>");
    let name_node = lab::var("LAB_NAMENODE");
    scratch.workflow(&[&format!(
        "<git xmlns='uri:oozie:git-action:1.0'><name-node>{name_node}</name-node>{source}{places}</git>"
    )]);
    assert_eq!(scratch.run().ending("a"), "KILLED ERROR GIT012");
    lab::shell(&scratch, &format!("hdfs dfs -chmod 600 {home}/key"));
    scratch.run().assert_succeeded();
    assert_eq!(lab::lines(&format!("{home}/clone/which")), ["next"]);
    assert!(lab::status(&format!("{home}/clone/.git/HEAD")).is_some());
}
