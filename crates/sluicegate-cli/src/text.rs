//! Keys, durations and sizes as text that is safe on a terminal.

use std::fmt::Write;
use std::time::Duration;

use serde_json::Value;
use sluicegate::host;

/// Whether a terminal would act on it, or it would hide or reorder what is around it.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Any bytes, with escapes that a shell's `$'...'` reads back.
pub fn key(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += &harmless(&chunk.valid().replace('\\', "\\\\"));
        escape(chunk.invalid(), &mut text);
    }
    text
}

/// A message, which may quote anything, on one line.
pub fn harmless(message: &str) -> String {
    let mut text = String::new();
    for letter in message.chars() {
        if is_unsafe(letter) { escape(letter.to_string().as_bytes(), &mut text) } else { text.push(letter) }
    }
    text
}

fn escape(bytes: &[u8], text: &mut String) {
    bytes.iter().for_each(|byte| write!(text, "\\x{byte:02x}").expect("a string takes any text"));
}

/// JSON on one line. Its writer escapes only the first 32 characters, and terminals act on more.
pub fn json(value: &Value) -> String {
    let escaped =
        |letter| if is_unsafe(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    let text = value.to_string();
    if text.contains(is_unsafe) { text.chars().map(escaped).collect() } else { text }
}

/// Sets `key` in an object and, for bytes that aren't UTF-8, `key_hex`.
pub fn with_key(object: Value, key: &[u8]) -> Value {
    with_bytes(object, "key", key)
}

/// The same for a member of any name.
pub fn with_bytes(mut object: Value, member: &str, bytes: &[u8]) -> Value {
    object[member] = String::from_utf8_lossy(bytes).into();
    if str::from_utf8(bytes).is_err() {
        object[format!("{member}_hex")] = hex::encode(bytes).into();
    }
    object
}

const UNITS: [(u128, &str, &str); 5] = [
    (86_400_000, "d", "day"),
    (3_600_000, "h", "hour"),
    (60_000, "m", "minute"),
    (1000, "s", "second"),
    (1, "ms", "millisecond"),
];

/// A wait, rounded up to its two largest units: `1h 5m`, `59s`, `250ms`.
pub fn wait(duration: Duration) -> String {
    let millis = duration.as_micros().div_ceil(1000);
    let largest = |millis| UNITS.iter().position(|unit| unit.0 <= millis).unwrap_or(3);
    let precision = if millis < 1000 { 1 } else { UNITS[(largest(millis) + 1).min(3)].0 };
    let mut rest = millis.next_multiple_of(precision);
    let mut parts = Vec::new();
    for (length, name, _) in &UNITS[largest(rest)..] {
        if rest >= *length || parts.is_empty() {
            parts.push(format!("{}{name}", rest / length));
        }
        rest %= length;
    }
    parts.join(" ")
}

/// A period, exactly: `minute`, `90 seconds`.
pub fn period(duration: Duration) -> String {
    let millis = duration.as_millis();
    match UNITS.iter().find(|unit| millis.is_multiple_of(unit.0)).unwrap_or(&UNITS[4]) {
        (length, _, name) if millis == *length => (*name).to_owned(),
        (length, _, name) => format!("{} {name}s", millis / length),
    }
}

/// `1 key`, `2 keys`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn bytes(number: u64) -> String {
    match number.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{number} B"),
        1 => format!("{:.1} KB", number as f64 / f64::from(1 << 10)),
        2 => format!("{:.1} MB", number as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GB", number as f64 / f64::from(1 << 30)),
    }
}

/// Reads a duration as rule text has it, or zero in any unit.
pub fn parse_duration(text: &str) -> Result<Duration, sluicegate::Error> {
    let unit = text.trim().trim_start_matches('0');
    let is_zero =
        text.trim().starts_with('0') && !unit.starts_with(|next: char| next.is_ascii_digit() || next == '.');
    match unit {
        "" if is_zero => Ok(Duration::ZERO),
        _ if is_zero => host::duration_from_text(&format!("1{unit}")).map(|_| Duration::ZERO),
        _ => host::duration_from_text(text),
    }
}
