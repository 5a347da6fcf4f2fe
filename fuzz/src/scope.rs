//! A running workflow, for expressions to ask about.

use howdah_common::configuration::Configuration;
use howdah_common::el::{FileAnswer, FileQuestion, NodeFact, Scope};
use howdah_common::time::Timestamp;

/// Its properties are also every node's captured output.
pub struct Sample(pub Configuration);

impl Scope for Sample {
    fn job_id(&self) -> &str {
        "1-W"
    }

    fn job_name(&self) -> &str {
        "née"
    }

    fn run(&self) -> u32 {
        1
    }

    fn properties(&self) -> &Configuration {
        &self.0
    }

    fn now(&self) -> Timestamp {
        crate::NOW
    }

    fn callback_url(&self, status: &str) -> String {
        status.to_owned()
    }

    fn last_error_node(&self) -> Option<&str> {
        None
    }

    fn node_fact(&self, node: &str, _: NodeFact) -> Option<&str> {
        self.0.contains(node).then_some(r#"{"g": {"n": 1}}"#)
    }

    fn action_data(&self, _: &str) -> Configuration {
        self.0.clone()
    }

    fn hadoop_setting(&self, _: &str, name: &str) -> Option<String> {
        self.0.get(name).map(str::to_owned)
    }

    fn file_fact(&self, _: &FileQuestion) -> FileAnswer {
        FileAnswer::Pending
    }
}
