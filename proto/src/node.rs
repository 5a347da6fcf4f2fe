//! What follows directly from a stored node.

use crate::model::NodeStatus;
use crate::record::Node;
use crate::record::node::Phase;

impl Node {
    /// The status that Oozie would show.
    pub fn status(&self) -> NodeStatus {
        match &self.phase {
            None | Some(Phase::Reached(_)) => NodeStatus::Prep,
            Some(Phase::Dispatched(_) | Phase::Delegated(_)) => NodeStatus::Running,
            Some(Phase::Done(_)) => NodeStatus::Done,
            Some(Phase::Pausing(pause)) if pause.by_user => NodeStatus::UserRetry,
            Some(Phase::Pausing(_)) => NodeStatus::StartRetry,
            Some(Phase::Held(_)) => NodeStatus::StartManual,
            Some(Phase::Ended(ended)) => ended.status(),
        }
    }

    /// The id of its latest attempt. Empty if it has made none.
    pub fn attempt_id(&self) -> &str {
        self.tries.last().map_or("", |last| &last.attempt_id)
    }

    /// Gives its latest try an end, unless that has one.
    pub fn end_try(&mut self, time: i64) {
        if let Some(last) = self.tries.last_mut() {
            last.end_time.get_or_insert(time);
        }
    }

    /// What went wrong, in words. Empty if nothing did.
    pub fn fault(&self) -> String {
        match (self.r#type.as_str(), self.external_status.as_str()) {
            _ if !self.error_message.is_empty() => self.error_message.clone(),
            ("sub-workflow", "KILLED" | "FAILED") => format!("{} is {}", self.external_id, self.external_status),
            _ => self.error_code.clone(),
        }
    }
}
