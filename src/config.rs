//! Settings that do not come from a command's own flags: `howdah.toml` and `oozie-site.xml`.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::Context;
use howdah_common::configuration::Configuration;
use howdah_common::settings::Settings;
use howdah_filesystems::site_files;
use serde::Deserialize;

use crate::worker::RunAs;

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Shared {
    /// A TOML file whose keys are named as the flags are
    #[arg(long, global = true, env = "HOWDAH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Oozie's server settings, of which those that still mean something are used
    #[arg(long, global = true, env = "HOWDAH_OOZIE_SITE", value_name = "FILE")]
    oozie_site: Option<PathBuf>,
    /// What Howdah says of itself on stderr: error, warn, info or debug [default: info for servers, else warn]
    #[arg(long, global = true, env = "HOWDAH_LOG", value_name = "LEVEL")]
    log: Option<String>,
    /// How it is written [default: text]
    #[arg(long, global = true, env = "HOWDAH_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// One file can serve every command: each takes the keys that it has flags for.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub id: Option<u64>,
    pub listen: Option<String>,
    pub data: Option<PathBuf>,
    pub peers: Option<Vec<String>>,
    pub masters: Option<Vec<String>>,
    pub slots: Option<NonZeroU32>,
    pub run_as: Option<RunAs>,
    pub name: Option<String>,
    pub labels: Option<Vec<String>>,
    pub memory_mb: Option<u64>,
    pub log_archive: Option<String>,
    pub grace_seconds: Option<NonZeroU32>,
    pub max_cluster_version: Option<NonZeroU32>,
    pub insecure: Option<bool>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub keytab: Option<PathBuf>,
    pub principal: Option<String>,
    pub file_roots: Option<Vec<PathBuf>>,
    pub password_file: Option<PathBuf>,
    pub spnego_keytab: Option<PathBuf>,
    pub cookie_key: Option<PathBuf>,
    pub admins: Option<Vec<String>>,
    pub admin_groups: Option<Vec<String>>,
    pub https_cert: Option<PathBuf>,
    pub https_key: Option<PathBuf>,
    pub oozie: Option<String>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub log: Option<String>,
    pub log_format: Option<LogFormat>,
    oozie_site: Option<PathBuf>,
}

/// `oozie-site.xml`, as it is for the worker, and as understood for the master.
pub struct Site {
    pub properties: Configuration,
    pub settings: Settings,
}

/// The name of a site property, and the value that a flag gives it.
pub type SiteFlag = (&'static str, Option<String>);

impl Config {
    pub fn load(flags: Shared) -> anyhow::Result<Self> {
        let file = Self::of_file(flags.config.as_deref())?;
        Ok(Self {
            oozie_site: flags.oozie_site.or(file.oozie_site),
            log: flags.log.or(file.log),
            log_format: flags.log_format.or(file.log_format),
            ..file
        })
    }

    pub fn of_file(path: Option<&Path>) -> anyhow::Result<Self> {
        Ok(path.map(Self::read).transpose()?.unwrap_or_default())
    }

    pub fn site(&self) -> anyhow::Result<Site> {
        self.site_with([])
    }

    /// `flags` name site properties, and beat the file's if they have a value.
    pub fn site_with(&self, flags: impl IntoIterator<Item = SiteFlag>) -> anyhow::Result<Site> {
        let mut properties = self.oozie_site.as_deref().map(read_site).transpose()?.unwrap_or_default();
        for (name, value) in flags.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            properties.set(name, value);
        }
        let settings = Settings::from_site(&properties).map_err(|problems| match &self.oozie_site {
            Some(path) => problems.map(|problem| problem.in_file(path.display().to_string())),
            None => problems,
        })?;
        Ok(Site { properties, settings })
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text, path)
    }

    fn parse(text: &str, path: &Path) -> anyhow::Result<Self> {
        let mut file: Self = toml::from_str(text).with_context(|| path.display().to_string())?;
        let of_nodes = [&mut file.data, &mut file.oozie_site, &mut file.tls_ca, &mut file.tls_cert, &mut file.tls_key];
        let of_logins = [&mut file.keytab, &mut file.spnego_keytab, &mut file.password_file, &mut file.cookie_key];
        let of_users = [&mut file.https_cert, &mut file.https_key, &mut file.client_cert, &mut file.client_key];
        let paths = of_nodes.into_iter().chain(of_logins).chain(of_users).chain([&mut file.token_file]).flatten();
        // A service's working folder is seldom the one that the file's author had in mind.
        for relative in paths.chain(file.file_roots.iter_mut().flatten()) {
            *relative = path.parent().unwrap_or(path).join(&relative);
        }
        Ok(file)
    }
}

fn read_site(path: &Path) -> anyhow::Result<Configuration> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let (mut properties, warning) = Configuration::from_xml(&name, &bytes)?;
    // The relative folders in Oozie's settings start beside this file.
    let folder = std::path::absolute(path)?.with_file_name("");
    properties.set_default(site_files::CONFIGURATION_FOLDER, folder.to_string_lossy());
    warning.inspect(|warning| tracing::warn!("{warning}"));
    Ok(properties)
}

/// The setting `name`, which has no default.
pub fn required<T>(name: &str, value: Option<T>) -> anyhow::Result<T> {
    let variable = name.to_uppercase();
    value.with_context(|| {
        format!("--{name} is missing. Give the flag, set HOWDAH_{variable}, or put `{name}` in --config")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_start_at_the_files_folder() {
        let text = "\u{feff}data = 'state'\r\noozie-site = '/site.xml'\r\nslots = 3\r\n";
        let config = Config::parse(text, Path::new("/etc/howdah/howdah.toml")).unwrap();
        assert_eq!((config.data, config.oozie_site), (Some("/etc/howdah/state".into()), Some("/site.xml".into())));
    }

    #[test]
    fn an_unknown_key_is_refused_with_its_line() {
        let message = format!("{:#}", Config::parse("id = 1\nslot = 3\n", Path::new("howdah.toml")).unwrap_err());
        assert!(message.starts_with("howdah.toml: TOML parse error at line 2"), "{message}");
        assert!(message.contains("unknown field `slot`"), "{message}");
    }
}
