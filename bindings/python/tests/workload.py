"""Makes a mix of calls, and prints by how many bytes the process grew: workload.py URL CALLS"""

import asyncio
import contextlib
import gc
import itertools
import pickle
import re
import sys
from datetime import datetime, timedelta
from pathlib import Path

from sluicegate import (
    ConfigError,
    InFlightLimiter,
    Limiter,
    LimitExceeded,
    Store,
    client_key,
    consume_all,
)
from sluicegate.wsgi import RateLimitMiddleware

URL, CALLS = sys.argv[1], int(sys.argv[2])

store = Store(URL)
roomy = Limiter("roomy", "1000000000/day token_bucket", store, on_error="raise")
tight = Limiter("tight", "1/day", store, on_error="raise")
slots = InFlightLimiter("slots", 100, store=store, on_error="raise")
app = RateLimitMiddleware(lambda *_: [b""], [roomy, slots], count="failed")
decorated = tight.limit()(lambda: None)
billing_dates = (datetime(2030, 1, 1) + timedelta(minutes=n) for n in itertools.count())


def refused(key):
    with contextlib.suppress(LimitExceeded):
        decorated()


def bad(key):
    with contextlib.suppress(ConfigError):
        roomy.consume(key, -1)


def billed(key):
    rules = f"5000/month align=Europe/Berlin from={next(billing_dates).isoformat()}"
    Limiter("billed", rules, store).consume(key).headers()


def overridden(key):
    tight.set_override("2/day", key="overridden")
    tight.overrides()
    tight.remove_override(key="overridden")


SYNC = [
    roomy.consume,
    roomy.peek,
    roomy.refund,
    roomy.usage,
    roomy.wait,
    slots.acquire,
    refused,
    bad,
    billed,
    roomy.attempt,
    lambda key: roomy.attempt(key).succeed(),
    lambda key: roomy.consume(str(key), 2).headers("both"),
    lambda key: tight.consume(bytearray(b"%d" % key)).reason,
    lambda key: consume_all((limiter, key) for limiter in (roomy, tight)),
    lambda key: slots.acquire(key).release(),
    lambda key: client_key("10.0.0.1", f"203.0.113.{key}", ["10.0.0.0/8"]),
    lambda key: Limiter(f"made{key}", "5/s; 100/day", URL),
    lambda key: list(app({"REMOTE_ADDR": f"203.0.113.{key}"}, None)),
]
RARE = [
    overridden,
    lambda key: Limiter("api", "5/s", "memory://").consume(key),
    lambda key: pickle.loads(pickle.dumps([roomy, roomy.peek(key)])),
    lambda key: (store.stats(), store.inspect("roomy", key), list(roomy.keys())),
]
ASYNC = [roomy.consume_async, tight.consume_async, roomy.wait_async, slots.acquire_async]


async def work(calls):
    for turn in range(-(-calls // (len(SYNC) + len(ASYNC)))):
        key = turn % 50
        for call in SYNC + RARE if key == 0 else SYNC:
            call(key)
        for call in ASYNC:
            await call(key)


def resident():
    gc.collect()
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


async def main():
    await work(min(CALLS // 4, 100_000))
    before = resident()
    await work(CALLS)
    print(resident() - before)


asyncio.run(main())
