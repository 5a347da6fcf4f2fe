//! Ties a program to the cluster that its action names: its site files, its user, and its YARN tags.

use std::{ffi::OsString, sync::Arc, time::SystemTime};

use howdah_common::{
    configuration::Configuration,
    hadoop::{Cluster, Whitelist, authority},
    xml::Element,
};
use howdah_proto::worker::outcome::Ending;

use super::Job;
use crate::{
    failure::Failure,
    hadoop::{self, distribution, folder, tokens, yarn},
    layout::Private,
    tools,
};

/// What every program's site files get of the action's configuration.
const ALWAYS_PASSED: [&str; 6] = [
    "mapreduce.job.tags",
    "tez.application.tags",
    "oozie.job.id",
    "oozie.action.id",
    "fs.default.name",
    "yarn.resourcemanager.address",
];
/// A resource manager of this name stands for none: MapReduce runs within its client.
pub(crate) const LOCAL: &str = "local";

/// What a program has to do with Hadoop.
#[derive(Default)]
pub(crate) enum Hadoop {
    #[default]
    Nothing,
    /// A script or a main class, which may start applications. As in Oozie, it reads its settings from `action.xml`.
    Perhaps,
    /// Works on YARN, but takes these settings only.
    With(Configuration),
    /// Works on YARN, with the action's whole configuration and with what it ships.
    Fully,
}

pub(crate) fn resource_manager(action: &Element) -> Option<String> {
    action.child_text("resource-manager").or_else(|| action.child_text("job-tracker"))
}

pub(crate) fn check_allowed(site: &Configuration, action: &Element) -> Result<(), Failure> {
    let name_node = action.child_text("name-node").filter(|address| !address.starts_with("file:"));
    for (list, address) in [(Whitelist::ResourceManagers, resource_manager(action)), (Whitelist::NameNodes, name_node)]
    {
        let checked = address.map_or(Ok(()), |address| list.check(site, &address));
        checked.map_err(|cause| Failure::error(list.code(), cause))?;
    }
    Ok(())
}

impl Job<'_> {
    /// Chosen by the resource manager, as in Oozie, or else by the name node.
    pub fn cluster(&self) -> &Arc<Cluster> {
        let addresses = [resource_manager(self.action), self.action.child_text("name-node")];
        self.context.file_systems.clusters().of(addresses.iter().flatten().map(String::as_str))
    }

    /// The action's configuration, with what it ships in the distributed cache.
    pub(super) fn distributed(&self) -> Configuration {
        let mut settings = self.configuration.clone();
        distribution::add(&mut settings, &self.shipped, self.folder());
        settings
    }

    /// Gives the program's variables.
    pub async fn join_cluster(&self, hadoop: &Hadoop) -> Result<Vec<(String, OsString)>, Failure> {
        let cluster = self.cluster();
        let user_variable = hadoop::user_variable(cluster, self.context.own_uid.is_some());
        let mut variables = vec![(user_variable.to_owned(), self.context.assignment.user.clone().into())];
        let mut settings = match hadoop {
            Hadoop::Nothing => return Ok(Vec::new()),
            Hadoop::Perhaps => Configuration::new(),
            Hadoop::With(settings) => settings.clone(),
            Hadoop::Fully => self.distributed(),
        };
        // Site files of ours would hide any that the machine's tools find by ways of their own.
        let needs_site_files = cluster.folder.is_some() || !settings.is_empty();
        if cluster.folder.is_none() {
            // Hadoop's default would run the job on this machine, and say nothing of it.
            settings.set_default("mapreduce.framework.name", "yarn");
        }
        settings.extend(
            ALWAYS_PASSED
                .iter()
                .chain(&tokens::KEEPING)
                .filter_map(|name| Some((*name, self.configuration.get(name)?))),
        );
        let manager = settings.remove("yarn.resourcemanager.address").filter(|address| !address.is_empty());
        let is_local = manager.as_deref() == Some(LOCAL);
        settings.extend(match manager {
            Some(_) if is_local => Some(("mapreduce.framework.name", LOCAL.to_owned())),
            manager => manager.map(|address| ("yarn.resourcemanager.address", authority(&address).to_owned())),
        });
        if let Some(name_node) = settings.remove("fs.default.name").filter(|address| !address.is_empty()) {
            // Java takes no URI that ends after its two slashes.
            settings.set("fs.defaultFS", if name_node == "file://" { "file:///".to_owned() } else { name_node });
        }

        if needs_site_files {
            let site_files = Private::SiteFiles.within(self.folder());
            let own = self.shipped.iter().filter(|item| item.name.ends_with("-site.xml"));
            let written = folder::write(&site_files, cluster, &settings, own.map(|it| self.folder().join(&it.name)));
            written.map_err(|error| Failure::local("write site files", &error))?;
            variables
                .extend(["HADOOP_CONF_DIR", "YARN_CONF_DIR"].map(|name| (name.to_owned(), site_files.clone().into())));
        }
        if !is_local && tools::has_hadoop(self.context.site) {
            self.claim_applications(user_variable, !matches!(hadoop, Hadoop::Perhaps)).await?;
        }
        Ok(variables)
    }

    async fn claim_applications(&self, user_variable: &str, is_certain: bool) -> Result<(), Failure> {
        let (context, assignment) = (self.context, self.context.assignment);
        let claim = yarn::Claim {
            action_tag: yarn::action_tag(assignment),
            attempt_tag: yarn::attempt_tag(assignment),
            user_variable: user_variable.to_owned(),
            user: assignment.user.clone(),
            start_ms: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            is_certain,
            resource_manager: resource_manager(self.action).unwrap_or_default(),
            name_node: self.action.child_text("name-node").unwrap_or_default(),
        };
        if assignment.earlier_attempts > 0 || assignment.is_rerun {
            // Before `prepare`, or a job of the last attempt could write into the folder that was just emptied.
            match claim.kill(&claim.action_tag, context.layout, context.site, self.folder()).await {
                Ok(killed) => {
                    killed.iter().for_each(|id| context.output.note(&format!("killed {id}, of an earlier attempt")))
                }
                Err(cause) => {
                    let message = format!("the applications of earlier attempts could not be ended: {cause}");
                    if is_certain {
                        return Err(Failure::coded(Ending::Transient, "JA009", message));
                    }
                    context.output.note(&message);
                }
            }
        }
        claim.write(self.folder()).map_err(|error| Failure::local("write to its work folder", &error))
    }
}
