//! The commands that take a worker out of service, and put it back.

use std::process::ExitCode;

use howdah_client::Client;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _: &Client) -> anyhow::Result<ExitCode> {
    match command {}
}
