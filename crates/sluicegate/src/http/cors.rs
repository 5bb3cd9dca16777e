//! What a browser needs of a limit when it calls another origin.

const EXPOSE_HEADERS: &str = "Access-Control-Expose-Headers";

/// Whether an `OPTIONS` request is a CORS preflight, which is not counted. `headers` has a line of `Name: value` for each header.
///
/// A browser sends neither a body nor credentials with one, so a request that has either is counted as any other.
pub fn is_preflight(headers: &str) -> bool {
    let value = |wanted: &str| {
        let mut headers = headers.lines().filter_map(|line| line.split_once(':'));
        let is_wanted = |name: &str| name.trim().eq_ignore_ascii_case(wanted);
        headers
            .find(|(name, value)| is_wanted(name) && !value.trim().is_empty())
            .map(|(_, value)| value.trim())
    };
    ["origin", "access-control-request-method"].into_iter().all(|name| value(name).is_some())
        && ["authorization", "cookie", "transfer-encoding"].into_iter().all(|name| value(name).is_none())
        && value("content-length").is_none_or(|length| length == "0")
}

/// Lets a script of another origin read these headers, if it may read the response at all.
pub(super) fn expose(headers: &mut Vec<(&'static str, String)>) {
    let names: Vec<_> = headers.iter().map(|(name, _)| *name).collect();
    headers.extend((!names.is_empty()).then(|| (EXPOSE_HEADERS, names.join(", "))));
}
