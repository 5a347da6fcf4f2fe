//! What runs are counted by, so that one which did too little can be told from one which passed.

use std::collections::BTreeMap;
use std::fmt;

macro_rules! kinds {
    ($(#[$doc:meta])* $name:ident { $($kind:ident = $label:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($kind),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$kind),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(match self { $(Self::$kind => $label),* })
            }
        }
    };
}

kinds! {
    /// Something that the cluster did.
    Work {
        Job = "jobs",
        Slot = "slots",
        Launch = "launches",
        Commit = "commits",
        Office = "offices taken",
        Fenced = "stale entries rejected",
        Resent = "requests sent again",
        Succession = "sessions replaced while open",
        Reattached = "attempts re-attached",
        HandedBack = "attempts handed back",
        Killed = "attempts killed",
        Lost = "attempts known dead",
        Stranded = "attempts stranded",
        Sweep = "sweeps of YARN",
        Settled = "attempts retried or failed by the operator",
        Drain = "drains",
        Forgotten = "workers forgotten",
        LateRise = "rises of the version under load",
    }
}

kinds! {
    /// A fault of one message or call.
    Glitch {
        LostMessage = "lost message",
        RepeatedMessage = "repeated message",
        LateMessage = "late message",
        LateProposal = "late proposal",
        LostCommitReply = "lost commit reply",
        FileFault = "unreachable file",
    }
}

kinds! {
    /// A fault of a process or a machine.
    Fault {
        Election = "election",
        MasterCrash = "master crash",
        AllMastersCrash = "crash of all masters",
        MasterPause = "master pause",
        MasterIsolation = "master cut from its peers",
        MasterPartition = "master cut from everyone",
        ClockJump = "clock jump",
        AgentCrash = "agent crash",
        AgentPause = "agent pause",
        LauncherCrash = "launcher crash",
        Reboot = "worker reboot",
        Wipe = "worker wipe",
        WorkerPartition = "worker partition",
        FullDisk = "full disk",
    }
}

kinds! {
    /// A moment in the protocol at which a fault may strike.
    Step {
        TookOffice = "a leader has taken office",
        Proposed = "a batch is proposed",
        Appended = "it is in the leader's log",
        Committed = "it is committed",
        Acted = "its effects have started",
        Assigned = "an agent has an assignment",
        IntentWritten = "the intent is written",
        IntentSynced = "the intent is synced",
        HandedOver = "a launcher has the assignment",
        Launched = "the action runs",
        Exited = "the action has ended",
        Recorded = "the launcher has recorded that",
        Reported = "the report is sent",
        Released = "the attempt is released",
        Recovering = "a new agent reads attempts from the journal",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counts<K>(BTreeMap<K, u64>);

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> Counts<K> {
    pub fn of(&self, kind: K) -> u64 {
        self.0.get(&kind).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub(crate) fn add(&mut self, kind: K, count: u64) {
        *self.0.entry(kind).or_default() += count;
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(kind, count)| self.add(*kind, *count));
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    pub work: Counts<Work>,
    pub glitches: Counts<Glitch>,
    pub faults: Counts<Fault>,
    /// The faults that killed a process, by the step at which they did.
    pub crashes: Counts<Step>,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.work.merge(&other.work);
        self.glitches.merge(&other.glitches);
        self.faults.merge(&other.faults);
        self.crashes.merge(&other.crashes);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn rows<K: Ord + Copy + fmt::Display>(kinds: &[K], counts: &Counts<K>) -> String {
            kinds.iter().map(|kind| format!("{:>12}  {kind}\n", counts.of(*kind))).collect()
        }
        let Self { work, glitches, faults, crashes } = self;
        write!(out, "Work\n{}", rows(Work::ALL, work))?;
        write!(out, "Faults of messages and calls: {}\n{}", glitches.total(), rows(Glitch::ALL, glitches))?;
        write!(out, "Faults of processes and machines: {}\n{}", faults.total(), rows(Fault::ALL, faults))?;
        write!(out, "Crashes at a step: {}\n{}", crashes.total(), rows(Step::ALL, crashes))
    }
}
