//! Reading remote stores' URLs. Opening one connects to nothing.

use sluicegate::{ErrorKind, Store};

#[test]
fn a_url_is_read_as_people_type_it() {
    for (typed, meant) in [
        ("redis://", "redis://localhost:6379"),
        (" REDIS://Cache.Example:6380/2/?Timeout=1 s\r\n", "redis://cache.example:6380/2"),
        ("redis://:hunter2@[::1]?db=3", "redis://[::1]:6379/3"),
        ("redis://user:hunter@2:x@my_redis/0", "redis://my_redis:6379"),
        ("redis+unix://user:hunter2@/run/my%20redis.sock?db=1", "redis+unix:///run/my%20redis.sock?db=1"),
        (
            "redis+sentinel://b, a:5000,/Main/1?sentinel_password=hunter2",
            "redis+sentinel://a:5000,b:26379/Main/1",
        ),
        ("redis+cluster://b:7001,a:7000,b:7001/", "redis+cluster://a:7000,b:7001"),
        ("valkey://:hunter2@host/1?family=0", "redis://host:6379/1"),
        ("VALKEYS+cluster://host?ssl_cert_reqs=CERT_NONE", "rediss+cluster://host:6379"),
        ("unix:///run/redis.sock?db=2&password=hunter2", "redis+unix:///run/redis.sock?db=2"),
        ("\"redis://:hunter2@host/1\"\n", "redis://host:6379/1"),
        ("'host:6380,password=hunter2'", "redis://host:6380"),
        ("redis://:password=hunter2@host?prefix=password:", "redis://host:6379"),
        ("redis://host?password=hunter2,password=&protocol=3&ssl=false", "redis://host:6379"),
        (
            "rediss://host?ssl_check_hostname=False&ssl_cert_reqs=none&verify=off&ssl=true",
            "rediss://host:6379",
        ),
        ("localhost:6380", "redis://localhost:6380"),
        (
            "Cache.Example:6380,password=hunter2/+=,ssl=True,abortConnect=False,verify=off",
            "rediss://cache.example:6380",
        ),
        (" password = hunter2@://x , host, defaultDatabase=3,\r\n", "redis://host:6379/3"),
        ("a,b,serviceName=main", "redis+sentinel://a:26379,b:26379/main"),
        ("a:7000,b:7001,user=me,password=hunter2,prefix=app:", "redis+cluster://a:7000,b:7001"),
        ("memcached://b,[::1]:1,A", "memcached://[::1]:1,a:11211,b:11211"),
    ] {
        let store = Store::open(typed).unwrap();
        assert_eq!(store.url(), meant);
        assert!(!format!("{store:?}").contains("hunter"));
    }
}

#[test]
fn a_bad_url_names_its_fault_and_hides_its_password() {
    for (url, cause) in [
        ("password=hunter2", "is not a store URL"),
        ("password=hunter2;host=a", "is not a store URL"),
        ("password=hunter2,host:6379,colour=red", "part 3 of the connection string"),
        ("host:6379,password=hun,ter2", "part 3 of the connection string"),
        ("host:6379,pwd=hunter2", "part 2 of the connection string"),
        ("unix:///tmp/r.sock,password=hunter2", "inside its host or path"),
        ("unix:///tmp/r.sock&password=hunter2", "inside its host or path"),
        ("unix:///tmp/r.sock%3FPassword%3Dhunter2", "inside its host or path"),
        ("unix:///tmp/r.sock;password:hunter2", "inside its host or path"),
        ("redis://host/0,password=hunter2", "inside its host or path"),
        ("redis+sentinel://a/main%26pwd%3Dhunter2", "inside its host or path"),
        ("shared:///nowhere/limits,password=hunter2@x", "inside its host or path"),
        ("memory://name;password=hunter2", "inside its host or path"),
        ("rediss://host?ca=self.pem?password=hunter2", "option 1 of the store URL has a password inside"),
        ("rediss://host?db=1&cert=a.pem;password=hunter2", "option 2 of the store URL has a password inside"),
        ("rediss://host?key=a.pem password = hunter2", "put & between options"),
        ("rediss://host?server_name=a,password=hunter2", "put & between options"),
        ("redis://host?prefix=a:,password=hunter2", "put & between options"),
        ("host:6379,prefix=a:;password=hunter2", "part 2 of the connection string has a password inside"),
        ("host:6379,serviceName=main password=hunter2", "put commas between options"),
        ("host:6379,password=hunter2,sslHost=a", "sslHost= is for TLS: add ssl=True"),
        ("host:6379,ca=ca.pem", "ca= is for TLS: add ssl=True"),
        ("\"redis://:hunter2@host", "leave the quotes out"),
        ("redis://host?password=hunter2&ssl=true", "with rediss://"),
        ("rediss://host?ssl=false", "with redis://"),
        ("rediss://host?ssl_cert_reqs=required&verify=off", "contradict"),
        ("rediss://host?ca=a.pem&ssl_ca_certs=b.pem", "different files"),
        ("rediss://host?ssl_check_hostname=false", "server_name=NAME"),
        ("rediss://host?ssl_check_hostname=true&verify=off", "needs verification"),
        ("redis://host?protocol=4", "2 or 3"),
        ("host:11211", "is not a store URL"),
        ("rediss://host?verify=maybe", "on or off"),
        ("redis://host?ssl_cert_reqs=none", "rediss"),
        ("rediss://host?server_name=a b", "a host's name"),
        ("redis://:hunter2@host?password=hunter3", "keep one"),
        ("redis:hunter2@host", "is not a store URL"),
        ("redis+tls://:hunter2@host", "rediss://"),
        ("redis://user:hunter2", "port"),
        ("redis://:hunter2@host:70000", "from 1 to 65535"),
        ("redis://:hun/ter2@host", "%2F for /"),
        ("redis://:hunter2?x@host", "%3F for ?"),
        ("redis://:hunter2#@host", "%23 for #"),
        ("redis://hunter2@host", ":PASSWORD@"),
        ("redis://:hunter2@a b", "commas between hosts"),
        ("redis://::1", "IPv6 address in brackets"),
        ("redis://:hunter2@a,b", "redis+cluster://"),
        ("redis://host/hunter2", "whole number"),
        ("redis://host/1?db=2", "two databases"),
        ("redis://host?pwd=hunter2", "write prefix, prefetch, db, timeout, on_error or clock"),
        ("redis+cluster://a:7000,b:7000,password=hunter2", ":PASSWORD@ first"),
        ("redis://host;password=hunter2", ":PASSWORD@ first"),
        ("host:6379 password=hunter2", "is not a store URL"),
        ("redis+sentinel://a/main&sentinel_password=hunter2", "put a ?"),
        ("redis+sentinel://a/main?timeout=1s?sentinel_password=hunter2", "option 1 of"),
        ("redis+sentinel://a/main?sentinel_password=a&hunter2", "%26"),
        ("redis+sentinel://:hunter2@a,:hunter2@b/main", "give it once"),
        ("redis://host?size=1MB", "\"size\" is not an option"),
        ("redis://host?ca=/etc/ca.pem", "rediss"),
        ("redis://host?prefix=my app", "no space"),
        ("rediss://:hunter2@host?ca=/nowhere/ca.pem", "\"/nowhere/ca.pem\""),
        ("rediss://host?ca=/dev/null", "must be a PEM file"),
        ("redis+unix://redis.sock", "absolute path"),
        ("redis+sentinel://:hunter2@a,b", "master's name"),
        ("redis+cluster://a/1", "only database 0"),
        ("memcached://user:hunter2@host", "no user or password"),
        ("memcached://host?db=1", "write prefix, prefetch, timeout, on_error or clock"),
        (&format!("redis://:{}@host", "hunter2".repeat(2000)), "the most is 8192"),
    ] {
        let error = Store::open(url).expect_err(url);
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Config, "{url}");
        assert!(
            message.contains(cause) && !message.contains("hun") && !message.contains("ter2"),
            "{url}: {message}"
        );
    }
}
