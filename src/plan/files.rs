//! Reads a job's files from this machine, where a copy beside its properties stands in for a file on a cluster.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;

const LOCAL: &str = "file://";

pub struct Files<'a> {
    /// That of the job's properties.
    pub folder: &'a Path,
    pub max_bytes: usize,
}

pub struct Found {
    pub path: PathBuf,
    /// Says so, if `path` is not the file that was asked for.
    pub substitution: Option<Diagnostic>,
}

impl Files<'_> {
    /// For another file system, takes the longest end of the path that names a file under the folder.
    pub fn find(&self, uri: &str, code: Code) -> Result<Found, Diagnostic> {
        if let Some(path) = uri.strip_prefix(LOCAL) {
            return Ok(Found { path: path.into(), substitution: None });
        }
        let mut ends = uri.match_indices('/').filter_map(|(slash, _)| uri.get(slash + 1..));
        let copy = |end: &str| Some(self.folder.join(end)).filter(|path| !end.starts_with('/') && path.is_file());
        let Some(path) = ends.find_map(copy) else {
            let remedy = format!("put a copy in {}, or name a local file with -D", self.folder.display());
            return Err(Diagnostic::error(code, "a plan reads only local files").in_file(uri).with_remedy(remedy));
        };
        let warning = Diagnostic::warning(Code::W0002, format!("is read in place of {uri}"));
        let warning = warning.in_file(path.display().to_string()).with_remedy("check that the two are the same");
        Ok(Found { path, substitution: Some(warning) })
    }

    pub fn read(&self, path: &Path, code: Code) -> Result<Vec<u8>, Diagnostic> {
        let (mut bytes, enough) = (Vec::new(), (self.max_bytes as u64).saturating_add(1));
        let problem = match fs::File::open(path).and_then(|file| file.take(enough).read_to_end(&mut bytes)) {
            Ok(length) if length <= self.max_bytes => return Ok(bytes),
            Ok(_) => Diagnostic::error(Code::E0736, format!("the file is longer than {} bytes", self.max_bytes)),
            Err(error) => unreadable(&error, code),
        };
        Err(problem.in_file(path.display().to_string()))
    }
}

fn unreadable(error: &io::Error, code: Code) -> Diagnostic {
    Diagnostic::error(code, format!("cannot be read: {error}")).with_remedy("check the path and its permissions")
}

/// Names a local file as `howdah check` would, from the working folder.
pub fn with_plain_path(finding: Diagnostic) -> Diagnostic {
    let plain = |file: &String| {
        let path = Path::new(file.strip_prefix(LOCAL).unwrap_or(file));
        let here = std::env::current_dir().ok();
        here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).display().to_string()
    };
    Diagnostic { file: finding.file.as_ref().map(plain), ..finding }
}
