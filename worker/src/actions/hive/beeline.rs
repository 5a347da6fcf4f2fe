//! Where `hive` is Beeline, as on Cloudera: which settings a HiveServer2 lets its sessions change.

use std::{env, path::PathBuf};

use crate::program::Job;

const SETTING: &str = "howdah.hive.is.beeline";
/// The starts of the names that Hive allows by default once authorisation is on. Any other refuses the whole session.
const ALLOWED: &str = "hive.auto. hive.cbo. hive.convert. hive.exec.compress. hive.exec.dynamic.partition \
    hive.exec.infer. hive.exec.max.created.files hive.exec.max.dynamic.partitions hive.exec.mode.local. hive.exec.orc. \
    hive.exec.parallel hive.exec.reducers. hive.execution.engine hive.explain. hive.fetch.task. hive.groupby. \
    hive.input.format hive.insert. hive.join. hive.limit. hive.map.aggr hive.mapjoin. hive.mapred.mode hive.merge. \
    hive.optimize. hive.orc. hive.parquet. hive.ppd. hive.query.name hive.skewjoin hive.smbjoin. hive.stats. \
    hive.strict. hive.tez. hive.vectorized. mapred.map. mapred.output.compression.codec mapred.reduce. \
    mapreduce.input.fileinputformat.split.minsize mapreduce.job.queuename mapreduce.job.tags mapreduce.map. \
    mapreduce.output.fileoutputformat.compress. mapreduce.reduce. tez.am. tez.queue.name tez.runtime. tez.task.";

/// `beeline-site.xml` is what lets a `hive` that is Beeline find its server.
pub(super) fn stands_in(job: &Job) -> bool {
    let folder = env::var_os("HIVE_CONF_DIR").map_or(PathBuf::from("/etc/hive/conf"), PathBuf::from);
    job.flag(SETTING).unwrap_or_else(|| folder.join("beeline-site.xml").exists())
}

/// Keeps those that are allowed, with the queue under the names of both engines, and says which it left out.
pub(super) fn restrict<'a>(job: &Job, settings: Vec<(&'a str, &'a str)>) -> Vec<(&'a str, &'a str)> {
    let queues = ["mapred.job.queue.name", "mapreduce.job.queuename"];
    let queue = settings.iter().rfind(|(name, _)| queues.contains(name)).map(|(_, queue)| *queue);
    let is_allowed = |name: &str| ALLOWED.split_whitespace().any(|start| name.starts_with(start));
    let own = settings.into_iter().filter(|(name, _)| !queues.contains(name) && *name != "tez.application.tags");
    let (allowed, refused): (Vec<_>, Vec<_>) = own.partition(|(name, _)| is_allowed(name));
    if !refused.is_empty() {
        let names: Vec<_> = refused.iter().map(|(name, _)| *name).collect();
        job.context.output.note(&format!("HiveServer2 keeps its own value of {}", names.join(", ")));
    }
    queue.into_iter().flat_map(|queue| [(queues[1], queue), ("tez.queue.name", queue)]).chain(allowed).collect()
}
