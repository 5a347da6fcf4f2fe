//! The names of the job properties that mean something to Oozie.

pub const USER: &str = "user.name";
pub const MAPREDUCE_USER: &str = "mapreduce.job.user.name";
/// Admission copies [`ACL`] here, so this one is the job's group.
pub const GROUP: &str = "group.name";
pub const ACL: &str = "oozie.job.acl";
pub const APP_PATH: &str = "oozie.wf.application.path";
pub const COORDINATOR_APP_PATH: &str = "oozie.coord.application.path";
pub const BUNDLE_APP_PATH: &str = "oozie.bundle.application.path";
/// With the value `definition`, a relative `<app-path>` starts at the folder of the coordinator or bundle that has it.
pub const RELATIVE_PATHS: &str = "howdah.relative.paths";
pub const DEFAULT_CONFIGURATION_PATH: &str = "oozie.default.configuration.path";
pub const LIB_PATH: &str = "oozie.libpath";
/// A parent's library files, as its sub-workflows are told them.
pub const APP_LIBRARIES: &str = "oozie.wf.application.lib";
pub const CLASSPATH_INHERITANCE: &str = "oozie.wf.subworkflow.classpath.inheritance";
pub const VALIDATE_FORK_JOIN: &str = "oozie.wf.validate.ForkJoin";
pub const GLOBAL_SECTION: &str = "oozie.wf.globalconf";
pub const EXTERNAL_ID: &str = "oozie.wf.external.id";
pub const PARENT_ID: &str = "oozie.wf.parent.id";
pub const SUPER_PARENT_ID: &str = "oozie.wf.superparent.id";
pub const SUB_WORKFLOW_DEPTH: &str = "oozie.action.subworkflow.depth";
pub const SUB_WORKFLOW_RERUN: &str = "oozie.action.subworkflow.rerun";
pub const YARN_TAG: &str = "oozie.action.yarn.tag";
pub const RERUN_FAIL_NODES: &str = "oozie.wf.rerun.failnodes";
pub const RERUN_SKIP_NODES: &str = "oozie.wf.rerun.skip.nodes";
pub const SUSPEND_ON_NODES: &str = "oozie.suspend.on.nodes";
pub const WORKFLOW_NOTIFICATION_URL: &str = "oozie.wf.workflow.notification.url";
pub const WORKFLOW_NOTIFICATION_PROXY: &str = "oozie.wf.workflow.notification.proxy";
pub const ACTION_NOTIFICATION_URL: &str = "oozie.wf.action.notification.url";
pub const ACTION_MAX_RETRIES: &str = "oozie.wf.action.max.retries";
pub const ACTION_RETRY_INTERVAL: &str = "oozie.wf.action.retry.interval";
/// With commas between them: the labels that an action's worker must have.
pub const ACTION_LABELS: &str = "howdah.action.labels";
/// With `true`, a stranded attempt is retried without an operator.
pub const ACTION_IDEMPOTENT: &str = "howdah.action.idempotent";
/// A backfill sets it to the id of the coordinator whose slots it runs. Its actions then give way to all others.
pub const BACKFILL_OF: &str = "howdah.backfill.of";
/// What an action asks for its launcher, and then the older names for that.
pub const LAUNCHER_MEMORY_MB: [&str; 3] = [
    "oozie.launcher.memory.mb",
    "oozie.launcher.yarn.app.mapreduce.am.resource.mb",
    "oozie.launcher.mapreduce.map.memory.mb",
];
/// The type of the attempt that kills a stranded one's YARN applications. No element can have this name.
pub const SWEEP_TYPE: &str = ":SWEEP:";
