//! The launcher: a detached process that runs attempts for an agent, one at a time, and outlives that agent.
//!
//! It is reused, so that a step does not pay for its start. When its agent goes, it finishes the attempt in hand,
//! records the outcome in its locked file and exits. Where an action must not have the worker's rights, the launcher
//! leaves it to a runner, and supervises that.

pub(crate) mod account;
pub(crate) mod limits;
pub(crate) mod output;
mod runner;
pub(crate) mod spare;
pub(crate) mod supervision;

use std::{
    fs::File,
    io,
    os::{fd::AsFd, unix::fs::FileExt},
    pin::pin,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use howdah_common::configuration::Configuration;
use howdah_filesystems::{
    FileSystems,
    disk::{self, Room},
};
use howdah_proto::worker::{Assignment, Outcome, outcome::Ending};
use nix::{
    fcntl::{FallocateFlags, fallocate},
    unistd::{Pid, setsid},
};
use tokio::{
    io::{AsyncWriteExt, BufReader},
    net::UnixStream,
    signal::unix::{Signal, SignalKind, signal},
};

use self::{limits::Limits, output::Output, spare::Spare};
use crate::{
    actions::{self, Context},
    details,
    failure::Failure,
    frame,
    hadoop::files::JavaFiles,
    layout::{Key, Layout},
    processes::Processes,
    program::children,
    protocol::{Answer, KILL_ATTEMPT, RECORD_VERSION, Ready, Record, Setup, VERSION},
};

/// The first argument that makes the `howdah` executable a launcher.
pub const COMMAND: &str = "__launcher";

/// How long a killed action has between SIGTERM and SIGKILL.
const KILL_GRACE: Duration = Duration::from_secs(3);
/// A write can fail for lack of space while this much still shows as free.
const FULL_DISK_BYTES: u64 = 1 << 20;
/// Set aside for the record, and enough for the default limit on captured output. The action itself may fill the
/// disk, and its work folder goes only once its outcome is known.
const RECORD_BYTES: i64 = 128 << 10;
const FULL_DISK_PAUSE: Duration = Duration::from_millis(500);

/// Runs this process as a launcher. Call it before anything else, and outside any async runtime.
pub fn main() -> ExitCode {
    let served = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let served = match std::env::args_os().nth(3).is_some_and(|role| role == runner::ARGUMENT) {
            true => layout().and_then(|layout| runtime.block_on(runner::serve(layout))),
            false => runtime.block_on(serve()),
        };
        // A thread may be stuck in a hung file system, and the lock is held until the process ends.
        runtime.shutdown_background();
        served
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("howdah {COMMAND} is started by a worker, not by hand: {error}");
            ExitCode::FAILURE
        }
    }
}

fn layout() -> io::Result<Layout> {
    std::env::args_os()
        .nth(2)
        .map(|data| Layout(data.into()))
        .ok_or_else(|| io::Error::other("no data folder was given"))
}

async fn serve() -> io::Result<()> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    socket.set_nonblocking(true)?;
    let mut agent = BufReader::new(UnixStream::from_std(socket)?);
    let launcher = Launcher::new(frame::read(&mut agent).await?);
    let ready = Ready { version: VERSION, refusal: launcher.as_ref().err().map(ToString::to_string) };
    agent.write_all(&frame::encode(&ready)).await?;
    let mut launcher = launcher?;

    let mut record = Record { version: RECORD_VERSION, ..Record::default() };
    while let Ok(assignment) = frame::read::<Assignment>(&mut agent).await {
        let answer = launcher.run(&assignment).await;
        let (frame, key) = (frame::encode(&answer), Key::of(&assignment.attempt_id));
        // After any other outcome the agent reads in the folder what it has to kill, or to report.
        let is_done_with = answer.outcome.ending() == Ending::Succeeded && answer.outcome.child_ids.is_empty();
        let litter = is_done_with.then(|| launcher.spare.take_back(&launcher.layout.work_folder(&key))).flatten();
        (record.attempt_id, record.outcome) = (assignment.attempt_id, Some(answer.outcome));
        // A full disk must not keep the outcome from an agent that is listening.
        let _ = launcher.file.write_all_at(&frame::encode(&record), 0);
        if agent.write_all(&frame).await.is_err() {
            details::add(&launcher.layout, &key, &answer.details);
            break;
        }
        litter.into_iter().for_each(|litter| launcher.spare.clear(litter));
    }
    launcher.spare.discard();
    record.retired = true;
    loop {
        match launcher.leave(&record) {
            // To exit without a record would turn an action that has succeeded into one that is lost.
            Err(error) if disk::is_full(&error) => tokio::time::sleep(FULL_DISK_PAUSE).await,
            left => return left,
        }
    }
}

struct Launcher {
    layout: Layout,
    file: File,
    site: Configuration,
    file_systems: FileSystems,
    limits: Limits,
    spare: Spare,
    kill: Signal,
}

impl Launcher {
    fn new(setup: Setup) -> io::Result<Self> {
        if setup.version != VERSION {
            return Err(io::Error::other("the executable was replaced by another version; restart the worker"));
        }
        let layout = layout()?;
        // Leaves the agent's terminal and process group, so that what stops the agent does not stop an action.
        setsid()?;
        // Started through `/proc/self/exe`, it would show in `top` as "exe".
        nix::sys::prctl::set_name(c"howdah-launcher")?;
        let kill = signal(SignalKind::from_raw(KILL_ATTEMPT as i32))?;
        let file = File::create_new(layout.launcher(&setup.name))?;
        file.lock()?;
        // Without it, the launcher waits for room at its end.
        let _ = fallocate(&file, FallocateFlags::empty(), 0, RECORD_BYTES);
        let site = setup.site.into_iter().map(|property| (property.name, property.value)).collect();
        let java = JavaFiles::new(layout.clone(), &site).map_err(io::Error::other)?;
        let file_systems = FileSystems::load(&site, Arc::new(java)).map_err(io::Error::other)?;
        let limits = Limits::read(&site).map_err(|failure| io::Error::other(failure.message))?;
        let spare = Spare::new(Layout::spare_folder(&layout.launcher(&setup.name)));
        Ok(Self { layout, file, site, file_systems, limits, spare, kill })
    }

    fn leave(&self, record: &Record) -> io::Result<()> {
        self.file.write_all_at(&frame::encode(record), 0)?;
        self.file.sync_all()?;
        File::open(self.layout.launchers())?.sync_all()
    }

    fn disk_is_full(&self) -> bool {
        Room::around(self.layout.root()).is_ok_and(|room| room.disk_bytes > 0 && room.free_bytes < FULL_DISK_BYTES)
    }

    async fn run(&mut self, assignment: &Assignment) -> Answer {
        let key = Key::of(&assignment.attempt_id);
        let output = Output::new(&self.layout, &key);
        let work_folder = self.layout.work_folder(&key);
        let context = Context {
            assignment,
            site: &self.site,
            file_systems: &self.file_systems,
            layout: &self.layout,
            work_folder: &work_folder,
            spare: Some(&self.spare),
            output: &output,
            own_uid: None,
            has_tokens: false,
        };
        let processes = Processes { work_folder: work_folder.clone(), session: Some(Pid::this()) };
        let mut action = pin!(async {
            match supervision::is_needed(context.site) {
                true => supervision::run(&context, &processes).await,
                false => actions::run(&context).await,
            }
        });
        let (result, is_cut_short) = tokio::select! {
            biased;
            _ = self.kill.recv() => (Err(Failure::killed()), true),
            result = &mut action => (result, false),
            failure = self.limits.exceeded(&processes) => (Err(failure), true),
            never = output.file_details_soon() => match never {},
        };
        if is_cut_short {
            if processes.terminate() {
                // The action is still driven, so that what it prints while it cleans up is kept.
                let _ = tokio::time::timeout(KILL_GRACE, &mut action).await;
            }
            processes.kill();
        }
        let was_full = output.note_loss().is_some_and(|fault| disk::is_full(&fault));
        let outcome = match result {
            Ok(success) => success.into(),
            Err(mut failure) => {
                // A program's own account of a full disk is seldom more than its exit code.
                if failure.ending != Ending::Killed && (was_full || self.disk_is_full()) {
                    failure.message += &format!("; the worker's disk is full ({})", self.layout.root().display());
                }
                failure.detail.iter().for_each(|detail| output.note(detail));
                Outcome { stderr_tail: output.stderr_tail(), ..failure.into() }
            }
        };
        let child_ids = children::ids(&work_folder);
        details::add_children(&self.layout, &key, &child_ids);
        Answer { outcome: Outcome { child_ids, ..outcome }, details: output.unfiled_details() }
    }
}
