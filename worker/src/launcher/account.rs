//! The Unix account that an action runs under, and the environment that goes with it.

use std::{
    ffi::{CString, OsString},
    io,
    path::Path,
};

use howdah_common::{configuration::Configuration, diagnostic::excerpt, settings::names};
use howdah_proto::worker::outcome::Ending;
use nix::unistd::{Gid, Uid, User, getgrouplist, setgid, setgroups, setuid};
use prost::Message;

use crate::{actions::number, failure::Failure};

const REFUSED: &str = "HW006";
const MIN_UID_SETTING: &str = "howdah.worker.min.uid";
const DEFAULT_MIN_UID: u32 = 1000;
const NOBODY: u32 = 65_534;
/// Names more of the worker's variables that actions get.
const ENVIRONMENT_SETTING: &str = "howdah.worker.environment";
const PASSED: [&str; 6] = ["PATH", "LANG", "LANGUAGE", "TZ", "KRB5_CONFIG", "HADOOP_CLASSPATH"];

pub(crate) fn runs_as_submitter(site: &Configuration) -> bool {
    site.get_bool(names::RUNS_AS_SUBMITTER) == Some(true)
}

#[derive(Clone, Message)]
pub(crate) struct Account {
    #[prost(uint32, tag = "1")]
    pub uid: u32,
    #[prost(uint32, tag = "2")]
    pub gid: u32,
    #[prost(uint32, repeated, tag = "3")]
    groups: Vec<u32>,
    #[prost(bytes, tag = "4")]
    pub home: Vec<u8>,
}

impl Account {
    /// A refusal suspends the job, since an operator can mend it.
    pub async fn of(user: &str, site: &Configuration) -> Result<Self, Failure> {
        let (min_uid, name) = (number(site, MIN_UID_SETTING)?.unwrap_or(DEFAULT_MIN_UID).max(1), user.to_owned());
        let found = tokio::task::spawn_blocking(move || Self::find(&name)).await.unwrap_or_else(|it| Err(it.into()));
        let cause = match found.map_err(|error| Failure::local("look up the job's user", &error))? {
            Some(account) if account.uid >= min_uid && account.uid != NOBODY => return Ok(account),
            Some(account) => format!("is a system account (uid {}; see {MIN_UID_SETTING})", account.uid),
            None => "has no account on this worker".to_owned(),
        };
        Err(Failure::coded(Ending::NonTransient, REFUSED, format_args!("the user {} {cause}", excerpt(user))))
    }

    fn find(name: &str) -> io::Result<Option<Self>> {
        let Some(user) = User::from_name(name)? else { return Ok(None) };
        let groups = getgrouplist(&CString::new(user.name)?, user.gid)?.into_iter().map(Gid::as_raw).collect();
        let home = user.dir.into_os_string().into_encoded_bytes();
        Ok(Some(Self { uid: user.uid.as_raw(), gid: user.gid.as_raw(), groups, home }))
    }

    /// Call it only on what root has just made, in a folder that the user cannot change.
    pub fn own(&self, path: &Path) -> io::Result<()> {
        std::os::unix::fs::lchown(path, Some(self.uid), Some(self.gid))
    }

    /// For good: there is no way back to root.
    pub fn assume(&self) -> io::Result<()> {
        setgroups(&self.groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
        setgid(Gid::from_raw(self.gid))?;
        Ok(setuid(Uid::from_raw(self.uid))?)
    }
}

/// Those of the worker's variables that find its tools. Any other may hold a secret, or name the worker's tickets.
pub(super) fn passed_variables(site: &Configuration) -> impl Iterator<Item = (OsString, OsString)> {
    let is_passed = |name: &str| {
        let finds_tool = !name.starts_with("XDG_") && (name.ends_with("_HOME") || name.ends_with("_CONF_DIR"));
        let is_listed = site.get_list(ENVIRONMENT_SETTING).any(|listed| listed.trim() == name);
        PASSED.contains(&name) || name.starts_with("LC_") || finds_tool || is_listed
    };
    std::env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_passed))
}
