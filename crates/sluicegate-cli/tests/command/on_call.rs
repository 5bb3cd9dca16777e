//! Finding out who is limited, and why.

use std::time::Duration;

use sluicegate::{InFlightLimiter, host};
use sluicegate_servers::Server;

use crate::process::{Place, on_each_store};

/// A table's rows, with single spaces.
fn rows(page: &str) -> Vec<String> {
    page.lines().skip(2).map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn top_puts_the_keys_in_trouble_first_each_with_its_own_limit() {
    on_each_store(|place| {
        place.run("consume api globex 1000/30d --cost 31").ending(0);
        place.run("consume api initech 20/30d --cost 15").ending(0);
        place.run("consume api acme 20/30d --cost 20").ending(0);
        (0..3).for_each(|_| drop(place.run("consume api acme 20/30d").ending(1)));
        place.run("override api initech 30/30d").ending(0);
        place.run("override api umbrella 0/minute").ending(0);
        place.run("override api hooli 5/minute").ending(0);
        let slots = InFlightLimiter::new("downloads", 1, place.limiter("api", "1/s").store()).unwrap();
        let _lease = slots.acquire("/big.iso", Duration::ZERO).unwrap();
        place.run("run downloads /big.iso unlimited --in-flight 1 -- true").ending(1);

        let expected = [
            "20 20 30 days 3 30d api acme",
            "1 1 in flight 1 full downloads /big.iso",
            "0 0 never api umbrella override",
            "15 30 30 days api initech override",
            "31 1000 30 days api globex",
        ];
        assert_eq!(rows(&place.run("top").ending(0)), expected);
        let mut limited =
            Vec::from_iter(place.run("keys api --limited").ending(0).lines().map(str::to_owned));
        limited.sort();
        assert_eq!(limited, ["acme", "umbrella"]);
        let page = place.run("inspect api acme").ending(0);
        assert!(page.contains("\nout of room for another 30d\nrefused 3 times on this machine\n"), "{page}");
        let acme = place.run("inspect api acme --json").json(0);
        assert!(
            acme["limited"] == true && acme["sections"][0]["limit"] == 20 && acme["refusals"] == 3,
            "{acme}"
        );
    });
}

#[test]
fn a_client_is_found_behind_a_route_a_hash_and_its_network() {
    on_each_store(|place| {
        let api = place.limiter("api", "9/hour");
        for key in ["/export|42", "142", "2001:db8::/56"] {
            assert!(api.consume(key, 1).unwrap().allowed());
        }
        assert!(host::with_alias(api, b"uploads|42").consume("f00d", 2).unwrap().allowed());
        let page = place.run("top --client 42").ending(0);
        assert_eq!(rows(&page), ["2 9 hour api f00d uploads|42", "1 9 hour api /export|42"]);
        assert_eq!(place.run_with(["keys", "api", "--client", " 2001:DB8::7"]).ending(0), "2001:db8::/56\n");
        for command in ["inspect", "reset"] {
            assert!(place.run(&format!("{command} api 2001:db8::7")).err.contains("the key 2001:db8::/56"));
        }
        assert!(place.run("inspect api f00d").ending(0).contains("it stands for \"uploads|42\""));
    });
}

#[test]
fn in_an_outage_the_commands_show_what_the_machine_is_counting_and_doctor_remembers_it() {
    let mut redis = Server::redis("");
    let place =
        Place::at(&format!("{}?timeout=30s&on_error=local&prefix={}:", redis.url(), fastrand::u64(..)));
    place.run("consume api acme 3/30d").ending(0);
    assert!(place.run("doctor").ending(0).contains("this machine has seen none"));
    redis.kill();
    place.run("consume api acme 3/30d --cost 2").ending(0);
    place.run("consume api acme 3/30d").ending(1);
    for (line, words) in [
        ("top", "acme  local copy"),
        ("keys --limited", "acme"),
        ("stats", "api "),
        ("inspect api acme", "out of room"),
    ] {
        let ran = place.run(line);
        assert!(
            ran.out.contains(words) && ran.err.contains("only what this machine's local copy has"),
            "{ran:?}"
        );
        ran.ending(2);
    }

    redis.start();
    assert_eq!(rows(&place.run("top").ending(0)), ["3 3 30 days 1 30d api acme local copy"]);
    let page = place.run("doctor").ending(0);
    assert!(
        page.contains("past     outages       2 calls failed in ") && page.contains("Connection refused"),
        "{page}"
    );
}
