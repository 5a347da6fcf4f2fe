//! The store's views, checksums and folder checks.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::path::Path;

use super::*;

fn open(path: &Path, id: u64) -> Result<Store, StoreError> {
    let store = Store::open(Folder::open(path, id)?)?;
    std::fs::create_dir_all(store.folder().log_path()).unwrap();
    store.folder().claim()?;
    Ok(store)
}

fn put_all(store: &Store, keys: &[&str]) {
    let put = |writer: &mut Writer| {
        writer.progress.revision += 1;
        keys.iter().try_for_each(|key| writer.put(key.as_bytes(), format!("value of {key}").as_bytes()))
    };
    store.write(put).unwrap();
}

fn refusal(path: &Path, id: u64) -> String {
    open(path, id).err().unwrap().to_string()
}

#[test]
fn a_reader_keeps_its_view_and_scans_both_ways() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    put_all(&store, &["c", "a", "d"]);
    let before = store.read().unwrap();
    put_all(&store, &["b"]);

    let backwards = |reader: &Reader| -> Vec<_> {
        reader.scan((Included("a".into()), Excluded("d".into()))).unwrap().rev().map(|row| row.unwrap().0).collect()
    };
    assert_eq!(backwards(&before), ["c", "a"]);
    assert_eq!(backwards(&store.read().unwrap()), ["c", "b", "a"]);
    assert_eq!((before.revision(), *store.applied().borrow()), (1, 2));
    assert_eq!((before.get(b"a").unwrap(), before.get(b"b").unwrap()), (Some("value of a".into()), None));
}

#[test]
fn a_record_that_is_kept_in_memory_reads_in_every_view_as_it_was_stored() {
    let data = tempfile::tempdir().unwrap();
    let (store, mut random) = (open(data.path(), 1).unwrap(), fastrand::Rng::with_seed(1));
    let (mut stored, mut views) = ([None; 3], Vec::new());
    let key = |number: usize| [howdah_engine::DIGEST_PREFIX, number as u8];
    for round in 0..400_u32 {
        let (number, value) = (random.usize(..3), (random.u8(..4) > 0).then(|| round.to_be_bytes()));
        let change = |writer: &mut Writer| {
            writer.progress.revision += 1;
            match random.u8(..20) {
                0 => writer.clear().map(|()| stored = [None; 3]),
                1..10 => writer.set(&key(number), value.as_ref().map(|it| &it[..])).map(|()| stored[number] = value),
                _ => Ok(()),
            }
        };
        store.write(change).unwrap();
        views.push((store.read().unwrap(), stored));
        views.drain(..views.len().saturating_sub(4));
        for _ in 0..4 {
            let ((reader, wanted), number) = (&views[random.usize(..views.len())], random.usize(..3));
            assert_eq!(reader.get(&key(number)).unwrap().as_deref(), wanted[number].as_ref().map(|it| &it[..]));
        }
    }
    put_all(&store, &["G"]);
    let [once, again] = [(); 2].map(|()| store.read().unwrap().get(b"G").unwrap().unwrap());
    assert_eq!(once.as_ptr(), again.as_ptr());
}

#[test]
fn a_bit_flipped_on_disk_is_an_error() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    put_all(&store, &["job/1", "job/2"]);
    let path = store.folder().store_path();
    drop(store);
    let mut bytes = std::fs::read(&path).unwrap();
    let at = bytes.windows(14).position(|window| window == b"value of job/2").unwrap();
    bytes[at] ^= 1;
    std::fs::write(&path, bytes).unwrap();

    // A debug build of redb verifies the file as it opens it, and a release build leaves that to us.
    let scanned = open(data.path(), 1)
        .and_then(|store| store.read()?.scan((Unbounded, Unbounded))?.collect::<Result<Vec<_>, _>>());
    let message = scanned.unwrap_err().to_string();
    assert!(message.contains("\"job/2\" is damaged") || message.contains("does not open"), "{message}");
}

#[test]
fn a_bit_flipped_in_a_key_never_makes_a_record_vanish() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    // Enough for several leaves, so that some keys are in a branch too.
    let keys: Vec<_> = (0..18).map(|number| format!("job/{}/{}", number / 6, number % 6).into_bytes()).collect();
    store.write(|writer| keys.iter().try_for_each(|key| writer.put(key, &[b'v'; 500]))).unwrap();
    let path = store.folder().store_path();
    drop(store);
    let whole = std::fs::read(&path).unwrap();
    let places: Vec<_> = (0..whole.len()).filter(|place| whole[*place..].starts_with(b"job/")).collect();
    assert!(places.len() > keys.len());

    let mut refusals = 0;
    let mut check = |is_right: Result<bool, StoreError>, flip| match is_right {
        Ok(is_right) => assert!(is_right, "{flip:?}"),
        Err(_) => refusals += 1,
    };
    // It raises the key above all others, lowers it below them, or moves it among them.
    for flip @ (place, bit) in places.iter().flat_map(|place| [(*place, 1), (*place, 2), (place + 4, 1)]) {
        let mut bytes = whole.clone();
        bytes[place] ^= bit;
        std::fs::write(&path, bytes).unwrap();
        let reader = open(data.path(), 1).unwrap().read().unwrap();
        keys.iter().for_each(|key| check(reader.get(key).map(|value| value.is_some()), flip));
        for group in keys.chunks(6) {
            let scan = || reader.scan((Included(group[0].clone()), Included(group[5].clone()))).unwrap();
            let found = |rows: Vec<(bytes::Bytes, _)>| rows.len() == group.len();
            check(scan().collect::<Result<_, _>>().map(found), flip);
            check(scan().rev().collect::<Result<_, _>>().map(found), flip);
        }
    }
    assert!(refusals >= 3 * keys.len(), "only {refusals} reads met the damage");
}

#[test]
fn a_page_that_makes_redb_panic_is_a_fault_of_the_store() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    put_all(&store, &["job/1", "job/2"]);
    let path = store.folder().store_path();
    drop(store);
    let mut bytes = std::fs::read(&path).unwrap();
    // The keys follow the offsets at which the values end.
    let keys = bytes.windows(10).position(|window| window == b"job/1job/2").unwrap();
    bytes[keys - 1] ^= 1;
    std::fs::write(&path, bytes).unwrap();

    let store = open(data.path(), 1).unwrap();
    let reader = store.read().unwrap();
    for error in [reader.get(b"job/2").err(), reader.scan((Unbounded, Unbounded)).unwrap().find_map(Result::err)] {
        assert!(error.unwrap().to_string().starts_with("the store failed: a page is damaged"));
    }
    assert!(store.fault().watch().borrow().is_some());
}

#[test]
fn the_two_ends_of_a_scan_meet() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    put_all(&store, &["a", "b", "c", "d", "e"]);
    let rows = store.read().unwrap().scan((Excluded("a".into()), Included("d".into()))).unwrap();
    let mut keys = rows.map(|row| row.unwrap().0);
    let taken = [keys.next(), keys.next_back(), keys.next(), keys.next(), keys.next_back()];
    assert_eq!(taken, [Some("b".into()), Some("d".into()), Some("c".into()), None, None]);
}

#[test]
fn a_value_of_a_newer_format_or_under_another_key_is_refused() {
    let newer = seal::unseal(b"key", &seal::seal_as(9, b"key", b"value")).unwrap_err().to_string();
    assert!(newer.starts_with("the stored record \"key\" has format version 9"), "{newer}");
    assert!(matches!(seal::unseal(b"kez", &seal::seal(b"key", b"value")), Err(StoreError::Damaged { .. })));
    assert!(matches!(seal::unseal(b"key", b"ab"), Err(StoreError::Damaged { .. })));
}

#[test]
fn a_folder_is_refused_unless_it_is_free_whole_and_ours() {
    let data = tempfile::tempdir().unwrap();
    let store = open(data.path(), 1).unwrap();
    assert!(refusal(data.path(), 1).ends_with("another master is running on it"));
    drop(store);
    assert!(refusal(data.path(), 2).contains("it belongs to master 1, not 2"));
    std::fs::remove_file(data.path().join("store.redb")).unwrap();
    assert!(refusal(data.path(), 1).contains("store.redb is missing"));
    std::fs::write(data.path().join("identity"), "format=7\n").unwrap();
    assert!(refusal(data.path(), 1).contains("has format version 7, and this build knows only 1"));
}
