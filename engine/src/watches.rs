//! Paths that slots wait for. One probe serves all who wait on a path, less often the longer it is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use howdah_common::location::place_of;
use howdah_common::time::Timestamp;

use crate::agenda::Task;
use crate::facts::{About, Answer, Fact, Question};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// From this pause on, a probe falls on a whole second.
const LONG_PAUSE: Duration = Duration::from_secs(8);

/// With many paths, the leader then wakes once a second and not for each.
fn on_the_beat(now: Timestamp, pause: Duration) -> Timestamp {
    let next = (now + pause).millis();
    Timestamp::from_millis(if pause < LONG_PAUSE { next } else { next - next.rem_euclid(1000) })
}

/// A path that was not found, as one user sees it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Awaited {
    /// Without scheme, host or doubled slashes, so that a producer may spell it differently. It sorts first, so that
    /// the paths within a folder lie together.
    place: String,
    question: Question,
}

impl Awaited {
    pub fn new(user: &str, path: &str) -> Self {
        Self { place: place_of(path), question: Question::new(user, path, About::Status) }
    }

    pub fn question(&self) -> &Question {
        &self.question
    }
}

struct Watch {
    waiters: BTreeSet<Task>,
    pause: Duration,
    probe: Probe,
    looked_at: Timestamp,
    /// Whether the last look gave no answer. Waiters hear when that changes, so that they can say so.
    is_faulty: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    Due(Timestamp),
    UnderWay,
    /// The path may have appeared after the probe looked.
    Overtaken,
}

#[derive(Default)]
pub(crate) struct Watches {
    watches: BTreeMap<Awaited, Watch>,
    due: BTreeSet<(Timestamp, Awaited)>,
    of_task: HashMap<Task, Vec<Awaited>>,
}

impl Watches {
    /// Replaces what `task` waits for. Each path comes with whether the look at it was faulty.
    pub fn set(&mut self, task: &Task, awaited: Vec<(Awaited, bool)>, now: Timestamp, max_pause: Duration) {
        let earlier = self.of_task.remove(task).unwrap_or_default();
        for path in earlier.iter().filter(|path| awaited.iter().all(|(still, _)| still != *path)) {
            self.leave(task, path);
        }
        for (path, is_faulty) in awaited {
            let watch = self.watches.entry(path.clone()).or_insert_with(|| {
                let pause = FIRST_PAUSE.min(max_pause);
                self.due.insert((now + pause, path.clone()));
                Watch { waiters: BTreeSet::new(), pause, probe: Probe::Due(now + pause), looked_at: now, is_faulty }
            });
            watch.waiters.insert(task.clone());
            watch.looked_at = now;
            self.of_task.entry(task.clone()).or_default().push(path);
        }
    }

    fn leave(&mut self, task: &Task, path: &Awaited) {
        let Some(watch) = self.watches.get_mut(path) else { return };
        watch.waiters.remove(task);
        if watch.waiters.is_empty()
            && let Some(Watch { probe: Probe::Due(at), .. }) = self.watches.remove(path)
        {
            self.due.remove(&(at, path.clone()));
        }
    }

    /// Something has just been written at `output`: look for it, and for all within it, now.
    pub fn hasten(&mut self, output: &str, now: Timestamp) {
        let first = Awaited { place: place_of(output), question: Question::new("", "", About::Status) };
        for (path, watch) in
            self.watches.range_mut(&first..).take_while(|(path, _)| path.place.starts_with(&first.place))
        {
            watch.pause = watch.pause.min(FIRST_PAUSE);
            watch.probe = match watch.probe {
                Probe::Due(at) => {
                    self.due.remove(&(at, path.clone()));
                    self.due.insert((now, path.clone()));
                    Probe::Due(now)
                }
                Probe::UnderWay | Probe::Overtaken => Probe::Overtaken,
            };
        }
    }

    /// When each path that `task` waits for was last looked at, and when it is next.
    pub fn looks(&self, task: &Task, now: Timestamp) -> Vec<(Timestamp, Timestamp)> {
        let watches = self.of_task.get(task).into_iter().flatten().filter_map(|path| self.watches.get(path));
        watches.map(|watch| (watch.looked_at, if let Probe::Due(at) = watch.probe { at } else { now })).collect()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.due.first().map(|(at, _)| *at)
    }

    /// A path to probe now.
    pub fn pop_due(&mut self, now: Timestamp) -> Option<Awaited> {
        self.next_due().filter(|at| *at <= now)?;
        let (_, path) = self.due.pop_first()?;
        self.watches.get_mut(&path)?.probe = Probe::UnderWay;
        Some(path)
    }

    /// Takes in a probe's answer, and gives the tasks to wake.
    pub fn answer(&mut self, path: Awaited, answer: &Answer, now: Timestamp, max_pause: Duration) -> Vec<Task> {
        let Some(watch) = self.watches.get_mut(&path) else { return Vec::new() };
        if let Probe::Due(at) = watch.probe {
            self.due.remove(&(at, path.clone()));
        }
        watch.pause = watch.pause.saturating_mul(2).min(max_pause);
        let next = if watch.probe == Probe::Overtaken { now } else { on_the_beat(now, watch.pause) };
        (watch.probe, watch.looked_at) = (Probe::Due(next), now);
        self.due.insert((next, path));
        let is_present = matches!(answer, Ok(Fact::Files(found)) if !found.is_empty());
        let has_news = std::mem::replace(&mut watch.is_faulty, answer.is_err()) != answer.is_err() || is_present;
        if has_news { watch.waiters.iter().cloned().collect() } else { Vec::new() }
    }
}
