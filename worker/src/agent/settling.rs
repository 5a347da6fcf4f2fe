//! Ends the YARN applications of an attempt that did not succeed, before anything can follow it.

use std::{
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant},
};

use howdah_proto::worker::{Outcome, outcome::Ending};

use nix::unistd::User;

use super::Agent;
use crate::{
    details,
    failure::LOST,
    hadoop::yarn::Claim,
    launcher::{limits::EXCEEDED, supervision},
    layout::Key,
    program::children,
};

/// Long enough for a resource manager to restart.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_secs(10);

pub(super) async fn settle(agent: &Agent, attempt_id: &str, mut outcome: Outcome) -> Outcome {
    let key = Key::of(attempt_id);
    let work_folder = agent.layout.work_folder(&key);
    let reported = std::mem::replace(&mut outcome.child_ids, children::ids(&work_folder));
    if reported != outcome.child_ids {
        details::add_children(&agent.layout, &key, &outcome.child_ids);
    }
    let was_cut_short = outcome.ending() == Ending::Killed || [LOST, EXCEEDED].contains(&&*outcome.error_code);
    // The next attempt finds tagged ones by itself, but a script's `spark-submit` has no tag.
    let has_some = !outcome.child_ids.is_empty();
    let may_have_left =
        |claim: &Claim| was_cut_short || (claim.is_certain || has_some) && outcome.ending() != Ending::Succeeded;
    let Some(claim) = Claim::read(&work_folder).filter(may_have_left) else { return outcome };
    let start = Instant::now();
    loop {
        match kill(agent, attempt_id, &claim, &work_folder).await {
            Ok(killed) => {
                killed.iter().for_each(|id| tracing::info!(attempt = attempt_id, "killed {id}"));
                return outcome;
            }
            Err(_) if has_some && start.elapsed() < PATIENCE => tokio::time::sleep(PAUSE).await,
            Err(cause) => {
                let news = format!("any YARN applications tagged {} may still run: {cause}", claim.attempt_tag);
                tracing::warn!(attempt = attempt_id, "{news}");
                outcome.stderr_tail += &format!("howdah: {news}\n");
                return outcome;
            }
        }
    }
}

async fn kill(agent: &Agent, attempt_id: &str, claim: &Claim, work_folder: &Path) -> Result<Vec<String>, String> {
    let (layout, site) = (&agent.layout, &agent.site);
    let owner = work_folder.metadata().map_err(|error| error.to_string())?.uid();
    // By the folder, since the attempt may date from before the worker's settings were changed.
    let is_anothers = owner != nix::unistd::geteuid().as_raw();
    let user = match is_anothers {
        true => User::from_uid(owner.into()).ok().flatten().ok_or("its user has no account any more")?.name,
        false if supervision::is_needed(site) => claim.user.clone(),
        false => return claim.kill(&claim.attempt_tag, layout, site, work_folder).await,
    };
    claim.kill_with_own_rights((attempt_id, &user), (layout, site, &agent.java_files.clusters), work_folder).await
}
