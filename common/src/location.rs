//! Resolves paths as Hadoop does. They look like URIs, but nothing in them is percent-encoded.

/// `path` as a full URI, without `.`, `..`, doubled or trailing slashes.
///
/// A relative path starts at `base`, and one without a scheme is on `base`'s file system. `base` is a folder's URI,
/// or a bare file system such as `file://` or `hdfs://host:8020`.
pub fn resolve(base: &str, path: &str) -> String {
    let (base, own) = (Parts::of(base), Parts::of(path));
    let scheme = if own.scheme.is_empty() { base.scheme } else { own.scheme };
    let on_base = own.authority.is_empty() && scheme.eq_ignore_ascii_case(base.scheme);
    let authority = if on_base { base.authority } else { own.authority };
    let start = if own.scheme.is_empty() && !path.starts_with('/') { base.path } else { "" };
    let mut names = Vec::new();
    for name in start.split('/').chain(own.path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let separator = if scheme.is_empty() { "" } else { "://" };
    format!("{scheme}{separator}{authority}/{}", names.join("/"))
}

/// What follows the last slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `path` starts with a scheme or a slash.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || !Parts::of(path).scheme.is_empty()
}

/// The path without scheme, host or doubled slashes, and with a slash at its end, so that two jobs may spell it
/// differently.
pub fn place_of(path: &str) -> String {
    let uri = resolve("file://", path);
    format!("{}/", uri.splitn(4, '/').nth(3).unwrap_or_default())
}

/// Whether `path` is `folder` or lies in it. One that names no host may be on any.
pub fn within(path: &str, folder: &str) -> bool {
    let hosts = [path, folder].map(|it| Parts::of(it).authority.split(':').next().unwrap_or_default());
    (hosts.contains(&"") || hosts[0].eq_ignore_ascii_case(hosts[1])) && place_of(path).starts_with(&place_of(folder))
}

struct Parts<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let is_scheme = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.chars().all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))
        };
        let with_scheme = text.split_once(':').filter(|(scheme, rest)| is_scheme(scheme) && rest.starts_with('/'));
        let Some((scheme, rest)) = with_scheme else { return Self { scheme: "", authority: "", path: text } };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(located) => located.split_at(located.find('/').unwrap_or(located.len())),
            None => ("", rest),
        };
        Self { scheme, authority, path }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_resolve_against_a_base() {
        let cases = [
            ("hdfs://nn:8020/app", "conf/../a b%20é.xml", "hdfs://nn:8020/app/a b%20é.xml"),
            ("hdfs://nn:8020/app", "/x//y/", "hdfs://nn:8020/x/y"),
            ("hdfs://nn:8020/app", "hdfs:///x", "hdfs://nn:8020/x"),
            ("hdfs://nn:8020/app", "file:/x", "file:///x"),
            ("file://", "/x/./y", "file:///x/y"),
            ("file:///app", "s3a://bucket", "s3a://bucket/"),
            ("file:///app", "../..", "file:///"),
        ];
        for (base, path, wanted) in cases {
            assert_eq!(resolve(base, path), wanted);
        }
    }
}
