//! Runs an attempt in a process of its own, which has only the rights of the job's user.
//!
//! The launcher keeps what that user must not have: the keytab, the record of the outcome, and the output files.

use std::{
    convert::Infallible,
    ffi::OsStr,
    fs::DirBuilder,
    future::pending,
    io,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::DirBuilderExt},
    },
    process::Stdio,
};

use howdah_common::{configuration::Configuration, settings::names};
use howdah_proto::model::{OutputStream, Property};
use tokio::{
    io::{AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
};

use super::{
    COMMAND,
    account::{self, Account},
    runner::{self, Errand, Progress},
};
use crate::{
    actions::{Context, Success},
    failure::Failure,
    frame,
    hadoop::{helper, tokens},
    layout::Private,
    processes::Processes,
};

/// The starts of the names of the settings that only a node needs.
const WITHHELD: [&str; 3] = ["howdah.kerberos.", "howdah.tls.", "oozie.authentication."];

pub(crate) fn is_needed(site: &Configuration) -> bool {
    account::runs_as_submitter(site) || site.contains(names::KEYTAB)
}

pub(super) async fn run(context: &Context<'_>, processes: &Processes) -> Result<Success, Failure> {
    let account = match account::runs_as_submitter(context.site) {
        true => Some(Account::of(&context.assignment.user, context.site).await?),
        false => None,
    };
    let made = DirBuilder::new().mode(0o700).create(context.work_folder).and_then(|()| helper::jar(context.layout));
    made.map_err(|error| Failure::local("make a work folder", &error))?;
    let mut keeper = tokens::Keeper::start(context).await?;
    let started = start(context, account, keeper.is_some()).await;
    let (mut runner, socket) = started.map_err(|error| Failure::local("start a process for the job's user", &error))?;
    let mut has_children = false;
    let attend = async {
        if let Some(keeper) = &mut keeper {
            keeper.attend(context).await;
        }
        pending::<Infallible>().await
    };
    let ending = tokio::select! {
        biased;
        never = attend => match never {},
        ending = relay(context, socket, &mut has_children) => ending,
    };
    if let Some(keeper) = keeper.as_mut().filter(|_| !has_children && matches!(ending, Ok(Ok(_)))) {
        keeper.linger(0).await;
    }
    let ending = ending.unwrap_or_else(|_| {
        processes.kill();
        Err(Failure::lost("the process that ran it for its user has died"))
    });
    // It may have ended already.
    let _ = runner.kill().await;
    ending
}

async fn start(context: &Context<'_>, account: Option<Account>, has_tokens: bool) -> io::Result<(Child, UnixStream)> {
    let Context { assignment, site, layout, work_folder, .. } = *context;
    let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0("howdah").arg(COMMAND).arg(layout.root()).arg(runner::ARGUMENT).current_dir("/");
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    command.env_clear().envs(account::passed_variables(site));
    let home = account.as_ref().map(|account| OsStr::from_bytes(&account.home).to_owned());
    command.envs(home.or_else(|| std::env::var_os("HOME")).map(|home| ("HOME", home)));
    let token_file = has_tokens.then(|| Private::Tokens.within(work_folder));
    command.envs(token_file.iter().map(|file| (tokens::VARIABLE, file)));
    if let Some(account) = &account {
        let cache = layout.cache_of(account.uid);
        DirBuilder::new().recursive(true).mode(0o700).create(&cache)?;
        // The work folder comes last: until it is the user's, nothing in it can be swapped for a link.
        let within = token_file.iter().flat_map(|file| file.ancestors().take(2));
        within.chain([cache.as_path(), work_folder]).try_for_each(|path| account.own(path))?;
    }
    let runner = command.spawn()?;
    // Its copy of the other end would keep the socket open after the runner's death.
    drop(command);
    let open = site.iter().filter(|(name, _)| !WITHHELD.iter().any(|start| name.starts_with(start)));
    let site = open.map(|(name, value)| Property::new(name, value)).collect();
    socket.set_nonblocking(true)?;
    let mut socket = UnixStream::from_std(socket)?;
    socket
        .write_all(&frame::encode(&Errand { site, assignment: Some(assignment.clone()), account, has_tokens }))
        .await?;
    Ok((runner, socket))
}

/// Keeps the runner's output, until it says how the action has ended.
async fn relay(
    context: &Context<'_>,
    socket: UnixStream,
    has_children: &mut bool,
) -> io::Result<Result<Success, Failure>> {
    let mut socket = BufReader::new(socket);
    loop {
        let Progress { stdout, stderr, has_new_children, outcome, detail, details } = frame::read(&mut socket).await?;
        details.into_iter().for_each(|details| context.output.describe(details));
        for (stream, bytes) in [(OutputStream::Stdout, stdout), (OutputStream::Stderr, stderr)] {
            bytes.into_iter().for_each(|bytes| context.output.write(stream, &bytes));
        }
        if has_new_children {
            context.output.announce_children();
            *has_children = true;
        }
        if let Some(outcome) = outcome {
            return Ok(runner::ending_of(outcome, detail));
        }
    }
}
