//! The `git` action: clones a repository, and copies it with its `.git` to a file system.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use howdah_common::xml::Element;
use howdah_filesystems::Uri;

use super::Context;
use crate::{
    failure::Failure,
    layout::Private,
    program::{Job, Program},
};

const CLONE: Private = Private::Other("clone");
const MAX_KEY_BYTES: u64 = 64 << 10;
/// Git has others, which run commands.
const PROTOCOLS: &str = "file:git:http:https:ssh";

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let text = |name| action.child_text(name).filter(|text| !text.is_empty());
    let required = |name| text(name).ok_or_else(|| Failure::error("GIT010", format_args!("<{name}> is empty")));
    let (url, destination) = (required("git-uri")?, on_name_node(context, action, &required("destination-uri")?)?);
    let Some((scheme, rest)) = url.split_once("://") else {
        return Err(Failure::thrown("<git-uri> needs a scheme, such as https:// or ssh://"));
    };
    let (mut job, name) = Job::for_tool(context, action).await?;
    let mut ssh = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no".to_owned();
    if let Some(path) = text("key-path") {
        let key = read_key(context, &on_name_node(context, action, &path)?).await?;
        job.write_private(Private::Other("key"), &key)?;
        ssh += " -o IdentitiesOnly=yes -i \"$HOWDAH_GIT_KEY\"";
    }
    let key = Private::Other("key").within(job.folder());
    let mut variables = vec![("HOWDAH_GIT_KEY".to_owned(), key.into_os_string())];
    let mut set = |name: &str, value: &str| variables.push((name.to_owned(), value.into()));
    [("GIT_SSH_COMMAND", ssh.as_str()), ("GIT_ALLOW_PROTOCOL", PROTOCOLS), ("GIT_TERMINAL_PROMPT", "0")]
        .into_iter()
        .for_each(|(name, value)| set(name, value));
    let mut shown = url.clone();
    let login = rest.split('/').next().and_then(|authority| authority.rsplit_once('@')).map(|(login, _)| login);
    // Over HTTP, a user's name alone is a token.
    if let Some(login) = login.filter(|login| scheme.starts_with("http") || login.contains(':')) {
        // This keeps it off the command line, and out of the `.git/config` that is copied.
        shown = format!("{scheme}://{}", &rest[login.len() + 1..]);
        job.secrets.add(login.splitn(2, ':').last());
        set("GIT_CONFIG_COUNT", "1");
        set("GIT_CONFIG_KEY_0", &format!("url.{url}.insteadOf"));
        set("GIT_CONFIG_VALUE_0", &shown);
    }
    let mut arguments = vec!["clone".to_owned(), "--config=core.symlinks=false".to_owned()];
    arguments.extend(
        text("branch").into_iter().flat_map(|branch| ["--single-branch".to_owned(), format!("--branch={branch}")]),
    );
    arguments.extend(["--".to_owned(), shown, CLONE.name()]);
    let exit = job.run(&Program { name, arguments, variables, ..Program::default() }).await?;
    if !exit.status.success() {
        let cause = exit.found.cause.text().unwrap_or_else(|| job.explain("git", exit.status));
        return Err(Failure::thrown(format_args!("Unable to clone Git repo: {cause}")));
    }
    let copied = copy(context, &CLONE.within(job.folder()), &destination).await;
    copied.map_err(|cause| Failure::thrown(format_args!("the clone could not be copied: {cause}")))
}

fn on_name_node(context: &Context<'_>, action: &Element, path: &str) -> Result<Uri, Failure> {
    let name_node = Uri::parse(&action.child_text("name-node").unwrap_or_default()).map_err(Failure::fetching)?;
    let home = name_node.with_path("/user").child(&context.assignment.user);
    home.join(path).map_err(Failure::fetching)
}

async fn read_key(context: &Context<'_>, path: &Uri) -> Result<String, Failure> {
    let unverified =
        |error| Failure::error("GIT011", format_args!("Not able to verify permissions on key file {error}"));
    let files = context.files(path).map_err(unverified)?;
    let permission = files.status(path).await.map_err(unverified)?.permission;
    if permission & 0o004 != 0 {
        return Err(Failure::error(
            "GIT012",
            format_args!("everybody can read the key {path}; its mode is {permission:o}"),
        ));
    }
    let key = files.read(path, MAX_KEY_BYTES).await.map_err(unverified)?;
    // OpenSSH refuses a key with CRLF, or without its last line break.
    Ok(String::from_utf8_lossy(&key).lines().flat_map(|line| [line, "\n"]).collect())
}

async fn copy(context: &Context<'_>, clone: &Path, destination: &Uri) -> Result<(), Box<dyn std::error::Error>> {
    let files = context.files(destination)?;
    let mut pending = vec![(clone.to_owned(), destination.clone())];
    while let Some((folder, target)) = pending.pop() {
        files.mkdirs(&target).await?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (source, target) = (entry.path(), target.child(&entry.file_name().to_string_lossy()));
            if entry.file_type()?.is_dir() {
                pending.push((source, target));
            } else {
                // Git's objects are read-only, and the next run must be able to replace their copies.
                fs::set_permissions(
                    &source,
                    fs::Permissions::from_mode(entry.metadata()?.permissions().mode() | 0o200),
                )?;
                files.upload(&source, &target).await?;
            }
        }
    }
    Ok(())
}
