//! Reads and prints doubles as Java 8 does.

use crate::text::trim;

/// Doubles from here up are further apart than 1.
const EXACT_INTEGERS_END: f64 = (1_u64 << 53) as f64;
const LONGS_END: f64 = (1_u64 << 63) as f64;

/// As `Double.parseDouble`, without its hexadecimal form.
pub(crate) fn parse_double(text: &str) -> Option<f64> {
    let text = trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned == "NaN" || unsigned == "Infinity" {
        return text.parse().ok();
    }
    // Rust would also take `inf` and `nan`.
    let numeric = unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text).parse().ok().filter(|_| numeric)
}

/// As `Double.toString`.
pub(super) fn format_double(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let size = number.abs();
    if number.is_nan() {
        "NaN".to_owned()
    } else if number.is_infinite() {
        format!("{sign}Infinity")
    } else if size == 0.0 || (1e-3..1e7).contains(&size) {
        format!("{number:?}")
    } else {
        let scientific = scientific(size);
        let point = if scientific.contains('.') { "E" } else { ".0E" };
        format!("{sign}{}", scientific.replace('e', point))
    }
}

fn scientific(size: f64) -> String {
    if !(EXACT_INTEGERS_END..LONGS_END).contains(&size) {
        return format!("{size:e}");
    }
    // Java prints these from the integer, with more digits than are needed to tell them from their neighbours.
    let whole = size as u64;
    let noise = 1_u64 << whole.ilog2().saturating_sub(54);
    let unit = 10_u64.pow(noise.ilog10());
    format!("{:e}", (whole + unit / 2) / unit * unit)
}
