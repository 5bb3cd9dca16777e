//! Rules, usage, records and statistics as a tree of plain values, which each bridge converts without knowing the fields.

use std::time::Duration;

use sluicegate_core::{Algorithm, Reason};

use crate::model::{Override, Record, Rule, Section, ShadowResult, Stats, Usage};

/// A report, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// No value.
    Null,
    /// True or false.
    Flag(bool),
    /// A count, or a time in Unix microseconds.
    Number(u64),
    /// A bridge gives this in its language's usual unit.
    Duration(Duration),
    /// A string.
    Text(String),
    /// Values of one type.
    List(Vec<Report>),
    /// A type's name, and its fields by their names in snake case.
    Object(&'static str, Vec<(&'static str, Report)>),
}

/// The pattern has no `..`, so a field that is added to one of these types must be listed too.
macro_rules! objects {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl From<$type> for Report {
            fn from($type { $($field),* }: $type) -> Self {
                Self::Object(stringify!($type), vec![$((stringify!($field), $field.into())),*])
            }
        }
    )*};
}

objects! {
    Rule { text, algorithm, count, period, limit, burst, queue, stepped, align, anchor, block, block_max }
    Usage { rule, limit, used, remaining, reset_after }
    Record { blocked_until, sections, last_block, overridden_by }
    Section { algorithm, aligned, stepped, period, used, limit, expires_at }
    ShadowResult { limiter, reason }
    Stats { degraded, records, bytes_used, size }
}

/// In a pattern, bytes that aren't UTF-8 are replaced.
impl From<Override> for Report {
    fn from(Override { target, limit, note, set_at, expires_at, .. }: Override) -> Self {
        let pattern = String::from_utf8_lossy(target.pattern()).into_owned();
        let fields = [
            ("kind", target.kind().to_owned().into()),
            ("pattern", pattern.into()),
            ("limit", limit.into()),
            ("note", note.into()),
            ("set_at", set_at.into()),
            ("expires_at", expires_at.into()),
        ];
        Self::Object("Override", fields.into())
    }
}

macro_rules! values {
    ($($type:ty => $convert:expr,)*) => {$(
        impl From<$type> for Report {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

values! {
    bool => Self::Flag,
    u64 => Self::Number,
    Duration => Self::Duration,
    String => Self::Text,
    Reason => |reason: Reason| Self::Text(reason.as_str().into()),
    Algorithm => |algorithm: Algorithm| Self::Text(algorithm.as_str().into()),
}

impl<T: Into<Self>> From<Option<T>> for Report {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Report {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(T::into).collect())
    }
}
