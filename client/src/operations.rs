//! Calls that take workers out of service, and that settle work which may or may not have run.
//!
//! They need cluster version 2. [`Client::overview`] lists what they act on.

use howdah_proto::api::administer_request::{self, Operation, Release};

use crate::{Client, Error};

/// Some stranded attempts, or some items of a hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selection {
    /// Every one.
    All,
    /// At most 1,000 names: an attempt's id, `JOB@NODE`, `COORDINATOR@3-7`, or a job's id for all that it has.
    /// If one stands for nothing, nothing is changed.
    Named(Vec<String>),
}

impl Client {
    /// Stops a worker, given by name or id, from getting new attempts. Those that it has go on. Gives its id.
    pub async fn drain(&self, worker: &str) -> Result<Vec<String>, Error> {
        Ok(self.administer(Operation::Drain(worker.to_owned())).await?.subjects)
    }

    /// Lets a drained worker get attempts again. Gives its id.
    pub async fn undrain(&self, worker: &str) -> Result<Vec<String>, Error> {
        Ok(self.administer(Operation::Undrain(worker.to_owned())).await?.subjects)
    }

    /// Ends a silent worker's grace period now, and drops its record once it has no attempts. Gives its id.
    pub async fn forget(&self, worker: &str) -> Result<Vec<String>, Error> {
        Ok(self.administer(Operation::Forget(worker.to_owned())).await?.subjects)
    }

    /// Runs the actions of stranded attempts again. Gives the attempts' ids.
    pub async fn retry_stranded(&self, attempts: Selection) -> Result<Vec<String>, Error> {
        self.settle(Operation::Retry, attempts).await
    }

    /// Has the actions of stranded attempts take their error transitions. Gives the attempts' ids.
    pub async fn fail_stranded(&self, attempts: Selection) -> Result<Vec<String>, Error> {
        self.settle(Operation::Fail, attempts).await
    }

    /// Lets items that a restore has left in doubt run after the release. Gives their names.
    pub async fn run_held(&self, items: Selection) -> Result<Vec<String>, Error> {
        self.settle(Operation::Run, items).await
    }

    /// Keeps such items from running: an attempt counts as done, slots are skipped, and a workflow, a bundle or a stray
    /// is killed. Gives their names.
    pub async fn skip_held(&self, items: Selection) -> Result<Vec<String>, Error> {
        self.settle(Operation::Skip, items).await
    }

    /// Ends the hold of a restored cluster. It is refused while any item is undecided.
    pub async fn release(&self) -> Result<(), Error> {
        self.administer(Operation::Release(Release {})).await.map(drop)
    }

    /// One request settles a bounded number, so this asks until none is left.
    async fn settle(
        &self,
        operation: fn(administer_request::Selection) -> Operation,
        selection: Selection,
    ) -> Result<Vec<String>, Error> {
        let (all, names) = match selection {
            Selection::All => (true, Vec::new()),
            Selection::Named(names) => (false, names),
        };
        let (mut client, mut settled) = (self.clone(), Vec::new());
        loop {
            let part = administer_request::Selection { names: names.clone(), all, is_sequel: !settled.is_empty() };
            let reply = client.administer(operation(part)).await?;
            settled.extend(reply.subjects);
            if !reply.has_more {
                return Ok(settled);
            }
            // The caller's own id would only get the first reply again.
            client.request_id = self.request_id.as_ref().map(|id| format!("{id}/{}", settled.len()));
        }
    }
}
