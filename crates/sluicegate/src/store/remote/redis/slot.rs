//! A Cluster's hash slots. The `redis` crate's own can't be compared with a range.

pub(super) const SLOTS: u16 = 16_384;

/// What is in the first braces decides, unless that is nothing.
pub(super) fn slot_of(key: &str) -> u16 {
    let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes()) % SLOTS
}
