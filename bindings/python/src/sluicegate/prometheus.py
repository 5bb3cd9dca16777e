"""The machine's metrics, for an application that exports its own with `prometheus_client`."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY, CollectorRegistry, Metric

from ._native import machine_metrics_json

if TYPE_CHECKING:
    from collections.abc import Iterator

    from prometheus_client.registry import Collector

__all__ = ["register"]


class _MachineCollector:
    def collect(self) -> Iterator[Metric]:
        for family in json.loads(machine_metrics_json()):
            # prometheus_client names a counter's family without the suffix of its samples.
            metric = Metric(family["name"].removesuffix("_total"), family["help"], family["type"])
            for sample in family["samples"]:
                metric.add_sample(sample["name"], sample["labels"], sample["value"])
            yield metric


_COLLECTOR = _MachineCollector()


def register(registry: CollectorRegistry = REGISTRY) -> Collector:
    """Add the metrics of all of this user's processes on this machine to a registry.

    Any worker can answer the scrape, with or without multiprocess mode. Calling it again adds
    nothing. It returns the collector, for `registry.unregister`. If your own metrics use
    multiprocess mode, pass the registry that has your `MultiProcessCollector`.
    """
    # A registry can't be asked whether it has a collector.
    with suppress(KeyError):
        registry.unregister(_COLLECTOR)
    registry.register(_COLLECTOR)
    return _COLLECTOR
