//! One node of a workflow, with the output, command and configuration of one of its attempts.

use std::time::Duration;

use howdah_engine::views::Status;
use howdah_proto::api::{self, jobs_server::Jobs};
use howdah_proto::model::NodeStatus;
use maud::{Markup, Render, html};
use tonic::Request;

use super::clock::span;
use super::frame::Pace;
use super::link::Link;
use super::{Shown, Visit, job, marks, output};

/// A worker that has gone must not hold up the page, which is where its loss is explained.
const WORKER_WAIT: Duration = Duration::from_secs(3);
const PARTS: [(&str, &str); 4] =
    [("stdout", "stdout"), ("stderr", "stderr"), ("command", "Command"), ("configuration", "Configuration")];

pub fn kind(node: &api::Node) -> String {
    if node.r#type == "switch" { "decision".to_owned() } else { node.r#type.trim_matches(':').to_lowercase() }
}

/// `pace` is the page's, and is changed to suit what is shown.
pub async fn panel(visit: &Visit, name: &str, node: Option<&api::Node>, pace: &mut Pace) -> Shown<Markup> {
    let Some(node) = node else {
        return Ok(html! { section #node .card { h2 { (name) } p.muted { "The run has not reached this node." } } });
    };
    let (clock, status) = (&visit.clock, Status::Node(node.status()));
    let number = visit.number("attempt")?.unwrap_or(node.attempts.len());
    let attempt = node.attempts.get(number.wrapping_sub(1));
    let was_retried = number < node.attempts.len();
    let has_failed = was_retried || matches!(node.status(), NodeStatus::Error | NodeStatus::Failed);
    // What the node holds is about its last attempt.
    let outcome = |text: &str| if was_retried { Markup::default() } else { text.render() };
    let part = visit.param("stream").unwrap_or(if has_failed { "stderr" } else { "stdout" });
    let here = visit.link().keeping(&["job", "errors", "attempt"]).node(name);
    let (mut applications, mut shown) = (Vec::new(), Markup::default());
    if let Some(attempt) = attempt.filter(|attempt| !attempt.id.is_empty()) {
        let read = tokio::time::timeout(WORKER_WAIT, read_part(visit, node, attempt, (part, &here), &mut applications));
        shown = match read.await {
            Ok(Ok(shown)) => shown,
            Ok(Err(trouble)) if !trouble.is_passing() => return Err(trouble),
            Ok(Err(trouble)) => unreadable(node, attempt, &trouble.message),
            Err(_) => unreadable(
                node,
                attempt,
                &format!("the worker {} and the archive did not answer in time", attempt.worker),
            ),
        };
        if visit.param("find").or(visit.param("at")).is_some() {
            *pace = Pace::Still;
        }
        let tabs = PARTS.map(|(key, label)| (label.render(), here.with("stream", key), key == part));
        shown = html! { (marks::choices("tabs", "Parts of the attempt", tabs)) (shown) };
    } else if !node.conf.is_empty() {
        shown = marks::listing("The node's XML", &node.conf);
    }

    let (start, end) = attempt.map_or((node.start_time, node.end_time), |it| (Some(it.start_time), it.end_time));
    let is_parent = node.r#type == "sub-workflow" && !node.external_id.is_empty();
    let facts = [
        ("Type", kind(node).render()),
        ("Started", html! { @if let Some(start) = start { (clock.second(start)) } }),
        ("Duration", html! { @if let Some(start) = start { (span(end.unwrap_or(clock.now) - start)) } }),
        (
            "Worker",
            html! { @if let Some(it) = attempt.filter(|it| !it.worker.is_empty()) {
                a href=(Link::view("cluster").at("workers")) { (it.worker) }
            } },
        ),
        ("Went on to", outcome(&node.transition)),
        ("Error code", outcome(&node.error_code)),
        ("Error message", outcome(&node.error_message)),
        (
            "Sub-workflow",
            html! { @if is_parent { a href=(Link::job(&node.external_id)) { code { (node.external_id) } } } },
        ),
        ("YARN", html! { @for application in &applications { div { (application) } } }),
    ];
    let attempts =
        (1..=node.attempts.len()).map(|it| (html! { "Attempt " (it) }, here.with("attempt", it), it == number));
    Ok(html! {
        section #node .card {
            div.heading {
                h2 { (name) }
                @if was_retried { (marks::BAD.badge("Failed, and was retried")) } @else { (marks::badge(status)) }
            }
            @if node.attempts.len() > 1 { (marks::choices("chips", "Attempts", attempts)) }
            (marks::facts(facts))
            @if !node.reason.is_empty() && !was_retried { p.muted { (name) " " (clock.within(&node.reason)) } }
            @if !node.data.is_empty() && !was_retried { (captured(&node.data)) }
            (shown)
        }
    })
}

async fn read_part(
    visit: &Visit,
    node: &api::Node,
    attempt: &api::Attempt,
    (part, here): (&str, &Link),
    applications: &mut Vec<Markup>,
) -> Shown<Markup> {
    let request = api::GetAttemptRequest { user: visit.user.clone(), attempt_id: attempt.id.clone() };
    let detail = visit.jobs.get_attempt(Request::new(request)).await?.into_inner();
    *applications = detail.applications.iter().map(application).collect();
    Ok(match part {
        "command" if detail.commands.is_empty() => html! { p.empty { "This attempt ran no command." } },
        "command" => html! {
            @for command in &detail.commands {
                (marks::listing("Command", shell_line(&command.words)))
                (marks::facts([("Folder", marks::code(&command.folder))]))
                @if !command.environment.is_empty() {
                    h3 { "Environment" }
                    (marks::properties("Environment", &command.environment))
                }
            }
        },
        "configuration" => html! {
            (marks::listing("The action's XML", &node.conf))
            @if !detail.configuration.is_empty() { (marks::properties("Configuration", &detail.configuration)) }
        },
        stream => output::viewer(visit, &attempt.id, &detail, stream, here).await?,
    })
}

fn application(api::Application { id, url }: &api::Application) -> Markup {
    html! { @if url.is_empty() { (id) } @else { a href=(url) rel="noreferrer" { (id) } } }
}

/// A download waits longer, and also works with a worker of an older release.
fn unreadable(node: &api::Node, attempt: &api::Attempt, cause: &str) -> Markup {
    html! {
        (job::notice(marks::WARNING, format!("This cannot be read now: {cause}")))
        p.buttons {
            @for stream in ["stdout", "stderr"] {
                a.button href=(output::file(&attempt.id, stream)) { "Try to download " (stream) }
            }
        }
        @if !node.stderr_tail.is_empty() { (marks::listing("What is known of stderr", &node.stderr_tail)) }
    }
}

fn captured(data: &str) -> Markup {
    let shown = match howdah_common::properties::parse("", data) {
        Ok(read) => {
            let properties: Vec<_> =
                read.iter().map(|(name, value)| howdah_proto::model::Property::new(name, value)).collect();
            marks::properties("Captured output", &properties)
        }
        Err(_) => marks::listing("Captured output", data),
    };
    html! { h3 { "Captured output" } (shown) }
}

/// As a shell would need it, so that it can be pasted into one.
fn shell_line(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "_-./:=,@%+".contains(it));
    let quoted =
        |word: &String| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shown_command_gives_a_shell_the_same_words() {
        let words = ["printf", "[%s]", "it's", "", "$HOME `id` \"x\"\n;", "a=b"].map(str::to_owned);
        let output = std::process::Command::new("sh").args(["-c", &shell_line(&words)]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), "[it's][][$HOME `id` \"x\"\n;][a=b]");
    }
}
