//! A site's limits on the memory and the run time of one attempt.

use std::{future::pending, time::Duration};

use howdah_common::configuration::Configuration;
use howdah_proto::worker::outcome::Ending;
use tokio::time::sleep;

use crate::{actions::number, failure::Failure, processes::Processes};

pub(crate) const EXCEEDED: &str = "HW005";
const MEMORY_SETTING: &str = "howdah.worker.action.max.memory.mb";
const TIME_SETTING: &str = "howdah.worker.action.max.seconds";
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Limits {
    memory_mb: Option<u64>,
    seconds: Option<u32>,
}

impl Limits {
    /// 0 sets no limit.
    pub fn read(site: &Configuration) -> Result<Self, Failure> {
        let memory_mb = number(site, MEMORY_SETTING)?.filter(|limit| *limit > 0);
        Ok(Self { memory_mb, seconds: number(site, TIME_SETTING)?.filter(|limit| *limit > 0) })
    }

    /// Resolves once the attempt is over a limit.
    pub async fn exceeded(&self, processes: &Processes) -> Failure {
        let time = async {
            let Some(seconds) = self.seconds else { return pending().await };
            sleep(Duration::from_secs(seconds.into())).await;
            format!("ran for more than {seconds} s (see {TIME_SETTING})")
        };
        // As YARN does it. A limit on address space would stop a JVM from starting, and count each process apart.
        let memory = async {
            let Some(limit_mb) = self.memory_mb else { return pending().await };
            loop {
                sleep(LOOK_INTERVAL).await;
                let used_mb = processes.resident_bytes() >> 20;
                if used_mb > limit_mb {
                    return format!("used {used_mb} MB of memory, and may use {limit_mb} (see {MEMORY_SETTING})");
                }
            }
        };
        let cause = tokio::select! {
            cause = time => cause,
            cause = memory => cause,
        };
        Failure::coded(Ending::ProgramFailed, EXCEEDED, format_args!("the action was killed, because it {cause}"))
    }
}
