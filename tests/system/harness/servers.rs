//! `howdah dev`, and a cluster of three masters and a worker, whose processes can be killed and started again.

use std::{
    net::{Ipv4Addr, SocketAddrV4, TcpListener},
    process::Command,
    sync::atomic::{AtomicU8, Ordering},
};

use tokio::net::TcpSocket;

use super::{Api, Process, Scratch, wait_for, wait_until};

/// On a loopback address of its own, so that no other test or outgoing connection takes the port while it is unused.
pub fn free_address() -> String {
    static TAKEN: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    unused_port_of(Ipv4Addr::new(127, high, low, TAKEN.fetch_add(1, Ordering::Relaxed)))
}

/// A child that another test is starting has a copy of each socket until its `exec`. The copy of one that listened
/// would keep the port from its server, and accept connections that are meant to be refused.
fn unused_port_of(host: Ipv4Addr) -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind((host, 0).into()).unwrap();
    socket.local_addr().unwrap().to_string()
}

#[test]
fn an_unused_port_can_be_taken_at_once_while_children_are_started() {
    let host = *free_address().parse::<SocketAddrV4>().unwrap().ip();
    let starter = std::thread::spawn(|| (0..200).all(|_| Command::new("true").status().unwrap().success()));
    while !starter.is_finished() {
        TcpListener::bind(unused_port_of(host)).unwrap();
    }
    assert!(starter.join().unwrap());
}

pub struct Dev<'a> {
    scratch: &'a Scratch,
    pub process: Process,
    pub api: Api,
}

impl<'a> Dev<'a> {
    pub fn start(scratch: &'a Scratch) -> Self {
        let api = Api::new(&free_address());
        Self { scratch, process: Self::spawn(scratch, &api), api }
    }

    /// On the same address and data, after the process has ended.
    pub fn restart(&mut self) {
        self.process = Self::spawn(self.scratch, &self.api);
    }

    fn spawn(scratch: &Scratch, api: &Api) -> Process {
        let process = scratch.howdah(&["dev", "--listen", &api.address, "--data", "data", "--slots", "2"]);
        api.wait_until_ready();
        process
    }
}

/// Masters are counted from 0.
pub struct Cluster<'a> {
    scratch: &'a Scratch,
    pub apis: Vec<Api>,
    pub masters: Vec<Process>,
    pub worker: Process,
}

impl<'a> Cluster<'a> {
    pub fn start(scratch: &'a Scratch) -> Self {
        let apis: Vec<_> = (0..3).map(|_| Api::new(&free_address())).collect();
        let masters = (0..3).map(|index| master(scratch, &apis, index)).collect();
        let cluster = Self { scratch, masters, worker: worker(scratch, &apis), apis };
        cluster.apis.iter().for_each(Api::wait_until_member);
        cluster
    }

    pub fn leader(&self) -> usize {
        wait_for("a leader", || self.apis[0].leader()) as usize - 1
    }

    pub fn restart_master(&mut self, index: usize) {
        self.masters[index] = master(self.scratch, &self.apis, index);
    }

    /// Its launchers outlive it, and may add a file while the folder is being removed.
    pub fn destroy_worker(&mut self) {
        self.worker.kill();
        wait_until("the worker's folder to go", || std::fs::remove_dir_all(self.scratch.path("worker")).is_ok());
    }

    pub fn restart_worker(&mut self) {
        self.worker = worker(self.scratch, &self.apis);
    }
}

fn master(scratch: &Scratch, apis: &[Api], index: usize) -> Process {
    start_master(scratch, apis, index, &format!("master{}", index + 1))
}

/// Master `index + 1` of those that serve `apis`, on the folder `data`.
pub fn start_master<'a>(
    scratch: &Scratch,
    apis: impl IntoIterator<Item = &'a Api>,
    index: usize,
    data: &str,
) -> Process {
    let apis: Vec<_> = apis.into_iter().collect();
    let peers: Vec<_> = apis.iter().zip(1..).map(|(api, id)| format!("{id}={}", api.address)).collect();
    let (id, peers, address) = ((index + 1).to_string(), peers.join(","), &apis[index].address);
    scratch.howdah(&["master", "--id", &id, "--listen", address, "--data", data, "--peers", &peers])
}

/// The same for a master that is to be added. `add-master` gives it only seconds to start, so this waits until it has.
#[track_caller]
pub fn start_newcomer(scratch: &Scratch, apis: &[Api], index: usize, data: &str) -> Process {
    let master = start_master(scratch, apis, index, data);
    wait_until("the new master to find its cluster", || master.stderr().contains("has yet to catch up"));
    master
}

fn worker(scratch: &Scratch, apis: &[Api]) -> Process {
    let masters: Vec<_> = apis.iter().map(|api| api.address.as_str()).collect();
    scratch.howdah(&["worker", "--masters", &masters.join(","), "--data", "worker"])
}
