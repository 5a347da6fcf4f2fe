//! Paths as Hadoop reads them: an optional scheme and authority, then text that is never percent-decoded.

use std::{fmt, path::Path, str::FromStr};

use crate::{Error, ErrorKind, Result};

const LOCAL_SCHEME: &str = "file";

/// A normalised path. `#`, `?`, `%` and spaces are ordinary characters in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Uri {
    scheme: Option<String>,
    authority: Option<String>,
    path: String,
}

impl Uri {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |cause| Error::new(ErrorKind::Invalid, format_args!("[{}]", text.escape_debug()), cause);
        if text.is_empty() {
            return Err(invalid("a path cannot be empty"));
        }
        if text.contains('\0') {
            return Err(invalid("a path cannot hold a NUL character"));
        }
        let (scheme, rest) = match text.split_once(':') {
            Some((scheme, rest)) if !scheme.contains('/') => (Some(scheme), rest),
            _ => (None, text),
        };
        if scheme.is_some_and(|scheme| !is_scheme(scheme) || !rest.starts_with('/')) {
            return Err(invalid("a colon before the first slash must end a scheme, as in file:///data"));
        }
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash)),
            None => ("", rest),
        };
        Ok(Self {
            scheme: scheme.map(str::to_ascii_lowercase),
            authority: (!authority.is_empty()).then(|| authority.to_owned()),
            path: normalise(path),
        })
    }

    /// The `file://` URI of a local path. A relative one starts at the current folder.
    pub fn from_local(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).map_err(|error| Error::from_io(path.display(), &error))?;
        let text = absolute.to_str().ok_or_else(|| Error::new(ErrorKind::Invalid, path.display(), "is not UTF-8"))?;
        Ok(Self::local_root().with_path(text))
    }

    /// `file:///`
    pub fn local_root() -> Self {
        Self { scheme: Some(LOCAL_SCHEME.to_owned()), authority: None, path: "/".to_owned() }
    }

    /// In lower case.
    pub fn scheme(&self) -> Option<&str> {
        self.scheme.as_deref()
    }

    pub fn authority(&self) -> Option<&str> {
        self.authority.as_deref()
    }

    /// What follows the scheme and authority. Only the root ends in a slash.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn is_absolute(&self) -> bool {
        self.path.starts_with('/')
    }

    pub fn is_local(&self) -> bool {
        self.scheme() == Some(LOCAL_SCHEME)
    }

    /// The last name, which is empty for the root.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.name().is_empty()).then(|| self.child(".."))
    }

    /// The entry `name` of this folder. Unlike in [`Self::join`], a colon in it is just a character.
    pub fn child(&self, name: &str) -> Self {
        if self.path.is_empty() { self.with_path(name) } else { self.with_path(&format!("{}/{name}", self.path)) }
    }

    /// Parses `other` and resolves it against this folder.
    pub fn join(&self, other: &str) -> Result<Self> {
        Ok(self.resolve(&Self::parse(other)?))
    }

    /// A full URI stands as it is. An absolute path takes this file system, as does `hdfs:///a` if this is on HDFS.
    /// A relative one starts here.
    pub fn resolve(&self, other: &Self) -> Self {
        match (&other.scheme, &other.authority) {
            (Some(_), None) if other.scheme == self.scheme => self.with_path(&other.path),
            (Some(_), _) => other.clone(),
            (None, Some(_)) => Self { scheme: self.scheme.clone(), ..other.clone() },
            (None, None) if other.is_absolute() => self.with_path(&other.path),
            (None, None) => self.child(&other.path),
        }
    }

    /// Another path on the same file system.
    pub fn with_path(&self, path: &str) -> Self {
        Self { scheme: self.scheme.clone(), authority: self.authority.clone(), path: normalise(path) }
    }

    /// What follows `folder` in this path, which is empty for the folder itself.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.path.strip_prefix(folder.path.trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub(crate) fn required_authority(&self) -> Result<&str> {
        let cause = "it names no host, and the default file system has another scheme";
        self.authority().ok_or_else(|| Error::new(ErrorKind::Invalid, self, cause))
    }

    /// An empty variable turns `${nameNode}/${folder}` into the root.
    pub(crate) fn refuse_root(&self) -> Result<()> {
        self.parent().map(drop).ok_or_else(|| Error::new(ErrorKind::Other, self, "the root cannot be deleted or moved"))
    }

    pub fn same_file_system(&self, other: &Self) -> bool {
        self.scheme == other.scheme && self.authority == other.authority
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
}

fn normalise(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if absolute || names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("{}{}", if absolute { "/" } else { "" }, names.join("/"))
}

impl fmt::Display for Uri {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.scheme(), self.authority()) {
            (Some(scheme), authority) => write!(out, "{scheme}://{}{}", authority.unwrap_or_default(), self.path),
            (None, Some(authority)) => write!(out, "//{authority}{}", self.path),
            (None, None) if self.path.is_empty() => out.write_str("."),
            (None, None) => out.write_str(&self.path),
        }
    }
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parsing_tidies_and_never_decodes() {
        for (text, tidy) in [
            ("file://", "file:///"),
            ("file:/a", "file:///a"),
            ("FILE:////a//b/", "file:///a/b"),
            ("hdfs://nn:8020", "hdfs://nn:8020/"),
            ("hdfs://nn:8020/a/./b/../c", "hdfs://nn:8020/a/c"),
            ("/../a", "/a"),
            ("a/../../b", "../b"),
            ("./", "."),
            ("/p%20q/é x#y?z/12:30", "/p%20q/é x#y?z/12:30"),
        ] {
            assert_eq!(Uri::parse(text).unwrap().to_string(), tidy);
        }
    }

    #[test]
    fn what_is_no_path_is_refused() {
        for text in ["", "12:30/a", "file:a", "file:", "a\0b", ":/a"] {
            assert_eq!(Uri::parse(text).unwrap_err().kind, ErrorKind::Invalid, "{text}");
        }
    }

    #[test]
    fn joining_keeps_what_the_other_path_lacks() {
        let folder = Uri::parse("hdfs://nn/app").unwrap();
        for (other, joined) in [
            ("lib/a.jar", "hdfs://nn/app/lib/a.jar"),
            ("../b", "hdfs://nn/b"),
            (".", "hdfs://nn/app"),
            ("/b", "hdfs://nn/b"),
            ("//other/b", "hdfs://other/b"),
            ("file:///b", "file:///b"),
            ("hdfs:///b", "hdfs://nn/b"),
        ] {
            assert_eq!(folder.join(other).unwrap().to_string(), joined);
        }
        assert_eq!(folder.child("12:30").name(), "12:30");
        assert_eq!(folder.parent().unwrap().parent(), None);
    }
}
