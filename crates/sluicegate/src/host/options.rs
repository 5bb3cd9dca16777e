//! The options of limiters, gates and HTTP clients, as tables. A bridge converts each option by its kind, and knows none by name.

use std::time::Duration;

use sluicegate_core::quote;

use super::argument::priority;
use crate::http::{Gate, OutboundPolicy};
use crate::limiter::{InFlightLimiter, Limiter};
use crate::model::Error;

/// What type of value an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    /// True or false.
    Flag,
    /// A string.
    Text,
    /// A string, or several that the bridge joins with commas.
    List,
    /// A duration in the language's usual unit.
    Duration,
    /// A whole number.
    Integer,
}

/// An option's value.
#[derive(Clone, Debug)]
pub enum OptionValue {
    /// For [`OptionKind::Flag`].
    Flag(bool),
    /// For [`OptionKind::Text`] and [`OptionKind::List`].
    Text(String),
    /// For [`OptionKind::Duration`].
    Duration(Duration),
    /// For [`OptionKind::Integer`].
    Integer(i64),
}

/// One option of a `T`.
pub struct OptionSpec<T> {
    /// In snake case. A bridge respells it as its language does.
    pub name: &'static str,
    /// Whether it is unset by default, so that a language's word for "none" leaves it so.
    pub is_nullable: bool,
    setter: Setter<T>,
}

enum Setter<T> {
    Flag(fn(T, bool) -> T),
    Text(fn(T, &str) -> Result<T, Error>),
    List(fn(T, &str) -> Result<T, Error>),
    Duration(fn(T, Duration) -> Result<T, Error>),
    Integer(fn(T, i64) -> Result<T, Error>),
}

impl<T> OptionSpec<T> {
    /// What type of value it takes.
    pub fn kind(&self) -> OptionKind {
        match self.setter {
            Setter::Flag(_) => OptionKind::Flag,
            Setter::Text(_) => OptionKind::Text,
            Setter::List(_) => OptionKind::List,
            Setter::Duration(_) => OptionKind::Duration,
            Setter::Integer(_) => OptionKind::Integer,
        }
    }
}

/// Something that has options.
pub trait Configurable: Sized + 'static {
    /// All of them.
    const OPTIONS: &[OptionSpec<Self>];

    /// Checks and sets the options that the user has given.
    fn configure(self, options: &[(&str, OptionValue)]) -> Result<Self, Error> {
        options.iter().try_fold(self, |target, (name, value)| {
            let setter = Self::OPTIONS.iter().find(|spec| spec.name == *name).map(|spec| &spec.setter);
            match (setter, value) {
                (Some(Setter::Flag(set)), OptionValue::Flag(flag)) => Ok(set(target, *flag)),
                (Some(Setter::Text(set) | Setter::List(set)), OptionValue::Text(text)) => set(target, text),
                (Some(Setter::Duration(set)), OptionValue::Duration(duration)) => set(target, *duration),
                (Some(Setter::Integer(set)), OptionValue::Integer(number)) => set(target, *number),
                _ => Err(Error::config(format!("there is no option {} of that type", quote(name)))),
            }
        })
    }
}

const fn with_default<T>(name: &'static str, setter: Setter<T>) -> OptionSpec<T> {
    OptionSpec { name, is_nullable: false, setter }
}

const fn nullable<T>(name: &'static str, setter: Setter<T>) -> OptionSpec<T> {
    OptionSpec { name, is_nullable: true, setter }
}

impl Configurable for Limiter {
    const OPTIONS: &[OptionSpec<Self>] = &[
        with_default("shadow", Setter::Flag(Self::with_shadow)),
        nullable("on_error", Setter::Text(|limiter, text| Ok(limiter.with_on_error(text.parse()?)))),
    ];
}

impl Configurable for InFlightLimiter {
    const OPTIONS: &[OptionSpec<Self>] = &[
        with_default("lease", Setter::Duration(Self::with_lease)),
        nullable("max_hold", Setter::Duration(Self::with_max_hold)),
        with_default("shadow", Setter::Flag(Self::with_shadow)),
        nullable("on_error", Setter::Text(|limiter, text| Ok(limiter.with_on_error(text.parse()?)))),
    ];
}

impl Configurable for Gate {
    const OPTIONS: &[OptionSpec<Self>] = &[
        with_default("count", Setter::Text(|gate, text| Ok(Self { count: text.parse()?, ..gate }))),
        nullable(
            "trusted_proxies",
            Setter::List(|gate, text| Ok(Self { trusted_proxies: Some(text.parse()?), ..gate })),
        ),
        with_default("headers", Setter::Text(Self::with_headers)),
        nullable("message", Setter::Text(|gate, text| Ok(Self { message: Some(text.into()), ..gate }))),
    ];
}

impl Configurable for OutboundPolicy {
    const OPTIONS: &[OptionSpec<Self>] = &[
        with_default("retries", Setter::Integer(Self::with_retries)),
        with_default("max_pause", Setter::Duration(Self::with_max_pause)),
        nullable("timeout", Setter::Duration(Self::with_timeout)),
        nullable("margin", Setter::Duration(Self::with_margin)),
        with_default(
            "priority",
            Setter::Integer(|policy, number| Ok(policy.with_priority(priority(number)?))),
        ),
    ];
}
