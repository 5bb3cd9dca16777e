"""Frees a program's slots as it exits.

Collection is not enough: Python doesn't collect what a daemon thread holds, and a release in the
background would end with the process.
"""

from __future__ import annotations

import atexit
import os
import time
from weakref import WeakSet

from ._native import Claim, forget_errands, has_errands

# A server that is down must not hold up an exit. Its leases run out by themselves.
MOST_SECONDS = 2.0

CLAIMS: WeakSet[Claim] = WeakSet()


def free_slots() -> None:
    """Abandon every claim, and give the servers a moment to hear of it."""
    # Not a `for`, which fails if a daemon thread adds to the set meanwhile.
    try:
        while True:
            CLAIMS.pop().abandon()
    except KeyError:
        deadline = time.monotonic() + MOST_SECONDS
    while has_errands() and time.monotonic() < deadline:
        time.sleep(0.001)


atexit.register(free_slots)
os.register_at_fork(after_in_child=forget_errands)
