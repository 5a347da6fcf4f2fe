//! The commands that change who the masters are, and who leads.

use std::process::ExitCode;

use howdah_client::Client;

use super::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a running, empty master the records, and then a vote
    #[command(after_help = "\
Example:
  howdah cluster init pki --peers 1=master1:11000,2=master2:11000,3=master3:11000,4=master4:11000 --admins ada
  master4$ howdah master --config master-4/howdah.toml
  howdah cluster add-master 4=master4:11000")]
    AddMaster {
        #[arg(value_name = "N=ADDR")]
        master: String,
    },
    /// Take a master out of the cluster, whether it runs or not
    RemoveMaster {
        #[arg(value_name = "N")]
        id: u64,
    },
    /// Hand the leadership to another master
    TransferLeader {
        /// [default: the follower that is furthest ahead]
        #[arg(value_name = "N")]
        to: Option<u64>,
    },
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<ExitCode> {
    let (reply, done) = match command {
        Command::AddMaster { master } => {
            let (id, address) = crate::master::parse_peer("add-master", &master)?;
            (client.add_master(id, address).await?, format!("Master {id} is a member"))
        }
        Command::RemoveMaster { id } => (client.remove_master(id).await?, format!("Master {id} is no member")),
        Command::TransferLeader { to } => {
            let reply = client.transfer_leader(to).await?;
            return say(&format!("Master {} leads{}.", reply.leader_id, if reply.changed { "" } else { " already" }))
                .await;
        }
    };
    let voters = reply.voters.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    let (when, advice) = match reply.changed {
        true => ("now", "\nName just those in every master's --peers, for its next start."),
        false => ("as it is", ""),
    };
    say(&format!("{done} {when}. The masters are {voters}.{advice}")).await
}
