//! How the commands that call a server log in to it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use howdah_client::{Client, Error, Login, Proof};

use crate::config::Config;
use crate::run::os_user;

/// For the first call: someone who has mistyped the address should hear so soon.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);

/// Secrets come from variables and files, since every user can read a command line.
pub fn configured(config: &Config) -> anyhow::Result<Login> {
    let variable = |name: &str| std::env::var(format!("HOWDAH_{name}")).ok().filter(|value| !value.is_empty());
    let file = |name, configured: &Option<PathBuf>| variable(name).map(PathBuf::from).or(configured.clone());
    let mut login = Login::default();
    login.authorities = file("TLS_CA", &config.tls_ca);
    login.proof = if let Some(token) = variable("TOKEN") {
        Some(Proof::Token(token))
    } else if let Some(password) = variable("PASSWORD") {
        Some(Proof::Password(variable("USER").unwrap_or_else(os_user), password))
    } else if let Some(path) = file("TOKEN_FILE", &config.token_file) {
        let token = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Some(Proof::Token(token.trim_start_matches('\u{feff}').trim().to_owned()))
    } else if let Some(certificate) = file("CLIENT_CERT", &config.client_cert) {
        Some(Proof::Certificate(
            certificate,
            file("CLIENT_KEY", &config.client_key).context("client-cert needs client-key")?,
        ))
    } else {
        None
    };
    Ok(login)
}

#[derive(clap::Args)]
pub struct Server {
    /// The server, or several with commas between them; also spelled -oozie [default: this machine, port 11000]
    #[arg(long, global = true, env = "OOZIE_URL", value_name = "URL")]
    oozie: Option<String>,
}

impl Server {
    /// A client of the masters that the flag or the settings name, and their addresses.
    pub fn connect(&self, config: &Config) -> anyhow::Result<(Client, Vec<String>)> {
        let masters = crate::oozie::addresses(self.oozie.as_deref(), || Ok(config.oozie.clone()))?;
        let mut login = configured(config)?;
        if login.authorities.is_some() || masters.iter().any(|master| master.starts_with("https://")) {
            login.proof.get_or_insert(Proof::Kerberos);
        }
        Ok((Client::log_in(&masters, &login)?.with_user(os_user()), masters))
    }

    /// A client of which one master has answered.
    pub async fn reach(&self, config: &Config) -> anyhow::Result<Client> {
        let (client, masters) = self.connect(config)?;
        match client.clone().with_patience(FIRST_PATIENCE).status().await {
            Err(Error::Unavailable(cause)) => anyhow::bail!("no master answered at {}: {cause}", masters.join(",")),
            answer => Ok(answer.map(|_| client)?),
        }
    }
}
