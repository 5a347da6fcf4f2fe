//! Moves a job from Oozie to Howdah, so that each slot runs on exactly one of them.
//!
//! Oozie is stopped by a concurrency of 0. Suspending the job would also suspend its workflows halfway, and a pause
//! time alone would leave it to start the slots that it has made.

use anyhow::{bail, ensure};
use futures::future::try_join_all;
use howdah_common::configuration::Configuration;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::api::{OozieJob, OozieSlot, transfer::Step};
use howdah_proto::model::{SlotStatus, Tenure};

use super::Mover;
use super::reading::{is_bundle, is_under_way};
use crate::oozie::Refused;

/// A slot at or after the new pause time has been made and skipped since that time was read.
const PAUSE_OVERTAKEN: &str = "E1022";

pub(super) fn half_run(slot: &OozieSlot) -> String {
    format!("slot {} is SUSPENDED halfway through its workflow; resume or kill that in Oozie first", slot.number)
}

/// SLA 0.2 is the one that sends mail.
pub(super) fn has_sla(definition: &str) -> bool {
    definition.contains("uri:oozie:sla:0.2")
}

impl Mover {
    pub(super) async fn cut_over(&self, id: &str) -> anyhow::Result<()> {
        if !is_bundle(id) {
            let job = self.examine(id).await?;
            self.reserve(job).await?;
            return self.take_coordinator(id).await;
        }
        // Nothing is stopped unless Howdah can take all of it.
        let bundle = self.examine(id).await?;
        let outline = self.oozie.outline(id).await?;
        let members = try_join_all(outline.members.iter().map(|member| self.examine(member))).await?;
        for job in [bundle].into_iter().chain(members) {
            self.reserve(job).await?;
        }
        let is_arriving = self.own(id).await?.is_some_and(|own| own.tenure() == Tenure::Arriving);
        if is_arriving && outline.members.is_empty() {
            self.oozie.order(id, "suspend", &[]).await?;
            if !self.oozie.outline(id).await?.members.is_empty() {
                self.oozie.order(id, "resume", &[]).await?;
                bail!("it has just started in Oozie; run this again");
            }
        }
        try_join_all(outline.members.iter().map(|member| self.take_coordinator(member))).await?;
        self.howdah.transfer(Step::TakeOver(outline)).await?;
        self.tell(id, "is Howdah's").await;
        Ok(())
    }

    /// The job as it is before Oozie is stopped. `None` if Howdah has that already.
    async fn examine(&self, id: &str) -> anyhow::Result<Option<OozieJob>> {
        let tenure = self.own(id).await?.map(|own| own.tenure());
        if matches!(tenure, Some(Tenure::Arriving | Tenure::Imported)) {
            return Ok(None);
        }
        let job = self.oozie.with_definition(id).await?;
        let is_still_stopped = tenure == Some(Tenure::HandedBack) && !is_bundle(id) && job.concurrency == 0;
        let is_leaving = tenure == Some(Tenure::Leaving) || (is_still_stopped && !job.status().has_ended());
        ensure!(!is_leaving, "the rollback of {id} has not finished; run it again");
        ensure!(!job.status().has_ended() || !job.bundle_id.is_empty(), "{id} is {} in Oozie", job.status());
        if !is_bundle(id)
            && let Some(slot) = self.oozie.open_slots(id).await?.iter().find(|it| it.status() == SlotStatus::Suspended)
        {
            bail!("in {id}, {}", half_run(slot));
        }
        if let Some(difference) = self.howdah.compare(job.clone()).await?.first() {
            bail!("{difference}");
        }
        Ok(Some(job))
    }

    async fn reserve(&self, job: Option<OozieJob>) -> anyhow::Result<()> {
        let Some(job) = job else { return Ok(()) };
        Ok(self.howdah.transfer(Step::Reserve(job)).await?)
    }

    async fn take_coordinator(&self, id: &str) -> anyhow::Result<()> {
        let mut said = String::new();
        while self.own(id).await?.is_some_and(|own| own.tenure() == Tenure::Arriving) {
            self.stop_in_oozie(id).await?;
            let open = self.oozie.open_slots(id).await?;
            if let Some(slot) = open.iter().rfind(|slot| is_under_way(slot.status())) {
                self.wait(
                    id,
                    format!("waits for slot {}, which is {} in Oozie", slot.number, slot.status()),
                    &mut said,
                )
                .await;
                continue;
            }
            // The job before its slots: one that is made in between then counts as made, and not as purged.
            let job = self.oozie.outline(id).await?;
            let slots = self.oozie.history(id, self.history as usize).await?;
            if job.concurrency == 0 || slots.iter().all(|slot| slot.status().has_ended()) && job.status().has_ended() {
                let waiting = slots.iter().filter(|slot| !slot.status().has_ended()).count();
                let news = format!("has brought {} slots, of which {waiting} wait", slots.len());
                self.howdah.transfer(Step::TakeOver(OozieJob { slots, ..job })).await?;
                self.tell(id, &news).await;
            }
        }
        self.tell(id, "is Howdah's").await;
        Ok(())
    }

    /// It does only what is still to do, so someone who raises the concurrency again meanwhile does no harm.
    async fn stop_in_oozie(&self, id: &str) -> anyhow::Result<()> {
        let job = self.oozie.outline(id).await?;
        if job.status().has_ended() && self.oozie.open_slots(id).await?.is_empty() {
            return Ok(());
        } else if job.concurrency != 0 {
            // Or Oozie would mail that it has missed the slots which Howdah runs.
            if has_sla(&self.oozie.definition(id).await?) {
                self.oozie.order(id, "sla-disable", &[("action-list", "ALL")]).await.or_else(unless_refused)?;
            }
            self.oozie.change(id, "concurrency=0").await?;
            self.tell(id, "starts no more slots in Oozie").await;
        }
        let after_newest =
            job.slots.last().map(|slot| Timestamp::from_millis(slot.nominal_time).plus_minutes(1).millis());
        let pause = job.next_time.max(after_newest).unwrap_or(0);
        if job.pause_time.is_none_or(|set| set > pause) {
            let value = format!("pausetime={}", self.oozies_time(pause).await?);
            match self.oozie.change(id, &value).await {
                Err(error) if error.downcast_ref::<Refused>().is_some_and(|it| it.code == PAUSE_OVERTAKEN) => {}
                changed => changed?,
            }
        }
        Ok(())
    }

    /// Both servers read definitions in one processing zone, or the job would have been refused.
    pub(super) async fn oozies_time(&self, millis: i64) -> anyhow::Result<String> {
        let zone = self.zone.get_or_try_init(async || {
            let settings = self.howdah.overview().await?.settings;
            let site: Configuration = settings.into_iter().map(|it| (it.name, it.value)).collect();
            anyhow::Ok(site.get("oozie.processing.timezone").and_then(|name| ProcessingZone::parse(name.trim())))
        });
        Ok(zone.await?.unwrap_or_default().format(Timestamp::from_millis(millis)))
    }
}

/// An Oozie without its SLA service refuses these orders, and sends no mail either.
pub(super) fn unless_refused(error: anyhow::Error) -> anyhow::Result<()> {
    if error.is::<Refused>() { Ok(()) } else { Err(error) }
}
