//! The journal across restarts, rewrites and damage.

use howdah_custody::journal::Intent;
use howdah_proto::worker::Outcome;

use super::*;

async fn with_intents(ids: &[&str]) -> (tempfile::TempDir, PathBuf, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let (journal, contents) = Journal::open(path.clone()).unwrap();
    for id in ids {
        journal.sync_with(Some(Entry::intended(id, Intent::default()))).await.unwrap();
    }
    journal.close().await;
    (folder, path, contents.worker_id)
}

fn damage(path: &Path, id: &str) {
    let mut bytes = fs::read(path).unwrap();
    let at = bytes.windows(id.len()).position(|window| window == id.as_bytes()).unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn held_attempts_and_the_id_outlast_rewrites_and_the_file_stays_small() {
    let (_folder, path, worker_id) = with_intents(&["running", "ended"]).await;
    let (journal, _) = Journal::open(path.clone()).unwrap();
    let outcome = Outcome { captured_output: Some("x".repeat(60_000)), ..Outcome::default() };
    journal.append(Entry::ended("ended", outcome.clone()));
    for round in 0..40 {
        journal.append(Entry::ended(&round.to_string(), outcome.clone()));
        journal.append(Entry::forgotten(&round.to_string()));
        journal.flush();
    }
    journal.close().await;
    assert!(fs::metadata(&path).unwrap().len() < 2 * SPARE_BYTES as u64);
    let held = [("running", State::Intended(Intent::default())), ("ended", State::Ended(outcome))];
    let attempts = held.map(|(id, state)| (id.to_owned(), state)).into();
    assert_eq!(Journal::open(path).unwrap().1, Contents { worker_id, attempts });
}

#[tokio::test]
async fn a_torn_last_entry_is_dropped() {
    let (_folder, path, _) = with_intents(&["first", "second"]).await;
    damage(&path, "second");
    assert_eq!(Vec::from_iter(Journal::open(path).unwrap().1.attempts.into_keys()), ["first"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_rewritten_is_continued_over_its_torn_end() {
    let (_folder, path, _) = with_intents(&["first", "a torn entry that is longer than the next"]).await;
    damage(&path, "a torn entry");
    let contents = Contents::parse(&fs::read(&path).unwrap()).unwrap().0;
    let mut writer = Writer { space: Some(Space::reuse(&path).unwrap()), path: path.clone(), contents };
    writer.write(vec![Entry::intended("next", Default::default())], true).unwrap();
    let bytes = fs::read(&path).unwrap();
    let (contents, used) = Contents::parse(&bytes).unwrap();
    assert_eq!(Vec::from_iter(contents.attempts.into_keys()), ["first", "next"]);
    assert!(bytes[used..].iter().all(|byte| *byte == 0));
}

#[tokio::test]
async fn damage_before_an_intent_stops_the_worker() {
    let (_folder, path, _) = with_intents(&["first", "second"]).await;
    damage(&path, "first");
    assert!(Journal::open(path).err().unwrap().to_string().contains("journal is damaged"));
}

#[tokio::test]
async fn a_lost_journal_is_a_new_incarnation() {
    let (_folder, path, worker_id) = with_intents(&["first"]).await;
    fs::remove_file(&path).unwrap();
    assert_ne!(Journal::open(path).unwrap().1.worker_id, worker_id);
}

#[test]
fn an_unknown_format_stops_the_worker() {
    let newer = frame::encode(&Header { version: VERSION + 1, worker_id: "w".to_owned() });
    assert!(Contents::parse(&newer).unwrap_err().to_string().contains("format 2"));
}
