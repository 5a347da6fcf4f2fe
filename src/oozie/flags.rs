//! The flags that several commands share.

use std::path::PathBuf;

const DEFAULT_PORT: u16 = 11000;

/// How to reach the server, and how to answer.
#[derive(clap::Args)]
#[command(next_help_heading = "Server and output")]
pub struct Common {
    /// The server, or several masters with commas between them [default: this machine, port 11000]
    #[arg(long, env = "OOZIE_URL", hide_env_values = true, value_name = "URL")]
    pub oozie: Option<String>,
    /// Act as this user
    #[arg(long, value_name = "USER")]
    pub doas: Option<String>,
    /// SIMPLE, KERBEROS or BASIC
    #[arg(long, env = "OOZIE_AUTH", value_name = "TYPE")]
    pub auth: Option<String>,
    /// Log in with HTTP Basic
    #[arg(long, value_name = "NAME")]
    pub username: Option<String>,
    /// Goes with -username
    #[arg(long, value_name = "TEXT")]
    pub password: Option<String>,
    /// Print each request's method and URL, as OOZIE_DEBUG=1 does
    #[arg(long)]
    pub debug: bool,
    /// Print one JSON value in place of the text
    #[arg(long)]
    pub json: bool,
}

/// A job's properties.
#[derive(clap::Args)]
pub struct Properties {
    /// The job's properties, in a .properties or .xml file
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set a property; it beats the file
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub definitions: Vec<String>,
}

/// How jobs are shown.
#[derive(clap::Args)]
pub struct Display {
    /// Show more
    #[arg(long)]
    pub verbose: bool,
    /// Show times in this zone; `info -timezones` lists them [default: GMT]
    #[arg(long, env = "OOZIE_TIMEZONE", value_name = "ZONE")]
    pub timezone: Option<String>,
    /// Show times in this machine's zone; it beats -timezone
    #[arg(long)]
    pub localtime: bool,
}

/// The masters that `-oozie` or `OOZIE_URL` names, or else the settings file, or else this machine.
pub fn addresses(
    given: Option<&str>,
    configured: impl FnOnce() -> anyhow::Result<Option<String>>,
) -> anyhow::Result<Vec<String>> {
    let split = |list: &str| list.split(',').map(str::trim).filter(|one| !one.is_empty()).map(str::to_owned).collect();
    let mut named: Vec<String> = split(given.unwrap_or_default());
    if named.is_empty() {
        named = split(&configured()?.unwrap_or_default());
    }
    if named.is_empty() {
        // The first is Oozie's default, and the second is where `howdah dev` listens.
        let hosts = [&nix::unistd::gethostname()?.to_string_lossy(), "127.0.0.1"].map(str::to_owned);
        named = hosts.map(|host| format!("http://{host}:{DEFAULT_PORT}/oozie")).into();
    }
    Ok(named)
}
