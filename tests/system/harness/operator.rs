//! `howdah cluster`, as an operator types it.

use serde_json::Value;

use super::{Api, Scratch, wait_for};

/// Talks to one master.
#[derive(Clone, Copy)]
pub struct Operator<'a>(pub &'a Scratch, pub &'a Api);

impl Operator<'_> {
    /// Gives the exit code, and stdout followed by stderr. `command` is what follows `howdah cluster`.
    #[track_caller]
    pub fn tries(self, command: &str) -> (Option<i32>, String) {
        self.types(&format!("cluster {command}"))
    }

    /// The same for what follows `howdah`.
    #[track_caller]
    pub fn types(self, command: &str) -> (Option<i32>, String) {
        let url = self.1.url();
        let words: Vec<_> = command.split(' ').chain(["--oozie", &url]).collect();
        let mut process = self.0.howdah(&words);
        (process.exit_code(), process.stdout() + &process.stderr())
    }

    #[track_caller]
    pub fn does(self, command: &str) -> String {
        let (code, said) = self.tries(command);
        assert_eq!(code, Some(0), "`{command}` said: {said}");
        said
    }

    #[track_caller]
    pub fn is_refused(self, command: &str) -> String {
        let (code, said) = self.tries(command);
        assert_eq!(code, Some(2), "`{command}` said: {said}");
        said
    }

    /// Repeats a command with `--json` until its answer `holds`.
    #[track_caller]
    pub fn sees(self, command: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || serde_json::from_str(&self.tries(&format!("{command} --json")).1).ok().filter(&holds))
    }
}
