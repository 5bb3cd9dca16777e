//! Which record a call is about: a limiter's name and a key, as they are stored.

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;
use sluicegate_core::quote;

use crate::model::Error;

const MAX_NAME: usize = 128;
/// The most bytes in a key.
pub const MAX_KEY: usize = 64 * 1024;
/// A key longer than this is stored as its first `KEPT_PREFIX` bytes and a SHA-256 of the whole key.
const MAX_READABLE_KEY: usize = 256;
/// How much of a longer key's beginning is stored as it is.
pub(crate) const KEPT_PREFIX: usize = 192;
/// An IPv6 client's key is its network of this size. One customer commonly holds a whole /56, and could otherwise take a new
/// address for each request.
pub(crate) const IPV6_CLIENT_PREFIX: u8 = 56;
const HASH_MARK: &[u8] = b"#sha256:";

/// The stored form of a long key. It is longer than any readable key, so it can't be mistaken for one.
pub(crate) type HashedKey = [u8; KEPT_PREFIX + HASH_MARK.len() + 64];

pub(crate) const MAX_STORED_KEY: usize = size_of::<HashedKey>();
/// The most bytes in a name's text and a key as they are stored, together.
pub(crate) const MAX_ID: usize = 1 + MAX_NAME + MAX_STORED_KEY;

/// The records that are kept beside those of limiters. The number goes before the name, and is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Companion {
    Leases = 2,
    /// The tickets of those who wait for a rate limit.
    Tickets = 3,
    /// The tickets of those who wait for a slot.
    SlotTickets = 4,
    /// The documents that hold all of a store's overrides.
    Documents = 5,
}

impl Companion {
    pub(crate) fn of(name: &[u8]) -> Option<Self> {
        [Self::Leases, Self::Tickets, Self::SlotTickets, Self::Documents]
            .into_iter()
            .find(|&it| name.first() == Some(&(it as u8)))
    }
}

/// A limiter's name, with the forms that tables use.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) text: Box<str>,
    /// The text, padded with zeros.
    pub(crate) words: Box<[u64]>,
    /// Mixed into a table's secret seed, so that a call hashes only its key.
    pub(crate) digest: u64,
}

impl Name {
    pub(crate) fn new(text: &str) -> Result<Self, Error> {
        if Self::as_written(text.as_bytes()).is_none() {
            return Err(Error::config(format!(
                "a limiter's name must be 1 to {MAX_NAME} printable ASCII characters, not {}",
                quote(text)
            )));
        }
        Ok(Self::unchecked(text))
    }

    /// `None` unless a user could have given a limiter this name.
    pub(crate) fn as_written(text: &[u8]) -> Option<&str> {
        let is_valid =
            (1..=MAX_NAME).contains(&text.len()) && text.iter().all(|byte| matches!(byte, b' '..=b'~'));
        str::from_utf8(text).ok().filter(|_| is_valid)
    }

    /// The name under which the local copy keeps all of one store's entries.
    pub(crate) fn of_store(identity: u64) -> Self {
        Self::unchecked(&format!("{identity:016x}"))
    }

    /// A limiter's name or a companion's, from its [`text`](Self::text).
    pub(crate) fn stored(text: &[u8]) -> Option<Self> {
        let name = |text| Self::as_written(text).map(Self::unchecked);
        Companion::of(text).map_or_else(|| name(text), |companion| Some(name(&text[1..])?.marked(companion)))
    }

    /// What an in-flight limiter of this name keeps its leases under, apart from any limiter's records.
    pub(crate) fn of_leases(&self) -> Self {
        self.marked(Companion::Leases)
    }

    /// What those who wait for this name's records, or for its leases, keep their tickets under.
    pub(crate) fn of_tickets(&self) -> Self {
        self.marked(if self.is_of_leases() { Companion::SlotTickets } else { Companion::Tickets })
    }

    /// What a store's overrides are kept under.
    pub(crate) fn of_overrides() -> Self {
        Self::unchecked("overrides").marked(Companion::Documents)
    }

    /// The name as its user wrote it.
    pub(crate) fn plain(&self) -> &str {
        &self.text[usize::from(self.companion().is_some())..]
    }

    pub(crate) fn companion(&self) -> Option<Companion> {
        Companion::of(self.text.as_bytes())
    }

    pub(crate) fn is_of_leases(&self) -> bool {
        self.companion() == Some(Companion::Leases)
    }

    pub(crate) fn is_of_documents(&self) -> bool {
        self.companion() == Some(Companion::Documents)
    }

    fn marked(&self, companion: Companion) -> Self {
        Self::unchecked(&format!("{}{}", companion as u8 as char, self.plain()))
    }

    pub(crate) fn digest_of(text: &str) -> u64 {
        SipHasher13::new().hash(text.as_bytes())
    }

    fn unchecked(text: &str) -> Self {
        let mut words: Box<[u64]> = vec![0; text.len().div_ceil(8)].into();
        bytemuck::cast_slice_mut(&mut words)[..text.len()].copy_from_slice(text.as_bytes());
        Self { text: text.into(), words, digest: Self::digest_of(text) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Id<'a> {
    pub(crate) name: &'a Name,
    /// As it is stored.
    pub(crate) key: &'a [u8],
}

impl<'a> Id<'a> {
    /// `spare` is where a long key's stored form is kept.
    #[inline(always)]
    pub(crate) fn new(
        name: &'a Name,
        key: &'a [u8],
        spare: &'a mut Option<HashedKey>,
    ) -> Result<Self, Error> {
        let key = if key.len() <= MAX_READABLE_KEY { key } else { hash(key, spare)? };
        Ok(Self { name, key })
    }

    /// For a key that is stored as it is.
    #[inline(always)]
    pub(crate) fn if_short(name: &'a Name, key: &'a [u8]) -> Option<Self> {
        (key.len() <= MAX_READABLE_KEY).then_some(Self { name, key })
    }

    /// [`new`](Self::new), which also takes a long key in the form that a listing gave.
    pub(crate) fn listed(
        name: &'a Name,
        key: &'a [u8],
        spare: &'a mut Option<HashedKey>,
    ) -> Result<Self, Error> {
        let is_stored_form = key.len() == size_of::<HashedKey>() && key[KEPT_PREFIX..].starts_with(HASH_MARK);
        if is_stored_form { Ok(Self { name, key }) } else { Self::new(name, key, spare) }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.key == other.key && self.name.text == other.name.text
    }
}

/// An [`Id`] that outlives its call.
pub(crate) struct OwnedId(Name, Vec<u8>);

impl OwnedId {
    pub(crate) fn new(id: Id) -> Self {
        Self(id.name.clone(), id.key.to_vec())
    }

    pub(crate) fn borrow(&self) -> Id<'_> {
        Id { name: &self.0, key: &self.1 }
    }
}

/// Refuses a key that is known to have at least `length` bytes, if that is too many.
#[inline]
pub fn check_key_length(length: usize) -> Result<(), Error> {
    if length > MAX_KEY { Err(key_too_long(length)) } else { Ok(()) }
}

#[cold]
fn key_too_long(length: usize) -> Error {
    Error::config(format!(
        "the key is at least {length} bytes long, and the most is {MAX_KEY} (64 KiB): use a shorter key, or a hash of it"
    ))
}

/// A key for a call that outlives its caller's arguments. One that is too long is refused, and not copied.
pub fn copy_key(key: &[u8]) -> Result<Vec<u8>, Error> {
    check_key_length(key.len()).map(|()| key.to_vec())
}

#[cold]
fn hash<'a>(key: &[u8], spare: &'a mut Option<HashedKey>) -> Result<&'a [u8], Error> {
    check_key_length(key.len())?;
    let stored = spare.insert([0; size_of::<HashedKey>()]);
    let (prefix, rest) = stored.split_at_mut(KEPT_PREFIX);
    let (mark, digest) = rest.split_at_mut(HASH_MARK.len());
    prefix.copy_from_slice(&key[..KEPT_PREFIX]);
    mark.copy_from_slice(HASH_MARK);
    hex::encode_to_slice(Sha256::digest(key), digest).expect("a SHA-256 digest is 64 hex digits");
    Ok(stored)
}
