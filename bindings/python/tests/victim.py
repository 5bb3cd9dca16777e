"""Works until it is killed, as tests/languages/crashes.rs describes: victim.py URL KEY"""

import itertools
import os
import sys

from sluicegate import InFlightLimiter, Limiter, consume_all

_, url, own = sys.argv
total = Limiter("total", "1000000000000/year fixed_window; 1000000000000/year", url)
logs = Limiter("logs", "100/50ms", url)
slots = InFlightLimiter("slots", 10_000, store=url, lease=0.5)

for turn in itertools.count(1):
    assert consume_all([(total, "all"), (total, own)])
    logs.consume(turn % 50)
    with slots.acquire("all"):
        if turn % 10 == 0:
            os.write(1, b".")
