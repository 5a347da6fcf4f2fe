//! The `hive2` action: Beeline, to a HiveServer2.

use howdah_common::{configuration::Configuration, xml::Element};

use super::{Context, script};
use crate::{
    failure::Failure,
    layout::Private,
    program::{Hadoop, Job, Program, secrets},
};

const FORBIDDEN: [&str; 8] = ["-u", "-n", "-p", "-d", "-e", "-f", "-a", "--help"];
/// Beeline asks for a password if it is given none.
const NO_PASSWORD: &str = "DUMMY";

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    let (mut url, password) = (action.child_text("jdbc-url").unwrap_or_default(), action.child_text("password"));
    job.secrets.add(secrets::in_url(&url).into_iter().chain(password.as_deref()));
    let mut variables = job.hadoop_variables(&job.java_options()?)?;
    if !secrets::in_url(&url).is_empty() {
        // Beeline takes a URL that is a bare name from a variable.
        variables.push(("BEELINE_URL_HOWDAH".into(), std::mem::replace(&mut url, "howdah".into()).into()));
    }
    let password_file = job.write_private(Private::Other("password"), password.as_deref().unwrap_or(NO_PASSWORD))?;
    let (user, script) = (&context.assignment.user, script::file(&job)?);
    let fixed = ["-u", &url, "-n", user, "-w", &password_file, "-d", "org.apache.hive.jdbc.HiveDriver", "-f", &script];
    let mut arguments = Vec::from(fixed.map(str::to_owned));
    arguments.extend(script::hive_variables(&job)?);
    arguments.extend(script::arguments(&job, "Beeline", &FORBIDDEN)?);
    if context.has_tokens && !context.assignment.credentials.is_empty() {
        arguments.extend(["-a", "delegationToken"].map(str::to_owned));
    }
    // As in Oozie, no other setting reaches the server.
    let tags = job.configuration.iter().filter(|(name, _)| *name == "mapreduce.job.tags");
    for (name, value) in tags.chain(script::oozie_settings(&job, "oozie.hive2")) {
        arguments.extend(["--hiveconf".to_owned(), format!("{name}={value}")]);
    }
    let hadoop = Hadoop::With(Configuration::new());
    job.run(&Program { name, arguments, variables, hadoop, ..Program::default() }).await?.of_tool("Hive2Main")
}
