//! The cluster's figures in Oozie's two shapes, `admin/metrics` and `admin/instrumentation`. Both always answer.

use howdah_proto::api::Overview;
use serde_json::{Value, json};

use crate::leader::now;

pub fn metrics(overview: &Overview, library_folder: &str) -> Value {
    let gauges = groups(overview, library_folder).into_iter().flat_map(|(group, values)| {
        values.into_iter().map(move |(name, value)| (format!("{group}.{name}"), json!({ "value": value })))
    });
    json!({ "gauges": gauges.collect::<Value>(), "counters": {}, "timers": {}, "histograms": {} })
}

pub fn instrumentation(overview: &Overview, library_folder: &str) -> Value {
    let variables = groups(overview, library_folder).map(|(group, values)| {
        let data: Value = values.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
        json!({ "group": group, "data": data })
    });
    json!({ "variables": variables, "counters": [], "timers": [], "samplers": [] })
}

fn groups(overview: &Overview, library_folder: &str) -> [(&'static str, Vec<(String, Value)>); 3] {
    let cluster = crate::metrics::gauges(overview, now()).map(|(name, _, value)| (name.to_owned(), value.into()));
    let jobs = overview.jobs.iter().map(|it| (format!("{}.{}", it.kind().noun(), it.status()), it.jobs.into()));
    [
        ("libs", vec![("sharelib.system.libpath".to_owned(), library_folder.into())]),
        ("howdah", cluster.into()),
        ("jobs", jobs.collect()),
    ]
}
