//! The `map-reduce` action: a job that its configuration describes, in either API, or by streaming or pipes.

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_proto::worker::outcome::Ending;

use super::{Context, Success, counters};
use crate::{
    failure::Failure,
    layout::Private,
    program::{Hadoop, Job, Program},
};

const UBER_JAR: &str = "oozie.mapreduce.uber.jar";
const UBER_JAR_SWITCH: &str = "oozie.action.mapreduce.uber.jar.enable";
const STREAMING_PRESETS: [(&str, &str); 7] = [
    ("mapred.mapper.class", "org.apache.hadoop.streaming.PipeMapper"),
    ("mapred.reducer.class", "org.apache.hadoop.streaming.PipeReducer"),
    ("mapred.map.runner.class", "org.apache.hadoop.streaming.PipeMapRunner"),
    ("mapred.input.format.class", "org.apache.hadoop.mapred.TextInputFormat"),
    ("mapred.output.format.class", "org.apache.hadoop.mapred.TextOutputFormat"),
    ("mapred.output.key.class", "org.apache.hadoop.io.Text"),
    ("mapred.output.value.class", "org.apache.hadoop.io.Text"),
];
const STREAMING_ELEMENTS: [(&str, &str); 3] = [
    ("mapper", "stream.map.streamprocessor"),
    ("reducer", "stream.reduce.streamprocessor"),
    ("record-reader", "stream.recordreader.class"),
];
/// An element, its setting, and the part that then runs in Java.
const PIPES_ELEMENTS: [(&str, &str, Option<&str>); 5] = [
    ("map", "mapred.mapper.class", Some("mapper")),
    ("reduce", "mapred.reducer.class", Some("reducer")),
    ("inputformat", "mapred.input.format.class", Some("recordreader")),
    ("writer", "mapred.output.format.class", Some("recordwriter")),
    ("partitioner", "mapred.partitioner.class", None),
];

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    let (kind, mut settings) = match (action.child("streaming"), action.child("pipes")) {
        (Some(element), _) => ("streaming", streaming(element)?),
        (_, Some(element)) => ("pipes", pipes(context, element)?),
        _ => ("plain", uber_jar(&job)?),
    };
    settings.set("mapreduce.client.genericoptionsparser.used", "true");
    // What the action sets comes later, and so wins also where it uses a setting's other name.
    settings.extend(job.configuration.iter());
    job.configuration = settings;

    let mut arguments = vec!["howdah.MapReduce".to_owned(), kind.to_owned()];
    arguments.extend(action.child_text("config-class"));
    let variables = job.hadoop_variables(&job.java_options()?)?;
    let exit = job.run(&Program { name, arguments, variables, hadoop: Hadoop::Fully, ..Program::default() }).await?;
    if let Some(thrown) = job.read_private(Private::Thrown) {
        return Err(Failure::thrown(job.secrets.mask(&thrown)));
    } else if let Some(cause) = job.read_private(Private::Failed) {
        // As in Oozie, a job that failed gives no error code.
        return Err(Failure::new(Ending::ProgramFailed, "", job.secrets.mask(&cause)));
    }
    exit.of_tool("MapReduceMain")?;
    counters::collect(&job, false)
}

fn streaming(element: &Element) -> Result<Configuration, Failure> {
    let mut settings = Configuration::from_iter(STREAMING_PRESETS);
    settings
        .extend(STREAMING_ELEMENTS.into_iter().filter_map(|(child, name)| Some((name, element.child_text(child)?))));
    for mapping in element.child_texts("record-reader-mapping") {
        let misshapen = || Failure::thrown(format_args!("the record-reader-mapping [{mapping}] is not name=value"));
        let (name, value) = mapping.split_once('=').ok_or_else(misshapen)?;
        settings.set(format!("stream.recordreader.{name}"), value);
    }
    settings.extend(
        Some(element.child_texts("env").join(" ")).filter(|it| !it.is_empty()).map(|it| ("stream.addenvironment", it)),
    );
    Ok(settings)
}

fn pipes(context: &Context<'_>, element: &Element) -> Result<Configuration, Failure> {
    let mut settings = Configuration::new();
    for (child, name, part) in PIPES_ELEMENTS {
        if let Some(class) = element.child_text(child) {
            settings.set(name, class);
            settings.extend(part.map(|part| (format!("hadoop.pipes.java.{part}"), "true")));
        }
    }
    if let Some(program) = element.child_text("program") {
        settings
            .set("hadoop.pipes.executable", context.in_application(&program).map_err(Failure::fetching)?.to_string());
    }
    Ok(settings)
}

fn uber_jar(job: &Job) -> Result<Configuration, Failure> {
    let Some(path) = job.configuration.get(UBER_JAR) else { return Ok(Configuration::new()) };
    if job.context.site.get_bool(UBER_JAR_SWITCH) != Some(true) {
        let message =
            format!("{UBER_JAR} property is not allowed.  Set {UBER_JAR_SWITCH} to true in oozie-site to enable.");
        return Err(Failure::error("MR003", message));
    }
    let jar = job.context.in_application(path.trim()).map_err(Failure::fetching)?;
    Ok(Configuration::from_iter([("mapreduce.job.jar", jar.to_string())]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streaming_elements_become_settings() {
        let xml = "<streaming><mapper> cat </mapper><record-reader-mapping>begin=a=b</record-reader-mapping>\
            <env>A=1</env><env>B=2</env></streaming>";
        let settings = streaming(&Element::parse(xml).unwrap()).unwrap();
        let names = ["map.streamprocessor", "reduce.streamprocessor", "recordreader.begin", "addenvironment"];
        let values = names.map(|name| settings.get(&format!("stream.{name}")));
        assert_eq!(values, [Some("cat"), None, Some("a=b"), Some("A=1 B=2")]);
    }
}
