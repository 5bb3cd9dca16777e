//! What other programs put around a server's line.

use serde_json::json;

use super::servers::LINES;
use super::{CLIENT, TIME, assert_one_request, line, report};

/// Every format, each line wrapped in that way.
#[track_caller]
fn assert_unwrapped(wrap: impl Fn(&str) -> String) {
    let log = LINES.map(|(_, line)| wrap(line)).join("\n");
    let found = report(&log, &[]);
    assert_eq!(
        json!([found["results"][0]["hardest_hit"], found["from"], found["to"]]),
        json!([[{ "key": CLIENT, "requests": LINES.len(), "refused": LINES.len() - 1 }], TIME, TIME]),
        "{log}\n{found}"
    );
}

#[test]
fn any_format_may_have_a_prefix() {
    let prefixes = [
        "access.log.1:",
        "12:",
        "logs/10.0.0.9.log:12:",
        "access.log-12-",
        "    12\t",
        "\x1b[35m\x1b[Kaccess.log\x1b[m\x1b[K:",
        "INFO:werkzeug:",
        "Mar  6 00:00:00 10.0.0.9 web[12]: ",
        "2026-03-06T00:00:00+0000 host web[12]:",
        "<190>1 2026-03-06T00:00:00Z 10.0.0.9 web - - [meta id=\"1\"] ",
        "\x1b[36mweb-1  |\x1b[0m ",
        "2026-03-06T00:00:00.123456789Z stdout F ",
        "[pod/web-1/web] ",
    ];
    for prefix in prefixes {
        assert_unwrapped(|line| format!("{prefix}{line}"));
    }
}

#[test]
fn any_format_may_be_a_string_in_json() {
    let docker = |line: &str| json!({ "log": format!("{line}\n"), "stream": "stdout", "time": "2026-03-06T00:00:00Z" });
    assert_unwrapped(|line| docker(line).to_string());
    assert_unwrapped(|line| format!("a-json.log:{}", docker(line)));
    assert_unwrapped(|line| {
        json!({ "MESSAGE": line, "__REALTIME_TIMESTAMP": "1772755200000000" }).to_string()
    });
    assert_unwrapped(|line| {
        json!({ "message": line, "timestamp": 1772755200, "source_ip": "10.0.0.9" }).to_string()
    });
    assert_unwrapped(|line| {
        json!({ "message": docker(line).to_string(), "@timestamp": 1772755200, "ip": CLIENT }).to_string()
    });
}

#[test]
fn an_object_with_its_own_client_and_time_is_not_unwrapped() {
    let log = json!({ "time": TIME, "client_ip": CLIENT, "message": line("10.0.0.1", 9) });
    assert_one_request(log.to_string(), &[], CLIENT, TIME);
}

#[test]
fn a_line_number_is_not_taken_for_a_part_of_an_ipv6_address() {
    for prefix in ["", "access.log:"] {
        let log =
            [12, 2600, 2601, 51234].map(|number| format!("{prefix}{number}:{}", line("2001:db8::1", 0)));
        let found = report(log.join("--\n") + "==> other.log <==\n" + &line("2001:db8::2", 0), &[]);
        assert_eq!(
            json!([found["results"][0]["hardest_hit"], found["skipped"]]),
            json!([[{ "key": "2001:db8::/56", "requests": 5, "refused": 4 }], 0])
        );
    }
    assert_one_request(line("2600:2001::1", 0), &[], "2600:2001::/56", TIME);
}
