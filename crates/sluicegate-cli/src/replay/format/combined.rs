//! The common and combined formats of Apache, nginx and many others. No pattern would read them fast enough.
//!
//! `[anything] client ident user [time] "request" status size ["referer" "agent"] [anything]`

use std::net::IpAddr;

use memchr::{memchr_iter, memrchr};

use super::forwarded;
use super::prefix::{Prefix, last_word};
use super::servers::{COMBINED, Parts};

/// The parts, and whether the line is too typical to be of another format.
pub fn split<'a>(line: &'a [u8], prefix: &mut Prefix) -> Option<(Parts<'a>, bool)> {
    let close = memchr_iter(b']', line).find(|&at| line[at + 1..].trim_ascii_start().starts_with(b"\""))?;
    let open = memrchr(b'[', &line[..close])?;
    let (head, time) = (line[..open].trim_ascii_end(), &line[open + 1..close]);
    let usual = address_and_user(head, prefix);
    let is_certain = time.len() >= 10 && time[0].is_ascii_digit() && (usual.is_some() || time[2] == b'/');
    let (client, user) =
        usual.or_else(|| no_client_and_user(head)).or_else(|| unusual_client_and_user(head, prefix))?;
    let (agent, rest) = quoted(&line[close..]).nth(2).unzip();
    let forwarded = rest.and_then(forwarded::find);
    let user = Some(user).filter(|&user| user != b"\"\"");
    Some((Parts { format: &COMBINED, time, client: Some(client), user, agent, forwarded }, is_certain))
}

/// The text before and after each dash that is a word.
fn around_dashes(head: &[u8]) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> {
    let is_word = |&at: &usize| {
        head[..at].last().is_some_and(u8::is_ascii_whitespace)
            && head.get(at + 1).is_none_or(u8::is_ascii_whitespace)
    };
    memchr_iter(b'-', head)
        .filter(is_word)
        .map(|at| (head[..at].trim_ascii_end(), head[at + 1..].trim_ascii()))
}

/// The ident, which is nearly always `-`, shows where they are. A prefix and a user's name may have dashes too.
fn address_and_user<'a>(head: &'a [u8], prefix: &mut Prefix) -> Option<(&'a [u8], &'a [u8])> {
    around_dashes(head).find_map(|(before, user)| {
        let has_gap = head[before.len()..].starts_with(b"  - ");
        let before = before.strip_suffix(b"\"").unwrap_or(before);
        let mut start = prefix.address_start(before)?;
        // The address is syslog's host, and the client's field after it is empty.
        if has_gap && ends_with_time(&before[..start]) {
            return Some((&b""[..], user));
        }
        // Some log `X-Forwarded-For` in the client's place.
        while let Some(earlier) = before[..start].trim_ascii_end().strip_suffix(b",")
            && let Some(earlier) = prefix.address_start(earlier)
        {
            start = earlier;
        }
        Some((&before[start..], user))
    })
}

fn ends_with_time(text: &[u8]) -> bool {
    let word = last_word(text.trim_ascii_end());
    matches!(word, [.., b'0'..=b'9' | b'Z']) && memchr_iter(b':', word).count() >= 2
}

/// For a line whose client is empty, as Gunicorn's is on a Unix socket. Only a prefix may come before the ident.
fn no_client_and_user(head: &[u8]) -> Option<(&[u8], &[u8])> {
    let user = last_word(head);
    let before = head[..head.len() - user.len()].strip_suffix(b"- ")?;
    let is_empty = match before {
        [] | [.., b' ' | b'\t', b' '] => true,
        // grep puts no space after its prefix.
        [.., b':', b' '] => !before.ends_with(b"unix: "),
        _ => false,
    };
    is_empty.then_some((b"", user))
}

/// For a line with an ident, a virtual host after the client, or a client that is a name.
fn unusual_client_and_user<'a>(head: &'a [u8], prefix: &mut Prefix) -> Option<(&'a [u8], &'a [u8])> {
    let mut words = head.rsplit(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let last = words.next()?;
    // An address before syslog's tag is the server's, and so is one with a port.
    let is_tag = |word: &[u8]| matches!(word, [.., b'|'] | [.., b']' | b'0'..=b'9' | b'A'..=b'z', b':']);
    let address = words.clone().take_while(|word| !is_tag(word)).find_map(|word| {
        let address = &word[prefix.address_start(word)?..];
        str::from_utf8(address).ok()?.parse::<IpAddr>().is_ok().then_some(address)
    });
    if let Some(address) = address {
        return Some((address, last));
    }
    let (word, user) = match around_dashes(head).rfind(|(_, user)| !user.is_empty()) {
        Some((before, user)) => (last_word(before), user),
        None => (words.nth(1)?, last),
    };
    // A name has no colon, but may have a port.
    let is_prefix_end = |&at: &usize| word[at + 1..].iter().any(|byte| !byte.is_ascii_digit());
    Some((&word[memchr_iter(b':', word).rfind(is_prefix_end).map_or(0, |at| at + 1)..], user))
}

/// Each quoted field, and all that follows it.
pub fn quoted(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let is_escaped = |at: usize| text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let mut quotes = memchr_iter(b'"', text).filter(move |&at| !is_escaped(at));
    std::iter::from_fn(move || {
        let (open, close) = (quotes.next()?, quotes.next()?);
        Some((&text[open + 1..close], &text[close + 1..]))
    })
}
