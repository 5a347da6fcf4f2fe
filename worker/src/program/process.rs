//! Starts a program in a process group of its own, and follows it to its end.

use std::{
    cell::RefCell,
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    pin::pin,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use howdah_proto::model::OutputStream;
use nix::{
    errno::Errno,
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
    sync::Notify,
    time::timeout,
};

use super::{Program, watch::Watch};
use crate::{failure::Failure, tools::is_executable};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How long children that still hold its output, such as a `tee`, may outlast the program.
const LINGER_LIMIT: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

/// All the variables that are set for a program. The last of a name wins.
pub(super) fn environment(
    folder: &Path,
    program: &Program,
    inherited: &[(String, OsString)],
) -> Vec<(String, OsString)> {
    let (pwd, path) = (("PWD".to_owned(), folder.into()), ("PATH".to_owned(), search_path(inherited)));
    [&[pwd], inherited, &[path], &program.variables].concat()
}

fn search_path(inherited: &[(String, OsString)]) -> OsString {
    let mut path = OsString::from(".:");
    path.push(last_path(inherited).map(OsStr::to_owned).or(env::var_os("PATH")).unwrap_or(DEFAULT_PATH.into()));
    path
}

pub(super) fn spawn(folder: &Path, program: &Program, inherited: &[(String, OsString)]) -> Result<Child, Failure> {
    let path = search_path(inherited);
    let start = |executable: &Path, script: Option<&Path>| {
        let mut command = Command::new(executable);
        command.args(script).args(&program.arguments).current_dir(folder);
        command.envs(environment(folder, program, inherited));
        command.stdin(if program.is_tethered { Stdio::piped() } else { Stdio::null() });
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    let search = env::split_paths(&path).chain(last_path(&program.variables).into_iter().flat_map(env::split_paths));
    let spawned = find(folder, search, &program.name).and_then(|executable| match start(&executable, None) {
        // Java gives a file without a `#!` line to the shell.
        Err(error) if error.raw_os_error() == Some(Errno::ENOEXEC as i32) => {
            start("/bin/sh".as_ref(), Some(&executable))
        }
        spawned => spawned,
    });
    spawned.map_err(|error| cannot_run(folder, &program.name.to_string_lossy(), &error))
}

fn last_path(variables: &[(String, OsString)]) -> Option<&OsStr> {
    variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.as_os_str())
}

fn find(folder: &Path, search: impl Iterator<Item = PathBuf>, name: &Path) -> io::Result<PathBuf> {
    search.map(|entry| entry.join(name)).find(|file| is_executable(&folder.join(file))).ok_or(Errno::ENOENT.into())
}

fn cannot_run(folder: &Path, name: &str, error: &io::Error) -> Failure {
    let cause = match error.raw_os_error() {
        Some(number) => format!("error={number}, {}", Errno::from_raw(number).desc()),
        None => error.to_string(),
    };
    let failure =
        Failure::thrown(format_args!("Cannot run program \"{name}\" (in directory \"{}\"): {cause}", folder.display()));
    match script_flaw(folder, name) {
        // The message is all that some clients show, and the system's own words point the wrong way.
        Some(flaw) => Failure::thrown(format_args!("{}; {flaw}", failure.message)),
        None if error.kind() != io::ErrorKind::NotFound => failure,
        None if folder.join(name).is_file() => {
            failure.with_detail(format_args!("the interpreter in the #! line of {name} is not on this worker"))
        }
        None => failure.with_detail(format_args!("{name} is not on the worker's PATH; ship it with <file> or in lib/")),
    }
}

/// What an editor did to a shipped script that can keep it from running.
pub(super) fn script_flaw(folder: &Path, name: &str) -> Option<String> {
    let script = Some(folder.join(name)).filter(|script| script.is_file())?;
    let mut start = Vec::new();
    File::open(script).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let first_line = start.split(|byte| *byte == b'\n').next()?;
    let flaw = match (first_line.starts_with("\u{feff}".as_bytes()), first_line.ends_with(b"\r")) {
        (true, true) => "a byte order mark and Windows line endings (CRLF)",
        (true, false) => "a byte order mark",
        (false, true) => "Windows line endings (CRLF)",
        (false, false) => return None,
    };
    Some(format!("{name} has {flaw}, which dos2unix removes"))
}

/// Copies its output until it exits, and then ends what is left of its process group, as YARN does.
pub(super) async fn follow(mut child: Child, watch: &mut Watch<'_>) -> io::Result<ExitStatus> {
    let group = child.id().map(|id| Pid::from_raw(id as i32));
    let (tether, watch, ended_remotely) = (child.stdin.take(), RefCell::new(watch), Notify::new());
    let take = |stream, bytes: &[u8]| {
        let watch = &mut *watch.borrow_mut();
        watch.take(stream, bytes);
        if tether.is_some() && watch.found.remote_status.is_some() {
            ended_remotely.notify_one();
        }
    };
    let stdout = drain(child.stdout.take(), |bytes| take(OutputStream::Stdout, bytes));
    let stderr = drain(child.stderr.take(), |bytes| take(OutputStream::Stderr, bytes));
    let mut drained = pin!(async { tokio::join!(stdout, stderr) });
    let status = tokio::select! {
        _ = &mut drained => child.wait().await,
        status = child.wait() => {
            let _ = timeout(LINGER_LIMIT, drained).await;
            status
        }
        // `ssh` would wait for whatever the command left running in the background.
        () = ended_remotely.notified() => {
            let _ = timeout(LINGER_LIMIT, drained).await;
            let _ = child.start_kill();
            child.wait().await
        }
    };
    if let Some(group) = group {
        // Usually nobody is left in it.
        let _ = killpg(group, Signal::SIGKILL);
    }
    status
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut keep: impl FnMut(&[u8])) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = Vec::with_capacity(READ_BYTES);
    while pipe.read_buf(&mut buffer).await.is_ok_and(|count| count > 0) {
        keep(&buffer);
        buffer.clear();
    }
}
