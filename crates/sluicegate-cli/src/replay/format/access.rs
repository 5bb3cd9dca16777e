//! The common and combined formats of Apache and nginx.
//!
//! `[anything] client ident user [time] "request" status size ["referer" "agent" ["forwarded for"]] [anything]`

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use memchr::{memchr_iter, memmem, memrchr};

use super::fields::plain;
use super::time::Clock;
use super::{Entry, Flaw};

#[derive(Clone, Copy)]
enum Place {
    Client,
    User,
    /// Among the quoted parts, of which the request is number 0.
    Quoted(usize),
}

#[derive(Clone, Copy)]
pub struct Field {
    name: &'static str,
    place: Place,
}

/// nginx's names, each with shorter ones.
const FIELDS: [(&str, &[&str], Place); 4] = [
    ("remote_addr", &["ip", "clientip", "client"], Place::Client),
    ("remote_user", &["user"], Place::User),
    ("http_user_agent", &["useragent"], Place::Quoted(2)),
    ("http_x_forwarded_for", &["xforwardedfor"], Place::Quoted(3)),
];

impl Field {
    pub fn named(wanted: Option<&str>) -> Result<Self, Flaw> {
        let wanted = wanted.unwrap_or(FIELDS[0].0);
        let is_wanted = |name: &&str| plain(name) == plain(wanted);
        match FIELDS.iter().find(|(name, others, _)| is_wanted(name) || others.iter().any(is_wanted)) {
            Some(&(name, _, place)) => Ok(Self { name, place }),
            None => {
                let names = FIELDS.map(|field| field.0).join(", ");
                Err(format!("an access log has no field \"{wanted}\"; --key-field can be {names}").into())
            }
        }
    }
}

/// `None` if the line is not of this format.
pub fn read<'a>(
    line: &'a [u8],
    key: &Result<Field, Flaw>,
    clock: &mut Clock,
) -> Option<Result<Entry<'a>, Flaw>> {
    let close = memchr_iter(b']', line).find(|&at| line[at + 1..].trim_ascii_start().starts_with(b"\""))?;
    let open = memrchr(b'[', &line[..close])?;
    let (client, user) = client_and_user(line[..open].trim_ascii_end())?;
    if line.ends_with(b"]") && memmem::find(&line[..open], b"message repeated ").is_some() {
        return Some(Err("syslog has folded several requests into it".into()));
    }
    Some(key.clone().and_then(|Field { name, place }| {
        let key = match place {
            Place::Client => client,
            Place::User => user,
            Place::Quoted(index) => quoted(&line[close..], index).unwrap_or_default(),
        };
        Entry::new(clock.read(&line[open + 1..close])?, key, name)
    }))
}

/// The ident, which is nearly always `-`, shows where they are: a virtual host or syslog's prefix
/// may come before the client, and a user's name may have spaces.
fn client_and_user(head: &[u8]) -> Option<(&[u8], &[u8])> {
    let (before, user) = match head.windows(3).position(|three| three == b" - ") {
        Some(at) => (&head[..at], &head[at + 3..]),
        None => {
            let (rest, user) = last_word(head);
            (last_word(rest).0, user)
        }
    };
    let before = before.trim_ascii_end();
    let mut rest = last_word(before).0;
    // Some log `X-Forwarded-For` in the client's place.
    while rest.ends_with(b",") {
        rest = last_word(rest).0;
    }
    let (mut client, mut user) = (&before[rest.len()..], user);
    // A prefix may have a dash of its own, and some put the virtual host after the client.
    let is_address = |word| is::<IpAddr>(word) || is::<SocketAddr>(word);
    if (!rest.is_empty() || user.contains(&b' ')) && !is_address(last_word(client).1) {
        let mut words = head.rsplit(u8::is_ascii_whitespace);
        if let (Some(last), Some(address)) = (words.next(), words.skip(1).find(|word| is::<IpAddr>(word))) {
            (client, user) = (address, last);
        }
    }
    (!before.is_empty()).then_some((client, if user == b"\"\"" { &[][..] } else { user }))
}

fn is<T: FromStr>(word: &[u8]) -> bool {
    str::from_utf8(word).is_ok_and(|word| word.parse::<T>().is_ok())
}

fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let start = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    (text[..start].trim_ascii_end(), &text[start..])
}

fn quoted(text: &[u8], index: usize) -> Option<&[u8]> {
    let is_escaped = |at: usize| text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let mut quotes = memchr_iter(b'"', text).filter(|&at| !is_escaped(at)).skip(2 * index);
    Some(&text[quotes.next()? + 1..quotes.next()?])
}
