//! `howdah run`: one job from start to end, on a master and a worker that live only as long as it does.

mod application;
mod report;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use howdah_client::{Client, Error, Mode, Property};
use howdah_common::settings::names::{IGNORES_LABELS, WORKER_MEMORY_MB};
use howdah_proto::model::JobStatus;
use howdah_proto::model::OutputStream::{Stderr, Stdout};

use crate::EXIT_REFUSED;
use crate::config::Config;
use crate::console::Console;
use crate::dev::{Pair, scratch_folder};
use crate::follow::{Follower, Layout};
use crate::plan::Jobs;
use crate::signals::Stop;
use crate::worker::Slots;
pub use application::{
    Application, BUNDLE, COORDINATOR, KINDS, Kind, WORKFLOW, as_oozies_client_sends, os_user, parse_definition,
};

/// Only a name: nothing listens on it.
const IN_PROCESS: &str = "in-process:0";
const SUSPENDED: &str = "howdah: only a server, such as `howdah dev`, can resume a job; press Ctrl-C to kill it";
const KILLING: &str = "howdah: killing the job; press Ctrl-C again to leave at once";

/// Run a workflow, coordinator or bundle here, and watch it to its end
///
/// It needs no server and opens no port. Ctrl-C kills the job.
/// The exit code is 0 if the job succeeds, 1 if it ends in another way, and 2 if it is refused.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah run my-app                   Uses the folder's job.properties or job.xml, if it has one
  howdah run my-app/job.properties -D day=2024-01-31
  howdah run my-app/coordinator.xml -D start=2024-01-01T00:00Z -D end=2024-01-08T00:00Z
  howdah run my-app --json | jq -r .status")]
pub struct Args {
    /// A job.properties, a job.xml, a definition, or an application's folder
    path: PathBuf,
    /// Set a property, over what the file says
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_definition)]
    define: Vec<(String, String)>,
    /// Print the result as one JSON object on stdout, and everything else on stderr
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    slots: Slots,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let mut session = Session { console: Console::default(), json: args.json, slot_totals: Arc::default() };
    // No other worker will come, so no action may wait for one: neither for labels or memory, nor for a missing tool.
    let unplaced = [(IGNORES_LABELS, "true"), (WORKER_MEMORY_MB, "0")];
    let mut site = config.site_with(unplaced.map(|(name, value)| (name, Some(value.to_owned()))))?;
    site.properties.set(howdah_worker::TAKES_EVERY_TYPE, "true");
    // Both folders are removed at the end, so a copy of the output would outlive nothing.
    site.properties.set(howdah_worker::ARCHIVES_OUTPUT, "false");
    let application = match Application::load(&args.path, &args.define) {
        Ok(application) => application,
        Err(problems) => return session.refuse(problems.code().as_str(), &problems.to_string()).await,
    };
    session.slot_totals = Arc::new(Jobs::read(&application, &site.settings).slot_totals());
    session.warn(&Vec::from_iter(application.warning.map(|warning| warning.to_string()))).await;
    let properties = application.properties.iter().map(|(name, value)| Property::new(name, value)).collect();
    let mut stop = Stop::listen()?;
    let scratch = scratch_folder()?;
    let pair = Pair::start(scratch.path(), IN_PROCESS, args.slots.or_configured(&config), site).await?;
    let ending = tokio::select! {
        ending = session.run(Client::over(pair.master.channel()), properties, &mut stop) => ending,
        cause = pair.master.stopped() => Err(anyhow::anyhow!(cause)),
    };
    pair.worker.shutdown().await;
    pair.master.shutdown().await;
    ending
}

struct Session {
    console: Console,
    json: bool,
    slot_totals: Arc<HashMap<String, u64>>,
}

impl Session {
    async fn run(&self, client: Client, properties: Vec<Property>, stop: &mut Stop) -> anyhow::Result<ExitCode> {
        let submitted = match client.submit(properties, Mode::Start).await {
            Ok(submitted) => submitted,
            Err(ref error @ (Error::Invalid(ref refusal) | Error::NotFound(ref refusal))) => {
                return self.refuse(&refusal.code, &error.to_string()).await;
            }
            Err(error) => bail!(error),
        };
        self.warn(&submitted.warnings).await;
        let id = submitted.job_id;
        if !self.watch(&client, &id, stop).await? {
            return Ok(ExitCode::FAILURE);
        }
        let slots = if self.json { report::SlotChoice::Latest } else { report::SlotChoice::Failed };
        let tree = report::Tree::fetch(&client, &id, slots).await?;
        match self.json {
            true => self.console.line(Stdout, &tree.json().to_string()).await,
            false if tree.status() == JobStatus::Succeeded => self.console.line(Stdout, &tree.summary()).await,
            false => self.console.line(Stderr, &tree.summary()).await,
        }
        self.console.check()?;
        Ok(if tree.status() == JobStatus::Succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Shows the job to its end, and kills it at a signal. Returns false if a second signal cut that short.
    async fn watch(&self, client: &Client, id: &str, stop: &mut Stop) -> Result<bool, Error> {
        let layout = if self.json { Layout::TimelineOnStderr } else { Layout::Timeline };
        let follower = Follower {
            client: client.clone(),
            console: self.console.clone(),
            layout,
            follow: true,
            advice_on_suspension: Some(SUSPENDED),
            slot_totals: self.slot_totals.clone(),
        };
        let interrupted = async {
            stop.requested().await;
            client.kill(id).await?;
            // In a task of its own, so that a reader who has stalled cannot make us deaf to the second signal.
            let console = self.console.clone();
            tokio::spawn(async move { console.line(Stderr, KILLING).await });
            stop.requested_again().await;
            Ok(false)
        };
        tokio::select! {
            shown = follower.job(id) => shown.map(|()| true),
            gave_up = interrupted => gave_up,
        }
    }

    async fn warn(&self, warnings: &[String]) {
        for warning in warnings {
            self.console.line(Stderr, warning).await;
        }
    }

    async fn refuse(&self, code: &str, problems: &str) -> anyhow::Result<ExitCode> {
        self.console.line(Stderr, problems).await;
        if self.json {
            self.console.line(Stdout, &report::refusal_json(code, problems).to_string()).await;
        }
        Ok(ExitCode::from(EXIT_REFUSED))
    }
}
