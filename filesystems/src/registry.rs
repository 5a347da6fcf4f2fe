//! Finds the file system that serves a URI.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use howdah_common::{
    configuration::Configuration,
    hadoop::{ACCESSOR, Cluster, Clusters, Whitelist},
    settings::names,
};

use crate::{
    Error, ErrorKind, FileSystem, Result, Uri,
    delegated::{Delegate, Delegated},
    hdfs::Hdfs,
    local::{Local, Roots},
    metastore::Metastore,
    object::ObjectFiles,
    site_files::load_clusters,
    time_limit::TimeLimited,
    view::View,
    webhdfs::WebHdfs,
};

/// Beyond this many, the connections that nobody is using are closed.
const MAX_OPEN: usize = 256;

/// Every file system that this process can reach. Clones share them.
///
/// They share no thread or connection, so one that hangs delays only its own callers.
#[derive(Clone)]
pub struct FileSystems(Arc<Registry>);

struct Registry {
    site: Configuration,
    clusters: Clusters,
    default_root: Uri,
    delegate: Arc<dyn Delegate>,
    local: Arc<dyn FileSystem>,
    open: Mutex<HashMap<Access, Arc<dyn FileSystem>>>,
}

/// What tells one connection from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub root: Uri,
    pub user: String,
    /// Laid over the cluster's settings.
    pub overrides: Vec<(String, String)>,
}

impl FileSystems {
    /// Reads the Hadoop configurations of `site`, which is `oozie-site.xml`. It connects to nothing.
    pub fn load(site: &Configuration, delegate: Arc<dyn Delegate>) -> Result<Self> {
        let clusters = load_clusters(site)?;
        let listed = site.get_list(names::FILE_ROOTS).map(str::trim).filter(|root| !root.is_empty());
        let roots = site.contains(names::FILE_ROOTS).then(|| listed.map(PathBuf::from).collect());
        Ok(Self(Arc::new(Registry {
            site: site.clone(),
            default_root: Uri::parse(clusters.default_file_system())?.with_path("/"),
            clusters,
            delegate,
            local: Arc::new(TimeLimited(Arc::new(Local::new(Roots(roots))))),
            open: Mutex::default(),
        })))
    }

    /// The same, but for any local path. For paths that an operator chose, and no user.
    pub fn unconfined(&self) -> Self {
        let Registry { site, clusters, default_root, delegate, .. } = &*self.0;
        Self(Arc::new(Registry {
            site: site.clone(),
            clusters: clusters.clone(),
            default_root: default_root.clone(),
            delegate: Arc::clone(delegate),
            local: Arc::new(TimeLimited(Arc::new(Local::new(Roots(None))))),
            open: Mutex::default(),
        }))
    }

    pub fn clusters(&self) -> &Clusters {
        &self.0.clusters
    }

    /// Gives a path the scheme and authority that it lacks, from the default file system.
    pub fn qualify(&self, path: &Uri) -> Uri {
        self.0.default_root.resolve(path)
    }

    /// The file system of `path`, with a time limit on each call. Local files are used as this process's account,
    /// whoever the user is.
    pub fn open(&self, path: &Uri, user: &str) -> Result<Arc<dyn FileSystem>> {
        self.open_with(path, user, [])
    }

    /// With an action's settings, of which those for file systems override the cluster's.
    pub fn open_with<'a>(
        &self,
        path: &Uri,
        user: &str,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Arc<dyn FileSystem>> {
        let root = self.qualify(path).with_path("/");
        if root.is_local() {
            return match root.authority() {
                None | Some("localhost") => Ok(Arc::clone(&self.0.local)),
                Some(host) => {
                    let cause = format!("[{host}] is read as a host; a local path starts with three slashes, file:///");
                    Err(Error::new(ErrorKind::Invalid, path, cause))
                }
            };
        }
        self.check_allowed(&root, path)?;
        let is_ours = |name: &str| ["fs.", "dfs.", "hadoop.security.credential"].iter().any(|it| name.starts_with(it));
        let of_scheme = self.0.site.get_list(&format!("{ACCESSOR}.fs.{}", root.scheme().unwrap_or_default()));
        let of_scheme = of_scheme.filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.trim(), value));
        let mut overrides: Vec<(String, String)> = of_scheme.map(|(name, value)| (name.into(), value.into())).collect();
        let own = settings.into_iter().filter(|(name, _)| is_ours(name));
        overrides.extend(own.map(|(name, value)| (name.into(), value.into())));
        self.connected(Access { root, user: user.to_owned(), overrides })
    }

    fn check_allowed(&self, root: &Uri, path: &Uri) -> Result<()> {
        let (site, scheme) = (&self.0.site, root.scheme().unwrap_or_default());
        if scheme == "hcat" {
            return Ok(());
        }
        let setting = format!("{ACCESSOR}.supported.filesystems");
        if site.contains(&setting) && !site.get_list(&setting).any(|listed| ["*", scheme].contains(&listed.trim())) {
            let cause = format!("{scheme}:// is not in {setting}");
            return Err(Error::new(ErrorKind::UnsupportedScheme, path, cause));
        }
        let list = Whitelist::NameNodes;
        list.check(site, root.authority().unwrap_or_default())
            .map_err(|cause| Error::new(ErrorKind::Invalid, path, format_args!("{}: {cause}", list.code())))
    }

    fn connected(&self, access: Access) -> Result<Arc<dyn FileSystem>> {
        let table = || self.0.open.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(files) = table().get(&access) {
            return Ok(Arc::clone(files));
        }
        let files: Arc<dyn FileSystem> = Arc::new(TimeLimited(self.connect(&access)?));
        let mut open = table();
        if open.len() >= MAX_OPEN {
            open.retain(|_, files| Arc::strong_count(files) > 1);
        }
        Ok(Arc::clone(open.entry(access).or_insert(files)))
    }

    fn connect(&self, access: &Access) -> Result<Arc<dyn FileSystem>> {
        let Access { root, user, overrides } = access;
        let mut cluster = Cluster::clone(self.0.clusters.of(root.authority()));
        cluster.settings.extend(overrides.iter().cloned());
        let delegated = || Arc::new(Delegated::new(access.clone(), Arc::clone(&self.0.delegate)));
        Ok(match root.scheme().unwrap_or_default() {
            "hdfs" => Arc::new(Hdfs::connect(root, user, &cluster, &self.0.site)?),
            "webhdfs" | "swebhdfs" if !cluster.uses_kerberos() => Arc::new(WebHdfs::new(root, user, &cluster)?),
            "viewfs" => {
                let open = |target: &Uri| self.connect(&Access { root: target.with_path("/"), ..access.clone() });
                Arc::new(View::mount(root, &cluster, open)?)
            }
            "hcat" => Arc::new(Metastore::new(root, user)?),
            _ => match ObjectFiles::connect(root, user, &cluster)? {
                Some(files) => Arc::new(files),
                None => delegated(),
            },
        })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    use crate::delegated::Nobody;

    /// Knows no Hadoop, whatever the environment of the tests says.
    pub fn without_hadoop(settings: &[(&str, &str)]) -> FileSystems {
        let empty = tempfile::tempdir().unwrap();
        let mut site: Configuration =
            settings.iter().map(|(name, value)| (format!("{ACCESSOR}.{name}"), *value)).collect();
        site.set(format!("{ACCESSOR}.hadoop.configurations"), format!("*={}", empty.path().display()));
        FileSystems::load(&site, Arc::new(Nobody)).unwrap()
    }

    #[tokio::test]
    async fn the_site_limits_schemes_and_name_nodes() {
        let all = without_hadoop(&[("supported.filesystems", "hdfs, webhdfs"), ("nameNode.whitelist", "127.0.0.1:1")]);
        let refusal = |path| all.open(&Uri::parse(path).unwrap(), "alice").err().map(|error| error.kind);
        assert_eq!(["file://", "/data", "file://localhost/data", "hdfs://127.0.0.1:1/a"].map(refusal), [None; 4]);
        assert_eq!(refusal("s3a://127.0.0.1:1/data"), Some(ErrorKind::UnsupportedScheme));
        assert_eq!(["file://data/x", "hdfs://127.0.0.1:2/a"].map(refusal), [Some(ErrorKind::Invalid); 2]);
    }

    #[tokio::test]
    async fn a_scheme_that_nobody_can_serve_is_unreachable_and_not_absent() {
        let path = Uri::parse("ofs://ozone/volume/a").unwrap();
        let error = without_hadoop(&[]).open(&path, "alice").unwrap().find(&path).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unreachable);
        assert_eq!(error.to_string(), "ofs://ozone/volume/a: no worker is connected");
    }
}
