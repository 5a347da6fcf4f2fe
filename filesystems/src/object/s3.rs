//! `s3a://BUCKET`, from the settings of Hadoop's S3A connector.

use std::sync::Arc;

use howdah_common::hadoop::Cluster;
use object_store::{ObjectStore, aws::AmazonS3Builder};

use super::{Connector, built, retries};
use crate::{Result, Uri};

/// They make the connector do more than sign its requests.
const HADOOP_ONLY: [&str; 5] = [
    "encryption.algorithm",
    "server-side-encryption-algorithm",
    "assumed.role.arn",
    "delegation.token.binding",
    "proxy.host",
];
const KEY_PROVIDERS: [&str; 2] = ["SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider"];

pub(super) fn connect(root: &Uri, cluster: &Cluster) -> Result<Option<Arc<dyn ObjectStore>>> {
    let bucket = root.required_authority()?;
    let get =
        |name: &str| cluster.get(&format!("fs.s3a.bucket.{bucket}.{name}")).or(cluster.get(&format!("fs.s3a.{name}")));
    let provider =
        get("aws.credentials.provider").and_then(|list| list.split([',', ' ', '\n']).next()?.rsplit('.').next());
    let has_vault =
        get("security.credential.provider.path").or(cluster.get("hadoop.security.credential.provider.path"));
    if has_vault.is_some() || HADOOP_ONLY.into_iter().any(|name| get(name).is_some()) {
        return Ok(None);
    }
    let mut builder = match (provider, get("access.key").zip(get("secret.key"))) {
        (Some("AnonymousAWSCredentialsProvider"), _) => AmazonS3Builder::new().with_skip_signature(true),
        (provider, Some((access, secret))) if provider.is_none_or(|name| KEY_PROVIDERS.contains(&name)) => {
            let builder = AmazonS3Builder::new().with_access_key_id(access).with_secret_access_key(secret);
            get("session.token").into_iter().fold(builder, AmazonS3Builder::with_token)
        }
        _ => return Ok(None),
    };
    let is = |name, flag: &str| get(name).is_some_and(|value| value.eq_ignore_ascii_case(flag));
    let Some(region) = get("endpoint.region").or(get("endpoint").and_then(region_of)) else {
        // Only Hadoop follows Amazon's redirect to the bucket's own region.
        return Ok(None);
    };
    let host = get("endpoint").map_or(format!("s3.{region}.amazonaws.com"), str::to_owned);
    let default_protocol = if is("connection.ssl.enabled", "false") { "http" } else { "https" };
    let (protocol, host) = host.split_once("://").unwrap_or((default_protocol, &host));
    let is_address = host.split(':').next().is_some_and(|name| name.parse::<std::net::IpAddr>().is_ok());
    let in_path = is("path.style.access", "true") || is_address || bucket.contains('.');
    let endpoint = if in_path { format!("{protocol}://{host}") } else { format!("{protocol}://{bucket}.{host}") };
    builder = builder.with_bucket_name(bucket).with_region(region).with_virtual_hosted_style_request(!in_path);
    let connector = Connector::to(root, &endpoint)?;
    built(root, builder.with_endpoint(endpoint).with_http_connector(connector).with_retry(retries()).build())
}

/// A store that is not Amazon's takes any region.
fn region_of(endpoint: &str) -> Option<&str> {
    let Some((names, _)) = endpoint.split_once(".amazonaws.com") else { return Some("us-east-1") };
    let names = names.trim_end_matches(".vpce").rsplit(['.', '/']).next()?;
    Some(names.strip_prefix("s3-").unwrap_or(names)).filter(|region| region.contains('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_in_the_endpoint() {
        for (endpoint, region) in [
            ("s3.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("https://s3-ap-south-1.amazonaws.com", Some("ap-south-1")),
            ("s3.amazonaws.com", None),
            ("minio:9000", Some("us-east-1")),
        ] {
            assert_eq!(region_of(endpoint), region, "{endpoint}");
        }
    }

    #[test]
    fn what_needs_hadoops_classes_is_left_to_them() {
        let keys = [("fs.s3a.access.key", "a"), ("fs.s3a.secret.key", "s"), ("fs.s3a.endpoint", "127.0.0.1:1")];
        let is_ours = |more: &[(&str, &str)]| {
            let cluster = Cluster { folder: None, settings: keys.iter().chain(more).copied().collect() };
            connect(&Uri::parse("s3a://data").unwrap(), &cluster).unwrap().is_some()
        };
        assert!(is_ours(&[]) && is_ours(&[("fs.s3a.bucket.other.encryption.algorithm", "SSE-KMS")]));
        assert!(!is_ours(&[("fs.s3a.bucket.data.encryption.algorithm", "SSE-KMS")]));
        assert!(!is_ours(&[("hadoop.security.credential.provider.path", "jceks://file/keys.jceks")]));
        assert!(!is_ours(&[("fs.s3a.aws.credentials.provider", "com.example.Vault")]));
    }
}
