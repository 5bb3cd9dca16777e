"""Apache's throughput on a small static file, with and without a rate limit on `shared://`."""

import re
import statistics
import subprocess
from contextlib import ExitStack

from apache import MPMS, Apache

ROUNDS = 15
TARGET = 0.9
# Every request is admitted, and charged to the one key that all workers contend for.
LIMIT = "SluicegateLimit api 1000000000/minute"


def measure(apache: Apache) -> float:
    """Requests a second."""
    url = f"http://127.0.0.1:{apache.port}/page"
    report = subprocess.check_output(["wrk", "-t1", "-c16", "-d1s", url], text=True)
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


def compare(mpm: str) -> str:
    """A row of the table."""
    with ExitStack() as stack:
        plain, limited = pair = [
            stack.enter_context(Apache(f"MaxKeepAliveRequests 0\n{limit}", mpm=mpm)).start()
            for limit in ("", LIMIT)
        ]
        for apache in pair:
            apache.write("www/page", "x" * 1024)
            measure(apache)
        assert [bool(each.get("/page").headers["RateLimit"]) for each in pair] == [False, True]
        rates: dict[Apache, list[float]] = {plain: [], limited: []}
        for _ in range(ROUNDS):
            for apache in pair:
                rates[apache].append(measure(apache))
            pair.reverse()

    ratios = [with_ / without for without, with_ in zip(*rates.values(), strict=True)]
    low, ratio, high = statistics.quantiles(ratios)
    medians = " | ".join(f"{statistics.median(each):,.0f}/s" for each in rates.values())
    verdict = "" if ratio >= TARGET else ", missed"
    return f"| {mpm} | {medians} | {ratio:.0%}{verdict} | {low:.0%} to {high:.0%} |"


if __name__ == "__main__":
    print(f"| MPM | no limit | a rate limit | kept, target {TARGET:.0%} | middle half of rounds |")
    print("|---|---|---|---|---|")
    for mpm in MPMS:
        print(compare(mpm), flush=True)
