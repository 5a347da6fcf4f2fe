//! Speaks HTTP/1 and HTTP/2 on each connection that a listener accepts.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::Request;
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::sync::watch;
use tower::ServiceExt;

/// Once this future is dropped, each connection finishes its calls and closes.
pub async fn serve(mut listener: impl Listener<Addr = SocketAddr>, routes: Router) -> Infallible {
    let (_serving, has_stopped) = watch::channel(());
    let mut builder = Builder::new(TokioExecutor::new());
    // Hadoop's client sees its cookie only under `Set-Cookie`, and `axum::serve` would write `set-cookie`. The Java
    // client would then stay anonymous, and no error would say so.
    builder.http1().title_case_headers(true);
    loop {
        let (io, peer) = listener.accept().await;
        let service = routes.clone().map_request(move |mut request: Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request
        });
        let connection = builder.serve_connection(TokioIo::new(io), TowerToHyperService::new(service)).into_owned();
        let mut has_stopped = has_stopped.clone();
        tokio::spawn(async move {
            let mut connection = std::pin::pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = has_stopped.changed() => connection.as_mut().graceful_shutdown(),
            }
            _ = connection.await;
        });
    }
}
