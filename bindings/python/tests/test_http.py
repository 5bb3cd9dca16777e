"""Response headers and client keys."""

from ipaddress import ip_address, ip_network

import pytest

from sluicegate import ConfigError, Limiter, client_key


def test_headers_come_in_each_style(store):
    limiter = Limiter("api", "1/minute", store)
    allowed, refused = limiter.consume("a"), limiter.consume("a")
    ietf = {"RateLimit-Policy": '"api";q=1;w=60', "RateLimit": '"api";r=0;t=60'}
    legacy = {
        "X-RateLimit-Limit": "1",
        "X-RateLimit-Remaining": "0",
        "X-RateLimit-Reset": "1800000060",
    }
    assert allowed.headers() == ietf
    assert allowed.headers("legacy") == legacy
    assert refused.headers(style="both") == ietf | legacy | {"Retry-After": "60"}
    with pytest.raises(ConfigError, match="modern"):
        allowed.headers("modern")


def test_no_proxy_is_trusted_by_default():
    assert client_key("10.0.0.1:4711", "203.0.113.7") == "10.0.0.1"
    assert client_key(b"2001:db8:0:1ff::1") == "2001:db8:0:100::/56"


@pytest.mark.parametrize(
    "proxies",
    [
        "10.0.0.0/8, 192.0.2.1",
        ["10.0.0.0/8", "192.0.2.1"],
        {ip_network("10.0.0.0/8"), ip_address("192.0.2.1")},
    ],
)
def test_trusted_proxies_are_text_or_a_collection(proxies):
    assert client_key("10.0.0.1", "198.51.100.9, 203.0.113.7, 192.0.2.1", proxies) == "203.0.113.7"


def test_trusted_proxies_may_be_a_number():
    assert client_key("10.0.0.1", "198.51.100.9, 203.0.113.7, 192.0.2.1", 2) == "203.0.113.7"


@pytest.mark.parametrize("header", [b"203.0.113.7, \xff", "203.0.113.7, \udcff"])
def test_a_header_that_is_not_text_is_an_unreadable_hop(header):
    assert client_key("10.0.0.1", header, "10.0.0.0/8") == "10.0.0.1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((None,), "not None"),
        (("nobody",), "nobody"),
        (("10.0.0.1", None, ["everyone"]), "everyone"),
        (("10.0.0.1", None, ip_network("2001:db8::/32")), "a list"),
    ],
)
def test_a_bad_address_is_refused(arguments, cause):
    with pytest.raises(ConfigError, match=cause):
        client_key(*arguments)
