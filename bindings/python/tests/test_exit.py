"""An interpreter that exits while its threads or its requests are busy."""

import textwrap
from urllib.parse import urlsplit

import pytest

from sluicegate import InFlightLimiter

DAEMON = """
import asyncio, datetime, logging, os, sys, threading, time
from sluicegate import InFlightLimiter, Limiter, Store, Usage, client_key, consume_all

limiter = Limiter("api", "5/s")
logger = logging.getLogger("sluicegate")
is_busy = threading.Event()

def for_ever(*arguments, **keywords):
    is_busy.set()
    while True:
        time.sleep(0.001)

def having(method, *bases):
    return type("Odd", bases, {{method: for_ever}})()

def log():
    os.remove(sys.argv[1])
    Store()

def work():
{}

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

threading.Thread(target=work, daemon=True).start()
assert is_busy.wait(30)
# The thread keeps this module's globals alive.
sys.slow = Slow()
"""

CALLBACKS = {
    "a log filter": "logger.addFilter(for_ever); log()",
    "the unraisable hook": "sys.unraisablehook = for_ever; logger.addFilter(lambda: 0); log()",
    "a generator": "consume_all(for_ever() for _ in 'a')",
    "an iterable": "consume_all(having('__iter__'))",
    "a key": "limiter.consume(having('__index__'))",
    "a cost": "limiter.consume('a', having('__index__'))",
    "seconds": "limiter.block('a', having('__float__'))",
    "a timedelta": "limiter.block('a', having('total_seconds', datetime.timedelta))",
    "a list of proxies": "client_key('::1', None, having('__len__'))",
    "a proxy": "client_key('::1', None, [having('__str__')])",
    "a dataclass": "Usage.__init__ = for_ever; limiter.usage('a')",
    "an import": """
        del sys.modules["sluicegate._reports"]
        sys.meta_path.insert(0, having("find_spec"))
        limiter.rules
    """,
    "a future's callback": """
        async def main():
            asyncio.get_running_loop().call_soon = for_ever
            await Limiter("api", "5/s", sys.argv[2]).consume_async("a")

        asyncio.run(main())
    """,
    "the collection of a lease": """
        lease = InFlightLimiter("slots", 1).acquire("a")
        sys.setprofile(lambda frame, event, _: event == "call" and for_ever())
        del lease
        sys.setprofile(None)
        for_ever()
    """,
}


@pytest.mark.parametrize("place", CALLBACKS)
def test_a_daemon_thread_may_be_in_python_code_that_the_library_called(
    run_python, default_file, redis, place
):
    work = textwrap.indent(textwrap.dedent(CALLBACKS[place]), "    ")
    assert run_python(DAEMON.format(work), default_file, redis.url()).stderr == ""


SERVER = """
import asyncio, socket, sys, threading, time
from sluicegate import InFlightLimiter, asgi, wsgi

slots = InFlightLimiter("slots", 1, 3600, sys.argv[1], on_error="raise")
scope = {"type": "http", "headers": []}
has_slot = threading.Event()

def pause_the_server():
    with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as server:
        server.sendall(b"CLIENT PAUSE 300\\r\\n")
        assert server.recv(5) == b"+OK\\r\\n"

def key(request):
    return "a"
"""

REQUESTS = {
    "answered": """
        async def app(scope, receive, send):
            pause_the_server()

        asyncio.run(asgi.RateLimitMiddleware(app, slots, key=key)(scope, None, None))
    """,
    "cancelled before its admission": """
        async def main():
            await slots.acquire_async("b")
            pause_the_server()
            asyncio.create_task(asgi.RateLimitMiddleware(None, slots, key=key)(scope, None, None))
            await asyncio.sleep(0.05)

        asyncio.run(main())
    """,
    "with a body that is dropped": """
        body = wsgi.RateLimitMiddleware(lambda *_: [], slots, key=key)({}, None)
        pause_the_server()
        del body
    """,
    "in a daemon thread": """
        def app(environ, start_response):
            has_slot.set()
            time.sleep(3600)

        serve = wsgi.RateLimitMiddleware(app, slots, key=key)
        threading.Thread(target=serve, args=[{}, None], daemon=True).start()
        has_slot.wait()
    """,
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_an_exit_waits_for_the_slot_of_a_request(run_python, redis, kind):
    url = redis.url()
    source = SERVER + textwrap.dedent(REQUESTS[kind])
    assert run_python(source, url, urlsplit(url).port).stderr == ""
    # At once, since a release that was only sent is lost with its connection.
    assert InFlightLimiter("slots", 1, store=url).acquire("a")
