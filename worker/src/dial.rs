//! How a worker connects to a master.

use std::{io, sync::Arc, time::Duration};

use howdah_common::configuration::Configuration;
use howdah_security::{Role, tls};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tonic::transport::{Channel, Endpoint};

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// Finds a master that vanished without closing its connections.
const PING_INTERVAL: Duration = Duration::from_secs(10);

/// Makes a new connection to the master at an address. It connects when it is first used.
pub type Dial = Arc<dyn Fn(&str) -> Channel + Send + Sync>;

/// Dials `host:port` over TCP.
pub fn dial_tcp() -> Dial {
    Arc::new(|address| {
        let address = bare(address).to_owned();
        endpoint().connect_with_connector_lazy(tower::service_fn(move |_| connect(address.clone())))
    })
}

/// Dials with TLS if the site has a certificate, and otherwise as [`dial_tcp`].
pub fn dial_for(site: &Configuration) -> Result<Dial, howdah_security::Error> {
    let Some(node) = tls::Node::of(site) else { return Ok(dial_tcp()) };
    let dialer = tls::Dialer::for_node(node, Role::Worker)?;
    Ok(Arc::new(move |address| dialer.channel(&endpoint(), bare(address))))
}

fn bare(address: &str) -> &str {
    address.trim_start_matches("http://").trim_end_matches('/')
}

/// The connector has the address, so that a malformed one is an ordinary failure to connect.
fn endpoint() -> Endpoint {
    Endpoint::from_static("http://master").connect_timeout(CONNECT_LIMIT).http2_keep_alive_interval(PING_INTERVAL)
}

async fn connect(address: String) -> io::Result<TokioIo<TcpStream>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(TokioIo::new(stream))
}
