//! `howdah drill`: breaks a throwaway cluster under load, and checks from the actions' own traces that no harm came.

mod audit;
mod faults;
mod ledger;
mod load;
mod network;
mod nodes;
mod report;
mod rig;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueEnum;
use howdah_proto::model::OutputStream::{Stderr, Stdout};

use crate::console::Console;
use crate::signals::Stop;
use faults::Drill;
use report::{Report, Round};

/// Break a throwaway cluster under load, and report whether any work was lost or done twice
///
/// Each drill starts three masters and two workers of its own on loopback, in a temporary folder (see TMPDIR).
/// It touches no other cluster. The exit code is 1 if any drill fails, and that drill's folder is kept.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah drill
  howdah drill kill-leader --rounds 20
  howdah drill rolling-upgrade --upgrade-from /usr/bin/howdah")]
pub struct Args {
    /// [default: all]
    #[arg(value_name = "DRILL")]
    drills: Vec<Drill>,
    /// How many times to run each
    #[arg(long, value_name = "N", default_value = "1")]
    rounds: NonZeroU32,
    /// The howdah that rolling-upgrade starts with [default: this one, held at cluster version 1]
    #[arg(long, value_name = "FILE")]
    upgrade_from: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let find = |path: PathBuf| path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
    let earlier_release = args.upgrade_from.map(find).transpose()?;
    let drills = if args.drills.is_empty() { Drill::value_variants().to_vec() } else { args.drills };
    let (console, mut stop, mut report) = (Console::default(), Stop::listen()?, Report::default());
    for (drill, number) in drills.iter().flat_map(|drill| (1..=args.rounds.get()).map(|number| (*drill, number))) {
        let folder = crate::dev::scratch_folder()?;
        let mut round = tokio::select! {
            round = rehearse(drill, folder.path(), earlier_release.as_deref()) => round,
            () = stop.requested() => anyhow::bail!("the drill was interrupted"),
        };
        if !round.problems.is_empty() {
            round.problems.push(format!("the nodes' logs and the ledger are kept in {}", folder.keep().display()));
        }
        console.line(Stderr, &format!("{drill} {number}/{}: {round}", args.rounds)).await;
        report.add(drill, round);
    }
    console.line(Stdout, &if args.json { format!("{:#}", report.as_json()) } else { report.as_text() }).await;
    console.check().map(|()| if report.has_passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn rehearse(drill: Drill, folder: &Path, earlier_release: Option<&Path>) -> Round {
    let mut round = Round::default();
    if let Err(error) = faults::rehearse(drill, folder, earlier_release, &mut round).await {
        round.problems.insert(0, format!("{error:#}"));
    }
    round
}
