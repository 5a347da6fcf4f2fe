//! A test's own folder, with its application in `app/`, and the `howdah` commands that it runs there.

use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Job, Process, definitions, wait_for};

/// Scripts get these. `await` also ends with the test, so that a test that fails leaves nothing running.
const SCRIPT_FUNCTIONS: &str = r#"
launched() { echo "$$ $PPID" >>"$T/launches"; }
await() { until [ -e "$T/$1" ]; do [ -d "$T" ] || exit 99; sleep 0.02; done; }
"#;

pub struct Scratch {
    root: PathBuf,
    logs: Cell<u32>,
    /// What its commands get besides `PATH`, `HOME` and `TMPDIR`.
    pub environment: Vec<(String, String)>,
    _folder: TempDir,
}

/// One call of a script's `launched`.
#[derive(Debug, Clone, Copy)]
pub struct Launch {
    pub script: i32,
    pub launcher: i32,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            root: folder.path().canonicalize().unwrap(),
            logs: Cell::new(0),
            environment: Vec::new(),
            _folder: folder,
        }
    }

    /// Its commands know the lab's cluster.
    #[track_caller]
    pub fn on_lab() -> Self {
        super::lab::var("LAB_HOME");
        Self { environment: super::lab::environment(), ..Self::new() }
    }

    /// With an application of one shell action, which runs this script.
    pub fn with_script(text: &str) -> Self {
        let scratch = Self::new();
        scratch.script("app/run.sh", text);
        scratch.workflow(&[&definitions::script("run.sh")]);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.path(name).display())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Without an execute bit. It finds the scratch folder in `$T`.
    pub fn script(&self, name: &str, text: &str) {
        self.write(name, format!("#!/bin/sh\nT='{}'{SCRIPT_FUNCTIONS}{text}\n", self.root.display()));
    }

    pub fn workflow(&self, actions: &[&str]) {
        self.write("app/workflow.xml", definitions::chain(actions));
    }

    /// Everything below a folder, in order, with a slash after each folder.
    pub fn tree(&self, name: &str) -> Vec<String> {
        let mut found = Vec::new();
        walk(&self.path(name), "", &mut found);
        found.sort();
        found
    }

    pub fn launches(&self) -> Vec<Launch> {
        let launch = |line: &str| {
            let (script, launcher) = line.strip_suffix('\n')?.split_once(' ')?;
            Some(Launch { script: script.parse().ok()?, launcher: launcher.parse().ok()? })
        };
        self.read("launches").split_inclusive('\n').filter_map(launch).collect()
    }

    #[track_caller]
    pub fn first_launch(&self) -> Launch {
        wait_for("the script to start", || self.launches().first().copied())
    }

    /// The names of the two files in which this worker keeps its one attempt's command and stdout. A file exists before
    /// its first write, so this waits for their content.
    #[track_caller]
    pub fn wait_for_output(&self, worker: &str) -> [String; 2] {
        let has_content = |name: &String| self.path(&format!("{worker}/output/{name}")).metadata().unwrap().len() > 0;
        wait_for("the command and the output to be kept", || {
            self.tree(&format!("{worker}/output")).try_into().ok().filter(|it: &[_; 2]| it.iter().all(has_content))
        })
    }

    pub(super) fn new_log(&self) -> PathBuf {
        self.path(&format!("{}.log", self.logs.replace(self.logs.get() + 1)))
    }

    /// Runs in the scratch folder, and takes no settings from whoever runs the tests.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_howdah"));
        command.args(arguments).current_dir(&self.root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.root).env("TMPDIR", &self.root);
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn howdah(&self, arguments: &[&str]) -> Process {
        Process::spawn(self, &mut self.command(arguments))
    }

    /// Runs `app/` to its end, with the scratch folder's URI as the property `root`.
    pub fn run(&self) -> Job {
        self.run_with(|_| {})
    }

    pub fn run_with(&self, adjust: impl FnOnce(&mut Command)) -> Job {
        let root = format!("root=file://{}", self.root.display());
        let mut command = self.command(&["run", "app", "--json", "-D", "user.name=alice", "-D", &root]);
        adjust(&mut command);
        let mut run = Process::spawn(self, &mut command);
        assert!(matches!(run.exit_code(), Some(0 | 1)), "the job did not run");
        Job::new(serde_json::from_str(&run.stdout()).unwrap(), run.stderr())
    }
}

fn walk(folder: &Path, prefix: &str, found: &mut Vec<String>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let name = format!("{prefix}{}{}", entry.file_name().display(), if is_folder { "/" } else { "" });
        if is_folder {
            walk(&entry.path(), &name, found);
        }
        found.push(name);
    }
}
