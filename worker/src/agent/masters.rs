//! What the worker knows of its cluster: the id that it has pinned, the masters' addresses, and who answers at each.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use tokio::sync::watch;

use super::lock;
use crate::layout::Layout;

pub(super) struct Masters {
    /// From `--masters`, without repeats.
    pub listed: Vec<String>,
    pub view: watch::Sender<View>,
    /// The master that last answered at each address, and whether its link for output is still up.
    met: Mutex<HashMap<String, (u64, bool)>>,
    layout: Layout,
    /// Two writers would share a draft.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default, PartialEq)]
pub(super) struct View {
    /// Empty until a leader has given one.
    pub cluster_id: String,
    /// As the leader knows them. They may be other names for the listed masters.
    pub members: BTreeSet<String>,
    /// The address of the latest session.
    pub leader: Option<String>,
}

impl Masters {
    pub fn load(mut listed: Vec<String>, layout: &Layout) -> io::Result<Self> {
        let mut seen = BTreeSet::new();
        listed.retain(|address| seen.insert(address.clone()));
        let read = |path| match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            text => text,
        };
        let cluster_id = read(layout.cluster_id())?.trim().to_owned();
        let members = read(layout.members()).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        let view = watch::Sender::new(View { cluster_id, members, leader: None });
        Ok(Self { listed, view, met: Mutex::default(), layout: layout.clone(), writing: Default::default() })
    }

    pub fn cluster_id(&self) -> String {
        self.view.borrow().cluster_id.clone()
    }

    /// Returns once the id is on the disk. An empty one comes from an older master, and changes nothing.
    pub async fn pin(&self, cluster_id: &str) -> io::Result<()> {
        let pinned = self.cluster_id();
        if cluster_id.is_empty() || cluster_id == pinned {
            return Ok(());
        }
        self.replace(self.layout.cluster_id(), format!("{cluster_id}\n")).await?;
        if !pinned.is_empty() {
            tracing::warn!("the cluster {pinned} was restored as {cluster_id}, to which this worker now belongs");
        }
        self.view.send_modify(|view| view.cluster_id = cluster_id.to_owned());
        Ok(())
    }

    /// They are stored, so that a restarted worker finds its cluster even when all of `--masters` have been replaced.
    pub async fn learn(&self, members: Vec<String>) {
        let members = BTreeSet::from_iter(members);
        if members.is_empty() || members == self.view.borrow().members {
            return;
        }
        let text = members.iter().map(|address| format!("{address}\n")).collect();
        self.view.send_modify(|view| view.members = members);
        if let Err(error) = self.replace(self.layout.members(), text).await {
            tracing::warn!("cannot write {}: {error}", self.layout.members().display());
        }
    }

    async fn replace(&self, path: PathBuf, text: String) -> io::Result<()> {
        let _alone = self.writing.lock().await;
        tokio::task::spawn_blocking(move || replace(&path, &text)).await?
    }

    /// Every address at which a master of this cluster may be.
    pub fn addresses(&self) -> BTreeSet<String> {
        let view = self.view.borrow();
        self.listed.iter().chain(&view.members).chain(&view.leader).cloned().collect()
    }

    pub fn note_linked(&self, address: &str, master_id: u64) {
        lock(&self.met).insert(address.to_owned(), (master_id, true));
    }

    pub fn note_unlinked(&self, address: &str) {
        lock(&self.met).entry(address.to_owned()).and_modify(|(_, is_linked)| *is_linked = false);
    }

    /// One address for each master that is known to be up and to have an archive, a listed one if possible.
    pub fn linked(&self) -> Vec<String> {
        let (addresses, met, mut ids) = (self.addresses(), lock(&self.met), BTreeSet::new());
        let is_first = |address: &&String| met.get(*address).is_some_and(|(id, is_up)| *is_up && ids.insert(*id));
        self.listed.iter().chain(&addresses).filter(is_first).cloned().collect()
    }

    /// Whether a listed address leads to this master just now.
    pub fn reaches(&self, master_id: u64) -> bool {
        let met = lock(&self.met);
        self.listed.iter().any(|address| met.get(address) == Some(&(master_id, true)))
    }

    /// Where to ask for a session: the listed addresses, and those of masters that are known to be others.
    pub fn candidates(&self) -> Vec<String> {
        let (addresses, met) = (self.addresses(), lock(&self.met));
        let mut ids: BTreeSet<_> = self.listed.iter().filter_map(|address| Some(met.get(address)?.0)).collect();
        let others = addresses.iter().filter(|address| met.get(*address).is_some_and(|(id, _)| ids.insert(*id)));
        self.listed.iter().chain(others).cloned().collect()
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_pin_and_the_members_outlast_a_restart_and_an_older_master() {
        let folder = tempfile::tempdir().unwrap();
        let load = || Masters::load(vec!["a".into()], &Layout(folder.path().into())).unwrap();
        for (cluster_id, members, pinned) in [("one", vec!["b"], "one"), ("", vec![], "one"), ("two", vec![], "two")] {
            load().pin(cluster_id).await.unwrap();
            load().learn(members.into_iter().map(str::to_owned).collect()).await;
            assert_eq!((&*load().cluster_id(), load().addresses()), (pinned, ["a".into(), "b".into()].into()));
        }
    }

    #[tokio::test]
    async fn another_name_for_a_listed_master_is_no_candidate() {
        let folder = tempfile::tempdir().unwrap();
        let masters = Masters::load(vec!["proxy".into(), "proxy".into()], &Layout(folder.path().into())).unwrap();
        masters.learn(["first", "second", "unmet"].map(String::from).into()).await;
        [("proxy", 1), ("first", 1), ("second", 2)].iter().for_each(|(address, id)| masters.note_linked(address, *id));
        masters.note_unlinked("proxy");
        assert_eq!(masters.candidates(), ["proxy", "second"]);
        assert_eq!(masters.linked(), ["first", "second"]);
    }
}
