//! Finds the paths that a Hadoop glob matches, on any file system.

use std::collections::BTreeMap;

use crate::{
    Error, ErrorKind, FileSystem, Result, Status, Uri,
    pattern::{Fault, NamePattern, expand_braces},
};

/// How many folders a search may have open at one level, on its way to the last name.
const MAX_SEARCHED_FOLDERS: usize = 1_000_000;

/// What exists and matches the absolute `pattern`, in order of path. More than `max_matches` is `TooLarge`.
pub async fn glob(files: &dyn FileSystem, pattern: &Uri, max_matches: usize) -> Result<Vec<Status>> {
    let alternatives = parse(pattern.path())
        .map_err(|fault| Error::new(ErrorKind::Invalid, pattern, format_args!("Illegal file pattern: {fault}")))?;
    let mut matches = BTreeMap::new();
    for names in &alternatives {
        let Some((last, parents)) = names.split_last() else { continue };
        for folder in folders(files, pattern, parents).await? {
            let found = match last.literal() {
                Some(name) => Vec::from_iter(files.find(&folder.child(&name)).await?),
                None => children(files, &folder, last).await?,
            };
            matches.extend(found.into_iter().map(|status| (status.uri.clone(), status)));
            within(matches.len(), max_matches, pattern)?;
        }
    }
    Ok(matches.into_values().collect())
}

fn parse(path: &str) -> std::result::Result<Vec<Vec<NamePattern>>, Fault> {
    expand_braces(path)?.iter().map(|path| path.split('/').map(NamePattern::parse).collect()).collect()
}

fn within(count: usize, limit: usize, pattern: &Uri) -> Result<()> {
    if count > limit {
        return Err(Error::new(ErrorKind::TooLarge, pattern, format_args!("matches more than {limit} paths")));
    }
    Ok(())
}

/// Literal names are not looked up, since a user may pass through a folder that they may not list.
async fn folders(files: &dyn FileSystem, pattern: &Uri, names: &[NamePattern]) -> Result<Vec<Uri>> {
    let mut level = vec![pattern.with_path("/")];
    for name in names {
        let literal = name.literal();
        for folder in std::mem::take(&mut level) {
            if let Some(literal) = &literal {
                level.push(folder.child(literal));
            } else {
                let found = children(files, &folder, name).await?;
                level.extend(found.into_iter().filter(Status::is_folder).map(|status| status.uri));
            }
            within(level.len(), MAX_SEARCHED_FOLDERS, pattern)?;
        }
    }
    Ok(level)
}

async fn children(files: &dyn FileSystem, folder: &Uri, name: &NamePattern) -> Result<Vec<Status>> {
    let mut found = match files.list(folder).await {
        Err(error) if error.is_not_found() => Vec::new(),
        listed => listed?,
    };
    // A file lists as itself, and `file/*` must not match it.
    found.retain(|status| status.uri != *folder && name.matches(status.uri.name()));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::tests::without_hadoop;

    async fn matches(paths: &str, pattern: &str) -> std::result::Result<String, ErrorKind> {
        let folder = tempfile::tempdir().unwrap();
        let root = Uri::from_local(folder.path()).unwrap();
        let files = without_hadoop(&[]).open(&root, "alice").unwrap();
        for path in paths.split(' ') {
            files.write(&root.child(path), "".into()).await.unwrap();
        }
        let found = glob(&*files, &root.child(pattern), 4).await.map_err(|error| error.kind)?;
        Ok(found.iter().map(|status| &status.uri.path()[root.path().len() + 1..]).collect::<Vec<_>>().join(" "))
    }

    #[tokio::test]
    async fn globs_match_as_in_hadoop() {
        for (paths, pattern, wanted) in [
            ("d/.h d/_S d/s/f dx", "d/*", "d/.h d/_S d/s"),
            ("a/x.t b/x.t b/c/x.t x.t", "*/*.t", "a/x.t b/x.t"),
            ("é1 é22", "??", "é1"),
            ("a b d -", "[a-c-]", "- a b"),
            ("r1 r2", "r[^1]", "r2"),
            ("r1 r2", "r[!2]", "r1"),
            ("a b1 b2 b3 c/x", "{a,a,b{1,2},c/x,none}", "a b1 b2 c/x"),
            ("s* st", r"s\*", "s*"),
            ("a,b a}", "a{[,]b,\\}}", "a,b a}"),
            ("abcabd abc", "*ab*d", "abcabd"),
            ("f", "f/*", ""),
            ("f", "none/*/x", ""),
        ] {
            assert_eq!(matches(paths, pattern).await.as_deref(), Ok(wanted), "{pattern}");
        }
    }

    #[tokio::test]
    async fn bad_and_oversized_globs_are_refused() {
        for pattern in ["[a", "{a,b", "a\\", "[z-a]", &"{a,b}".repeat(40)] {
            assert_eq!(matches("a", pattern).await, Err(ErrorKind::Invalid), "{pattern}");
        }
        assert_eq!(matches("1 2 3 4 5", "*").await, Err(ErrorKind::TooLarge));
    }
}
