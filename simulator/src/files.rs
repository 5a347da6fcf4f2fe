//! The file system that holds the applications and the coordinators' inputs.

use std::cell::RefCell;
use std::collections::BTreeMap;

use bytes::Bytes;
use howdah_engine::{About, Answer, Fact, FaultKind, FileFault, FileStatus, Question};

use crate::checks::Promise;
use crate::tally::Glitch;
use crate::world::{Place, World};

/// By absolute path. A folder exists if a file lies in it.
#[derive(Default)]
pub struct Files(RefCell<BTreeMap<String, Bytes>>);

impl Files {
    pub fn write(&self, path: String, content: String) {
        self.0.borrow_mut().insert(path, content.into());
    }

    pub fn status(&self, path: &str) -> Option<FileStatus> {
        let (files, folder) = (self.0.borrow(), format!("{path}/"));
        let is_folder = files.range(folder.clone()..).next().is_some_and(|(file, _)| file.starts_with(&folder));
        let bytes = files.get(path).map(|content| content.len() as u64).or(is_folder.then_some(0))?;
        Some(FileStatus { uri: format!("file://{path}"), is_folder, bytes, block_bytes: 4096 })
    }
}

pub async fn answer(world: &World, asker: Place, question: &Question) -> Answer {
    let path = format!("/{}", question.path.trim_start_matches("file:").trim_matches('/'));
    world.dally(if world.glitch(Glitch::LateMessage, asker) { 50..=8000 } else { 1..=20 }).await;
    if world.glitch(Glitch::FileFault, asker) {
        return Err(FileFault { kind: FaultKind::Unreachable, message: format!("{path}: no answer") });
    }
    let status = world.files.status(&path);
    match question.about {
        About::Content { .. } => Ok(Fact::Content(world.files.0.borrow().get(&path).cloned())),
        About::Status | About::Matches => Ok(Fact::Files(Vec::from_iter(status))),
        About::Children if status.is_none() => Ok(Fact::Files(Vec::new())),
        _ => {
            let message = format!("no job of the simulator gives cause for {question:?}");
            world.fail(Promise::NoOwnFault, &message);
            Err(FileFault { kind: FaultKind::Other, message })
        }
    }
}
