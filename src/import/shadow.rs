//! Compares what Oozie does with what Howdah would, once for a preview or over and over for a shadow run.

use std::collections::HashMap;
use std::time::Duration;

use howdah_client::Error;
use howdah_common::text::counted;
use howdah_proto::api::{OozieJob, OozieSlot};
use howdah_proto::model::OutputStream::Stdout;
use howdah_proto::model::{SlotStatus, Tenure};
use tokio::time::Instant;

use super::Mover;
use super::reading::{is_bundle, is_under_way};
use crate::signals::Stop;

const ROUND_INTERVAL: Duration = Duration::from_secs(20);
/// The first look at a coordinator reads the workflows of so many slots, with a call for each.
const PREVIEW_WORKFLOWS: usize = 3;
const SHADOW_WORKFLOWS: usize = 20;
/// Its newest slots, among which Oozie makes and starts them.
const WINDOW_SLOTS: usize = 200;

/// Of one coordinator's slots, whether each had a workflow when it was last compared.
type Compared = HashMap<u64, bool>;

#[derive(Default)]
struct Tally {
    slots: u64,
    differences: u64,
    refusals: u64,
}

impl Mover {
    /// Each bundle is followed by its coordinators.
    async fn with_members(&self, ids: &[String]) -> anyhow::Result<Vec<String>> {
        let mut all = Vec::new();
        for id in ids {
            all.push(id.clone());
            if is_bundle(id) {
                all.extend(self.oozie.outline(id).await?.members);
            }
        }
        Ok(all)
    }

    /// Whether all could be moved, and none would differ.
    pub(super) async fn preview(&self, ids: &[String]) -> anyhow::Result<bool> {
        let (ids, mut tally) = (self.with_members(ids).await?, Tally::default());
        for id in &ids {
            let job = self.oozie.with_definition(id).await?;
            let open = if is_bundle(id) { Vec::new() } else { self.oozie.open_slots(id).await? };
            let tenure = self.own(id).await?.map(|own| own.tenure());
            let outlook = match (tenure, open.iter().find(|slot| slot.status() == SlotStatus::Suspended)) {
                (Some(Tenure::Imported), _) => "Howdah runs it already".to_owned(),
                (Some(tenure @ (Tenure::Arriving | Tenure::Leaving)), _) => {
                    format!("it {}", tenure.reason().unwrap_or_default())
                }
                (_, Some(slot)) => {
                    tally.refusals += 1;
                    format!("CANNOT BE MOVED: {}", super::cutover::half_run(slot))
                }
                _ => outlook(&job, &open),
            };
            self.tell(id, &format!("{} of {}, {}: {outlook}", job.name, job.user, job.status())).await;
            if tenure.is_none_or(|tenure| tenure == Tenure::HandedBack) {
                self.compare(job, &mut Compared::new(), PREVIEW_WORKFLOWS, &mut tally).await?;
            }
        }
        self.sum_up(ids.len(), &tally).await;
        self.console
            .line(Stdout, "Nothing has been changed. --shadow goes on comparing, and --cutover moves them.")
            .await;
        Ok(tally.differences + tally.refusals == 0)
    }

    /// Whether no slot has differed.
    pub(super) async fn shadow(&self, ids: &[String], minutes: Option<u32>) -> anyhow::Result<bool> {
        let end = minutes.map(|minutes| Instant::now() + Duration::from_secs(60) * minutes);
        let (mut stop, mut tally, mut compared) = (Stop::listen()?, Tally::default(), HashMap::<_, Compared>::new());
        let rounds = async {
            loop {
                for id in self.with_members(ids).await? {
                    let is_new = !compared.contains_key(&id);
                    let workflows = if is_new { SHADOW_WORKFLOWS } else { WINDOW_SLOTS };
                    if is_new || !is_bundle(&id) {
                        let job = self.oozie.with_definition(&id).await?;
                        self.compare(job, compared.entry(id).or_default(), workflows, &mut tally).await?;
                    }
                }
                match end.map(|end| end.saturating_duration_since(Instant::now())) {
                    Some(Duration::ZERO) => return anyhow::Ok(()),
                    left => tokio::time::sleep(left.unwrap_or(ROUND_INTERVAL).min(ROUND_INTERVAL)).await,
                }
            }
        };
        tokio::select! {
            ended = rounds => ended?,
            () = stop.requested() => {}
        }
        self.sum_up(compared.len(), &tally).await;
        Ok(tally.differences + tally.refusals == 0)
    }

    async fn sum_up(&self, jobs: usize, Tally { slots, differences, refusals }: &Tally) {
        let [jobs, slots] = [counted(jobs as u64, "job"), counted(*slots, "slot")];
        let line =
            format!("{jobs} and {slots} compared: {}, {refusals} cannot be moved", counted(*differences, "difference"));
        self.console.line(Stdout, &line).await;
    }

    /// Each slot is compared when it is first seen, and again once it has a workflow.
    async fn compare(
        &self,
        mut job: OozieJob,
        compared: &mut Compared,
        workflows: usize,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        let (id, is_first) = (job.id.clone(), compared.is_empty());
        let mut slots = if is_bundle(&id) { Vec::new() } else { self.oozie.slots(&id, "", |_| true).await? };
        slots.truncate(WINDOW_SLOTS);
        let now: Compared = slots.iter().map(|slot| (slot.number, !slot.workflow_id.is_empty())).collect();
        slots.retain(|slot| compared.get(&slot.number) != now.get(&slot.number));
        tally.slots += slots.iter().filter(|slot| !compared.contains_key(&slot.number)).count() as u64;
        *compared = now;
        for slot in slots.iter_mut().filter(|slot| !slot.workflow_id.is_empty()).take(workflows) {
            slot.properties = self.oozie.workflow_properties(&slot.workflow_id).await?;
        }
        if slots.is_empty() && !is_first {
            return Ok(());
        }
        job.slots = slots.into_iter().rev().collect();
        match self.howdah.compare(job).await {
            Ok(differences) => {
                tally.differences += differences.len() as u64;
                for (slot, difference) in differences.iter().filter_map(|it| it.split_once(' ')) {
                    self.tell(slot, &format!("DIFFERS: it {difference}")).await;
                }
            }
            // From E0500 on, it is the caller that is refused, and so it would be for every job.
            Err(Error::Invalid(refusal)) if !refusal.code.starts_with("E05") => {
                tally.refusals += 1;
                self.tell(&id, &format!("CANNOT BE MOVED: {}", refusal.message)).await;
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

fn outlook(job: &OozieJob, open: &[OozieSlot]) -> String {
    if is_bundle(&job.id) {
        return format!("it would move with its {}", counted(job.members.len() as u64, "coordinator"));
    }
    let running = open.iter().filter(|slot| is_under_way(slot.status())).count();
    let (waiting, next) = (open.len() - running, job.slots.last().map_or(1, |slot| slot.number + 1));
    format!("Oozie would finish {running} running, and Howdah take over {waiting} waiting and go on at slot {next}")
}
