//! A running master: its parts put together, and served on one port.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::ready;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::serve::{Listener, ListenerExt};
use howdah_common::settings::{Settings, names};
use howdah_engine::{CLUSTER_VERSION, StorageFault};
use howdah_filesystems::FileSystems;
use howdah_proto::access::access_server::AccessServer;
use howdah_proto::api::jobs_server::JobsServer;
use howdah_proto::archive::archive_server::ArchiveServer;
use howdah_proto::cluster::cluster_server::ClusterServer;
use howdah_proto::relay::relay_server::RelayServer;
use howdah_proto::worker::workers_server::WorkersServer;
use howdah_proto::{API_DESCRIPTORS, MAX_MESSAGE_BYTES};
use howdah_security::Role;
use howdah_security::tls::{self, Acceptor, Dialer};
use hyper_util::rt::TokioIo;
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tonic::server::NamedService;
use tonic::transport::{Channel, Endpoint};

use crate::access::{Guard, Logins, gate};
use crate::archive::{self, Archive};
use crate::connections::{Door, Stream};
use crate::consensus::{self, Consensus};
use crate::leader::Leader;
use crate::metrics::{self, Timings};
use crate::service::{Links, Service};
use crate::{connections, console, health, rest};

const PIPE_BYTES: usize = 256 << 10;
const PIPE_ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

#[derive(Debug, Clone)]
pub struct Options {
    pub id: u64,
    /// The `host:port` of every master, this one included.
    pub peers: BTreeMap<u64, String>,
    pub data: PathBuf,
    pub settings: Settings,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Consensus(#[from] consensus::StartError),
    #[error(transparent)]
    Storage(#[from] StorageFault),
    #[error("cannot read Hadoop's configuration: {0}")]
    Hadoop(#[from] howdah_filesystems::Error),
    #[error("cannot start the engine's thread: {0}")]
    Thread(io::Error),
    #[error("cannot describe the gRPC API: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("{0}")]
    Archive(String),
    #[error(transparent)]
    Security(#[from] howdah_security::Error),
}

#[derive(Clone)]
pub struct Master {
    consensus: Consensus,
    leader: Leader,
    routes: Router,
    acceptor: Option<Acceptor>,
    pipes: mpsc::UnboundedSender<DuplexStream>,
    is_shut_down: watch::Sender<bool>,
}

impl Master {
    /// Opens the data folder and joins the group. It opens no port: see [`Self::serve`] and [`Self::channel`].
    pub async fn start(mut options: Options) -> Result<Self, StartError> {
        let links = Arc::new(Links::default());
        let files = FileSystems::load(&options.settings.site, links.clone())?;
        options.settings = options.settings.with_clusters(files.clusters().clone());
        let (site, own_files) = (&options.settings.site, files.unconfined());
        let policy = archive::Policy::read(&options.settings, &own_files).map_err(StartError::Archive)?;
        let node = tls::Node::of(site);
        let acceptor = node.clone().map(|node| Acceptor::new(node, tls::Identity::for_users(site))).transpose()?;
        let logins = node.as_ref().map(|_| Logins::read(site, options.peers.len() == 1)).transpose()?;
        let dialer = node.map(|node| Dialer::for_node(node, Role::Master)).transpose()?;
        let Options { id, peers, data, settings } = options.clone();
        let max_version = max_cluster_version(&settings)?;
        let consensus = Consensus::start_with(consensus::Options { id, peers, data }, max_version, dialer).await?;
        howdah_engine::check_version(&consensus.store().read().map_err(StorageFault::from)?)?;
        let settings = Arc::new(settings);
        let timings = Timings::default();
        let leader = Leader::start(consensus.clone(), settings.clone(), files.clone(), timings.clone());
        let leader = leader.map_err(StartError::Thread)?;
        let archive = Archive::new(id, consensus.clone(), settings.clone(), &own_files, policy);
        let service = Service::new(&options, consensus.clone(), leader.clone(), files, links, archive.clone());
        let routes = routes(service.clone(), &consensus, settings, timings)?;
        let routes =
            serve_grpc(routes, ArchiveServer::new(archive.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES));
        let routes = gate::around(routes, service, &options, logins);
        let (pipes, incoming) = mpsc::unbounded_channel();
        let master = Self { consensus, leader, routes, acceptor, pipes, is_shut_down: watch::Sender::new(false) };
        tokio::spawn(archive.maintain(master.is_shut_down.subscribe()));
        let serving = master.clone();
        tokio::spawn(async move { serving.serve_on(Pipes(incoming), |pipe| ready(Some((pipe, Door::Pipe)))).await });
        Ok(master)
    }

    /// Serves gRPC and REST until [`Self::shutdown`].
    pub async fn serve(&self, listener: TcpListener) -> io::Result<()> {
        let door = if listener.local_addr()?.ip().is_loopback() { Door::Loopback } else { Door::Network };
        // Without this, every small message of a step could wait 40 ms for an acknowledgement.
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        match &self.acceptor {
            Some(acceptor) => self.serve_on(listener, |stream| connections::handshake(acceptor.clone(), stream)).await,
            None => self.serve_on(listener, |stream| ready(Some((stream, door.clone())))).await,
        }
    }

    async fn serve_on<L, S, F>(&self, listener: L, open: impl Fn(L::Io) -> F) -> io::Result<()>
    where
        L: Listener<Addr = SocketAddr>,
        S: Stream,
        F: Future<Output = Option<(S, Door)>> + Send + 'static,
    {
        let mut is_shut_down = self.is_shut_down.subscribe();
        tokio::select! {
            never = connections::serve(listener, self.routes.clone(), open) => match never {},
            _ = is_shut_down.wait_for(|is| *is) => Ok(()),
        }
    }

    /// A new gRPC connection to this master, within the process.
    pub fn channel(&self) -> Channel {
        let pipes = self.pipes.clone();
        Endpoint::from_static("http://master").connect_with_connector_lazy(tower::service_fn(move |_| {
            let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
            let sent = pipes.send(theirs).map_err(|_| io::Error::from(io::ErrorKind::ConnectionRefused));
            ready(sent.map(|()| TokioIo::new(ours)))
        }))
    }

    /// Resolves with the cause once a fault of its storage has stopped this master.
    pub async fn stopped(&self) -> String {
        tokio::select! {
            cause = self.consensus.stopped() => cause,
            cause = self.leader.failed() => cause,
        }
    }

    /// Hands over the leadership. Running actions go on, and report to the next leader.
    pub async fn shutdown(&self) {
        self.leader.shutdown().await;
        self.consensus.shutdown().await;
        self.is_shut_down.send_replace(true);
    }
}

fn max_cluster_version(settings: &Settings) -> Result<u32, StartError> {
    let Some(text) = settings.site.get(names::MAX_CLUSTER_VERSION) else { return Ok(CLUSTER_VERSION) };
    match text.trim().parse() {
        Ok(version @ 1..) => Ok(CLUSTER_VERSION.min(version)),
        _ => {
            Err(StorageFault(format!("{} is {text:?}, but must be a number from 1", names::MAX_CLUSTER_VERSION)).into())
        }
    }
}

fn routes(
    service: Service,
    consensus: &Consensus,
    settings: Arc<Settings>,
    timings: Timings,
) -> Result<Router, StartError> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(API_DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let guard = Guard::new(service.clone());
    let mut routes = rest::router(guard.clone(), settings.clone())
        .merge(console::router(guard.clone(), settings.clone()))
        .merge(health::routes(consensus.clone()))
        .merge(metrics::routes(consensus.clone(), settings, timings));
    routes = serve_grpc(routes, JobsServer::new(guard.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES));
    routes = serve_grpc(routes, ClusterServer::new(guard.clone()));
    routes = serve_grpc(routes, AccessServer::new(guard));
    routes = serve_grpc(routes, RelayServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES));
    routes = serve_grpc(routes, WorkersServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES));
    routes = serve_grpc(routes, consensus.service());
    routes = serve_grpc(routes, reflection().build_v1()?);
    // Python's client and older releases of grpcurl know only this one.
    Ok(serve_grpc(routes, reflection().build_v1alpha()?))
}

pub(crate) fn serve_grpc<S>(routes: Router, service: S) -> Router
where
    S: tower::Service<Request, Response: IntoResponse, Error = Infallible, Future: Send> + NamedService,
    S: Clone + Send + Sync + 'static,
{
    routes.route_service(&format!("/{}/{{method}}", S::NAME), service)
}

/// Connections from within the process.
struct Pipes(mpsc::UnboundedReceiver<DuplexStream>);

impl Listener for Pipes {
    type Io = DuplexStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (DuplexStream, SocketAddr) {
        match self.0.recv().await {
            Some(pipe) => (pipe, PIPE_ADDRESS),
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(PIPE_ADDRESS)
    }
}
