//! Users' groups, by this machine's accounts.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use howdah_engine::views::Viewer;
use nix::unistd::{Group, User, getgrouplist};

/// A look-up may be a round of calls to a directory server.
const KEPT_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Accounts(Mutex<HashMap<String, (Instant, Arc<Viewer>)>>);

impl Accounts {
    pub async fn of(&self, user: &str) -> Arc<Viewer> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, account)) = known().get(user).filter(|(since, _)| since.elapsed() < KEPT_FOR) {
            return Arc::clone(account);
        }
        let account = Arc::new(Viewer { user: user.to_owned(), groups: groups_of(user).await });
        let mut known = known();
        known.retain(|_, (since, _)| since.elapsed() < KEPT_FOR);
        known.insert(user.to_owned(), (Instant::now(), Arc::clone(&account)));
        account
    }
}

/// A look-up that fails grants nothing.
pub async fn groups_of(user: &str) -> Vec<String> {
    let user = user.to_owned();
    let look = move || {
        let ids = getgrouplist(&CString::new(user.as_str()).ok()?, User::from_name(&user).ok()??.gid).ok()?;
        Some(ids.into_iter().filter_map(|id| Some(Group::from_gid(id).ok()??.name)).collect())
    };
    tokio::task::spawn_blocking(look).await.ok().flatten().unwrap_or_default()
}
