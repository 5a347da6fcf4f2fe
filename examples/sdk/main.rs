//! Runs a workflow through the SDK, and prints its events and what its actions wrote to stdout.
//!
//! ```sh
//! howdah dev &
//! cargo run --example sdk -- 127.0.0.1:11000 "file://$PWD/examples/first-workflow" \
//!     nameNode=file:// resourceManager=local day=2025-03-14 maxRefundPercent=25 output=/tmp/from-the-sdk
//! ```

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, bail};
use futures::TryStreamExt;
use howdah_client::model::event::What;
use howdah_client::model::{JobStatus, OutputStream};
use howdah_client::{Client, Mode, Property};

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let status = run(&arguments, &mut std::io::stdout()).await?;
    Ok(if status == JobStatus::Succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub async fn run(arguments: &[String], out: &mut impl Write) -> anyhow::Result<JobStatus> {
    let [masters, application, definitions @ ..] = arguments else {
        bail!("usage: sdk MASTER[,MASTER]... APPLICATION_URI [NAME=VALUE]...");
    };
    let mut properties = vec![Property::new("oozie.wf.application.path", application)];
    for definition in definitions {
        let (name, value) = definition.split_once('=').with_context(|| format!("{definition} is not NAME=VALUE"))?;
        properties.push(Property::new(name, value));
    }

    // No call below needs a retry around it: a master may die at any point, and there is still one job.
    let client = Client::connect(masters.split(','))?.with_user("example");
    let id = client.submit(properties, Mode::Start).await?.job_id;
    writeln!(out, "job: {id}")?;

    let mut events = client.events(&id, 0, true);
    while let Some(event) = events.try_next().await? {
        writeln!(out, "{}", event.message)?;
        if let Some(What::Node(node)) = event.what
            && !node.attempt_id.is_empty()
        {
            let mut output = client.output(&node.attempt_id, OutputStream::Stdout, 0, true);
            while let Some(chunk) = output.try_next().await? {
                out.write_all(&chunk.data)?;
            }
        }
    }
    Ok(client.job(&id).await?.status())
}
