//! A real `howdah dev`, and the coordinators that benchmarks give it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use howdah_client::{Client, Mode, Property};
use howdah_proto::model::{SlotStatus, event::What};
use nix::sys::signal::{SIGTERM, kill};
use nix::unistd::Pid;

pub const ANY_PORT: &str = "127.0.0.1:0";

pub struct Server {
    pub process: Child,
    pub client: Client,
    /// It has the definitions, the server's log, and its `data/`.
    pub folder: PathBuf,
}

impl Drop for Server {
    /// A store that was not closed would be checked at the next start on the same folder.
    fn drop(&mut self) {
        _ = kill(Pid::from_raw(self.process.id().cast_signed()), SIGTERM).map(|()| self.process.wait());
    }
}

impl Server {
    /// Gives its `HOST:PORT` too.
    pub fn start(folder: &Path, listen: &str) -> Result<(Self, String)> {
        let (mut command, log) = (Command::new(env!("CARGO_BIN_EXE_howdah")), folder.join("dev.log"));
        command.args(["dev", "--listen", listen, "--data"]).arg(folder.join("data"));
        let mut process = command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log)?).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.take().context("no stdout")?).read_line(&mut line)?;
        let address = line.split_once("http://").and_then(|(_, url)| url.split('/').next());
        let address = address.with_context(|| std::fs::read_to_string(log).unwrap_or_default())?;
        let client = Client::connect([address])?.with_user("bench");
        Ok((Self { client, process, folder: folder.to_owned() }, address.to_owned()))
    }

    pub fn write(&self, name: &str, xml: &str) -> Result<String> {
        let path = self.folder.join(format!("{name}.xml"));
        std::fs::write(&path, xml)?;
        Ok(path.display().to_string())
    }

    pub async fn submit(&self, kind: &str, name: &str, xml: &str) -> Result<String> {
        let path = Property::new(format!("oozie.{kind}.application.path"), self.write(name, xml)?);
        let folder = Property::new("folder", self.folder.display().to_string());
        Ok(self.client.submit(vec![path, folder], Mode::Start).await?.job_id)
    }

    /// Waits for the job's end, or for one of its slots to start.
    pub async fn follow(&self, job: &str, until_a_slot_runs: bool) -> Result<()> {
        let mut events = std::pin::pin!(self.client.events(job, 0, true));
        while let Some(event) = events.try_next().await? {
            if until_a_slot_runs && matches!(event.what, Some(What::Slot(slot)) if slot.status() == SlotStatus::Running)
            {
                break;
            }
        }
        Ok(())
    }
}

/// The workflow gets its slot's time as `time`. `sla` may be empty.
pub fn coordinator(name: &str, calendar: &str, head: &str, workflow: &str, sla: &str) -> String {
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='{name}' {calendar} timezone='UTC'>{head}\
         <action><workflow><app-path>{workflow}</app-path><configuration><property><name>time</name>\
         <value>${{coord:nominalTime()}}</value></property></configuration></workflow>{sla}</action></coordinator-app>"
    )
}
