//! Has every node test its surroundings, and compares their answers, for `howdah doctor`.

mod cluster;

use std::time::Duration;

use futures::future::{join, join_all};
use howdah_checkup::Node;
use howdah_proto::api::overview::Worker;
use howdah_proto::cluster::{Description, ExamineRequest, Master, master};
use howdah_proto::model::{Examination, Finding};
use howdah_proto::relay::relay_client::RelayClient;
use howdah_proto::worker::OutputQuery;
use howdah_security::Role;
use tonic::Status;

use super::Service;
use crate::leader::now;

/// Longer than any one test of a node takes.
const PATIENCE_MS: u32 = 40_000;
/// A new leader whose clock is off starts slots that much early or late.
const NOTABLE_SKEW_MS: i64 = 1000;
/// By then a cron slot lands in another minute, and Kerberos is close to refusing tickets.
const FAULTY_SKEW_MS: i64 = 60_000;

impl Service {
    pub(super) async fn examine_self(&self, user: &str) -> Examination {
        let (name, site) = (format!("master {}", self.id), &self.settings.site);
        let node = Node { name, role: Role::Master, site, data: &self.data, files: &self.files };
        node.examine(user, async { Vec::new() }).await
    }

    /// Those that are known to be away are named in the first, and not asked.
    pub(super) async fn examine_all(
        &self,
        cluster: &Description,
        request: &ExamineRequest,
    ) -> Result<Vec<Examination>, Status> {
        let work = self.read_locally(|records| Ok((records.unplaceable()?, records.undelivered_alerts()?))).await?;
        let findings = cluster::findings(cluster, work, &self.settings);
        let whole = Examination { node: "cluster".to_owned(), findings, ..Default::default() };
        let masters = cluster.masters.iter().filter(|it| it.role() != master::Role::Unreachable);
        let masters = masters.map(|it| self.judge(format!("master {}", it.id), self.ask_to_examine(it, request)));
        let workers = cluster.overview.iter().flat_map(|it| &it.workers).filter(|it| it.silent_since.is_none());
        let workers =
            workers.map(|it| self.judge(format!("worker {}", it.name), self.ask_worker_to_examine(it, request)));
        let (masters, workers) = join(join_all(masters), join_all(workers)).await;
        Ok([whole].into_iter().chain(masters).chain(workers).collect())
    }

    async fn ask_to_examine(&self, master: &Master, request: &ExamineRequest) -> Result<Examination, String> {
        let Some(channel) = self.consensus.channel(master.id).filter(|_| master.id != self.id) else {
            return Ok(self.examine_self(&request.user).await);
        };
        let mut client = RelayClient::new(channel);
        match tokio::time::timeout(Duration::from_millis(PATIENCE_MS.into()), client.examine_master(request.clone()))
            .await
        {
            Ok(Ok(answer)) => Ok(answer.into_inner()),
            Ok(Err(status)) if status.code() == tonic::Code::Unimplemented => Err("its release is too old".to_owned()),
            Ok(Err(status)) => Err(status.message().to_owned()),
            Err(_) => Err("it gave no answer".to_owned()),
        }
    }

    async fn ask_worker_to_examine(&self, worker: &Worker, request: &ExamineRequest) -> Result<Examination, String> {
        // Or a worker that cannot reach this master would hold up the answer for as long as a slow test may take.
        if !self.links.await_link(&worker.id).await {
            return Err(format!("it has no link to master {}", self.id));
        }
        let query = OutputQuery { examine_as: Some(request.user.clone()), wait_ms: PATIENCE_MS, ..Default::default() };
        match self.links.ask(&worker.id, query).await {
            Some(answer) if !answer.error.is_empty() => Err(answer.error),
            Some(answer) => answer.examination.ok_or("its release is too old".to_owned()),
            None => Err("it gave no answer".to_owned()),
        }
    }

    /// Adds what only a comparison with this master shows.
    async fn judge(&self, node: String, asking: impl Future<Output = Result<Examination, String>>) -> Examination {
        let (asked, answer, answered) = (now().millis(), asking.await, now().millis());
        let mut found = match answer {
            Ok(found) => found,
            Err(cause) => {
                let fault = Finding::fault("node", format!("it could not be examined: {cause}"), "see its log");
                return Examination { node, findings: vec![fault], ..Default::default() };
            }
        };
        found.findings.push(clock(self.id, (asked, answered), &found));
        let (ours, theirs) = (&self.settings.default_file_system, &found.default_file_system);
        if ours.trim_end_matches('/') != theirs.trim_end_matches('/') {
            let text = format!("its default file system is {theirs}, and that of master {} is {ours}", self.id);
            found.findings.push(Finding::fault("hadoop", text, "give every node the same core-site.xml"));
        }
        found
    }
}

/// The node began after it was asked, and ended before it answered. Only what breaks that order is certain skew.
fn clock(master: u64, (asked, answered): (i64, i64), found: &Examination) -> Finding {
    let (ahead, behind) = (found.end_time - answered, asked - found.start_time);
    let (skew, way) = if ahead > behind { (ahead, "ahead of") } else { (behind, "behind") };
    let text = format!("its clock is {:.1} s {way} that of master {master}", skew as f64 / 1000.0);
    let remedy = "run chrony or another NTP client on every node";
    match skew {
        FAULTY_SKEW_MS.. => Finding::fault("clock", text, remedy),
        NOTABLE_SKEW_MS.. => Finding::warning("clock", text, remedy),
        _ => Finding::ok("clock", format!("it agrees with master {master}")),
    }
}

#[cfg(test)]
mod tests {
    use howdah_proto::model::finding::Level;

    use super::*;

    #[test]
    fn a_slow_answer_is_no_skew() {
        let judge = |start_time, end_time| {
            let finding = clock(1, (100_000, 130_000), &Examination { start_time, end_time, ..Default::default() });
            (finding.level(), finding.text)
        };
        assert_eq!(judge(120_000, 121_000).0, Level::Ok);
        assert_eq!(judge(97_000, 126_000), (Level::Warning, "its clock is 3.0 s behind that of master 1".into()));
        assert_eq!(judge(200_000, 229_000), (Level::Fault, "its clock is 99.0 s ahead of that of master 1".into()));
    }
}
