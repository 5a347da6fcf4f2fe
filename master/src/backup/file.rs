//! A backup's file: a first line, and then each part after its length and its checksum.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::cluster::BackupPart;
use howdah_proto::cluster::backup_part::{Header, Part, Piece, Trailer};
use prost::Message;
use tempfile::NamedTempFile;

use super::BackupError;
use super::tally::Check;

const FIRST_LINE: &[u8] = b"Howdah backup\n";

fn blame(path: &Path, cause: impl ToString) -> BackupError {
    BackupError::File { path: path.into(), cause: cause.to_string() }
}

/// The file gets its name only once it is whole, and only its owner can read it: it holds the jobs' properties.
pub struct BackupWriter {
    draft: NamedTempFile,
    path: PathBuf,
    check: Check,
}

impl BackupWriter {
    pub fn create(path: &Path) -> Result<Self, BackupError> {
        let begin = || {
            if path.metadata().is_ok_and(|existing| !existing.is_file()) {
                return Err(io::Error::other("it exists, and is not a plain file"));
            }
            let mut draft = NamedTempFile::with_prefix_in(".howdah-backup-", folder_of(path)?)?;
            draft.write_all(FIRST_LINE).map(|()| draft)
        };
        Ok(Self { draft: begin().map_err(|error| blame(path, error))?, path: path.into(), check: Check::default() })
    }

    pub fn push(&mut self, part: &BackupPart) -> Result<(), BackupError> {
        self.check.add(part.part.as_ref()).map_err(|cause| blame(&self.path, cause))?;
        let body = part.encode_to_vec();
        let length = u32::try_from(body.len()).map_err(|error| blame(&self.path, error))?;
        let frame = [&length.to_be_bytes(), &crc32fast::hash(&body).to_be_bytes(), body.as_slice()].concat();
        self.draft.write_all(&frame).map_err(|error| blame(&self.path, error))
    }

    pub fn finish(self) -> Result<(Header, Trailer), BackupError> {
        let Self { draft, path, check } = self;
        let ends = check.finish().map_err(|cause| blame(&path, cause))?;
        let keep = || {
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            File::open(folder_of(&path)?)?.sync_all()
        };
        keep().map(|()| ends).map_err(|error| blame(&path, error))
    }
}

fn folder_of(path: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.with_file_name(""))
}

/// Gives `take` each piece in turn. Only success says that they were all there is, and undamaged.
pub(super) fn read(
    path: &Path,
    mut take: impl FnMut(Piece) -> Result<(), BackupError>,
) -> Result<(Header, Trailer), BackupError> {
    let mut file = BufReader::new(File::open(path).map_err(|error| blame(path, error))?);
    let mut first_line = Vec::new();
    file.by_ref().take(FIRST_LINE.len() as u64).read_to_end(&mut first_line).map_err(|error| blame(path, error))?;
    if first_line != FIRST_LINE {
        return Err(blame(path, "it is not a Howdah backup"));
    }
    let mut check = Check::default();
    while !file.fill_buf().map_err(|error| blame(path, error))?.is_empty() {
        let part = read_part(&mut file).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => blame(path, "it is cut short"),
            _ => blame(path, error),
        })?;
        check.add(part.as_ref()).map_err(|cause| blame(path, cause))?;
        if let Some(Part::Piece(piece)) = part {
            take(piece)?;
        }
    }
    check.finish().map_err(|cause| blame(path, cause))
}

fn read_part(file: &mut impl Read) -> io::Result<Option<Part>> {
    let damaged = || io::Error::other("it is damaged: a checksum does not match");
    let (mut length, mut checksum) = ([0; 4], [0; 4]);
    file.read_exact(&mut length)?;
    file.read_exact(&mut checksum)?;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|length| *length <= MAX_MESSAGE_BYTES);
    let mut body = vec![0; length.ok_or_else(damaged)?];
    file.read_exact(&mut body)?;
    if crc32fast::hash(&body).to_be_bytes() != checksum {
        return Err(damaged());
    }
    Ok(BackupPart::decode(Bytes::from(body))?.part)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use howdah_proto::cluster::backup_part::Record;

    use super::*;
    use crate::backup::{FORMAT_VERSION, Tally};

    fn parts() -> [BackupPart; 3] {
        let piece = Piece { records: vec![Record { key: "k".into(), value: Some("v".into()) }] };
        let mut tally = Tally::default();
        tally.add(&piece);
        let header = Header { version: FORMAT_VERSION, ..Header::default() };
        [Part::Header(header), Part::Piece(piece), Part::Trailer(tally.trailer(7))]
            .map(|it| BackupPart { part: Some(it) })
    }

    fn write(path: &Path, parts: &[BackupPart]) -> Result<(Header, Trailer), BackupError> {
        let mut writer = BackupWriter::create(path)?;
        parts.iter().try_for_each(|part| writer.push(part))?;
        writer.finish()
    }

    #[test]
    fn every_flipped_bit_and_every_cut_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("backup");
        write(&path, &parts()).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(read(&path, |_| Ok(())).unwrap().1.revision, 7);
        let whole = std::fs::read(&path).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1 << (place % 8);
            for bytes in [&flipped, &whole[..place]] {
                std::fs::write(&path, bytes).unwrap();
                assert!(read(&path, |_| Ok(())).is_err(), "damage at byte {place} went unnoticed");
            }
        }
    }

    #[test]
    fn a_backup_that_is_not_whole_leaves_the_earlier_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("backup");
        std::fs::write(&path, "earlier").unwrap();
        let [header, piece, trailer] = parts();
        assert!(write(&path, &[header.clone(), piece]).unwrap_err().to_string().ends_with("it is cut short"));
        assert!(write(&path, &[header, trailer]).unwrap_err().to_string().contains("parts are missing"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
