//! `wasb(s)://CONTAINER@HOST` and `abfs(s)://CONTAINER@HOST`, from the settings of Hadoop's Azure connectors.

use std::sync::Arc;

use async_trait::async_trait;
use howdah_common::hadoop::Cluster;
use object_store::{
    ClientOptions, ObjectStore,
    azure::{AzureConfigKey, MicrosoftAzureBuilder},
    client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService},
};

use super::{Connector, built, retries};
use crate::{Error, ErrorKind, Result, Uri};

pub(super) fn connect(root: &Uri, cluster: &Cluster) -> Result<Option<Arc<dyn ObjectStore>>> {
    let Some((container, host)) = root.required_authority()?.split_once('@') else {
        return Err(Error::new(
            ErrorKind::Invalid,
            root,
            "an Azure path starts with CONTAINER@ACCOUNT.blob.core.windows.net",
        ));
    };
    let scheme = root.scheme().unwrap_or_default();
    let is_lake = scheme.starts_with("abfs");
    let get = |name: &str| cluster.get(&format!("fs.azure.{name}.{host}"));
    let of_any_account = |name: &str| get(name).or(cluster.get(&format!("fs.azure.{name}")).filter(|_| is_lake));
    let is_plain = of_any_account("account.keyprovider").is_none_or(|class| class.ends_with(".SimpleKeyProvider"))
        && of_any_account("account.auth.type").is_none_or(|kind| kind == "SharedKey");
    let credential = match (of_any_account("account.key"), get(&format!("sas.{container}"))) {
        (Some(key), _) if is_plain => (AzureConfigKey::AccessKey, key),
        (None, Some(signature)) if is_plain => (AzureConfigKey::SasKey, signature),
        _ => return Ok(None),
    };
    let always_https = is_lake && cluster.settings.get_bool("fs.azure.always.use.https") != Some(false);
    let protocol = if always_https || matches!(scheme, "wasbs" | "abfss") { "https" } else { "http" };
    // A data lake serves the same files at its blob address.
    let (account, domain) = host.split_once('.').unwrap_or((host, "blob.core.windows.net"));
    let domain = domain.strip_prefix("dfs.").map_or(domain.to_owned(), |rest| format!("blob.{rest}"));
    let endpoint = format!("{protocol}://{account}.{domain}");
    let builder = MicrosoftAzureBuilder::new().with_account(account).with_container_name(container);
    let builder = builder
        .with_config(credential.0, credential.1)
        .with_http_connector(Listings(Connector::to(root, &endpoint)?.0));
    built(root, builder.with_endpoint(endpoint).with_retry(retries()).build())
}

/// Hadoop stores blobs without a content type. Azurite then lists them without one, which `object_store` refuses.
#[derive(Debug, Clone)]
struct Listings(reqwest::Client);

impl HttpConnector for Listings {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Listings {
    async fn call(&self, request: HttpRequest) -> std::result::Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "comp=list"));
        let reply = self.0.call(request).await?;
        if !is_listing {
            return Ok(reply);
        }
        let (head, body) = reply.into_parts();
        let typed = |blob: &str| match blob.contains("<Content-Type") {
            true => blob.to_owned(),
            false => blob.replace("<Properties>", "<Properties><Content-Type/>"),
        };
        let listing: String =
            String::from_utf8_lossy(&body.bytes().await?).split_inclusive("</Blob>").map(typed).collect();
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}
