//! What a definition of any kind may say that does not do what it looks like, or that Howdah does not support.

use crate::code::Code;
use crate::credentials;
use crate::diagnostic::{Diagnostic, MAX_REPORTED_PROBLEMS, excerpt};
use crate::el::Template;
use crate::settings::Settings;
use crate::spark_options;
use crate::xml::Element;

const MAIN_CLASS: &str = "oozie.launcher.action.main.class";
/// An id, what Java takes it for, and the zone that its author is likely to have in mind.
const MISLEADING_ZONES: [(&str, &str, &str); 7] = [
    ("BST", "Bangladesh", "Europe/London"),
    ("AST", "Alaska", "America/Halifax"),
    ("NST", "New Zealand", "America/St_Johns"),
    ("SST", "the Solomon Islands", "Asia/Singapore"),
    ("ART", "Egypt", "America/Argentina/Buenos_Aires"),
    ("EST", "UTC-5 all year, without summer time", "America/New_York"),
    ("MST", "UTC-7 all year, without summer time", "America/Denver"),
];

/// Warnings about `root` and all in it, as written or as resolved.
pub fn review(file: &str, root: &Element, settings: &Settings) -> Vec<Diagnostic> {
    let of_element = |element: &Element| {
        let texts = element.attributes.iter().map(|attribute| attribute.value.clone()).chain([element.text()]);
        let mut found: Vec<_> =
            texts.flat_map(|text| dashed_names(&text).map(subtraction).collect::<Vec<_>>()).collect();
        found.extend(element.attribute("timezone").and_then(misleading_zone));
        found.extend(match element.name.as_str() {
            "sqoop" => sqoop_quotes(element, settings),
            "spark-opts" => spark_quotes(&element.text()),
            "credential" => foreign_credential(element, settings),
            "property" if element.child_text("name").as_deref() == Some(MAIN_CLASS) => {
                let unread =
                    Diagnostic::warning(Code::W0003, format!("{MAIN_CLASS} is not read: there is no Java launcher"));
                Some(unread.with_remedy("use a java action, or an action type of the site's own"))
            }
            _ => None,
        });
        let at = element.position;
        found.into_iter().map(move |trap| Diagnostic { position: trap.position.or(Some(at)), ..trap }.in_file(file))
    };
    root.descendants().flat_map(of_element).take(MAX_REPORTED_PROBLEMS).collect()
}

pub(crate) fn warning(message: String, remedy: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(Code::W0002, message).with_remedy(remedy)
}

/// What stands in each `${a-b}`.
pub(crate) fn dashed_names(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
    };
    let starts = text.match_indices("${").filter(|(at, _)| !text[..*at].ends_with('\\'));
    let inside = starts.filter_map(|(at, _)| {
        let rest = &text[at + 2..];
        let (name, after) =
            rest.split_at(rest.find(|next: char| !next.is_ascii_alphanumeric() && !"_-".contains(next))?);
        after.starts_with('}').then_some(name)
    });
    inside.filter(move |name| name.contains('-') && name.split('-').all(is_word))
}

fn subtraction(name: &str) -> Diagnostic {
    let name = excerpt(name);
    warning(format!("${{{name}}} is a subtraction, not a property"), format!("rename it {}", name.replace('-', "_")))
}

fn misleading_zone(id: &str) -> Option<Diagnostic> {
    let (_, meaning, likely) = MISLEADING_ZONES.iter().find(|(known, ..)| *known == id)?;
    Some(warning(format!("the time zone {id} is {meaning}"), format!("write a full id, such as {likely}")))
}

fn has_plain_quote(text: &str, quote: char) -> bool {
    Template::parse(text).is_ok_and(|template| template.has_plain(quote))
}

fn sqoop_quotes(action: &Element, settings: &Settings) -> Option<Diagnostic> {
    const SPLITTER: &str = "oozie.action.sqoop.shellsplitter";
    let command = action.child("command")?;
    let is_split_as_by_a_shell = settings.site.get_bool(SPLITTER) == Some(true)
        || action.descendants().any(|element| element.name == "name" && element.trimmed_text() == SPLITTER);
    // Sqoop itself takes the quotes off a lone character, as in --fields-terminated-by ','.
    let opens = |word: &str, quote: char| word.starts_with(quote) && word.matches(quote).count() % 2 == 1;
    let text = command.text();
    let is_cut = ['"', '\'']
        .iter()
        .any(|quote| has_plain_quote(&text, *quote) && text.split(' ').any(|word| opens(word, *quote)));
    let message = "a Sqoop <command> is cut at every space, also between quotes".to_owned();
    (is_cut && !is_split_as_by_a_shell).then(|| warning(message, "write one <arg> for each word").at(command.position))
}

fn spark_quotes(options: &str) -> Option<Diagnostic> {
    let is_quoted = |value: &str| value.starts_with('\'') && value.ends_with('\'');
    let has_single = spark_options::split(options)
        .iter()
        .any(|word| is_quoted(word) || word.split_once('=').is_some_and(|(_, value)| is_quoted(value)));
    let is_cut = options.split('"').skip(1).step_by(2).any(|quoted| quoted.contains("--"));
    if has_single && has_plain_quote(options, '\'') {
        Some(warning("single quotes in <spark-opts> reach Spark as part of the value".to_owned(), "use double quotes"))
    } else if is_cut && has_plain_quote(options, '"') {
        let message = "<spark-opts> is cut at every --option, also between quotes".to_owned();
        Some(warning(message, "put this setting into spark-defaults.conf"))
    } else {
        None
    }
}

fn foreign_credential(element: &Element, settings: &Settings) -> Option<Diagnostic> {
    let kind = element.attribute("type").filter(|kind| credentials::built_in_type(&settings.site, kind).is_none())?;
    let message = format!("on a Kerberised cluster, an action with a credential of the type {} fails", excerpt(kind));
    let remedy =
        format!("use hcat, hive2 or hbase, or map the type to one of their classes in {}", credentials::TYPES_SETTING);
    Some(Diagnostic::warning(Code::W0003, message).with_remedy(remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_trap_is_told_from_what_looks_like_it() {
        let cases = [
            ("<a>${start-date}</a>", "${start-date} is a subtraction"),
            ("<a b='x${job-name}'/>", "${job-name} is a subtraction"),
            ("<a>${end - start} ${n-1} \\${a-b} ${a}-${b} ${a-</a>", ""),
            ("<dataset timezone='BST'/>", "the time zone BST is Bangladesh"),
            ("<dataset timezone='Europe/London'/>", ""),
            ("<sqoop><command>import --query \"select a from b\"</command></sqoop>", "a Sqoop <command> is cut"),
            ("<sqoop><command>import --fields-terminated-by ',' ${concat('a b', c)}</command></sqoop>", ""),
            ("<sqoop><name>oozie.action.sqoop.shellsplitter</name><command>x 'a b'</command></sqoop>", ""),
            ("<spark-opts>--conf a.b='x y' --queue q</spark-opts>", "single quotes"),
            ("<spark-opts>--queue q\n--name\t'x y'\n--verbose</spark-opts>", "single quotes"),
            ("<spark-opts>--conf a=\"-Xmx1g --add-opens b\"</spark-opts>", "<spark-opts> is cut"),
            ("<spark-opts>--conf a=\"-Da -Db\" --name ${wf:conf('n')}</spark-opts>", ""),
            ("<credential name='c' type='vault'/>", "on a Kerberised cluster"),
            ("<credential name='c' type='hive2'/>", ""),
            ("<property><name>oozie.launcher.action.main.class</name></property>", "oozie.launcher.action.main"),
        ];
        for (xml, start) in cases {
            let found = review("f", &Element::parse(xml).unwrap(), &Settings::default());
            let messages: Vec<_> = found.iter().map(|trap| trap.message.as_str()).collect();
            assert_eq!(messages.len(), usize::from(!start.is_empty()), "{xml}: {messages:?}");
            assert!(messages.concat().starts_with(start), "{xml}: {messages:?}");
        }
    }
}
