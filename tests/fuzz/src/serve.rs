//! What `sluicegate serve` reads: its files, and the paths of clients' requests.

use std::sync::LazyLock;

use sluicegate::Store;
use sluicegate_serve::{Config, File, PathPattern, RequestPath};

use crate::assert_one_line;

/// A file, as TOML and as YAML. A mistake names its line.
pub fn check_limits(input: &[u8]) {
    static STORE: LazyLock<Store> = LazyLock::new(|| Store::open("memory://").unwrap());
    for name in ["a.toml", "a.yaml"] {
        if let Err(error) = Config::new(&[File { path: name.into(), bytes: input.into() }], &STORE) {
            assert_one_line(&error);
            assert!(error.to_string().starts_with(&format!("{name}, line ")), "{error}");
        }
    }
}

/// A request's target. Whatever a server makes of it, the target meets the route of that path.
pub fn check_paths(target: &[u8]) {
    let request = RequestPath::new(target);
    let path = target.split(|&byte| byte == b'?').next().unwrap();
    let decoded: Vec<u8> = percent_encoding::percent_decode(path).collect();
    for (text, slashes) in [(path, &b"/"[..]), (path, b"/\\"), (&decoded, b"/"), (&decoded, b"/\\")] {
        for (resolves, merges) in [(false, true), (true, true), (true, false)] {
            let mut segments = Vec::new();
            for segment in text.split(|byte| slashes.contains(byte)) {
                match segment {
                    b"" if merges => {}
                    b"." if resolves => {}
                    b".." if resolves => drop(segments.pop()),
                    _ => segments.push(segment),
                }
            }
            let names = segments.iter().filter(|segment| !segment.is_empty());
            let names = names.take_while(|segment| segment.iter().all(u8::is_ascii_alphanumeric));
            let route: Vec<_> = names.map(|name| str::from_utf8(name).unwrap()).collect();
            let pattern: PathPattern = format!("/{}", route.join("/")).parse().unwrap();
            assert!(
                request.may_be_under(&pattern),
                "{:?} escapes {route:?}",
                String::from_utf8_lossy(target)
            );
        }
    }
}
