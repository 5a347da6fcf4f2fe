//! The steps that start with `cluster`, as the command line's do.

use howdah_proto::api::administer_request::{Operation, Release, Selection};
use howdah_proto::api::{AdministerRequest, overview};

use super::Rig;
use crate::{Reply, Request};

impl Rig {
    pub(super) fn operate(&mut self, command: &str, words: &[&str]) {
        let all = words.contains(&"--all");
        let names: Vec<_> = words.iter().filter(|word| **word != "--all").map(|word| self.spelled_out(word)).collect();
        let (worker, chosen) = (names.concat(), Selection { names, all, is_sequel: false });
        let operation = match command {
            "drain" => Operation::Drain(worker),
            "undrain" => Operation::Undrain(worker),
            "forget" => Operation::Forget(worker),
            "retry" => Operation::Retry(chosen),
            "fail" => Operation::Fail(chosen),
            "run" => Operation::Run(chosen),
            "skip" => Operation::Skip(chosen),
            "release" => Operation::Release(Release {}),
            _ => return self.list(command),
        };
        let request = AdministerRequest { user: "olga".into(), operation: Some(operation), ..Default::default() };
        let line = match self.request(Request::Administer(request)) {
            Some(Ok(Reply::Administer(reply))) => format!("{command} done: {}", reply.subjects.join(" ")),
            Some(Err(rejection)) => format!("refused: {rejection}"),
            _ => "no reply".to_owned(),
        };
        self.note(line.trim_end());
    }

    fn list(&mut self, what: &str) {
        let view = self.reading().overview().unwrap();
        let lines: Vec<_> = match what {
            "status" => vec![view.workers.iter().map(|worker| self.describe(worker)).collect::<Vec<_>>().join("; ")],
            "stranded" => view.stranded.iter().map(|it| format!("{} on {}", it.attempt_id, it.worker_name)).collect(),
            "held" => {
                let mark = |item: &overview::Item| if item.undecided { "" } else { " (decided)" };
                view.items.iter().map(|it| format!("{} {:?}{}: {}", it.name, it.kind(), mark(it), it.detail)).collect()
            }
            _ => panic!("no such command: {what}"),
        };
        if lines.is_empty() {
            self.note(&format!("{what}: none"));
        }
        lines.iter().for_each(|line| self.note(&format!("{what}: {line}")));
    }

    /// As the records have it, and then the attempts that it really runs.
    fn describe(&self, shown: &overview::Worker) -> String {
        let worker = self.workers.iter().find(|worker| worker.hello.worker_id == shown.id).unwrap();
        let mut words = vec![format!("{} {}/{}", shown.id, shown.slots_used, shown.slots)];
        words.extend((shown.memory_mb > 0).then(|| format!("{}/{} MB", shown.memory_used_mb, shown.memory_mb)));
        words.extend(shown.silent_since.map(|_| "silent".to_owned()));
        words.extend(shown.draining.then(|| "draining".to_owned()));
        words.extend((!shown.trouble.is_empty()).then(|| "troubled".to_owned()));
        words.extend(worker.running().map(|attempt| attempt.attempt_id.clone()));
        words.join(" ")
    }
}
