//! The `java` action: calls a main class, with Hadoop's classes where the worker has them.

use std::{fs::File, io::Read};

use howdah_common::{configuration::Configuration, properties, time::Timestamp, xml::Element};

use super::{Context, Success};
use crate::{
    failure::Failure,
    layout::Private,
    program::{Capture, Hadoop, Job, Program},
    tools,
};

const OUTPUT: Private = Private::Other("output.properties");
/// The other files that Oozie lets a program write. Nothing reads them.
const UNREAD_FILES: [&str; 3] = ["stats.properties", "externalChildIDs", "newId"];

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let (job, name) = Job::for_tool(context, action).await?;
    let mut system = system_properties(&job);
    let mut options = Vec::new();
    for option in job.java_options()? {
        let property = option.strip_prefix("-D").map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        // The others stay options, since the JVM reads some, such as `file.encoding`, only while it starts.
        match property.filter(|(name, value)| {
            option.contains(char::is_whitespace) || crate::program::secrets::is_secret(name, value)
        }) {
            Some((name, value)) => system.set(name, value),
            None => options.push(option),
        }
    }
    let (mut arguments, mut variables) = (Vec::new(), Vec::new());
    if tools::find(context.site, "hadoop").is_some() {
        variables = job.hadoop_variables(&options)?;
        variables.push(("HADOOP_USER_CLASSPATH_FIRST".into(), "true".into()));
    } else {
        variables.push(("CLASSPATH".into(), job.class_path()?.join(":".as_ref())));
        arguments = options;
    }
    let file =
        job.write_private(Private::Other("system.properties"), &properties::write(&system, Timestamp::from_millis(0)))?;
    arguments.extend(["howdah.JavaMain".to_owned(), file, action.child_text("main-class").unwrap_or_default()]);
    let keeps_empty = context.site.get_bool("oozie.action.null.args.allowed") != Some(false);
    arguments.extend(action.child_texts("arg").into_iter().filter(|argument| keeps_empty || !argument.is_empty()));

    let exit = job.run(&Program { name, arguments, variables, hadoop: Hadoop::Perhaps, ..Program::default() }).await?;
    if let Some(thrown) = job.read_private(Private::Thrown) {
        return Err(Failure::thrown(job.secrets.mask(&thrown)));
    }
    let recorded = job.read_private(Private::Status).and_then(|status| status.parse::<i32>().ok());
    let by_system = exit.status.code().map(|code| if code == 255 { -1 } else { code });
    match recorded.or(by_system) {
        Some(0) if exit.status.success() => captured(&job).map(Success::capturing),
        code => Err(exit.failure("JavaMain", code.filter(|code| *code != 0).or(by_system).unwrap_or(1))),
    }
}

fn system_properties(job: &Job) -> Configuration {
    let known = ["oozie.job.id", "oozie.action.id", "oozie.job.launch.time"];
    let mut system: Configuration = job.configuration.iter().filter(|(name, _)| known.contains(name)).collect();
    system.set("oozie.launcher.job.id", &job.context.assignment.job_id);
    let files = UNREAD_FILES.map(|name| (name, Private::Other(name).name()));
    for (key, name) in [("conf.xml", job.configuration_name().to_owned()), ("output.properties", OUTPUT.name())]
        .into_iter()
        .chain(files)
    {
        system.set(format!("oozie.action.{key}"), job.folder().join(name).to_string_lossy());
    }
    system
}

/// A program that wrote nothing captures nothing.
fn captured(job: &Job) -> Result<Option<String>, Failure> {
    let (mut capture, mut bytes) = (job.capture()?, Vec::new());
    if let Ok(file) = File::open(OUTPUT.within(job.folder())) {
        file.take(Capture::CEILING_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Failure::thrown)?;
    }
    capture.push(&bytes);
    capture.finish().map_err(|failure| failure.with_detail("raise oozie.action.max.output.data, or write less"))
}
