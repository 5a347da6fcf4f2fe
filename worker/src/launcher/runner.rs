//! The process in which a launcher has one attempt run as the job's user.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    pin::pin,
    sync::Arc,
    time::Duration,
};

use howdah_common::configuration::Configuration;
use howdah_filesystems::FileSystems;
use howdah_proto::{
    archive::Details,
    model::Property,
    worker::{Assignment, Outcome, outcome::Ending},
};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::{
        prctl,
        stat::{Mode, umask},
    },
};
use prost::Message;
use tokio::signal::unix::{SignalKind, signal};

use super::{KILL_GRACE, account::Account, output::Output};
use crate::{
    actions::{self, Context, Success},
    failure::Failure,
    frame,
    hadoop::files::JavaFiles,
    layout::{Key, Layout},
    processes::Processes,
};

/// Follows the data folder on a launcher's command line, and makes the process a runner.
pub(super) const ARGUMENT: &str = "runner";
/// For the last output of a program that has ended already.
const DRAIN_TIME: Duration = Duration::from_millis(100);

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct Errand {
    #[prost(message, repeated, tag = "1")]
    pub site: Vec<Property>,
    #[prost(message, optional, tag = "2")]
    pub assignment: Option<Assignment>,
    /// Unset for the worker's own.
    #[prost(message, optional, tag = "3")]
    pub account: Option<Account>,
    #[prost(bool, tag = "4")]
    pub has_tokens: bool,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct Progress {
    #[prost(bytes, optional, tag = "1")]
    pub stdout: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "2")]
    pub stderr: Option<Vec<u8>>,
    #[prost(bool, tag = "3")]
    pub has_new_children: bool,
    /// In the last message.
    #[prost(message, optional, tag = "4")]
    pub outcome: Option<Outcome>,
    #[prost(string, optional, tag = "5")]
    pub detail: Option<String>,
    /// Of a program that it has started.
    #[prost(message, optional, tag = "6")]
    pub details: Option<Details>,
}

impl Progress {
    pub fn send(&self, mut launcher: &UnixStream) -> io::Result<()> {
        launcher.write_all(&frame::encode(self))
    }
}

pub(super) fn ending_of(outcome: Outcome, detail: Option<String>) -> Result<Success, Failure> {
    let (ending, Outcome { captured_output, counters, stats, error_code, error_message, .. }) =
        (outcome.ending(), outcome);
    match ending {
        Ending::Succeeded => Ok(Success { captured_output, counters, stats }),
        ending => Err(Failure { ending, code: error_code, message: error_message, detail }),
    }
}

pub(super) async fn serve(layout: Layout) -> io::Result<()> {
    let mut stop = signal(SignalKind::terminate())?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let mut socket = tokio::net::UnixStream::from_std(socket)?;
    let Errand { site, assignment, account, has_tokens } = frame::read(&mut socket).await?;
    let (launcher, assignment) = (socket.into_std()?, assignment.unwrap_or_default());
    launcher.set_nonblocking(false)?;
    let (site, key): (Configuration, _) =
        (site.into_iter().map(|it| (it.name, it.value)).collect(), Key::of(&assignment.attempt_id));
    let (output, work_folder) = (Output::relayed(&layout, &key, &launcher), layout.work_folder(&key));

    let action = async {
        give_up_rights(account.as_ref()).map_err(|error| Failure::local("become the job's user", &error))?;
        let java = JavaFiles::new(layout.clone(), &site).map_err(Failure::fetching)?;
        let file_systems = &FileSystems::load(&site, Arc::new(java)).map_err(Failure::fetching)?;
        let (assignment, site, layout, work_folder, output) = (&assignment, &site, &layout, &work_folder, &output);
        let own_uid = account.as_ref().map(|account| account.uid);
        let spare = None;
        actions::run(&Context {
            assignment,
            site,
            file_systems,
            layout,
            work_folder,
            spare,
            output,
            own_uid,
            has_tokens,
        })
        .await
    };
    let mut action = pin!(action);
    let ending = tokio::select! {
        biased;
        _ = stop.recv() => {
            // The launcher has asked them all to end. What they print while they clean up is still passed on.
            let are_any = Processes { work_folder: work_folder.clone(), session: None }.exist();
            let _ = tokio::time::timeout(if are_any { KILL_GRACE } else { DRAIN_TIME }, &mut action).await;
            Err(Failure::killed())
        }
        ending = &mut action => ending,
    };
    let (outcome, detail) = match ending {
        Ok(success) => (success.into(), None),
        Err(mut failure) => {
            let detail = failure.detail.take();
            (failure.into(), detail)
        }
    };
    Progress { outcome: Some(outcome), detail, ..Progress::default() }.send(&launcher)
}

fn give_up_rights(account: Option<&Account>) -> io::Result<()> {
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    // Whoever started the worker may have left descriptors open.
    let numbers = fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for number in numbers.filter(|number: &i32| *number > 2) {
        // SAFETY: the descriptor is open while the listing is, since no other thread runs yet.
        fcntl(unsafe { BorrowedFd::borrow_raw(number) }, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    if let Some(account) = account {
        account.assume()?;
        umask(Mode::from_bits_truncate(0o022));
    }
    prctl::set_name(c"howdah-runner")?;
    // Its memory holds the site's passwords, which the same user's processes could otherwise read.
    Ok(prctl::set_dumpable(false)?)
}
