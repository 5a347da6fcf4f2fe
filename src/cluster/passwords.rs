//! `howdah cluster set-password`: one user's line in a password file.

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use howdah_security::passwords::with_password;
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use super::say;

/// Add a user to a --password-file, or change the password, which is read from stdin
///
/// Masters read the file again when it changes. Give each of them the same one.
#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    user: String,
}

pub async fn run(Args { file, user }: Args) -> anyhow::Result<ExitCode> {
    let old = file.try_exists()?.then(|| std::fs::read_to_string(&file)).transpose();
    let old = old.with_context(|| format!("cannot read {}", file.display()))?;
    let text = with_password(old.as_deref().unwrap_or_default(), &user, &read_password()?)?;
    // It is replaced whole, so that a master never reads half of it, and keeps its owner, so that the master still can.
    let replace = || {
        let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(&file)?.with_file_name(""))?;
        draft.write_all(text.as_bytes())?;
        if let Ok(old) = file.metadata() {
            std::os::unix::fs::fchown(&draft, Some(old.uid()), Some(old.gid()))?;
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&file).map_err(io::Error::from)
    };
    replace().with_context(|| format!("cannot write {}", file.display()))?;
    say(&format!("{} has the password of {user}.", file.display())).await
}

fn read_password() -> io::Result<String> {
    let (stdin, mut line) = (io::stdin(), String::new());
    let terminal = stdin.is_terminal().then(|| tcgetattr(&stdin)).transpose()?;
    if let Some(mut silent) = terminal.clone() {
        silent.local_flags = silent.local_flags.difference(LocalFlags::ECHO).union(LocalFlags::ECHONL);
        tcsetattr(&stdin, SetArg::TCSANOW, &silent)?;
        write!(io::stderr(), "Password: ")?;
    }
    let read = stdin.read_line(&mut line);
    terminal.map(|usual| tcsetattr(&stdin, SetArg::TCSANOW, &usual)).transpose()?;
    read.map(|_| line.trim_end_matches(['\r', '\n']).to_owned())
}
