//! How fast the console's views are on a large site: `cargo bench --bench console [-- WORKFLOWS SLOTS LOG_MIB]`.
//!
//! After `tests/browser/install`, each view is also timed in Chromium.
//! `BENCH_DATA=DIR` keeps the jobs in that folder, and a later run measures them again without filling it.
//! `BENCH_SERVE=HOST:PORT` serves there, and goes on doing so until it is interrupted.

mod dev;
mod history;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use reqwest::StatusCode;

use dev::{ANY_PORT, Server};
use history::{History, LAST_WORDS, Sizes};

const WORKFLOWS: u64 = 100_000;
const SLOTS: u64 = 10_000;
const LOG_MEBIBYTES: u64 = 1024;
/// The first counts too, though it meets a server that has just started.
const RUNS: usize = 9;

/// Each view's label and query.
fn views(history: &History) -> Vec<(String, String)> {
    let History { sizes, coordinator, bundle, waiting, failed, wide, loud } = history;
    let views = [
        ("Now", String::new()),
        ("Workflows", "view=workflows".into()),
        ("Workflows, by name and status", "view=workflows&find=billing&status=KILLED".into()),
        ("Workflows, by a name that none has", "view=workflows&find=nowhere".into()),
        ("Workflows, the last page", format!("view=workflows&skip={}", sizes.workflows)),
        ("A search of all jobs", "view=search&find=report".into()),
        ("Coordinators", "view=coordinators".into()),
        ("Bundles", "view=bundles".into()),
        ("SLAs", "view=slas".into()),
        ("The cluster", "view=cluster".into()),
        ("The large coordinator", format!("job={coordinator}")),
        ("Its middle slots", format!("job={coordinator}&until={}", sizes.slots / 2)),
        ("Its failed slots", format!("job={coordinator}&status=KILLED")),
        ("The preview of a rerun of 500", format!("job={coordinator}&ask=rerun&slots=1-{}", sizes.slots.min(500))),
        ("Its log", format!("job={coordinator}&tab=log")),
        ("One of its slots", format!("job={coordinator}@{}", sizes.slots / 2)),
        ("A coordinator that waits", format!("job={waiting}")),
        ("A slot that waits", format!("job={waiting}@50")),
        ("A bundle", format!("job={bundle}")),
        ("A failed workflow", format!("job={failed}")),
        ("The 500-node workflow", format!("job={wide}")),
        ("The same, with its error edges", format!("job={wide}&errors=1")),
        ("The command of one of its nodes", format!("job={wide}&node=table-35-2&stream=command")),
        ("The output of that node", format!("job={wide}&node=table-35-2")),
        ("Its timeline", format!("job={wide}&tab=timeline")),
        ("Its definition", format!("job={wide}&tab=definition")),
        ("Its properties", format!("job={wide}&tab=properties")),
        ("Its log", format!("job={wide}&tab=log")),
    ];
    let of_log = |(job, place): (&String, &str)| {
        let query = format!("job={job}&node=s0&stream=stdout");
        [
            (format!("The large log {place}: its end"), query.clone()),
            ("Its middle".to_owned(), format!("{query}&at={}", sizes.log_bytes / 2)),
            ("A search that every line matches".to_owned(), format!("{query}&find=rows")),
            ("A search that only its last line matches".to_owned(), format!("{query}&find={LAST_WORDS}")),
        ]
    };
    let logs = loud.iter().zip(["on its worker", "in the archive"]).flat_map(of_log);
    views.into_iter().map(|(label, query)| (label.to_owned(), query)).chain(logs).collect()
}

/// Fills the folder, unless an earlier run has.
async fn history_in(folder: &Path) -> Result<History> {
    let index = folder.join("history.json");
    if index.exists() {
        return Ok(serde_json::from_slice(&fs::read(index)?)?);
    }
    ensure!(fs::read_dir(folder)?.next().is_none(), "{} is neither empty nor filled to the end", folder.display());
    let mut given = std::env::args().filter_map(|word| word.parse().ok());
    let [workflows, slots, log] = [WORKFLOWS, SLOTS, LOG_MEBIBYTES].map(|default| given.next().unwrap_or(default));
    let server = Server::start(folder, ANY_PORT)?;
    let history = history::fill(&server, Sizes { workflows, slots, log_bytes: log << 20 }).await?;
    fs::write(index, serde_json::to_vec_pretty(&history)?)?;
    Ok(history)
}

/// The milliseconds to each page's last byte, least first, and the last page's length.
async fn measure(browser: &reqwest::Client, url: &str) -> Result<([f64; RUNS], usize)> {
    let (mut runs, mut bytes) = ([0.0; RUNS], 0);
    for run in &mut runs {
        let start = Instant::now();
        let reply = browser.get(url).send().await?;
        ensure!(reply.status() == StatusCode::OK, "{url} answers {}", reply.status());
        let page = reply.text().await?;
        (*run, bytes) = (start.elapsed().as_secs_f64() * 1000.0, page.len());
        // A page whose log could not be read says so, and is still served.
        ensure!(!url.contains("stream=stdout") || page.contains("?download="), "{url} shows no log");
    }
    runs.sort_by(f64::total_cmp);
    Ok((runs, bytes))
}

/// The median milliseconds until it has loaded and drawn the page.
fn in_chromium(url: &str) -> Result<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = root.join("target/browser/python/bin/python");
    if !python.exists() {
        return Ok("not installed".to_owned());
    }
    let output = Command::new(python).arg("-B").arg(root.join("tests/browser/load_time.py")).arg(url).output()?;
    ensure!(output.status.success(), "{url}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (scratch, serve) = (tempfile::tempdir()?, std::env::var("BENCH_SERVE").ok());
    let folder = std::env::var_os("BENCH_DATA").map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    fs::create_dir_all(&folder)?;
    let folder = folder.canonicalize()?;
    let history = history_in(&folder).await?;
    let server = Server::start(&folder, serve.as_deref().unwrap_or(ANY_PORT))?;
    let address = &server.addresses[0];
    // It waits for the leader, and for the worker's link.
    server.client.attempt(&format!("{}.1", history.loud[0])).await?;

    let (browser, Sizes { workflows, slots, log_bytes }) =
        (reqwest::Client::builder().no_proxy().build()?, &history.sizes);
    println!("{workflows} workflows, {slots} slots and logs of {} MiB\n", log_bytes >> 20);
    println!("| View | Median of {RUNS}, ms | Worst, ms | Page, bytes | In Chromium, ms |\n|---|--:|--:|--:|--:|");
    for (label, query) in views(&history) {
        let url = format!("http://{address}/?{query}");
        let ((runs, bytes), drawn) = (measure(&browser, &url).await?, in_chromium(&url)?);
        println!("| {label} | {:.1} | {:.1} | {bytes} | {drawn} |", runs[RUNS / 2], runs[RUNS - 1]);
    }
    println!("\nPeak memory of master and worker: {:.0} MiB", server.masters[0].peak_mebibytes()?);
    if serve.is_some() {
        println!("Serving http://{address}/ until interrupted");
        tokio::signal::ctrl_c().await?;
    }
    Ok(())
}
