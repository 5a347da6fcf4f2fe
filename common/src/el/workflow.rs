//! The variables, constants and functions of a workflow's nodes, over what the engine knows about the job.

use super::{Arguments, Context, Error, Function, Value, basic};
use crate::configuration::Configuration;
use crate::diagnostic::excerpt;
use crate::hash_order;
use crate::names;
use crate::properties;
use crate::text::trim;
use crate::time::{ProcessingZone, Timestamp};
use crate::xml;

const RECORDS: &str = "org.apache.hadoop.mapred.Task$Counter";

/// What a job knows at the moment when one of its nodes is evaluated.
pub trait Scope {
    fn job_id(&self) -> &str;

    /// The evaluated app name.
    fn job_name(&self) -> &str;

    /// 0, plus one for each rerun.
    fn run(&self) -> u32;

    /// As admission resolved them. The job's user, group and application path are among them.
    fn properties(&self) -> &Configuration;

    fn now(&self) -> Timestamp;

    /// The callback URL of the node being evaluated, ending in `status=STATUS`.
    fn callback_url(&self, status: &str) -> String;

    /// The latest action to end in ERROR.
    fn last_error_node(&self) -> Option<&str>;

    /// None where the node has not ended, or has nothing of the kind.
    fn node_fact(&self, node: &str, fact: NodeFact) -> Option<&str>;

    /// What the node captured; empty if nothing. If it only started Hadoop jobs, their ids, as `hadoopJobs`.
    fn action_data(&self, node: &str) -> Configuration;

    /// A setting in the server's Hadoop configuration for that cluster.
    fn hadoop_setting(&self, cluster: &str, name: &str) -> Option<String>;

    fn file_fact(&self, question: &FileQuestion) -> FileAnswer;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeFact {
    /// `*` for a fork.
    Transition,
    ErrorCode,
    ErrorMessage,
    ExternalId,
    TrackerUri,
    ExternalStatus,
    /// Counters, as JSON.
    Stats,
}

/// To be asked as the job's user.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileQuestion {
    pub fact: FileFact,
    /// As written, and never empty. Without a scheme it is on the default file system.
    pub path: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileFact {
    /// A flag: whether anything matches the path, which is a glob.
    Exists,
    /// A flag: false if it is missing.
    IsDir,
    /// A size: -1 if it is missing, 0 for a folder.
    FileSize,
    /// A size: the files directly inside, added up; -1 if it is missing or a file.
    DirSize,
    /// A size: -1 if it is missing, 0 for a folder.
    BlockSize,
    /// A flag: whether the table or partition at an `hcat://` URI exists.
    PartitionExists,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileAnswer {
    /// Not known yet: evaluation stops with [`Error::Pending`].
    Pending,
    Flag(bool),
    Size(i64),
    /// Denied, unreachable or malformed. Evaluation fails with this message.
    Failed(String),
}

/// The context of actions, decisions, kill messages and job-xml files.
pub struct Workflow<'a> {
    pub scope: &'a dyn Scope,
    pub zone: ProcessingZone,
    /// Whether the result will be parsed as XML, as all but a kill message are.
    pub is_xml: bool,
}

impl Context for Workflow<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        let is_identifier = name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
        let property = self.scope.properties().get(name).filter(|_| is_identifier).map(trim);
        // Values go into serialised XML, so Oozie escapes those that would break it, and only those.
        let escaped = property.map(|value| if xml::is_content(value) { value.to_owned() } else { xml::escape(value) });
        escaped.map(Value::Text).or_else(|| Self::constant(name))
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        Self::job_functions()
            .into_iter()
            .chain(basic::functions())
            .chain(Self::node_functions())
            .chain(Self::file_functions())
    }
}

impl Workflow<'_> {
    pub(crate) fn constant(name: &str) -> Option<Value> {
        Some(match name {
            "KB" => Value::Integer(1 << 10),
            "MB" => Value::Integer(1 << 20),
            "GB" => Value::Integer(1 << 30),
            "TB" => Value::Integer(1 << 40),
            "PB" => Value::Integer(1 << 50),
            "RECORDS" => RECORDS.into(),
            "MAP_IN" => "MAP_INPUT_RECORDS".into(),
            "MAP_OUT" => "MAP_OUTPUT_RECORDS".into(),
            "REDUCE_IN" => "REDUCE_INPUT_RECORDS".into(),
            "REDUCE_OUT" => "REDUCE_OUTPUT_RECORDS".into(),
            "GROUPS" => "REDUCE_INPUT_GROUPS".into(),
            _ => return None,
        })
    }

    fn job_functions() -> [Function<Self>; 11] {
        [
            Function::new("wf:id", 0, |job, _| Ok(job.scope.job_id().into())),
            Function::new("wf:name", 0, |job, _| Ok(job.scope.job_name().into())),
            Function::new("wf:conf", 1, |job, given| job.property(trim(&given.text(0)))),
            Function::new("wf:user", 0, |job, _| job.property(names::USER)),
            Function::new("wf:group", 0, |job, _| job.property(names::GROUP)),
            Function::new("wf:appPath", 0, |job, _| job.property(names::APP_PATH)),
            Function::new("wf:run", 0, |job, _| Ok(Value::Integer(job.scope.run().into()))),
            Function::new("wf:callback", 1, |job, given| Ok(job.scope.callback_url(&given.text(0)).into())),
            Function::new("timestamp", 0, |job, _| Ok(job.zone.format(job.scope.now()).into())),
            Function::new("toPropertiesStr", 1, |job, given| {
                Ok(xml::escape(&properties::write(&basic::string_map(given)?, job.scope.now())).into())
            }),
            Function::new("hadoop:conf", 2, |job, given| {
                Ok(job.scope.hadoop_setting(&given.text(0), &given.text(1)).unwrap_or_default().into())
            }),
        ]
    }

    fn node_functions() -> [Function<Self>; 9] {
        [
            Function::new("wf:lastErrorNode", 0, |job, _| Ok(job.scope.last_error_node().into())),
            Function::new("wf:transition", 1, |job, given| job.node(given, NodeFact::Transition)),
            Function::new("wf:errorCode", 1, |job, given| job.node(given, NodeFact::ErrorCode)),
            Function::new("wf:errorMessage", 1, |job, given| Ok(job.error_message(&given.text(0)))),
            Function::new("wf:actionExternalId", 1, |job, given| job.node(given, NodeFact::ExternalId)),
            Function::new("wf:actionTrackerUri", 1, |job, given| job.node(given, NodeFact::TrackerUri)),
            Function::new("wf:actionExternalStatus", 1, |job, given| job.node(given, NodeFact::ExternalStatus)),
            Function::new("wf:actionData", 1, |job, given| Ok(job.action_data(&given.text(0)))),
            Function::new("hadoop:counters", 1, |job, given| job.counters(&given.text(0))),
        ]
    }

    fn file_functions() -> [Function<Self>; 6] {
        [
            Function::new("fs:exists", 1, |job, given| job.file(given, FileFact::Exists)),
            Function::new("fs:isDir", 1, |job, given| job.file(given, FileFact::IsDir)),
            Function::new("fs:fileSize", 1, |job, given| job.file(given, FileFact::FileSize)),
            Function::new("fs:dirSize", 1, |job, given| job.file(given, FileFact::DirSize)),
            Function::new("fs:blockSize", 1, |job, given| job.file(given, FileFact::BlockSize)),
            Function::new("hcat:exists", 1, |job, given| job.file(given, FileFact::PartitionExists)),
        ]
    }

    fn property(&self, name: &str) -> Result<Value, Error> {
        Ok(self.scope.properties().get(name).into())
    }

    fn node(&self, given: &Arguments, fact: NodeFact) -> Result<Value, Error> {
        Ok(self.scope.node_fact(&given.text(0), fact).into())
    }

    /// Ours carry the tool's own words, such as Pig's `<file a.pig, line 3>`, where Oozie's have only an exit code.
    /// Unescaped, they would break the very mail that reports them.
    fn error_message(&self, node: &str) -> Value {
        let message = self.scope.node_fact(node, NodeFact::ErrorMessage);
        message.map(|text| if self.is_xml { xml::escape_text(text) } else { text.to_owned() }).into()
    }

    fn action_data(&self, node: &str) -> Value {
        let entries = hash_order::hashtable(self.scope.action_data(node), |(name, _)| hash_order::string_hash(name));
        Value::Map(entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    fn counters(&self, node: &str) -> Result<Value, Error> {
        let mut json: Option<serde_json::Value> =
            self.scope.node_fact(node, NodeFact::Stats).and_then(|stats| serde_json::from_str(stats).ok());
        // `RECORDS` is Hadoop 1's name for the group.
        if let Some(serde_json::Value::Object(groups)) = &mut json {
            groups.extend(
                groups.get("org.apache.hadoop.mapreduce.TaskCounter").map(|it| (RECORDS.to_owned(), it.clone())),
            );
        }
        json.map(from_json).ok_or_else(|| Error::Failed(format!("action [{}] has no Hadoop counters", excerpt(node))))
    }

    fn file(&self, given: &Arguments, fact: FileFact) -> Result<Value, Error> {
        let question = FileQuestion { fact, path: given.text(0) };
        if question.path.is_empty() {
            return Err(Error::Failed("a file function is given an empty path".to_owned()));
        }
        match self.scope.file_fact(&question) {
            FileAnswer::Pending => Err(Error::Pending(question)),
            FileAnswer::Flag(flag) => Ok(Value::Boolean(flag)),
            FileAnswer::Size(bytes) => Ok(Value::Integer(bytes)),
            FileAnswer::Failed(message) => Err(Error::Failed(message)),
        }
    }
}

fn from_json(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Boolean(flag),
        Json::Number(number) => number.as_i64().map(Value::Integer).or(number.as_f64().map(Value::Double)).into(),
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect()),
        Json::Object(entries) => Value::map(entries.into_iter().map(|(key, value)| (key.into(), from_json(value)))),
    }
}
