//! The cluster's version, which says what may be stored.
//!
//! A master of an earlier release drops the fields that it does not know whenever it rewrites a record. So nothing of
//! a version is stored, or acted on, until every master knows it.

use crate::records::{CLUSTER, Snapshot, StorageFault};

/// The newest set of records, fields and RPCs that this build knows.
pub const CLUSTER_VERSION: u32 = 3;
/// Where a store starts, since masters of any release may share it.
pub(crate) const FIRST_VERSION: u32 = 1;
/// Brought workers' memory budgets and troubles, draining, the grace period, restores, tokens and the audit trail.
pub(crate) const FLEET_VERSION: u32 = 2;
/// Brought the digests of workflows. An earlier leader would leave them out of date.
pub(crate) const DIGEST_VERSION: u32 = 3;
/// Brought alerts, backfills and jobs that were imported.
pub(crate) const MIGRATION_VERSION: u32 = 3;

/// The version that the records are at.
pub fn cluster_version(records: &dyn Snapshot) -> Result<u32, StorageFault> {
    Ok(CLUSTER.get(records, ())?.unwrap_or_default().version.max(FIRST_VERSION))
}

/// Fails if a newer release has started to use records that this one does not know.
pub fn check_version(records: &dyn Snapshot) -> Result<(), StorageFault> {
    match cluster_version(records)? {
        version if version > CLUSTER_VERSION => Err(StorageFault(format!(
            "the cluster's records are at version {version}, and this release knows only version {CLUSTER_VERSION}; \
             run a newer release"
        ))),
        _ => Ok(()),
    }
}
