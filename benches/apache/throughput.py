"""Apache's throughput on a small static file, with and without a rate limit on `shared://`."""

import re
import signal
import statistics
import subprocess
import time
from contextlib import ExitStack

from apache import MPMS, Apache

# Many short rounds, since a shared processor's speed drifts from second to second.
ROUNDS, SECONDS = 45, 0.25
TARGET = 0.9
# Every request is admitted, and charged to the one key that all workers contend for.
LIMIT = "SluicegateLimit api 1000000000/minute"
CONFIGS = {
    "no limit": "",
    "a rate limit": LIMIT,
    "with `SluicegateHeaders none`": f"{LIMIT}\nSluicegateHeaders none",
}


def measure(apache: Apache, seconds: float) -> float:
    """Requests a second."""
    command = ["wrk", "-t1", "-c16", f"http://127.0.0.1:{apache.port}/page"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        # Its own durations are whole seconds.
        time.sleep(seconds)
        wrk.send_signal(signal.SIGINT)
        report = wrk.stdout.read()
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


def compare(mpm: str) -> list[list[float]]:
    """Each configuration's rate in each round."""
    with ExitStack() as stack:
        rates: dict[Apache, list[float]] = {}
        for config in CONFIGS.values():
            apache = stack.enter_context(Apache(f"MaxKeepAliveRequests 0\n{config}", mpm=mpm))
            apache.write("www/page", "x" * 1024)
            # Long enough for prefork to start a process for each connection.
            measure(apache.start(), 4)
            assert (apache.folder / "limits").exists() == bool(config)
            rates[apache] = []
        order = list(rates)
        for _ in range(ROUNDS):
            for apache in order:
                rates[apache].append(measure(apache, SECONDS))
            order.append(order.pop(0))
        return list(rates.values())


def cell(rates: list[float], plain: list[float]) -> str:
    text = f"{statistics.median(rates):,.0f}/s"
    if rates is plain:
        return text
    low, ratio, high = statistics.quantiles(a / b for a, b in zip(rates, plain, strict=True))
    return f"{text}, {ratio:.0%} ({low:.0%} to {high:.0%}){'' if ratio >= TARGET else ', missed'}"


if __name__ == "__main__":
    print(f"| MPM, target {TARGET:.0%} | {' | '.join(CONFIGS)} |\n|---|{'---|' * len(CONFIGS)}")
    for mpm in MPMS:
        columns = compare(mpm)
        print(f"| {mpm} | {' | '.join(cell(each, columns[0]) for each in columns)} |", flush=True)
