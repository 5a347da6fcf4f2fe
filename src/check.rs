//! `howdah check`: finds the faults of definitions and jobs without a server, and without running anything.

mod estate;
mod files;
mod jobs;
mod report;
mod summary;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crate::config::Site;
use crate::run::parse_definition;
use estate::Estate;
use report::Report;
pub use report::finding_json;

/// Find the mistakes in definitions and jobs, without running them
///
/// It follows each job's properties through bundles, coordinators, includes and sub-workflows, and asks no server that
/// a file names. The exit code is 1 if Oozie would refuse a file whatever the properties, and otherwise 0.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  howdah check my-app/workflow.xml
  howdah check hdfs://nameservice/apps -D env=prod
  howdah check apps/ --oozie-site /etc/oozie/conf/oozie-site.xml --json")]
pub struct Args {
    /// Definitions, properties, or folders to search for them, here or at a URI
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Set a property of every job, as the script that submits it would
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_definition)]
    define: Vec<(String, String)>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, site: &Site) -> anyhow::Result<ExitCode> {
    let report = check(&args.paths, &args.define, site);
    print(&if args.json { format!("{:#}\n", report.json()) } else { report.text() })?;
    Ok(if report.is_accepted() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(paths: &[PathBuf], definitions: &[(String, String)], site: &Site) -> Report {
    let (mut estate, mut report) = (Estate::new(site), Report::default());
    let found: Vec<_> = paths.iter().flat_map(|path| files::judge_all(path, &mut estate, &mut report)).collect();
    jobs::follow(&found, definitions, &mut estate, &mut report);
    report.finish(&estate);
    report
}

/// A reader that has left, such as `head`, is no fault.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
