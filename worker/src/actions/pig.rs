//! The `pig` action.

use howdah_common::{properties, time::Timestamp, xml::Element};

use super::{Context, Success, counters, script};
use crate::{
    failure::Failure,
    hadoop::distribution::is_cache_list,
    layout::Private,
    program::{Hadoop, Job, Program},
};

const FORBIDDEN: [&str; 12] =
    ["-4", "-log4jconf", "-e", "-execute", "-f", "-file", "-l", "-logfile", "-r", "-dryrun", "-P", "-propertyFile"];
const LISTENER: &str = "pig.notification.listener";
const LOG: Private = Private::Other("pig.log");
/// Oozie reports this one, whichever of its statuses Pig gave.
const FAILURE: i32 = 2;

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let (job, name) = Job::for_tool(context, action).await?;
    // Hadoop's settings reach Pig through the site files, where the cluster's address is in a form that Java takes.
    let mut settings = job.configuration.clone();
    settings
        .retain(|name, _| !["fs.default.name", "yarn.resourcemanager.address"].contains(&name) && !is_cache_list(name));
    let file =
        job.write_private(Private::Other("pig.properties"), &properties::write(&settings, Timestamp::from_millis(0)))?;
    let mut arguments =
        vec!["-propertyFile".into(), file, "-logfile".into(), LOG.name(), "-file".into(), script::file(&job)?];
    if job.flag(counters::STATS_SETTING) == Some(true) && !settings.contains(LISTENER) {
        // Pig makes its listener before it reads the file.
        arguments.insert(0, format!("-D{LISTENER}=howdah.PigListener"));
    }
    arguments.extend(action.child_texts("param").into_iter().flat_map(|parameter| ["-param".to_owned(), parameter]));
    arguments.extend(script::arguments(&job, "Pig", &FORBIDDEN)?);

    let options = job.java_options()?;
    let mut variables = job.hadoop_variables(&options)?;
    variables.push(job.options_variable("PIG_OPTS", &options));
    let exit = job.run(&Program { name, arguments, variables, hadoop: Hadoop::Fully, ..Program::default() }).await?;
    if !exit.status.success() {
        // Pig points to this file for the details, and the work folder is about to go.
        job.read_private(LOG).inspect(|log| context.output.note(&format!("Pig's log:\n{}", job.secrets.mask(log))));
        return Err(exit.failure("PigMain", FAILURE));
    }
    counters::collect(&job, true)
}
