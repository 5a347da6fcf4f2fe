//! `howdah cluster init`: a certificate authority, and a folder of keys and settings for each node and user.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::net::IpAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use howdah_security::authority::Authority;
use howdah_security::tls::host_of;
use howdah_security::{Role, secret};
use toml::{Table, Value};

use super::say;

/// Make the certificates and settings of a secured cluster
///
/// DIR gets a folder for each master, worker and user, to be copied to its machine, and `authority/`, which stays with
/// you. Run it again to add a node or renew certificates: it keeps the authority and every howdah.toml.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah cluster init pki --peers 1=master1:11000,2=master2:11000,3=master3:11000 \\
    --workers edge1,edge2 --admins ada --hosts howdah.example.com")]
pub struct Args {
    dir: PathBuf,
    /// Every master, as the others, the workers and the users reach it
    #[arg(long, required = true, value_name = "N=ADDR,...", value_delimiter = ',')]
    peers: Vec<String>,
    /// The workers' names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    workers: Vec<String>,
    /// Who looks after the cluster. Each gets a certificate to log in with
    #[arg(long, required = true, value_name = "USER,...", value_delimiter = ',')]
    admins: Vec<String>,
    /// Who else gets one
    #[arg(long, value_name = "USER,...", value_delimiter = ',')]
    users: Vec<String>,
    /// More names by which users reach the masters, such as a load balancer's
    #[arg(long, value_name = "HOST,...", value_delimiter = ',')]
    hosts: Vec<String>,
    /// How long the certificates last
    #[arg(long, default_value_t = 825, value_parser = clap::value_parser!(u32).range(1..=3650), value_name = "N")]
    days: u32,
}

struct Holder {
    folder: String,
    role: Role,
    hosts: Vec<String>,
    settings: Table,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let holders = holders(&args)?;
    let own = args.dir.join("authority");
    if !own.join("ca.key").exists() {
        let made = Authority::create()?;
        write(&own, "ca.pem", &made.certificate)?;
        write(&own, "cookie.key", &secret::random(32)?)?;
        write(&own, "ca.key", &made.key)?;
    }
    let read =
        |name| fs::read_to_string(own.join(name)).with_context(|| format!("cannot read {}", own.join(name).display()));
    let authority = Authority::with_key(&read("ca.key")?).with_context(|| format!("{}/ca.key", own.display()))?;
    let mut lines = vec![format!("Keep {} to yourself: it can make anyone a master.\n", own.display())];
    for Holder { folder: name, role, hosts, settings } in holders {
        let (folder, issued) = (args.dir.join(&name), authority.issue(&role, &name, &hosts, args.days)?);
        write(&folder, "ca.pem", &read("ca.pem")?)?;
        write(&folder, "key.pem", &issued.key)?;
        write(&folder, "cert.pem", &issued.certificate)?;
        if role == Role::Master {
            write(&folder, "cookie.key", &read("cookie.key")?)?;
        }
        if !folder.join("howdah.toml").exists() {
            write(&folder, "howdah.toml", &settings.to_string())?;
        }
        let config = folder.join("howdah.toml");
        lines.push(match role {
            Role::Master => format!("howdah master --config {}", config.display()),
            Role::Worker => format!("howdah worker --config {}", config.display()),
            Role::Client(_) => format!("export HOWDAH_CONFIG={}", config.display()),
        });
    }
    say(&lines.join("\n")).await
}

fn holders(args: &Args) -> anyhow::Result<Vec<Holder>> {
    let peers = crate::master::parse_peers(&args.peers)?;
    let [workers, admins, users, more_hosts] = [&args.workers, &args.admins, &args.users, &args.hosts]
        .map(|names| Vec::from_iter(names.iter().map(|it| it.trim())));
    for name in workers.iter().chain(&admins).chain(&users) {
        let is_plain = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.@".contains(it));
        ensure!(is_plain, "\"{}\" cannot be in a certificate; use ASCII letters, digits and -_.@", name.escape_debug());
    }
    let table = |own: Vec<(&str, Value)>, prefix: &str| {
        let files = [
            ("tls-ca".to_owned(), "ca.pem"),
            (format!("{prefix}-cert"), "cert.pem"),
            (format!("{prefix}-key"), "key.pem"),
        ];
        let own = own.into_iter().map(|(key, value)| (key.to_owned(), value));
        own.chain(files.map(|(key, file)| (key, file.into()))).collect::<Table>()
    };
    let list = |entry: fn((&u64, &String)) -> String| Vec::from_iter(peers.iter().map(entry));
    let mut holders = Vec::new();
    for (id, address) in &peers {
        let (host, port) = (host_of(address), address.rsplit(':').next().unwrap_or_default());
        let is_exact = host == "localhost" || host.parse::<IpAddr>().is_ok();
        let own = vec![
            ("id", i64::try_from(*id)?.into()),
            ("listen", if is_exact { address.clone() } else { format!("0.0.0.0:{port}") }.into()),
            ("peers", list(|(id, address)| format!("{id}={address}")).into()),
            ("data", "data".into()),
            ("admins", admins.clone().into()),
            ("cookie-key", "cookie.key".into()),
        ];
        let hosts = more_hosts.iter().copied().chain([host]).map(str::to_owned).collect();
        holders.push(Holder { folder: format!("master-{id}"), role: Role::Master, hosts, settings: table(own, "tls") });
    }
    for name in workers {
        // Not beside the keys, where users' actions could not reach their work folders.
        let (data, masters) = ("/var/lib/howdah-worker".into(), list(|(_, address)| address.clone()).into());
        let settings = table(vec![("name", name.into()), ("masters", masters), ("data", data)], "tls");
        holders.push(Holder { folder: format!("worker-{name}"), role: Role::Worker, hosts: Vec::new(), settings });
    }
    for name in admins.iter().chain(&users) {
        let urls = list(|(_, address)| format!("https://{address}/oozie")).join(",");
        let (role, settings) = (Role::Client((*name).to_owned()), table(vec![("oozie", urls.into())], "client"));
        holders.push(Holder { folder: format!("user-{name}"), role, hosts: Vec::new(), settings });
    }
    Ok(holders)
}

/// For its owner alone, and replaced whole, since a running node may be reading it.
fn write(folder: &Path, name: &str, text: &str) -> anyhow::Result<()> {
    let replace = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(folder.join(name)).map_err(std::io::Error::from)
    };
    replace().map(drop).with_context(|| format!("cannot write {}", folder.join(name).display()))
}
