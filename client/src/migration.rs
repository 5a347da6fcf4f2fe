//! Calls that run a coordinator's past again, and that move a job between Oozie and Howdah.
//!
//! They need cluster version 3.

use howdah_proto::api::{
    Backfill, BackfillPlan, OozieJob, PlanBackfillRequest, Transfer, administer_request, control_request,
    transfer::Step,
};

use crate::{Client, Error};

impl Client {
    /// What a backfill would run and delete. It changes nothing.
    pub async fn plan_backfill(&self, request: PlanBackfillRequest) -> Result<BackfillPlan, Error> {
        let request = PlanBackfillRequest { user: self.user.clone(), ..request };
        self.read(request, |mut stub, request| async move { stub.plan_backfill(request).await }).await
    }

    /// Starts one part of a plan. Gives the id of a new coordinator job, which is followed and killed as any other.
    pub async fn backfill(&self, job_id: &str, backfill: Backfill) -> Result<String, Error> {
        Ok(self.control(job_id, control_request::Operation::Backfill(backfill)).await?.job_id)
    }

    /// Where Howdah would have made the job's slots otherwise than Oozie has. It fails if Howdah would refuse the job.
    pub async fn compare(&self, job: OozieJob) -> Result<Vec<String>, Error> {
        let transfer = Transfer { step: Some(Step::Compare(job)) };
        // Without an id, no receipt is stored.
        Ok(self.with_request_id("").administer(administer_request::Operation::Transfer(transfer)).await?.differences)
    }

    /// Takes one step of an import or a rollback. `howdah import` takes them in a safe order.
    pub async fn transfer(&self, step: Step) -> Result<(), Error> {
        self.administer(administer_request::Operation::Transfer(Transfer { step: Some(step) })).await.map(drop)
    }
}
