//! The steps `explain` and `backfill`, as `howdah why` and `howdah backfill` take them.

use howdah_proto::api::{Backfill, ControlRequest, PlanBackfillRequest, control_request::Operation};

use super::Rig;
use crate::{Reply, Request};

impl Rig {
    pub(super) fn explain(&mut self, id: &str) {
        let explanation = match self.reading().why(id) {
            Ok(explanation) => explanation,
            Err(error) => return self.note(&format!("refused: {error}")),
        };
        for step in explanation.steps {
            let stderr = step.stderr_tail.lines().map(|line| format!(" | {line}")).collect::<String>();
            self.note(&format!("{}{}{stderr}", "  ".repeat(step.depth as usize), step.text));
        }
        explanation.commands.iter().for_each(|command| self.note(&format!("$ {command}")));
    }

    /// The words are `from=`, `to=` and `concurrency=`, and the flags `failed`, `downstream` and `plan`.
    pub(super) fn backfill(&mut self, job_id: String, words: &[&str]) {
        let value = |name: &str| words.iter().find_map(|word| word.strip_prefix(name)).unwrap_or_default().to_owned();
        let [failed_only, downstream, only_plans] = ["failed", "downstream", "plan"].map(|flag| words.contains(&flag));
        let (user, from, to) = ("alice".to_owned(), value("from="), value("to="));
        let request = PlanBackfillRequest { user: user.clone(), job_id, from, to, failed_only, downstream };
        let parts = match self.reading().plan_backfill(&request) {
            Ok(plan) => plan.parts,
            Err(error) => return self.note(&format!("refused: {error}")),
        };
        let mut started: Vec<String> = Vec::new();
        for part in parts {
            let (count, deleted) = (part.times.len(), part.deleted.join(" "));
            self.note(
                format!("plan {}: {count} from {} to {}, deleting {deleted}", part.job_id, part.first, part.last)
                    .trim_end(),
            );
            part.notes.iter().for_each(|note| self.note(&format!("note: {note}")));
            if only_plans {
                continue;
            }
            let backfill = Backfill {
                times: part.times,
                concurrency: value("concurrency=").parse().unwrap_or(1),
                keep_outputs: false,
                in_order: part.in_order,
                after: part.after.iter().map(|place| started[*place as usize].clone()).collect(),
            };
            let operation = Some(Operation::Backfill(backfill));
            let request = ControlRequest { user: user.clone(), job_id: part.job_id, operation, ..Default::default() };
            match self.request(Request::Control(request)) {
                Some(Ok(Reply::Control(reply))) => started.push(reply.job_id),
                Some(Err(rejection)) => return self.note(&format!("refused: {rejection}")),
                _ => return self.note("no reply"),
            }
        }
    }
}
