//! A store's URL is read or refused, and no refusal shows its password. Nothing is opened.

use sluicegate::ErrorKind;
use sluicegate::operator::locate;

use crate::assert_one_line;

const PASSWORD: &str = "Zq7secretXw";

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace(PASSWORD, "");
    let rest = text.split_once("://").map_or(&*text, |(_, rest)| rest);
    for url in [
        text.to_string(),
        format!("password={PASSWORD},{rest}"),
        format!("redis://user:{PASSWORD}@{rest}"),
        format!("redis+sentinel://host/main?sentinel_password={PASSWORD}&{rest}"),
    ] {
        if let Err(error) = locate(&url) {
            assert_one_line(&error);
            assert!(error.kind() == ErrorKind::Config && !error.to_string().contains(PASSWORD), "{error}");
        }
    }
}
