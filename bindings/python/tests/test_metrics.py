"""The metrics as text, and through prometheus_client and OpenTelemetry."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def own_metrics(tmp_path, monkeypatch):
    """For the processes that a test starts."""
    monkeypatch.setenv("SLUICEGATE_METRICS", str(tmp_path / "metrics"))


def samples(text):
    return [it for family in text_string_to_metric_families(text) for it in family.samples]


def decisions(text):
    counted = (it for it in samples(text) if it.name == "sluicegate_decisions_total" and it.value)
    return {(it.labels["limiter"], it.labels["reason"]): it.value for it in counted}


def test_the_text_covers_other_processes_and_needs_no_library(run_python):
    source = """
        import sys
        from sluicegate import Limiter, metrics

        Limiter("api", "1/hour").consume("a")
        print(metrics())
        assert not {"prometheus_client", "opentelemetry"} & set(sys.modules)
    """
    run_python(source)
    assert decisions(run_python(source).stdout) == {("api", "ok"): 1, ("api", "limited"): 1}


def test_each_request_and_decorated_call_counts_once(run_python):
    source = """
        import sys

        sys.path.append(sys.argv[1])
        from sites import SITES, client
        from sluicegate import Limiter, metrics

        for name, site in SITES.items():
            with site(lambda _: 401, Limiter(name, "2/hour block=1h"), count="failed") as app:
                assert [client(app).get("/").status_code for _ in range(3)] == [401, 401, 429]
        queued = Limiter("queued", "20/s leaky_bucket queue=5").limit()(lambda: None)
        queued(), queued()
        print(metrics())
    """
    names = ["asgi", "fastapi", "wsgi", "flask", "django", "django_view", "rest_framework"]
    expected = {(name, why): n for name in names for why, n in [("ok", 2), ("blocked", 1)]}
    assert decisions(run_python(source, TESTS).stdout) == expected | {("queued", "ok"): 2}


def test_a_collector_that_is_registered_twice_has_the_samples_of_the_text(run_python, redis):
    source = """
        import json, sys
        from prometheus_client import REGISTRY, generate_latest
        from sluicegate import Limiter, metrics, prometheus

        prometheus.register()
        collector = prometheus.register()
        Limiter("api", "1/hour", sys.argv[1]).consume("a")
        print(json.dumps([metrics(), generate_latest().decode()]))
        REGISTRY.unregister(collector)
        assert b"sluicegate" not in generate_latest()
    """
    text, collected = json.loads(run_python(source, redis.url()).stdout)
    assert [it for it in samples(collected) if it.name.startswith("sluicegate")] == samples(text)
    assert "# TYPE sluicegate_decisions_total counter" in collected
    assert "# TYPE sluicegate_store_latency_seconds histogram" in collected


@pytest.mark.parametrize("is_multiprocess", [False, True])
def test_one_scrape_covers_all_of_gunicorns_workers(is_multiprocess, tmp_path, monkeypatch):
    if is_multiprocess:
        monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    # Each request has a worker of its own.
    options = ["--preload", "--workers=2", "--max-requests=1", "--no-control-socket"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, bind = f"http://127.0.0.1:{listener.getsockname()[1]}", f"fd://{listener.fileno()}"
        command = [sys.executable, "-m", "gunicorn", *options, "--bind", bind, "with_metrics:app"]
        server = subprocess.Popen(command, cwd=TESTS / "http_apps", pass_fds=[listener.fileno()])
    try:
        with requests.Session() as session:
            session.trust_env = False
            for _ in range(5):
                session.get(url, timeout=60)
            text = session.get(f"{url}/metrics", timeout=60).text
    finally:
        server.terminate()
        server.wait(60)
    assert decisions(text) == {("api", "ok"): 3, ("api", "limited"): 2}
    assert f"pages_total {3.0 if is_multiprocess else 0.0}" in text


@pytest.mark.parametrize(("temporality", "last"), [("CUMULATIVE", 4), ("DELTA", 1)])
def test_instruments_count_their_own_process_across_a_fork(run_python, temporality, last):
    source = """
        import os, sys
        from opentelemetry.metrics import set_meter_provider
        from opentelemetry.sdk.metrics import MeterProvider, ObservableCounter, export
        from sluicegate import InFlightLimiter, Limiter, opentelemetry

        temporality = export.AggregationTemporality[sys.argv[1]]
        reader = export.InMemoryMetricReader({ObservableCounter: temporality})
        provider = MeterProvider([reader])
        opentelemetry.register()
        set_meter_provider(provider)
        opentelemetry.register(provider)

        def report():
            (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
            points = [(it.name, point) for it in scope.metrics for point in it.data.data_points]
            api = [point.value for _, point in points if point.attributes.get("limiter") == "api"]
            slots = [point.value for name, point in points if name == "sluicegate.slots_in_use"]
            print(int(sum(api)), int(sum(slots)), flush=True)

        api, lease = Limiter("api", "9/hour"), InFlightLimiter("slots", 1).acquire("a")
        for _ in range(3):
            api.consume("a")
        report()
        if os.fork() == 0:
            api.consume("a"), api.consume("a")
            report()
            os._exit(0)
        os.wait()
        api.consume("a")
        lease.release()
        report()
    """
    process = run_python(source, temporality)
    assert process.stdout.splitlines() == ["3 1", "2 0", f"{last} 0"]
    assert "already" not in process.stderr
