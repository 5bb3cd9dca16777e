//! JSON lines.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::entry::{Entry, Flaw};
use super::fields::Fields;
use super::time::{Clock, Zone};
use crate::replay::addresses::address;

pub const NOT_ONE_OBJECT: &str = "it is not one whole JSON object of up to 1 MB: pipe an array through jq -c '.[]', \
                                  and objects that span several lines through jq -c .";
/// Each value repeats its parents' names, and a logged body may have any.
const MAX_PATH: usize = 200;
/// Caddy's loggers that repeat a request of its access log, or tell of one to Caddy itself.
const OTHER_LOGGERS: [&str; 3] = ["http.log.error", "http.handlers.", "admin.api"];

pub type Object = Map<String, Value>;

/// Whether the line begins an array of objects, or an object that spans several lines.
pub fn is_document(line: &[u8]) -> bool {
    let mut marks = line.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'[' | b'{'), None) | (Some(b'['), Some(b'{')))
}

pub fn parse(line: &[u8]) -> Option<Object> {
    // An array with an object on each line is as good.
    let text = String::from_utf8_lossy(line.strip_suffix(b",").or(line.strip_suffix(b"]")).unwrap_or(line));
    // Apache, and nginx without `escape=json`, write bytes as `\xNN`, which JSON lacks.
    serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text.replace("\\x", "\\u00"))).ok()
}

pub fn entry(object: &Object, fields: &Fields, clock: &mut Clock) -> Result<Entry<'static>, Flaw> {
    let (mut paths, mut values) = (Vec::new(), Vec::new());
    flatten(object, "", &mut paths, &mut values);
    // CloudFront's JSON has the fields of its W3C log.
    let zone = if object.contains_key("c-ip") { Zone::Utc } else { Zone::Local };
    let entry = fields.columns("JSON", &paths, zone)?.entry(&paths, |at| as_text(values[at]), clock)?;
    if entry.expects_address && is_about_the_server(object, &entry) {
        return Err("it is one of the server's own messages, not a line of its access log".into());
    }
    Ok(entry.into_owned())
}

/// A container's output mixes such messages with the requests.
fn is_about_the_server(object: &Object, entry: &Entry) -> bool {
    let logger = object.get("logger").and_then(Value::as_str).unwrap_or_default();
    let is_listener = matches!(&*entry.source.key_field, "addr" | "address")
        && object.contains_key("msg")
        && address(&entry.key).is_none_or(|it| it.is_unspecified());
    is_listener || OTHER_LOGGERS.iter().any(|other| logger.starts_with(other))
}

fn as_text(value: &Value) -> Cow<'_, [u8]> {
    match value {
        Value::Null => Cow::default(),
        Value::String(text) => text.as_bytes().into(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(&b',').into(),
        other => other.to_string().into_bytes().into(),
    }
}

/// Lists every value that is not an object, with its dotted path.
fn flatten<'a>(object: &'a Object, prefix: &str, paths: &mut Vec<String>, values: &mut Vec<&'a Value>) {
    for (name, value) in object.iter().filter(|(name, _)| prefix.len() + name.len() <= MAX_PATH) {
        if let Value::Object(inner) = value {
            flatten(inner, &[prefix, name, "."].concat(), paths, values);
        } else {
            paths.push([prefix, name].concat());
            values.push(value);
        }
    }
}
