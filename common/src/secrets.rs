//! Which properties are not to be shown.

/// Stands in for a secret's value.
pub const MASK: &str = "**MASKED**";
const SECRET_WORDS: [&str; 4] = ["secret", "token", ".key", "pass"];

/// A database's URL may carry its password, whatever the property is called.
pub fn is_secret(name: &str, value: &str) -> bool {
    let (name, value) = (name.to_ascii_lowercase(), value.to_ascii_lowercase());
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let has_login = authority.and_then(|it| it.split_once('@')).is_some_and(|(login, _)| login.contains(':'));
    SECRET_WORDS.iter().any(|word| name.contains(word)) || value.contains("password=") || has_login
}
