//! `gs://BUCKET`, from the settings of Google's connector for Hadoop.

use std::sync::Arc;

use howdah_common::hadoop::Cluster;
use object_store::{ObjectStore, gcp::GoogleCloudStorageBuilder};

use super::{built, retries};
use crate::{Result, Uri};

pub(super) fn connect(root: &Uri, cluster: &Cluster) -> Result<Option<Arc<dyn ObjectStore>>> {
    let get = |name: &str| cluster.get(&format!("fs.gs.{name}")).or(cluster.get(&format!("google.cloud.{name}")));
    let Some(key_file) = get("auth.service.account.json.keyfile") else { return Ok(None) };
    let builder = GoogleCloudStorageBuilder::new().with_bucket_name(root.required_authority()?);
    let endpoint = get("storage.root.url").map(|url| url.trim_end_matches('/'));
    let builder = endpoint.into_iter().fold(builder, GoogleCloudStorageBuilder::with_base_url);
    built(root, builder.with_service_account_path(key_file).with_retry(retries()).build())
}
