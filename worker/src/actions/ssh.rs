//! The `ssh` action: runs a command on another machine, over one connection that lasts as long as the command.

use howdah_common::{hosts, xml::Element};
use howdah_proto::worker::outcome::Ending;

use super::{Context, Success};
use crate::{
    failure::Failure,
    program::{
        Job, Program,
        watch::{REMOTE_END, REMOTE_START},
    },
};

/// As in Oozie: keys only, and no check of the host's key.
const OPTIONS: [&str; 4] = ["BatchMode=yes", "StrictHostKeyChecking=no", "ConnectTimeout=20", "ServerAliveInterval=30"];
/// What `ssh` says, and Oozie's class and code for it.
const START_ERRORS: [(&str, Ending, &str); 6] = [
    ("Could not resolve hostname", Ending::Transient, "COULD_NOT_RESOLVE_HOST"),
    ("timed out", Ending::Transient, "COULD_NOT_CONNECT"),
    ("Connection refused", Ending::Transient, "COULD_NOT_CONNECT"),
    ("No route to host", Ending::Transient, "COULD_NOT_CONNECT"),
    ("Permission denied", Ending::NonTransient, "AUTH_FAILED"),
    ("Host key verification failed", Ending::NonTransient, "AUTH_FAILED"),
];

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let destination = destination(context, &action.child_text("host").unwrap_or_default())?;
    let (job, name) = Job::for_tool(context, action).await?;
    let mut arguments: Vec<_> = OPTIONS.iter().flat_map(|option| ["-o", option]).map(str::to_owned).collect();
    arguments.extend(["-T".to_owned(), "--".to_owned(), destination.clone(), remote_line(action)]);
    let exit =
        job.run(&Program { name, arguments, prints_output: true, is_tethered: true, ..Program::default() }).await?;
    match (exit.found.remote_status, exit.found.started_remotely) {
        (Some(0), _) => exit.found.capture.finish().map(Success::capturing),
        (Some(status), _) => Err(Failure::new(Ending::ProgramFailed, "E1111", format_args!("Exit code:{status}"))),
        (None, true) => Err(Failure::lost(&format!("the connection to {destination} broke"))),
        (None, false) => {
            let said = context.output.stderr_tail();
            let known = START_ERRORS.iter().find(|(words, ..)| said.contains(words));
            let (ending, code) = known.map_or((Ending::Error, "UNKNOWN_ERROR"), |(_, ending, code)| (*ending, *code));
            let cause = said.lines().last().unwrap_or("ssh printed nothing");
            Err(Failure::coded(ending, code, format_args!("the command did not start on {destination}: {cause}")))
        }
    }
}

fn destination(context: &Context<'_>, host: &str) -> Result<String, Failure> {
    let own = &context.assignment.user;
    // `ssh` also takes `ssh://user@host/`, where an `@` further on would not start the host.
    let machine = if own.contains(':') || host.contains("://") { "" } else { host.rsplit('@').next().unwrap_or(host) };
    hosts::check(context.site, hosts::SSH, machine).map_err(|cause| Failure::error("HW007", cause))?;
    match host.split_once('@') {
        None => Ok(format!("{own}@{host}")),
        Some((user, _))
            if user != own && context.site.get_bool("oozie.action.ssh.allow.user.at.host") == Some(false) =>
        {
            Err(Failure::error(
                "ERR_USER_MISMATCH",
                format_args!("user mismatch between oozie user [{own}] and ssh user [{user}]"),
            ))
        }
        Some(_) => Ok(host.to_owned()),
    }
}

/// As in Oozie, the remote shell interprets the command and its arguments once, and `<args>` are then split again.
///
/// The wrapper kills the command when its stdin closes, so that a kill or a lost launcher leaves nothing running.
fn remote_line(action: &Element) -> String {
    let whole = action.child_texts("arg");
    let call = if whole.is_empty() { "$*" } else { "\"$@\"" };
    let wrapper = format!(
        "exec 3<&0; echo \"{REMOTE_START}$$\" >&2; \"${{SHELL:-sh}}\" -c \"$1\" </dev/null 3<&- & command=$!; \
         (read line <&3; kill -KILL 0) >/dev/null 2>&1 & guard=$!; \
         wait $command; status=$?; kill $guard; echo \"{REMOTE_END}$status\" >&2"
    );
    let is_quoted = |text: &str| ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    let whole = whole.iter().map(|text| match text.as_str() {
        "" => "''".to_owned(),
        text if is_quoted(text) => text.to_owned(),
        text => text.replace(' ', "\\ "),
    });
    let command = action.child_text("command").unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let words: Vec<_> = [command].into_iter().chain(action.child_texts("args")).chain(whole).collect();
    // All of it is within the wrapper, also what follows a `&&` or redirects stderr.
    let line = format!("sh -c '{call}' howdah {}", words.join(" "));
    format!("sh -c '{wrapper}' howdah '{}'", line.replace('\'', "'\\''"))
}
