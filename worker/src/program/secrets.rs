//! Which of an action's values must stay off command lines and out of logs.

use howdah_common::secrets::MASK;

/// Masking a shorter one, such as `hive`, would garble the log and so give it away.
const MIN_MASKED_BYTES: usize = 6;

/// Narrower than what the API masks, since `hive.skewjoin.key` must still reach Hive.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["password", "secret", "secret.key", "secretaccesskey", "access.key", ".token"].iter().any(|it| name.ends_with(it))
        || ["account.key.", "azure.sas.", "client.secret."].iter().any(|part| name.contains(part))
}

/// The passwords in `scheme://user:PASSWORD@host` and in `;password=PASSWORD`.
pub(crate) fn in_url(url: &str) -> Vec<&str> {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split(['/', ';', '?']).next());
    let login = authority.and_then(|authority| authority.rsplit_once('@')?.0.split_once(':'));
    let parameters = url.split([';', '?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
    login.into_iter().chain(parameters.filter(|(name, _)| names_a_secret(name))).map(|(_, secret)| secret).collect()
}

pub(crate) fn in_setting<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    if names_a_secret(name) { vec![value] } else { in_url(value) }
}

pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    !in_setting(name, value).is_empty()
}

#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add<'a>(&mut self, secrets: impl IntoIterator<Item = &'a str>) {
        self.0.extend(secrets.into_iter().map(str::trim).filter(|it| it.len() >= MIN_MASKED_BYTES).map(str::to_owned));
        // One may hold another.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_by_name_and_in_urls() {
        assert_eq!(in_setting("fs.s3a.secret.key", "k"), ["k"]);
        assert_eq!(in_setting("url", "jdbc:x://me:p1@host/db;user=me;trustStorePassword=p2?a=b"), ["p1", "p2"]);
        assert!(!is_secret("hive.skewjoin.key", "100") && !is_secret("path", "wasb://data@account:80/x"));
    }
}
