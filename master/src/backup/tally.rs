//! The count and digest of a backup's records, and the check that its parts make a whole.

use howdah_proto::cluster::backup_part::{Header, Part, Piece, Trailer};
use prost::Message;
use sha2::{Digest, Sha256};

use super::FORMAT_VERSION;

#[derive(Clone, Default)]
pub(super) struct Tally {
    records: u64,
    digest: Sha256,
}

impl Tally {
    pub fn add(&mut self, piece: &Piece) {
        self.records += piece.records.len() as u64;
        piece.records.iter().for_each(|record| self.digest.update(record.encode_length_delimited_to_vec()));
    }

    pub fn trailer(&self, revision: u64) -> Trailer {
        Trailer { revision, records: self.records, digest: self.digest.clone().finalize().to_vec().into() }
    }
}

/// Follows the parts of a backup. Errors say what is wrong with it.
#[derive(Default)]
pub(super) struct Check {
    header: Option<Header>,
    tally: Tally,
    trailer: Option<Trailer>,
}

impl Check {
    pub fn add(&mut self, part: Option<&Part>) -> Result<(), String> {
        match (&self.header, part, &self.trailer) {
            (None, Some(Part::Header(header)), _) if header.version != FORMAT_VERSION => {
                return Err(format!(
                    "it has format version {}, and this build knows only {FORMAT_VERSION}. Use a newer Howdah",
                    header.version
                ));
            }
            (None, Some(Part::Header(header)), _) => self.header = Some(header.clone()),
            (Some(_), Some(Part::Piece(piece)), None) => self.tally.add(piece),
            (Some(_), Some(Part::Trailer(trailer)), None) if *trailer == self.tally.trailer(trailer.revision) => {
                self.trailer = Some(trailer.clone());
            }
            _ => return Err("it is damaged: parts are missing, or out of order".into()),
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(Header, Trailer), String> {
        self.header.zip(self.trailer).ok_or_else(|| "it is cut short".into())
    }
}
