"""What the package does around a fork."""

import os

from ._awaiting import COURIERS
from ._native import forget_errands, load_types

# Each is imported on first use, because it is slow to import and many programs never need it.
LAZY_MODULES = ["logging", "sluicegate._decorator", "sluicegate._limit", "sluicegate._reports"]


def before() -> None:
    """Load all that is left: a child would wait for ever for a load that a thread had begun."""
    for name in LAZY_MODULES:
        __import__(name)
    load_types()


def in_child() -> None:
    """Forget the parent's calls, and its couriers, whose sockets are the parent's too."""
    COURIERS.clear()
    forget_errands()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=before, after_in_child=in_child)
