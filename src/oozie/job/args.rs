//! The flags of `job`.

use crate::oozie::flags::{Common, Display, Properties};

/// Submit, show or change one job
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  export OOZIE_URL=http://master1:11000/oozie,http://master2:11000/oozie
  howdah job -run -config job.properties -D day=2024-01-31
  howdah job -info 0000012-240131120000123-oozie-oozi-W --json
  howdah job -rerun 0000012-240131120000123-oozie-oozi-W -D oozie.wf.rerun.failnodes=true
  howdah job -rerun 0000007-240131120000123-oozie-oozi-C -action 3-5 -nocleanup
  howdah job -change 0000007-240131120000123-oozie-oozi-C -value 'concurrency=2;pausetime='")]
pub struct Args {
    #[command(flatten, next_help_heading = "Operations, of which one is given")]
    pub operation: Operation,
    #[command(flatten, next_help_heading = "Options")]
    pub properties: Properties,
    /// Only say what a submission or -update would do
    #[arg(long)]
    pub dryrun: bool,
    /// Slots, by number
    #[arg(long, value_name = "1,3-5")]
    pub action: Option<String>,
    /// Slots, by nominal time, such as 2024-01-31T02:00Z
    #[arg(long, value_name = "TIME::TIME,...")]
    pub date: Option<String>,
    /// Some of a bundle's coordinators
    #[arg(long, value_name = "NAME,...")]
    pub coordinator: Option<String>,
    /// For -change: endtime, pausetime, concurrency, status. For -slachange: such as sla-should-end
    #[arg(long, value_name = "NAME=VALUE;...")]
    pub value: Option<String>,
    /// For -rerun: make the slots anew, and check their inputs again
    #[arg(long)]
    pub refresh: bool,
    /// For -rerun: keep the slots' outputs
    #[arg(long)]
    pub nocleanup: bool,
    /// For -rerun: only the failed nodes of each slot
    #[arg(long)]
    pub failed: bool,
    /// For -update: show the changed lines [default: true]
    #[arg(long, value_name = "BOOL")]
    pub diff: Option<String>,
    /// For -info: the first node or slot to show [default: 1]
    #[arg(long, value_name = "N")]
    pub offset: Option<i32>,
    /// For -info: how many [default: all nodes, or 1000 slots]
    #[arg(long, value_name = "N")]
    pub len: Option<i32>,
    /// For -info: which slots, such as 'status=WAITING;nominaltime>=2024-01-01T00:00Z'
    #[arg(long, value_name = "FILTER")]
    pub filter: Option<String>,
    /// For -info: desc puts the newest slots first
    #[arg(long, value_name = "ORDER")]
    pub order: Option<String>,
    /// For -info: a slot's workflows, with its reruns
    #[arg(long)]
    pub allruns: bool,
    /// For -log: NAME=VALUE;... of loglevel, text, limit, recent, start, end
    #[arg(long, value_name = "FILTER")]
    pub logfilter: Option<String>,
    /// For -poll -verbose: how often to print the status [default: 5]
    #[arg(long, value_name = "MINUTES")]
    pub interval: Option<i32>,
    /// For -poll: when to stop waiting; 0 means never [default: 30]
    #[arg(long, value_name = "MINUTES")]
    pub timeout: Option<i32>,
    #[command(flatten)]
    pub display: Display,
    #[command(flatten)]
    pub common: Common,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Operation {
    /// Make a job, and leave a workflow for -start
    #[arg(long)]
    pub submit: bool,
    /// Make a job and start it
    #[arg(long)]
    pub run: bool,
    /// Start a workflow or bundle
    #[arg(long, value_name = "ID")]
    pub start: Option<String>,
    /// Suspend a job
    #[arg(long, value_name = "ID")]
    pub suspend: Option<String>,
    /// Resume a job
    #[arg(long, value_name = "ID")]
    pub resume: Option<String>,
    /// Kill a job, or the slots that -action or -date names
    #[arg(long, value_name = "ID")]
    pub kill: Option<String>,
    /// Change a coordinator or bundle by -value
    #[arg(long, value_name = "ID")]
    pub change: Option<String>,
    /// Run a workflow again, or the slots that -action, -date or -coordinator names
    #[arg(long, value_name = "ID")]
    pub rerun: Option<String>,
    /// Take a failed coordinator, or the slots that -action names, out of the count
    #[arg(long, value_name = "ID")]
    pub ignore: Option<String>,
    /// Read a coordinator's definition again, and show what changed
    #[arg(long, value_name = "ID")]
    pub update: Option<String>,
    /// Show a job, JOB@NODE or JOB@SLOT
    #[arg(long, value_name = "ID")]
    pub info: Option<String>,
    /// Show a job's log; `howdah logs` has its actions' output too
    #[arg(long, value_name = "ID")]
    pub log: Option<String>,
    /// Show only its errors
    #[arg(long, value_name = "ID")]
    pub errorlog: Option<String>,
    /// Show only the changes of the job's own status
    #[arg(long, value_name = "ID")]
    pub auditlog: Option<String>,
    /// Show a job's XML
    #[arg(long, value_name = "ID")]
    pub definition: Option<String>,
    /// Show a job's properties
    #[arg(long, value_name = "ID")]
    pub configcontent: Option<String>,
    /// Wait until a job or slot has ended
    #[arg(long, value_name = "ID")]
    pub poll: Option<String>,
    /// Show an action's earlier attempts
    #[arg(long, value_name = "JOB@NODE")]
    pub retries: Option<String>,
    /// Show the inputs that a coordinator's slots wait for
    #[arg(long, value_name = "ID")]
    pub missingdeps: Option<String>,
    /// Turn a job's SLA alerts on
    #[arg(long, value_name = "ID")]
    pub slaenable: Option<String>,
    /// Turn them off
    #[arg(long, value_name = "ID")]
    pub sladisable: Option<String>,
    /// Change a job's SLA limits by -value
    #[arg(long, value_name = "ID")]
    pub slachange: Option<String>,
    #[arg(long, value_name = "JAR", hide = true)]
    pub submitjar: Option<String>,
    #[arg(long, value_name = "JAR", hide = true)]
    pub runjar: Option<String>,
    #[arg(long, value_name = "JAR", hide = true)]
    pub validatejar: Option<String>,
}
