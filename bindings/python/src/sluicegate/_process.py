"""What the package does around a fork, and at the exit."""

import atexit
import os
import sys

from ._awaiting import WATCHERS
from ._native import load_types, shutdown

# Each is imported on first use, because it is slow to import and many programs never need it.
LAZY_MODULES = [
    "sluicegate._decorator",
    "sluicegate._reports",
    "sluicegate._request_limit",
]


def before_fork() -> None:
    """Load all that is left: a child would wait for ever for a load that a thread had begun."""
    for name in LAZY_MODULES:
        __import__(name)
    # Loading this one here would run only the second of its own two hooks around the fork.
    if "logging" in sys.modules:
        __import__("logging")
    load_types()


if hasattr(os, "register_at_fork"):
    # The watchers' sockets are the parent's too, so a child must not use them.
    os.register_at_fork(before=before_fork, after_in_child=WATCHERS.clear)

# Collection is not enough: Python doesn't collect what a daemon thread holds, and a release in the
# background would end with the process.
atexit.register(shutdown)
