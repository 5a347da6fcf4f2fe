//! Every setting of Howdah's own, for the reference page and for telling a misspelled one.

/// Who reads a setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Masters,
    Workers,
    /// Masters and workers.
    Nodes,
    /// It is a property of a job, not of the site.
    Jobs,
}

#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// A last part `NAME` stands for any.
    pub name: &'static str,
    pub reader: Reader,
    pub default: &'static str,
    pub meaning: &'static str,
}

type Row = (&'static str, &'static str, &'static str);

const OF_MASTERS: &[Row] = &[
    ("howdah.alerts.ending.days", "7", "How long before a coordinator's end its alert is sent"),
    ("howdah.alerts.kinds", "All", "Which of `failed`, `timedout`, `late`, `stranded` and `ending` are sent"),
    ("howdah.alerts.late.minutes", "None", "A slot that has not ended this long after its time is late"),
    ("howdah.alerts.mail", "None", "Addresses that get every job's alerts, with commas between them"),
    ("howdah.alerts.webhook", "None", "URLs that get every job's alerts, with spaces between them"),
    ("howdah.audit.retention.days", "365", "How long the audit trail keeps an entry"),
    ("howdah.cluster.version.max", "None", "Holds the cluster at this version, so that an upgrade can be undone"),
    ("howdah.http.hosts", "None", "More names by which a master on loopback may be called"),
    ("howdah.https.cert", "The node's", "The certificate that users see"),
    ("howdah.https.key", "The node's", "Its key"),
    ("howdah.labels.ignored", "false", "Whether an action may run on a worker that lacks its labels"),
    ("howdah.log.archive", "None", "A URI at which finished output is kept"),
    (
        "howdah.log.archive.size.mb",
        "10 GiB, or 1 TiB at a URI",
        "The archive's size. The default on a disk is at most a quarter of it",
    ),
    ("howdah.log.archive.user", "The master's account", "Who reads and writes at that URI"),
    ("howdah.notification.hosts", "Any", "The hosts of notification URLs, and of jobs' own webhooks"),
    ("howdah.password.file", "None", "The users who log in with a password"),
    ("howdah.spnego.keytab", "None", "The keytab for users who log in with Kerberos"),
    (
        "howdah.user.max.waiting.actions",
        "10000",
        "A user with this many actions in the queue can submit no more workflows",
    ),
    ("howdah.worker.grace.seconds", "600", "How long a worker may be silent before its attempts are stranded"),
];

const OF_WORKERS: &[Row] = &[
    ("howdah.action.type.NAME", "None", "The executable of a type of action of the site's own"),
    ("howdah.credentials.classpath", "Hive's and HBase's", "The class path of the helper that gets tokens"),
    ("howdah.credentials.hosts", "Any", "The servers that a `<credential>` may name"),
    ("howdah.hive.is.beeline", "Whether there is a `beeline-site.xml`", "Whether `hive` is Beeline under another name"),
    (
        "howdah.sharelib.keep",
        "None",
        "A regular expression for jars of the sharelib that are shipped although a tool has them",
    ),
    ("howdah.ssh.hosts", "Any", "The hosts of `ssh` actions"),
    ("howdah.tokens.linger.seconds", "60", "How long tokens outlive an action that may have left a YARN application"),
    ("howdah.tool.NAME", "Found by itself", "The path of a tool, such as `spark-submit`"),
    ("howdah.worker.action.max.memory.mb", "None", "An attempt whose processes hold more is killed"),
    ("howdah.worker.action.max.seconds", "None", "An attempt that runs longer is killed"),
    ("howdah.worker.archive", "true", "Whether finished output goes to the archive"),
    ("howdah.worker.cache.retention.days", "7", "How long an unused file stays in the cache"),
    ("howdah.worker.cache.size.mb", "10240", "The size of the cache of applications' files"),
    ("howdah.worker.cleanup.interval.seconds", "600", "The time between clean-ups"),
    (
        "howdah.worker.disk.free.mb",
        "100, or 5% of the disk if that is less",
        "With less room, the worker takes no action",
    ),
    ("howdah.worker.environment", "None", "More of the worker's variables that actions get"),
    ("howdah.worker.labels", "None", "With commas between them"),
    ("howdah.worker.memory.mb", "No limit", "What the launchers of all running actions may ask for together"),
    ("howdah.worker.min.uid", "1000", "The lowest uid that an action may run as"),
    ("howdah.worker.name", "The host's name", "What the worker is called"),
    ("howdah.worker.output.retention.days", "30", "How long finished output stays on the worker"),
    ("howdah.worker.output.size.mb", "10240", "How much finished output stays on the worker"),
    ("howdah.worker.runs.as.submitter", "false", "Whether an action runs under the account of its job's user"),
    ("howdah.worker.takes.every.type", "false", "Whether the worker takes, and fails, actions whose tool it lacks"),
];

const OF_NODES: &[Row] = &[
    (
        "howdah.file.roots",
        "None if secured beyond loopback, else any",
        "The folders that `file://` may reach, with commas between them",
    ),
    ("howdah.kerberos.keytab", "None", "The keytab with which the node logs in to Hadoop"),
    ("howdah.kerberos.principal", "None", "Its principal"),
    ("howdah.tls.ca", "None", "The cluster's authority. With it, the node speaks TLS"),
    ("howdah.tls.cert", "None", "The node's certificate"),
    ("howdah.tls.key", "None", "Its key"),
];

const OF_JOBS: &[Row] = &[
    ("howdah.action.idempotent", "false", "Whether a stranded attempt is retried without an operator"),
    ("howdah.action.labels", "None", "The labels that an action's worker must have"),
    ("howdah.backfill.of", "None", "The coordinator whose slots a backfill runs. Its actions give way to all others"),
    ("howdah.cron.timezone", "The server's", "With `job`, cron follows the coordinator's zone"),
    ("howdah.relative.paths", "None", "With `definition`, a relative `<app-path>` starts at the definition's folder"),
];

pub fn all() -> impl Iterator<Item = Setting> {
    let groups = [
        (Reader::Masters, OF_MASTERS),
        (Reader::Workers, OF_WORKERS),
        (Reader::Nodes, OF_NODES),
        (Reader::Jobs, OF_JOBS),
    ];
    groups.into_iter().flat_map(|(reader, rows)| {
        rows.iter().map(move |&(name, default, meaning)| Setting { name, reader, default, meaning })
    })
}

pub fn has(name: &str) -> bool {
    all().any(|known| known.name.strip_suffix("NAME").map_or(known.name == name, |start| name.starts_with(start)))
}
