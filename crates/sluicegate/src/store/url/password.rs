//! Finding a password that a mistyped separator has put into a part of the URL that messages show.

use percent_encoding::percent_decode_str;

use crate::model::Error;

const NAMES: [&str; 3] = ["password", "passwd", "pwd"];

/// Whether an option's name or value has a password inside it, as `ca.pem?password=SECRET` does. The prefix `password:` has none.
pub(super) fn is_inside(text: &str) -> bool {
    let text = percent_decode_str(text).decode_utf8_lossy().to_ascii_lowercase();
    NAMES.iter().flat_map(|name| text.match_indices(name)).any(|(at, name)| {
        let (before, after) = (&text[..at], text[at + name.len()..].trim_start());
        after.starts_with('=') || after.starts_with(':') && before.ends_with([',', ';', '&', '?', ' '])
    })
}

/// Whether the option is meant to hold a password. No message shows its value.
pub(super) fn is_option(name: &str) -> bool {
    matches!(name, "password" | "sentinel_password")
}

/// `rest` is what follows `scheme://`.
pub(super) fn check_host_and_path(rest: &str) -> Result<(), Error> {
    let place = rest.split('?').next().unwrap_or_default();
    let authority = place.split('/').next().unwrap_or_default();
    if is_inside(&place[authority.rfind('@').unwrap_or(0)..]) {
        fail!(
            "the store URL has a password inside its host or path: put a ? before the first option and & between options, \
             or put :PASSWORD@ first"
        );
    }
    Ok(())
}
