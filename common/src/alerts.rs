//! Who wants to hear of trouble, as a site's settings or a job's properties say.

use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::text::trim;

/// With spaces between them, since a URL may hold a comma. It counts as a secret.
pub const WEBHOOK: &str = "howdah.alerts.webhook";
pub const MAIL: &str = "howdah.alerts.mail";
pub const KINDS: &str = "howdah.alerts.kinds";
pub const LATE_MINUTES: &str = "howdah.alerts.late.minutes";
pub const ENDING_DAYS: &str = "howdah.alerts.ending.days";
pub const DEFAULT_ENDING_DAYS: u32 = 7;
const MAX_RECIPIENTS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Failed,
    TimedOut,
    Late,
    Stranded,
    Ending,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Failed, Self::TimedOut, Self::Late, Self::Stranded, Self::Ending];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::TimedOut => "timedout",
            Self::Late => "late",
            Self::Stranded => "stranded",
            Self::Ending => "ending",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Audience {
    pub webhooks: Vec<String>,
    pub mailboxes: Vec<String>,
    /// Empty means all.
    kinds: Vec<Kind>,
    pub late_minutes: Option<u32>,
    pub ending_days: Option<u32>,
}

impl Audience {
    pub fn read(settings: &Configuration) -> Result<Self, Diagnostic> {
        let unfit = |name: &str, what: &str, remedy: &str| {
            Diagnostic::error(Code::E0303, format!("{name} {what}")).with_remedy(remedy)
        };
        let has = |text: &str| format!("has \"{}\"", excerpt(text));
        let number = |name| {
            let parse = |text: &str| text.parse().map_err(|_| unfit(name, &has(text), "give a whole number"));
            settings.get(name).map(trim).filter(|text| !text.is_empty()).map(parse).transpose()
        };
        let kind = |name: &str| {
            let known = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
            known.ok_or_else(|| unfit(KINDS, &has(name), &format!("use {}", Kind::ALL.map(Kind::name).join(", "))))
        };
        let audience = Self {
            webhooks: settings.get(WEBHOOK).unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
            mailboxes: settings.get_list(MAIL).map(str::to_owned).collect(),
            kinds: settings.get_list(KINDS).map(kind).collect::<Result<_, _>>()?,
            late_minutes: number(LATE_MINUTES)?,
            ending_days: number(ENDING_DAYS)?,
        };
        if audience.webhooks.iter().any(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
            // It is not quoted, since such a URL is its own password.
            Err(unfit(WEBHOOK, "has a word that is no URL", "give http:// or https:// URLs, with spaces between them"))
        } else if audience.webhooks.len() + audience.mailboxes.len() > MAX_RECIPIENTS {
            Err(unfit(MAIL, &format!("and {WEBHOOK} name over {MAX_RECIPIENTS} recipients"), "use a mailing list"))
        } else {
            Ok(audience)
        }
    }

    pub fn wants(&self, kind: Kind) -> bool {
        self.webhooks.len() + self.mailboxes.len() > 0 && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(settings: &[(&str, &str)]) -> Result<Audience, String> {
        Audience::read(&settings.iter().copied().collect()).map_err(|problem| problem.to_string())
    }

    #[test]
    fn lists_are_read_as_people_write_them() {
        let given = [(WEBHOOK, "\r\n https://a/x,y\n http://b "), (MAIL, "é@x, b@x,"), (KINDS, "Late ,failed")];
        let audience = read(&given).unwrap();
        assert_eq!([&audience.webhooks, &audience.mailboxes], [&["https://a/x,y", "http://b"], &["é@x", "b@x"]]);
        assert_eq!(Kind::ALL.map(|kind| audience.wants(kind)), [true, false, true, false, false]);
        assert!(!read(&[(KINDS, "late")]).unwrap().wants(Kind::Late));
    }

    #[test]
    fn a_bad_value_is_named_unless_it_may_be_a_secret() {
        assert!(read(&[(KINDS, "slow")]).unwrap_err().contains("has \"slow\"; use failed, timedout"));
        assert!(read(&[(LATE_MINUTES, "1h")]).unwrap_err().contains("has \"1h\"; give a whole number"));
        assert!(read(&[(MAIL, &"a,".repeat(17))]).unwrap_err().contains("over 16 recipients"));
        assert!(!read(&[(WEBHOOK, "hooks.example/s3cret")]).unwrap_err().contains("s3cret"));
    }
}
