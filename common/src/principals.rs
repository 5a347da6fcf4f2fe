//! Hadoop's `auth_to_local` rules, which turn a Kerberos principal into a user's name.

use crate::diagnostic::excerpt;
use crate::el::{matches_whole, regex::Regex};

pub struct Rules(Vec<Rule>);

enum Rule {
    /// A principal of the local realm is its first part.
    Default,
    /// `RULE:[PARTS:FORMAT](FILTER)s/FROM/TO/g/L`
    Written { parts: usize, format: String, filter: Option<String>, change: Option<Box<Change>>, lowers: bool },
}

struct Change {
    from: Regex,
    to: String,
    repeats: bool,
}

impl Rules {
    /// Fails with the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut rules, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let unfit = format!("\"{}\" is not DEFAULT or RULE:[N:FORMAT](FILTER)s/FROM/TO/", excerpt(rest));
            rules.push(rule(&mut rest).ok_or(unfit)?);
            rest = rest.trim_start();
        }
        Ok(Self(rules))
    }

    /// By the first rule that fits. Fails with the cause.
    pub fn user(&self, principal: &str, local_realm: &str) -> Result<String, String> {
        let (name, realm) = principal.rsplit_once('@').unwrap_or((principal, ""));
        let fields: Vec<_> = [realm].into_iter().chain(name.split('/')).collect();
        let user = self.0.iter().find_map(|rule| rule.apply(&fields, local_realm));
        match user.ok_or_else(|| format!("no auth_to_local rule fits {}", excerpt(principal)))? {
            user if user.is_empty() || user.contains(['/', '@']) => {
                Err(format!("the auth_to_local rules make \"{}\" of {}", excerpt(&user), excerpt(principal)))
            }
            user => Ok(user),
        }
    }
}

impl Rule {
    /// `fields` are the realm and then the principal's parts.
    fn apply(&self, fields: &[&str], local_realm: &str) -> Option<String> {
        let Self::Written { parts, format, filter, change, lowers } = self else {
            return fields.get(1).filter(|_| fields[0] == local_realm).map(|first| (*first).to_owned());
        };
        let mut name = filled(format, fields).filter(|_| fields.len() == parts + 1)?;
        if filter.as_ref().is_some_and(|filter| !matches_whole(filter, &name).unwrap_or(false)) {
            return None;
        }
        if let Some(Change { from, to, repeats }) = change.as_deref() {
            name = if *repeats { from.replace_all(&name, to) } else { from.replace_first(&name, to) }.ok()?;
        }
        Some(if *lowers { name.to_lowercase() } else { name })
    }
}

/// With each `$N` replaced.
fn filled(format: &str, fields: &[&str]) -> Option<String> {
    let mut pieces = format.split('$');
    let first = pieces.next()?.to_owned();
    pieces.try_fold(first, |whole, piece| {
        let (number, text) = piece.split_at(piece.find(|next: char| !next.is_ascii_digit()).unwrap_or(piece.len()));
        Some(whole + fields.get(number.parse::<usize>().ok()?)? + text)
    })
}

/// Takes one rule from the front of `rest`.
fn rule(rest: &mut &str) -> Option<Rule> {
    if skip(rest, "DEFAULT") {
        return Some(Rule::Default);
    }
    skip(rest, "RULE:[").then_some(())?;
    let (parts, format) = (until(rest, ':')?.parse::<u8>().ok()?.into(), until(rest, ']')?.to_owned());
    filled(&format, &vec![""; parts + 1])?;
    let filter =
        if skip(rest, "(") { Some(until(rest, ')').filter(|it| Regex::new(it).is_ok())?.to_owned()) } else { None };
    let mut change = None;
    if skip(rest, "s/") {
        let (from, to) = (Regex::new(until(rest, '/')?).ok()?, until(rest, '/')?.to_owned());
        change = Some(Box::new(Change { from, to, repeats: skip(rest, "g") }));
    }
    skip(rest, "/");
    Some(Rule::Written { parts, format, filter, change, lowers: skip(rest, "L") })
}

fn skip(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

fn until<'a>(rest: &mut &'a str, end: char) -> Option<&'a str> {
    let (taken, after) = rest.split_once(end)?;
    *rest = after;
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_fits_names_the_user() {
        let text = "RULE:[2:$1/$2@$0](hue/.*@AD\\.CORP)s/.*/hue/\r\n  RULE:[1:$1@$0](.*@AD\\.CORP)s/@.*///L
                    RULE:[2:$2-$1](admin-.*)s/a/A/g RULE:[1:$1@$0](.*@RAW) DEFAULT";
        let user = |principal| Rules::parse(text).unwrap().user(principal, "LOCAL").unwrap_or_else(|cause| cause);
        assert_eq!(
            ["hue/h1@AD.CORP", "Zoë@AD.CORP", "ada/admin@X", "ann@LOCAL", "etl/h1@LOCAL"].map(user),
            ["hue", "zoë", "Admin-AdA", "ann", "etl"]
        );
        assert_eq!(user("ann@OTHER"), "no auth_to_local rule fits ann@OTHER");
        assert_eq!(user("ann@RAW"), "the auth_to_local rules make \"ann@RAW\" of ann@RAW");
    }

    #[test]
    fn a_rule_that_makes_no_sense_is_quoted() {
        for text in ["RULE:[1:$2]", "RULE:[1:$1](*)", "RULE:[x:$1]", "RULE:[1:$1]s/a", "default"] {
            let refusal = Rules::parse(&format!("DEFAULT {text}")).err().unwrap();
            assert!(refusal.starts_with(&format!("\"{text}\" is not")), "{refusal}");
        }
    }
}
