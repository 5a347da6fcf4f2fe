//! Calls that look at jobs, nodes, slots and SLAs.

use howdah_proto::api::{
    AttemptDetail, BundleSlotList, ExplainRequest, Explanation, GetAttemptRequest, GetDefinitionRequest,
    GetGraphRequest, GetInputCheckRequest, GetJobRequest, Graph, InputCheck, Job, JobList, ListBundleSlotsRequest,
    ListJobsRequest, ListSlaEventsRequest, ListSlasRequest, Node, OutputMatches, ReadLogRequest, Refusal,
    SearchOutputRequest, Sla, Slot, ValidateRequest, job::Detail,
};
use howdah_proto::model::{JobKind, OutputStream, SlaEvent};

use crate::changes::scope;
use crate::{Client, Error, GraphFormat, LogExtent, Slots};

/// One page of a list. The default is the newest 50.
#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    /// In Oozie's syntax, such as `user=etl;status=RUNNING`.
    pub filter: String,
    /// How many matches to leave out at the front.
    pub skip: u32,
    /// The most to return, up to 10,000.
    pub limit: Option<u32>,
    /// Only the job that was submitted with this `oozie.wf.external.id`.
    pub external_id: Option<String>,
}

/// Which nodes or slots [`Client::job_page`] returns. The default is all nodes, or the first 1,000 slots.
#[derive(Clone, Debug, Default)]
pub struct PageQuery {
    /// For slots, in Oozie's syntax, such as `status=WAITING;nominaltime>=2024-01-01T00:00Z`.
    pub filter: String,
    /// Only these slots.
    pub slots: Option<Slots>,
    /// Slots come oldest first without it.
    pub newest_first: bool,
    /// How many matches to leave out at the front.
    pub skip: u32,
    /// The most to return, up to 10,000 slots.
    pub limit: Option<u32>,
}

/// Which lines [`Client::log`] returns. The default is all.
#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// The whole log, the error log or the audit log.
    pub extent: LogExtent,
    /// In Oozie's syntax, such as `loglevel=WARN|ERROR;recent=2h;limit=100`.
    pub filter: String,
    /// Only those about these slots.
    pub slots: Option<Slots>,
}

/// Which SLAs [`Client::slas`] returns. The default is the first 1,000 by nominal time.
#[derive(Clone, Debug, Default)]
pub struct SlaQuery {
    /// In Oozie's syntax, such as `app_name=daily;sla_status=MISS`.
    pub filter: String,
    /// A field's name in Oozie's JSON, such as `expectedEnd`.
    pub sort_by: String,
    /// The order is ascending without it.
    pub descending: bool,
    /// The most to return, up to 10,000.
    pub limit: Option<u32>,
}

impl Client {
    /// A workflow with its nodes, a coordinator with its first 1,000 slots, or a bundle with its coordinators.
    ///
    /// For `JOB@NODE` or `JOB@SLOT`, the job has only that one.
    pub async fn job(&self, id: &str) -> Result<Job, Error> {
        self.job_page(id, PageQuery::default()).await
    }

    /// A job with some of its nodes or slots.
    pub async fn job_page(&self, id: &str, query: PageQuery) -> Result<Job, Error> {
        let PageQuery { filter, slots, newest_first, skip, limit } = query;
        let (user, id) = (self.user.clone(), id.to_owned());
        let request = GetJobRequest { user, id, skip, limit, filter, newest_first, scope: scope(slots) };
        self.read(request, |mut stub, request| async move { stub.get_job(request).await }).await
    }

    /// The node `JOB@NAME`, with its attempts.
    pub async fn node(&self, id: &str) -> Result<Node, Error> {
        match self.job(id).await?.detail {
            Some(Detail::Workflow(workflow)) if id.contains('@') => workflow.nodes.into_iter().next(),
            _ => None,
        }
        .ok_or_else(|| not_a("node", id))
    }

    /// The slot `JOB@NUMBER`, with the inputs that it lacks.
    pub async fn slot(&self, id: &str) -> Result<Slot, Error> {
        match self.job(id).await?.detail {
            Some(Detail::Coordinator(coordinator)) if id.contains('@') => coordinator.slots.into_iter().next(),
            _ => None,
        }
        .ok_or_else(|| not_a("slot", id))
    }

    /// When the missing input of the waiting slot `JOB@NUMBER` was last looked for, and when it is next.
    pub async fn input_check(&self, slot_id: &str) -> Result<InputCheck, Error> {
        let request = GetInputCheckRequest { user: self.user.clone(), slot_id: slot_id.into() };
        self.read(request, |mut stub, request| async move { stub.get_input_check(request).await }).await
    }

    /// Why a job, `JOB@NODE` or `JOB@SLOT` is as it is, followed through the jobs that it depends on.
    pub async fn why(&self, id: &str) -> Result<Explanation, Error> {
        let request = ExplainRequest { user: self.user.clone(), id: id.into() };
        self.read(request, |mut stub, request| async move { stub.explain(request).await }).await
    }

    /// An attempt's command, configuration and YARN applications, and how much it has printed.
    pub async fn attempt(&self, attempt_id: &str) -> Result<AttemptDetail, Error> {
        let request = GetAttemptRequest { user: self.user.clone(), attempt_id: attempt_id.into() };
        self.read(request, |mut stub, request| async move { stub.get_attempt(request).await }).await
    }

    /// The next lines of an attempt's output that hold `text`, whatever the case of its ASCII letters.
    ///
    /// One call does a bounded amount. Call again from `next_offset`, until that equals `total_bytes`.
    pub async fn search_output(
        &self,
        attempt_id: &str,
        stream: OutputStream,
        text: &str,
        offset: u64,
    ) -> Result<OutputMatches, Error> {
        let (user, attempt_id) = (self.user.clone(), attempt_id.to_owned());
        let request = SearchOutputRequest { user, attempt_id, stream: stream.into(), text: text.into(), offset };
        self.read(request, |mut stub, request| async move { stub.search_output(request).await }).await
    }

    /// The workflows that a slot has run, oldest first, but for those that were purged.
    pub async fn runs(&self, slot_id: &str) -> Result<Vec<Job>, Error> {
        let (slot, mut runs) = (self.slot(slot_id).await?, Vec::new());
        for id in slot.earlier_workflow_ids.iter().chain([&slot.workflow_id]).filter(|id| !id.is_empty()) {
            match self.job(id).await {
                Err(Error::NotFound(_)) => {}
                run => runs.push(run?),
            }
        }
        Ok(runs)
    }

    /// The XML that a job runs.
    pub async fn definition(&self, job_id: &str) -> Result<String, Error> {
        let request = GetDefinitionRequest { user: self.user.clone(), job_id: job_id.into() };
        Ok(self.read(request, |mut stub, request| async move { stub.get_definition(request).await }).await?.xml)
    }

    /// A workflow's nodes and transitions, with their statuses. `show_kill` adds the errors that lead to kill nodes.
    pub async fn graph(&self, job_id: &str, format: GraphFormat, show_kill: bool) -> Result<Graph, Error> {
        let request =
            GetGraphRequest { user: self.user.clone(), job_id: job_id.into(), format: format.into(), show_kill };
        self.read(request, |mut stub, request| async move { stub.get_graph(request).await }).await
    }

    /// The log of a job, node or slot so far, in the lines of Oozie's server log. To follow it, use
    /// [`events`](Self::events).
    pub async fn log(&self, id: &str, query: LogQuery) -> Result<String, Error> {
        let LogQuery { extent, filter, slots } = query;
        let (user, id) = (self.user.clone(), id.to_owned());
        let request = ReadLogRequest { user, id, extent: extent.into(), filter, scope: scope(slots) };
        // Filtered lines have no position to resume from, so a broken stream is read again from its start.
        self.read(request, |mut stub, request| async move {
            let (mut parts, mut text) = (stub.read_log(request).await?.into_inner(), String::new());
            while let Some(part) = parts.message().await? {
                text += &part.text;
            }
            Ok(tonic::Response::new(text))
        })
        .await
    }

    /// Jobs of one kind, newest first, without their nodes, slots or coordinators.
    pub async fn list(&self, kind: JobKind, query: ListQuery) -> Result<JobList, Error> {
        let request = ListJobsRequest {
            user: self.user.clone(),
            kind: kind.into(),
            filter: query.filter,
            skip: query.skip,
            limit: query.limit.unwrap_or_default(),
            external_id: query.external_id.unwrap_or_default(),
        };
        self.read(request, |mut stub, request| async move { stub.list_jobs(request).await }).await
    }

    /// Slots across the coordinators of bundles, by a `filter` such as `bundle=nightly;actionstatus=FAILED,KILLED`.
    pub async fn bundle_slots(&self, filter: &str, skip: u32, limit: u32) -> Result<BundleSlotList, Error> {
        let request = ListBundleSlotsRequest { user: self.user.clone(), filter: filter.into(), skip, limit };
        self.read(request, |mut stub, request| async move { stub.list_bundle_slots(request).await }).await
    }

    /// How jobs, actions and slots stand against their `<sla:info>` of version 0.2.
    pub async fn slas(&self, query: SlaQuery) -> Result<Vec<Sla>, Error> {
        let SlaQuery { filter, sort_by, descending, limit } = query;
        let (user, limit) = (self.user.clone(), limit.unwrap_or_default());
        let request = ListSlasRequest { user, filter, limit, sort_by, descending };
        Ok(self.read(request, |mut stub, request| async move { stub.list_slas(request).await }).await?.slas)
    }

    /// The events of `<sla:info>` of version 0.1 that follow the sequence number `after`, by a `filter` such as
    /// `appname=daily`.
    pub async fn sla_events(&self, filter: &str, after: u64, limit: u32) -> Result<Vec<SlaEvent>, Error> {
        let request = ListSlaEventsRequest { user: self.user.clone(), after, limit, filter: filter.into() };
        Ok(self.read(request, |mut stub, request| async move { stub.list_sla_events(request).await }).await?.events)
    }

    /// Checks a definition against its schema. Without `xml`, the master reads it from the URI `file`.
    ///
    /// ```
    /// # use howdah_client::{Client, Error};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (_folder, master, _) = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctest_master.rs"));
    /// # let client = Client::connect([master])?.with_user("etl");
    /// let xml = r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="no-start"/>"#;
    /// let outcome = client.validate("workflow.xml", Some(xml)).await;
    /// assert!(matches!(outcome, Err(Error::Invalid(refusal)) if refusal.code == "E0701"));
    /// # Ok(()) }
    /// ```
    pub async fn validate(&self, file: &str, xml: Option<&str>) -> Result<(), Error> {
        let request = ValidateRequest { user: self.user.clone(), file: file.into(), xml: xml.map(str::to_owned) };
        self.read(request, |mut stub, request| async move { stub.validate(request).await }).await.map(drop)
    }
}

fn not_a(what: &str, id: &str) -> Error {
    Error::NotFound(Refusal::new("E0605", format!("{id} is not the id of a {what}")))
}
