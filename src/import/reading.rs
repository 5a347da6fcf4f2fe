//! Reads Oozie's JSON about a job into what Howdah's `Transfer` takes.

use anyhow::{Context, bail};
use chrono::DateTime;
use howdah_common::configuration::Configuration;
use howdah_common::id::{JobId, JobKind};
use howdah_proto::api::{OozieJob, OozieSlot};
use howdah_proto::model::{JobStatus, Property, SlotStatus};
use serde_json::Value;

use super::oozie::Oozie;

const PAGE_SLOTS: u32 = 1000;
const MAX_SLOTS: u64 = 20_000;
/// Each costs a call.
const MAX_FAILURES_DESCRIBED: usize = 20;
pub const OPEN_STATUSES: &str = "status=WAITING;status=READY;status=SUBMITTED;status=RUNNING;status=SUSPENDED";

pub fn is_bundle(id: &str) -> bool {
    JobId::from(id).kind() == JobKind::Bundle
}

/// Whether it has a workflow that has not ended, or is about to.
pub fn is_under_way(status: SlotStatus) -> bool {
    matches!(status, SlotStatus::Submitted | SlotStatus::Running | SlotStatus::Suspended)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn time(value: &Value) -> anyhow::Result<Option<i64>> {
    let read = |text| DateTime::parse_from_rfc2822(text).with_context(|| format!("Oozie gave the time {text:?}"));
    Ok(value.as_str().map(read).transpose()?.map(|time| time.timestamp_millis()))
}

fn number<T: TryFrom<i64>>(record: &Value, name: &str) -> anyhow::Result<T> {
    record[name].as_i64().and_then(|number| number.try_into().ok()).with_context(|| format!("Oozie gave no {name}"))
}

fn properties(record: &Value) -> anyhow::Result<Vec<Property>> {
    let read = Configuration::parse("Oozie's properties", record["conf"].as_str().unwrap_or("<configuration/>"))?;
    Ok(read.iter().map(|(name, value)| Property::new(name, value)).collect())
}

fn slot(record: &Value) -> anyhow::Result<OozieSlot> {
    let lists = ["missingDependencies", "pushMissingDependencies"].map(|name| text(&record[name]));
    // Expressions that are yet to be resolved follow the `!!`.
    let paths = lists.iter().flat_map(|list| list.split("!!").next().unwrap_or_default().split('#'));
    let status = SlotStatus::from_name(&text(&record["status"])).context("Oozie gave a slot an unknown status")?;
    Ok(OozieSlot {
        number: number(record, "actionNumber")?,
        status: status.into(),
        nominal_time: time(&record["nominalTime"])?.context("Oozie gave a slot no time")?,
        created_time: time(&record["createdTime"])?.unwrap_or_default(),
        modified_time: time(&record["lastModifiedTime"])?.unwrap_or_default(),
        workflow_id: text(&record["externalId"]),
        error_code: text(&record["errorCode"]),
        error_message: text(&record["errorMessage"]),
        missing: paths.filter(|path| path.contains('/') && status == SlotStatus::Waiting).map(str::to_owned).collect(),
        properties: Vec::new(),
    })
}

fn slots(record: &Value) -> anyhow::Result<Vec<OozieSlot>> {
    record["actions"].as_array().into_iter().flatten().map(slot).collect()
}

impl Oozie {
    /// Without its definition, and with at most its newest slot.
    pub async fn outline(&self, id: &str) -> anyhow::Result<OozieJob> {
        let record = self.info(id, &[("len", "1"), ("order", "desc")]).await?;
        let acl = record["acl"].as_str().or(record["group"].as_str()).unwrap_or_default().to_owned();
        let job = OozieJob {
            id: id.to_owned(),
            user: text(&record["user"]),
            acl,
            status: JobStatus::from_name(&text(&record["status"])).context("Oozie gave an unknown status")?.into(),
            created_time: time(&record["createdTime"])?.unwrap_or_default(),
            properties: properties(&record)?,
            pause_time: time(&record["pauseTime"])?,
            ..OozieJob::default()
        };
        if is_bundle(id) {
            let members = record["bundleCoordJobs"].as_array().into_iter().flatten().map(|it| text(&it["coordJobId"]));
            return Ok(OozieJob { name: text(&record["bundleJobName"]), members: members.collect(), ..job });
        }
        Ok(OozieJob {
            name: text(&record["coordJobName"]),
            bundle_id: text(&record["bundleId"]),
            end_time: time(&record["endTime"])?.context("Oozie gave no endTime")?,
            concurrency: number(&record, "concurrency")?,
            timeout_minutes: number(&record, "timeOut")?,
            next_time: time(&record["nextMaterializedTime"])?,
            slots: slots(&record)?,
            ..job
        })
    }

    pub async fn with_definition(&self, id: &str) -> anyhow::Result<OozieJob> {
        Ok(OozieJob { definition: self.definition(id).await?, ..self.outline(id).await? })
    }

    /// Those that match, the newest first, until `has_enough`.
    pub async fn slots(
        &self,
        id: &str,
        filter: &str,
        has_enough: impl Fn(&[OozieSlot]) -> bool,
    ) -> anyhow::Result<Vec<OozieSlot>> {
        let mut found: Vec<OozieSlot> = Vec::new();
        for offset in (1..=MAX_SLOTS).step_by(PAGE_SLOTS as usize) {
            let (offset, length) = (offset.to_string(), PAGE_SLOTS.to_string());
            let mut query = vec![("order", "desc"), ("offset", &offset), ("len", &length)];
            query.extend(Some(("filter", filter)).filter(|_| !filter.is_empty()));
            let page = slots(&self.info(id, &query).await?)?;
            let (is_last, below) = (page.len() < PAGE_SLOTS as usize, found.last().map_or(u64::MAX, |it| it.number));
            // A slot that was made meanwhile moves the pages.
            found.extend(page.into_iter().filter(|slot| slot.number < below));
            if is_last || has_enough(&found) {
                return Ok(found);
            }
        }
        bail!("more than {MAX_SLOTS} slots would have to be read; let Oozie catch up, or kill its oldest open ones")
    }

    /// The newest first.
    pub async fn open_slots(&self, id: &str) -> anyhow::Result<Vec<OozieSlot>> {
        self.slots(id, OPEN_STATUSES, |_| false).await
    }

    /// The newest `count`, and all back to the oldest that has not ended. The oldest comes first.
    pub async fn history(&self, id: &str, count: usize) -> anyhow::Result<Vec<OozieSlot>> {
        let oldest_open = self.open_slots(id).await?.last().map_or(u64::MAX, |slot| slot.number);
        let reaches =
            |found: &[OozieSlot]| found.len() >= count && found.last().is_some_and(|it| it.number <= oldest_open);
        let mut found = self.slots(id, "", reaches).await?;
        found.truncate(count.max(found.partition_point(|slot| slot.number >= oldest_open)));
        let failed = found.iter_mut().filter(|it| it.status().is_failure() && it.error_message.is_empty());
        for slot in failed.filter(|slot| !slot.workflow_id.is_empty()).take(MAX_FAILURES_DESCRIBED) {
            slot.error_message = self.failure(&slot.workflow_id).await.unwrap_or_default();
        }
        found.reverse();
        Ok(found)
    }

    /// The workflow itself stays in Oozie. `None` if that has purged it, or it has no failed action.
    async fn failure(&self, workflow: &str) -> Option<String> {
        let record = self.info(workflow, &[]).await.ok()?;
        let failed =
            record["actions"].as_array()?.iter().find(|it| it["status"] == "ERROR" || it["status"] == "FAILED")?;
        Some(format!("in Oozie, {workflow} failed at {}: {}", text(&failed["name"]), text(&failed["errorMessage"])))
    }

    /// Nothing, if Oozie has purged it.
    pub async fn workflow_properties(&self, workflow: &str) -> anyhow::Result<Vec<Property>> {
        match self.info(workflow, &[("len", "1")]).await {
            Err(error) if error.downcast_ref::<crate::oozie::Refused>().is_some_and(|it| it.code == "E0604") => {
                Ok(Vec::new())
            }
            record => properties(&record?),
        }
    }
}
