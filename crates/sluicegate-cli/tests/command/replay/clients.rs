//! Finding the client behind proxies, and noticing keys that aren't clients.

use serde_json::json;

use super::{CLIENT, TIME, assert_one_request, line, place_with, replay, report};

fn forwarded(peer: &str, header: &str) -> String {
    line(peer, 0).replace('\n', &format!(" \"{header}\"\n"))
}

#[test]
fn a_trusted_peers_header_gives_the_client_in_any_format() {
    let header = "198.51.100.1, 203.0.113.7, 10.0.0.2";
    let logs = [
        forwarded("10.0.0.1", header),
        forwarded("10.0.0.1", r"for=\x22203.0.113.7:4711\x22;proto=https, for=10.0.0.2"),
        json!({ "ts": TIME, "remote_addr": "10.0.0.1", "http_x_forwarded_for": header }).to_string(),
        json!({ "ts": TIME, "ip": "10.0.0.1", "headers": { "X-Forwarded-For": [CLIENT, "10.0.0.2"] } })
            .to_string(),
        json!({ "ts": TIME, "x_forwarded_for": header }).to_string(),
        format!("time,ip,xff\n{TIME},10.0.0.1,\"{header}\""),
        format!(
            "#Fields: date time c-ip X-Forwarded-For\n2026-03-05 10:00:00 10.0.0.1 {}",
            header.replace(' ', "+")
        ),
    ];
    for proxies in ["10.0.0.0/8", "2"] {
        for log in &logs {
            assert_one_request(log, &["--trusted-proxies", proxies], CLIENT, TIME);
        }
        assert_one_request(
            &logs[0],
            &["--trusted-proxies", proxies, "--key-field", "x_forwarded_for"],
            CLIENT,
            TIME,
        );
    }
    let found = report(forwarded("10.0.0.1", "203.0.113.7, 10.0.0.2"), &["--trusted-proxies", "2"]);
    assert_eq!(
        json!([found["formats"][0]["forwarded_field"], found["warnings"]]),
        json!(["http_x_forwarded_for", []])
    );
}

#[test]
fn only_the_header_that_the_proxies_write_is_believed() {
    let trusted = ["--trusted-proxies", "10.0.0.0/8"];
    assert_one_request(forwarded(CLIENT, "198.51.100.1"), &trusted, CLIENT, TIME);
    assert_one_request(forwarded("10.0.0.1", "-"), &trusted, "10.0.0.1", TIME);
    assert_one_request(forwarded("unix:", CLIENT), &["--trusted-proxies", "unix"], CLIENT, TIME);
    let both = json!({ "ts": TIME, "ip": "10.0.0.1", "user": "ann", "xff": "198.51.100.1", "forwarded": "for=203.0.113.7" });
    assert_one_request(both.to_string(), &["--trusted-proxies", "1"], "198.51.100.1", TIME);
    assert_one_request(both.to_string(), &["--trusted-proxies", "1,forwarded"], CLIENT, TIME);
    assert_one_request(both.to_string(), &["--trusted-proxies", "1", "--key-field", "user"], "ann", TIME);
}

#[test]
fn the_report_warns_of_keys_that_may_not_be_clients() {
    let cases: [(String, &[&str], &str); 4] = [
        (forwarded("10.0.0.1", CLIENT), &[], "counted as the proxy's"),
        (forwarded("10.0.0.1", CLIENT), &["--trusted-proxies", "10.9.0.0/16"], "counted as the proxy's"),
        (line("10.0.0.1", 0), &["--trusted-proxies", "10.0.0.0/8"], "changed nothing"),
        (line(CLIENT, 0) + &line("web", 0), &[], "not an address in 1 request"),
    ];
    for (log, options, warning) in cases {
        let text = replay(log, &[&["--rules", "1/s"], options].concat()).ending(0);
        assert!(text.contains(warning), "{text}");
    }
    assert_eq!(report(forwarded(CLIENT, CLIENT), &[])["warnings"], json!([]));
}

fn ending_with(peer: &str, fields: &str) -> String {
    line(peer, 0).replace('\n', &format!(" {fields}\n"))
}

#[test]
fn the_header_is_found_among_a_combined_lines_other_fields() {
    let trusted = ["--trusted-proxies", "10.0.0.0/8"];
    for fields in [
        r#""example.org" "203.0.113.7""#,
        r#""10.1.1.1:80" "junk, 203.0.113.7, 10.0.0.2" 0.1"#,
        r#""203.0.113.7:4711""#,
        r#"rt=0.1 ua="10.1.1.1:80" xff="203.0.113.7""#,
        r#""198.51.100.1" X-Forwarded-For:"203.0.113.7""#,
        r#"server="198.51.100.1" http_x_forwarded_for=203.0.113.7, 10.0.0.2 rt=0.1"#,
    ] {
        assert_one_request(ending_with("10.0.0.1", fields), &trusted, CLIENT, TIME);
    }
    for fields in [
        r#"12 "web@docker" "http://172.18.0.3:80" 1ms"#,
        r#""172.18.0.3:80""#,
        r#""198.51.100.1" xff="-""#,
        r#"ua="198.51.100.1" "cut sho"#,
    ] {
        let found = report(ending_with("10.0.0.1", fields), &trusted);
        assert!(found["formats"][0]["forwarded_field"].is_null(), "{fields}: {found}");
        assert!(found["warnings"].to_string().contains("a trusted proxy's"), "{fields}: {found}");
    }
}

#[test]
fn the_report_warns_whenever_most_requests_are_counted_as_a_proxys() {
    let warnings = |log: &str, options: &[&str]| report(log, options)["warnings"].to_string();
    let trusted = ["--trusted-proxies", "10.0.0.0/8, fd00::1"];
    for list in ["203.0.113.7, 10.0.0.2", "2001:db8::7, fd00::1"] {
        let json = json!({ "ClientAddr": "10.0.0.1:5", "ClientHost": list, "StartUTC": TIME }).to_string();
        for log in [line(list, 0), json, forwarded("10.0.0.1", list)] {
            assert!(warnings(&log, &[]).contains("counted as the proxy's"), "{log}");
            assert_eq!(warnings(&log, &trusted), "[]", "{log}");
        }
    }
    assert_one_request(line("203.0.113.7, 10.0.0.2", 0), &trusted, CLIENT, TIME);
    let second_proxy = forwarded("10.0.0.1", "203.0.113.7, 172.16.0.2");
    assert!(warnings(&second_proxy, &trusted).contains("counted as the proxy's"));
    for log in [forwarded("10.0.0.1", "10.0.0.2"), line("fd00::1", 0)] {
        assert!(warnings(&log, &trusted).contains("a trusted proxy's"), "{log}");
    }
}

#[test]
fn an_empty_client_is_a_unix_socket_and_never_the_prefix() {
    let unix = ["--trusted-proxies", "unix"];
    for prefix in [
        "",
        "access.log:12:",
        "web-1  | ",
        "Mar  5 11:11:11 10.0.0.5 ",
        "Mar  5 11:11:11 host ",
        "Mar  5 11:11:11 10.0.0.5 gunicorn[1]: ",
        "2026-03-05T11:11:11+00:00 10.0.0.5 ",
        "<190>1 2026-03-06T00:00:00Z 10.0.0.5 web - - - ",
    ] {
        let log = prefix.to_owned() + &forwarded("", CLIENT);
        assert_one_request(&log, &unix, CLIENT, TIME);
        replay(log, &["--rules", "1/s"]).fails_with("give --trusted-proxies unix");
        replay(prefix.to_owned() + &line("", 0), &["--rules", "1/s"]).fails_with("log X-Forwarded-For");
    }
    assert_one_request(
        json!({ "ts": TIME, "remote_addr": "", "xff": CLIENT }).to_string(),
        &unix,
        CLIENT,
        TIME,
    );
}

#[test]
fn a_default_field_that_mostly_holds_no_addresses_is_an_error() {
    let (good, odd) = (line(CLIENT, 0).repeat(9), line(CLIENT, 0) + &line("web", 0).repeat(2));
    let place = place_with(&[("good", good.as_bytes()), ("odd", odd.as_bytes())]);
    place
        .run("replay good odd --rules 1/s")
        .fails_with("in odd, remote_addr is not an address in 2 of 3 requests, and holds \"web\"");
    assert_eq!(place.run("replay good odd --rules 1/s --json --key-field remote_addr").json(0)["clients"], 2);
    replay(format!("time,client\n{TIME},curl"), &["--rules", "1/s"]).fails_with("--key-field client");
}
