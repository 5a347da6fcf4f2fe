//! `howdah completions`: scripts that teach a shell the commands and their flags.

use clap_complete::Shell;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah completions bash > /etc/bash_completion.d/howdah
  oozie completions zsh > ~/.zfunc/_oozie")]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn script(&self, mut command: clap::Command) -> String {
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }
}
