//! Finds the file system that serves a URI.

use std::sync::Arc;

use crate::{Error, ErrorKind, FileSystem, Result, Uri, local::Local, time_limit::TimeLimited};

/// Every file system that this process can reach. Clones share them.
///
/// Each has its own bound on calls in progress, so that one that hangs delays only its own callers.
#[derive(Clone)]
pub struct FileSystems {
    local: Arc<dyn FileSystem>,
}

impl FileSystems {
    pub fn new() -> Self {
        Self { local: Arc::new(TimeLimited(Arc::new(Local::new()))) }
    }

    /// The root of the file system that serves paths without a scheme.
    pub fn default_root(&self) -> Uri {
        Uri::local_root()
    }

    /// Gives a path without a scheme that of the default file system. A relative one starts at its root.
    pub fn qualify(&self, path: &Uri) -> Uri {
        self.default_root().resolve(path)
    }

    /// The file system of `path`, with a time limit on each call. Local files are used as this process's account,
    /// whoever the user is.
    pub fn open(&self, path: &Uri, _user: &str) -> Result<Arc<dyn FileSystem>> {
        let qualified = self.qualify(path);
        match (qualified.is_local(), qualified.authority()) {
            (true, None | Some("localhost")) => Ok(Arc::clone(&self.local)),
            (true, Some(host)) => {
                let cause = format!("[{host}] is read as a host; a local path starts with three slashes, file:///");
                Err(Error::new(ErrorKind::Invalid, path, cause))
            }
            (false, _) => {
                let scheme = qualified.scheme().unwrap_or_default();
                let cause = format!("this version of Howdah cannot use {scheme}:// paths, only file://");
                Err(Error::new(ErrorKind::UnsupportedScheme, path, cause))
            }
        }
    }
}

impl Default for FileSystems {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_paths_are_served() {
        let refusal = |path| FileSystems::new().open(&Uri::parse(path).unwrap(), "alice").err().map(|error| error.kind);
        assert_eq!([refusal("file://"), refusal("/data"), refusal("file://localhost/data")], [None; 3]);
        assert_eq!(refusal("hdfs://nn/data"), Some(ErrorKind::UnsupportedScheme));
        assert_eq!(refusal("file://data/x"), Some(ErrorKind::Invalid));
    }
}
