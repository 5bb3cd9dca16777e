//! Reading the files, and `--check`.

use crate::gateways::example;
use crate::served::{API, Setup};

#[track_caller]
fn is_refused(name: &str, content: impl AsRef<[u8]>, line: usize, cause: &str) {
    let (status, said) = Setup::of_file(name, content).check("");
    assert!(
        status == 2 && said.contains(&format!("{name}, line {line}: ")) && said.contains(cause),
        "{cause}: {said}"
    );
}

#[test]
fn check_reads_a_file_however_it_was_saved_and_makes_no_store() {
    let text = example("limits.toml");
    let utf_16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.clone().into(), format!("\u{feff}{}", text.replace('\n', " \r\n")).into(), utf_16] {
        let setup = Setup::of_file("limits.TOML", bytes);
        assert_eq!(setup.check(""), (0, "ok (limiters: 2, in_flight: 1, routes: 2, domains: 1)\n".into()));
        assert!(!setup.path("limits").exists());
    }
    is_refused("a.toml", b"\n# caf\xe9\n", 2, "UTF-8");
}

#[test]
fn a_mistake_in_toml_is_named_with_its_line() {
    for (more, line, cause) in [
        ("[limiters.b]\nrules = 100/minute", 4, "100/minute"),
        ("[limiters.b]\n\nrules = \"1/fortnight\"", 5, "fortnight"),
        ("[limiters.b]\nrule = \"1/s\"", 4, "\"rule\" is not supported"),
        ("[limiters.b]\nshadow = true", 3, "has no \"rules\""),
        ("[limiters.api]", 3, "duplicate"),
        ("[limiters.\"é\"]\nrules = \"1/s\"", 3, "ASCII"),
        ("on_error = \"maybe\"", 3, "maybe"),
        ("[limiter.b]", 3, "\"limiter\" is not supported"),
        ("[in_flight.b]\nlimit = 10_001", 4, "10000"),
        ("[in_flight.b]\nlimit = 1\nlease = \"soon\"", 5, "soon"),
        ("[[routes]]\nlimiter = \"b\"", 4, "no limiter \"b\""),
        ("[in_flight.b]\nlimit = 1\n[[routes]]\nlimiter = \"b\"", 6, "when a request ends"),
        ("[[routes]]\nlimiter = \"api\"\npath = \"api\"", 5, "\"/api\""),
        ("[[routes]]\nlimiter = \"api\"\npath = \"/api*\"", 5, "whole segment"),
        ("[[routes]]\nlimiter = \"api\"\npath = []", 5, "empty list"),
        ("[[routes]]\nlimiter = \"api\"\nhost = \"https://a.test\"", 5, "no port"),
        ("[[routes]]\nlimiter = \"api\"\nmethod = \"GET, PUT\"", 5, "a list"),
        ("[[routes]]\nlimiter = \"api\"\nmethod = \"PSOT\"", 5, "PSOT"),
        ("[[routes]]\nlimiter = \"api\"\npath = \"/v/:id\"\nexcept = \"/V/*\"", 6, "leaves nothing"),
        ("[[routes]]\nlimiter = \"api\"\ncost = -1", 5, "whole number"),
        ("[[routes]]\nlimiter = \"api\"\nkey = \"header:X-Forwarded-For\"", 5, "trusted_proxies"),
        ("[[descriptors]]\nlimiter = \"api\"\ndomain = \"a\"\nentries = \"a, b\"", 6, "not an entry"),
    ] {
        is_refused("a.toml", format!("{API}{more}"), line, cause);
    }
    assert!(!Setup::new("SECRET0123456789==").check("").1.contains("SECRET"));
    is_refused("a.toml", "# Nothing.\n", 1, "empty");
    is_refused("a.toml", "\ntrusted_proxies = \"10.0.0/8\"", 2, "10.0.0/8");
}

#[test]
fn a_mistake_or_an_unsupported_key_in_yaml_is_named_with_its_line() {
    for (more, line, cause) in [
        ("  quota_mode: true", 4, "\"quota_mode\" is not supported"),
        ("  detailed_metric: true", 4, "\"detailed_metric\" is not supported"),
        ("  metadata: {a: b}", 4, "\"metadata\" is not supported"),
        ("  rate_limit:\n    shadow_mode: true", 5, "\"shadow_mode\" is not supported"),
        ("  rate_limit:\n    unit: fortnight", 5, "fortnight"),
        ("  rate_limit: {requests_per_unit: 1}", 4, "has no \"unit\""),
        ("  rate_limit: {unit: day, requests_per_unit: 010}", 4, "whole number"),
        ("  rate_limit: {unit: day, unlimited: true}", 4, "no unit"),
        ("  rate_limit: {unit: day, name: a, replaces: [name: a]}", 4, "itself"),
        ("  share_threshold: true", 3, "with a *"),
        ("  key: b", 4, "twice"),
        ("- key: a", 4, "edge,a is there twice"),
        ("- value: a", 4, "has no \"key\""),
        ("  value: [a", 5, "expected"),
        ("---\ndomain: other", 5, "second document"),
    ] {
        is_refused("a.yaml", format!("domain: edge\ndescriptors:\n- key: a\n{more}\n"), line, cause);
    }
    is_refused("a.yaml", "", 1, "has no \"domain\"");
}

#[test]
fn files_past_the_bounds_are_refused() {
    let doubling = (1..40).map(|level| format!("&a{level} [*a{0}, *a{0}], ", level - 1));
    is_refused("a.yaml", format!("[&a0 x, {}]", doubling.collect::<String>()), 1, "aliases");
    is_refused("a.yaml", "- ".repeat(100_000), 1, "");
    is_refused("a.toml", format!("a = {}", "[".repeat(100_000)), 1, "");
    assert!(Setup::new(&" ".repeat(5 << 20)).check("").1.contains("larger than 4 MB"));
}

#[test]
fn a_folders_files_add_up_and_may_not_clash() {
    let setup = Setup::new(API);
    let long = format!("domain: edge\ndescriptors:\n- key: {}\n  rate_limit: {{unit: day}}", "é".repeat(200));
    setup.write("config/a.toml", "[[routes]]\nlimiter = \"api\"");
    setup.write("config/b.yaml", &long);
    setup.write("config/c.yml", long.replace("é\n", "e\n"));
    setup.write("config/.hidden.toml", "?");
    setup.write("config/limits.toml~", "?");
    assert_eq!(setup.check("--json").1, "{\"domains\":1,\"in_flight\":0,\"limiters\":3,\"routes\":1}\n");
    setup.write("config/z.toml", API);
    assert!(setup.check("").1.contains("z.toml, line 1: another file has the limiter \"api\" too"));
}
