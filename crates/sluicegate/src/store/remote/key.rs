//! A record's key in a server: `PREFIX NAME :{ KEY }`, and for leases, tickets and documents a suffix. This is a stored format.
//!
//! The braces make the user's key a Cluster's hash tag, so one key's records under several names
//! share a slot, and can be changed together.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use crate::model::identity::{Companion, Id, Name};

const IN_KEY: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'{').add(b'}');
const IN_NAME: &AsciiSet = &IN_KEY.add(b':');
/// How the key of leases ends.
pub(super) const LEASES_END: &str = "}:leases";

pub(super) fn encode(prefix: &str, id: Id) -> String {
    let mut key = String::with_capacity(prefix.len() + id.name.text.len() + id.key.len() + 3);
    begin(&mut key, prefix, id.name);
    key.extend(percent_encode(id.key, IN_KEY));
    key.push_str(match id.name.companion() {
        None => "}",
        Some(Companion::Leases) => LEASES_END,
        Some(Companion::Tickets) => "}:tickets",
        Some(Companion::SlotTickets) => "}:leases:tickets",
        Some(Companion::Documents) => "}:document",
    });
    key
}

/// What all of a name's keys begin with, or for none, all of the store's.
pub(super) fn beginning(prefix: &str, name: Option<&Name>) -> String {
    let mut key = String::new();
    match name {
        Some(name) => begin(&mut key, prefix, name),
        None => key.push_str(prefix),
    }
    key
}

/// The [`Name::text`] and the key of a record or of leases. `None` for tickets and documents, and for what is not this store's.
pub(super) fn decode(prefix: &str, key: &[u8]) -> Option<(String, Vec<u8>)> {
    let (name, rest) = str::from_utf8(key).ok()?.strip_prefix(prefix)?.split_once(':')?;
    let (key, mark) = match rest.strip_suffix(LEASES_END) {
        Some(key) => (key, Some(Companion::Leases as u8 as char)),
        None => (rest.strip_suffix('}')?, None),
    };
    let mut text = String::from_iter(mark);
    text.push_str(Name::as_written(&percent_decode_str(name).collect::<Vec<_>>())?);
    Some((text, percent_decode_str(key.strip_prefix('{')?).collect()))
}

fn begin(key: &mut String, prefix: &str, name: &Name) {
    key.push_str(prefix);
    key.extend(percent_encode(name.plain().as_bytes(), IN_NAME));
    key.push_str(":{");
}
