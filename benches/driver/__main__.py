"""`make bench` runs this from the checkout's root, with a Redis that `SERVER_URL` names."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .arena import Arena, Redis
from .cases import LANGUAGES, Language
from .chart import chart
from .page import Page, Table
from .race import race
from .tables import quick_look, tables
from .worker import BenchError

PAGE, CHART = Path("docs/reference/performance.md"), Path("docs/images/performance.svg")
# The parts that have a method of their own, and print a whole table.
PROGRAMS = {
    "server": ["target/release/bench-server"],
    "pauses": ["target/release/bench-pauses"],
    "copy": ["target/release/bench-copy"],
    "overrides": ["target/release/bench-overrides"],
    "metrics": ["target/release/bench-metrics"],
    "waiters": [
        "env",
        "PYTHONPATH=target/python/site",
        ".tools/python-peers/bin/python",
        "benches/python/waiters.py",
    ],
    "apache": [
        "env",
        "PYTHONPATH=bindings/apache/tests",
        "python3",
        "benches/apache/throughput.py",
    ],
    "replay": ["python3", "benches/replay/throughput.py"],
    "serve": ["python3", "benches/serve/throughput.py"],
}


def compare(language: Language, only: str) -> list[Table]:
    """With `only`, just shows the cases that have it in their titles."""
    cases = [case for case in language.cases if only.casefold() in case.title.casefold()]
    if not cases:
        titles = "; ".join(case.title for case in language.cases)
        raise BenchError(f"none of {language.title}'s cases has {only!r} in its title: {titles}")
    with TemporaryDirectory(dir="/dev/shm") as folder:
        redis = Redis(os.environ["SERVER_URL"], int(os.environ["SERVER_ID"]))
        arena, results = Arena(Path(folder), redis, language.command), []
        for case in cases:
            results.append(race(arena, case))
            print(f"{language.title}, {case.title}: {quick_look(results[-1])}", flush=True)
        return [] if only else list(tables(arena, language, results))


def run(part: str, only: str) -> None:
    if part in PROGRAMS:
        measured = [Table.parse(part, subprocess.check_output(PROGRAMS[part], text=True))]
    else:
        measured = compare(LANGUAGES[part], only)
    if not measured:
        return
    page = Page(PAGE)
    for table in measured:
        if table.rows:
            print(f"\n{table.name}\n\n{table}", end="")
        if part in PROGRAMS:
            page.put(table)
        else:
            page.merge(table, LANGUAGES[part].title, [each.title for each in LANGUAGES.values()])
    page.save()
    CHART.write_text(chart(page.get("speed")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=[*LANGUAGES, *PROGRAMS])
    parser.add_argument("--case", default="", help="show the cases with this in their titles")
    arguments = parser.parse_args()
    try:
        run(arguments.part, arguments.case)
    except BenchError as error:
        sys.exit(f"error: {error}")
