//! Rule text, such as `10/second; 1000/day block=15m`.

mod options;
mod quantity;
mod scanner;

use crate::bounds::{MAX_RULES, MAX_TEXT};
use crate::rule::Rule;
use scanner::{Scanner, is_space};

/// What is wrong with a text, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::parse::ParseError(format!($($message)*))) };
}
use fail;

/// Quotes a user's text for a message: escaped, so that it stays on one line, and cut short.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Parses a limiter's rules. `unlimited` gives none.
///
/// The parser accepts spellings such as `10 requests per second`, `token-bucket` and `msec`, and skips an empty rule beside
/// others. A comma inside a number, a repeated option and an option of another algorithm are errors.
pub fn parse_rules(text: &str) -> Result<Vec<Rule>, ParseError> {
    if text.len() > MAX_TEXT {
        fail!("the rule text is {} bytes long; the most is {MAX_TEXT}", text.len());
    }
    refuse_digit_commas(text)?;
    let parts: Vec<String> = text.split(is_separator).map(tidy).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() {
        fail!("there is no rule in {}: write one such as \"100/minute\", or \"unlimited\"", quote(text));
    }
    if let Some(word) = parts.iter().find(|part| part.eq_ignore_ascii_case("unlimited")) {
        if parts.len() > 1 {
            fail!("{} can't stand beside another rule: write it alone, or leave it out", quote(word));
        }
        return Ok(Vec::new());
    }
    if parts.len() > MAX_RULES {
        fail!(
            "there are {} rules; the most is {MAX_RULES}, so {} is one too many",
            parts.len(),
            quote(&parts[MAX_RULES])
        );
    }
    let mut rules: Vec<Rule> = Vec::with_capacity(parts.len());
    for part in parts {
        let rule = match parse_rule(&part) {
            Ok(rule) => Rule { text: part, is_labelled: true, ..rule },
            Err(error) => fail!("in the rule {}: {error}", quote(&part)),
        };
        match rules.iter_mut().find(|other| (other.kind, other.period) == (rule.kind, rule.period)) {
            None => rules.push(rule),
            Some(other) if other.implies(&rule) => {}
            Some(other) if rule.implies(other) => *other = rule,
            Some(other) => fail!(
                "{} and {} have the same algorithm and period, so they would share one count: keep one of them",
                quote(&other.text),
                quote(&rule.text)
            ),
        }
    }
    Ok(rules)
}

/// Parses a duration such as `250ms` or `15 minutes`.
pub fn parse_duration(text: &str) -> Result<u64, ParseError> {
    let text = tidy(text);
    let mut scanner = Scanner::new(&text);
    let duration = quantity::duration(&mut scanner)?;
    if !scanner.rest().is_empty() {
        fail!("{} is not a duration: write one number and one unit, such as \"90s\"", quote(&text));
    }
    Ok(duration)
}

fn parse_rule(text: &str) -> Result<Rule, ParseError> {
    let mut scanner = Scanner::new(text);
    let count = quantity::count(&mut scanner)?;
    scanner.eat_word(&["r", "req", "reqs", "request", "requests"]);
    if !scanner.eat('/') && !scanner.eat_prefix("per") {
        match scanner.rest() {
            "" => fail!("the period is missing: write \"{count}/minute\", for example"),
            rest => fail!(
                "expected \"/\" or \"per\" after the count, not {}: write \"1000/hour\", for example",
                quote(rest)
            ),
        }
    }
    let period = quantity::period(&mut scanner)?;
    options::parse(&mut scanner)?.into_rule(count, &period)
}

fn is_separator(c: char) -> bool {
    matches!(c, ';' | ',' | '|' | '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn tidy(part: &str) -> String {
    part.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `1,000/h` could be a thousand, or two rules.
fn refuse_digit_commas(text: &str) -> Result<(), ParseError> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != ',').map(|run| run.trim_matches(','));
    for run in runs {
        if run.as_bytes().windows(3).any(|w| w[0] != b',' && w[1] == b',' && w[2] != b',') {
            fail!(
                "{} has a comma between digits: write a number as 1000 or 1_000, and put \";\" between rules",
                quote(run)
            );
        }
    }
    Ok(())
}
