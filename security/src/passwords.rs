//! A file of password hashes, as `htpasswd -B` writes it: a line `USER:HASH` for each user, with bcrypt's hashes.

use std::{collections::BTreeMap, path::Path};

use crate::Error;

const COST: u32 = 10;
/// bcrypt would ignore the rest.
const MAX_PASSWORD_BYTES: usize = 71;

pub struct Passwords(BTreeMap<String, String>);

impl Passwords {
    pub fn read(file: &Path) -> Result<Self, Error> {
        Self::parse(file, &std::fs::read_to_string(file).map_err(|error| Error::in_file(file, error))?)
    }

    fn parse(file: &Path, text: &str) -> Result<Self, Error> {
        let mut hashes = BTreeMap::new();
        for (line, number) in lines(text).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            // The line is not quoted, since it may hold a password where its hash should be.
            let fault = |cause| Error(format!("{}:{number}: {cause}", file.display()));
            let entry =
                split(line).filter(|(user, hash)| !user.is_empty() && hash.parse::<bcrypt::HashParts>().is_ok());
            let (user, hash) = entry
                .ok_or_else(|| fault("it is not USER:HASH with a bcrypt hash; use `howdah cluster set-password`"))?;
            if hashes.insert(user.to_owned(), hash.to_owned()).is_some() {
                return Err(fault("an earlier line has the same user"));
            }
        }
        Ok(Self(hashes))
    }

    pub fn hash_of(&self, user: &str) -> Option<&str> {
        self.0.get(user).map(String::as_str)
    }

    /// Slow on purpose, and no quicker for a user who does not exist.
    pub fn accepts(&self, user: &str, password: &str) -> bool {
        let own = self.0.get(user);
        let matches = |hash: &String| bcrypt::verify(password, hash).unwrap_or(false);
        own.or(self.0.values().next()).is_some_and(matches) && own.is_some()
    }
}

/// The file's `text`, with the user's line added or replaced.
pub fn with_password(text: &str, user: &str, password: &str) -> Result<String, Error> {
    if user.is_empty() || user.starts_with('#') || user.contains(|it: char| it == ':' || it.is_whitespace()) {
        return Err(Error::of("a user's name has no colon or space, and does not start with #"));
    } else if !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) {
        return Err(Error(format!("a password has 1 to {MAX_PASSWORD_BYTES} bytes")));
    }
    let own = format!("{user}:{}", bcrypt::hash(password, COST).map_err(Error::of)?);
    let others = lines(text).filter(|line| split(line).is_none_or(|(other, _)| other != user));
    Ok(others.chain([own.as_str()]).flat_map(|line| [line, "\n"]).collect())
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().map(str::trim)
}

fn split(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').map(|(user, hash)| (user.trim(), hash.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_replaced_and_the_other_lines_stay() {
        let first = with_password("# staff\n", "zoë", "old").unwrap();
        let text = with_password(&with_password(&first, "bob", "b:b").unwrap(), "zoë", "néw").unwrap();
        let saved_on_windows = format!("\u{feff}{}\r\n", text.replace('\n', " \r\n").replace(':', " : "));
        let passwords = Passwords::parse("f".as_ref(), &saved_on_windows).unwrap();
        let tries = [("zoë", "néw"), ("bob", "b:b"), ("zoë", "old"), ("eve", "b:b")];
        assert_eq!(tries.map(|(user, password)| passwords.accepts(user, password)), [true, true, false, false]);
        assert!(text.starts_with("# staff\n"));
    }

    #[test]
    fn a_bad_line_is_named_and_not_quoted() {
        let refusal = |text: &str| Passwords::parse("f".as_ref(), text).err().unwrap().0;
        assert!(refusal("\nann:hunter2").starts_with("f:2: it is not USER:HASH"));
        assert!(!refusal("ann:hunter2").contains("hunter2"));
        assert_eq!(
            refusal(&with_password("", "ann", "x").unwrap().repeat(2)),
            "f:2: an earlier line has the same user"
        );
        assert!(with_password("", "ann\nroot", "x").is_err() && with_password("", "ann", &"x".repeat(72)).is_err());
    }
}
