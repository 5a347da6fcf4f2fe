//! Kills the YARN applications of an attempt whose own worker has gone silent.

use std::time::{Duration, Instant};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_proto::worker::{Assignment, outcome::Ending};

use super::Context;
use crate::{
    failure::Failure,
    hadoop::yarn::{self, Claim},
    program::{Hadoop, Job},
    tools,
};

/// Long enough for a resource manager to restart.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_secs(10);

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    tools::for_type(context.site, &context.assignment.action_type)?;
    let stranded = Assignment { attempt_id: action.child_text("attempt").unwrap_or_default(), ..Assignment::default() };
    let settings: Configuration = context.assignment.configuration.iter().map(|it| (&it.name, &it.value)).collect();
    let job = Job::stage(context, action).await?;
    job.join_cluster(&Hadoop::With(settings)).await?;
    // The action's resource manager is `local`.
    let Some(claim) = Claim::read(job.folder()) else { return Ok(()) };
    let (tag, start) = (yarn::attempt_tag(&stranded), Instant::now());
    loop {
        match claim.kill(&tag, context.layout, context.site, job.folder()).await {
            Ok(killed) => {
                killed.iter().for_each(|id| context.output.note(&format!("killed {id}")));
                return Ok(());
            }
            Err(_) if start.elapsed() < PATIENCE => tokio::time::sleep(PAUSE).await,
            Err(cause) => {
                return Err(Failure::coded(Ending::Transient, "JA009", format_args!("{cause}; their tag is {tag}")));
            }
        }
    }
}
