//! What the whole cluster holds and does.

use std::collections::BTreeMap;

use howdah_common::secrets::Secrets;
use howdah_proto::api::{self, overview};
use howdah_proto::model::{Property, SystemMode};
use howdah_proto::{MAX_PAGE_ENTRIES, record};

use super::Reading;
use crate::cache::Cache;
use crate::fleet::Needs;
use crate::hold::items;
use crate::records::{ALERTS, ATTEMPTS, Order, StorageFault, WORKERS};

const MAX_QUEUE_ENTRIES: usize = 1000;

fn shown(worker: record::Worker) -> overview::Worker {
    overview::Worker {
        id: worker.id,
        name: worker.name,
        slots: worker.slots,
        silent_since: worker.silent_since,
        labels: worker.labels,
        memory_mb: worker.memory_mb,
        draining: worker.is_draining,
        trouble: worker.trouble,
        release: worker.release,
        ..Default::default()
    }
}

impl Reading<'_> {
    pub fn mode(&self) -> Result<SystemMode, StorageFault> {
        Ok(self.cluster()?.mode())
    }

    /// How many alerts have been tried in vain, and why one of them was.
    pub fn undelivered_alerts(&self) -> Result<(u64, String), StorageFault> {
        ALERTS.scan(self.records, (), Order::Ascending)?.try_fold((0, String::new()), |(count, fault), alert| {
            alert.map(|it| if it.failed_tries > 0 { (count + 1, it.fault) } else { (count, fault) })
        })
    }

    pub fn overview(&self) -> Result<api::Overview, StorageFault> {
        let cluster = self.cluster()?;
        let jobs =
            cluster.census.iter().map(|it| overview::JobCount { kind: it.kind, status: it.status, jobs: it.jobs });
        let secrets = Secrets::among(self.settings.site.iter());
        let settings = self.settings.site.iter().map(|(name, value)| Property::new(name, secrets.value(name, value)));
        let mut view = api::Overview {
            mode: cluster.mode,
            jobs: jobs.collect(),
            settings: settings.collect(),
            ..Default::default()
        };
        self.add_fleet(&mut view)?;
        if let Some(restore) = &cluster.restore {
            let hold = overview::Hold { backup_time: restore.backup_time, restore_time: restore.time };
            view.hold = restore.is_holding.then_some(hold);
            let mut entries = items::list(self.records, self.settings, &mut Cache::default(), restore)?;
            entries.sort_by_key(|entry| !entry.item.undecided);
            view.undecided_items = entries.iter().filter(|entry| entry.item.undecided).count() as u64;
            view.items = entries.into_iter().take(MAX_PAGE_ENTRIES as usize).map(|entry| entry.item).collect();
        }
        Ok(view)
    }

    fn add_fleet(&self, view: &mut api::Overview) -> Result<(), StorageFault> {
        let workers = WORKERS.all(self.records, ())?.into_iter().map(|worker| (worker.id.clone(), shown(worker)));
        let mut workers: BTreeMap<_, _> = workers.collect();
        for attempt in ATTEMPTS.scan(self.records, (), Order::Ascending)? {
            let attempt = attempt?;
            let Some(assignment) = attempt.assignment.filter(|_| !attempt.in_doubt) else { continue };
            let Some(worker) = workers.get_mut(&attempt.worker_id) else {
                view.queued_attempts += 1;
                view.oldest_queued_time = view.oldest_queued_time.into_iter().chain([attempt.queued_time]).min();
                let entry = || format!("{}@{}", assignment.job_id, assignment.node);
                view.queue.extend((view.queue.len() < MAX_QUEUE_ENTRIES).then(entry));
                continue;
            };
            worker.attempts += 1;
            worker.slots_used += u32::from(assignment.takes_slot);
            worker.memory_used_mb += Needs::of(&assignment, self.settings).memory_mb;
            let Some(since) = attempt.stranded_since else { continue };
            view.stranded_attempts += 1;
            view.stranded.extend((view.stranded.len() < MAX_PAGE_ENTRIES as usize).then(|| overview::Stranded {
                attempt_id: assignment.attempt_id,
                job_id: assignment.job_id,
                node: assignment.node,
                user: assignment.user,
                worker_id: attempt.worker_id,
                worker_name: worker.name.clone(),
                since,
            }));
        }
        view.workers = workers.into_values().collect();
        Ok(())
    }
}
