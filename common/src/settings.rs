//! The settings of `oozie-site.xml` that still mean something, with Howdah's defaults.

use std::str::FromStr;
use std::time::Duration;

use crate::alerts::Audience;
use crate::code::Code;
use crate::configuration::{Configuration, DEFAULT_MAX_SUBSTITUTIONS};
use crate::coordinator::CoordinatorSettings;
use crate::diagnostic::{Diagnostic, Diagnostics, excerpt};
use crate::hadoop::Clusters;
use crate::text::trim;
use crate::time::ProcessingZone;

/// The site properties that flags of `howdah` set.
pub mod names {
    pub const WORKER_NAME: &str = "howdah.worker.name";
    /// With commas between them.
    pub const WORKER_LABELS: &str = "howdah.worker.labels";
    pub const WORKER_MEMORY_MB: &str = "howdah.worker.memory.mb";
    /// With `true`, an action runs on a worker that lacks its labels. For where no other worker can come.
    pub const IGNORES_LABELS: &str = "howdah.labels.ignored";
    pub const GRACE_SECONDS: &str = "howdah.worker.grace.seconds";
    pub const MAX_WAITING_ACTIONS: &str = "howdah.user.max.waiting.actions";
    pub const LOG_ARCHIVE: &str = "howdah.log.archive";
    pub const MAX_CLUSTER_VERSION: &str = "howdah.cluster.version.max";
    /// With these three, a node speaks TLS, and a master authenticates every caller.
    pub const TLS_CA: &str = "howdah.tls.ca";
    pub const TLS_CERT: &str = "howdah.tls.cert";
    pub const TLS_KEY: &str = "howdah.tls.key";
    pub const HTTPS_CERT: &str = "howdah.https.cert";
    pub const HTTPS_KEY: &str = "howdah.https.key";
    pub const PASSWORD_FILE: &str = "howdah.password.file";
    pub const SPNEGO_KEYTAB: &str = "howdah.spnego.keytab";
    pub const COOKIE_KEY: &str = "oozie.authentication.signature.secret.file";
    pub const ADMINS: &str = "oozie.service.AuthorizationService.admin.users";
    pub const ADMIN_GROUPS: &str = "oozie.service.AuthorizationService.admin.groups";
    /// With which the node logs in to Hadoop.
    pub const KEYTAB: &str = "howdah.kerberos.keytab";
    pub const PRINCIPAL: &str = "howdah.kerberos.principal";
    /// With commas between them. If it is set, even to nothing, `file://` reaches only what lies in these folders.
    pub const FILE_ROOTS: &str = "howdah.file.roots";
    /// With `true`, an action runs under the account of its job's user.
    pub const RUNS_AS_SUBMITTER: &str = "howdah.worker.runs.as.submitter";
}

/// Followed by the element's name of an action type of the site's own. The value is its executable.
pub const SITE_ACTION_PREFIX: &str = "howdah.action.type.";
const USER_RETRY: &str = "oozie.service.LiteWorkflowStoreService.user.retry";
const PURGE: &str = "oozie.service.PurgeService";
const DEFAULT_RETRIED_CODES: &str = "JA008,JA009,JA017,JA018,JA019,FS009,FS008,FS014";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// Goes into job ids.
    pub system_id: String,
    pub processing_zone: ProcessingZone,
    pub validate_fork_join: bool,
    pub max_definition_bytes: usize,
    pub max_substitutions: usize,
    pub default_name_node: Option<String>,
    pub default_resource_manager: Option<String>,
    pub default_job_tracker: Option<String>,
    /// `max` caps `retry-max`; the others stand in for absent attributes.
    pub user_retry: Retries,
    /// The error codes that `retry-max` applies to. Ask [`Self::retries_error`].
    pub user_retry_codes: Vec<String>,
    /// For transient faults.
    pub action_retry: Retries,
    pub max_sub_workflow_depth: u32,
    pub sub_workflow_inherits_libraries: bool,
    pub disable_child_rerun: bool,
    pub notification_timeout: Duration,
    /// `[http@|socks@]host:port`
    pub notification_proxy: Option<String>,
    pub max_output_bytes: usize,
    pub max_glob_matches: usize,
    /// Where paths without a scheme lie.
    pub default_file_system: String,
    /// Empty until [`Self::with_clusters`].
    pub clusters: Clusters,
    pub coordinators: CoordinatorSettings,
    pub retention: Retention,
    pub purge_interval: Duration,
    /// The SLA events that are mailed where a block names none.
    pub sla_alert_events: Vec<String>,
    /// A slot that is made this much after its time sends no SLA mail.
    pub sla_alerts_max_lateness: Duration,
    /// How long a worker may be silent before its attempts are stranded.
    pub grace: Duration,
    /// What an action takes of its worker's memory budget, unless it says.
    pub launcher_memory_mb: u64,
    /// A user who has this many actions waiting for their turn can submit no more workflows.
    pub max_waiting_actions: usize,
    /// How long the audit trail keeps an entry.
    pub audit_retention: Duration,
    /// Who hears of every job's trouble.
    pub alerts: Audience,
    /// The file as it was given, for the settings that others read.
    pub site: Configuration,
}

/// How long finished jobs are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Retention {
    pub workflow_days: u32,
    pub coordinator_days: u32,
    pub bundle_days: u32,
    /// Whether a coordinator that is still running loses its finished slots, after `workflow_days`.
    pub trims_slots: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retries {
    pub max: u32,
    pub interval: Duration,
    pub policy: RetryPolicy,
}

impl Retries {
    /// The wait before the next try, when `retries_so_far` have been made.
    pub fn wait(self, retries_so_far: u32) -> Duration {
        match self.policy {
            RetryPolicy::Periodic => self.interval,
            RetryPolicy::Exponential => self.interval.saturating_mul(2_u32.saturating_pow(retries_so_far)),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    Periodic,
    Exponential,
}

impl RetryPolicy {
    pub fn parse(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "periodic" => Some(Self::Periodic),
            "exponential" => Some(Self::Exponential),
            _ => None,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Reader::new(&Configuration::new()).settings()
    }
}

impl Settings {
    /// Reports every setting whose value makes no sense. The diagnostics name no file.
    pub fn from_site(site: &Configuration) -> Result<Self, Diagnostics> {
        let mut reader = Reader::new(site);
        let settings = reader.settings();
        Diagnostics::check(reader.problems).map(|()| settings)
    }

    pub fn with_clusters(self, clusters: Clusters) -> Self {
        Self { default_file_system: clusters.default_file_system().to_owned(), clusters, ..self }
    }

    pub fn has_site_action(&self, element_name: &str) -> bool {
        self.site.contains(&format!("{SITE_ACTION_PREFIX}{element_name}"))
    }

    /// Whether `retry-max` applies to an action that ended with this error code, or with none.
    pub fn retries_error(&self, code: Option<&str>) -> bool {
        self.user_retry_codes.iter().any(|listed| listed == "ALL" || Some(listed.as_str()) == code)
    }
}

struct Reader<'a> {
    site: &'a Configuration,
    variables: Configuration,
    problems: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    fn new(site: &'a Configuration) -> Self {
        let mut variables = site.clone();
        // Sites write `oozie-${user.name}`, which Oozie takes from its JVM.
        variables.set_default(crate::names::USER, "howdah");
        Self { site, variables, problems: Vec::new() }
    }

    fn settings(&mut self) -> Settings {
        let is_id = |id: &str| id.chars().all(|next| next.is_ascii_alphanumeric() || "-_.".contains(next));
        let system_id =
            self.read("oozie.system.id", "letters, digits and hyphens", |id| is_id(id).then(|| id.to_owned()));
        let zone = self.read("oozie.processing.timezone", "UTC, or an offset such as GMT+0530", ProcessingZone::parse);
        let depth = self.read("oozie.configuration.substitute.depth", "a count, or -1", |text| match text {
            "-1" => Some(usize::MAX),
            _ => text.parse().ok().filter(|depth| *depth > 0),
        });
        Settings {
            system_id: system_id.unwrap_or("oozie-howdah".to_owned()),
            processing_zone: zone.unwrap_or_default(),
            validate_fork_join: self.flag("oozie.validate.ForkJoin", true),
            max_definition_bytes: self.count("oozie.service.WorkflowAppService.WorkflowDefinitionMaxLength", 10 << 20),
            max_substitutions: depth.unwrap_or(DEFAULT_MAX_SUBSTITUTIONS),
            default_name_node: self.text("oozie.actions.default.name-node"),
            default_resource_manager: self.text("oozie.actions.default.resource-manager"),
            default_job_tracker: self.text("oozie.actions.default.job-tracker"),
            user_retry: Retries {
                max: self.count(&format!("{USER_RETRY}.max"), 3),
                // The misspelling is Oozie's.
                interval: Duration::from_secs(60) * self.count::<u32>(&format!("{USER_RETRY}.inteval"), 10),
                policy: self.policy(&format!("{USER_RETRY}.policy")),
            },
            user_retry_codes: self.retried_codes(),
            action_retry: Retries {
                max: self.count("oozie.action.retries.max", 3),
                interval: Duration::from_secs(self.count("oozie.action.retry.interval", 10)),
                policy: self.policy("oozie.action.retry.policy"),
            },
            max_sub_workflow_depth: self.count("oozie.action.subworkflow.max.depth", 50),
            sub_workflow_inherits_libraries: self.flag("oozie.subworkflow.classpath.inheritance", false),
            disable_child_rerun: self.flag("oozie.wf.rerun.disablechild", false),
            notification_timeout: Duration::from_millis(
                self.count("oozie.notification.url.connection.timeout", 10_000),
            ),
            notification_proxy: self.text("oozie.notification.proxy"),
            max_output_bytes: self.count("oozie.action.max.output.data", 64 << 10),
            max_glob_matches: self.count("oozie.action.fs.glob.max", 50_000),
            default_file_system: "file://".to_owned(),
            clusters: Clusters::default(),
            coordinators: self.coordinators(),
            retention: Retention {
                workflow_days: self.count(&format!("{PURGE}.older.than"), 30),
                coordinator_days: self.count(&format!("{PURGE}.coord.older.than"), 7),
                bundle_days: self.count(&format!("{PURGE}.bundle.older.than"), 7),
                trims_slots: self.flag(&format!("{PURGE}.purge.old.coord.action"), false),
            },
            purge_interval: Duration::from_secs(self.count::<u64>(&format!("{PURGE}.purge.interval"), 3600).max(1)),
            sla_alert_events: {
                let listed = self.text("oozie.sla.service.SLAService.alert.events").unwrap_or("END_MISS".to_owned());
                listed.split(',').map(|event| trim(event).to_uppercase()).collect()
            },
            sla_alerts_max_lateness: Duration::from_secs(3600)
                * self.count::<u32>("oozie.sla.disable.alerts.older.than", 48),
            grace: Duration::from_secs(self.count::<u32>(names::GRACE_SECONDS, 600).into()),
            launcher_memory_mb: self.count::<u32>("oozie.launcher.default.memory.mb", 2048).into(),
            max_waiting_actions: self.count::<usize>(names::MAX_WAITING_ACTIONS, 10_000).max(1),
            audit_retention: Duration::from_secs(24 * 3600)
                * self.count::<u16>("howdah.audit.retention.days", 365).into(),
            alerts: Audience::read(self.site).map_err(|problem| self.problems.push(problem)).unwrap_or_default(),
            site: self.site.clone(),
        }
    }

    fn coordinators(&mut self) -> CoordinatorSettings {
        let name = |rest: &str| format!("oozie.service.coord.{rest}");
        let trigger = |rest: &str| format!("oozie.service.CoordMaterializeTriggerService.{rest}");
        let queue_size: f64 = self.count("oozie.service.CallableQueueService.queue.size", 10_000.0);
        let hides_errors = "oozie.service.StatusTransitService.backward.support.for.states.without.error";
        CoordinatorSettings {
            default_timeout_minutes: self.count(&name("normal.default.timeout"), 120),
            max_timeout_minutes: self.count(&name("default.max.timeout"), 86_400),
            default_concurrency: self.count(&name("default.concurrency"), 1),
            default_throttle: self.count(&name("default.throttle"), 12),
            max_throttle: ((queue_size * self.count(&name("materialization.throttling.factor"), 0.05)) as i32).max(1),
            min_frequency_minutes: if self.flag(&name("check.maximum.frequency"), false) { 5 } else { 1 },
            lookahead: Duration::from_secs(self.count(&trigger("lookup.interval"), 300)),
            window: Duration::from_secs(self.count::<u64>(&trigger("materialization.window"), 3600).max(1)),
            input_check_interval: Duration::from_millis(
                self.count::<u64>(&name("input.check.requeue.interval"), 60_000).max(10),
            ),
            none_tolerance_minutes: self.count("oozie.coord.execution.none.tolerance", 1),
            latest_uses_current_time: self.flag("oozie.service.ELService.latest-el.use-current-time", false),
            shows_errors_in_status: !self.flag(hides_errors, true),
        }
    }

    fn retried_codes(&mut self) -> Vec<String> {
        let listed = self.text(&format!("{USER_RETRY}.error.code")).unwrap_or(DEFAULT_RETRIED_CODES.to_owned());
        let added = self.text(&format!("{USER_RETRY}.error.code.ext")).unwrap_or_default();
        listed.split(',').chain(added.split(',')).map(trim).filter(|code| !code.is_empty()).map(str::to_owned).collect()
    }

    fn text(&mut self, name: &str) -> Option<String> {
        let value = self.variables.substituted(name, DEFAULT_MAX_SUBSTITUTIONS).unwrap_or_else(|problem| {
            self.problems.push(problem);
            None
        });
        value.map(|value| trim(&value).to_owned()).filter(|value| !value.is_empty())
    }

    fn read<T>(&mut self, name: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.text(name)?;
        parse(&text).or_else(|| {
            let problem = Diagnostic::error(Code::E0303, format!("{name} cannot be \"{}\"", excerpt(&text)));
            self.problems.push(problem.with_remedy(format!("use {wanted}")));
            None
        })
    }

    fn count<T: FromStr>(&mut self, name: &str, default: T) -> T {
        self.read(name, "a whole number that is not negative", |text| text.parse().ok()).unwrap_or(default)
    }

    fn flag(&mut self, name: &str, default: bool) -> bool {
        self.read(name, "true or false", |text| text.to_ascii_lowercase().parse().ok()).unwrap_or(default)
    }

    fn policy(&mut self, name: &str) -> RetryPolicy {
        self.read(name, "periodic or exponential", RetryPolicy::parse).unwrap_or(RetryPolicy::Periodic)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_overrides_the_defaults() {
        let site = Configuration::from_iter([
            (format!("{USER_RETRY}.error.code.ext"), "\n 1, EM007 "),
            ("oozie.action.retry.policy".to_owned(), "Exponential"),
            ("oozie.actions.default.name-node".to_owned(), "hdfs://${cluster}"),
            ("cluster".to_owned(), "prod"),
        ]);
        let settings = Settings::from_site(&site).unwrap();
        assert_eq!(settings.default_name_node.as_deref(), Some("hdfs://prod"));
        assert_eq!(settings.action_retry.wait(2), Duration::from_secs(40));
        assert_eq!(
            [Some("1"), Some("JA018"), Some("2"), None].map(|code| settings.retries_error(code)),
            [true, true, false, false]
        );
    }

    #[test]
    fn every_senseless_value_is_reported() {
        let site = Configuration::from_iter([("oozie.validate.ForkJoin", "no"), ("oozie.action.retries.max", "-1")]);
        assert_eq!(
            Settings::from_site(&site).unwrap_err().to_string(),
            "E0303 oozie.validate.ForkJoin cannot be \"no\"; use true or false\n\
             E0303 oozie.action.retries.max cannot be \"-1\"; use a whole number that is not negative"
        );
    }
}
