//! Reads applications' files for a submission, and stores each definition once.

use std::time::Duration;

use bytes::Bytes;
use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::workflow::File;
use howdah_proto::record;
use sha2::{Digest, Sha256};

use crate::facts::{FaultKind, FileFault};
use crate::messages::{Rejection, RejectionKind};
use crate::records::{DEFINITION_USES, DEFINITIONS, SETUPS};
use crate::turn::{Outcome, Stop, Turn};

/// For `config-default.xml`, `job-xml` and their like.
pub const MAX_CONFIGURATION_BYTES: u64 = 10 << 20;

pub fn hash(text: &str) -> Bytes {
    Bytes::copy_from_slice(&Sha256::digest(text))
}

/// A file system that does not answer is no fault of the job's, so the caller is told to try again.
pub fn unreadable(fault: &FileFault, code: Code) -> Stop {
    let problem = Diagnostic::error(code, format!("cannot read {fault}"));
    match fault.kind {
        FaultKind::Unreachable => {
            let problem = problem.with_remedy("check the file system, and submit again");
            Rejection { kind: RejectionKind::Busy { retry_after: Duration::from_secs(10) }, problems: problem.into() }
                .into()
        }
        FaultKind::Denied => problem.with_remedy("let the job's user read it").into(),
        FaultKind::TooLarge | FaultKind::Other => problem.into(),
    }
}

/// A definition's bytes. `missing` is the code for a file that is absent or cannot be read.
pub fn read<'a>(turn: &Turn<'a>, user: &str, file: &str, missing: Code) -> Outcome<&'a Bytes> {
    match turn.facts.content(user, file, turn.settings.max_definition_bytes as u64)? {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Diagnostic::error(missing, "the file does not exist").in_file(file).into()),
        Err(fault) if fault.kind == FaultKind::TooLarge => Err(unreadable(&fault, Code::E0736)),
        Err(fault) => Err(unreadable(&fault, missing)),
    }
}

/// Those of the files that exist. All are asked for at once.
pub fn read_present<'p, 'a: 'p>(
    turn: &Turn<'a>,
    user: &str,
    paths: &'p [String],
    code: Code,
) -> Outcome<Vec<File<'p>>> {
    let answers: Vec<_> = paths.iter().map(|path| turn.facts.content(user, path, MAX_CONFIGURATION_BYTES)).collect();
    let mut files = Vec::new();
    for (name, answer) in paths.iter().zip(answers) {
        files.extend(answer?.map_err(|fault| unreadable(&fault, code))?.map(|bytes| File { name, bytes }));
    }
    Ok(files)
}

/// Stores a job's setup, with `text` as its definition, in place of any earlier one.
pub fn capture(turn: &mut Turn, job: &str, text: &str, setup: &record::Setup) -> Outcome {
    hold(turn, &setup.definition, text)?;
    if let Some(earlier) = SETUPS.get(turn.records, job)? {
        release(turn, &earlier.definition)?;
    }
    SETUPS.put(turn.records, job, setup);
    Ok(())
}

pub fn hold(turn: &mut Turn, hash: &Bytes, text: &str) -> Outcome {
    let jobs = DEFINITION_USES.get(turn.records, hash)?.unwrap_or_default().jobs;
    if jobs == 0 {
        DEFINITIONS.put(turn.records, hash, &record::Definition { xml: text.to_owned() });
    }
    DEFINITION_USES.put(turn.records, hash, &record::DefinitionUses { jobs: jobs + 1 });
    Ok(())
}

pub fn release(turn: &mut Turn, hash: &Bytes) -> Outcome {
    match DEFINITION_USES.get(turn.records, hash)?.unwrap_or_default().jobs {
        0 | 1 => {
            DEFINITION_USES.delete(turn.records, hash);
            DEFINITIONS.delete(turn.records, hash);
        }
        jobs => DEFINITION_USES.put(turn.records, hash, &record::DefinitionUses { jobs: jobs - 1 }),
    }
    Ok(())
}
