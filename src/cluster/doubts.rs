//! The commands that settle work which may or may not have run.

use std::process::ExitCode;

use howdah_client::Client;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _: &Client) -> anyhow::Result<ExitCode> {
    match command {}
}
