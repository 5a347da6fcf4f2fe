//! Hadoop's trash, for the file systems that have no call for it.

use std::time::SystemTime;

use crate::{FileSystem, Result, Uri};

/// Keeps the path below `/user/USER/.Trash/Current`. What is in the trash already is deleted.
pub(crate) async fn move_to_trash(files: &dyn FileSystem, path: &Uri, user: &str) -> Result<()> {
    path.refuse_root()?;
    let trash = path.with_path("/user").child(user).child(".Trash");
    if path.below(&trash).is_some() {
        return files.delete(path).await;
    }
    files.status(path).await?;
    let mut target = trash.child("Current").child(path.path());
    files.mkdirs(&target.child("..")).await?;
    if files.find(&target).await?.is_some() {
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        target = target.with_path(&format!("{}{now_ms}", target.path()));
    }
    files.rename(path, &target).await
}
