//! `job -poll`: waiting for a job or slot to end.

use std::time::Duration;

use anyhow::ensure;
use howdah_proto::model::OutputStream::Stdout;
use howdah_proto::model::{JobStatus, SlotStatus};
use tokio::time::Instant;

use super::job::Args;
use super::server::{Call, Server};
use super::{Answer, Session, layout};

const DEFAULT_INTERVAL_MINUTES: i32 = 5;
const DEFAULT_TIMEOUT_MINUTES: i32 = 30;
const MIN_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// It looks more often than `-interval`, which only paces what is printed, so a script goes on as soon as it can.
pub async fn run(id: &str, args: &Args, server: &Server<'_>, session: &Session) -> anyhow::Result<Answer> {
    let minutes = |count: i32| Duration::from_mins(count.unsigned_abs().into());
    let interval = args.interval.unwrap_or(DEFAULT_INTERVAL_MINUTES);
    ensure!(interval > 0, "-interval must be at least 1");
    let timeout = Some(args.timeout.unwrap_or(DEFAULT_TIMEOUT_MINUTES)).filter(|count| *count > 0).map(minutes);
    let (start, mut next_report, mut pause) = (Instant::now(), Duration::ZERO, MIN_PAUSE);
    loop {
        let reply = server.json(Call::show(id, "status")).await?;
        let status = layout::plain(&reply["status"]);
        let has_ended = match id.contains('@') {
            true => SlotStatus::from_name(&status).is_some_and(SlotStatus::has_ended),
            false => JobStatus::from_name(&status).is_some_and(JobStatus::has_ended),
        };
        let is_over = has_ended || timeout.is_some_and(|timeout| start.elapsed() >= timeout);
        if args.display.verbose && !args.common.json && (is_over || start.elapsed() >= next_report) {
            session.console.line(Stdout, &status).await;
            next_report += minutes(interval);
        }
        if is_over {
            return Ok(Answer::new("", reply));
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(MAX_PAUSE);
    }
}
