//! The `sqoop` action.

use std::time::Duration;

use howdah_common::xml::Element;

use super::{Context, Success, counters};
use crate::{
    failure::Failure,
    hadoop::{self, helper},
    layout::Private,
    program::{Hadoop, Job, Program, children, secrets},
};

const COUNTERS_LIMIT: Duration = Duration::from_secs(120);
/// Each place in the command line that holds a secret gets a file of its own.
const OPTION_FILES: [(&str, Private); 2] =
    [("--password", Private::Other("password")), ("--connect", Private::Other("connect"))];

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    let mut arguments = words(action, job.flag("oozie.action.sqoop.shellsplitter") == Some(true))?;
    for (option, file) in OPTION_FILES {
        let Some(index) = arguments.windows(2).position(|pair| pair[0] == option) else { continue };
        let value = arguments[index + 1].clone();
        let found = secrets::in_setting(option, &value);
        // Sqoop reads a file by lines, and takes one pair of quotes off each.
        if !found.is_empty() && !value.contains(['\r', '\n']) {
            let file = job.write_private(file, &format!("{option}\n\"{value}\"\n"))?;
            arguments.splice(index..index + 2, ["--options-file".to_owned(), file]);
        }
        job.secrets.add(found);
    }
    let variables = job.hadoop_variables(&job.java_options()?)?;
    job.run(&Program { name, arguments, variables, hadoop: Hadoop::Fully, ..Program::default() })
        .await?
        .of_tool("SqoopMain")?;
    // The rows have moved, so it would be wrong to fail the action now, and so to have it run again.
    if let Err(cause) = fetch_counters(&job).await {
        context.output.note(&format!("the counters could not be read: {cause}"));
    }
    counters::collect(&job, true)
}

fn words(action: &Element, as_a_shell: bool) -> Result<Vec<String>, Failure> {
    let mut words = match action.child_text("command") {
        Some(command) if as_a_shell => {
            shlex::split(&command).ok_or_else(|| Failure::error("SQOOP002", "the <command> has an unclosed quote"))?
        }
        // Quotes and line breaks stay in the words, as in Oozie.
        Some(command) => command.split(' ').filter(|word| !word.is_empty()).map(str::to_owned).collect(),
        None => action.child_texts("arg"),
    };
    if matches!(&words[..], [first, second, ..] if first.eq_ignore_ascii_case("sqoop") && !second.starts_with('-')) {
        words.remove(0);
    }
    Ok(words)
}

async fn fetch_counters(job: &Job<'_>) -> Result<(), Box<dyn std::error::Error>> {
    let (context, ids) = (job.context, children::ids(job.folder()));
    if ids.is_empty() {
        return Ok(());
    }
    let site_files = Private::SiteFiles.within(job.folder());
    let command = helper::command(context.layout, context.site, "howdah.Counters", Some(&site_files))?;
    let mut command = command.ok_or("`hadoop` is not on this worker")?;
    command.arg("MAP_REDUCE").args(ids).current_dir(job.folder());
    command.env(hadoop::user_variable(job.cluster(), job.context.own_uid.is_some()), &context.assignment.user);
    let output = tokio::time::timeout(COUNTERS_LIMIT, command.output()).await??;
    if output.status.success() { Ok(()) } else { Err(helper::last_words(&output.stderr).into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_at_spaces_unless_quoting_is_asked_for() {
        let action = Element::parse("<sqoop><command>sqoop eval  -e 'select 1'</command></sqoop>").unwrap();
        assert_eq!(words(&action, false).unwrap(), ["eval", "-e", "'select", "1'"]);
        assert_eq!(words(&action, true).unwrap(), ["eval", "-e", "select 1"]);
    }
}
