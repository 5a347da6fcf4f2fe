//! Hands a job back to Oozie under its old id, so that each slot still runs on exactly one of them.
//!
//! Oozie cannot be told to go on at a later slot. So it makes the slots that Howdah has run, starts none of them, and
//! each is killed there. That goes at Oozie's own pace, and Howdah keeps the job running until it is done.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{bail, ensure};
use futures::future::try_join_all;
use howdah_client::{PageQuery, Slots};
use howdah_proto::MAX_PAGE_ENTRIES;
use howdah_proto::api::{Coordinator, Job, OozieJob, job::Detail, transfer::Step};
use howdah_proto::model::{JobStatus, SlotStatus, Tenure};

use super::Mover;
use super::cutover::{has_sla, unless_refused};
use super::reading::{OPEN_STATUSES, is_under_way};

/// They go into a URL.
const MAX_SLOTS_PER_ORDER: usize = 200;

/// Howdah's side of a coordinator, at one moment.
struct Standing {
    job: Job,
    state: Coordinator,
    /// The slots that have not ended.
    open: BTreeMap<u64, SlotStatus>,
}

impl Standing {
    fn made(&self) -> u64 {
        self.state.total
    }

    /// Whether Howdah has run the slot, or runs it now.
    fn has_taken(&self, number: u64) -> bool {
        number <= self.made() && self.open.get(&number).is_none_or(|status| is_under_way(*status))
    }
}

impl Mover {
    /// A job that was never moved is a fault only if it `is_named`.
    pub(super) async fn roll_back(&self, id: &str, is_named: bool) -> anyhow::Result<()> {
        let Some(own) = self.own(id).await?.filter(|own| own.tenure() != Tenure::Unspecified) else {
            ensure!(!is_named, "Howdah has not imported it");
            return Ok(());
        };
        let Some(Detail::Bundle(bundle)) = &own.detail else { return self.return_coordinator(id).await };
        let theirs = self.oozie.outline(id).await?;
        if let Some(new) = bundle.coordinators.iter().find(|member| !theirs.members.contains(&member.id)) {
            bail!("it has started in Howdah, so Oozie does not know {}; kill it here, and submit it there", new.id);
        }
        self.howdah.transfer(Step::Stop(id.to_owned())).await?;
        try_join_all(theirs.members.iter().map(|member| Box::pin(self.roll_back(member, false)))).await?;
        // Only a bundle that had not started was suspended by the cutover.
        let is_left_to_start =
            theirs.members.is_empty() && matches!(own.status(), JobStatus::Prep | JobStatus::Preppaused);
        if is_left_to_start {
            ensure!(self.own(id).await?.is_some_and(|now| now.start_time.is_none()), "it has just started in Howdah");
            self.oozie.order(id, "resume", &[]).await?;
        }
        self.howdah.transfer(Step::HandBack(id.to_owned())).await?;
        self.tell(id, "is Oozie's").await;
        Ok(())
    }

    async fn standing(&self, id: &str) -> anyhow::Result<Standing> {
        // In this order, a slot that is made in between is beyond the total, and not taken for one that has ended.
        let mut job = self.howdah.job_page(id, PageQuery { limit: Some(0), ..PageQuery::default() }).await?;
        let query =
            PageQuery { filter: OPEN_STATUSES.to_owned(), limit: Some(MAX_PAGE_ENTRIES), ..PageQuery::default() };
        let (Some(Detail::Coordinator(state)), Some(Detail::Coordinator(open))) =
            (job.detail.take(), self.howdah.job_page(id, query).await?.detail)
        else {
            bail!("{id} is no coordinator");
        };
        ensure!(
            open.total <= MAX_PAGE_ENTRIES.into(),
            "it has over {MAX_PAGE_ENTRIES} open slots; let it catch up first"
        );
        Ok(Standing { job, state, open: open.slots.iter().map(|slot| (slot.number, slot.status())).collect() })
    }

    async fn return_coordinator(&self, id: &str) -> anyhow::Result<()> {
        let mut said = String::new();
        let ours = loop {
            let (ours, theirs) = (self.standing(id).await?, self.oozie.outline(id).await?);
            let tenure = ours.job.tenure();
            if tenure == Tenure::HandedBack {
                break ours;
            } else if tenure == Tenure::Arriving {
                self.howdah.transfer(Step::HandBack(id.to_owned())).await?;
                continue;
            }
            // Oozie would go on with what was ended on purpose.
            if matches!(ours.job.status(), JobStatus::Killed | JobStatus::Ignored) && !theirs.status().has_ended() {
                self.tell(id, &format!("is {} in Howdah, and stays stopped in Oozie", ours.job.status())).await;
                return Ok(());
            }
            if let Some((number, _)) = ours.open.iter().find(|it| *it.1 == SlotStatus::Suspended && tenure.is_ours()) {
                bail!("slot {number} is SUSPENDED halfway through its workflow; resume or kill that first");
            }
            match (self.catch_up(&ours, &theirs).await?, ours.open.iter().find(|(_, status)| is_under_way(**status))) {
                (Some(lacking), _) => {
                    self.wait(id, format!("waits for Oozie to make its slots up to {lacking}"), &mut said).await
                }
                (None, _) if tenure == Tenure::Imported => self.howdah.transfer(Step::Stop(id.to_owned())).await?,
                (None, Some((number, status))) => {
                    self.wait(id, format!("waits for slot {number}, which is {status}"), &mut said).await
                }
                (None, None) => {
                    self.settle(&ours).await?;
                    self.howdah.transfer(Step::HandBack(id.to_owned())).await?;
                }
            }
        };
        let (theirs, schedule) = (self.oozie.outline(id).await?, ours.state.schedule.unwrap_or_default());
        // Any other concurrency shows that this was done before, and Oozie's own operators may have changed things since.
        if theirs.concurrency == 0 && !theirs.status().has_ended() {
            let pause =
                if let Some(time) = schedule.pause_time { self.oozies_time(time).await? } else { String::new() };
            self.oozie.change(id, &format!("pausetime={pause}")).await?;
            if has_sla(&self.oozie.definition(id).await?) {
                self.oozie.order(id, "sla-enable", &[("action-list", "ALL")]).await.or_else(unless_refused)?;
            }
            self.oozie.change(id, &format!("concurrency={}", schedule.concurrency)).await?;
        }
        self.tell(id, "is Oozie's").await;
        Ok(())
    }

    /// Kills Oozie's copies of the slots that Howdah has taken. Gives the last of those, if Oozie has yet to make it.
    async fn catch_up(&self, ours: &Standing, theirs: &OozieJob) -> anyhow::Result<Option<u64>> {
        let (id, end) = (&theirs.id, ours.state.schedule.as_ref().map_or(0, |schedule| schedule.end_time));
        let last_taken = (1..=ours.made()).rev().find(|number| ours.has_taken(*number));
        let lacking = last_taken.filter(|last| theirs.slots.last().is_none_or(|newest| newest.number < *last));
        if theirs.status().has_ended() && lacking.is_none() && end == theirs.end_time {
            return Ok(None);
        }
        ensure!(
            !matches!(theirs.status(), JobStatus::Killed | JobStatus::Ignored),
            "it is {} in Oozie",
            theirs.status()
        );
        ensure!(theirs.concurrency == 0, "its concurrency in Oozie is no longer 0, so both may be running its slots");
        if end != theirs.end_time {
            self.oozie.change(id, &format!("endtime={}", self.oozies_time(end).await?)).await?;
        }
        if lacking.is_some() && theirs.pause_time.is_some() {
            self.oozie.change(id, "pausetime=").await?;
        }
        if theirs.status().is_suspended() && (lacking.is_some() || !ours.job.status().is_suspended()) {
            self.oozie.order(id, "resume", &[]).await?;
        }
        let open = self.oozie.open_slots(id).await?;
        self.order_slots(id, "kill", open.iter().map(|it| it.number).filter(|it| ours.has_taken(*it)).collect())
            .await?;
        Ok(lacking)
    }

    /// Leaves as failures in Oozie only those that Howdah has as failures, and suspends it if Howdah's is suspended.
    async fn settle(&self, ours: &Standing) -> anyhow::Result<()> {
        let id = &ours.job.id;
        let failed = self
            .oozie
            .slots(id, "status=KILLED;status=TIMEDOUT;status=FAILED", |all| all.len() >= MAX_PAGE_ENTRIES as usize);
        let failed: Vec<_> = failed.await?.iter().map(|slot| slot.number).collect();
        for numbers in failed.chunks(MAX_SLOTS_PER_ORDER) {
            let query = PageQuery { slots: Some(Slots::Numbers(listed(numbers))), ..PageQuery::default() };
            let Some(Detail::Coordinator(found)) = self.howdah.job_page(id, query).await?.detail else { continue };
            let is_settled = |status: SlotStatus| status.has_ended() && !status.is_failure();
            self.order_slots(
                id,
                "ignore",
                found.slots.iter().filter(|it| is_settled(it.status())).map(|it| it.number).collect(),
            )
            .await?;
        }
        let (open, newest) = (self.oozie.open_slots(id).await?, self.oozie.outline(id).await?.slots.pop());
        let open: BTreeSet<_> = open.iter().map(|slot| slot.number).collect();
        let is_lost = |number: &u64| !open.contains(number) && newest.as_ref().is_some_and(|it| *number <= it.number);
        let lost: Vec<_> = ours.open.keys().copied().filter(is_lost).collect();
        if !lost.is_empty() {
            let news = format!(
                "has slots that wait in Howdah, and have ended in Oozie. Run there: oozie job -rerun {id} -action"
            );
            self.tell(id, &format!("{news} {}", listed(&lost))).await;
        }
        if ours.job.status().is_suspended() {
            self.oozie.order(id, "suspend", &[]).await?;
        }
        Ok(())
    }

    async fn order_slots(&self, id: &str, action: &str, numbers: Vec<u64>) -> anyhow::Result<()> {
        for numbers in numbers.chunks(MAX_SLOTS_PER_ORDER) {
            self.oozie.order(id, action, &[("type", "action"), ("scope", &listed(numbers))]).await?;
        }
        Ok(())
    }
}

fn listed(numbers: &[u64]) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(",")
}
