//! Which tokens an action needs. The JVM that gets them has the keytab, so it gets only checked parts of users' text.

use std::collections::BTreeSet;

use howdah_common::{
    configuration::Configuration,
    credentials::built_in_type,
    diagnostic::excerpt,
    hadoop::{Whitelist, authority},
    hosts,
    settings::names,
    xml::Element,
};
use howdah_proto::worker::Credential;
use howdah_security::tls::host_of;

use crate::{
    actions::Context,
    failure::Failure,
    program::cluster::{LOCAL, check_allowed, resource_manager},
};

const WITH_TOKENS: [&str; 4] = ["hdfs", "viewfs", "webhdfs", "swebhdfs"];
const MORE_FILE_SYSTEMS: [&str; 2] = ["mapreduce.job.hdfs-servers", "oozie.launcher.mapreduce.job.hdfs-servers"];
const SKIP_SETTING: &str = "oozie.credentials.skip";
/// Others, such as `initFile`, would have the helper read a file and send it to the user's server.
const JDBC_OPTIONS: &str = "ssl sslTrustStore trustStorePassword transportMode httpPath serviceDiscoveryMode \
    zooKeeperNamespace saslQop sasl.qop";
const HBASE_SETTINGS: &str = "hbase.zookeeper.quorum hbase.zookeeper.property.clientPort zookeeper.znode.parent \
    hbase.security.authentication hbase.master.kerberos.principal hbase.regionserver.kerberos.principal hbase.rpc.protection";

/// The folder of the cluster's site files, and what the helper is to get.
pub(super) fn of(context: &Context<'_>) -> Result<Option<(Option<String>, Configuration)>, Failure> {
    let Context { assignment, site, .. } = *context;
    let (kind, Ok(action)) = (assignment.action_type.as_str(), Element::parse(&assignment.action_xml)) else {
        return Ok(None);
    };
    let (manager, name_node) = (resource_manager(&action), action.child_text("name-node"));
    let places = [manager.as_deref(), name_node.as_deref(), Some(&assignment.app_folder)];
    let cluster = context.file_systems.clusters().of(places.into_iter().flatten());
    // A mail about a failure must go out even when Kerberos is what has failed.
    let uses_no_files = kind == "ssh" || (kind == "email" && action.child("attachment").is_none());
    if uses_no_files || !cluster.uses_kerberos() || !site.contains(names::KEYTAB) {
        return Ok(None);
    }
    check_allowed(site, &action)?;
    let own: Configuration = assignment.configuration.iter().map(|it| (&it.name, &it.value)).collect();
    let mut named = vec![name_node.as_deref().unwrap_or(cluster.default_file_system()), &assignment.app_folder];
    named.extend(assignment.libraries.iter().map(String::as_str));
    named.extend(MORE_FILE_SYSTEMS.iter().flat_map(|name| own.get_list(name)));
    let only_copies = ["fs", "email", "git"].contains(&kind);
    if only_copies || kind == "distcp" {
        named.extend(assignment.action_xml.split(|next: char| next.is_whitespace() || "<>\"',".contains(next)));
    }
    let roots: BTreeSet<_> = named.into_iter().filter_map(|uri| root(site, uri.trim())).collect();

    let mut wishes = Configuration::from_iter([("user", assignment.user.clone())]);
    wishes.set("file-systems", Vec::from_iter(roots).join(" "));
    if !only_copies && manager.as_deref() != Some(LOCAL) {
        wishes.set("resource-manager", authority(manager.as_deref().unwrap_or_default()));
    }
    let of_job: Configuration = assignment.job_settings.iter().map(|it| (&it.name, &it.value)).collect();
    if [&own, &of_job, site].into_iter().find_map(|settings| settings.get_bool(SKIP_SETTING)) != Some(true) {
        for (index, credential) in assignment.credentials.iter().enumerate() {
            wishes.extend(checked(site, credential)?.iter().map(|(name, value)| (format!("{index}.{name}"), value)));
        }
    }
    Ok(Some((cluster.folder.clone(), wishes)))
}

fn root(site: &Configuration, uri: &str) -> Option<String> {
    let (scheme, _) = uri.split_once("://").filter(|(scheme, _)| WITH_TOKENS.contains(scheme))?;
    Whitelist::NameNodes.check(site, uri).ok().map(|()| format!("{scheme}://{}/", authority(uri)))
}

fn checked(site: &Configuration, credential: &Credential) -> Result<Configuration, Failure> {
    let (kind, wrong) = (credential.r#type.as_str(), |cause: String| Failure::error("E0510", cause));
    let given: Configuration = credential.properties.iter().map(|it| (it.name.trim(), it.value.trim())).collect();
    let needed = |names: &[&str]| {
        let found = names.iter().find_map(|name| given.get(name).filter(|value| !value.is_empty()));
        found.ok_or_else(|| wrong(format!("a credential of the type {} needs {}", excerpt(kind), names[0])))
    };
    let (mut wishes, servers) = match built_in_type(site, kind) {
        Some("hcat") => {
            let uris = needed(&["hcat.metastore.uri", "hive.metastore.uris"])?;
            let principal = needed(&["hcat.metastore.principal", "hive.metastore.kerberos.principal"])?;
            (Configuration::from_iter([("uris", uris), ("principal", principal)]), uris)
        }
        Some("hive2") => {
            let (url, principal) = (needed(&["hive2.jdbc.url"])?, needed(&["hive2.server.principal"])?);
            let plain = plain_url(url, principal);
            let plain =
                plain.ok_or_else(|| wrong("hive2.jdbc.url is not jdbc:hive2://HOST:PORT/DATABASE".to_owned()))?;
            (
                Configuration::from_iter([("url", plain)]),
                authority(url).split([';', '?', '#']).next().unwrap_or_default(),
            )
        }
        Some(_) => {
            let known = given.iter().filter(|(name, _)| HBASE_SETTINGS.split(' ').any(|it| it == *name));
            (known.collect(), given.get("hbase.zookeeper.quorum").unwrap_or_default())
        }
        None => {
            let known = "Howdah gets tokens for hcat, hive2 and hbase";
            return Err(Failure::error("JA020", format_args!("no credential has the type {}; {known}", excerpt(kind))));
        }
    };
    for server in servers.split(',').filter(|server| !server.is_empty()) {
        hosts::check(site, hosts::CREDENTIALS, host_of(authority(server))).map_err(wrong)?;
    }
    wishes.extend(built_in_type(site, kind).map(|kind| ("type", kind)));
    Ok(wishes)
}

/// A site may have its own name for one of Oozie's classes.
/// Without a host, the driver would start a server within the helper.
fn plain_url(url: &str, principal: &str) -> Option<String> {
    let mut parts = url.strip_prefix("jdbc:hive2://")?.split(['?', '#']).next()?.split(';');
    let servers = parts.next()?.split('/').next()?;
    let is_word =
        |text: &str, signs: &str| text.chars().all(|next| next.is_ascii_alphanumeric() || signs.contains(next));
    let is_known = |option: &&str| {
        let (name, value) = option.split_once('=').unwrap_or_default();
        JDBC_OPTIONS.split(' ').any(|known| known == name) && !value.contains('%')
    };
    let options: String = parts.filter(is_known).flat_map(|option| [";", option]).collect();
    let is_plain =
        servers.starts_with(char::is_alphanumeric) && is_word(servers, "-._:,") && is_word(principal, "-._/@");
    is_plain.then(|| format!("jdbc:hive2://{servers}/{options};principal={principal}"))
}

#[cfg(test)]
mod tests {
    use howdah_proto::model::Property;

    use super::*;

    fn check(kind: &str, properties: &[(&str, &str)]) -> String {
        let site = [
            (howdah_common::credentials::TYPES_SETTING, "hs2=org.example.Hive2Credentials"),
            (hosts::CREDENTIALS, "*.corp"),
        ];
        let properties = properties.iter().map(|(name, value)| Property::new(*name, *value)).collect();
        match checked(&site.into_iter().collect(), &Credential { r#type: kind.into(), properties }) {
            Ok(wishes) => wishes.iter().map(|(_, value)| value).collect::<Vec<_>>().join(" "),
            Err(failure) => failure.message,
        }
    }

    #[test]
    fn only_known_parts_of_a_credential_reach_the_helper() {
        let hive2 = |url| check("HS2", &[("hive2.jdbc.url", url), ("hive2.server.principal", "hive/_HOST@R")]);
        assert_eq!(
            hive2("jdbc:hive2://a.corp:1,b.corp/db;initFile=/etc/shadow;ssl=true?x=y"),
            "jdbc:hive2://a.corp:1,b.corp/;ssl=true;principal=hive/_HOST@R hive2"
        );
        assert_eq!(hive2("jdbc:hive2:///db"), "E0510: hive2.jdbc.url is not jdbc:hive2://HOST:PORT/DATABASE");
        assert_eq!(
            hive2("jdbc:hive2://a.corp,evil;x=.corp"),
            "E0510: the host evil is not in howdah.credentials.hosts"
        );
        let quorum = [("hbase.zookeeper.quorum", "z.corp"), ("hbase.client.connection.impl", "Evil")];
        assert_eq!(check("hbase", &quorum), "z.corp hbase");
        let lacking = check("hcat", &[("hcat.metastore.uri", "thrift://m.corp:9083")]);
        assert_eq!(lacking, "E0510: a credential of the type hcat needs hcat.metastore.principal");
        assert!(check("kafka", &[]).starts_with("JA020: no credential has the type kafka"));
    }
}
