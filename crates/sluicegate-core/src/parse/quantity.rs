//! Counts and durations.

use super::scanner::Scanner;
use super::{ParseError, fail, quote};
use crate::bounds::{DAY, HOUR, MAX_COUNT, MAX_DURATION, MILLISECOND, MINUTE, MONTH, SECOND, WEEK, YEAR};

const UNITS: &str = "ms, second, minute, hour, day, week, month or year";

pub(super) fn count(scanner: &mut Scanner) -> Result<u64, ParseError> {
    let start = scanner.rest();
    match scanner.number() {
        "" if start.is_empty() => fail!("a number is missing at the end"),
        "" => fail!("expected a whole number at {}, as in \"100/minute\" or \"burst=50\"", quote(start)),
        digits => {
            match whole(digits, "write \"1/2s\" for half a call a second, and 1000 or 1_000 for a thousand")?
            {
                count if count > MAX_COUNT => {
                    fail!("{} is too large: the most is {MAX_COUNT}", quote(digits))
                }
                count => Ok(count),
            }
        }
    }
}

/// A rule's period.
pub(super) struct Period<'a> {
    pub(super) length: u64,
    /// How many months it is, if it is written in months or years; else 0.
    pub(super) months: u8,
    pub(super) text: &'a str,
}

/// A duration whose number may be left out.
pub(super) fn period<'a>(scanner: &mut Scanner<'a>) -> Result<Period<'a>, ParseError> {
    let start = scanner.rest();
    let number = match scanner.number() {
        "" => 1,
        digits => whole(digits, "use a smaller unit, such as \"1500ms\"")?,
    };
    let unit = match scanner.word() {
        "" if start.is_empty() => fail!("a unit is missing at the end: write {UNITS}"),
        "" => fail!("{} has no unit: write {UNITS}", quote(start)),
        word => match unit(word) {
            Some(unit) => unit,
            None => fail!("{} is not a unit: write {UNITS}", quote(word)),
        },
    };
    let (length, text) = (number.saturating_mul(unit), scanner.since(start));
    if !(MILLISECOND..=MAX_DURATION).contains(&length) {
        fail!("{} is out of range: write from 1ms to 366 days", quote(text));
    }
    Ok(Period { length, months: if unit >= MONTH { (length / MONTH) as u8 } else { 0 }, text })
}

pub(super) fn duration(scanner: &mut Scanner) -> Result<u64, ParseError> {
    if Scanner::new(scanner.rest()).number().is_empty() {
        fail!("expected a duration such as \"15m\", not {}", quote(scanner.rest()));
    }
    Ok(period(scanner)?.length)
}

/// Saturates, so that the caller's range check names a number that is too long.
fn whole(text: &str, instead_of_decimal: &str) -> Result<u64, ParseError> {
    if text.starts_with('-') {
        fail!("{} is negative: write a whole number without a sign", quote(text));
    }
    if text.contains('.') {
        fail!("{} is not a whole number: {instead_of_decimal}", quote(text));
    }
    if !text.split('_').all(|group| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit())) {
        fail!("{} is not a number: write digits, such as 1000 or 1_000", quote(text));
    }
    Ok(text.replace('_', "").parse().unwrap_or(u64::MAX))
}

fn unit(word: &str) -> Option<u64> {
    Some(match word.to_ascii_lowercase().as_str() {
        "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => MILLISECOND,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        "m" | "min" | "mins" | "minute" | "minutes" => MINUTE,
        "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => WEEK,
        "mo" | "mos" | "month" | "months" => MONTH,
        "y" | "yr" | "yrs" | "year" | "years" => YEAR,
        _ => return None,
    })
}
