"""A failing store, and what is logged about it."""

import logging

import pytest

from sluicegate import Limiter, Store, StoreError

NEWCOMER = "a key that there is no room for"


def fill(store):
    flood = Limiter("flood", "1/hour", store, on_error="deny")
    assert any(flood.consume(key).degraded for key in range(100_000))


@pytest.fixture
def small(tmp_path):
    return Store(f"shared://{tmp_path}/small?size=64KB&clock=manual")


@pytest.mark.parametrize(
    ("on_error", "reasons"),
    [
        (None, ["ok", "limited"]),
        ("local", ["ok", "limited"]),
        ("allow", ["ok", "ok"]),
        ("deny", ["store_error", "store_error"]),
    ],
)
def test_on_error_decides_for_a_full_store(call, small, on_error, reasons):
    fill(small)
    before = small.stats().degraded
    limiter = Limiter("api", "1/hour", small, on_error=on_error)
    decisions = [call(limiter, "consume", NEWCOMER) for _ in range(2)]
    assert [decision.reason for decision in decisions] == reasons
    assert all(decision.degraded for decision in decisions)
    assert small.stats().degraded == before + 2


@pytest.mark.parametrize("operation", ["consume", "wait"])
def test_on_error_may_raise(call, small, operation):
    fill(small)
    with pytest.raises(StoreError, match="full"):
        call(Limiter("api", "1/hour", small, on_error="raise"), operation, NEWCOMER)


def test_an_outage_is_logged_at_its_start_and_its_end(small, caplog, capfd):
    fill(small)
    fill(small)
    small.advance(7200)
    Limiter("api", "1/hour", small).consume("a")
    start, end = caplog.records
    assert {(line.name, line.levelno) for line in (start, end)} == {("sluicegate", logging.WARNING)}
    assert "is failing" in start.message
    assert "works again" in end.message
    assert capfd.readouterr().err == ""


def test_an_outage_that_lasts_is_logged_as_an_error(small, caplog):
    fill(small)
    small.advance(60)
    assert Limiter("api", "1/hour", small).consume(NEWCOMER).degraded
    assert [line.levelno for line in caplog.records] == [logging.WARNING, logging.ERROR]
    assert caplog.records[1].message.startswith(f"the store {small.url} is still failing")


def test_a_broken_log_handler_fails_no_call(small, monkeypatch):
    unraisable = []
    monkeypatch.setattr("sys.unraisablehook", lambda report: unraisable.append(report.exc_type))
    monkeypatch.setattr(logging.getLogger("sluicegate"), "filters", [lambda line: 1 / 0])
    fill(small)
    assert unraisable == [ZeroDivisionError]


def test_other_threads_may_open_stores_while_a_line_is_logged(run_python, default_file):
    source = """
        import logging, os, sys, threading
        from sluicegate import Store

        class Handler(logging.Handler):
            def emit(self, line):
                thread = threading.Thread(target=Store, args=["memory://"])
                thread.start()
                thread.join()
                print(line.getMessage())

        logging.getLogger("sluicegate").addHandler(Handler())
        store = Store()
        os.remove(sys.argv[1])
        Store()
    """
    assert "deleted or replaced" in run_python(source, default_file).stdout
