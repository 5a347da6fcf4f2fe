//! What the drills found, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::faults::Drill;
use crate::table::table;

/// Each count's heading, its key in JSON, and where a round has it.
type Count = (&'static str, &'static str, fn(&Round) -> usize);

const COUNTS: [Count; 9] = [
    ("FAULTS", "faults", |it| it.faults),
    ("JOBS", "jobs", |it| it.jobs),
    ("SLOTS", "slots", |it| it.slots),
    ("LAUNCHES", "launches", |it| it.launches),
    ("EXCUSED", "excused", |it| it.excused),
    ("LOST", "lostJobs", |it| it.lost_jobs),
    ("TWICE", "doubleLaunches", |it| it.double_launches),
    ("MISSED", "missedSlots", |it| it.missed_slots),
    ("DOUBLED", "doubledSlots", |it| it.doubled_slots),
];
const LEGEND: &str = "\
EXCUSED workflows took their error transition because the drill killed their launcher, or failed their stranded attempt.
LOST jobs, actions launched TWICE, and MISSED or DOUBLED slots are counted from what the actions themselves wrote.
MEDIAN and WORST are the seconds from the fault to the launch of a step that fell due just after it.";

/// One run of one drill. It has passed if there are no problems.
#[derive(Debug, Default)]
pub struct Round {
    pub faults: usize,
    /// Workflows and coordinators whose submission was acknowledged.
    pub jobs: usize,
    pub slots: usize,
    pub launches: usize,
    pub excused: usize,
    pub lost_jobs: usize,
    pub double_launches: usize,
    pub missed_slots: usize,
    pub doubled_slots: usize,
    pub next_launch: Option<Duration>,
    pub problems: Vec<String>,
}

impl fmt::Display for Round {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.problems[..] {
            [] => write!(out, "passed, with {} jobs, {} slots and {} launches", self.jobs, self.slots, self.launches),
            problems => write!(out, "FAILED\n  {}", problems.join("\n  ")),
        }
    }
}

#[derive(Default)]
pub struct Report(BTreeMap<Drill, Vec<Round>>);

impl Report {
    pub fn add(&mut self, drill: Drill, round: Round) {
        self.0.entry(drill).or_default().push(round);
    }

    pub fn has_passed(&self) -> bool {
        self.0.values().all(|rounds| passed(rounds) == rounds.len())
    }

    pub fn as_text(&self) -> String {
        let row = |(drill, rounds): (&Drill, &Vec<Round>)| {
            let counts = COUNTS.map(|(.., count)| rounds.iter().map(count).sum::<usize>().to_string());
            let times = median_and_worst(rounds).map(|time| time.map_or("-".into(), |seconds| format!("{seconds:.2}")));
            let head = [drill.to_string(), format!("{}/{}", passed(rounds), rounds.len())];
            head.into_iter().chain(counts).chain(times).collect::<Vec<_>>()
        };
        let titles = ["DRILL", "PASSED"].into_iter().chain(COUNTS.map(|(title, ..)| title)).chain(["MEDIAN", "WORST"]);
        let verdict = if self.has_passed() { "Every drill passed." } else { "A drill FAILED." };
        format!("{}\n\n{LEGEND}\n\n{verdict}", table(titles, self.0.iter().map(row)))
    }

    pub fn as_json(&self) -> Value {
        let entry = |(drill, rounds): (&Drill, &Vec<Round>)| {
            let [median, worst] = median_and_worst(rounds);
            let counts = COUNTS.map(|(_, key, count)| (key, json!(rounds.iter().map(count).sum::<usize>())));
            let fields = [
                ("drill", json!(drill.to_string())),
                ("rounds", json!(rounds.len())),
                ("passed", json!(passed(rounds))),
                ("nextLaunchSeconds", json!({ "median": median, "worst": worst })),
                ("problems", rounds.iter().flat_map(|round| round.problems.clone()).collect()),
            ];
            fields.into_iter().chain(counts).map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>()
        };
        json!({ "passed": self.has_passed(), "drills": self.0.iter().map(entry).collect::<Vec<_>>() })
    }
}

fn passed(rounds: &[Round]) -> usize {
    rounds.iter().filter(|round| round.problems.is_empty()).count()
}

fn median_and_worst(rounds: &[Round]) -> [Option<f64>; 2] {
    let mut times: Vec<_> = rounds.iter().filter_map(|round| round.next_launch).collect();
    times.sort();
    [times.get(times.len() / 2), times.last()].map(|time| time.map(Duration::as_secs_f64))
}
