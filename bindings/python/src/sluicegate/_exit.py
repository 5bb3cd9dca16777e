"""Frees a program's slots as it exits.

Collection is not enough: Python doesn't collect what a daemon thread holds, and a release in the
background would end with the process.
"""

from __future__ import annotations

import atexit
import time
from weakref import ref

from ._native import Admission, Claim, has_errands

# A server that is down must not hold up an exit. Its leases run out by themselves.
MOST_SECONDS = 2.0

HOLDERS: set[ref[Claim | Admission]] = set()


def free_at_exit(holder: Claim | Admission) -> None:
    """Have its slots freed at the exit, if it is not collected before."""
    # Not a `WeakSet`, whose callback is Python code: see `callback.rs` for why Rust may run none.
    HOLDERS.add(ref(holder, HOLDERS.discard))


def free_slots() -> None:
    """Release every slot, and give the servers a moment to hear of it."""
    # Not a `for`, which fails if a daemon thread adds to the set meanwhile.
    try:
        while True:
            if (holder := HOLDERS.pop()()) is not None:
                holder.release_in_background()
    except KeyError:
        deadline = time.monotonic() + MOST_SECONDS
    while has_errands() and time.monotonic() < deadline:
        time.sleep(0.001)


atexit.register(free_slots)
