//! An action type of the site's own: an executable, which gets the action's evaluated XML as a file.

use howdah_common::xml::Element;
use howdah_proto::worker::outcome::Ending;

use super::{Context, Success};
use crate::{
    failure::Failure,
    layout::Private,
    program::{Hadoop, Job, Program},
};

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let (job, name) = Job::for_tool(context, action).await?;
    let arguments = vec![job.write_private(Private::Other("element.xml"), &context.assignment.action_xml)?];
    let exit = job
        .run(&Program { name, arguments, hadoop: Hadoop::Perhaps, prints_output: true, ..Program::default() })
        .await?;
    if exit.status.success() {
        return exit.found.capture.finish().map(Success::capturing);
    }
    let said = context.output.stderr_tail();
    let cause = exit.found.cause.text().or(said.lines().last().map(str::to_owned));
    let message = [job.explain(&action.name, exit.status)].into_iter().chain(cause).collect::<Vec<_>>().join(": ");
    Err(Failure::new(Ending::ProgramFailed, exit.status.code().unwrap_or(1).to_string(), message))
}
