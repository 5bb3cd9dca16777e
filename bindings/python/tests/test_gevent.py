"""Under gevent, a call that waits lets the other greenlets go on."""

import subprocess
import sys

import pytest

PRELUDES = {"patched": "from gevent import monkey; monkey.patch_all()", "unpatched": ""}


def start(prelude, program, url):
    code = f"{prelude}\nimport os, gevent, sluicegate as sg\nURL = {url!r}\n{program}"
    return subprocess.Popen([sys.executable, "-W", "ignore", "-c", code], stdout=subprocess.PIPE)


@pytest.mark.parametrize("prelude", PRELUDES.values(), ids=PRELUDES)
def test_calls_on_a_silent_server_hold_up_no_other_greenlet(prelude, frail):
    program = """
api, slots = sg.Limiter("api", "100/day", URL), sg.InFlightLimiter("db", 99, store=URL)
methods = api.consume, api.peek, api.charge, api.reserve, api.wait, api.usage
calls = [
    *(lambda method=method: method("a") for method in methods),
    lambda: sg.consume_all(iter([(api, "a")])),
    lambda: slots.acquire("a").release(),
    lambda: api.store.inspect("api", "a"),
    api.store.ping,
]
greenlets = [gevent.spawn(call) for call in 10 * calls]
gevent.sleep(0.2)
assert not any(greenlet.ready() for greenlet in greenlets)
print("asleep", flush=True)
gevent.joinall(greenlets, raise_error=True)
assert api.usage("a")[0].used == 50
"""
    frail.tell("freeze")
    with start(prelude, program, frail.url()) as child:
        assert child.stdout.readline() == b"asleep\n"
        frail.tell("resume")
    assert child.returncode == 0


@pytest.mark.parametrize("prelude", PRELUDES.values(), ids=PRELUDES)
def test_greenlets_wait_in_turn_and_can_be_killed(prelude, url):
    program = """
api, order = sg.Limiter("api", "1/60ms", URL), []
api.block("a", 3600)
greenlets = [gevent.spawn(lambda n=n: order.append(api.wait("a") and n)) for n in range(5)]
gevent.sleep(0.1)
greenlets[1].kill()
api.block("a", 0)
gevent.joinall(greenlets, raise_error=True)
assert order == [0, 2, 3, 4], order
if os.fork() == 0:
    os._exit(not gevent.spawn(api.wait, "a").get())
assert os.wait()[1] == 0
"""
    with start(prelude, program, url) as child:
        assert child.wait(60) == 0
