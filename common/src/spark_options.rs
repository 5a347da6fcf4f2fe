//! Splits `<spark-opts>` as Oozie does: at every `--option`, and not at spaces.

pub fn split(text: &str) -> Vec<String> {
    let is_name = |next: char| next.is_ascii_alphanumeric() || next == '.';
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(start) = rest
        .match_indices('-')
        .map(|(start, _)| start)
        .find(|start| rest[*start..].strip_prefix("--").is_some_and(|name| name.starts_with(is_name)))
    {
        // What comes before the first option is dropped.
        if !words.is_empty() {
            words.extend(value(&rest[..start]));
        }
        rest = &rest[start..];
        let (option, after) = rest.split_at(rest.find(|next| !is_name(next) && next != '-').unwrap_or(rest.len()));
        words.push(option.to_owned());
        rest = after.strip_prefix('=').unwrap_or(after);
    }
    words.extend(value(rest));
    words
}

/// Without its quotes, if one pair wraps it all, or all that follows `name=`.
fn value(text: &str) -> Option<String> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '.');
    let quoted = text.split_once('=').filter(|(name, _)| is_name(name)).map_or(text, |(_, quoted)| quoted);
    let inside = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let is_wrapped = inside.is_some_and(|inside| !inside.is_empty() && !inside.contains(['"', '\n', '\r']));
    Some(if is_wrapped { text.replace('"', "") } else { text.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_cut_at_their_dashes() {
        for (text, words) in [
            (
                "--queue etl\n  --num-executors=2 --verbose",
                &["--queue", "etl", "--num-executors", "2", "--verbose"][..],
            ),
            (r#"--conf a.b="-Dx=1 -Dy=2" --name "é x""#, &["--conf", "a.b=-Dx=1 -Dy=2", "--name", "é x"]),
            (r#"--conf a="1" "2" --conf b="--c d""#, &["--conf", r#"a="1" "2""#, "--conf", "b=\"", "--c", "d\""]),
            ("stray --a -- b", &["--a", "-- b"]),
            ("  ", &[]),
        ] {
            assert_eq!(split(text), words, "{text}");
        }
    }
}
