//! A workflow's nodes, as clients see them.

use howdah_proto::{api, record};

use super::Reading;
use crate::records::{NODES, PLACEMENTS, StorageFault};

impl Reading<'_> {
    pub(super) fn node(&self, job: &record::Job, name: &str) -> Result<Option<api::Node>, StorageFault> {
        NODES.get(self.records, (&job.id, name))?.map(|node| self.show_node(job, node)).transpose()
    }

    pub(super) fn nodes(
        &self,
        job: &record::Job,
        skip: u32,
        limit: Option<u32>,
    ) -> Result<Vec<api::Node>, StorageFault> {
        let mut nodes = NODES.all(self.records, &job.id)?;
        nodes.sort_unstable_by_key(|node| node.order);
        let page = nodes.into_iter().skip(skip as usize).take(limit.map_or(usize::MAX, |limit| limit as usize));
        page.map(|node| self.show_node(job, node)).collect()
    }

    fn show_node(&self, job: &record::Job, node: record::Node) -> Result<api::Node, StorageFault> {
        let attempt = |tried: &record::node::Try| {
            let placement = PLACEMENTS.get(self.records, (&job.id, &tried.attempt_id))?;
            Ok(api::Attempt {
                id: if placement.is_some() { tried.attempt_id.clone() } else { String::new() },
                worker: placement.unwrap_or_default().worker_name,
                start_time: tried.start_time,
                end_time: tried.end_time,
                retried: tried.retried,
            })
        };
        Ok(api::Node {
            id: format!("{}@{}", job.id, node.name),
            status: node.status().into(),
            reason: self.reason_of_node(job, &node)?,
            attempts: node.tries.iter().map(attempt).collect::<Result<_, StorageFault>>()?,
            console_url: if node.tracker_uri == "-" { "-".to_owned() } else { String::new() },
            external_child_ids: node.child_ids.join(","),
            name: node.name,
            r#type: node.r#type,
            conf: node.conf,
            credentials: node.credentials,
            transition: node.transition,
            start_time: node.start_time,
            end_time: node.end_time,
            error_code: node.error_code,
            error_message: node.error_message,
            stderr_tail: node.stderr_tail,
            data: node.data,
            stats: node.stats,
            external_id: node.external_id,
            external_status: node.external_status,
            tracker_uri: node.tracker_uri,
            retries: node.transient_retries,
            user_retry_count: node.user_retries,
            user_retry_max: node.user_retry_max,
            user_retry_interval: node.user_retry_minutes,
        })
    }
}
