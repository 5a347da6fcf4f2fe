//! The attempts that a worker holds, by the keys that name their files.

use std::{borrow::Borrow, ops::Deref};

use tokio::sync::watch;

use crate::{
    layout::{Key, Layout},
    program::children,
};

#[derive(Default)]
pub(super) struct Attempts(howdah_custody::Attempts);

impl Deref for Attempts {
    type Target = howdah_custody::Attempts;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Attempts {
    pub fn kill(&self, key: &Key) {
        self.0.kill(key.borrow());
    }

    /// Whether it has ended. It also changes with new output, and closes at the release.
    pub fn progress(&self, key: &Key) -> Option<watch::Receiver<bool>> {
        self.0.progress(key.borrow())
    }

    /// Reports the Hadoop jobs that a running attempt has started so far.
    pub fn announce_children(&self, key: &str, layout: &Layout) {
        self.0.note_children(key, children::ids(&layout.work_folders().join(key)));
    }
}
