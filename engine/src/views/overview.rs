//! What the whole cluster holds and does.

use howdah_common::secrets::Secrets;
use howdah_proto::api::{self, overview};
use howdah_proto::model::{Property, SystemMode};

use super::Reading;
use crate::records::{ATTEMPTS, CLUSTER, Order, StorageFault, WORKERS};

const MAX_QUEUE_ENTRIES: usize = 1000;

impl Reading<'_> {
    pub fn mode(&self) -> Result<SystemMode, StorageFault> {
        Ok(CLUSTER.get(self.records, ())?.unwrap_or_default().mode())
    }

    pub fn overview(&self) -> Result<api::Overview, StorageFault> {
        let cluster = CLUSTER.get(self.records, ())?.unwrap_or_default();
        let jobs = cluster
            .census
            .iter()
            .map(|it| overview::JobCount { kind: it.kind, status: it.status, jobs: it.jobs })
            .collect();
        let workers = WORKERS.all(self.records, ())?.into_iter();
        let workers = workers.map(|it| overview::Worker {
            id: it.id,
            name: it.name,
            slots: it.slots,
            slots_used: 0,
            silent_since: it.silent_since,
            labels: it.labels,
            trouble: it.trouble,
            ..Default::default()
        });
        let secrets = Secrets::among(self.settings.site.iter());
        let settings = self.settings.site.iter().map(|(name, value)| Property::new(name, secrets.value(name, value)));
        let mut view = api::Overview {
            mode: cluster.mode,
            jobs,
            workers: workers.collect(),
            settings: settings.collect(),
            ..Default::default()
        };
        for attempt in ATTEMPTS.scan(self.records, (), Order::Ascending)? {
            let attempt = attempt?;
            let assignment = attempt.assignment.unwrap_or_default();
            if let Some(worker) = view.workers.iter_mut().find(|worker| worker.id == attempt.worker_id) {
                worker.slots_used += u32::from(assignment.takes_slot);
            } else {
                view.queued_attempts += 1;
                view.oldest_queued_time = view.oldest_queued_time.into_iter().chain([attempt.queued_time]).min();
                view.queue.extend(
                    (view.queue.len() < MAX_QUEUE_ENTRIES)
                        .then(|| format!("{}@{}", assignment.job_id, assignment.node)),
                );
            }
        }
        Ok(view)
    }
}
