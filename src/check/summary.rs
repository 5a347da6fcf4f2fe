//! What an estate uses as a whole: the tools that its workers need, and where Howdah will behave differently.

use std::collections::{BTreeMap, BTreeSet};

use howdah_common::text::counted;
use howdah_common::tools;
use howdah_common::xml::Element;
use serde_json::json;

use crate::table::printable;

const MAX_NAMED_PATHS: usize = 5;
/// By the element that shows that a workflow is affected.
const DIFFERENCES: [(&str, &str); 9] = [
    ("shell", "scripts run on a worker, not in a YARN container"),
    ("java", "the main class runs on a worker, not in a YARN container"),
    ("spark", "the installed Spark runs, not the sharelib's"),
    ("hive", "the installed Hive runs, and the action's configuration wins over a shipped hive-site.xml"),
    ("pig", "the installed Pig runs, not the sharelib's"),
    ("sqoop", "the installed Sqoop runs, not the sharelib's"),
    ("ssh", "the worker stays connected, and a broken connection ends the command"),
    ("git", "the branch is checked out, not only fetched"),
    ("launcher", "it sizes a process on a worker, since there is no launcher application on YARN"),
];

#[derive(Default)]
pub struct Summary {
    /// Files of properties that were followed.
    pub jobs: u64,
    /// What they name that is not among the files at hand.
    pub elsewhere: BTreeSet<String>,
    /// By the name of a definition's root.
    definitions: BTreeMap<String, u64>,
    /// By the type of action.
    actions: BTreeMap<String, u64>,
    has_launcher: bool,
}

impl Summary {
    pub fn count(&mut self, root: &Element) {
        *self.definitions.entry(root.name.clone()).or_default() += 1;
        for body in
            root.children("action").filter(|_| root.name == "workflow-app").filter_map(|it| it.elements().next())
        {
            *self.actions.entry(body.name.clone()).or_default() += 1;
        }
        self.has_launcher |= root.descendants().any(|element| element.name == "launcher");
    }

    fn definitions(&self) -> [(&'static str, u64); 3] {
        ["workflow", "coordinator", "bundle"]
            .map(|kind| (kind, *self.definitions.get(&format!("{kind}-app")).unwrap_or(&0)))
    }

    /// The preferred program, and how many actions need it.
    fn tools(&self) -> BTreeMap<&'static str, u64> {
        let mut needed = BTreeMap::new();
        for (kind, programs) in tools::NEEDS {
            if let (Some(program), Some(count)) = (programs.first(), self.actions.get(kind)) {
                *needed.entry(*program).or_default() += count;
            }
        }
        needed
    }

    fn differences(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_used = |name: &str| self.actions.contains_key(name) || name == "launcher" && self.has_launcher;
        DIFFERENCES.into_iter().filter(move |(name, _)| is_used(name))
    }

    pub fn text(&self) -> String {
        let kinds = self.definitions().into_iter().chain([("job", self.jobs)]).filter(|(_, count)| *count > 0);
        let tools =
            self.tools().into_iter().map(|(program, count)| format!("{program} ({})", counted(count, "action")));
        let mut elsewhere: Vec<_> = self.elsewhere.iter().take(MAX_NAMED_PATHS).map(|path| printable(path)).collect();
        if self.elsewhere.len() > MAX_NAMED_PATHS {
            elsewhere.push(format!("and {} more, which --json lists", self.elsewhere.len() - MAX_NAMED_PATHS));
        }
        let differences = self.differences().map(|(name, difference)| format!("<{name}>: {difference}"));
        let part = |title: &str, between: &str, items: Vec<String>| match items.is_empty() {
            true => String::new(),
            false => format!("{title}:{}{}\n", between.trim_start_matches(','), items.join(between)),
        };
        [
            part("Found", ", ", kinds.map(|(kind, count)| counted(count, kind)).collect()),
            part("Workers need", ", ", tools.collect()),
            part("Different from Oozie", "\n  ", differences.collect()),
            part("Named by a job, and not among these files", "\n  ", elsewhere),
        ]
        .concat()
    }

    pub fn json(&self) -> serde_json::Value {
        let [workflows, coordinators, bundles] = self.definitions().map(|(_, count)| count);
        json!({
            "workflows": workflows,
            "coordinators": coordinators,
            "bundles": bundles,
            "jobs": self.jobs,
            "actions": self.actions,
            "tools": self.tools(),
            "differences": BTreeMap::from_iter(self.differences()),
            "notFollowed": self.elsewhere,
        })
    }
}
