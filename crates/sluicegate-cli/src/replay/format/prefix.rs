//! Telling a client's address from a prefix that touches it, as in grep's `access.log:12:203.0.113.7`.

use std::net::IpAddr;

use crate::replay::addresses::address;

/// More than an address with a zone and a port takes.
const MAX_ADDRESS: usize = 80;
/// What a prefix may end with.
const MARKS: &[u8] = b":-|,;=>])\"'\0";

#[derive(Default)]
pub struct Prefix {
    /// The last address came after a line number. Only that tells whether `2600:2001:db8::1` has one.
    is_numbered: bool,
}

impl Prefix {
    /// Where the address that ends the text begins.
    pub fn address_start(&mut self, text: &[u8]) -> Option<usize> {
        let word = text.len() - last_word(&text[text.len().saturating_sub(MAX_ADDRESS)..]).len();
        let starts = (word..text.len()).filter(|&at| at == word || MARKS.contains(&text[at - 1]));
        let mut found = starts.filter_map(|at| Some((at, address(&text[at..])?)));
        let (mut start, longest) = found.next()?;
        if longest.is_ipv6()
            && (self.is_numbered || !is_assigned(longest))
            && let Some((next, _)) = found.find(|&(_, it)| is_assigned(it))
            && (!is_assigned(longest) || is_line_number(&text[start..next]))
        {
            start = next;
        }
        self.is_numbered = is_line_number(&text[word..start]);
        Some(start)
    }
}

/// Whether the text is, or ends with, a number between colons.
fn is_line_number(text: &[u8]) -> bool {
    let number = text.strip_suffix(b":").and_then(|text| text.rsplit(|&byte| byte == b':').next());
    number.is_some_and(|number| matches!(number, [b'1'..=b'9', ..]) && number.iter().all(u8::is_ascii_digit))
}

/// Whether a client could have the address. None has `12:2001:db8::1`.
fn is_assigned(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(_) => true,
        IpAddr::V6(it) => matches!(it.segments(), [0 | 0x2000..0x4000 | 0xfc00.., ..] | [0x64, 0xff9b, ..]),
    }
}

pub fn last_word(text: &[u8]) -> &[u8] {
    text.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default()
}
