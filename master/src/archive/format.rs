//! How a log is cut into files, and what they are called.
//!
//! A log is its stderr and then its stdout. It is cut because file systems are read and written a whole file at a
//! time, and a log may be larger than a master's memory or disk. Each file opens with one line of text:
//! `howdah-log VERSION STDERR_BYTES STDOUT_BYTES CHECKSUM`.
//!
//! The first file ends with the attempt's details, after its share of the log, where an earlier release does not look.
//!
//! Small logs may share a *pack*, which is a hard link under the name of each. It opens with the line `howdah-log 2`.
//! Then comes, for each log, the line `ATTEMPT_ID BYTES` and so many bytes, which are what its own file would hold.

use bytes::Bytes;
use howdah_proto::archive::Head;

const MARK: &str = "howdah-log";
const VERSION: u32 = 1;
pub const PACK_LINE: &[u8] = b"howdah-log 2\n";
/// Small, because it is read for the streams' lengths before any other part.
const FIRST_PART_BYTES: u64 = 256 << 10;
const PART_BYTES: u64 = 4 << 20;
const MAX_LINE_BYTES: usize = 128;
pub const MAX_FILE_BYTES: u64 = PART_BYTES + MAX_LINE_BYTES as u64;
const MAX_ID_BYTES: usize = 128;
/// Of a job's counter, which has seven digits. A thousand jobs share a folder.
const FOLDER_DIGITS: usize = 4;
const PART_MARK: &str = ".part";

/// The folder of an attempt's files. `None` for what is not an attempt's id, and so may not be safe in a path.
pub fn folder(attempt_id: &str) -> Option<&str> {
    let is_plain = attempt_id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let (job, number) = attempt_id.rsplit_once('.').filter(|_| is_plain && attempt_id.len() <= MAX_ID_BYTES)?;
    job.get(..FOLDER_DIGITS).filter(|digits| is_number(digits) && number.get(..1).is_some_and(is_number))
}

pub fn is_folder(name: &str) -> bool {
    name.len() == FOLDER_DIGITS && is_number(name)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn file_name(attempt_id: &str, part: u64) -> String {
    if part == 0 { attempt_id.to_owned() } else { format!("{attempt_id}{PART_MARK}{part}") }
}

/// The attempt and the part. `None` for a file that is not the archive's.
pub fn parse_file_name(name: &str) -> Option<(&str, u64)> {
    let later = name.rsplit_once(PART_MARK).and_then(|(id, part)| Some((id, part.parse().ok()?)));
    Some(later.unwrap_or((name, 0))).filter(|(id, _)| folder(id).is_some())
}

pub fn part_at(position: u64) -> u64 {
    position.checked_sub(FIRST_PART_BYTES).map_or(0, |rest| 1 + rest / PART_BYTES)
}

pub fn start_of(part: u64) -> u64 {
    part.checked_sub(1).map_or(0, |earlier| FIRST_PART_BYTES.saturating_add(earlier.saturating_mul(PART_BYTES)))
}

fn line(head: &Head, part: u64, body: [&[u8]; 2]) -> String {
    let (mut checksum, Head { attempt_id, stderr_bytes, stdout_bytes, .. }) = (crc32fast::Hasher::new(), head);
    checksum.update(format!("{attempt_id} {part} {stderr_bytes} {stdout_bytes} ").as_bytes());
    body.into_iter().for_each(|bytes| checksum.update(bytes));
    format!("{MARK} {VERSION} {stderr_bytes} {stdout_bytes} {:08x}\n", checksum.finalize())
}

pub fn encode(head: &Head, part: u64, content: &[u8]) -> Bytes {
    let details = if part == 0 { &head.details[..] } else { &[] };
    [line(head, part, [content, details]).as_bytes(), content, details].concat().into()
}

/// One log as a pack has it.
pub fn packed(head: &Head, content: &[u8]) -> Vec<u8> {
    let file = encode(head, 0, content);
    [format!("{} {}\n", head.attempt_id, file.len()).as_bytes(), &file].concat()
}

fn unpack(attempt_id: &str, mut pack: Bytes) -> Option<Bytes> {
    loop {
        let start = pack.iter().position(|byte| *byte == b'\n')? + 1;
        let (id, bytes) = std::str::from_utf8(&pack[..start - 1]).ok()?.split_once(' ')?;
        let end = start.checked_add(bytes.parse().ok()?).filter(|end| *end <= pack.len())?;
        if id == attempt_id {
            return Some(pack.slice(start..end));
        }
        pack = pack.slice(end..);
    }
}

/// The log's head, and this part's content. The head has no time, and only the first part's has details.
pub fn decode(attempt_id: &str, part: u64, mut file: Bytes) -> Result<(Head, Bytes), &'static str> {
    const DAMAGED: &str = "is damaged";
    if file.starts_with(PACK_LINE) {
        file = unpack(attempt_id, file.slice(PACK_LINE.len()..)).ok_or(DAMAGED)?;
    }
    let end = file.iter().take(MAX_LINE_BYTES).position(|byte| *byte == b'\n').ok_or(DAMAGED)?;
    let first_line = file.split_to(end + 1);
    let text = std::str::from_utf8(&first_line).map_err(|_| DAMAGED)?;
    let mut words = text.strip_prefix(MARK).ok_or(DAMAGED)?.split_whitespace();
    let mut number = || words.next().and_then(|word| word.parse::<u64>().ok()).ok_or(DAMAGED);
    if number()? > VERSION.into() {
        return Err("was written by a newer release");
    }
    let mut head =
        Head { attempt_id: attempt_id.into(), stderr_bytes: number()?, stdout_bytes: number()?, ..Head::default() };
    if part == 0 {
        head.details = file.split_off(file.len().min(head.bytes().min(FIRST_PART_BYTES) as usize));
    }
    if line(&head, part, [&file, &head.details]) == text { Ok((head, file)) } else { Err(DAMAGED) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "0012345-240131120000123-oozie-oozi-W.7";

    #[test]
    fn only_attempts_ids_become_names() {
        assert_eq!(folder(ID), Some("0012"));
        for id in ["", "0012", "0012-W", "0012/../../a.1", "..12.1", "0012é.1", "0012-W.", &format!("{:0200}.1", 0)] {
            assert_eq!(folder(id), None, "{id}");
        }
        for id in [ID, "0012345-240131120000123-a.part1-W.7r1766780000000"] {
            assert_eq!(parse_file_name(&file_name(id, 0)), Some((id, 0)));
            assert_eq!(parse_file_name(&file_name(id, 12)), Some((id, 12)));
        }
        assert_eq!(parse_file_name("2024-notes.txt"), None);
    }

    #[test]
    fn the_stored_form_is_fixed_and_any_change_to_it_is_noticed() {
        let head = Head { attempt_id: ID.into(), stderr_bytes: 2, stdout_bytes: 3, ..Head::default() };
        let file = encode(&head, 0, b"e\nout");
        assert_eq!(file, "howdah-log 1 2 3 d02465d0\ne\nout");
        assert_eq!(decode(ID, 0, file.clone()), Ok((head, "e\nout".into())));
        assert!(decode(ID, 1, file.clone()).is_err() && decode("0012345-W.8", 0, file.clone()).is_err());
        for at in 0..file.len() {
            let mut flipped = file.to_vec();
            flipped[at] ^= 1;
            assert!(decode(ID, 0, flipped.into()).is_err() && decode(ID, 0, file.slice(..at)).is_err(), "{at}");
        }
        assert_eq!(decode(ID, 0, "howdah-log 3 new\n".into()), Err("was written by a newer release"));
    }

    #[test]
    fn details_follow_the_first_parts_content_under_its_checksum() {
        for stdout_bytes in [0, 3, FIRST_PART_BYTES, FIRST_PART_BYTES + 1] {
            let head = Head { attempt_id: ID.into(), stdout_bytes, details: "ran".into(), ..Head::default() };
            let content = vec![b'o'; stdout_bytes.min(FIRST_PART_BYTES) as usize];
            let file = encode(&head, 0, &content);
            assert!(file.ends_with(b"ran") && decode(ID, 0, file.slice(..file.len() - 1)).is_err());
            assert_eq!(decode(ID, 1, encode(&head, 1, b"o")).unwrap().1, "o");
            assert_eq!(decode(ID, 0, file), Ok((head, content.into())));
        }
    }
}
