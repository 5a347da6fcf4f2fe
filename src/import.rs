//! `howdah import`: moves live coordinators and bundles from an Oozie server to Howdah, and back.

mod cutover;
mod oozie;
mod reading;
mod rollback;
mod shadow;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use futures::{StreamExt, stream};
use howdah_client::{Client, Error, PageQuery};
use howdah_common::id::{JobId, JobKind};
use howdah_common::time::ProcessingZone;
use howdah_proto::api::Job;
use howdah_proto::model::OutputStream::Stdout;
use tokio::sync::OnceCell;

use self::oozie::Oozie;
use crate::config::Config;
use crate::console::Console;
use crate::table::printable;

/// So many jobs are moved at once. Each spends most of its time waiting for its running slots.
const MAX_JOBS_AT_ONCE: usize = 64;
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

/// Move live coordinators and bundles from Oozie to Howdah, or back
///
/// By default it only shows what it would do. A cutover or a rollback can be interrupted, and goes on when it is run
/// again. The exit code is 1 if a job could not be moved, or would differ.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  export OOZIE_URL=http://master1:11000/oozie
  howdah import --from http://oozie:11000/oozie
  howdah import --from http://oozie:11000/oozie --shadow --filter user=etl
  howdah import --from http://oozie:11000/oozie --cutover 0000007-240131120000123-oozie-oozi-C
  howdah import --from http://oozie:11000/oozie --rollback 0000007-240131120000123-oozie-oozi-C

It logs in to Oozie by Kerberos when that asks, or else with HOWDAH_FROM_USER and HOWDAH_FROM_PASSWORD.")]
pub struct Args {
    /// Oozie's URL
    #[arg(long, value_name = "URL")]
    from: String,
    /// The certificates to trust for that [default: the system's]
    #[arg(long, value_name = "FILE")]
    from_ca: Option<PathBuf>,
    /// Coordinators and bundles [default: all that are live and match --filter]
    #[arg(value_name = "JOB", conflicts_with = "filter")]
    ids: Vec<String>,
    /// Oozie's filter, such as 'user=etl;name=daily'. A bundle moves with all its coordinators
    #[arg(long, value_name = "FILTER")]
    filter: Option<String>,
    /// Let --cutover or --rollback take every live job
    #[arg(long, conflicts_with_all = ["ids", "filter"])]
    all: bool,
    /// Follow Oozie, launch nothing, and report each slot whose time, inputs or properties would differ
    #[arg(long, group = "mode")]
    shadow: bool,
    /// Stop Oozie from starting slots, wait for those that run, and go on in Howdah
    #[arg(long, group = "mode")]
    cutover: bool,
    /// Hand the jobs back to Oozie, which goes on where Howdah stops
    #[arg(long, group = "mode")]
    rollback: bool,
    /// End --shadow after so long [default: when it is interrupted]
    #[arg(long, value_name = "N", requires = "shadow")]
    minutes: Option<u32>,
    /// How many of each coordinator's newest slots --cutover keeps, beside all that have not ended
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    history: u32,
    #[command(flatten)]
    server: crate::login::Server,
}

/// Both servers, and the operator.
struct Mover {
    oozie: Oozie,
    howdah: Client,
    console: Console,
    history: u32,
    zone: OnceCell<Option<ProcessingZone>>,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let is_chosen = !args.ids.is_empty() || args.filter.as_ref().is_some_and(|it| !it.trim().is_empty()) || args.all;
    ensure!(is_chosen || !(args.cutover || args.rollback), "name the jobs to move, or give --filter or --all");
    let mut ids: Vec<_> = args.ids.iter().map(|id| id.trim().to_owned()).collect();
    for id in ids.iter().map(|id| JobId::from(id.as_str())) {
        ensure!(id.is_well_formed() && id.kind() != JobKind::Workflow, "{id} is not the id of a coordinator or bundle");
    }
    let (oozie, howdah) = (Oozie::new(&args.from, args.from_ca)?, args.server.reach(&config).await?);
    oozie.check_is_oozie().await?;
    let mover = Mover { oozie, howdah, console: Console::default(), history: args.history, zone: OnceCell::new() };
    if ids.is_empty() {
        ids = mover.oozie.live_jobs(args.filter.as_deref().unwrap_or_default()).await?;
    }
    let mover = &mover;
    let is_sound = if args.cutover || args.rollback {
        let (is_named, is_cutover) = (!args.ids.is_empty(), args.cutover);
        let moves = stream::iter(&ids).map(|id| async move {
            let moved = if is_cutover { mover.cut_over(id).await } else { mover.roll_back(id, is_named).await };
            if let Err(error) = &moved {
                mover.tell(id, &format!("NOT MOVED: {error:#}")).await;
            }
            moved.is_ok()
        });
        let moved: Vec<_> = moves.buffer_unordered(MAX_JOBS_AT_ONCE).collect().await;
        let failed = moved.iter().filter(|is_moved| !**is_moved).count();
        mover.console.line(Stdout, &format!("{} done, {failed} not moved", moved.len() - failed)).await;
        failed == 0
    } else if args.shadow {
        mover.shadow(&ids, args.minutes).await?
    } else {
        mover.preview(&ids).await?
    };
    mover.console.check().map(|()| if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Mover {
    async fn tell(&self, id: &str, news: &str) {
        for line in news.lines() {
            self.console.line(Stdout, &printable(&format!("{id} {line}"))).await;
        }
    }

    /// Says it once, and then pauses.
    async fn wait(&self, id: &str, news: String, said: &mut String) {
        if *said != news {
            self.tell(id, &news).await;
            *said = news;
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }

    /// Howdah's job of this id, without its slots.
    async fn own(&self, id: &str) -> Result<Option<Job>, Error> {
        match self.howdah.job_page(id, PageQuery { limit: Some(0), ..PageQuery::default() }).await {
            Err(Error::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }
}
