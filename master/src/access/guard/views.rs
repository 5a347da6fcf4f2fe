//! The console's reads, which pass the same rule as the API's.

use howdah_engine::views::{Reading, ViewError};
use tonic::{Request, Status};

use super::Guard;

impl Guard {
    /// `job` names the job that `view` reads. A view of many jobs names none, and gets only those that the caller may see.
    pub async fn look<T: Send + 'static>(
        &self,
        job: Option<&str>,
        view: impl FnOnce(Reading) -> Result<T, ViewError> + Send + 'static,
    ) -> Result<T, Status> {
        let Some(visit) = self.visit(&Request::new(()))? else { return self.service.read(view).await };
        if let Some(job) = job {
            visit.needs_job("read", job).await?;
        }
        visit.service.read(view).await
    }

    /// Only for choosing what to offer: every call checks for itself.
    pub fn is_admin(&self) -> bool {
        self.visit(&Request::new(())).is_ok_and(|visit| visit.is_none_or(|visit| visit.user.is_admin))
    }
}
