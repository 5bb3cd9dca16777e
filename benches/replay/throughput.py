"""How fast `sluicegate replay` reads a combined log on one core, and in how much memory."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = "target/release/sluicegate"
# Lines, and the clients that they are drawn from.
SIZES = [(1_000_000, 50_000), (10_000_000, 50_000), (10_000_000, 1_000_000)]
QUESTIONS = [
    ["--rules", "100/minute"],
    ["--rules", "100/minute", "--rules", "10/s burst=50", "--rules", "10/s; 1000/day"],
    ["--suggest", "99.9"],
]
ROUNDS = 3
TARGET = 1_000_000
START, LINES_A_SECOND = 1_800_000_000, 100
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0"


def address(client: int) -> str:
    if client % 10 == 0:
        return f"2001:db8:{client >> 8:x}:{client & 255:x}00::1"
    return f"10.{client >> 16}.{client >> 8 & 255}.{client & 255}"


def write_log(path: Path, lines: int, clients: int) -> None:
    """A few clients make many of the requests, and one line in ten is up to a minute late."""
    draw = random.Random(1).random
    addresses = [address(client) for client in range(clients)]
    seconds = range(START - 60, START + lines // LINES_A_SECOND)
    stamps = [time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(second)) for second in seconds]
    with path.open("w") as log:
        for line in range(lines):
            late = int(draw() * 60) if draw() < 0.1 else 0
            client = addresses[int(draw() ** 4 * clients)]
            log.write(
                f"{client} - - [{stamps[60 + line // LINES_A_SECOND - late]}] "
                f'"GET /items/{line} HTTP/1.1" 200 5120 "https://example.org/" "{AGENT}"\n'
            )


def row(path: Path, lines: int, question: list[str]) -> str:
    rounds = []
    for _ in range(ROUNDS):
        command = ["time", "-f", "%e %U %S %M", PROGRAM, "replay", "--json", str(path), *question]
        ran = subprocess.run(command, capture_output=True, text=True, check=True)
        report = json.loads(ran.stdout)
        assert (report["requests"], report["skipped"]) == (lines, 0), report
        wall, user, system, kilobytes = map(float, ran.stderr.split())
        rounds.append((lines / wall, lines / (user + system), kilobytes / 1024))
    rate, processor_rate, megabytes = map(statistics.median, zip(*rounds, strict=True))
    asked = f"`{' '.join(question)}`" if len(question) == 2 else f"{len(question) // 2} rule sets"
    speed = f"{rate / 1e6:.2f} M{'' if rate >= TARGET else ', missed'}"
    return (
        f"| {lines:,} | {report['clients']:,} | {asked} | {speed} "
        f"| {processor_rate / 1e6:.2f} M | {megabytes:.0f} MB |"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| lines | clients | asked | lines a second, target 1 M | by processor time | memory |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="target") as folder:
        path = Path(folder, "access.log")
        for lines, clients in SIZES:
            write_log(path, lines, clients)
            for question in QUESTIONS:
                print(row(path, lines, question), flush=True)
