"""For gunicorn: it has a metric of its own, and serves that and Sluicegate's at /metrics."""

import os

from prometheus_client import REGISTRY, CollectorRegistry, Counter, make_wsgi_app, multiprocess

from sluicegate import Limiter, prometheus
from sluicegate.wsgi import RateLimitMiddleware

pages = Counter("pages", "Pages that were served.")
registry = REGISTRY
if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
prometheus.register(registry)
scrape = make_wsgi_app(registry)


def page(environ, start_response):
    pages.inc()
    start_response("200 OK", [])
    return [b""]


limited = RateLimitMiddleware(page, Limiter("api", "3/day"))


def app(environ, start_response):
    return (scrape if environ["PATH_INFO"] == "/metrics" else limited)(environ, start_response)
