//! JSON lines.

use serde_json::{Map, Value};

use super::fields::Fields;
use super::time::Clock;
use super::{Entry, Flaw};

/// Each value repeats its parents' names, and a logged body may have any.
const MAX_PATH: usize = 200;

/// `None` if the line is not of this format.
pub fn read(line: &[u8], fields: &Fields, clock: &mut Clock) -> Option<Result<Entry<'static>, Flaw>> {
    // An array with an object on each line is as good.
    let line = line.strip_prefix(b"[").unwrap_or(line);
    let line = line.strip_suffix(b",").or(line.strip_suffix(b"]")).unwrap_or(line);
    line.starts_with(b"{").then(|| entry(&parse(line)?, fields, clock))
}

fn parse(line: &[u8]) -> Result<Map<String, Value>, Flaw> {
    let text = String::from_utf8_lossy(line);
    // Apache, and nginx without `escape=json`, write bytes as `\xNN`, which JSON lacks.
    serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&text.replace("\\x", "\\u00")))
        .map_err(|_| "it is not one whole JSON object; jq -c puts each on a line".into())
}

fn entry(object: &Map<String, Value>, fields: &Fields, clock: &mut Clock) -> Result<Entry<'static>, Flaw> {
    let (mut paths, mut values) = (Vec::new(), Vec::new());
    flatten(object, "", &mut paths, &mut values);
    let time = clock.read(as_text(values[fields.time.among(&paths)?]).as_bytes())?;
    let at = fields.key.among(&paths)?;
    let key = match values[at] {
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        value => as_text(value),
    };
    Entry::new(time, key.as_bytes(), &paths[at]).map(Entry::into_owned)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Lists every value that is not an object, with its dotted path.
fn flatten<'a>(
    object: &'a Map<String, Value>,
    prefix: &str,
    paths: &mut Vec<String>,
    values: &mut Vec<&'a Value>,
) {
    for (name, value) in object.iter().filter(|(name, _)| prefix.len() + name.len() <= MAX_PATH) {
        if let Value::Object(inner) = value {
            flatten(inner, &[prefix, name, "."].concat(), paths, values);
        } else {
            paths.push([prefix, name].concat());
            values.push(value);
        }
    }
}
