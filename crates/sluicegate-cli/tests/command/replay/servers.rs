//! The formats of particular servers.

use serde_json::json;

use super::{CLIENT, TIME, assert_one_request, replay, report};

/// Each format's name, and a request from `CLIENT` at `TIME` in it.
pub const LINES: [(&str, &str); 13] = [
    (
        "combined",
        r#"203.0.113.7 - - [05/Mar/2026:10:00:00 +0000] "POST / HTTP/1.1" 200 5 {"ts":1,"ip":"::1"}"#,
    ),
    ("combined", "203.0.113.7 - - [05/Mar/2026 10:00:00] \"\x1b[33mGET / HTTP/1.1\x1b[0m\" 404 -"),
    ("JSON", r#"{"ts":1772704800,"msg":"handled [it]","request":{"remote_ip":"203.0.113.7"}}"#),
    (
        "AWS ALB or ELB",
        r#"h2 2026-03-05T10:00:00.000000Z app/a/1 203.0.113.7:4711 - -1 -1 -1 503 - 9 5 "GET / HTTP/2.0" "app [FB/1]""#,
    ),
    (
        "AWS ALB or ELB",
        r#"2026-03-05T10:00:00.000000Z a 203.0.113.7:4711 10.0.0.1:80 0.1 0.1 0.1 200 200 0 5 "GET / HTTP/1.1" "curl""#,
    ),
    ("AWS NLB", "tls 2.0 2026-03-05T10:00:00 net/a/1 b2 203.0.113.7:4711 10.0.0.1:443 5 2 98 246 -"),
    (
        "AWS S3",
        r#"1f bucket [05/Mar/2026:10:00:00 +0000] 203.0.113.7 - 3E REST.GET.OBJECT a "GET /a HTTP/1.1" 200 - 5 5 7 6 "-" "curl""#,
    ),
    (
        "HAProxy",
        r#"203.0.113.7:4711 [05/Mar/2026:10:00:00.000] in~ app/<NOSRV> 0/-1/-1/-1/+3 503 5 - - SC-- 1/1/0/0/0 0/0 "GET / HTTP/1.1""#,
    ),
    (
        "Envoy",
        r#"[2026-03-05T10:00:00.000Z] "GET / HTTP/1.1" 200 - 0 5 1 1 "203.0.113.7" "curl" "1" "example.org" "10.0.0.2:80""#,
    ),
    (
        "Envoy",
        concat!(
            r#"[2026-03-05T10:00:00.000Z] "GET / HTTP/1.1" 200 - via_upstream - "-" 0 5 1 1 "-" "curl" "1" "example.org" "#,
            r#""10.0.0.2:80" inbound|80|| 127.0.0.6:1 10.0.0.2:80 203.0.113.7:4711 - default"#
        ),
    ),
    (
        "uWSGI",
        "[pid: 7|app: 0|req: 1/1] 203.0.113.7 () {38 vars in 696 bytes} [Thu Mar  5 10:00:00 2026] GET / => generated 5 bytes",
    ),
    ("CloudFront", "2026-03-05\t10:00:00\tFRA2-C1\t5\t203.0.113.7\tGET\texample.org\t/\t200\t-\tcurl\t-"),
    ("IIS", "2026-03-05 10:00:00 10.0.0.5 GET / - 443 - 203.0.113.7 curl - 200 0 0 5"),
];

#[test]
fn each_servers_format_is_read_and_named() {
    for (format, line) in LINES {
        assert_one_request(line, &[], CLIENT, TIME);
        assert_eq!(report(line, &[])["formats"][0]["format"], format);
        if line.contains("curl") {
            assert_one_request(line, &["--key-field", "user_agent"], "curl", TIME);
        }
    }
}

#[test]
fn a_port_is_taken_off_an_ipv6_address_that_has_no_brackets() {
    for (_, line) in LINES.iter().filter(|(_, line)| line.contains(":4711")) {
        assert_one_request(line.replace(CLIENT, "2001:db8:0:100:1:2:3:4"), &[], "2001:db8:0:100::/56", TIME);
    }
}

#[test]
fn the_time_zone_applies_only_to_formats_with_local_times() {
    let zone = ["--time-zone", "Europe/Berlin"];
    for (format, line) in &LINES[2..] {
        let is_local = ["HAProxy", "uWSGI"].contains(format);
        assert_one_request(line, &zone, CLIENT, if is_local { "2026-03-05T09:00:00Z" } else { TIME });
    }
    for log in [
        "#Fields: date time c-ip\n2026-03-05 10:00:00 203.0.113.7",
        "#Fields: date-local time-local c-ip\n2026-03-05 11:00:00 203.0.113.7",
        r#"{"date":"2026-03-05","time":"10:00:00","c-ip":"203.0.113.7"}"#,
    ] {
        assert_one_request(log, &zone, CLIENT, TIME);
    }
}

#[test]
fn w3c_rows_follow_the_latest_fields_line() {
    let logs = [
        "#Software: IIS\r\n#Fields: date time s-ip c-ip\r\n#Date: 2026-03-05 09:00:00\r\n2026-03-05 10:00:00 10.0.0.5 CLIENT",
        "#Fields: c-ip s-ip date time\n#fields:  date  time  s-ip  c-ip\n\n2026-03-05  10:00:00  10.0.0.5  CLIENT ",
        "#Fields: date time cs(User-Agent) cs(Referer) c-ip\n2026-03-05\t10:00:00\ta b\t\tCLIENT",
        "#Fields: date time cs(User-Agent) cs(Referer) c-ip\n\"2026-03-05\" \"10:00:00\" \"a b\" \"\" \"CLIENT\"",
    ];
    for log in logs {
        assert_one_request(log.replace("CLIENT", CLIENT), &[], CLIENT, TIME);
    }
    let shifted = "#Fields: date time c-ip\n2026-03-05 10:00:00 10.0.0.5 203.0.113.7";
    replay(shifted, &["--rules", "1/s"]).fails_with("it has 4 fields, but #Fields names 3");
    replay("#Fields: date time s-ip\n2026-03-05 10:00:00 10.0.0.5", &["--rules", "1/s"])
        .fails_with("give --key-field");
}

#[test]
fn a_servers_other_messages_are_not_requests() {
    let log = [
        r#"{"ts":1772704800,"logger":"http","msg":"enabling HTTP/3 listener","addr":":443"}"#,
        r#"{"ts":1772704800,"logger":"http.log.error.log0","request":{"client_ip":"203.0.113.7"}}"#,
        r#"{"ts":1772704800,"logger":"http.log.access.log0","request":{"client_ip":"203.0.113.7"}}"#,
        "203.0.113.7:4711 [05/Mar/2026:10:00:00.000] in/1: SSL handshake failure",
    ];
    let found = report(log.join("\n"), &[]);
    assert_eq!(json!([found["requests"], found["skipped"]]), json!([1, 3]));
}
