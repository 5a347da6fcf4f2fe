//! The worker's own settings: what it tells the masters of itself, and the limits of its data folder.

use std::{str::FromStr, time::Duration};

use howdah_common::{
    configuration::Configuration,
    diagnostic::excerpt,
    settings::names::{WORKER_LABELS, WORKER_MEMORY_MB, WORKER_NAME},
};

use super::StartError;
use crate::program::cache;

const MAX_NAME_CHARS: usize = 255;
const MAX_LABELS: usize = 64;
const MAX_LABEL_CHARS: usize = 64;
const DAY: Duration = Duration::from_secs(24 * 3600);
const OUTPUT_RETENTION_SETTING: &str = "howdah.worker.output.retention.days";
/// Set to `false`, it keeps the output of finished attempts on the worker alone.
pub const ARCHIVES_OUTPUT: &str = "howdah.worker.archive";
pub(super) const MIN_FREE_SETTING: &str = "howdah.worker.disk.free.mb";

#[derive(Debug)]
pub(super) struct Profile {
    pub name: String,
    pub labels: Vec<String>,
    /// 0 sets no limit.
    pub memory_mb: u64,
    pub archives: bool,
    pub min_free_bytes: Option<u64>,
    pub sweep_interval: Duration,
    /// The most bytes, and the greatest age.
    pub output_limits: (u64, Duration),
    pub cache_limits: (u64, Duration),
}

impl Profile {
    pub fn read(site: &Configuration) -> Result<Self, StartError> {
        let bytes = |name| Ok::<_, StartError>(number::<u64>(site, name)?.map(|mb| mb.saturating_mul(1 << 20)));
        // Sites that have always had something else here must still start.
        let output_days = number(site, OUTPUT_RETENTION_SETTING).unwrap_or_else(|error| {
            tracing::warn!("{error}; no output will be removed for its age");
            Some(u32::MAX)
        });
        let archives = match site.get(ARCHIVES_OUTPUT).map(|text| text.trim().to_ascii_lowercase()) {
            Some(text) => text.parse().map_err(|_| bad(ARCHIVES_OUTPUT, &text, "give true or false"))?,
            None => true,
        };
        let sweep_seconds: u32 = number(site, "howdah.worker.cleanup.interval.seconds")?.unwrap_or(600);
        Ok(Self {
            name: name(site)?,
            labels: labels(site)?,
            memory_mb: number(site, WORKER_MEMORY_MB)?.unwrap_or(0),
            archives,
            min_free_bytes: bytes(MIN_FREE_SETTING)?,
            sweep_interval: Duration::from_secs(sweep_seconds.max(1).into()),
            output_limits: (
                bytes("howdah.worker.output.size.mb")?.unwrap_or(10 << 30),
                DAY * output_days.unwrap_or(30),
            ),
            cache_limits: (
                bytes(cache::SIZE_SETTING)?.unwrap_or(cache::DEFAULT_SIZE_MB << 20),
                DAY * number(site, "howdah.worker.cache.retention.days")?.unwrap_or(7),
            ),
        })
    }
}

fn bad(setting: &str, text: &str, remedy: &str) -> StartError {
    let flags = [(WORKER_NAME, "--name"), (WORKER_LABELS, "--labels"), (WORKER_MEMORY_MB, "--memory-mb")];
    let flag = flags.iter().find(|(name, _)| *name == setting).map(|(_, flag)| format!(" ({flag})"));
    let text = excerpt(text).escape_debug().to_string();
    StartError::Setting(format!("{setting}{} has \"{text}\": {remedy}", flag.unwrap_or_default()))
}

fn text<'a>(site: &'a Configuration, setting: &str) -> Option<&'a str> {
    site.get(setting).map(str::trim).filter(|text| !text.is_empty())
}

fn number<T: FromStr>(site: &Configuration, setting: &str) -> Result<Option<T>, StartError> {
    let parse = |text: &str| text.parse().map_err(|_| bad(setting, text, "give a whole number, without a unit"));
    text(site, setting).map(parse).transpose()
}

fn name(site: &Configuration) -> Result<String, StartError> {
    match text(site, WORKER_NAME) {
        None => Ok(nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()),
        Some(name) if name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) => {
            Err(bad(WORKER_NAME, name, &format!("give one line of at most {MAX_NAME_CHARS} characters")))
        }
        Some(name) => Ok(name.to_owned()),
    }
}

fn labels(site: &Configuration) -> Result<Vec<String>, StartError> {
    let list = text(site, WORKER_LABELS).unwrap_or_default();
    let mut labels: Vec<_> = list.split(',').map(str::trim).filter(|label| !label.is_empty()).collect();
    labels.sort_unstable();
    labels.dedup();
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.:=/".contains(letter);
    if let Some(label) = labels.iter().find(|it| it.chars().count() > MAX_LABEL_CHARS || !it.chars().all(is_allowed)) {
        let rule =
            format!("a label is up to {MAX_LABEL_CHARS} letters, digits and -_.:=/, and commas go between labels");
        return Err(bad(WORKER_LABELS, label, &rule));
    } else if labels.len() > MAX_LABELS {
        return Err(bad(WORKER_LABELS, list, &format!("give at most {MAX_LABELS} labels")));
    }
    Ok(labels.into_iter().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(setting: &str, value: &str) -> Result<Profile, String> {
        Profile::read(&[(setting, value)].into_iter().collect()).map_err(|error| error.to_string())
    }

    #[test]
    fn stray_spaces_and_repeats_change_nothing() {
        assert_eq!(read(WORKER_LABELS, " zone=é1 ,gpu,,\r\n gpu\n").unwrap().labels, ["gpu", "zone=é1"]);
        assert_eq!(read(WORKER_NAME, " edge 1\r\n").unwrap().name, "edge 1");
        assert_eq!([" 512 ", ""].map(|text| read(WORKER_MEMORY_MB, text).unwrap().memory_mb), [512, 0]);
    }

    #[test]
    fn a_bad_setting_is_named_with_its_flag_and_a_remedy() {
        let refusal = |setting, value: &str| read(setting, value).unwrap_err();
        let spaced = refusal(WORKER_LABELS, "a,big gpu");
        assert!(spaced.starts_with("howdah.worker.labels (--labels) has \"big gpu\": a label is"), "{spaced}");
        let many: Vec<_> = (0..=MAX_LABELS).map(|label| label.to_string()).collect();
        assert!(refusal(WORKER_LABELS, &many.join(",")).ends_with("give at most 64 labels"));
        assert!(refusal(WORKER_NAME, "a\nb").contains("give one line"));
        assert!(refusal(WORKER_MEMORY_MB, "8g").ends_with("\"8g\": give a whole number, without a unit"));
        assert!(refusal(ARCHIVES_OUTPUT, "no").ends_with("give true or false"));
    }
}
