"""Signals, and the exceptions that their handlers raise."""

import asyncio
import logging
import signal
import threading

import pytest

from sluicegate import InFlightLimiter, Limiter, client_key, consume_all

OUTAGE_CALLS = {
    "consume": lambda url: Limiter("api", "5/s", url).consume("a"),
    "wait": lambda url: Limiter("api", "5/s", url).wait("a"),
    "acquire": lambda url: InFlightLimiter("slots", 1, store=url).acquire("a"),
}

CONVERSIONS = {
    "key": lambda limiter, value: limiter.consume(value),
    "cost": lambda limiter, value: limiter.consume("a", value),
    "duration": lambda limiter, value: limiter.block("a", value),
    "items": lambda limiter, value: consume_all(value),
    "proxies": lambda limiter, value: client_key("::1", None, value),
}


def interrupt(*_arguments):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("name", "error"), [("consume", SystemExit), ("wait", TimeoutError), ("acquire", SystemExit)]
)
def test_a_handlers_exception_is_raised_by_the_call_that_begins_an_outage(
    frail, caplog, name, error
):
    def handle(*_arguments):
        raise error

    def signal_and_fail():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        frail.tell("kill")

    previous = signal.signal(signal.SIGUSR1, handle)
    frail.tell("freeze")
    timer = threading.Timer(0.2, signal_and_fail)
    try:
        with pytest.raises(error):
            (timer.start(), OUTAGE_CALLS[name](frail.url()), timer.join())
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, previous)
    assert "is failing" in caplog.text


def test_ctrl_c_in_a_log_handler_is_raised_and_leaves_no_slot_taken(frail, monkeypatch):
    slots = InFlightLimiter("slots", 1, store=frail.url())
    frail.tell("kill")
    monkeypatch.setattr(logging.getLogger("sluicegate"), "filters", [interrupt])
    with pytest.raises(KeyboardInterrupt) as caught:
        slots.acquire("a")
    assert slots.acquire("a"), caught.traceback


def test_ctrl_c_in_a_log_handler_stops_the_loop_and_loses_no_answer(frail, monkeypatch):
    limiter = Limiter("api", "5/hour", frail.url())
    frail.tell("kill")
    monkeypatch.setattr(logging.getLogger("sluicegate"), "filters", [interrupt])
    loop = asyncio.new_event_loop()
    calls = asyncio.gather(*(loop.create_task(limiter.consume_async("a")) for _ in range(3)))
    with pytest.raises(KeyboardInterrupt):
        loop.run_until_complete(calls)
    assert all(loop.run_until_complete(asyncio.wait_for(calls, 30)))
    loop.close()


@pytest.mark.parametrize("argument", CONVERSIONS)
def test_ctrl_c_while_an_argument_is_read_is_not_taken_for_a_bad_argument(argument):
    methods = dict.fromkeys(["__index__", "__float__", "__iter__", "__len__"], interrupt)
    with pytest.raises(KeyboardInterrupt):
        CONVERSIONS[argument](Limiter("api", "5/s"), type("Slow", (), methods)())


def test_a_truncated_file_kills_no_process_that_enabled_faulthandler_first(
    run_python, default_file
):
    source = """
        import faulthandler, os, sys
        from sluicegate import Limiter

        faulthandler.enable()
        limiter = Limiter("api", "5/s")
        limiter.consume("a")
        os.truncate(sys.argv[1], 0)
        print(limiter.consume("a").allowed)
    """
    assert run_python(source, default_file).stdout == "True\n"


def test_a_one_shot_handler_of_bus_errors_gets_only_the_first(run_python):
    source = """
        import ctypes, os, resource, signal
        from sluicegate import Limiter

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: print("handled", flush=True))
        libc = ctypes.CDLL(None)
        libc.sysv_signal(signal.SIGBUS, handler)
        Limiter("api", "5/s")
        for _ in range(2):
            libc.kill(os.getpid(), signal.SIGBUS)
    """
    assert run_python(source, status=-signal.SIGBUS).stdout == "handled\n"
