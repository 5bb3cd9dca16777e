//! The JSON API, its description and its examples.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use serde_json::{Value, json};
use sluicegate_servers::Server;

use crate::clients::{JSON, Reply, connect, send, write};
use crate::gateways::example;
use crate::served::{API, STILL, Setup};

/// Whether a value fits a schema of the OpenAPI description. This knows the keywords that it uses for structure.
fn fits(value: &Value, schema: &Value, spec: &Value) -> bool {
    let each = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    if let Some(path) = schema["$ref"].as_str() {
        return fits(value, spec.pointer(&path[1..]).unwrap(), spec);
    }
    let is_type = |name: &Value| match (name.as_str().unwrap(), value) {
        ("integer", _) => value.is_u64(),
        ("number", Value::Number(_)) | ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => true,
        ("null", Value::Null) | ("array", Value::Array(_)) | ("object", Value::Object(_)) => true,
        _ => false,
    };
    // An attempt is a decision with one more field.
    let is_open = |name: &str| name == "attempt" || schema["additionalProperties"].is_object();
    let has_fields = |fields: &serde_json::Map<_, _>| {
        each("required").all(|name| fields.contains_key(name.as_str().unwrap()))
            && fields.iter().all(|(name, it)| {
                schema["properties"].get(name).map_or(is_open(name), |own| fits(it, own, spec))
            })
    };
    if schema["allOf"].is_array() {
        let own = json!({ "attempt": value["attempt"] });
        return each("allOf").zip([value, &own]).all(|(schema, value)| fits(value, schema, spec));
    }
    each("oneOf").any(|schema| fits(value, schema, spec))
        || (schema["type"].is_string() && is_type(&schema["type"]) || each("type").any(is_type))
            && value.as_object().is_none_or(has_fields)
            && value
                .as_array()
                .is_none_or(|items| items.iter().all(|item| fits(item, &schema["items"], spec)))
}

#[test]
fn consume_answers_with_the_decisions_fields() {
    let served = Setup::new("[limiters.'a\"b']\nrules = \"1/1050ms\"").on(STILL).serve("");
    assert_eq!(served.call("consume", json!({ "limiter": "a\"b", "key": 7, "cost": 1.0 }))["allowed"], true);
    let refusal =
        served.call("consume", json!({ "limiter": "a\"b", "key": "7", "cost": null, "headers": "ietf" }));
    let headers = json!({ "RateLimit-Policy": r#""a\"b";q=1;w=2"#, "RateLimit": r#""a\"b";r=0;t=2"#, "Retry-After": "2" });
    let expected = json!({
        "allowed": false, "reason": "limited", "limiter": "a\"b", "rule": 0, "limit": 1, "remaining": 0,
        "retry_after": 1.05, "reset_after": 1.05, "delay": 0, "cost": 0, "at": refusal["at"].as_u64().unwrap(),
        "degraded": false, "index": 0, "headers": headers,
    });
    assert_eq!(refusal, expected);
}

#[test]
fn every_operation_works_and_is_as_the_openapi_description_says() {
    let file = format!("{API}[limiters.paced]\nrules = \"1/s burst=1\"\n[in_flight.jobs]\nlimit = 1");
    let served = Setup::new(&file).on(STILL).serve("--allow refund,reset,block,keys,Overrides");
    let (spec, mut seen) = (served.get("/v1/openapi.json").json(), BTreeSet::new());
    let mut check = |operation: &str, body: Value, pointer: &str, expected: Value| {
        let (described, answer) =
            (&spec["paths"][format!("/v1/{operation}")]["post"], served.call(operation, body.clone()));
        for (value, part) in [(&body, &described["requestBody"]), (&answer, &described["responses"]["200"])] {
            assert!(
                fits(value, &part["content"]["application/json"]["schema"], &spec),
                "{operation}: {value}"
            );
        }
        assert_eq!(answer.pointer(pointer), Some(&expected), "{operation}: {answer}");
        seen.insert(format!("/v1/{operation}"));
        answer
    };
    let on = |limiter: &str, more: Value| {
        let mut body = json!({ "limiter": limiter, "key": "a" });
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        body
    };
    let (api, done) = (|| on("api", json!({})), || json!({}));

    let at =
        check("consume", on("api", json!({ "cost": 2, "headers": "both" })), "/remaining", json!(1))["at"]
            .clone();
    check("peek", on("api", json!({ "cost": 4 })), "/retry_after", Value::Null);
    check("charge", on("api", json!({ "cost": 5 })), "/cost", json!(5));
    check("refund", on("api", json!({ "cost": 1, "at": at })), "", done());
    check("usage", api(), "/usage/0/used", json!(6));
    check("consume_all", json!({ "items": [on("paced", done()), api()] }), "/index", json!(1));
    check("reserve", on("paced", json!({ "max_wait": 0 })), "/allowed", json!(true));
    check("reserve", on("paced", json!({ "max_wait": 1.5 })), "/delay", json!(1));
    check("wait", on("paced", json!({ "timeout": "1m" })), "/allowed", json!(true));
    check("wait_all", json!({ "items": [api()], "timeout": 1 }), "/reason", json!("limited"));
    check("block", on("api", json!({ "duration": 60 })), "", done());
    check("keys", json!({ "limiter": "api", "blocked": true }), "/keys", json!(["a"]));
    check(
        "set_override",
        on("api", json!({ "limit": "9/hour", "duration": "1h", "note": "launch" })),
        "",
        done(),
    );
    check("inspect", api(), "/record/overridden_by/note", json!("launch"));
    check("remove_override", api(), "/removed", json!(true));
    check("reset", api(), "", done());
    check("inspect", api(), "/record", Value::Null);

    let attempt = check("attempt", api(), "/remaining", json!(2))["attempt"].clone();
    check("succeed", json!({ "attempt": attempt }), "/ended", json!(true));
    let attempt =
        check("attempt_all", json!({ "items": [api()] }), "/remaining", json!(2))["attempt"].clone();
    check("fail", json!({ "attempt": attempt }), "/ended", json!(true));
    check("succeed", json!({ "attempt": attempt }), "/ended", json!(false));
    check("usage", api(), "/usage/0/used", json!(1));

    let lease =
        check("acquire", on("jobs", json!({ "timeout": 0 })), "/expires_after", json!(30.0))["lease"].clone();
    check("acquire", on("jobs", done()), "/lease", Value::Null);
    check(
        "set_override",
        json!({ "limiter": "jobs", "in_flight": true, "all": true, "limit": 5 }),
        "",
        done(),
    );
    check("overrides", json!({ "limiter": "jobs", "in_flight": true }), "/overrides/0/limit", json!("5"));
    check("renew", json!({ "lease": lease }), "/renewed", json!(true));
    check("release", json!({ "lease": lease }), "/released", json!(true));
    check("renew", json!({ "lease": lease }), "/renewed", json!(false));
    check("acquire", on("jobs", done()), "/remaining", json!(4));

    assert_eq!(seen, spec["paths"].as_object().unwrap().keys().cloned().collect());
    // The server names an operation's fields when it is sent an unknown one.
    for path in seen {
        let detail = served.post(&path[4..], json!({ "x": 1 })).json()["detail"].as_str().unwrap().to_owned();
        let fields: BTreeSet<_> =
            detail.split_once("are ").unwrap().1.split(", ").map(str::to_owned).collect();
        let schema = &spec["paths"][&path]["post"]["requestBody"]["content"]["application/json"]["schema"];
        assert_eq!(fields, schema["properties"].as_object().unwrap().keys().cloned().collect(), "{path}");
    }
}

#[test]
fn operations_that_pardon_override_or_list_are_off_by_default() {
    let served = Setup::new(API).on(STILL).serve("--allow block");
    served.call("consume", json!({ "limiter": "api", "key": "a" }));
    for operation in ["refund", "reset", "keys", "set_override", "remove_override", "overrides"] {
        served.post(operation, json!({ "limiter": "api", "key": "a" })).is_problem(403, "--allow");
    }
    assert_eq!(served.used("api", "a"), 1);
    Setup::new(API).on(STILL).serve("").post("block", json!({})).is_problem(403, "--allow block");
}

#[test]
fn bad_input_is_named_and_counts_nothing() {
    let served = Setup::new(API).on(STILL).serve("");
    let post = |body: &str| send(&served.http, "POST /v1/consume", &[JSON], body);
    for (fields, cause) in [
        (r#""cost": -1"#, "whole number"),
        (r#""cost": 1.5"#, "whole number"),
        (r#""cost": "1""#, "not the text"),
        (r#""cost": 1e13"#, "1000000000000"),
        (r#""cots": 2"#, "no field \"cots\""),
        (r#""headers": "new""#, "header style"),
        ("\n,", "line 2"),
    ] {
        post(&format!(r#"{{"limiter": "api", "key": "a", {fields}}}"#)).is_problem(400, cause);
    }
    post(r#"{"limiter": "api"}"#).is_problem(400, "\"key\" is missing");
    post(&"[".repeat(100_000)).is_problem(400, "not JSON");
    post(r#"{"limiter": "apy", "key": "a"}"#).is_problem(404, "\"apy\"");
    served.post("consume", json!({ "limiter": "api", "key": "a".repeat(70_000) })).is_problem(400, "key");
    served
        .post("consume_all", json!({ "items": vec![json!({ "limiter": "api", "key": "a" }); 17] }))
        .is_problem(400, "16");
    served.get("/v1/consume").is_problem(405, "method");
    served.get("/v2").is_problem(404, "endpoint");
    assert_eq!(served.used("api", "a"), 0);

    let as_windows_sends_it = "\u{feff}{\r\n\"limiter\": \"api\", \"key\": \"a\"}\r\n";
    let reply = send(
        &served.http,
        "POST /v1/consume",
        &["Content-Type: Application/JSON; charset=utf-8"],
        as_windows_sends_it,
    );
    assert_eq!(reply.json()["remaining"], 2);
}

#[test]
fn a_large_request_is_refused_before_it_is_all_sent() {
    let served = Setup::new(API).on(STILL).serve("");
    assert_eq!(send(&served.http, "GET /healthz", &["A: b"; 101], "").status, 431);
    send(&served.http, "POST /v1/consume", &[JSON, "Content-Length: 262145"], "").is_problem(413, "256 KB");

    let mut stream = connect(&served.http);
    let head = format!("POST /v1/consume HTTP/1.1\r\n{JSON}\r\nTransfer-Encoding: chunked\r\n\r\n80000\r\n");
    std::io::Write::write_all(&mut stream, (head + &" ".repeat(262_145)).as_bytes()).unwrap();
    Reply::read(&stream).is_problem(413, "256 KB");
}

#[test]
fn calls_to_a_frozen_store_hold_up_no_others() {
    let redis = Server::redis("");
    let served = Setup::new("[limiters.api]\nrules = \"99/hour\"")
        .on(&format!("{}?timeout=10m", redis.url()))
        .serve("");
    redis.freeze();
    let waiting = [(); 64].map(|()| connect(&served.http));
    waiting.iter().for_each(|it| write(it, "POST /v1/consume", &[JSON], r#"{"limiter": "api", "key": "a"}"#));
    assert_eq!(served.get("/healthz").status, 200);
    redis.resume();
    assert!(waiting.iter().all(|stream| Reply::read(stream).json()["degraded"] == false));
    assert_eq!(served.used("api", "a"), 64);
}

#[test]
fn calls_that_wait_for_a_lock_in_the_shared_file_hold_up_no_others() {
    let setup = Setup::new("[limiters.api]\nrules = \"99/hour\"");
    let store = setup.store.replace("30s", "10m");
    let served = setup.on(&store).serve("");
    // As docs/internals/formats.md says, a live process locks the byte at its token, and puts the token in a latch.
    let (token, path) = (1 << 40, served.setup.path("limits"));
    let file = File::options().write(true).open(&path).unwrap();
    let lock = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: token, l_len: 1, l_pid: 0 };
    fcntl(&file, FcntlArg::F_OFD_SETLK(&lock)).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    let latches = (1024..).step_by(64).take_while(|&at| bytes[at + 24..].starts_with(b"sg-shard"));
    assert!(latches.map(|at| file.write_all_at(&token.to_le_bytes(), at as u64).unwrap()).count() > 0);

    let waiting = [(); 16].map(|()| connect(&served.http));
    waiting.iter().for_each(|it| write(it, "POST /v1/consume", &[JSON], r#"{"limiter": "api", "key": "a"}"#));
    assert!((0..20).all(|_| served.get("/healthz").status == 200));
    waiting[0].set_nonblocking(true).unwrap();
    assert!(waiting[0].peek(&mut [0]).is_err(), "the call is still waiting");
    waiting[0].set_nonblocking(false).unwrap();
    drop(file);
    assert!(waiting.iter().all(|stream| Reply::read(stream).json()["degraded"] == false));
}

#[test]
fn the_go_and_java_examples_share_a_limit() {
    let served = Setup::new(&example("limits.toml")).on(STILL).serve("");
    let user = "a\"da\\";
    let run = |command: &[&str]| {
        let file = command[command.len() - 1];
        served.setup.write(file, example(file).replace("127.0.0.1:8080", &served.http));
        let mut program = Command::new(command[0]);
        program.args(&command[1..]).arg(user).current_dir(served.setup.path(""));
        let output = program.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    served.call("consume", json!({ "limiter": "login", "key": user, "cost": 3 }));
    let (go, java) = (["go", "run", "client.go"], ["java", "-XX:TieredStopAtLevel=1", "Client.java"]);
    assert_eq!([run(&go), run(&java)], ["allowed, 1 left\n", "allowed, 0 left\n"]);
    assert_eq!([run(&go), run(&java)], ["refused, try again in 900 s\n"; 2]);
}
