//! A domain's tree of descriptors, and the limiter and key that a descriptor from Envoy has in it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use sha2::{Digest, Sha256};
use sluicegate::host::gate::Gate;
use sluicegate::{Limiter, TrustedProxies, client_key};

use super::Unit;

/// What joins the parts of a name or a key, and so is escaped inside a part.
const SEPARATORS: &AsciiSet = &CONTROLS.add(b'%').add(b',').add(b'=').add(b' ');
const MAX_NAME: usize = 128;
const HASH_BYTES: usize = 12;

pub(crate) struct Domain {
    pub(crate) root: Branch,
    /// Whether it is from envoyproxy/ratelimit's YAML. There the best match for an entry is final, even if it leads to no limit.
    pub(crate) is_yaml: bool,
    pub(crate) gate: Arc<Gate>,
    /// [`DescriptorLimit::open_checks`] for the limits that descriptors bring with them.
    pub(crate) open_checks: Arc<AtomicU64>,
}

#[derive(Default)]
pub(crate) struct Branch {
    pub(crate) limit: Option<DescriptorLimit>,
    /// Whether all the values that match its wildcard count together.
    pub(crate) is_shared: bool,
    by_key: HashMap<Vec<u8>, Choices>,
}

/// The branches for one key, from the best match to the worst.
#[derive(Default)]
struct Choices {
    exact: HashMap<Vec<u8>, Branch>,
    wildcards: Vec<(String, Branch)>,
    any: Option<Branch>,
}

#[derive(Clone)]
pub(crate) struct DescriptorLimit {
    pub(crate) limiter: Limiter,
    /// Each rule's capacity, and its unit if it allows just that much in one of Envoy's.
    pub(crate) quotas: Vec<(u64, Option<Unit>)>,
    /// What other limits' `replaces` call it. It may be empty.
    pub(crate) name: String,
    pub(crate) replaces: Vec<String>,
    /// How many checks have passed whose costs Envoy has yet to send.
    pub(crate) open_checks: Arc<AtomicU64>,
}

impl DescriptorLimit {
    pub(crate) fn new(limiter: Limiter) -> Self {
        let quota =
            |it: &sluicegate::Rule| (it.limit, Unit::of_period(it.period).filter(|_| it.limit == it.count));
        let quotas = limiter.rules().iter().map(quota).collect();
        Self { limiter, quotas, name: String::new(), replaces: Vec::new(), open_checks: Arc::default() }
    }
}

impl Domain {
    pub(crate) fn new(is_yaml: bool, gate: Arc<Gate>) -> Self {
        Self { root: Branch::default(), is_yaml, gate, open_checks: Arc::default() }
    }

    /// The limit of a descriptor with these entries, and its key: the values that the file leaves open.
    ///
    /// A lone value is the key as it stands, so that an application's limiter can count under the same key.
    pub(crate) fn find(&self, entries: &[(&[u8], &[u8])]) -> Option<(&DescriptorLimit, Vec<u8>)> {
        let (limit, mut values) = self.root.find(entries, if self.is_yaml { 1 } else { usize::MAX })?;
        values.reverse();
        let key = match &values[..] {
            [] => b"all".into(),
            [value] => value.to_vec(),
            _ => join(values.iter().map(|value| (&**value, &[][..]))).into(),
        };
        Some((limit, key))
    }
}

impl Branch {
    /// The branch below it for a key and a value, and whether that is new. An empty value stands for any.
    pub(crate) fn below(&mut self, key: &str, value: &str) -> (&mut Self, bool) {
        let choices = self.by_key.entry(key.into()).or_default();
        if value.is_empty() {
            let is_new = choices.any.is_none();
            return (choices.any.get_or_insert_default(), is_new);
        }
        if !value.contains('*') {
            let is_new = !choices.exact.contains_key(value.as_bytes());
            return (choices.exact.entry(value.into()).or_default(), is_new);
        }
        let known = choices.wildcards.iter().position(|(pattern, _)| pattern == value);
        let index = known.unwrap_or(choices.wildcards.len());
        choices.wildcards.extend(known.is_none().then(|| (value.into(), Self::default())));
        (&mut choices.wildcards[index].1, known.is_none())
    }

    /// It follows up to `tries` matches for each entry. The open values come last first.
    fn find<'a>(
        &self,
        entries: &[(&[u8], &'a [u8])],
        tries: usize,
    ) -> Option<(&DescriptorLimit, Vec<Cow<'a, [u8]>>)> {
        let Some((&(key, value), rest)) = entries.split_first() else {
            return Some((self.limit.as_ref()?, Vec::new()));
        };
        let choices = self.by_key.get(key)?;
        let wildcards = choices.wildcards.iter().filter(|(pattern, _)| matches_wildcard(pattern, value));
        let open = wildcards.map(|(_, branch)| branch).chain(&choices.any).map(|it| (it, !it.is_shared));
        let matches = choices.exact.get(value).map(|branch| (branch, false)).into_iter().chain(open);
        matches.take(tries).find_map(|(branch, is_open)| {
            let (limit, mut values) = branch.find(rest, tries)?;
            values.extend(is_open.then(|| counted_value(key, value)));
            Some((limit, values))
        })
    }
}

/// An entry's value as a part of a key. A client's address is grouped as middleware does it, or an IPv6 client would have no limit.
pub(crate) fn counted_value<'a>(key: &[u8], value: &'a [u8]) -> Cow<'a, [u8]> {
    let address = str::from_utf8(value).ok().filter(|text| key == b"remote_address" && text.contains(':'));
    let client = address.and_then(|address| client_key(address, None, &TrustedProxies::default()).ok());
    client.map_or(value.into(), |client| client.into_bytes().into())
}

/// Each `*` stands for any bytes, or none. The pattern has at least one.
fn matches_wildcard(pattern: &str, value: &[u8]) -> bool {
    let mut parts = pattern.split('*').map(str::as_bytes);
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let middle = value.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let rest = parts.filter(|part| !part.is_empty()).fold(middle, |rest, part| {
        Some(&rest?[rest?.windows(part.len()).position(|window| window == part)? + part.len()..])
    });
    rest.is_some()
}

/// Such as `plan=free,user`. Different entries never give the same text.
pub(crate) fn join<'a>(entries: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> String {
    let mut text = String::new();
    for (index, (key, value)) in entries.enumerate() {
        text.extend((index > 0).then_some(","));
        text.extend(percent_encode(key, SEPARATORS));
        text.extend((!value.is_empty()).then_some("="));
        text.extend(percent_encode(value, SEPARATORS));
    }
    text
}

/// The name of a limit that has no limiter in the TOML file, such as `edge,plan=free,user`. A long one ends in a hash.
pub(crate) fn limiter_name(entries: &[(&str, &str)]) -> String {
    let name = join(entries.iter().map(|(key, value)| (key.as_bytes(), value.as_bytes())));
    if name.len() <= MAX_NAME {
        return name;
    }
    let hash = hex::encode(&Sha256::digest(&name)[..HASH_BYTES]);
    format!("{}#{hash}", &name[..MAX_NAME - 1 - hash.len()])
}
