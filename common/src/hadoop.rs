//! The Hadoop clusters that a site knows: the settings of each, and which of them jobs may name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::configuration::Configuration;

/// The start of the names of Oozie's settings for Hadoop.
pub const ACCESSOR: &str = "oozie.service.HadoopAccessorService";
/// Stands for every address that has no entry of its own.
pub const ANY: &str = "*";

/// One folder of site files, with `${name}` replaced.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Cluster {
    /// `None` on a machine that knows no Hadoop.
    pub folder: Option<String>,
    pub settings: Configuration,
}

/// Shows no settings, since they hold keys.
impl std::fmt::Debug for Cluster {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Cluster").field(&self.folder).finish()
    }
}

impl Cluster {
    /// Trimmed, and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn default_file_system(&self) -> &str {
        self.get("fs.defaultFS").or(self.get("fs.default.name")).unwrap_or("file://")
    }

    pub fn uses_kerberos(&self) -> bool {
        self.get("hadoop.security.authentication").is_some_and(|kind| kind.eq_ignore_ascii_case("kerberos"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clusters {
    by_address: BTreeMap<String, Arc<Cluster>>,
    otherwise: Arc<Cluster>,
}

impl Clusters {
    /// `address` is the `host:port` of a name node or resource manager, a name service, or [`ANY`].
    pub fn insert(&mut self, address: &str, cluster: Cluster) {
        match address {
            ANY => self.otherwise = Arc::new(cluster),
            _ => drop(self.by_address.insert(address.to_lowercase(), Arc::new(cluster))),
        }
    }

    /// That of the first address with an entry of its own, or else the one for any address.
    pub fn of<'a>(&self, addresses: impl IntoIterator<Item = &'a str>) -> &Arc<Cluster> {
        let own = addresses.into_iter().find_map(|address| self.by_address.get(&authority(address).to_lowercase()));
        own.unwrap_or(&self.otherwise)
    }

    pub fn default_file_system(&self) -> &str {
        self.otherwise.default_file_system()
    }
}

/// `host:port`, from that or from a URI.
pub fn authority(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest).trim()
}

#[derive(Debug, Clone, Copy)]
pub enum Whitelist {
    NameNodes,
    ResourceManagers,
}

impl Whitelist {
    pub fn code(self) -> &'static str {
        match self {
            Self::NameNodes => "E0901",
            Self::ResourceManagers => "E0900",
        }
    }

    /// Fails with the cause. A site that lists nothing allows everything.
    pub fn check(self, site: &Configuration, address: &str) -> Result<(), String> {
        let (what, setting) = match self {
            Self::NameNodes => ("NameNode", format!("{ACCESSOR}.nameNode.whitelist")),
            Self::ResourceManagers => ("ResourceManager", format!("{ACCESSOR}.jobTracker.whitelist")),
        };
        let listed: Vec<_> = site.get_list(&setting).map(str::trim).filter(|entry| !entry.is_empty()).collect();
        let address = authority(address);
        if listed.is_empty() || listed.iter().any(|entry| entry.eq_ignore_ascii_case(address)) {
            return Ok(());
        }
        Err(format!("{what} [{address}] not allowed, not in {setting}, which lists {}", listed.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_chooses_its_cluster() {
        let mut clusters = Clusters::default();
        assert_eq!(clusters.default_file_system(), "file://");
        for (address, folder) in [("NN2:8020", "/two"), (ANY, "/any")] {
            clusters.insert(address, Cluster { folder: Some(folder.into()), ..Cluster::default() });
        }
        let folder = |addresses: [&str; 2]| clusters.of(addresses).folder.clone().unwrap();
        assert_eq!(folder(["rm:8032", "hdfs://nn2:8020/x"]), "/two");
        assert_eq!(folder(["rm:8032", "hdfs://nn2:9000"]), "/any");
    }

    #[test]
    fn a_whitelist_allows_only_what_it_lists() {
        let site = Configuration::from_iter([(format!("{ACCESSOR}.nameNode.whitelist"), "\n NN:8020, prod ")]);
        let allows = |list: Whitelist, address| list.check(&site, address).is_ok();
        assert!(allows(Whitelist::NameNodes, "hdfs://nn:8020") && allows(Whitelist::NameNodes, "prod"));
        assert!(!allows(Whitelist::NameNodes, "hdfs://nn:9000"));
        assert!(allows(Whitelist::ResourceManagers, "rm:8032"));
    }
}
