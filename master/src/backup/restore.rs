//! Makes the data folder of a new cluster from a backup.

use std::path::Path;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_engine::views::Reading;
use howdah_proto::api::Overview;

use super::{BackupError, file};
use crate::consensus::Foundation;
use crate::leader::now;

/// The store keeps the pages of unsynced writes from being used again, so the file would swell without a sync.
const SYNC_INTERVAL_PIECES: usize = 64;

pub struct Restored {
    pub cluster_id: String,
    pub backup_time: Timestamp,
    /// With the work that is held.
    pub overview: Overview,
}

/// Fills `data` for master `id` at `address`, as the only master of a cluster that holds all scheduling.
pub fn restore(
    backup: &Path,
    data: &Path,
    (id, address): (u64, &str),
    settings: &Settings,
) -> Result<Restored, BackupError> {
    // A bad file then leaves the folder untouched.
    file::read(backup, |_| Ok(()))?;
    let foundation = Foundation::lay(data, id)?;
    let (store, mut pieces) = (foundation.store(), 0_usize);
    let (header, trailer) = file::read(backup, |piece| {
        store.write(|writer| piece.records.iter().try_for_each(|it| writer.set(&it.key, it.value.as_deref())))?;
        pieces += 1;
        if pieces.is_multiple_of(SYNC_INTERVAL_PIECES) {
            store.sync()?;
        }
        Ok(())
    })?;
    let backup_time = Timestamp::from_millis(header.time);
    let changes = howdah_engine::restore(Box::new(store.read()?), now(), backup_time)?;
    store.write(|writer| changes.iter().try_for_each(|change| writer.set(&change.key, change.value.as_deref())))?;
    let overview = Reading::new(&store.read()?, settings, now()).overview()?;
    let cluster_id = foundation.complete(address, trailer.revision + 1)?;
    Ok(Restored { cluster_id, backup_time, overview })
}
