//! Carries calls to the file systems that only Hadoop's classes know, through JVMs that are kept for the next call.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek},
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use howdah_common::{configuration::Configuration, hadoop::Clusters};
use howdah_filesystems::{
    Uri,
    delegated::{Delegate, Fields, path_of},
    site_files::load_clusters,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
};

use super::helper;
use crate::{layout::Layout, tools};

const GREETING: &[u8] = b"howdah files 1\n";
const IDLE_LIMIT: Duration = Duration::from_secs(300);

/// One JVM for each file system, so that one which hangs holds up no other.
pub(crate) struct JavaFiles {
    layout: Layout,
    site: Configuration,
    pub clusters: Clusters,
    machines: Mutex<HashMap<Uri, Arc<tokio::sync::Mutex<Option<Machine>>>>>,
}

struct Machine {
    _process: Child,
    calls: ChildStdin,
    answers: BufReader<ChildStdout>,
    log: File,
    used: Instant,
}

impl JavaFiles {
    pub fn new(layout: Layout, site: &Configuration) -> howdah_filesystems::Result<Self> {
        Ok(Self { layout, site: site.clone(), clusters: load_clusters(site)?, machines: Mutex::default() })
    }

    pub fn is_available(&self) -> bool {
        tools::find(&self.site, "hadoop").is_some()
    }

    pub fn end_idle(&self) {
        let is_idle = |machine: &Option<Machine>| machine.as_ref().is_none_or(|it| it.used.elapsed() > IDLE_LIMIT);
        let mut machines = self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        machines.retain(|_, place| Arc::strong_count(place) > 1 || !place.try_lock().is_ok_and(|it| is_idle(&it)));
    }

    fn start(&self, root: &Uri) -> io::Result<Machine> {
        let folder = self.clusters.of(root.authority()).folder.as_deref().map(Path::new);
        let command = helper::command(&self.layout, &self.site, "howdah.Files", folder)?;
        let log = tempfile::tempfile()?;
        let mut command = command.ok_or(io::ErrorKind::NotFound)?;
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
        let (calls, answers) = process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Machine { _process: process, calls, answers: BufReader::new(answers), log, used: Instant::now() })
    }
}

impl Machine {
    async fn await_greeting(&mut self) -> io::Result<()> {
        let mut line = Vec::new();
        while line != GREETING {
            line.clear();
            if self.answers.read_until(b'\n', &mut line).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    async fn exchange(&mut self, call: &[Bytes], is_first: bool) -> io::Result<Fields> {
        if is_first {
            self.await_greeting().await?;
        }
        let mut message = (call.len() as u32).to_be_bytes().to_vec();
        for field in call {
            message.extend((field.len() as u32).to_be_bytes());
            message.extend(field);
        }
        self.calls.write_all(&message).await?;
        let mut answer = Vec::new();
        for _ in 0..self.answers.read_u32().await? {
            let mut field = vec![0; self.answers.read_u32().await? as usize];
            self.answers.read_exact(&mut field).await?;
            answer.push(field.into());
        }
        self.used = Instant::now();
        Ok(answer)
    }

    fn last_words(&mut self) -> String {
        let mut log = Vec::new();
        let _ = self.log.rewind().and_then(|()| self.log.read_to_end(&mut log));
        helper::last_words(&log)
    }
}

#[async_trait]
impl Delegate for JavaFiles {
    async fn call(&self, call: Fields) -> Result<Fields, String> {
        let root = path_of(&call).ok_or("the call names no path")?.with_path("/");
        if !self.is_available() {
            let cause = format!("{root} needs Hadoop's own classes, and `hadoop` is not on this worker");
            return Ok(vec!["UnsupportedFileSystemException".into(), cause.into()]);
        }
        let machines = || self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        let place = Arc::clone(machines().entry(root.clone()).or_default());
        let mut place = place.lock().await;
        // It is out of its place during the call. A call that is given up thus ends it, and no later one gets its answer.
        let (mut machine, is_new) = match place.take() {
            Some(machine) => (machine, false),
            None => (self.start(&root).map_err(|error| format!("the Java helper did not start: {error}"))?, true),
        };
        let answer = machine.exchange(&call, is_new).await;
        let answer = answer.map_err(|_| format!("the Java helper has ended: {}", machine.last_words()))?;
        *place = Some(machine);
        Ok(answer)
    }
}
