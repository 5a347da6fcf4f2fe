//! Keeps what an attempt prints: in files that are made on first use, and the end of stderr in memory.

use std::{
    cell::RefCell,
    convert::Infallible,
    fs::File,
    io::{self, Write},
    os::unix::{fs::OpenOptionsExt, net::UnixStream},
    time::{Duration, Instant},
};

use howdah_proto::{archive::Details, model::OutputStream};
use nix::fcntl::{OFlag, PosixFadviseAdvice, posix_fadvise};
use prost::Message;

use super::runner::Progress;
use crate::{
    details,
    layout::{Key, Layout},
    pace::Pace,
    protocol::CHILDREN_MARK,
};

const MAX_TAIL_BYTES: usize = 4096;
/// An attempt that ends sooner, and has printed nothing, leaves no file.
const DETAILS_DELAY: Duration = Duration::from_millis(100);

pub(crate) struct Output<'a> {
    layout: &'a Layout,
    key: &'a Key,
    /// A runner sends everything to its launcher, and writes no file.
    launcher: Option<&'a UnixStream>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    stdout: Option<File>,
    stderr: Option<File>,
    signal: Option<File>,
    tail: Vec<u8>,
    /// Encoded, and in no file yet.
    details: Vec<u8>,
    files_details: bool,
    fault: Option<io::Error>,
    pace: Pace,
}

impl<'a> Output<'a> {
    pub fn new(layout: &'a Layout, key: &'a Key) -> Self {
        Self { layout, key, launcher: None, state: RefCell::default() }
    }

    pub fn relayed(layout: &'a Layout, key: &'a Key, launcher: &'a UnixStream) -> Self {
        Self { launcher: Some(launcher), ..Self::new(layout, key) }
    }

    /// Never fails: a log that cannot be written is no reason to stop the work.
    pub fn write(&self, stream: OutputStream, bytes: &[u8]) {
        let state = &mut *self.state.borrow_mut();
        let file = if stream == OutputStream::Stderr {
            state.tail.extend_from_slice(bytes);
            state.tail.drain(..state.tail.len().saturating_sub(2 * MAX_TAIL_BYTES));
            &mut state.stderr
        } else {
            &mut state.stdout
        };
        if let Some(launcher) = self.launcher {
            let [stdout, stderr] =
                [false, true].map(|it| (it == (stream == OutputStream::Stderr)).then(|| bytes.to_vec()));
            // If the launcher has died, the agent is about to kill this process.
            return drop(Progress { stdout, stderr, ..Progress::default() }.send(launcher));
        }
        if let Err(error) = append(file, || File::create(self.layout.output(self.key, stream)), bytes) {
            state.fault = Some(error);
        }
        if let (Some(pause), Some(file)) = (state.pace.pause_after(bytes.len(), Instant::now()), file) {
            // It starts the writing now. Left to pile up, that would later keep the disk busy for seconds.
            _ = posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
            std::thread::sleep(pause);
        }
        self.file_details(state);
        self.signal(state, "");
    }

    /// Keeps what the attempt has run.
    pub fn describe(&self, details: Details) {
        match self.launcher {
            Some(launcher) => drop(Progress { details: Some(details), ..Progress::default() }.send(launcher)),
            None => {
                let state = &mut *self.state.borrow_mut();
                state.details.extend(details.encode_to_vec());
                if state.files_details {
                    self.file_details(state);
                }
            }
        }
    }

    /// Lets others see what an attempt runs while it is still running.
    pub async fn file_details_soon(&self) -> Infallible {
        tokio::time::sleep(DETAILS_DELAY).await;
        self.file_details(&mut self.state.borrow_mut());
        std::future::pending().await
    }

    fn file_details(&self, state: &mut State) {
        state.files_details = true;
        details::add(self.layout, self.key, &std::mem::take(&mut state.details));
    }

    pub fn unfiled_details(&self) -> Vec<u8> {
        std::mem::take(&mut self.state.borrow_mut().details)
    }

    /// Tells the agent that the attempt has started another Hadoop job.
    pub fn announce_children(&self) {
        match self.launcher {
            Some(launcher) => drop(Progress { has_new_children: true, ..Progress::default() }.send(launcher)),
            None => self.signal(&mut self.state.borrow_mut(), CHILDREN_MARK),
        }
    }

    fn signal(&self, state: &mut State, mark: &str) {
        // Opened for reading too and without blocking, so that an absent or stalled agent never holds the action up.
        let (path, flags) = (self.layout.output_signal(), OFlag::O_NONBLOCK.bits());
        let open = || File::options().read(true).write(true).custom_flags(flags).open(path);
        let _ = append(&mut state.signal, open, format!("{}{mark}\n", self.key).as_bytes());
    }

    /// Adds a line of Howdah's own to stderr.
    pub fn note(&self, text: &str) {
        let in_mid_line = self.state.borrow().tail.last().is_some_and(|byte| *byte != b'\n');
        self.write(OutputStream::Stderr, format!("{}howdah: {text}\n", if in_mid_line { "\n" } else { "" }).as_bytes());
    }

    /// Notes on stderr that output was lost, if it was, and gives the cause.
    pub fn note_loss(&self) -> Option<io::Error> {
        let fault = self.state.borrow_mut().fault.take()?;
        self.note(&format!("the worker could not keep all of this action's output: {fault}"));
        Some(fault)
    }

    pub fn stderr_tail(&self) -> String {
        last_lines(&String::from_utf8_lossy(&self.state.borrow().tail)).to_owned()
    }
}

fn append(file: &mut Option<File>, open: impl FnOnce() -> io::Result<File>, bytes: &[u8]) -> io::Result<()> {
    match file {
        Some(file) => file.write_all(bytes),
        None => file.insert(open()?).write_all(bytes),
    }
}

/// The whole lines that fit in the limit, or else the end of the last one.
fn last_lines(text: &str) -> &str {
    if text.len() <= MAX_TAIL_BYTES {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - MAX_TAIL_BYTES)..];
    end.split_once('\n').map(|(_, lines)| lines).filter(|lines| !lines.is_empty()).unwrap_or(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_whole_lines_within_its_limit() {
        assert_eq!(last_lines(&format!("{}\nlast\n", "é".repeat(5000))), "last\n");
        assert_eq!(last_lines(&format!("{}\n", "é".repeat(5000))).len(), MAX_TAIL_BYTES - 1);
    }
}
