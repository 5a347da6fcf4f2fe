//! Finds what looks like a secret, and puts a mask in its place.

use std::borrow::Cow;
use std::ops::Range;

use crate::names;
use crate::xml::{Element, Node, escape_text};

/// Stands in for a secret's value.
pub const MASK: &str = "**MASKED**";
/// These count anywhere in a name.
const SECRET_PARTS: [&str; 5] = ["password", "passwd", "passphrase", "secret", "account.key"];
/// These count only as its end, since `passes` and `tokenizer` are no secrets.
const SECRET_ENDINGS: [&str; 6] = ["pass", "pwd", "dbpass", "dbpwd", "token", "sig"];
/// A name that ends in `key` needs one of these too. Most keys in a pipeline are those of tables.
const KEY_KINDS: [&str; 12] =
    ["access", "account", "api", "auth", "client", "crypt", "licen", "private", "sas", "shared", "signing", "storage"];
/// A name that ends so tells of a secret, and does not hold it.
const HARMLESS_ENDINGS: [&str; 8] = ["file", "path", "dir", "alias", "class", "provider", "type", "name"];
/// A shorter secret is hidden only where it is named. Hiding `hive` everywhere would garble the text, and give it away.
const MIN_SOUGHT_BYTES: usize = 6;
/// Each is sought in every text, so their number must not be the user's to choose.
const MAX_SOUGHT_SECRETS: usize = 256;
const MAX_NAME_BYTES: usize = 256;

/// Whether any of the value is a secret. A database's URL may carry its password, whatever the property is called.
pub fn is_secret(name: &str, value: &str) -> bool {
    names_secret(name, value) || !spans(value).is_empty()
}

fn names_secret(name: &str, value: &str) -> bool {
    let value = value.trim();
    let is_reference =
        value.len() <= MAX_NAME_BYTES && value.starts_with("${") && value.find('}') == Some(value.len() - 1);
    if value.is_empty() || is_reference || value == "true" || value == "false" {
        return false;
    }
    if name == crate::alerts::WEBHOOK {
        return true;
    }
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let word = name.rsplit(|next: char| !next.is_ascii_alphanumeric()).next().unwrap_or_default();
    // The last hump of `accessKey`.
    let hump = word.rfind(|next: char| next.is_ascii_uppercase()).map_or(word, |start| &word[start..]);
    let ends_in =
        |words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(word) || it.eq_ignore_ascii_case(hump));
    let lowered = name.to_ascii_lowercase();
    let has_any = |parts: &[&str]| parts.iter().any(|part| lowered.contains(part));
    let is_key = lowered.ends_with("key") && has_any(&KEY_KINDS);
    // A shell's `PWD` is a folder.
    let has_ending = ends_in(&SECRET_ENDINGS) && !value.starts_with('/');
    !ends_in(&HARMLESS_ENDINGS) && (has_any(&SECRET_PARTS) || is_key || has_ending)
}

/// Where a text has `password=VALUE`, `--password VALUE`, `"password": "VALUE"` or a URL's password. They are in order,
/// and apart.
fn spans(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut done) = (Vec::new(), 0);
    for (at, sign) in text.match_indices(['=', ' ', '\n', ':']) {
        let span = match sign {
            _ if at < done => None,
            ":" => login_password(text, at).or_else(|| oracle_password(text, at)).or_else(|| json_value(text, at)),
            _ => named_value(text, at, sign != "="),
        };
        if let Some(span) = span.filter(|span| !span.is_empty()) {
            done = span.end;
            found.push(span);
        }
    }
    found
}

fn login_password(text: &str, at: usize) -> Option<Range<usize>> {
    let authority = text[at..].strip_prefix("://")?.split(['/', ' ', '\n', ';', '?']).next()?;
    let (login, _) = authority.rsplit_once('@')?;
    Some(at + 3 + login.find(':')? + 1..at + 3 + login.len())
}

/// `jdbc:oracle:thin:user/VALUE@host`
fn oracle_password(text: &str, at: usize) -> Option<Range<usize>> {
    let is_driver = ["oracle:thin", "oracle:oci"].iter().any(|driver| text[..at].ends_with(driver));
    let (login, _) = is_driver.then(|| text[at..].split([' ', '\n']).next())??.rsplit_once('@')?;
    Some(at + login.find('/')? + 1..at + login.len())
}

fn json_value(text: &str, at: usize) -> Option<Range<usize>> {
    let before = text[..at].strip_suffix('"')?;
    let name = &before[before.len() - before.bytes().rev().take(MAX_NAME_BYTES).position(|byte| byte == b'"')?..];
    let value = text[at + 1..].trim_start().strip_prefix('"')?;
    let (start, length) = (text.len() - value.len(), value.find('"')?);
    names_secret(name, &value[..length]).then_some(start..start + length)
}

fn named_value(text: &str, at: usize, must_be_flag: bool) -> Option<Range<usize>> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let name = &text[at - text[..at].bytes().rev().take(MAX_NAME_BYTES).take_while(in_name).count()..at];
    if (must_be_flag && !name.starts_with("--")) || !names_secret(name, "?") {
        return None;
    }
    let quote = text[at + 1..].chars().next().filter(|first| matches!(first, '"' | '\''));
    let start = at + 1 + usize::from(quote.is_some());
    let is_end = |next: char| quote.map_or(next.is_whitespace() || ";&\"'<".contains(next), |quote| next == quote);
    let end = text[start..].find(is_end).map_or(text.len(), |length| start + length);
    names_secret(name, &text[start..end]).then_some(start..end)
}

/// The secrets of one job, which are hidden wherever they turn up: expressions copy them into other texts.
#[derive(Default, Clone)]
pub struct Secrets {
    /// Longest first, so that one which holds another goes whole.
    sought: Vec<String>,
}

impl Secrets {
    pub fn among<'a>(properties: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in properties {
            if names_secret(name, value) {
                secrets.add(value);
            } else {
                spans(value).into_iter().for_each(|span| secrets.add(&value[span]));
            }
        }
        secrets
    }

    fn add(&mut self, secret: &str) {
        if secret.len() < MIN_SOUGHT_BYTES || MASK.contains(secret) {
            return;
        }
        // As it is, in XML, and as `urlEncode` puts it into a URL.
        let encoded = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for copy in [secret.to_owned(), escape_text(secret), encoded] {
            if self.sought.len() < MAX_SOUGHT_SECRETS && !self.sought.contains(&copy) {
                self.sought.insert(self.sought.partition_point(|known| known.len() >= copy.len()), copy);
            }
        }
    }

    pub fn are_copied_into(&self, text: &str) -> bool {
        self.sought.iter().any(|secret| text.contains(secret))
    }

    /// A property's value as it may be shown.
    pub fn value<'a>(&self, name: &str, value: &'a str) -> Cow<'a, str> {
        match name {
            _ if names_secret(name, value) => MASK.into(),
            // Clients act on these two, and a password is often some user's name.
            names::USER | names::GROUP => value.into(),
            _ => self.text(value),
        }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut shown = Cow::Borrowed(text);
        for secret in self.sought.iter().filter(|secret| text.contains(*secret)) {
            shown = shown.replace(secret, MASK).into();
        }
        let spans = spans(&shown);
        if spans.is_empty() {
            return shown;
        }
        let (mut out, mut done) = (String::new(), 0);
        for span in spans {
            out.extend([&shown[done..span.start], MASK]);
            done = span.end;
        }
        (out + &shown[done..]).into()
    }

    pub fn hide(&self, text: &mut String) {
        if let Cow::Owned(shown) = self.text(text) {
            *text = shown;
        }
    }

    /// Leaves a document without secrets exactly as it is, and seeks those that it finds from then on.
    pub fn hide_in_xml(&mut self, xml: &mut String) {
        match Element::parse(xml) {
            Ok(mut root) => {
                if self.hide_below(&mut root) {
                    *xml = root.to_compact();
                }
            }
            Err(_) => self.hide(xml),
        }
    }

    /// Whether it hid anything.
    fn hide_below(&mut self, parent: &mut Element) -> bool {
        let (property, mut flag, mut changed) = (parent.child_text("name").unwrap_or_default(), String::new(), false);
        for node in &mut parent.content {
            match node {
                Node::Element(child) => {
                    let text = child.trimmed_text();
                    let name = if child.name == "value" { &property } else { &child.name };
                    if names_secret(name, &text) || names_secret(&flag, &text) {
                        self.add(&text);
                        child.set_text(MASK);
                        changed = true;
                    } else {
                        changed |= self.hide_below(child);
                    }
                    flag = if text.starts_with("--") && !text.contains(['=', ' ']) { text } else { String::new() };
                }
                Node::Text(text) | Node::CData(text) | Node::Comment(text) => {
                    spans(text).into_iter().for_each(|span| self.add(&text[span]));
                    if let Cow::Owned(shown) = self.text(text) {
                        (*text, changed) = (shown, true);
                    }
                }
                Node::Instruction(_) => {}
            }
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_words() {
        let secret = "db.password DBPASSWORD dbPass smtp_pwd2 fs.s3a.secret.key fs.s3a.access.key apiKey AUTH_TOKEN \
                      fs.azure.account.key.shop.blob.core.windows.net";
        secret.split(' ').for_each(|name| assert!(is_secret(name, "x"), "{name}"));
        let plain = "passes bypass mapred.output.key.class password-file tokenizer key sort.key keytab passwordAlias";
        plain.split(' ').for_each(|name| assert!(!is_secret(name, "x"), "{name}"));
        assert!(!is_secret("PWD", "/home/ann"));
        ["", "true", "${db.password}"].iter().for_each(|value| assert!(!is_secret("password", value), "{value}"));
    }

    #[test]
    fn only_the_secret_part_of_a_text_is_hidden() {
        let secrets = Secrets::among([("db.password", "s3cr3t-é"), ("pwd", "hive"), ("DBPASS", "a&b<c@d")]);
        for (text, expected) in [
            ("jdbc:hive2://h/d;user=ann;Password=x;ssl=true", "jdbc:hive2://h/d;user=ann;Password=#;ssl=true"),
            ("postgres://ann:p@ss@db:5432/é", "postgres://ann:#@db:5432/é"),
            ("import --password 'a b' --table t", "import --password '#' --table t"),
            ("jdbc:oracle:thin:scott/tiger@//db:1521/x", "jdbc:oracle:thin:scott/#@//db:1521/x"),
            ("jdbc:oracle:thin:@//db:1521/x", "jdbc:oracle:thin:@//db:1521/x"),
            (r#"{"user": "é", "password": "x y"}"#, r##"{"user": "é", "password": "#"}"##),
            ("a&amp;b&lt;c@d a%26b%3Cc%40d", "# #"),
            ("login with s3cr3t-é failed", "login with # failed"),
            ("wasb://box@shop:443/a?b=c, the password is wrong", "wasb://box@shop:443/a?b=c, the password is wrong"),
            ("--password ${pw} é= token=", "--password ${pw} é= token="),
        ] {
            assert_eq!(secrets.text(text), expected.replace('#', MASK));
        }
    }

    #[test]
    fn xml_stays_well_formed_and_gives_up_its_secrets() {
        let mut secrets = Secrets::among([("password", "argument")]);
        let mut xml = "<a><password>p&amp;q-long</password><argument>--password</argument><argument>x</argument>\
                       <argument>y</argument><property><name>my.token</name><value>t</value></property></a>"
            .to_owned();
        let expected = xml.replace("p&amp;q-long", MASK).replace(">x<", ">**MASKED**<").replace(">t<", ">**MASKED**<");
        secrets.hide_in_xml(&mut xml);
        assert_eq!(xml, expected);
        assert_eq!(secrets.text("refused p&q-long"), "refused **MASKED**");

        let innocent = "<?xml version='1.0'?>\n<a  b='c'><password>${pw}</password></a>\n";
        let mut xml = innocent.to_owned();
        secrets.hide_in_xml(&mut xml);
        assert_eq!(xml, innocent);
    }
}
