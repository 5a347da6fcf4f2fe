//! An action's YARN applications: the tags that they carry, and how they are ended.

use std::{ffi::OsStr, fs, io, path::Path, time::Duration};

use howdah_common::{
    configuration::Configuration,
    hadoop::{Cluster, Clusters, Whitelist, authority},
    names,
};
use howdah_proto::worker::Assignment;
use md5::{Digest, Md5};
use prost::Message;
use tokio::process::Command;

use super::helper;
use crate::{
    frame,
    layout::{Layout, Private},
    program::children,
};

const HTTP_PORT: u16 = 8088;
const HTTPS_PORT: u16 = 8090;
const KILL_LIMIT: Duration = Duration::from_secs(120);
/// Between this machine's clock and the resource manager's.
const MAX_CLOCK_SKEW_MS: u64 = 300_000;

/// What it takes to end an attempt's applications. It is kept in the work folder, since the launcher may die.
#[derive(Message)]
pub(crate) struct Claim {
    /// Oozie's, which every attempt and rerun of the action shares.
    #[prost(string, tag = "1")]
    pub action_tag: String,
    /// A kill goes by this one, so that a slow kill cannot hit the rerun that follows it.
    #[prost(string, tag = "2")]
    pub attempt_tag: String,
    #[prost(string, tag = "3")]
    pub user_variable: String,
    #[prost(string, tag = "4")]
    pub user: String,
    #[prost(uint64, tag = "5")]
    pub start_ms: u64,
    /// The action's type works through YARN. A script or a main class only may.
    #[prost(bool, tag = "6")]
    pub is_certain: bool,
    /// As the action names them. Either may be empty.
    #[prost(string, tag = "7")]
    pub resource_manager: String,
    #[prost(string, tag = "8")]
    pub name_node: String,
}

/// The text that Oozie hashes: under a coordinator, it is the same for every workflow of a slot.
pub(crate) fn action_tag(assignment: &Assignment) -> String {
    let inherited = assignment.job_settings.iter().find(|property| property.name == names::YARN_TAG);
    let parent = Some(&assignment.parent_id).filter(|id| !id.is_empty());
    let owner = inherited.map(|property| &property.value).or(parent).unwrap_or(&assignment.job_id);
    format!("oozie-{}", digest(&format!("{owner}@{}", assignment.node)))
}

pub(crate) fn attempt_tag(assignment: &Assignment) -> String {
    tag_of(&assignment.attempt_id)
}

fn tag_of(attempt_id: &str) -> String {
    format!("howdah-{}", digest(attempt_id))
}

/// Without leading zeros, as Java prints a big integer.
fn digest(text: &str) -> String {
    format!("{:x}", u128::from_be_bytes(Md5::digest(text).into()))
}

/// Where the resource manager's pages are, as Hadoop works it out. Of several, it is the first: a standby redirects.
pub(crate) fn web_url(cluster: &Cluster) -> Option<String> {
    let setting = |name: &str| cluster.get(&format!("yarn.resourcemanager.{name}"));
    let has_standby = setting("ha.enabled").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let first = setting("ha.rm-ids").filter(|_| has_standby).and_then(|ids| ids.split(',').next());
    let own = |name: &str| setting(&first.map_or(name.to_owned(), |id| format!("{name}.{}", id.trim())));
    let (scheme, name, port) = match cluster.get("yarn.http.policy") {
        Some("HTTPS_ONLY") => ("https", "webapp.https.address", HTTPS_PORT),
        _ => ("http", "webapp.address", HTTP_PORT),
    };
    // These say where it listens, and not where it is.
    let is_place = |address: &&str| !address.starts_with("0.0.0.0") && !address.contains("${");
    let of_host = || own("hostname").filter(is_place).map(|host| format!("{host}:{port}"));
    let address = own(name).map(authority).filter(is_place).map(str::to_owned).or_else(of_host)?;
    Some(format!("{scheme}://{address}"))
}

impl Claim {
    pub fn write(&self, work_folder: &Path) -> io::Result<()> {
        Private::Claim.make_place(work_folder).and_then(|file| fs::write(file, frame::encode(self)))
    }

    /// `None` if the attempt started nothing that could reach YARN.
    pub fn read(work_folder: &Path) -> Option<Self> {
        frame::decode(&Private::Claim.read(work_folder)?).map(|(claim, _)| claim)
    }

    /// Ends the applications with this tag, and those that the attempt said it submitted. Gives the ids of those that
    /// were running, or fails with the cause.
    pub async fn kill(
        &self,
        tag: &str,
        layout: &Layout,
        site: &Configuration,
        work_folder: &Path,
    ) -> Result<Vec<String>, String> {
        let site_files = Private::SiteFiles.within(work_folder);
        let command = helper::command(layout, site, "howdah.Yarn", Some(&*site_files).filter(|folder| folder.exists()));
        self.run(command, [(&self.user_variable, &self.user)], tag, work_folder).await
    }

    /// As [`Self::kill`], for an agent with more rights than the action had. The action could write anything into its
    /// work folder, so the site files there are not used, and the claim's word on its user is not taken.
    pub async fn kill_with_own_rights(
        &self,
        (attempt_id, user): (&str, &str),
        (layout, site, clusters): (&Layout, &Configuration, &Clusters),
        work_folder: &Path,
    ) -> Result<Vec<String>, String> {
        let manager = authority(&self.resource_manager);
        if !manager.is_empty() {
            Whitelist::ResourceManagers.check(site, manager)?;
        }
        let site_files = clusters.of([manager, &self.name_node]).folder.as_deref().map(Path::new);
        let command = helper::command(layout, site, "howdah.Yarn", site_files);
        let variables = [("HOWDAH_USER", user), ("HOWDAH_RESOURCE_MANAGER", manager)];
        self.run(command, variables, &tag_of(attempt_id), work_folder).await
    }

    async fn run(
        &self,
        command: io::Result<Option<Command>>,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
        tag: &str,
        work_folder: &Path,
    ) -> Result<Vec<String>, String> {
        let mut command = command.map_err(|error| error.to_string())?.ok_or("`hadoop` is not on this worker")?;
        command.args([tag, &self.start_ms.saturating_sub(MAX_CLOCK_SKEW_MS).to_string()]);
        command.args(children::submitted(work_folder)).envs(variables);
        let output = tokio::time::timeout(KILL_LIMIT, command.output()).await;
        let output = output.map_err(|_| "the resource manager did not answer")?.map_err(|error| error.to_string())?;
        let said = String::from_utf8_lossy(&output.stdout);
        let after = |word| said.lines().filter_map(move |line| line.strip_prefix(word)).map(str::to_owned);
        if output.status.success() {
            Ok(after("killed ").collect())
        } else {
            Err(after("failed ").next().unwrap_or_else(|| helper::last_words(&output.stderr)))
        }
    }
}

#[cfg(test)]
mod tests {
    use howdah_proto::model::Property;

    use super::*;

    #[test]
    fn the_web_address_is_that_of_the_site_files() {
        for (settings, url) in [
            ("", None),
            ("@hostname=0.0.0.0 @webapp.address=0.0.0.0:8088", None),
            ("@hostname=rm", Some("http://rm:8088")),
            ("@hostname=rm @webapp.address=web:80", Some("http://web:80")),
            ("@hostname=rm @webapp.address=web:80 yarn.http.policy=HTTPS_ONLY", Some("https://rm:8090")),
            ("@ha.enabled=true @ha.rm-ids=a,b @hostname.a=one @webapp.address.b=two:80", Some("http://one:8088")),
        ] {
            let settings = settings.replace('@', "yarn.resourcemanager.");
            let settings = settings.split(' ').filter_map(|pair| pair.split_once('=')).collect();
            assert_eq!(web_url(&Cluster { folder: None, settings }).as_deref(), url);
        }
    }

    #[test]
    fn the_tag_is_the_hash_of_the_actions_place() {
        // The MD5 of "a" starts with a zero.
        assert_eq!(digest("a"), "cc175b9c0f1b6a831c399e269772661");
        let mut assignment = Assignment { job_id: "1-W".into(), node: "load".into(), ..Assignment::default() };
        assert_eq!(action_tag(&assignment), format!("oozie-{}", digest("1-W@load")));
        assignment.parent_id = "0-C@3".into();
        assert_eq!(action_tag(&assignment), format!("oozie-{}", digest("0-C@3@load")));
        assignment.job_settings.push(Property::new(names::YARN_TAG, "0-C@3@sub"));
        assert_eq!(action_tag(&assignment), format!("oozie-{}", digest("0-C@3@sub@load")));
    }
}
