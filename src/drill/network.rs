//! The proxies through which a drill's nodes reach the masters, and which can cut one node off without root.
//!
//! Bytes are held back and no connection is closed, so that nodes learn of a partition as they would of a real one:
//! by silence. When it heals, the stale messages arrive.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::nodes::{Addresses, MASTERS, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cut {
    node: Node,
    pid: u32,
}

pub struct Network {
    cut: watch::Sender<Option<Cut>>,
    _proxies: JoinSet<()>,
}

impl Network {
    pub async fn start() -> io::Result<(Self, BTreeMap<u64, Addresses>)> {
        let (cut, mut proxies, mut addresses) = (watch::Sender::new(None), JoinSet::new(), BTreeMap::new());
        for (id, master) in (1..).zip(MASTERS) {
            // On a loopback address of its own, no outgoing connection takes a master's port while it is down.
            let [.., high, low] = std::process::id().to_be_bytes();
            let host = Ipv4Addr::new(127, high, low, 1 + id);
            let listener = TcpListener::bind((host, 0)).await?;
            let own = TcpListener::bind((host, 0)).await?.local_addr()?;
            addresses.insert(id.into(), Addresses { own: own.to_string(), proxy: listener.local_addr()?.to_string() });
            proxies.spawn(proxy(listener, master, own, cut.subscribe()));
        }
        Ok((Self { cut, _proxies: proxies }, addresses))
    }

    pub fn cut_off(&self, node: Node, pid: u32) {
        self.cut.send_replace(Some(Cut { node, pid }));
    }

    pub fn heal(&self) {
        self.cut.send_replace(None);
    }
}

async fn proxy(listener: TcpListener, master: Node, target: SocketAddr, cut: watch::Receiver<Option<Cut>>) {
    let mut relays = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => if let Ok((caller, _)) = accepted {
                relays.spawn(relay(caller, master, target, cut.clone()));
            },
            Some(_) = relays.join_next() => {}
        }
    }
}

async fn relay(
    mut caller: TcpStream,
    master: Node,
    target: SocketAddr,
    mut cut: watch::Receiver<Option<Cut>>,
) -> io::Result<()> {
    let (ends, mut callee) = ((caller.peer_addr()?, caller.local_addr()?), TcpStream::connect(target).await?);
    caller.set_nodelay(true)?;
    callee.set_nodelay(true)?;
    let mut copy = std::pin::pin!(tokio::io::copy_bidirectional(&mut caller, &mut callee));
    loop {
        let now = *cut.borrow_and_update();
        let is_cut = now.is_some_and(|cut| cut.node == master || holds_socket(cut.pid, ends));
        tokio::select! {
            biased;
            changed = cut.changed() => changed.map_err(io::Error::other)?,
            copied = &mut copy, if !is_cut => return copied.map(drop),
        }
    }
}

/// Whether the socket with these local and remote addresses is one of the process's.
///
/// Masters tell workers where the leader is, so all callers have to use the same address, and it cannot tell them apart.
fn holds_socket(pid: u32, (local, remote): (SocketAddr, SocketAddr)) -> bool {
    let spelled = |address: SocketAddr| match address {
        SocketAddr::V4(it) => format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()),
        SocketAddr::V6(_) => String::new(),
    };
    let (sockets, ends) = (std::fs::read_to_string("/proc/net/tcp"), format!("{} {}", spelled(local), spelled(remote)));
    let sockets = sockets.unwrap_or_default();
    let inode = sockets.lines().find(|line| line.contains(&ends)).and_then(|line| line.split_whitespace().nth(9));
    let wanted = format!("socket:[{}]", inode.unwrap_or_default());
    let mut descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.any(|entry| std::fs::read_link(entry.path()).is_ok_and(|target| target.as_os_str() == &*wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_is_traced_to_the_process_that_made_it() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let ends = (socket.local_addr().unwrap(), socket.peer_addr().unwrap());
        assert!(holds_socket(std::process::id(), ends));
        assert!(!holds_socket(std::os::unix::process::parent_id(), ends));
    }
}
