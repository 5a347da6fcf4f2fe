//! The Hadoop jobs that a program says it started. They are kept in a file, which the agent reads too.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

use crate::layout::Private;

/// Bounds the node's record. A kill finds the others by their tag.
pub(crate) const MAX_CHILDREN: usize = 1000;
const SUBMISSION: &str = "Submitted application ";
/// What comes before an id in the logs of MapReduce, Pig, Hive and Tez.
const MENTIONS: [&str; 6] =
    ["Running job: ", "Job complete: ", "HadoopJobId: ", "Starting Job = ", "Ended Job = ", "with App id "];

/// A line with an id has one of these.
pub(super) const MARKS: [&str; 2] = ["job_", "application_"];

/// The id in a line, as `application_…` if the program submitted it, and else as `job_…`. Tez shares its applications
/// between queries, so one that is only mentioned must not be killed.
pub(super) fn in_line(line: &str) -> Option<String> {
    let numbers = |lead: &str| {
        let rest = line.split_once(lead)?.1;
        let (cluster, rest) = rest.strip_prefix("job_").or(rest.strip_prefix("application_"))?.split_once('_')?;
        let number = rest.split(|next: char| !next.is_ascii_digit()).next()?;
        (cluster.parse::<i64>().is_ok() && number.parse::<i32>().is_ok()).then(|| format!("{cluster}_{number}"))
    };
    let submitted = numbers(SUBMISSION).map(|numbers| format!("application_{numbers}"));
    submitted.or_else(|| Some(format!("job_{}", MENTIONS.into_iter().find_map(numbers)?)))
}

pub(super) fn record(work_folder: &Path, id: &str) -> io::Result<()> {
    let path = Private::Children.make_place(work_folder)?;
    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(format!("{id}\n").as_bytes())
}

fn recorded(work_folder: &Path) -> Vec<String> {
    let bytes = Private::Children.read(work_folder).unwrap_or_default();
    let is_id = |line: &&str| {
        let numbers = line.strip_prefix("job_").or(line.strip_prefix("application_"));
        numbers.is_some_and(|numbers| numbers.bytes().all(|next| next.is_ascii_digit() || b"_-".contains(&next)))
    };
    let text = String::from_utf8_lossy(&bytes);
    text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).filter(is_id).map(str::to_owned).collect()
}

pub(crate) fn submitted(work_folder: &Path) -> Vec<String> {
    recorded(work_folder).into_iter().filter(|id| id.starts_with("application_")).collect()
}

/// As Oozie shows them: `job_…`, each once.
pub(crate) fn ids(work_folder: &Path) -> Vec<String> {
    let mut ids = Vec::new();
    for id in recorded(work_folder).iter().map(|id| id.replace("application_", "job_")) {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_found_in_each_tools_words() {
        for (line, id) in [
            ("INFO YarnClientImpl: Submitted application application_17_0002", Some("application_17_0002")),
            ("Starting Job = job_17_0003, Tracking URL = http://rm/proxy/application_17_0003/", Some("job_17_0003")),
            ("Status: Running (Executing on YARN cluster with App id application_17_0004)", Some("job_17_0004")),
            ("Running job: job_local123_0001", None),
            ("Submitted application application_17_", None),
        ] {
            assert_eq!(in_line(line).as_deref(), id, "{line}");
        }
    }
}
