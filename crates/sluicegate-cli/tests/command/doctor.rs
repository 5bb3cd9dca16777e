//! `doctor`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use sluicegate_servers::{Port, SecureRedis, Server};

use crate::process::{Place, on_each_store};

/// The checks of the store as it is now that didn't say `ok`, each with its status, detail and fix.
#[track_caller]
fn troubles(place: &Place) -> Vec<String> {
    let ran = place.run("doctor --json");
    let status = ran.status.unwrap();
    let report = ran.json(status);
    assert_eq!(status, i32::from(report["healthy"] != true), "{report}");
    let text = |check: &serde_json::Value| {
        ["status", "check", "detail", "fix"].map(|it| check[it].as_str().unwrap()).join(": ")
    };
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] != "ok" && check["check"] != "outages")
        .map(text)
        .collect()
}

#[track_caller]
fn assert_one_problem(place: &Place, check: &str, words: &str) {
    let troubles = troubles(place);
    let is_it =
        |trouble: &String| trouble.starts_with(&format!("problem: {check}: ")) && trouble.contains(words);
    assert!(troubles.len() == 1 && is_it(&troubles[0]), "{troubles:?}");
}

fn on(server: &Server) -> Place {
    Place::at(&format!("{}?timeout=30s", server.url()))
}

#[test]
fn a_sound_store_passes_and_is_left_as_it_was() {
    on_each_store(|place| {
        place.run("consume api a 1/hour").ending(0);
        let page = place.run("doctor").ending(0);
        assert!(
            ["reachability", "latency", "permissions", "fullness"]
                .iter()
                .all(|it| page.contains(&format!("ok       {it}"))),
            "{page}"
        );
        assert_eq!(place.run("keys").ending(0), "api\ta\n");
    });
    assert_eq!(troubles(&on(&Server::memcached(&[]))), [""; 0]);
}

#[test]
fn a_file_may_be_missing_open_to_all_or_full() {
    let place = Place::shared("64KB");
    assert_one_problem(&place, "reachability", "there is no store at");
    assert!(
        place.run("doctor").ending(1).contains("fix: run this as the application's user")
            && !place.has_file("limits")
    );

    let fill = |rules| {
        (0..2000).for_each(|key| drop(place.limiter("api", rules).consume(format!("{rules}{key}"), 1)))
    };
    fill("1/500ms");
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(troubles(&place), [""; 0], "expired records are no problem");
    let set_mode = |mode| {
        std::fs::set_permissions(place.folder.path().join("limits"), PermissionsExt::from_mode(mode)).unwrap()
    };
    set_mode(0o666);
    assert_one_problem(&place, "permissions", "chmod o-rw");
    set_mode(0o660);
    fill("1/hour");
    assert_one_problem(&place, "fullness", "raise size=");
}

#[test]
fn a_server_may_be_down_evicting_or_full() {
    let nobody = Port::reserve();
    assert_one_problem(
        &Place::at(&format!("redis://127.0.0.1:{}", nobody.number())),
        "reachability",
        "Connection refused",
    );
    assert_one_problem(&on(&Server::evicting_memcached(&[])), "eviction", "restart it with -M");

    let redis = Server::redis("maxmemory 1gb\nmaxmemory-policy volatile-lru");
    assert_one_problem(&on(&redis), "eviction", "CONFIG SET maxmemory-policy noeviction");
    redis.query::<()>("CONFIG SET maxmemory-policy noeviction");
    redis.query::<()>("SETRANGE ballast 40000000 x");
    redis.query::<()>("CONFIG SET maxmemory 52000000");
    assert_one_problem(&on(&redis), "fullness", "raise maxmemory");
}

#[test]
fn a_user_may_lack_a_password_or_a_command() {
    let redis = Server::redis("user some on >secret ~* +@all -zrem -zadd\nrequirepass right");
    assert_one_problem(&on(&redis), "permissions", "it needs a password");
    assert_one_problem(
        &Place::at(&format!("redis://some:secret@{}?timeout=30s", redis.address())),
        "permissions",
        "+zadd",
    );

    let secure = SecureRedis::start(false);
    let troubles = troubles(&Place::at(&format!("{}&timeout=30s", secure.url())));
    assert!(
        troubles.len() == 2 && troubles.iter().all(|it| it.starts_with("unknown") && it.contains("+info")),
        "{troubles:?}"
    );
}

#[test]
fn twemproxy_passes_until_a_shard_dies() {
    let mut shards = [(); 3].map(|()| Server::redis(""));
    let proxy = Server::twemproxy(&shards);
    let place = on(&proxy);
    let page = place.run("doctor").ending(0);
    assert!(
        page.contains("a trial key was counted") && page.contains("each server behind the proxy"),
        "{page}"
    );
    assert!(!page.contains("+info"), "{page}");
    place.run("stats").fails_with("can't list its keys");
    shards[1].kill();
    let page = place.run("doctor").ending(1);
    assert!(page.contains("a shard behind it is failing") && page.contains("out of the pool"), "{page}");
}

/// Stands in front of a server for one connection, and hands each reply to `change`.
fn relay(server: &Server, change: fn(String) -> String) -> String {
    let (listener, mut back) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), TcpStream::connect(server.address()).unwrap());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut front = listener.accept().unwrap().0;
        let (mut from, mut to) = (front.try_clone().unwrap(), back.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let mut buffer = vec![0; 1 << 16];
        while let Ok(len @ 1..) = back.read(&mut buffer) {
            let reply = str::from_utf8(&buffer[..len])
                .map_or(buffer[..len].to_vec(), |text| change(text.into()).into());
            front.write_all(&reply).unwrap();
        }
    });
    address.to_string()
}

#[test]
fn a_server_may_be_slow_or_have_another_time() {
    let memcached = Server::memcached(&[]);
    let ahead = relay(&memcached, |reply| reply.replace("STAT time ", "STAT time 1"));
    assert_one_problem(
        &Place::at(&format!("memcached://{ahead}?timeout=30s")),
        "clock",
        "ahead of this machine",
    );

    let slow = relay(&memcached, |reply| {
        std::thread::sleep(Duration::from_millis(if reply.starts_with("VERSION") { 450 } else { 0 }));
        reply
    });
    assert_one_problem(&Place::at(&format!("memcached://{slow}?timeout=2s")), "latency", "set timeout=");
}
