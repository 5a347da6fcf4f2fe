//! Dates by the patterns of Java's `SimpleDateFormat`, as a server in the US locale writes them.

use chrono::{Datelike, Days, NaiveDateTime, Timelike};

use super::Zone;
use crate::time::Timestamp;

/// The error says what is wrong with the pattern.
pub fn format_pattern(pattern: &str, time: Timestamp, zone: Zone) -> Result<String, String> {
    let (mut text, mut is_quoted, mut letters) = (String::new(), false, pattern.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_some() => text.push('\''),
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted || !letter.is_ascii_alphabetic() => text.push(letter),
            _ => {
                let width = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                let unknown = || {
                    format!(
                        "{} means nothing in a date pattern, unless it is in quotes",
                        letter.to_string().repeat(width.min(4))
                    )
                };
                text += &field(letter, width, time, zone).ok_or_else(unknown)?;
            }
        }
    }
    if is_quoted { Err("the date pattern has a quote that is not closed".to_owned()) } else { Ok(text) }
}

fn field(letter: char, width: usize, time: Timestamp, zone: Zone) -> Option<String> {
    let local = zone.local(time);
    let offset = zone.offset(time).to_string();
    let named = |short, long| local.format(if width < 4 { short } else { long }).to_string();
    Some(match (letter, width) {
        ('G', _) => if local.year() > 0 { "AD" } else { "BC" }.to_owned(),
        ('M' | 'L', 3..) => named("%b", "%B"),
        ('E', _) => named("%a", "%A"),
        ('a', _) => named("%p", "%p"),
        ('z', 4..) if zone == Zone::UTC => "Coordinated Universal Time".to_owned(),
        ('z', _) => zone.abbreviation(time),
        ('X', ..=3) if zone.offset_millis(time) == 0 => "Z".to_owned(),
        ('X', 1) => offset.get(..3)?.to_owned(),
        ('X', 2) | ('Z', _) => offset.replace(':', ""),
        ('X', 3) => offset,
        ('y' | 'Y', 2) => format!("{:02}", number(letter, local)? % 100),
        _ => {
            let digits = number(letter, local)?.to_string();
            "0".repeat(width.saturating_sub(digits.len())) + &digits
        }
    })
}

fn number(letter: char, local: NaiveDateTime) -> Option<u32> {
    // A week runs from Sunday, and belongs to the year that holds its Saturday.
    let days_into_week = local.weekday().num_days_from_sunday();
    let saturday = local.date().checked_add_days(Days::new((6 - days_into_week).into()))?;
    Some(match letter {
        'y' => local.year_ce().1,
        'Y' => saturday.year_ce().1,
        'M' | 'L' => local.month(),
        'w' => saturday.ordinal().div_ceil(7),
        'W' => (local.day() + 6 - days_into_week).div_ceil(7),
        'D' => local.ordinal(),
        'd' => local.day(),
        'F' => local.day().div_ceil(7),
        'u' => local.weekday().number_from_monday(),
        'H' => local.hour(),
        'k' => (local.hour() + 23) % 24 + 1,
        'K' => local.hour() % 12,
        'h' => local.hour12().1,
        'm' => local.minute(),
        's' => local.second(),
        'S' => local.nanosecond() / 1_000_000,
        _ => return None,
    })
}
