//! Envoy's protocol, called directly.

use serde_json::json;
use sluicegate_serve::proto::{
    OK, OVER_LIMIT, RateLimit, RateLimitDescriptor, RateLimitRequest, RateLimitResponse,
};
use sluicegate_servers::{Port, Server};

use crate::clients::{SHOULD_RATE_LIMIT, descriptor, request};
use crate::served::{STILL, Served, Setup};

const INVALID_ARGUMENT: u32 = 3;
const UNAVAILABLE: u32 = 14;

const YAML: &str = "
domain: edge
descriptors:
  - key: user
    rate_limit: &ten {unit: Hour, requests_per_unit: 10, name: usual}
  - key: user
    value: vip
    rate_limit: {<<: *ten, requests_per_unit: 1_000}
  - key: user
    value: staff
    rate_limit: {unlimited: true}
  - key: user
    value: free
  - key: user
    value: 404
    rate_limit: {unit: second}
  - key: file
    value: a*/*.pdf
    rate_limit: {unit: hour, requests_per_unit: 20}
  - key: file
    value: a*
    share_threshold: true
    rate_limit: {unit: hour, requests_per_unit: 30}
  - key: plan
    descriptors:
      - key: user
        rate_limit: {unit: hour, requests_per_unit: 40}
  - key: plan
    value: gold
    descriptors:
      - key: team
        rate_limit: {unit: hour, requests_per_unit: 50, replaces: [name: usual]}
  - key: trial
    shadow_mode: yes
    rate_limit: {unit: hour, requests_per_unit: 1}
";

fn serve_yaml() -> Served {
    Setup::of_file("edge.yaml", YAML).on(STILL).serve("--allow overrides")
}

fn costing(entries: &str, cost: u64) -> RateLimitDescriptor {
    RateLimitDescriptor { hits_addend: Some(cost), ..descriptor(entries) }
}

fn codes_and_remaining(response: &RateLimitResponse) -> Vec<(i32, u32)> {
    response.statuses.iter().map(|status| (status.code, status.limit_remaining)).collect()
}

fn call(served: &Served, request: &RateLimitRequest) -> Result<i32, u32> {
    served.grpc(SHOULD_RATE_LIMIT, request, "").map(|response: RateLimitResponse| response.overall_code)
}

#[test]
fn yaml_descriptors_match_as_in_envoyproxy_ratelimit() {
    let served = serve_yaml();
    for (entries, code, limit, remaining) in [
        ("user=ada", OK, Some(10), 9),
        ("user=ada", OK, Some(10), 8),
        ("user=bob", OK, Some(10), 9),
        ("user=vip", OK, Some(1000), 999),
        ("user=staff", OK, None, u32::MAX),
        ("user=free", OK, None, 0),
        ("user=404", OVER_LIMIT, Some(0), 0),
        ("file=ab/c.pdf", OK, Some(20), 19),
        ("file=a/.pdf", OK, Some(20), 19),
        ("file=a.pdf", OK, Some(30), 29),
        ("file=a", OK, Some(30), 28),
        ("file=b", OK, None, 0),
        ("plan=x,user=ada", OK, Some(40), 39),
        ("plan=x", OK, None, 0),
        ("user=ada,plan=x", OK, None, 0),
        ("plan=gold,user=ada", OK, None, 0),
        ("trial=a", OK, Some(1), 0),
        ("trial=a", OK, Some(1), 0),
    ] {
        let response = served.ask([descriptor(entries)]);
        let (status, overall) = (&response.statuses[0], response.overall_code);
        let own_limit = status.current_limit.as_ref().map(|limit| limit.requests_per_unit);
        assert_eq!(
            (overall, status.code, own_limit, status.limit_remaining),
            (code, code, limit, remaining),
            "{entries}"
        );
    }
    let replaced = served.ask([descriptor("user=eve"), descriptor("plan=gold,team=red")]);
    assert_eq!(
        (codes_and_remaining(&replaced), served.used("edge,user", "eve")),
        (vec![(OK, 0), (OK, 49)], 0)
    );

    assert_eq!(
        call(&served, &RateLimitRequest { domain: "x\ny".into(), ..request([descriptor("user=404")]) }),
        Ok(OK)
    );
    assert!(served.log().lines().count() == 1 && served.log().contains("no file has the domain"));
}

#[test]
fn yaml_windows_begin_at_multiples_of_their_unit_in_unix_time() {
    let day = 86_400;
    let units =
        [("second", 1, 1), ("minute", 2, 60), ("hour", 3, 3600), ("day", 4, day), ("week", 7, 7 * day)];
    let units = [&units[..], &[("month", 5, 30 * day), ("year", 6, 365 * day)]].concat();
    let line = |&(unit, ..): &(&str, _, _)| {
        format!("- {{key: {unit}, rate_limit: {{unit: {unit}, requests_per_unit: 1}}}}\n")
    };
    let yaml = format!("domain: edge\ndescriptors:\n{}", units.iter().map(line).collect::<String>());
    let served = Setup::of_file("edge.yml", yaml).on(STILL).serve("");
    let now =
        served.call("peek", json!({ "limiter": "edge,day", "key": "a" }))["at"].as_u64().unwrap() / 1_000_000;
    for (unit, number, seconds) in units {
        let status = served.ask([descriptor(&format!("{unit}=a"))]).statuses.remove(0);
        let (own_unit, reset) =
            (status.current_limit.unwrap().unit, status.duration_until_reset.unwrap().seconds);
        assert_eq!((own_unit, reset), (number, seconds - now % seconds), "{unit}");
    }
}

#[test]
fn a_call_is_all_or_nothing_and_each_descriptor_has_its_own_status() {
    let redis = Server::redis("");
    let yaml = YAML.replace("unit: Hour", "unit: year").replace("unit: hour", "unit: year");
    for store in [STILL.into(), format!("{}?timeout=30s", redis.url())] {
        let served = Setup::of_file("edge.yaml", &yaml).on(&store).serve("");
        let refund = RateLimitDescriptor { is_negative_hits: true, ..costing("file=a", 2) };
        let first = served.ask([
            costing("user=ada", 4),
            costing("file=a", 5),
            descriptor("other=a"),
            costing("user=ada", 2),
        ]);
        assert_eq!(codes_and_remaining(&first), [(OK, 4), (OK, 25), (OK, 0), (OK, 4)]);

        let refused = served.ask([costing("user=ada", 5), costing("user=vip", 7), refund.clone()]);
        assert_eq!(refused.overall_code, OVER_LIMIT);
        assert_eq!(codes_and_remaining(&refused), [(OVER_LIMIT, 4), (OK, 1000), (OK, 0)]);
        assert_eq!([served.used("edge,user=vip", "all"), served.used("edge,file=a*", "all")], [0, 5]);

        assert_eq!(
            call(&served, &RateLimitRequest { hits_addend: 4, ..request([descriptor("user=ada"), refund]) }),
            Ok(OK)
        );
        assert_eq!([served.used("edge,user", "ada"), served.used("edge,file=a*", "all")], [10, 3]);
    }
}

#[test]
fn a_cost_of_zero_checks_and_counts_nothing() {
    let served = serve_yaml();
    served.ask([costing("user=ada", 9)]);
    assert_eq!(codes_and_remaining(&served.ask([costing("user=ada", 0)])), [(OK, 1)]);
    served.ask([descriptor("user=ada")]);
    assert_eq!(served.ask([costing("user=ada", 0), descriptor("user=bob")]).overall_code, OVER_LIMIT);
    assert_eq!([served.used("edge,user", "ada"), served.used("edge,user", "bob")], [10, 0]);
}

#[test]
fn a_descriptor_can_bring_its_own_limits() {
    let served = serve_yaml();
    let own = |requests_per_unit, unit| RateLimitDescriptor {
        limit: Some(RateLimit { requests_per_unit, unit, name: String::new() }),
        ..descriptor("anything=a")
    };
    assert_eq!(codes_and_remaining(&served.ask([own(5, 2), own(50, 3)])), [(OK, 4), (OK, 49)]);
    assert_eq!(codes_and_remaining(&served.ask([own(9, 2), own(4, 2)])), [(OK, 1), (OK, 1)]);
    assert_eq!(call(&served, &request([own(1, 0)])), Err(INVALID_ARGUMENT));
}

#[test]
fn values_never_run_together_and_need_not_be_utf_8() {
    let served = serve_yaml();
    for (plan, user) in
        [(&b"a,b"[..], &b"c"[..]), (b"a", b"b,c"), (b"a%2Cb", b"c"), (b"\xff", b""), (b"", b"\xff")]
    {
        let mut descriptor = descriptor("plan=,user=");
        (descriptor.entries[0].value, descriptor.entries[1].value) = (plan.into(), user.into());
        assert_eq!(served.ask([descriptor]).statuses[0].limit_remaining, 39, "{plan:?} {user:?}");
    }
}

#[test]
fn a_toml_descriptor_falls_back_to_a_wider_one_and_follows_overrides() {
    let descriptor_of =
        |entries| format!("[[descriptors]]\ndomain = \"edge\"\nentries = {entries}\nlimiter = \"api\"\n");
    let entries = ["[\"plan=gold\", \"team\"]", "[\"plan=*\", \"user\"]"].map(descriptor_of).concat();
    let served = Setup::new(&format!("[limiters.api]\nrules = \"3/hour\"\n{entries}"))
        .on(STILL)
        .serve("--allow overrides");
    assert_eq!(codes_and_remaining(&served.ask([descriptor("plan=gold,user=ada")])), [(OK, 2)]);
    assert_eq!(served.used("api", "gold,ada"), 1);
    served.call("set_override", json!({ "limiter": "api", "key": "red", "limit": "5000000000/day" }));
    assert_eq!(codes_and_remaining(&served.ask([descriptor("plan=gold,team=red")])), [(OK, u32::MAX)]);
}

#[test]
fn what_a_client_can_make_too_large_is_refused_and_a_bad_call_is_an_error() {
    let served = serve_yaml();
    for length in [70_000, 1_100_000] {
        assert_eq!(
            call(&served, &request([descriptor(&format!("user={}", "a".repeat(length)))])),
            Ok(OVER_LIMIT)
        );
    }
    assert_eq!(
        call(&served, &request([costing("user=ada", u64::MAX), costing("user=ada", u64::MAX)])),
        Ok(OVER_LIMIT)
    );

    let users = |count| (0..count).map(|user| descriptor(&format!("user={user}"))).collect::<Vec<_>>();
    assert_eq!(call(&served, &request(users(16))), Ok(OK));
    assert_eq!(call(&served, &request(vec![descriptor("a=b"); 64])), Ok(OK));
    let too_deep = vec![descriptor(&["a=b"; 17].join(","))];
    for descriptors in [users(0), users(17), vec![descriptor("a=b"); 65], too_deep] {
        assert_eq!(call(&served, &request(descriptors)), Err(INVALID_ARGUMENT));
    }
    assert_eq!(served.metric("sluicegate_serve_errors_total"), 4.0);
}

#[test]
fn a_failed_store_follows_on_error() {
    let port = Port::reserve();
    let yaml = "domain: edge\ndescriptors: [{key: a, rate_limit: {unit: year, requests_per_unit: 1}}]";
    for (policy, answers) in [
        ("local", [Ok(OK), Ok(OVER_LIMIT)]),
        ("allow", [Ok(OK); 2]),
        ("deny", [Ok(OVER_LIMIT); 2]),
        ("raise", [Err(UNAVAILABLE); 2]),
    ] {
        let store = format!("redis://127.0.0.1:{}?on_error={policy}&clock=manual", port.number());
        let served = Setup::of_file("edge.yaml", yaml).on(&store).serve("");
        assert_eq!([(); 2].map(|()| call(&served, &request([descriptor("a=b")]))), answers, "{policy}");
        assert_eq!(served.get("/readyz").status, 200);
    }
}

#[test]
fn an_ipv6_client_counts_under_its_network() {
    let yaml =
        "domain: edge\ndescriptors:\n- key: remote_address\n  rate_limit: {unit: hour, requests_per_unit: 1}";
    let served = Setup::of_file("edge.yaml", yaml).on(STILL).serve("");
    let code = |address| call(&served, &request(vec![descriptor(&format!("remote_address={address}"))]));
    assert_eq!(["2001:db8::1", "2001:db8::2", "2001:db9::1"].map(code), [Ok(OK), Ok(OVER_LIMIT), Ok(OK)]);
}
