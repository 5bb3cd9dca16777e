//! Reading a call's JSON.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::{Map, Value};
use sluicegate::{HeaderStyle, parse_duration};

use crate::error::quote;
use crate::problem::Problem;

type Result<T> = std::result::Result<T, Problem>;

/// The largest whole number that every language's floats hold exactly.
const MAX_EXACT: f64 = (1u64 << 53) as f64;

/// An object with no unknown field. A field that is null counts as absent.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn parse(body: &[u8], known: &[&str]) -> Result<Self> {
        let value = serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
        Self::new(
            value.map_err(|error| Problem::bad_request(format!("the body is not JSON: {error}")))?,
            known,
        )
    }

    fn new(value: Value, known: &[&str]) -> Result<Self> {
        let problem = match value {
            Value::Object(fields) => match fields.keys().find(|name| !known.contains(&name.as_str())) {
                Some(unknown) => format!("there is no field {}", quote(unknown)),
                None => return Ok(Self(fields)),
            },
            _ => "this is not an object".into(),
        };
        Err(Problem::bad_request(format!("{problem}: the fields here are {}", known.join(", "))))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.is_null())
    }

    /// `kind` says what the field must be.
    fn get<'a, T>(&'a self, name: &str, kind: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Result<T> {
        let value = self.0.get(name).unwrap_or(&Value::Null);
        read(value).ok_or_else(|| match value {
            Value::Null => Problem::bad_request(format!("{name:?} is missing: it must be {kind}")),
            Value::String(text) => {
                Problem::bad_request(format!("{name:?} must be {kind}, not the text {}", quote(text)))
            }
            _ => Problem::bad_request(format!("{name:?} must be {kind}, not {}", quote(&value.to_string()))),
        })
    }

    /// Reads a field that may be absent, with one of the other methods.
    pub(super) fn optional<'a, T>(
        &'a self,
        name: &str,
        read: fn(&'a Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.has(name).then(|| read(self, name)).transpose()
    }

    pub(super) fn text(&self, name: &str) -> Result<&str> {
        self.get(name, "a string", Value::as_str)
    }

    /// An integer stands for its digits, as in every language.
    pub(super) fn text_or_integer(&self, name: &str) -> Result<Cow<'_, str>> {
        self.get(name, "a string or an integer", |value| match value {
            Value::Number(number) if !number.is_f64() => Some(number.to_string().into()),
            _ => value.as_str().map(Cow::Borrowed),
        })
    }

    pub(super) fn key(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match self.text_or_integer("key")? {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        })
    }

    pub(super) fn whole(&self, name: &str) -> Result<u64> {
        let is_whole = |number: &f64| (0.0..=MAX_EXACT).contains(number) && number.fract() == 0.0;
        let read = |value: &Value| value.as_u64().or_else(|| Some(value.as_f64().filter(is_whole)? as u64));
        self.get(name, "a whole number, 0 or more", read)
    }

    pub(super) fn cost(&self) -> Result<u64> {
        Ok(self.optional("cost", Self::whole)?.unwrap_or(1))
    }

    /// False if it is absent.
    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        self.get(name, "true or false", |value| value.as_bool().or(value.is_null().then_some(false)))
    }

    pub(super) fn duration(&self, name: &str) -> Result<Duration> {
        self.get(name, "a number of seconds, or a string such as \"15m\"", |value| match value {
            Value::String(text) => parse_duration(text).ok(),
            _ => Duration::try_from_secs_f64(value.as_f64()?).ok(),
        })
    }

    pub(super) fn header_style(&self) -> Result<Option<HeaderStyle>> {
        Ok(self.optional("headers", Self::text)?.map(str::parse).transpose()?)
    }

    pub(super) fn items(&self) -> Result<Vec<Self>> {
        let items = self.get("items", "a list", Value::as_array)?;
        items.iter().map(|item| Self::new(item.clone(), &["limiter", "key", "cost"])).collect()
    }
}
