//! Who may act as whom through `doAs`, by Oozie's proxy-user settings.

use std::net::IpAddr;

use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::excerpt;

use super::accounts::groups_of;

const PREFIX: &str = "oozie.service.ProxyUserService.proxyuser";

/// `caller` must call from one of its hosts, and `user` must be in one of its groups. Either list may be `*`.
/// Fails with the cause.
pub async fn check(site: &Configuration, caller: &str, peer: IpAddr, user: &str) -> Result<(), String> {
    let list = |name: &str| -> Vec<String> {
        site.get_list(&format!("{PREFIX}.{caller}.{name}")).map(|item| item.trim().to_owned()).collect()
    };
    let (hosts, groups, peer) = (list("hosts"), list("groups"), peer.to_canonical());
    let (cause, setting) = if hosts.is_empty() || groups.is_empty() {
        ("it is no proxy user".to_owned(), "hosts and .groups")
    } else if hosts != ["*"] && !is_among(peer, &hosts).await {
        (format!("it calls from {peer}"), "hosts")
    } else if groups != ["*"] && !groups_of(user).await.iter().any(|own| groups.contains(own)) {
        ("that user is in none of its groups".to_owned(), "groups")
    } else {
        return Ok(());
    };
    let (caller, user) = (excerpt(caller), excerpt(user));
    Err(format!("{caller} may not act as {user}: {cause}; see {PREFIX}.{caller}.{setting}"))
}

/// The listed names are resolved, and not the peer's address, whose reverse name its owner could choose.
async fn is_among(peer: IpAddr, hosts: &[String]) -> bool {
    for host in hosts {
        let found = tokio::net::lookup_host((host.as_str(), 0)).await;
        if found.is_ok_and(|mut addresses| addresses.any(|address| address.ip().to_canonical() == peer)) {
            return true;
        }
    }
    false
}
