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
    } else {
        let scientific = scientific(size);
        let (mantissa, power) = scientific.split_once('e').unwrap_or_default();
        let digits = mantissa.replace('.', "");
        let (padded, whole_digits, suffix) = match power.parse::<isize>().unwrap_or_default() {
            small @ -3..0 => ("0".repeat(small.unsigned_abs()) + &digits, 1, String::new()),
            plain @ 0..7 => (digits, plain.unsigned_abs() + 1, String::new()),
            _ => (digits, 1, format!("E{power}")),
        };
        let padded = format!("{padded:0<width$}", width = whole_digits + 1);
        let (whole, fraction) = padded.split_at(whole_digits);
        format!("{sign}{whole}.{fraction}{suffix}")
    }
}

/// Java 8 does not always print the shortest digits, as Rust does. Where 128 bits cannot follow it, Rust's stand in.
fn scientific(size: f64) -> String {
    if (EXACT_INTEGERS_END..LONGS_END).contains(&size) {
        let whole = size as u64;
        let noise = 1_u64 << whole.ilog2().saturating_sub(54);
        let unit = 10_u64.pow(noise.ilog10());
        return format!("{:e}", (whole + unit / 2) / unit * unit);
    }
    let shortest = format!("{size:e}");
    let exponent = |text: &str| text.split_once('e')?.1.parse::<i32>().ok();
    let javas = exponent(&shortest).and_then(|power| {
        let (digits, count) = java_digits(size, power)?;
        let printed = format!("{digits:e}");
        Some(format!("{}e{}", printed.split_once('e')?.0, power + exponent(&printed)? + 1 - count))
    });
    javas.unwrap_or(shortest)
}

/// The digits of `size / 10^power` and their number, generated until they tell it from its neighbours.
fn java_digits(size: f64, power: i32) -> Option<(u64, i32)> {
    let fraction = u128::from(size.to_bits() & ((1 << 52) - 1));
    let twos = (size.to_bits() >> 52) as i32 - 1075 - 2 - power;
    let scale = |fives: i32, twos: i32| {
        5_u128.checked_pow(fives.max(0).unsigned_abs())?.checked_mul(2_u128.checked_pow(twos.max(0).unsigned_abs())?)
    };
    let (step, unit) = (scale(-power, twos)?, scale(power, -twos).filter(|unit| unit.leading_zeros() > 8)?);
    let mut rest = step.checked_mul((fraction | 1 << 52) << 2)?;
    let mut margin = if fraction == 0 { step } else { step * 2 };
    let (mut digits, mut count) = (0, 0);
    loop {
        (digits, rest, count) = (digits * 10 + (rest / unit) as u64, rest % unit, count + 1);
        let (low, high) = (rest < margin, rest + margin > unit);
        if count > 1 && (low || high) {
            let is_nearer_above = rest * 2 > unit || (rest * 2 == unit && digits % 2 == 1);
            return Some((digits + u64::from(high && (!low || is_nearer_above)), count));
        }
        (rest, margin) = (rest * 10, margin * 10);
    }
}
