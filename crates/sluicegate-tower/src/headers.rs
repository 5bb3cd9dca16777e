//! Headers, to and from the forms that the library has.

use http::header::ACCESS_CONTROL_EXPOSE_HEADERS;
use http::{HeaderMap, HeaderName, HeaderValue};

/// A line of `Name: value` for each.
pub(crate) fn lines(headers: &HeaderMap) -> String {
    let line =
        |(name, value): (_, &HeaderValue)| format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    headers.iter().map(line).collect()
}

/// All of one header's values, with commas between them.
pub(crate) fn joined(headers: &HeaderMap, name: &str) -> String {
    let values = headers.get_all(name).iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(",")
}

/// A header that an inner layer or the service has set stays.
pub(crate) fn add(to: &mut HeaderMap, headers: Vec<(&'static str, String)>) {
    for (name, value) in headers {
        let name = HeaderName::try_from(name).expect("the headers' names are valid");
        if name == ACCESS_CONTROL_EXPOSE_HEADERS || !to.contains_key(&name) {
            to.append(name, HeaderValue::try_from(value).expect("the headers are printable ASCII"));
        }
    }
}
