"""What arguments mean, and what is refused."""

import enum
import itertools
import math
from datetime import timedelta

import pytest

import sluicegate
from sluicegate import ConfigError, Limiter, Store, consume_all

TAKING_A_COST = ["consume", "peek", "reserve", "wait", "charge", "refund"]


class User(enum.IntEnum):
    ADA = 42


class Text(str):
    pass


@pytest.fixture
def limiter(store):
    """Checks afterwards that no count has changed."""
    limiter = Limiter("api", "10/hour", store)
    limiter.consume("a", 5)
    before = store.inspect("api", "a")
    yield limiter
    assert list(limiter.keys()) == ["a"]
    assert store.inspect("api", "a") == before


@pytest.mark.parametrize(
    ("key", "text"),
    [
        (42, "42"),
        (User.ADA, "42"),
        (-(2**63), "-9223372036854775808"),
        (2**64, "18446744073709551616"),
        (Text("ada"), "ada"),
        ("zoë".encode(), "zoë"),
        (bytearray(b"ada"), "ada"),
        (memoryview(b"a-d-a")[::2], "ada"),
        (b"a\0b", "a\0b"),
        (b"", ""),
    ],
)
def test_a_key_means_its_text(store, key, text):
    limiter = Limiter("api", "1/hour", store)
    assert limiter.consume(key)
    assert not limiter.consume(text)
    assert list(limiter.keys()) == [text]


def test_the_longest_keys_are_told_apart(store):
    limiter = Limiter("api", "1/hour", store)
    assert [limiter.consume("x" * 65535 + end).allowed for end in "aba"] == [True, True, False]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (None, "not None"),
        (True, "not bool"),
        (4.0, "not float"),
        (("a", 1), "not tuple"),
        ("a\ud800", "lone surrogate"),
        pytest.param("x" * 65537, "65537", id="oversized"),
    ],
)
def test_a_bad_key_is_refused(call, limiter, key, cause):
    for operation in [*TAKING_A_COST, "reset", "usage"]:
        with pytest.raises(ConfigError, match=cause):
            call(limiter, operation, key)
    with pytest.raises(ConfigError, match=cause):
        call(limiter, "block", key, 1)
    with pytest.raises(ConfigError, match=cause):
        limiter.store.inspect("api", key)


@pytest.mark.parametrize(
    ("cost", "cause"),
    [
        (-1, "-1"),
        (1.5, "1.5"),
        (math.nan, "NaN"),
        (math.inf, "inf"),
        (10**12 + 1, "1000000000001"),
        (2**64 + 1, "18446744073709551617"),
        pytest.param(10**5000, "far from 0", id="unprintable"),
        (None, "None"),
        (True, "bool"),
        ("1", "str"),
    ],
)
def test_a_bad_cost_is_refused(call, limiter, cost, cause):
    for operation in TAKING_A_COST:
        with pytest.raises(ConfigError, match=f"cost.*{cause}"):
            call(limiter, operation, "a", cost)
    for operation in ["consume_all", "wait_all"]:
        with pytest.raises(ConfigError, match=f"cost.*{cause}"):
            call(sluicegate, operation, [(limiter, "a"), (limiter, "b", cost)])


def test_a_whole_float_is_a_cost(store):
    assert Limiter("api", "10/hour", store).consume(key="a", cost=3.0).remaining == 7


@pytest.mark.parametrize(
    "duration",
    [-1, math.nan, -math.inf, 1e300, timedelta(days=367), timedelta(seconds=-1), "1s", True],
)
def test_a_bad_duration_is_refused(call, limiter, duration):
    with pytest.raises(ConfigError, match="a block"):
        call(limiter, "block", "a", duration)
    with pytest.raises(ConfigError, match="max_wait"):
        call(limiter, "reserve", "a", max_wait=duration)
    with pytest.raises(ConfigError, match="timeout"):
        call(limiter, "wait", "a", timeout=duration)


@pytest.mark.parametrize("duration", [None, math.inf, 10**400], ids=["none", "infinite", "huge"])
def test_a_block_must_end(limiter, duration):
    with pytest.raises(ConfigError, match="a block"):
        limiter.block("a", duration)


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [(90, 90), (1.0000006, 1.000001), (timedelta(days=365, microseconds=1), 31_536_000.000001)],
)
def test_a_duration_is_seconds_or_a_timedelta_to_the_microsecond(store, duration, seconds):
    limiter = Limiter("api", "1/s", store)
    limiter.block("a", duration)
    assert limiter.peek("a").retry_after == seconds


@pytest.mark.parametrize("time", [-1, 1.5, 2**63, "now"])
def test_a_bad_time_is_refused(limiter, time):
    with pytest.raises(ConfigError, match="at must be"):
        limiter.refund("a", 1, time)
    with pytest.raises(ConfigError, match="the time must be"):
        limiter.store.set_time(time)


def test_bad_items_are_refused(call, limiter):
    elsewhere = Limiter("api", "10/hour", "memory://")
    for items, cause in [
        (None, "the items must be"),
        ([], "16"),
        ([(limiter, key) for key in range(17)], "16"),
        ((limiter, "a"), "each item must be"),
        ([(limiter,)], "not 1 long"),
        ([("a", limiter)], "must be a Limiter"),
        ([(limiter, "a"), (limiter, b"a")], "same|twice"),
        ([(limiter, "a"), (elsewhere, "b")], "store"),
    ]:
        for operation in ["consume_all", "wait_all"]:
            with pytest.raises(ConfigError, match=cause):
                call(sluicegate, operation, items)


def test_an_exception_from_the_items_is_passed_on(limiter):
    with pytest.raises(ZeroDivisionError):
        consume_all((limiter, 1 // number) for number in itertools.count(-1))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": ""}, "name"),
        ({"name": None}, "name must be a str"),
        ({"rules": "10/fortnight"}, "fortnight"),
        ({"rules": ["1/s"]}, "rules must be a str"),
        ({"store": 6379}, "a URL or a Store"),
        ({"store": "tape://"}, "tape"),
        ({"store": "memory://?colour=red"}, "colour"),
        ({"shadow": "false"}, "True or False"),
        ({"on_error": "ignore"}, "ignore"),
    ],
)
def test_a_bad_setting_is_a_value_error_that_names_it(settings, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        Limiter(**{"name": "api", "rules": "1/s"} | settings)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("address", ["memory://ada:secret@name", b"memory://ada:secret@name"])
def test_no_message_shows_a_password(address):
    with pytest.raises(ConfigError) as caught:
        Store(address)
    assert "secret" not in str(caught.value)


def test_real_time_cannot_be_moved(url):
    with pytest.raises(ConfigError, match="clock=manual"):
        Store(url).advance(1)


def test_a_foreign_file_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "notes"
    path.write_text("important")
    with pytest.raises(ConfigError, match="not a Sluicegate file"):
        Store(f"shared://{path}")
    assert path.read_text() == "important"


def test_a_damaged_file_is_set_aside_and_keeps_its_counts(tmp_path, caplog):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    Limiter("api", "1/hour", f"shared://{whole}?size=64KB").consume("a")
    cut.write_bytes(whole.read_bytes()[:20_000])
    assert Limiter("api", "1/hour", f"shared://{cut}").consume("a").reason == "limited"
    assert (tmp_path / "cut.damaged").stat().st_size == 20_000
    assert "cut.damaged" in caplog.text


def test_huge_input_is_refused_before_it_is_copied(run_python, url):
    source = """
        import asyncio, itertools, mmap, resource, sys
        from sluicegate import ConfigError, Limiter, consume_all, wait_all

        api = Limiter("api", "5/hour", sys.argv[1])
        size = 100_000_000
        view = memoryview(mmap.mmap(-1, size))
        keys = ["k" * size, "é" * size, bytes(size), bytearray(size), view]
        calls = [
            lambda: consume_all((api, key) for key in itertools.count()),
            lambda: wait_all(itertools.repeat((api, "a"))),
            lambda: api.store.inspect(keys[0], "a"),
        ]
        for key in keys:
            calls += [
                lambda key=key: api.consume(key),
                lambda key=key: asyncio.run(api.consume_async(key)),
                lambda key=key: wait_all([(api, key)]),
            ]
        with open("/proc/self/statm") as pages:
            room = int(pages.read().split()[0]) * mmap.PAGESIZE + size // 2
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        for call in calls:
            try:
                call()
            except ConfigError as error:
                print(error)
    """
    errors = run_python(source, url).stdout.splitlines()
    assert len(errors) == 18
    assert all(error.endswith("1 to 16 items, not 17 or more") for error in errors[:2])
    assert "1 to 128" in errors[2]
    assert all("64 KiB" in error for error in errors[3:])
