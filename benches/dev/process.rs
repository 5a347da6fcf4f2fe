//! One process of the binary that is measured, and what `/proc` says that it uses.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{SIGTERM, kill};
use nix::unistd::Pid;

pub const MEBIBYTE: f64 = 1024.0 * 1024.0;
/// The unit of the times in `/proc`, whatever the kernel's own tick is.
const TICKS_PER_SECOND: f64 = 100.0;
const STOP_TIME: Duration = Duration::from_secs(60);
const STOP_LOOK_INTERVAL: Duration = Duration::from_millis(10);
const LAST_WORDS_LINES: usize = 20;

pub fn binary() -> PathBuf {
    std::env::var_os("BENCH_HOWDAH").unwrap_or(env!("CARGO_BIN_EXE_howdah").into()).into()
}

pub struct Process {
    child: Child,
    /// Its `--data`. Its log is beside that, with the extension `log`.
    pub data: PathBuf,
    is_killed: bool,
}

impl Drop for Process {
    /// A store that was not closed would be checked at the next start on the same folder.
    fn drop(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait() {
            if !self.is_killed {
                eprintln!(
                    "the process of {} ended by itself, with {status}:\n{}",
                    self.data.display(),
                    self.last_words()
                );
            }
            return;
        }
        let (_, asked) = (kill(Pid::from_raw(self.child.id().cast_signed()), SIGTERM), Instant::now());
        while matches!(self.child.try_wait(), Ok(None)) {
            if asked.elapsed() > STOP_TIME {
                eprintln!("the process of {} did not stop when asked, and is killed", self.data.display());
                return drop(self.kill());
            }
            std::thread::sleep(STOP_LOOK_INTERVAL);
        }
    }
}

impl Process {
    pub fn start(data: &Path, words: &[&str]) -> Result<Self> {
        let mut command = Command::new(binary());
        command.args(words).arg("--data").arg(data).stdout(Stdio::piped());
        let child = command.stderr(File::create(data.with_extension("log"))?).spawn();
        let child = child.with_context(|| format!("{} cannot be started", binary().display()))?;
        Ok(Self { child, data: data.to_owned(), is_killed: false })
    }

    /// The `HOST:PORT` that `howdah dev` prints once it serves.
    pub fn announced_address(&mut self) -> Result<String> {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
        let address = line.split_once("http://").and_then(|(_, url)| url.split('/').next());
        Ok(address.with_context(|| self.last_words())?.to_owned())
    }

    /// Without warning, as a crash would.
    pub fn kill(&mut self) -> Result<()> {
        self.is_killed = true;
        self.child.kill()?;
        self.child.wait()?;
        Ok(())
    }

    fn last_words(&self) -> String {
        let log = fs::read_to_string(self.data.with_extension("log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LAST_WORDS_LINES)..].join("\n")
    }

    fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.child.id()).into()
    }

    pub fn resident_mebibytes(&self) -> Result<f64> {
        mebibytes(&self.folder().join("status"), "VmRSS:")
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        mebibytes(&self.folder().join("status"), "VmHWM:")
    }

    /// Makes the peak start again from what is resident, and gives that.
    pub fn reset_peak(&self) -> Result<f64> {
        fs::write(self.folder().join("clear_refs"), "5")?;
        self.peak_mebibytes()
    }

    /// The proportional set size of the process and its descendants.
    pub fn shared_out_mebibytes(&self) -> Result<f64> {
        shared_out(&self.folder())
    }

    /// In all its threads, and without its children.
    pub fn core_seconds(&self) -> Result<f64> {
        let stat = fs::read_to_string(self.folder().join("stat"))?;
        let (_, fields) = stat.rsplit_once(')').context("no name in stat")?;
        let user_and_system = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
        Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(self.folder().join("fd"))?.count())
    }
}

fn mebibytes(file: &Path, label: &str) -> Result<f64> {
    let text = fs::read_to_string(file).with_context(|| format!("{} cannot be read", file.display()))?;
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    let line = line.with_context(|| format!("{} has no {label} so its process has ended", file.display()))?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

fn shared_out(process: &Path) -> Result<f64> {
    let mut sum = mebibytes(&process.join("smaps_rollup"), "Pss:")?;
    for thread in fs::read_dir(process.join("task"))? {
        // A thread or a child may end while this looks.
        let children = fs::read_to_string(thread?.path().join("children")).unwrap_or_default();
        sum += children.split_whitespace().filter_map(|id| shared_out(&Path::new("/proc").join(id)).ok()).sum::<f64>();
    }
    Ok(sum)
}
