//! The `distcp` action.

use howdah_common::xml::Element;

use super::Context;
use crate::{
    failure::Failure,
    program::{Hadoop, Job, Program, secrets},
};

/// DistCp's status for an unknown error.
const UNKNOWN_ERROR: i32 = -999;

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    let (mut arguments, mut written) = (vec!["distcp".to_owned()], action.child_texts("arg").into_iter());
    while let Some(mut argument) = written.next() {
        if argument == "-D" {
            argument += &written.next().unwrap_or_default();
        }
        // The keys of an object store go through the site files.
        match argument.strip_prefix("-D").and_then(|pair| pair.split_once('=')) {
            Some((name, value)) if secrets::is_secret(name, value) => {
                job.secrets.add(secrets::in_setting(name, value));
                job.configuration.set(name.trim(), value);
            }
            _ => arguments.push(argument),
        }
    }
    let variables = job.hadoop_variables(&job.java_options()?)?;
    let exit = job.run(&Program { name, arguments, variables, hadoop: Hadoop::Fully, ..Program::default() }).await?;
    let Some(status) = exit.status.code().filter(|status| *status != 0) else { return exit.of_tool("DistcpMain") };
    let status = if status == UNKNOWN_ERROR.rem_euclid(256) { UNKNOWN_ERROR } else { (status as i8).into() };
    let cause = exit.found.cause.text().map(|cause| format!(": {cause}")).unwrap_or_default();
    Err(Failure::thrown(format_args!("Returned value from distcp is non-zero ({status}){cause}")))
}
