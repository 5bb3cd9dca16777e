//! The ways in which a request is written.

use serde_json::json;

use super::{CLIENT, TIME, assert_one_request, line, replay, report};

const REST: &str = r#"[05/Mar/2026:10:00:00 +0000] "GET /?a=[1] HTTP/1.1" 200 5"#;

#[test]
fn access_logs_are_read_with_whatever_surrounds_the_client() {
    let heads = [
        "203.0.113.7 - -",
        "203.0.113.7 - Ann Lee",
        "203.0.113.7 ident ann",
        "203.0.113.7 - \"\"",
        "example.org:443 203.0.113.7 - -",
        "192.0.2.1:80 203.0.113.7 - ann",
        "Mar  5 10:00:00 web nginx[12]: 203.0.113.7 - -",
        "<190>1 2026-03-05T10:00:01Z 10.0.0.9 nginx - - - 203.0.113.7 - -",
        "10:00:01 - INFO - 203.0.113.7 - ann",
        "203.0.113.7 example.org - -",
        "203.0.113.7 - 198.51.100.1 - forged",
        "\u{feff}203.0.113.7\t-\t-",
    ];
    for head in heads {
        assert_one_request(format!("{head} {REST}"), &[], CLIENT, TIME);
    }
    for prefix in ["192.0.2.1:80 ", "access.log:12:", "Mar  5 10:00:00 192.0.2.1 nginx: ", "web nginx - - - "]
    {
        let log = format!("{prefix}pc.example.org - - {REST}");
        assert_one_request(log, &["--key-field", "remote_addr"], "pc.example.org", TIME);
    }
    let full = format!(r#"{CLIENT} - ann {REST} "-" "a \"b\"" "198.51.100.1" 0.003"#);
    for (field, key) in
        [("user", "ann"), ("User-Agent", r#"a \"b\""#), ("http_x_forwarded_for", "198.51.100.1")]
    {
        assert_one_request(&full, &["--key-field", field], key, TIME);
    }
    replay(&full, &["--rules", "1/s", "--time-field", "msec"]).fails_with("its only time is time_local");
    replay(format!("web nginx: message repeated 40 times: [ {full}]"), &["--rules", "1/s"])
        .fails_with("folded");
    let precise = format!(r#"{CLIENT} - - [1772704800.250] "GET / HTTP/1.1" 200 5"#);
    assert_one_request(precise, &[], CLIENT, "2026-03-05T10:00:00.25Z");
    replay(&full, &["--rules", "1/s", "--key-field", "cookie"]).fails_with("can be remote_addr, remote_user");
}

#[test]
fn json_fields_are_found_by_their_usual_names_or_by_path() {
    let logs = [
        r#"{"ts":1772704800.0,"request":{"remote_ip":"10.0.0.1","client_ip":"203.0.113.7","host":"a"}}"#,
        r#"{"time_local":"05/Mar/2026:11:00:00 +0100","remote_addr":"203.0.113.7","agent":"\x22"}"#,
        r#"{"timestamp":"2026-03-05T10:00:00Z","time":0.02,"httpRequest":{"remoteIp":"203.0.113.7"}}"#,
        r#"{"@timestamp":"2026-03-05T10:09:00Z","time_local":"05/Mar/2026:10:00:00 +0000","ip":"203.0.113.7"}"#,
        r#"{"time_iso8601":"2026-03-05T09:59:59Z","msec":"1772704800.000","ip":"203.0.113.7"}"#,
        r#"{"@timestamp":"2026-03-05T10:09:00Z","time":"2026-03-05T10:00:00Z","ip":"203.0.113.7"}"#,
        r#"{"@timestamp":"2026-03-05T10:09:00Z","timestamp":1772704800,"ip":"203.0.113.7"}"#,
        r#"{"@timestamp":"2026-03-05T10:09:00Z","req":{"time":1772704800,"ip":"203.0.113.7"}}"#,
        r#"{"@timestamp":"2026-03-05T10:00:00Z","time":"12ms","created_at":1700000000,"ip":"203.0.113.7"}"#,
        r#"{"ClientAddr":"10.0.0.1:4711","ClientHost":"203.0.113.7","StartUTC":"2026-03-05T10:00:00Z"}"#,
        r#"{"date":"2026-03-05","time":"10:00:00","c-ip":"203.0.113.7"}"#,
        r#"{"start_time":"2026-03-05T10:00:00Z","x_forwarded_for":"203.0.113.7"}"#,
        r#"{"EdgeStartTimestamp":1772704800000000000,"ClientIP":"203.0.113.7"}"#,
        r#"[{"@timestamp":1772704800000,"client.ip":["203.0.113.7"],"user":"ann"}]"#,
    ];
    for log in logs {
        assert_one_request(log, &[], CLIENT, TIME);
    }
    let children: Vec<_> = (0..40_000).map(|child| format!(r#""{child}":0"#)).collect();
    let body = format!(r#""{}":{{{}}}"#, "n".repeat(500_000), children.join(","));
    assert_one_request(format!(r#"{{"ts":"{TIME}","ip":"{CLIENT}",{body}}}"#), &[], CLIENT, TIME);
    let packed = r#"{"time":20260305100000,"ip":"203.0.113.7"}"#;
    assert_one_request(packed, &["--time-format", "%Y%m%d%H%M%S"], CLIENT, TIME);
    let log = r#"{"at":{"s":1772704800},"user":{"id":42},"ip":"203.0.113.7"}"#;
    assert_one_request(log, &["--time-field", "at.s", "--key-field", "user.id"], "42", TIME);
    replay(log, &["--rules", "1/s"]).fails_with("give --time-field");
    replay(log, &["--rules", "1/s", "--time-field", "at.s", "--key-field", "usr"])
        .fails_with("no field \"usr\"");
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let logs = [
        "time,ip\nTIME,CLIENT",
        "\u{feff}sep=;\r\nRequests, March;;\r\n;;\r\n Client IP ;Note;TimeStamp\r\n;;\r\nCLIENT;\"a;\"\"b\";TIME\r\n",
        "ip\ttime\rCLIENT\tTIME\r",
        "\"time\", \"ip\"\n\"TIME\", \"CLIENT\",,\n",
        "note,time,ip\n\"two\n\nlines\",TIME,CLIENT\n",
        "time,ip\nip|time\nCLIENT|TIME\n",
        "Date,Time,IP\n2026-03-05,10:00:00,CLIENT\n",
    ];
    for log in logs.map(|log| log.replace("TIME", TIME).replace("CLIENT", CLIENT)) {
        assert_one_request(&log, &[], CLIENT, TIME);
    }
    let text = format!("\u{feff}time\tuser\r\n{TIME}\tZoë\r\n");
    assert_one_request(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), &[], "Zoë", TIME);
}

#[test]
fn a_broken_row_is_skipped_and_takes_no_other_with_it() {
    for row in ["\"open,ann", "a,b,ann", "a,", "a", "a,1.23457E+15", "user,,date"] {
        let found = report(format!("time,note,user\n{TIME},{row}\n{TIME},a,ann\n{TIME},\"b\",ann\n"), &[]);
        assert_eq!(
            [&found["requests"], &found["skipped"], &found["first_skipped"]["line"]],
            [2, 1, 2],
            "{row}"
        );
    }
}

fn timed(time: &str) -> String {
    format!("time;ip\n{time};{CLIENT}\n")
}

#[test]
fn times_are_read_in_their_usual_forms() {
    let whole = [
        "2026-03-05T15:30:00+05:30",
        "2026-03-05 05:00:00-05",
        "2026-03-05 11:00:00 +0100 CET",
        "2026/03/05 10:00:00 UTC",
        "05.03.2026 10:00:00",
        "[04/Mar/2026:23:00:00 -1100]",
        "Thu, 05 Mar 2026 10:00:00 GMT",
        "Mar 5, 2026 10:00:00 AM",
        "2026-03-05 12:00:00 PM +02:00",
        "2026-03-05 12:00:00 am -10:00",
        "1772704800",
    ];
    for time in whole {
        assert_one_request(timed(time), &[], CLIENT, TIME);
    }
    let fractional = [
        "2026-03-05T10:00:00.250000000Z",
        "2026-03-05 10:00:00,25",
        "1772704800,25",
        "1772704800250",
        "1772704800250000",
    ];
    for time in fractional {
        assert_one_request(timed(time), &[], CLIENT, "2026-03-05T10:00:00.25Z");
    }
    for time in ["2026-03-05 11:00:00", TIME] {
        assert_one_request(timed(time), &["--time-zone", "europe/berlin"], CLIENT, TIME);
    }
}

#[test]
fn a_doubtful_time_is_not_guessed() {
    let times = [
        "05/03/2026 10:00:00",
        "05/03/26 10:00:00",
        "2026-03-05",
        "2026-03-05 10:00",
        "2026-03-05 10:00:00 CST",
        "2026-02-30 10:00:00",
        "46086.41667",
        "1.7727E+12",
        "20260305100000",
    ];
    for time in times {
        replay(timed(time), &["--rules", "1/s"]).fails_with("--time-format");
    }
    replay(timed("03.05.2026 10:00:01"), &["--rules", "1/s", "--time-format", "%m.%d.%Y %H:%M"])
        .fails_with("--time-format");
    for (format, time) in [("%d/%m/%Y %H:%M:%S", TIME), ("%m/%d/%Y %H:%M:%S", "2026-05-03T10:00:00Z")] {
        assert_one_request(timed(times[0]), &["--time-format", format], CLIENT, time);
    }
}

#[test]
fn a_shippers_time_does_not_stand_in_for_a_doubtful_one() {
    let log = format!(r#"{{"@timestamp":"{TIME}","time":"05/03/2026 09:00:00","ip":"{CLIENT}"}}"#);
    replay(&log, &["--rules", "1/s"]).fails_with("--time-format");
    assert_one_request(&log, &["--time-field", "timestamp"], CLIENT, TIME);
}

#[test]
fn json_that_spans_lines_is_refused_with_a_hint() {
    let request = json!({ "time": TIME, "ip": CLIENT });
    let (few, many) = (json!([request, request]), json!(vec![&request; 30_000]));
    for log in [format!("{few:#}"), format!("{request:#}"), few.to_string(), many.to_string()] {
        replay(log, &["--rules", "1/s"]).fails_with("jq -c '.[]'");
    }
}

#[test]
fn logs_of_any_formats_may_be_joined_and_the_report_names_each() {
    let logs = [
        line(CLIENT, 1),
        format!("{{\"ts\":\"{TIME}\",\"ip\":\"{CLIENT}\"}}\n"),
        format!("client,timestamp\n{CLIENT},{TIME}\n"),
        format!("#Version: 1.0\n#Fields: date time c-ip\n2026-03-05 10:00:00 {CLIENT}\n"),
    ];
    let expected = [
        ("CSV", "client", "timestamp"),
        ("JSON", "ip", "ts"),
        ("W3C", "c-ip", "time"),
        ("combined", "remote_addr", "time_local"),
    ]
    .map(|(format, key, time)| {
        json!({ "format": format, "key_field": key, "forwarded_field": null, "time_field": time, "requests": 2 })
    });
    let found = report(logs.iter().chain(logs.iter().rev()).cloned().collect::<String>(), &[]);
    assert_eq!(json!([found["formats"], found["clients"], found["skipped"]]), json!([expected, 1, 0]));
}
