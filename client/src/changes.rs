//! Calls that make and change jobs.

use howdah_proto::api::control_request::{
    Change, Ignore, Kill, Operation, Rerun, RerunSlots, Resume, SetSla, Start, Suspend, Update,
};
use howdah_proto::api::{ControlReply, ControlRequest, Scope, Slot, SubmitActionRequest, SubmitReply, SubmitRequest};
use howdah_proto::model::JobKind;

use crate::{Client, Error, ListQuery, Mode, Property, SlaChange, Slots};

/// How [`Client::rerun_slots`] and [`Client::rerun_bundle`] go about it. The default deletes the slots' outputs, and
/// runs their workflows afresh.
#[derive(Clone, Copy, Debug, Default)]
pub struct RerunOptions {
    /// Make the slots anew from the present definition, and check their inputs again.
    pub refresh: bool,
    /// Leave the slots' outputs in place.
    pub keep_outputs: bool,
    /// Rerun each slot's workflow from its failed nodes, and keep the outputs.
    pub failed_nodes: bool,
}

/// What [`Client::control_all`] does to each job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bulk {
    /// As [`Client::suspend`].
    Suspend,
    /// As [`Client::resume`].
    Resume,
    /// As [`Client::kill`].
    Kill,
}

/// The kinds of action that [`Client::submit_action`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// Its script is the text of `oozie.pig.script`.
    Pig,
    /// Its script is the text of `oozie.hive.script`.
    Hive,
    /// Its arguments are the lines of `oozie.sqoop.command`.
    Sqoop,
    /// All the properties configure it.
    MapReduce,
}

impl Client {
    /// Makes a job of the workflow, coordinator or bundle that `properties` name, as a `job.properties` would.
    pub async fn submit(&self, properties: Vec<Property>, mode: Mode) -> Result<SubmitReply, Error> {
        self.submit_workflow("", properties, mode).await
    }

    /// As [`submit`](Self::submit), with `xml` in place of the workflow's file, which is neither read nor written.
    pub async fn submit_workflow(
        &self,
        xml: &str,
        properties: Vec<Property>,
        mode: Mode,
    ) -> Result<SubmitReply, Error> {
        let (user, definition) = (self.user.clone(), xml.to_owned());
        let request = |request_id| SubmitRequest { request_id, user, properties, mode: mode.into(), definition };
        self.write(request, |mut stub, request| async move { stub.submit(request).await }).await
    }

    /// Starts a workflow of one action, with no application. [`SubmitActionRequest`] lists the properties.
    pub async fn submit_action(&self, tool: Tool, properties: Vec<Property>) -> Result<SubmitReply, Error> {
        let r#type = match tool {
            Tool::Pig => "pig",
            Tool::Hive => "hive",
            Tool::Sqoop => "sqoop",
            Tool::MapReduce => "mapreduce",
        };
        let request =
            |request_id| SubmitActionRequest { request_id, user: self.user.clone(), r#type: r#type.into(), properties };
        self.write(request, |mut stub, request| async move { stub.submit_action(request).await }).await
    }

    /// Starts a workflow or bundle that is in PREP. As in Oozie, a control that does not apply to the job's state
    /// does nothing.
    pub async fn start(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Start(Start {})).await.map(drop)
    }

    /// Keeps a job from starting more nodes or slots. Its running actions go on.
    pub async fn suspend(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Suspend(Suspend {})).await.map(drop)
    }

    /// Lets a suspended job go on.
    pub async fn resume(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Resume(Resume {})).await.map(drop)
    }

    /// Ends a job, and all that it has started. Its actions' processes are killed soon after this returns.
    pub async fn kill(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Kill(Kill::default())).await.map(drop)
    }

    /// Suspends, resumes or kills one page of a list, a job at a time, and returns the jobs' ids.
    pub async fn control_all(&self, kind: JobKind, query: ListQuery, what: Bulk) -> Result<Vec<String>, Error> {
        let ids: Vec<_> = self.list(kind, query).await?.jobs.into_iter().map(|job| job.id).collect();
        for id in &ids {
            // Under one request id, every job but the first would be taken for a repeat.
            let client = Self { request_id: self.request_id.as_ref().map(|own| format!("{own}/{id}")), ..self.clone() };
            match what {
                Bulk::Suspend => client.suspend(id).await?,
                Bulk::Resume => client.resume(id).await?,
                Bulk::Kill => client.kill(id).await?,
            }
        }
        Ok(ids)
    }

    /// Runs a finished workflow again under the same id, with `properties` laid over those that it had.
    pub async fn rerun(&self, job_id: &str, properties: Vec<Property>) -> Result<(), Error> {
        self.control(job_id, Operation::Rerun(Rerun { properties })).await.map(drop)
    }

    /// Kills some slots of a coordinator, and returns them.
    pub async fn kill_slots(&self, job_id: &str, slots: Slots) -> Result<Vec<Slot>, Error> {
        Ok(self.control(job_id, Operation::Kill(Kill { scope: scope(Some(slots)) })).await?.slots)
    }

    /// Runs finished slots of a coordinator again, and returns them.
    ///
    /// ```
    /// # use howdah_client::{Client, Mode, Property, RerunOptions, Slots};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (_folder, master, app) = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctest_master.rs"));
    /// # let client = Client::connect([master])?.with_user("etl");
    /// let job = vec![Property::new("oozie.coord.application.path", app)];
    /// let id = client.submit(job, Mode::Start).await?.job_id;
    /// client.wait(&id).await?;
    ///
    /// let slots = client.rerun_slots(&id, Slots::Numbers("2-3".into()), RerunOptions::default()).await?;
    /// assert_eq!(slots.len(), 2);
    /// client.wait(&id).await?;
    /// assert_eq!(client.runs(&slots[0].id).await?.len(), 2);
    /// # Ok(()) }
    /// ```
    pub async fn rerun_slots(&self, job_id: &str, slots: Slots, options: RerunOptions) -> Result<Vec<Slot>, Error> {
        self.rerun_bundle(job_id, Vec::new(), Some(slots), options).await
    }

    /// Runs finished slots of a bundle's `coordinators` again. No names means all, and so does no `slots`; one of the
    /// two must be given.
    pub async fn rerun_bundle(
        &self,
        job_id: &str,
        coordinators: Vec<String>,
        slots: Option<Slots>,
        options: RerunOptions,
    ) -> Result<Vec<Slot>, Error> {
        let RerunOptions { refresh, keep_outputs, failed_nodes } = options;
        let rerun = RerunSlots { scope: scope(slots), coordinators, refresh, keep_outputs, failed_nodes };
        Ok(self.control(job_id, Operation::RerunSlots(rerun)).await?.slots)
    }

    /// Changes a coordinator or bundle by a `value` such as `endtime=2030-01-01T00:00Z;concurrency=2;pausetime=`.
    pub async fn change(&self, job_id: &str, value: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Change(Change { value: value.into() })).await.map(drop)
    }

    /// Reads a coordinator's definition again, and returns what changed as a diff. Any `properties` replace its own.
    pub async fn update(&self, job_id: &str, properties: Vec<Property>) -> Result<String, Error> {
        Ok(self.control(job_id, Operation::Update(Update { properties, ..Default::default() })).await?.diff)
    }

    /// What [`update`](Self::update) would change.
    pub async fn preview_update(&self, job_id: &str, properties: Vec<Property>) -> Result<String, Error> {
        let update = Update { properties, dry_run: true, without_diff: false };
        Ok(self.control(job_id, Operation::Update(update)).await?.diff)
    }

    /// Takes a failed or killed coordinator out of its bundle's status.
    pub async fn ignore(&self, job_id: &str) -> Result<(), Error> {
        self.control(job_id, Operation::Ignore(Ignore::default())).await.map(drop)
    }

    /// Takes failed slots out of their coordinator's status, and returns them.
    pub async fn ignore_slots(&self, job_id: &str, slots: Slots) -> Result<Vec<Slot>, Error> {
        Ok(self.control(job_id, Operation::Ignore(Ignore { scope: scope(Some(slots)) })).await?.slots)
    }

    /// Changes the SLAs of a workflow, or of the `slots` of a coordinator or of a bundle's `coordinators`. No names
    /// means all, and so does no `slots`.
    pub async fn set_sla(
        &self,
        job_id: &str,
        coordinators: Vec<String>,
        slots: Option<Slots>,
        change: SlaChange,
    ) -> Result<(), Error> {
        let request = SetSla { scope: scope(slots), coordinators, change: Some(change) };
        self.control(job_id, Operation::SetSla(request)).await.map(drop)
    }

    pub(crate) async fn control(&self, job_id: &str, operation: Operation) -> Result<ControlReply, Error> {
        let (user, job_id) = (self.user.clone(), job_id.to_owned());
        let request = |request_id| ControlRequest { request_id, user, job_id, operation: Some(operation) };
        self.write(request, |mut stub, request| async move { stub.control(request).await }).await
    }
}

pub(crate) fn scope(slots: Option<Slots>) -> Option<Scope> {
    slots.map(|by| Scope { by: Some(by) })
}
