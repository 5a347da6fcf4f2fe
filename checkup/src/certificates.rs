//! Whether a node's certificates and keys would let it start again, and for how much longer.

use std::path::Path;
use std::time::{Duration, SystemTime};

use howdah_common::configuration::Configuration;
use howdah_common::settings::names;
use howdah_common::time::Timestamp;
use howdah_proto::model::Finding;
use howdah_security::kerberos::Keytab;
use howdah_security::{Role, tls};

const TOPIC: &str = "certificates";
const NOTICE: Duration = Duration::from_secs(30 * 24 * 3600);
const RENEW: &str = "run `howdah cluster init` again on the same folder, and copy the new files over the old";

pub fn examine(site: &Configuration, role: &Role) -> Vec<Finding> {
    let Some(node) = tls::Node::of(site) else {
        return vec![Finding::ok(TOPIC, "there is no TLS, so every caller is believed")];
    };
    if let Err(error) = node.check(role) {
        return vec![Finding::fault(TOPIC, error.0, RENEW)];
    }
    let for_users = tls::Identity::for_users(site).filter(|_| *role == Role::Master);
    let mut findings = vec![
        expiry(&node.identity.certificate, Iterator::min, RENEW),
        // An old authority stays beside the new one while certificates are replaced.
        expiry(&node.authorities, Iterator::max, "make a new authority, as docs/security.md says"),
    ];
    findings.extend(for_users.map(|it| expiry(&it.certificate, Iterator::min, "have it renewed by whoever issued it")));
    let keytab = site.get(names::SPNEGO_KEYTAB).filter(|_| *role == Role::Master);
    findings.extend(keytab.map(|file| match Keytab::open(file.as_ref()) {
        Ok(_) => Finding::ok("kerberos", format!("{file} has keys for users' logins")),
        Err(error) => Finding::fault("kerberos", error.0, "export the keys of HTTP/HOST to it again"),
    }));
    findings
}

fn expiry(file: &Path, pick: fn(std::vec::IntoIter<SystemTime>) -> Option<SystemTime>, remedy: &str) -> Finding {
    let time = match tls::expiries(file) {
        Ok(times) => pick(times.into_iter()).unwrap_or(SystemTime::UNIX_EPOCH),
        Err(error) => return Finding::fault(TOPIC, error.0, remedy),
    };
    let text = format!("{} is valid until {}", file.display(), Timestamp::from(time));
    match time.duration_since(SystemTime::now()) {
        Ok(left) if left > NOTICE => Finding::ok(TOPIC, text),
        Ok(_) => Finding::warning(TOPIC, text, remedy),
        Err(_) => Finding::fault(TOPIC, text, remedy),
    }
}
