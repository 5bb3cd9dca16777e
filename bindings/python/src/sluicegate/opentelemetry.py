"""This process's metrics, as OpenTelemetry's observable instruments."""

from __future__ import annotations

import functools
import json
import os
from typing import Any

from opentelemetry.metrics import CallbackOptions, MeterProvider, Observation, get_meter

from ._native import VERSION, process_metrics_json

__all__ = ["register"]


def register(meter_provider: MeterProvider | None = None) -> None:
    """Add this process's metrics to a provider: by default the global one, even if it is set later.

    Calling it again adds nothing. A forked child counts from zero, and the instruments that it
    inherits have the attribute `process.pid`.
    """
    # A provider gives the same meter again, which keeps only the first instrument of each name.
    meter, snapshot = get_meter("sluicegate", VERSION, meter_provider), _Snapshot()
    for instrument in json.loads(process_metrics_json()):
        name, description = instrument["name"], instrument["help"]
        callbacks = [functools.partial(snapshot.observe, name)]
        if instrument["type"] == "counter":
            meter.create_observable_counter(name, callbacks, description=description)
        else:
            meter.create_observable_gauge(name, callbacks, description=description)


class _Snapshot:
    """Reads the metrics once for each collection, though every instrument has its own callback."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._unread: dict[str, list[dict[str, Any]]] = {}

    def observe(self, name: str, options: CallbackOptions) -> list[Observation]:
        # An instrument that asks for a second time has begun the next collection.
        if (samples := self._unread.pop(name, None)) is None:
            fresh = {it["name"]: it["samples"] for it in json.loads(process_metrics_json())}
            samples, self._unread = fresh.pop(name), fresh
        # A child's provider remembers the parent's last values, and would subtract them to make
        # deltas. Another attribute starts new series.
        pid = os.getpid()
        process = {} if pid == self._pid else {"process.pid": pid}
        return [Observation(it["value"], it["labels"] | process) for it in samples]
