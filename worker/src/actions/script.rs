//! What `pig`, `hive` and `hive2` share: a script or query, its parameters, and arguments of which some are forbidden.

use crate::{failure::Failure, layout::Private, program::Job};

/// The script's name in the work folder.
pub(super) fn file(job: &Job) -> Result<String, Failure> {
    let text = job.context.submitted_script().map(str::to_owned).or(job.action.child_text("query"));
    match text {
        // Beeline skips a last line that has no end.
        Some(text) => job.write_private(Private::Other("script"), &(text + "\n")),
        // With `./`, no name reads as an option or a URI.
        None => {
            let path = job.action.child_text("script").unwrap_or_default();
            Ok(format!("./{}", path.rsplit(['#', '/']).next().unwrap_or_default()))
        }
    }
}

pub(super) fn arguments(job: &Job, tool: &str, forbidden: &[&str]) -> Result<Vec<String>, Failure> {
    let arguments = job.action.child_texts("argument");
    match arguments.iter().find(|argument| forbidden.contains(&argument.as_str())) {
        Some(argument) => Err(Failure::thrown(format_args!("Error: {tool} argument {argument} is not supported"))),
        None => Ok(arguments),
    }
}

/// `--hivevar name=value` for each `<param>`.
pub(super) fn hive_variables(job: &Job) -> Result<Vec<String>, Failure> {
    let mut arguments = Vec::new();
    for (parameter, number) in job.action.child_texts("param").into_iter().zip(1..) {
        if parameter.find('=').is_none_or(|position| position == 0) {
            return Err(Failure::thrown(format_args!("<param> number {number} is not name=value")));
        }
        arguments.extend(["--hivevar".to_owned(), parameter]);
    }
    Ok(arguments)
}

/// The `oozie.*` settings that are passed on, as Oozie passes them. `own` starts those of the action's type.
pub(super) fn oozie_settings<'a>(job: &'a Job, own: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let is_passed =
        move |name: &str| name.starts_with("oozie.") && !name.starts_with("oozie.launcher") && !name.starts_with(own);
    job.configuration
        .iter()
        .filter(move |(name, value)| is_passed(name) && !crate::program::secrets::is_secret(name, value))
}
