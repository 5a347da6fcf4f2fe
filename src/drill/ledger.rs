//! The file to which a drill's actions append what they do. It is the evidence, and no part of Howdah writes to it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

/// Takes the folder, the job's token, the workflow's id, and a step with its gate or an error's code.
pub const SCRIPT: &str = r#"
note() { echo "$1 $token $job $step $$" >>"$folder/ledger"; }
folder=$1 token=$2 job=$3 step=$4 gate=$5
if [ "$step" = error ]; then
    step=$5
    note error
    exit
fi
note start
if [ "$gate" = none ]; then
    sleep 0.1
else
    until [ -e "$folder/$gate" ] || [ ! -d "$folder" ]; do sleep 0.05; done
fi
note end
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Start,
    End,
    /// The workflow took its error transition.
    Error,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub deed: Deed,
    /// Names the submission or the slot, whatever job Howdah made of it.
    pub token: String,
    pub job: String,
    /// For an error, its code.
    pub step: String,
    pub pid: i32,
    /// When the drill first saw it.
    pub seen: Instant,
}

impl Entry {
    pub fn parse(line: &str) -> Option<Self> {
        let [deed, token, job, step, pid] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let deeds = [("start", Deed::Start), ("end", Deed::End), ("error", Deed::Error)];
        let (_, deed) = deeds.into_iter().find(|(word, _)| *word == deed)?;
        let pid = pid.parse().ok()?;
        Some(Self { deed, token: token.into(), job: job.into(), step: step.into(), pid, seen: Instant::now() })
    }
}

pub struct Ledger {
    file: File,
    unfinished_line: String,
    entries: Vec<Entry>,
}

impl Ledger {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).read(true).open(folder.join("ledger"))?;
        Ok(Self { file, unfinished_line: String::new(), entries: Vec::new() })
    }

    /// All that has been written so far.
    pub fn read(&mut self) -> io::Result<&[Entry]> {
        self.file.read_to_string(&mut self.unfinished_line)?;
        let whole = self.unfinished_line.rfind('\n').map_or(0, |end| end + 1);
        for line in self.unfinished_line.drain(..whole).as_str().lines() {
            self.entries.push(Entry::parse(line).ok_or_else(|| io::Error::other(format!("the ledger has {line:?}")))?);
        }
        Ok(&self.entries)
    }
}
