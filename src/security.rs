//! The flags that secure a server, and the rule that a server which others can reach must be secured.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use howdah_common::configuration::{Configuration, DEFAULT_MAX_SUBSTITUTIONS};
use howdah_common::hadoop::ACCESSOR;
use howdah_common::settings::{Settings, names};

use crate::config::{Config, Site, SiteFlag};
use crate::worker::RunAs;

const HOW: &str = "`howdah cluster init` makes the certificates and settings, and docs/security.md has the rest. \
    On a network where everyone may run anything on the workers, give --insecure";

/// For masters and workers alike.
#[derive(clap::Args)]
#[command(next_help_heading = "Security")]
pub struct NodeFlags {
    /// The certificates of the cluster's authority
    #[arg(long, env = "HOWDAH_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// This node's certificate. With it, all traffic is TLS and every caller must log in
    #[arg(long, env = "HOWDAH_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, env = "HOWDAH_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The keys with which this node logs in to a Kerberised Hadoop
    #[arg(long, env = "HOWDAH_KEYTAB", value_name = "FILE")]
    keytab: Option<PathBuf>,
    /// Its principal there; _HOST stands for this machine's name
    #[arg(long, env = "HOWDAH_PRINCIPAL", value_name = "NAME")]
    principal: Option<String>,
    /// The folders that file:// may reach [default: none on a secured cluster beyond loopback, else all]
    #[arg(long, env = "HOWDAH_FILE_ROOTS", value_name = "DIR,...", value_delimiter = ',')]
    file_roots: Option<Vec<PathBuf>>,
    /// Beyond loopback, allow a cluster without TLS and logins, and --run-as self
    #[arg(long, env = "HOWDAH_INSECURE", value_parser = clap::builder::BoolishValueParser::new())]
    insecure: bool,
}

/// How users log in to a master.
#[derive(clap::Args)]
#[command(next_help_heading = "Users")]
pub struct UserFlags {
    /// Lines of USER:HASH, for HTTP Basic; see `howdah cluster set-password`
    #[arg(long, env = "HOWDAH_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The keys of HTTP/HOST, for logins by Kerberos
    #[arg(long, env = "HOWDAH_SPNEGO_KEYTAB", value_name = "FILE")]
    spnego_keytab: Option<PathBuf>,
    /// The secret that signs logins' cookies, the same on every master
    #[arg(long, env = "HOWDAH_COOKIE_KEY", value_name = "FILE")]
    cookie_key: Option<PathBuf>,
    /// Who may use every job, and look after the cluster
    #[arg(long, env = "HOWDAH_ADMINS", value_name = "USER,...", value_delimiter = ',')]
    admins: Option<Vec<String>>,
    /// The Unix groups whose members may too
    #[arg(long, env = "HOWDAH_ADMIN_GROUPS", value_name = "GROUP,...", value_delimiter = ',')]
    admin_groups: Option<Vec<String>>,
    /// The certificate that users are shown [default: --tls-cert]
    #[arg(long, env = "HOWDAH_HTTPS_CERT", value_name = "FILE")]
    https_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, env = "HOWDAH_HTTPS_KEY", value_name = "FILE")]
    https_key: Option<PathBuf>,
}

/// What a server is about to be.
pub struct Plan<'a> {
    /// Those that it serves on or dials.
    pub addresses: Vec<&'a str>,
    /// For a master.
    pub users: Option<UserFlags>,
    /// For a worker, with its --run-as.
    pub run_as: Option<Option<RunAs>>,
}

impl NodeFlags {
    /// The site, with `flags` and these in it. It fails if the server would be open to others by accident.
    pub async fn site(self, config: &Config, flags: Vec<SiteFlag>, plan: Plan<'_>) -> anyhow::Result<Site> {
        let is_insecure = self.insecure || config.insecure == Some(true);
        let of_users = plan.users.map(|users| users.or_configured(config)).transpose()?.unwrap_or_default();
        let needs_tls = of_users.iter().any(|(_, value)| value.is_some());
        let mut site =
            config.site_with(flags.into_iter().chain(self.or_configured(config)?).chain(of_users))?.properties;

        together(&site, &[("tls-cert", names::TLS_CERT), ("tls-key", names::TLS_KEY)])?;
        together(&site, &[("https-cert", names::HTTPS_CERT), ("https-key", names::HTTPS_KEY)])?;
        let has_tls = site.contains(names::TLS_CERT);
        ensure!(!has_tls || site.contains(names::TLS_CA), "--tls-cert needs --tls-ca");
        ensure!(has_tls || !needs_tls, "without --tls-cert nobody logs in, so logins and admins would mean nothing");
        let exposed = first_beyond_loopback(&plan.addresses).await;
        match exposed {
            Some(address) if !has_tls && !is_insecure => {
                bail!("{address} is not a loopback address, so the cluster needs TLS and logins. {HOW}")
            }
            Some(_) if !has_tls => {
                tracing::warn!("--insecure: whoever reaches a master can run anything on the workers")
            }
            Some(_) => site.set_default(names::FILE_ROOTS, ""),
            None => {}
        }
        if !has_tls && site.get("oozie.authentication.type").is_some_and(|kind| kind.trim() != "simple") {
            tracing::warn!("oozie.authentication.type has no effect without --tls-cert: callers are believed");
        }
        settle_keytab(&mut site, has_tls)?;
        if let Some(given) = plan.run_as {
            let usual = if exposed.is_some() && has_tls { RunAs::Submitter } else { RunAs::Worker };
            let is_own = given.or(config.run_as).unwrap_or(usual) == RunAs::Worker;
            let risk = "every job could read the worker's keys and the other jobs' files";
            ensure!(!is_own || exposed.is_none() || is_insecure, "with --run-as self, {risk}. That needs --insecure");
            site.set(names::RUNS_AS_SUBMITTER, (!is_own).to_string());
            let keys = [names::TLS_KEY, names::HTTPS_KEY, names::KEYTAB, names::SPNEGO_KEYTAB, names::COOKIE_KEY];
            keys.iter().filter_map(|key| site.get(key)).filter(|_| !is_own).try_for_each(check_unreadable)?;
        }
        Ok(Site { settings: Settings::from_site(&site)?, properties: site })
    }

    fn or_configured(self, config: &Config) -> anyhow::Result<[SiteFlag; 6]> {
        let roots = self.file_roots.or(config.file_roots.clone());
        let roots = roots.map(|roots| roots.iter().filter(|it| *it != Path::new("")).map(|it| whole(it)).collect());
        let roots: Option<Vec<_>> = Option::<anyhow::Result<_>>::transpose(roots)?;
        ensure!(roots.iter().flatten().all(|root| !root.contains(',')), "a folder in file-roots has a comma");
        Ok([
            (names::TLS_CA, path(self.tls_ca, &config.tls_ca)?),
            (names::TLS_CERT, path(self.tls_cert, &config.tls_cert)?),
            (names::TLS_KEY, path(self.tls_key, &config.tls_key)?),
            (names::KEYTAB, path(self.keytab, &config.keytab)?),
            (names::PRINCIPAL, self.principal.or(config.principal.clone())),
            (names::FILE_ROOTS, roots.map(|roots| roots.join(","))),
        ])
    }
}

impl UserFlags {
    fn or_configured(self, config: &Config) -> anyhow::Result<Vec<SiteFlag>> {
        Ok(vec![
            (names::PASSWORD_FILE, path(self.password_file, &config.password_file)?),
            (names::SPNEGO_KEYTAB, path(self.spnego_keytab, &config.spnego_keytab)?),
            (names::COOKIE_KEY, path(self.cookie_key, &config.cookie_key)?),
            (names::ADMINS, self.admins.or(config.admins.clone()).map(|users| users.join(","))),
            (names::ADMIN_GROUPS, self.admin_groups.or(config.admin_groups.clone()).map(|groups| groups.join(","))),
            (names::HTTPS_CERT, path(self.https_cert, &config.https_cert)?),
            (names::HTTPS_KEY, path(self.https_key, &config.https_key)?),
        ])
    }
}

fn path(flag: Option<PathBuf>, configured: &Option<PathBuf>) -> anyhow::Result<Option<String>> {
    flag.as_ref().or(configured.as_ref()).map(|path| whole(path)).transpose()
}

/// Launchers and helpers run in other folders.
fn whole(path: &Path) -> anyhow::Result<String> {
    let whole = std::path::absolute(path).ok().and_then(|whole| whole.into_os_string().into_string().ok());
    whole.with_context(|| format!("\"{}\" is not a path in UTF-8", path.display()))
}

fn together(site: &Configuration, [(one, first), (other, second)]: &[(&str, &str); 2]) -> anyhow::Result<()> {
    ensure!(site.contains(first) == site.contains(second), "--{one} and --{other} go together");
    Ok(())
}

/// A name that cannot be resolved now may be anywhere later.
async fn first_beyond_loopback<'a>(addresses: &[&'a str]) -> Option<&'a str> {
    for address in addresses {
        let found = tokio::net::lookup_host(address).await;
        if !found.is_ok_and(|mut found| found.all(|it| it.ip().to_canonical().is_loopback())) {
            return Some(address);
        }
    }
    None
}

/// A secured cluster takes Oozie's own keytab where it is given none.
fn settle_keytab(site: &mut Configuration, has_tls: bool) -> anyhow::Result<()> {
    if has_tls && site.get_bool(&format!("{ACCESSOR}.kerberos.enabled")) == Some(true) {
        for (ours, oozies) in [(names::KEYTAB, "keytab.file"), (names::PRINCIPAL, "kerberos.principal")] {
            let value = site.substituted(&format!("{ACCESSOR}.{oozies}"), DEFAULT_MAX_SUBSTITUTIONS)?;
            value.into_iter().for_each(|value| site.set_default(ours, value.trim()));
        }
    }
    together(site, &[("keytab", names::KEYTAB), ("principal", names::PRINCIPAL)])?;
    if let Some((keytab, principal)) = site.get(names::KEYTAB).zip(site.get(names::PRINCIPAL)) {
        std::fs::File::open(keytab).with_context(|| format!("cannot read the keytab {keytab}"))?;
        let host = nix::unistd::gethostname()?.to_string_lossy().to_lowercase();
        site.set(names::PRINCIPAL, principal.replace("_HOST", &host));
    }
    Ok(())
}

fn check_unreadable(key: &str) -> anyhow::Result<()> {
    let mode = Path::new(key).metadata().with_context(|| format!("cannot read {key}"))?.mode();
    ensure!(mode & 0o007 == 0, "every user's action could read {key}; run `chmod o-rwx` on it");
    Ok(())
}
