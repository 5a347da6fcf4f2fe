//! Faults of disks and networks, which the drills cannot make: torn and flipped bytes, a full disk, real partitions.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{
    Api, Cluster, Dev, Operator, Process, Scratch, assert_contains, definitions::script, free_address, needs,
    start_master, wait_for, wait_until,
};

const UNSHARE: [&str; 2] = ["unshare", "--map-root-user"];

/// The file of the Raft log that is being written.
fn log_file(scratch: &Scratch, data: &str) -> PathBuf {
    let name = scratch.tree(&format!("{data}/raft")).into_iter().rfind(|name| name.ends_with(".wal"));
    scratch.path(&format!("{data}/raft/{}", name.unwrap()))
}

fn rewrite(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

/// Flips one bit in every copy of `text`.
fn flip(bytes: &mut [u8], text: &str) {
    let places: Vec<_> = (0..bytes.len()).filter(|place| bytes[*place..].starts_with(text.as_bytes())).collect();
    assert!(!places.is_empty(), "{text} is not in the file");
    places.into_iter().for_each(|place| bytes[place] ^= 1);
}

/// Gives the job's id, once the job has succeeded.
fn run_marked(scratch: &Scratch, api: &Api, mark: &str) -> String {
    let app = scratch.uri("app");
    let id = api.start_with(&[("user.name", "alice"), ("oozie.wf.application.path", &app), ("mark", mark)]);
    api.ended(&id).assert_succeeded();
    id
}

#[test]
fn a_write_that_a_power_cut_tore_is_dropped_and_all_before_it_is_kept() {
    let scratch = Scratch::with_script("launched");
    let mut dev = Dev::start(&scratch);
    let mut ids = Vec::new();
    // How much of the write reached the disk, and how much more the file grew by.
    for (written, zeros) in [(3, 0), (9, 0), (0, 4096), (9, 4096)] {
        ids.push(run_marked(&scratch, &dev.api, "whole"));
        dev.process.kill();
        rewrite(&log_file(&scratch, "data/master"), |bytes| {
            // The start of the file's first record stands for the start of the torn one.
            bytes.extend_from_within(..written);
            bytes.resize(bytes.len() + zeros, 0);
        });
        dev.restart();
        ids.iter().for_each(|id| dev.api.job(id).unwrap().assert_succeeded());
    }
    ids.push(run_marked(&scratch, &dev.api, "whole"));
    assert_eq!(scratch.launches().len(), ids.len());
}

#[test]
fn a_follower_whose_log_has_lost_its_end_is_refilled() {
    let scratch = Scratch::with_script("launched");
    let mut cluster = Cluster::start(&scratch);
    let leader = cluster.leader();
    let follower = (leader + 1) % 3;
    let before = run_marked(&scratch, &cluster.apis[follower], "before");
    cluster.masters[follower].kill();
    rewrite(&log_file(&scratch, &format!("master{}", follower + 1)), |bytes| bytes.truncate(bytes.len() - 500));
    let meanwhile = run_marked(&scratch, &cluster.apis[leader], "meanwhile");
    cluster.restart_master(follower);
    cluster.apis[follower].wait_until_member();

    // From here on, nothing is committed without it.
    cluster.masters[leader].kill();
    let api = &cluster.apis[follower];
    [before, meanwhile].iter().for_each(|id| api.ended(id).assert_succeeded());
    run_marked(&scratch, api, "after");
    assert_eq!(scratch.launches().len(), 3);
}

#[test]
fn a_flipped_bit_stops_that_master_which_is_then_refilled() {
    let scratch = Scratch::with_script("launched");
    let mut cluster = Cluster::start(&scratch);
    for (part, cause) in [("store", "is damaged: its checksum does not match"), ("log", "its Raft log does not open")] {
        let leader = cluster.leader();
        let victim = (leader + 1) % 3;
        let (data, mark) = (format!("master{}", victim + 1), format!("a bit of the {part}"));
        let id = run_marked(&scratch, &cluster.apis[victim], &mark);
        cluster.masters[victim].signal(Signal::SIGTERM);
        assert_eq!(cluster.masters[victim].exit_code(), Some(0));
        let file = if part == "log" { log_file(&scratch, &data) } else { scratch.path(&format!("{data}/store.redb")) };
        rewrite(&file, |bytes| flip(bytes, &mark));

        cluster.restart_master(victim);
        wait_until("the master to meet the damage", || {
            assert!(cluster.apis[victim].job(&id).is_err(), "a damaged record was served");
            cluster.masters[victim].stderr().contains(cause)
        });
        assert!(matches!(cluster.masters[victim].exit_code(), Some(1 | 2)));
        assert_contains(&cluster.masters[victim].stderr(), "empty data folder");
        run_marked(&scratch, &cluster.apis[leader], "meanwhile");

        fs::remove_dir_all(scratch.path(&data)).unwrap();
        cluster.restart_master(victim);
        cluster.apis[victim].wait_until_member();
        cluster.apis[victim].ended(&id).assert_succeeded();
    }
    assert_eq!(scratch.launches().len(), 4);
}

/// Namespaces that are the test's own. They end with their last process, however the test ends.
struct Namespace<'a> {
    scratch: &'a Scratch,
    pid: String,
    kind: &'static str,
    _holder: Process,
}

impl<'a> Namespace<'a> {
    /// `kind` is `--mount` or `--net`. With `owner`, it belongs to the same user namespace as that.
    fn new(scratch: &'a Scratch, kind: &'static str, owner: Option<&Self>) -> Self {
        let unshare = owner.map_or(UNSHARE.to_vec(), |owner| [&owner.entry()[..], &["unshare"]].concat());
        let holder = spawn(scratch, &[&unshare[..], &[kind, "sh", "-c", "echo $$; exec sleep 1000"]].concat());
        let pid = wait_for("a namespace", || holder.stdout().strip_suffix('\n').map(str::to_owned));
        Self { scratch, pid, kind, _holder: holder }
    }

    fn entry(&self) -> [&str; 7] {
        ["nsenter", "--target", &self.pid, "--user", "--preserve-credentials", self.kind, "--wd"]
    }

    #[track_caller]
    fn shell(&self, script: &str) {
        let mut shell = spawn(self.scratch, &[&self.entry()[..], &["sh", "-ec", script]].concat());
        assert_eq!(shell.exit_code(), Some(0), "{script}");
    }

    fn howdah(&self, arguments: &str) -> Process {
        let arguments: Vec<_> = arguments.split(' ').collect();
        spawn(self.scratch, &[&self.entry()[..], &[env!("CARGO_BIN_EXE_howdah")], &arguments].concat())
    }
}

fn spawn(scratch: &Scratch, words: &[&str]) -> Process {
    let mut command = std::process::Command::new(words[0]);
    command.args(&words[1..]).current_dir(scratch.path("")).env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    Process::spawn(scratch, &mut command)
}

/// The arguments that start `app/` through these masters. The command repeats its request through an election.
fn submission(scratch: &Scratch, masters: &str) -> String {
    scratch.write("job.properties", format!("user.name=alice\noozie.wf.application.path={}\n", scratch.uri("app")));
    format!("job -oozie {masters} -config job.properties -run")
}

#[track_caller]
fn acknowledged(mut submission: Process) -> String {
    assert_eq!(submission.exit_code(), Some(0));
    submission.stdout().trim().trim_start_matches("job: ").to_owned()
}

#[test]
fn a_full_disk_stops_the_leader_alone_which_returns_once_there_is_room() {
    let probe = [&UNSHARE[..], &["--mount", "mount", "-t", "tmpfs", "none", "/mnt"]].concat();
    if !needs::has("root, or user namespaces, to mount a tmpfs", &probe) {
        return;
    }
    let scratch = Scratch::with_script("launched; await go");
    let mounts = Namespace::new(&scratch, "--mount", None);
    mounts.shell("mkdir small; mount -t tmpfs -o size=16m none small");
    let apis = [(); 3].map(|()| Api::new(&free_address()));
    let [one, two, three] = apis.each_ref().map(|api| &api.address);
    let start_small =
        || mounts.howdah(&format!("master --id 1 --listen {one} --data small --peers 1={one},2={two},3={three}"));
    let (mut small, all) = (start_small(), format!("{one},{two},{three}"));
    let mut others = [1, 2].map(|index| start_master(&scratch, &apis, index, &format!("master{index}")));
    let _worker = scratch.howdah(&["worker", "--masters", &all, "--data", "worker"]);
    apis.iter().for_each(Api::wait_until_member);
    Operator(&scratch, &apis[0]).does("transfer-leader 1");
    let submit = || acknowledged(mounts.howdah(&submission(&scratch, &all)));
    let mut ids = vec![submit()];
    scratch.first_launch();

    let mut filler = File::create(format!("/proc/{}/cwd/small/filler", mounts.pid)).unwrap();
    while filler.write_all(&[0; 4096]).is_ok() {}
    wait_until("the master to run out of room", || {
        ids.push(submit());
        small.stderr().contains("No space left on device")
    });
    assert_eq!(small.exit_code(), Some(1));
    // Its other threads may log a line or two after it has said why it stops.
    let says_why = |line: &&str| line.contains("this master stops: ") || line.starts_with("howdah: ");
    let last_words = |master: &Process| master.stderr().lines().rfind(says_why).unwrap().to_owned();
    assert_contains(&last_words(&small), "No space left on device");
    scratch.write("go", "");
    ids.iter().for_each(|id| apis[1].ended(id).assert_succeeded());

    small = start_small();
    assert!(matches!(small.exit_code(), Some(1 | 2)));
    assert_contains(&last_words(&small), "No space left on device");
    filler.set_len(0).unwrap();
    let _small = start_small();
    apis[0].wait_until_member();
    others[0].kill();
    ids.push(submit());
    ids.iter().for_each(|id| apis[0].ended(id).assert_succeeded());
    assert_eq!(scratch.launches().len(), ids.len());
}

/// Three masters and a worker, each on a machine of its own, with a bridge between them and no way out.
struct Network<'a> {
    scratch: &'a Scratch,
    _servers: Vec<Process>,
    machines: Vec<Namespace<'a>>,
    _bridge: Namespace<'a>,
}

const WORKER: usize = 3;
const MASTERS: [usize; 3] = [0, 1, 2];

fn host(machine: usize) -> String {
    format!("192.0.2.{}", machine + 1)
}

fn address(master: usize) -> String {
    format!("{}:11000", host(master))
}

impl<'a> Network<'a> {
    fn start(scratch: &'a Scratch, master_flags: &str) -> Option<Self> {
        let links = "PATH=$PATH:/usr/sbin:/sbin; ip link add name br0 type bridge && ip link add name v0 type veth";
        let probe = [&UNSHARE[..], &["--net", "sh", "-c", links]].concat();
        if !needs::has("`ip`, and root or user namespaces, to make a network", &probe) {
            return None;
        }
        let bridge = Namespace::new(scratch, "--net", None);
        bridge.shell("ip link add name br0 up type bridge");
        let machines: Vec<_> = (0..=WORKER).map(|_| Namespace::new(scratch, "--net", Some(&bridge))).collect();
        for (index, machine) in machines.iter().enumerate() {
            let pid = &machine.pid;
            bridge.shell(&format!("ip link add name v{index} up master br0 type veth peer name eth0 netns {pid}"));
            machine.shell(&format!("ip link set lo up; ip link set eth0 up; ip addr add {}/24 dev eth0", host(index)));
        }
        let peers = MASTERS.map(|index| format!("{}={}", index + 1, address(index))).join(",");
        let master = |index: usize| {
            let (id, listen) = (index + 1, address(index));
            format!("master --id {id} --listen {listen} --data master{id} --peers {peers} --insecure{master_flags}")
        };
        let worker =
            format!("worker --insecure --name edge --data worker --masters {}", MASTERS.map(address).join(","));
        let commands = MASTERS.map(master).into_iter().chain([worker]);
        let servers = machines.iter().zip(commands).map(|(machine, command)| machine.howdah(&command)).collect();
        let network = Self { scratch, _servers: servers, machines, _bridge: bridge };
        network.wait_until_whole();
        Some(network)
    }

    /// From now on, what `from` sends to `to` vanishes without an error: it goes to a card that nobody has.
    fn drop_packets(&self, from: &[usize], to: &[usize]) {
        let misdirect = |to: &usize| format!("ip neigh replace {} lladdr 02:00:00:00:00:01 dev eth0;", host(*to));
        from.iter().for_each(|from| self.machines[*from].shell(&to.iter().map(misdirect).collect::<String>()));
    }

    fn cut(&self, one_side: &[usize], other_side: &[usize]) {
        self.drop_packets(one_side, other_side);
        self.drop_packets(other_side, one_side);
    }

    /// Gives the leader, and then the followers.
    fn heal(&self) -> [usize; 3] {
        self.machines.iter().for_each(|machine| machine.shell("ip neigh flush dev eth0 nud permanent"));
        self.wait_until_whole()
    }

    fn wait_until_whole(&self) -> [usize; 3] {
        let status = self.sees(0, "cluster status", "the cluster to be whole", |status| {
            let followers = status["masters"].as_array().unwrap().iter().filter(|it| it["role"] == "follower").count();
            followers == 2 && status["leader"].is_u64() && status["workers"][0]["state"] == "ready"
        });
        let leader = status["leader"].as_u64().unwrap() as usize - 1;
        MASTERS.map(|step| (leader + step) % 3)
    }

    /// Asks a master from its own machine, until its answer `holds`.
    #[track_caller]
    fn sees(&self, master: usize, command: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || {
            let mut process = self.machines[master].howdah(&format!("{command} --json -oozie {}", address(master)));
            process.exit_code();
            serde_json::from_str(&process.stdout()).ok().filter(&holds)
        })
    }

    fn submit(&self, master: usize) -> Process {
        self.machines[master].howdah(&submission(self.scratch, &address(master)))
    }

    #[track_caller]
    fn sees_status(&self, master: usize, id: &str, status: &str) {
        self.sees(master, &format!("job -info {id}"), status, |job| job["status"] == status);
    }
}

/// Its first action ends once there is a file `go`.
fn two_steps() -> Scratch {
    let scratch = Scratch::with_script("launched; await go");
    scratch.workflow(&[script("run.sh").as_str(); 2]);
    scratch
}

#[test]
fn a_leader_that_is_cut_off_with_the_worker_acknowledges_and_launches_nothing() {
    let scratch = two_steps();
    let Some(network) = Network::start(&scratch, "") else { return };
    let [leader, one, other] = network.wait_until_whole();
    let running = acknowledged(network.submit(leader));
    scratch.first_launch();

    network.cut(&[leader, WORKER], &[one, other]);
    let mut unanswered = network.submit(leader);
    scratch.write("go", "");
    network.sees(leader, "cluster status", "the leader to give up", |status| status["leader"].is_null());
    let accepted = acknowledged(network.submit(one));
    assert_eq!((unanswered.stdout().as_str(), scratch.launches().len()), ("", 1));
    unanswered.kill();

    network.heal();
    [running, accepted].iter().for_each(|id| network.sees_status(leader, id, "SUCCEEDED"));
    let jobs = network.sees(leader, "jobs", "the list", |_| true);
    assert_eq!((&jobs["total"], scratch.launches().len()), (&2.into(), 4));
}

#[test]
fn work_goes_on_through_partitions_that_leave_a_majority() {
    let scratch = two_steps();
    let Some(network) = Network::start(&scratch, "") else { return };
    let partitions: [&dyn Fn([usize; 3]); 3] = [
        &|[leader, one, other]| network.cut(&[leader], &[one, other, WORKER]),
        // The leader's heartbeats still arrive, but it hears no answer.
        &|[leader, one, other]| network.drop_packets(&[one, other], &[leader]),
        &|[leader, _, other]| network.cut(&[leader], &[other]),
    ];
    for (round, partition) in partitions.into_iter().enumerate() {
        let roles @ [leader, one, _] = network.heal();
        let running = acknowledged(network.submit(leader));
        wait_until("the first action", || scratch.launches().len() > 4 * round);
        partition(roles);
        scratch.write("go", "");
        network.sees_status(one, &running, "SUCCEEDED");
        network.sees_status(one, &acknowledged(network.submit(one)), "SUCCEEDED");
        assert_eq!(scratch.launches().len(), 4 * (round + 1));
        fs::remove_file(scratch.path("go")).unwrap();
    }
}

#[test]
fn a_worker_that_is_cut_off_beyond_the_grace_period_still_delivers_its_result() {
    let scratch = two_steps();
    let Some(network) = Network::start(&scratch, " --grace-seconds 1") else { return };
    let id = acknowledged(network.submit(0));
    scratch.first_launch();
    network.cut(&[WORKER], &MASTERS);
    scratch.write("go", "");
    network.sees(0, "cluster stranded", "the attempt to be stranded", |stranded| stranded["total"] == 1);
    network.sees_status(0, &id, "SUSPENDED");
    network.heal();
    network.sees_status(0, &id, "SUCCEEDED");
    assert_eq!(scratch.launches().len(), 2);
}
