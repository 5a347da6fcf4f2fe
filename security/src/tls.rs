//! Both ends of a TLS connection. Each new connection uses the certificates that the files hold at that moment.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use howdah_common::{configuration::Configuration, settings::names};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier, danger::ClientCertVerifier},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, server::TlsStream};
use tonic::transport::{Channel, Endpoint};

use crate::{Error, Role, Watched, role::MASTER_NAME};

const HTTP_2: &[u8] = b"h2";
const HTTP_1: &[u8] = b"http/1.1";

/// PEM files: a certificate with any intermediate ones after it, and its key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// What a master or a worker holds.
#[derive(Debug, Clone)]
pub struct Node {
    /// The certificates of the authorities whose word on roles counts.
    pub authorities: PathBuf,
    pub identity: Identity,
}

/// A master's end.
#[derive(Clone)]
pub struct Acceptor(Arc<Watched<ServerConfig>>);

/// The end of whoever calls a master.
#[derive(Clone)]
pub struct Dialer {
    config: Arc<Watched<ClientConfig>>,
    is_node: bool,
}

impl Identity {
    /// The one that a master shows to users, if the site has one apart from the node's.
    pub fn for_users(site: &Configuration) -> Option<Self> {
        Self::of(site, names::HTTPS_CERT, names::HTTPS_KEY)
    }

    fn of(site: &Configuration, certificate: &str, key: &str) -> Option<Self> {
        Some(Self { certificate: site.get(certificate)?.into(), key: site.get(key).unwrap_or_default().into() })
    }

    fn load(&self) -> Result<Arc<CertifiedKey>, Error> {
        let key = PrivateKeyDer::from_pem_slice(&read(&self.key)?);
        let key = key.map_err(|_| Error::in_file(&self.key, "it holds no unencrypted private key in PEM"))?;
        let pair = CertifiedKey::from_der(certificates(&self.certificate)?, key, &provider());
        let unfit = |error| format!("it is not the key of {} ({error})", self.certificate.display());
        pair.map(Arc::new).map_err(|error| Error::in_file(&self.key, unfit(error)))
    }

    fn files(&self) -> [PathBuf; 2] {
        [self.certificate.clone(), self.key.clone()]
    }
}

impl Node {
    /// `None` if the site speaks no TLS.
    pub fn of(site: &Configuration) -> Option<Self> {
        let identity = Identity::of(site, names::TLS_CERT, names::TLS_KEY)?;
        Some(Self { authorities: site.get(names::TLS_CA).unwrap_or_default().into(), identity })
    }

    fn verifier(&self) -> Result<Arc<dyn ClientCertVerifier>, Error> {
        let builder = WebPkiClientVerifier::builder_with_provider(roots(&self.authorities)?.into(), provider());
        builder.allow_unauthenticated().build().map_err(|error| Error::in_file(&self.authorities, error))
    }

    /// A wrong certificate would otherwise show only as peers that hang up.
    fn load(&self, role: &Role) -> Result<Arc<CertifiedKey>, Error> {
        let (pair, fault) = (self.identity.load()?, |cause| Error::in_file(&self.identity.certificate, cause));
        let (own, chain) = pair.cert.split_first().ok_or_else(|| fault("it is empty".to_owned()))?;
        let verdict = self.verifier()?.verify_client_cert(own, chain, UnixTime::now());
        verdict.map_err(|error| fault(format!("{} does not vouch for it: {error}", self.authorities.display())))?;
        match Role::named_in(own) {
            Some(named) if named == *role => Ok(pair),
            Some(named) => Err(fault(format!("it is for {named}, and not for {role}"))),
            None => Err(fault(format!("it names no role; it needs the alternative name URI:{}", role.uri()))),
        }
    }

    /// Whether the files, as they are now, would do for a node of this role.
    pub fn check(&self, role: &Role) -> Result<(), Error> {
        self.load(role).map(drop)
    }

    fn files(&self) -> Vec<PathBuf> {
        self.identity.files().into_iter().chain([self.authorities.clone()]).collect()
    }
}

impl Acceptor {
    /// Users are shown `for_users` if there is one, such as a certificate of the company's authority.
    pub fn new(node: Node, for_users: Option<Identity>) -> Result<Self, Error> {
        let files = node.files().into_iter().chain(for_users.iter().flat_map(Identity::files)).collect();
        let load = move || {
            let for_nodes = node.load(&Role::Master)?;
            let for_users = for_users.as_ref().map_or(Ok(Arc::clone(&for_nodes)), Identity::load)?;
            let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
            let builder = builder.map_err(Error::of)?.with_client_cert_verifier(node.verifier()?);
            let mut config = builder.with_cert_resolver(Arc::new(ByName { for_nodes, for_users }));
            // gRPC's clients offer only HTTP/2. Over that, curl takes a reply before the end of its upload for an error.
            config.alpn_protocols = vec![HTTP_1.into(), HTTP_2.into()];
            Ok(config)
        };
        Ok(Self(Arc::new(Watched::new(files, load)?)))
    }

    /// Also gives the caller's role, if it showed a certificate that names one.
    pub async fn accept(&self, stream: TcpStream) -> io::Result<(TlsStream<TcpStream>, Option<Role>)> {
        let stream = TlsAcceptor::from(self.0.get()).accept(stream).await?;
        let role = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(Role::named_in);
        Ok((stream, role))
    }
}

#[derive(Debug)]
struct ByName {
    for_nodes: Arc<CertifiedKey>,
    for_users: Arc<CertifiedKey>,
}

impl ResolvesServerCert for ByName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(if hello.server_name() == Some(MASTER_NAME) { &self.for_nodes } else { &self.for_users }))
    }
}

impl Dialer {
    /// It believes any master of the node's authorities, at whatever address.
    pub fn for_node(node: Node, role: Role) -> Result<Self, Error> {
        let files = node.files();
        let load = move || client_config(roots(&node.authorities)?, Some(node.load(&role)?), HTTP_2);
        Ok(Self { config: Arc::new(Watched::new(files, load)?), is_node: true })
    }

    /// It wants a certificate for the host that it dials. Without `authorities`, those of the system count.
    pub fn for_user(authorities: Option<PathBuf>, identity: Option<Identity>) -> Result<Self, Error> {
        let files = identity.iter().flat_map(Identity::files).chain(authorities.clone()).collect();
        let load = move || user_config(authorities.as_deref(), identity.as_ref(), HTTP_2);
        Ok(Self { config: Arc::new(Watched::new(files, load)?), is_node: false })
    }

    /// A channel to `address`, which is `HOST:PORT`, with the settings of `endpoint`. It connects when it is first used.
    pub fn channel(&self, endpoint: &Endpoint, address: &str) -> Channel {
        let (dialer, address) = (self.clone(), address.to_owned());
        endpoint.connect_with_connector_lazy(tower::service_fn(move |_| {
            let (dialer, address) = (dialer.clone(), address.clone());
            async move {
                let name = if dialer.is_node { MASTER_NAME } else { host_of(&address) };
                let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
                let stream = TcpStream::connect(&address).await?;
                stream.set_nodelay(true)?;
                TlsConnector::from(dialer.config.get()).connect(name, stream).await.map(TokioIo::new)
            }
        }))
    }
}

/// When each of the file's certificates expires.
pub fn expiries(file: &Path) -> Result<Vec<SystemTime>, Error> {
    // webpki tells of an expiry only in the error with which it refuses a certificate after that.
    let (never, usage) = (UnixTime::since_unix_epoch(Duration::from_secs(u64::MAX)), webpki::KeyUsage::client_auth());
    let expiry = |der: &CertificateDer| {
        let certificate = webpki::EndEntityCert::try_from(der).map_err(|error| Error::in_file(file, error))?;
        match certificate.verify_for_usage(&[], &[], &[], never, usage, None, None) {
            Err(webpki::Error::CertExpired { not_after, .. }) => {
                Ok(UNIX_EPOCH + Duration::from_secs(not_after.as_secs()))
            }
            _ => Err(Error::in_file(file, "its dates cannot be read")),
        }
    };
    certificates(file)?.iter().map(expiry).collect()
}

/// Of `HOST:PORT` or `HOST`, without the brackets of an IPv6 address.
pub fn host_of(address: &str) -> &str {
    let host = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(address, |(host, _)| host);
    host.trim_matches(['[', ']'])
}

/// As [`Dialer::for_user`], for a client of the REST API.
pub fn rest_config(authorities: Option<&Path>, identity: Option<&Identity>) -> Result<ClientConfig, Error> {
    user_config(authorities, identity, HTTP_1)
}

fn user_config(
    authorities: Option<&Path>,
    identity: Option<&Identity>,
    protocol: &[u8],
) -> Result<ClientConfig, Error> {
    let of_system = || {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Ok(store)
    };
    client_config(authorities.map_or_else(of_system, roots)?, identity.map(Identity::load).transpose()?, protocol)
}

fn client_config(roots: RootCertStore, own: Option<Arc<CertifiedKey>>, protocol: &[u8]) -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::of)?.with_root_certificates(roots);
    let mut config = match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![protocol.into()];
    Ok(config)
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but the one that has it adds a large C library")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn roots(file: &Path) -> Result<RootCertStore, Error> {
    let mut store = RootCertStore::empty();
    certificates(file)?.into_iter().try_for_each(|it| store.add(it)).map_err(|error| Error::in_file(file, error))?;
    Ok(store)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(file)?).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| Error::in_file(file, "it holds no whole certificate in PEM"))
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    let bytes = std::fs::read(file).map_err(|error| Error::in_file(file, error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::authority::Authority;

    #[test]
    fn a_node_refuses_files_that_its_peers_would_refuse() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        };
        let [ours, theirs] = [(); 2].map(|()| Authority::create().unwrap());
        let issue = |key: &str, role| Authority::with_key(key).unwrap().issue(&role, "n", &[], 1).unwrap();
        let verdict = |certificate: &str, key: &str| {
            let identity = Identity { certificate: write("cert", certificate), key: write("key", key) };
            let node = Node { authorities: write("ca", &ours.certificate), identity };
            Acceptor::new(node, None).err().map_or_else(String::new, |error| error.0)
        };
        let (master, worker) = (issue(&ours.key, Role::Master), issue(&ours.key, Role::Worker));
        let stranger = issue(&theirs.key, Role::Master);
        assert_eq!(verdict(&format!("\u{feff}{}", master.certificate.replace('\n', "\r\n")), &master.key), "");
        assert!(verdict(&worker.certificate, &worker.key).ends_with("cert: it is for a worker, and not for a master"));
        assert!(verdict(&stranger.certificate, &stranger.key).contains("ca does not vouch for it"));
        assert!(verdict(&master.certificate, &worker.key).contains("key: it is not the key of"));
        assert!(verdict(&master.key, &master.key).ends_with("cert: it holds no whole certificate in PEM"));
    }

    #[test]
    fn a_host_is_found_with_or_without_its_port() {
        assert_eq!(["a.b:1", "a.b", "[::1]:1", "[::1]"].map(host_of), ["a.b", "a.b", "::1", "::1"]);
    }
}
