//! The lists of hosts to which a site confines what jobs may name.

use crate::configuration::Configuration;
use crate::diagnostic::excerpt;

/// For notification URLs and their proxies.
pub const NOTIFIED: &str = "howdah.notification.hosts";
pub const SSH: &str = "howdah.ssh.hosts";
/// The servers that a `<credential>` may have a worker log in to.
pub const CREDENTIALS: &str = "howdah.credentials.hosts";

/// Fails with the cause. An entry is a name, an address or `*.DOMAIN`, and a site without the setting allows any host.
pub fn check(site: &Configuration, setting: &str, host: &str) -> Result<(), String> {
    if !site.contains(setting) || is_listed(site.get_list(setting), host) {
        return Ok(());
    }
    Err(format!("the host {} is not in {setting}", excerpt(host)))
}

pub fn is_listed<'a>(entries: impl IntoIterator<Item = &'a str>, host: &str) -> bool {
    let plain = |name: &str| name.trim().trim_matches(['[', ']']).to_ascii_lowercase();
    // Or `evil.example/.corp` would pass for a host of `*.corp`, and be read as another.
    let (host, is_name) = (plain(host), |it: char| it.is_ascii_alphanumeric() || "-._".contains(it));
    entries.into_iter().map(plain).any(|entry| match entry.strip_prefix('*') {
        Some(domain) => domain.starts_with('.') && host.ends_with(domain) && host.chars().all(is_name),
        None => entry == host,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_hosts_and_those_of_listed_domains_pass() {
        let site = Configuration::from_iter([(SSH, "\n DB1, *.corp , ::1")]);
        let passes = |host| check(&site, SSH, host).is_ok();
        assert_eq!(["db1", "a.B.corp", "[::1]"].map(passes), [true; 3]);
        assert_eq!(["db10", "corp", "evilcorp", "evil/.corp", ""].map(passes), [false; 5]);
        assert!(check(&site, NOTIFIED, "any").is_ok());
    }
}
