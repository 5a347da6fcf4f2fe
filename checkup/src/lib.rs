//! What a master or a worker tests of its own surroundings, for `howdah doctor`. It changes nothing.

mod certificates;
mod disk;
mod hadoop;

use std::path::Path;
use std::time::SystemTime;

use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{closest, excerpt};
use howdah_common::time::Timestamp;
use howdah_common::{alerts, catalogue};
use howdah_filesystems::FileSystems;
use howdah_proto::model::{Examination, Finding};
use howdah_security::Role;

pub struct Node<'a> {
    pub name: String,
    pub role: Role,
    pub site: &'a Configuration,
    pub data: &'a Path,
    pub files: &'a FileSystems,
}

impl Node<'_> {
    /// Hadoop is tried on behalf of `user`. `own` are the tests that only this kind of node has.
    pub async fn examine(self, user: &str, own: impl Future<Output = Vec<Finding>>) -> Examination {
        let now = || Timestamp::from(SystemTime::now()).millis();
        let (start_time, data, site, role) = (now(), self.data.to_owned(), self.site.clone(), self.role.clone());
        let local = tokio::task::spawn_blocking(move || [disk::examine(&data), certificates::examine(&site, &role)]);
        let (local, hadoop, smtp, own) = tokio::join!(local, hadoop::examine(&self, user), self.smtp(), own);
        let findings = local.into_iter().flatten().chain([hadoop, Vec::from_iter(smtp), own]).flatten();
        Examination {
            findings: findings.chain(unknown_settings(self.site)).collect(),
            default_file_system: self.files.clusters().default_file_system().to_owned(),
            node: self.name,
            start_time,
            end_time: now(),
        }
    }

    /// A worker sends the mail of actions and SLAs, and a master that of alerts.
    async fn smtp(&self) -> Option<Finding> {
        let is_set_up = self.site.contains(howdah_mail::HOST_SETTING) || self.site.contains(alerts::MAIL);
        if !is_set_up {
            let remedy = format!("set {}, if any job sends mail", howdah_mail::HOST_SETTING);
            let warning = Finding::warning("smtp", "no server is named, so mail goes to this machine", remedy);
            return (self.role != Role::Master).then_some(warning);
        }
        let remedy = "correct the oozie.email.smtp.* settings in this node's --oozie-site, or start that server";
        let server = match howdah_mail::Server::of(self.site) {
            Ok(server) => server,
            Err(bad) => return Some(Finding::fault("smtp", bad.0, remedy)),
        };
        Some(match server.greet().await {
            Ok(()) => Finding::ok("smtp", format!("{server} answers")),
            Err(cause) => Finding::fault("smtp", cause, remedy),
        })
    }
}

/// A misspelled setting is otherwise passed over in silence.
fn unknown_settings(site: &Configuration) -> impl Iterator<Item = Finding> {
    let unknown = site.iter().map(|(name, _)| name).filter(|name| name.starts_with("howdah.") && !catalogue::has(name));
    unknown.map(|name| {
        let remedy = match closest(name, catalogue::all().map(|setting| setting.name)) {
            Some(known) => format!("did you mean {known}?"),
            None => "remove it".to_owned(),
        };
        Finding::warning("settings", format!("there is no setting {}", excerpt(name)), remedy)
    })
}
