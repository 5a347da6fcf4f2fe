//! How a worker deals with Hadoop: the site files that programs get, the Java helper, tokens, and YARN's applications.

pub(crate) mod distribution;
pub(crate) mod files;
pub(crate) mod folder;
pub(crate) mod helper;
pub(crate) mod tokens;
pub(crate) mod yarn;

use howdah_common::hadoop::Cluster;

/// The variable that makes Hadoop's clients act as the job's user. Nobody is a proxy for themselves.
pub(crate) fn user_variable(cluster: &Cluster, is_that_user: bool) -> &'static str {
    if cluster.uses_kerberos() && !is_that_user { "HADOOP_PROXY_USER" } else { "HADOOP_USER_NAME" }
}
