//! Speaks HTTP/1 and HTTP/2 on each connection that a listener accepts, within TLS if the master has certificates.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use axum::serve::Listener;
use howdah_security::{Role, tls::Acceptor};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tower::ServiceExt;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// The first byte of every TLS connection.
const HANDSHAKE_RECORD: u8 = 22;
const USE_HTTPS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\nOozie-Error-Code: E0500\r\n\
    Oozie-Error-Message: E0500: this server speaks TLS; use https://\r\n\r\nThis server speaks TLS; use https://\n";

/// Every request carries its connection's.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub door: Door,
}

#[derive(Clone)]
pub enum Door {
    /// From within the process.
    Pipe,
    Loopback,
    Network,
    /// With the role in the caller's certificate.
    Tls(Option<Role>),
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// `open` readies each connection, in a task of its own. Once this future is dropped, each finishes its calls and closes.
pub async fn serve<L, S, F>(mut listener: L, routes: Router, open: impl Fn(L::Io) -> F) -> Infallible
where
    L: Listener<Addr = SocketAddr>,
    S: Stream,
    F: Future<Output = Option<(S, Door)>> + Send + 'static,
{
    let (_serving, has_stopped) = watch::channel(());
    let mut builder = Builder::new(TokioExecutor::new());
    // Hadoop's client sees its cookie only under `Set-Cookie`, and `axum::serve` would write `set-cookie`. The Java
    // client would then stay anonymous, and no error would say so.
    builder.http1().title_case_headers(true);
    loop {
        let (io, address) = listener.accept().await;
        let (opening, routes, builder, mut has_stopped) =
            (open(io), routes.clone(), builder.clone(), has_stopped.clone());
        tokio::spawn(async move {
            let Some((io, door)) = opening.await else { return };
            let service = routes.map_request(move |mut request: Request<_>| {
                request.extensions_mut().insert(Peer { address, door: door.clone() });
                request
            });
            let connection = builder.serve_connection(TokioIo::new(io), TowerToHyperService::new(service)).into_owned();
            let mut connection = std::pin::pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = has_stopped.changed() => connection.as_mut().graceful_shutdown(),
            }
            _ = connection.await;
        });
    }
}

pub async fn handshake(acceptor: Acceptor, mut stream: TcpStream) -> Option<(impl Stream, Door)> {
    let shake = async {
        let mut first = [0];
        stream.peek(&mut first).await?;
        if first != [HANDSHAKE_RECORD] {
            stream.write_all(USE_HTTPS).await?;
            stream.shutdown().await?;
            // To close with the request unread would reset the connection, and the caller would miss the reply.
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
            return Err(std::io::Error::other("the caller does not speak TLS"));
        }
        acceptor.accept(stream).await
    };
    let shaken = tokio::time::timeout(HANDSHAKE_LIMIT, shake).await.ok()?;
    let (stream, role) = shaken.inspect_err(|error| tracing::debug!("a TLS handshake has failed: {error}")).ok()?;
    Some((stream, Door::Tls(role)))
}
