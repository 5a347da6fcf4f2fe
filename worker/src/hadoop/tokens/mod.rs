//! An action's delegation tokens. A JVM with the worker's keytab gets them, renews them, and cancels them at the end.
//!
//! `worker/helper/src/howdah/Tokens.java` is the other end. It cancels them when its stdin closes, so also if the
//! launcher dies.

mod wishes;

use std::{io, path::Path, process::Stdio, time::Duration};

use howdah_common::{properties, time::Timestamp};
use howdah_proto::worker::outcome::Ending;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout},
};

use super::helper;
use crate::{
    actions::{Context, number},
    failure::Failure,
    launcher::output::Output,
    layout::Private,
};

pub(crate) const VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
/// By default, YARN cancels a job's tokens when that job ends.
pub(crate) const KEEPING: [&str; 2] =
    ["mapreduce.job.complete.cancel.delegation.tokens", "tez.cancel.delegation.tokens.on.completion"];
const FETCH_LIMIT: Duration = Duration::from_secs(180);
const CLASS_PATH_SETTING: &str = "howdah.credentials.classpath";
const LINGER_SETTING: &str = "howdah.tokens.linger.seconds";
/// An application needs its tokens until it has been killed, and its node managers need them to save its logs.
const DEFAULT_LINGER_SECONDS: u32 = 60;

/// To drop it has the tokens cancelled.
pub(crate) struct Keeper {
    orders: ChildStdin,
    news: Lines<BufReader<ChildStdout>>,
}

impl Keeper {
    /// Returns once the tokens are in the work folder. `None` if the action needs none.
    pub async fn start(context: &Context<'_>) -> Result<Option<Self>, Failure> {
        let Some((cluster, mut wishes)) = wishes::of(context)? else { return Ok(None) };
        let local = |error: io::Error| Failure::local("start its helper for tokens", &error);
        wishes.set("file", Private::Tokens.make_place(context.work_folder).map_err(local)?.to_string_lossy());
        let command = helper::command(context.layout, context.site, "howdah.Tokens", cluster.as_deref().map(Path::new));
        let missing = || Failure::unsupported("tokens need `hadoop`, which is not on this worker");
        let mut command = command.map_err(local)?.ok_or_else(missing)?;
        if !context.assignment.credentials.is_empty() {
            let entries = [helper::jar(context.layout).map_err(local)?.into(), class_path(context).into()];
            command.env("HADOOP_CLASSPATH", helper::extended("HADOOP_CLASSPATH", entries, ":"));
            command.env("HADOOP_USER_CLASSPATH_FIRST", "true");
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(false);
        // A kill of the attempt ends its session, and this process has yet to cancel the tokens then.
        // SAFETY: `setsid` is safe between fork and exec.
        unsafe { command.pre_exec(|| nix::unistd::setsid().map(drop).map_err(io::Error::from)) };
        let mut process = command.spawn().map_err(local)?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (orders, news) = pipes.ok_or_else(|| local(io::ErrorKind::BrokenPipe.into()))?;
        let mut keeper = Self { orders, news: BufReader::new(news).lines() };
        let fetch = keeper.fetch(properties::write(&wishes, Timestamp::default()), context.output);
        let cause = match tokio::time::timeout(FETCH_LIMIT, fetch).await {
            Ok(Ok(())) => {
                // From the start, since a kill may come between an application's submission and the news of it.
                let seconds = number(context.site, LINGER_SETTING).ok().flatten().unwrap_or(DEFAULT_LINGER_SECONDS);
                keeper.linger(seconds).await;
                return Ok(Some(keeper));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer came in {} s", FETCH_LIMIT.as_secs()),
        };
        Err(Failure::coded(Ending::Transient, "JA009", format_args!("the action's tokens could not be had: {cause}")))
    }

    async fn fetch(&mut self, wishes: String, output: &Output<'_>) -> io::Result<()> {
        self.orders.write_all(&[&(wishes.len() as u32).to_be_bytes(), wishes.as_bytes()].concat()).await?;
        while let Some(line) = self.news.next_line().await? {
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("ready", _) => return Ok(()),
                ("failed", cause) => return Err(io::Error::other(cause)),
                ("note", text) => output.note(text),
                _ => {}
            }
        }
        Err(io::Error::other("`hadoop` could not run the helper"))
    }

    /// How long the tokens outlive the keeper. If its process has died, they expire by themselves.
    pub async fn linger(&mut self, seconds: u32) {
        _ = self.orders.write_all(&seconds.to_be_bytes()).await;
    }

    /// Passes on what it says while the action runs, such as that a renewal has failed.
    pub async fn attend(&mut self, context: &Context<'_>) {
        while let Ok(Some(line)) = self.news.next_line().await {
            line.strip_prefix("note ").into_iter().for_each(|text| context.output.note(text));
        }
        context.output.note("the helper that renews this action's tokens has ended");
    }
}

/// Where Hive's and HBase's classes and site files are.
fn class_path(context: &Context<'_>) -> String {
    let of_tool = |tool: &str| {
        let folder = |kind, usual| std::env::var(format!("{}_{kind}", tool.to_uppercase())).unwrap_or(usual);
        [folder("CONF_DIR", format!("/etc/{tool}/conf")), folder("HOME", format!("/usr/lib/{tool}")) + "/lib/*"]
    };
    let usual = || ["hive", "hbase"].map(of_tool).concat().join(":");
    context.site.get(CLASS_PATH_SETTING).map_or_else(usual, |given| given.trim().to_owned())
}
