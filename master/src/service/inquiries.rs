//! Says what an attempt ran and where a text is in its output, by asking whoever has its files.

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_engine::views::Whereabouts;
use howdah_proto::Search;
use howdah_proto::api::{Application, AttemptDetail, OutputMatches, SearchOutputRequest};
use howdah_proto::archive::{Details, Findings, Inquiry, inquiry};
use howdah_proto::record::Placement;
use howdah_proto::worker::OutputQuery;
use tonic::Status;

use super::output::{after_end, worker_fault};
use super::{Service, refused, unavailable};

/// The findings, and whether the attempt can print no more.
type Answer = (Findings, bool);

impl Service {
    pub(super) async fn attempt(&self, attempt_id: String) -> Result<AttemptDetail, Status> {
        let (findings, has_ended) = self.inquire(Inquiry { attempt_id, search: None }).await?;
        let Findings { stdout_bytes, stderr_bytes, details, .. } = findings;
        let Details { commands, configuration, child_ids, web_url } = details.unwrap_or_default();
        let applications = applications(&child_ids, &web_url);
        Ok(AttemptDetail { stdout_bytes, stderr_bytes, has_ended, commands, configuration, applications })
    }

    pub(super) async fn search(&self, request: SearchOutputRequest) -> Result<OutputMatches, Status> {
        let SearchOutputRequest { attempt_id, stream, text, offset, .. } = request;
        let invalid = |cause| refused(Diagnostics::from(Diagnostic::error(Code::E0303, cause)).into());
        Search::check(&text).map_err(invalid)?;
        let search = Some(inquiry::Search { stream, text, offset });
        Ok(self.inquire(Inquiry { attempt_id, search }).await?.0.matches.unwrap_or_default())
    }

    /// The findings are empty if the attempt has no files yet, or none any more.
    async fn inquire(&self, inquiry: Inquiry) -> Result<Answer, Status> {
        let attempt = inquiry.attempt_id.clone();
        match self.read(move |records| records.whereabouts(&attempt)).await? {
            Whereabouts::Queued => Ok(Answer::default()),
            Whereabouts::Running(worker) => {
                let answer = self.ask_worker(&worker, &inquiry).await.map_err(unavailable)?;
                // A worker cannot tell an attempt that is just arriving from one that it has released.
                Ok((answer.unwrap_or_default().0, false))
            }
            Whereabouts::Ended(worker) => {
                let from_archive = async { Ok(self.archive.inquire(&inquiry).await?.map(|found| (found, true))) };
                let is_linked = self.links.has(&worker.worker_id);
                let answer = after_end(is_linked, self.ask_worker(&worker, &inquiry), from_archive).await;
                Ok(answer.map_err(unavailable)?.unwrap_or((Findings::default(), true)))
            }
        }
    }

    async fn ask_worker(&self, worker: &Placement, inquiry: &Inquiry) -> Result<Option<Answer>, String> {
        let attempt_id = inquiry.attempt_id.clone();
        let query = OutputQuery { attempt_id, inquiry: Some(inquiry.clone()), ..Default::default() };
        match self.links.ask(&worker.worker_id, query).await {
            None => Err(worker_fault(worker, "is unreachable")),
            Some(answer) if !answer.error.is_empty() => {
                Err(worker_fault(worker, &format!("cannot read it: {}", answer.error)))
            }
            Some(answer) if answer.unknown => Ok(None),
            Some(answer) => match answer.findings {
                Some(findings) => Ok(Some((findings, answer.complete))),
                None => Err(worker_fault(worker, "runs a release that can only stream it")),
            },
        }
    }
}

/// Each once, in the order in which they were started.
fn applications(child_ids: &[String], web_url: &str) -> Vec<Application> {
    // A page shows it as a link, where another scheme could run a script.
    let is_web = ["http://", "https://"].iter().any(|scheme| web_url.starts_with(scheme));
    let mut applications: Vec<Application> = Vec::new();
    for id in child_ids.iter().map(|id| id.replace("job_", "application_")) {
        if applications.iter().all(|known| known.id != id) {
            let url = if is_web { format!("{web_url}/cluster/app/{id}") } else { String::new() };
            applications.push(Application { id, url });
        }
    }
    applications
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_web_address_becomes_a_link() {
        let url = |web_url| applications(&["job_1".to_owned()], web_url).remove(0).url;
        assert_eq!(url("javascript:alert(1)//"), "");
        assert_eq!(url("https://rm:8090"), "https://rm:8090/cluster/app/application_1");
    }
}
