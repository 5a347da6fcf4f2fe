//! Archives that are fine, and archives that would leave their folder or fill the disk.

use std::io::{Cursor, Write};

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use super::*;

/// Each entry is a type, a name, and its content or its link's target.
fn tarred(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let mut header = tar::Header::new_gnu();
        // The builder's own setters refuse the names that these tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        let content = if kind == EntryType::Regular { text } else { "" };
        if kind != EntryType::Regular {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zipped(name: &str) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, SimpleFileOptions::default()).unwrap();
    writer.write_all(b"zipped").unwrap();
    writer.finish().unwrap().into_inner()
}

/// Unpacks into `out`, and checks that the file `beside` it is unharmed.
fn unpack(name: &str, bytes: &[u8]) -> Result<TempDir, String> {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join(name), bytes).unwrap();
    fs::write(root.path().join("beside"), "unharmed").unwrap();
    let out = Tree::create(&root.path().join("out")).unwrap();
    let unpacked = Format::of(name).unwrap().unpack(&root.path().join(name), &out);
    assert_eq!(fs::read_to_string(root.path().join("beside")).unwrap(), "unharmed");
    unpacked.map(|()| root).map_err(|error| error.to_string())
}

fn text(root: &TempDir, name: &str) -> String {
    fs::read_to_string(root.path().join("out").join(name)).unwrap()
}

#[test]
fn every_format_unpacks() {
    assert_eq!(text(&unpack("a.JAR", &zipped("in/é")).unwrap(), "in/é"), "zipped");
    let tar = tarred(&[
        (EntryType::Directory, "./", ""),
        (EntryType::Regular, "/bin/tool", "tool"),
        (EntryType::Symlink, "soft", "bin/tool"),
        (EntryType::Link, "hard", "bin/tool"),
    ]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar).unwrap();
    for root in [unpack("a.tar", &tar).unwrap(), unpack("a.tgz", &gzip.finish().unwrap()).unwrap()] {
        assert_eq!([text(&root, "soft"), text(&root, "hard")], ["tool"; 2]);
    }
}

#[test]
fn nothing_is_written_outside_the_folder() {
    for (name, bytes) in [
        ("a.zip", zipped("../beside")),
        ("a.tar", tarred(&[(EntryType::Regular, "a/../../beside", "x")])),
        ("a.tar", tarred(&[(EntryType::Symlink, "up", ".."), (EntryType::Regular, "up/beside", "x")])),
        ("a.tar", tarred(&[(EntryType::Link, "hard", "../beside")])),
    ] {
        assert!(unpack(name, &bytes).unwrap_err().contains("leads outside its folder"));
    }
    let replaced = tarred(&[(EntryType::Symlink, "f", "../beside"), (EntryType::Regular, "f", "x")]);
    assert_eq!(text(&unpack("a.tar", &replaced).unwrap(), "f"), "x");
}

#[test]
fn an_entry_over_the_budget_is_refused_before_it_is_written() {
    let mut header = tar::Header::new_gnu();
    header.set_path("huge").unwrap();
    header.set_size(FREE_BYTES + 1);
    header.set_cksum();
    assert!(unpack("a.tar", header.as_bytes()).unwrap_err().contains("more than its limit"));
}

#[test]
fn a_damaged_archive_is_an_error() {
    let cut_short = &tarred(&[(EntryType::Regular, "f", "content")])[..515];
    assert!(unpack("a.tar", cut_short).is_err() && unpack("a.zip", b"text").is_err());
}
