//! Whether a node reaches the default Hadoop cluster, and may act there for a user.

use std::time::Duration;

use howdah_common::hadoop::{ACCESSOR, Cluster};
use howdah_common::settings::names;
use howdah_filesystems::{ErrorKind, Uri};
use howdah_proto::model::Finding;
use howdah_security::Role;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::Node;

const PATIENCE: Duration = Duration::from_secs(10);
const DEFAULT_MANAGER_PORT: u16 = 8032;

pub async fn examine(node: &Node<'_>, user: &str) -> Vec<Finding> {
    let cluster = node.files.clusters().of([]);
    let Some(folder) = &cluster.folder else {
        let text = format!("neither HADOOP_CONF_DIR nor {ACCESSOR}.hadoop.configurations is set, so paths are local");
        return vec![Finding::ok("hadoop", text)];
    };
    let (files, manager) =
        tokio::join!(file_system(node, cluster, folder, user), resource_manager(node, cluster, folder));
    [files].into_iter().chain(manager).chain(keytab(node, cluster)).collect()
}

async fn file_system(node: &Node<'_>, cluster: &Cluster, folder: &str, user: &str) -> Finding {
    let root = cluster.default_file_system();
    if root.starts_with("file:") {
        let text = format!("the site files in {folder} name no fs.defaultFS, so paths are local");
        return Finding::warning("hadoop", text, "give the node the cluster's own core-site.xml");
    }
    let look = async {
        let root = Uri::parse(root)?.with_path("/");
        node.files.open(&root, user)?.status(&root).await
    };
    let remedy = format!("check that it is up, and what the site files in {folder} say of it");
    match timeout(PATIENCE, look).await {
        Ok(Ok(_)) if cluster.uses_kerberos() => {
            Finding::ok("kerberos", format!("{root} accepts its login, for {user}"))
        }
        Ok(Ok(_)) => Finding::ok("hadoop", format!("{root} answers, for {user}")),
        Ok(Err(error)) if error.cause.contains("impersonate") => Finding::fault(
            "hadoop",
            error.to_string(),
            "allow this node's account in hadoop.proxyuser.* on the NameNode",
        ),
        Ok(Err(error))
            if cluster.uses_kerberos() && (error.kind == ErrorKind::Denied || error.cause.contains("GSS")) =>
        {
            Finding::fault("kerberos", error.to_string(), "check the keytab with `kinit -kt`, --principal, and the KDC")
        }
        Ok(Err(error)) => Finding::fault("hadoop", error.to_string(), remedy),
        Err(_) => Finding::fault("hadoop", format!("{root} gave no answer in {} s", PATIENCE.as_secs()), remedy),
    }
}

/// Only workers call it. Of a pair, one will do.
async fn resource_manager(node: &Node<'_>, cluster: &Cluster, folder: &str) -> Option<Finding> {
    let ids = cluster.settings.get_list("yarn.resourcemanager.ha.rm-ids").map(|id| format!(".{id}"));
    let address = |id: String| {
        let by_host =
            || Some(format!("{}:{DEFAULT_MANAGER_PORT}", cluster.get(&format!("yarn.resourcemanager.hostname{id}"))?));
        cluster.get(&format!("yarn.resourcemanager.address{id}")).map(str::to_owned).or_else(by_host)
    };
    let mut fault = None;
    for address in ids.chain([String::new()]).filter_map(address).filter(|_| node.role == Role::Worker) {
        let connected = timeout(PATIENCE, TcpStream::connect(&address)).await.unwrap_or_else(|late| Err(late.into()));
        match connected {
            Ok(_) => return Some(Finding::ok("hadoop", format!("the resource manager {address} takes connections"))),
            Err(error) => _ = fault.get_or_insert(format!("the resource manager {address}: {error}")),
        }
    }
    fault.map(|text| Finding::fault("hadoop", text, format!("check that it is up, and {folder}/yarn-site.xml")))
}

fn keytab(node: &Node<'_>, cluster: &Cluster) -> Option<Finding> {
    match node.site.get(names::KEYTAB) {
        None if cluster.uses_kerberos() => {
            let text =
                "Hadoop demands Kerberos, and this node has no keytab, so its login ends with its account's ticket";
            Some(Finding::warning("kerberos", text, "give it --keytab and --principal"))
        }
        None => None,
        Some(file) => {
            let error = std::fs::File::open(file).err()?;
            Some(Finding::fault("kerberos", format!("cannot read the keytab {file}: {error}"), "put it back"))
        }
    }
}
