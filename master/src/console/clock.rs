//! Times and spans as the viewer reads them. Every time names its zone.

use chrono::{DateTime, NaiveDateTime};
use howdah_common::calendar::Zone;
use howdah_common::time::Timestamp;
use maud::{Markup, html};

#[derive(Clone)]
pub struct Clock {
    /// Such as `Europe/Berlin`.
    pub name: String,
    pub now: i64,
    zone: Zone,
}

impl Clock {
    /// UTC, unless `wanted` names a zone.
    pub fn new(wanted: Option<&str>) -> Self {
        let (name, zone) = wanted.and_then(|name| Some((name, Zone::parse(name)?))).unwrap_or(("UTC", Zone::UTC));
        Self { name: name.to_owned(), now: crate::leader::now().millis(), zone }
    }

    /// Without the zone, for where a heading names it.
    pub fn bare(&self, millis: i64, pattern: &str) -> String {
        self.zone.local(Timestamp::from_millis(millis)).format(pattern).to_string()
    }

    pub fn zone_at(&self, millis: i64) -> String {
        self.zone.abbreviation(Timestamp::from_millis(millis))
    }

    pub fn text(&self, millis: i64, pattern: &str) -> String {
        format!("{} {}", self.bare(millis, pattern), self.zone_at(millis))
    }

    pub fn minute_text(&self, millis: i64) -> String {
        self.text(millis, "%Y-%m-%d %H:%M")
    }

    pub fn minute(&self, millis: i64) -> Markup {
        html! { time datetime=(Timestamp::from_millis(millis).to_string()) { (self.minute_text(millis)) } }
    }

    pub fn second(&self, millis: i64) -> Markup {
        html! {
            time datetime=(Timestamp::from_millis(millis).to_string()) { (self.text(millis, "%Y-%m-%d %H:%M:%S")) }
        }
    }

    /// Such as `5 min ago` or `in 2 h`.
    pub fn relative(&self, millis: i64) -> Markup {
        let gap = span((millis - self.now).abs() / 1000 * 1000);
        html! {
            time datetime=(Timestamp::from_millis(millis).to_string()) title=(self.text(millis, "%Y-%m-%d %H:%M:%S")) {
                @if millis >= self.now + 1000 { "in " (gap) } @else { (gap) " ago" }
            }
        }
    }

    /// The engine's own words, with the times among them as all others are shown.
    pub fn within(&self, text: &str) -> Markup {
        html! {
            @for piece in text.split_inclusive([' ', '\n', ',', ';']) {
                @let word = piece.trim_end_matches([' ', '\n', ',', ';']);
                @match self.time_in(word) { Some(time) => { (time) (&piece[word.len()..]) } None => (piece) }
            }
        }
    }

    fn time_in(&self, word: &str) -> Option<Markup> {
        let word = word.starts_with(|it: char| it.is_ascii_digit()).then(|| word.replace('Z', "+0000"))?;
        let read = |pattern| DateTime::parse_from_str(&word, pattern).ok().map(|time| time.timestamp_millis());
        let minute = read("%Y-%m-%dT%H:%M%z").map(|time| self.minute(time));
        minute.or_else(|| read("%Y-%m-%dT%H:%M:%S%z").map(|time| self.second(time)))
    }

    /// Reads `2024-01-31 12:00`, or a day, which stands for its last minute.
    pub fn read(&self, text: &str) -> Option<i64> {
        let read = |text: &str| NaiveDateTime::parse_from_str(&text.replace('T', " "), "%Y-%m-%d %H:%M").ok();
        Some(self.zone.moment(read(text).or_else(|| read(&format!("{text} 23:59")))?).millis())
    }
}

/// In its two largest units.
pub fn span(millis: i64) -> String {
    let seconds = millis.max(0) / 1000;
    let two = |(large, large_name): (i64, &str), (small, small_name): (i64, &str)| match seconds % large / small {
        0 => format!("{} {large_name}", seconds / large),
        rest => format!("{} {large_name} {rest} {small_name}", seconds / large),
    };
    match seconds {
        0 if millis > 0 => format!("{millis} ms"),
        1..10 if millis % 1000 >= 100 => format!("{seconds}.{} s", millis % 1000 / 100),
        ..60 => format!("{seconds} s"),
        60..3600 => two((60, "min"), (1, "s")),
        3600..86_400 => two((3600, "h"), (60, "min")),
        _ => two((86_400, "d"), (3600, "h")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_names_the_zone_that_held_then() {
        let clock = Clock::new(Some("Europe/Berlin"));
        let [winter, summer] = ["2024-01-31 13:00", "2024-07-31"].map(|text| clock.read(text).unwrap());
        assert_eq!([winter, summer].map(|it| clock.minute_text(it)), ["2024-01-31 13:00 CET", "2024-07-31 23:59 CEST"]);
        assert_eq!(Clock::new(Some("<nowhere>")).minute_text(winter), "2024-01-31 12:00 UTC");
    }

    #[test]
    fn a_time_in_a_reason_is_converted_and_one_in_a_path_is_not() {
        let shown = Clock::new(Some("Asia/Tokyo"))
            .within("waits for /<in>/2024-01-31T12:00Z, until 2024-01-31T17:30+0530; x")
            .0;
        let time = "<time datetime=\"2024-01-31T12:00:00Z\">2024-01-31 21:00 JST</time>";
        assert_eq!(shown, format!("waits for /&lt;in&gt;/2024-01-31T12:00Z, until {time}; x"));
    }

    #[test]
    fn a_span_has_two_units_at_most() {
        let spans = [-5, 0, 7, 1250, 59_999, 60_000, 61_000, 3_661_000, 90_000_000].map(span);
        assert_eq!(spans, ["0 s", "0 s", "7 ms", "1.2 s", "59 s", "1 min", "1 min 1 s", "1 h 1 min", "1 d 1 h"]);
    }
}
