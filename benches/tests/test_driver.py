"""The benchmarks' own logic: that they check what was admitted, and write what they measured."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
from driver.arena import Arena, Limit, Redis
from driver.cases import LANGUAGES, Case
from driver.chart import MET, MISSED, chart
from driver.page import Page, Table
from driver.race import ROUNDS, Entrant, race
from driver.worker import BenchError

SMALL = Case("small", "memory", "fixed_window", ("sluicegate",), 1, 20, 5, keys=10)


@pytest.fixture
def arena(tmp_path):
    redis = Redis(os.environ["SERVER_URL"], int(os.environ["SERVER_ID"]))
    command = ("env", "PYTHONPATH=target/python/site", sys.executable, "benches/python/worker.py")
    return Arena(tmp_path, redis, command)


@pytest.mark.parametrize("store", ["memory", "redis"])
def test_every_entrant_is_timed_in_every_round(arena, store):
    result = race(arena, replace(SMALL, store=store))
    for pair in (result.peer, result.like, result.default):
        assert len(pair.admitting.nanos) == len(pair.refusing.nanos) == ROUNDS


def test_a_wrong_number_of_admissions_stops_the_run(arena):
    limit = Limit.daily(1, "fixed_window")
    with (
        arena.worker(SMALL, "sluicegate", limit, arena.keys(10, 10)) as worker,
        pytest.raises(BenchError, match=r"allowed 10 of 20 calls .* should have allowed 20"),
    ):
        worker.run(0, 20, 20)


def test_a_ratio_is_taken_within_each_round():
    def entrant(nanos):
        return Entrant("any", Limit.daily(1, ""), 1, 1, False, nanos)

    assert entrant([1, 10, 4]).times_as_fast_as(entrant([2, 20, 40])) == 2


def test_a_part_replaces_only_its_own_rows(tmp_path):
    path = tmp_path / "page.md"
    text = "Before\n\n<!-- bench: t -->\n\n| a | b |\n|---|---|\n{}\nAfter\n"
    path.write_text(text.format("| Rust, x | 1 |\n| Node, x | 2 |\n| PHP, x | 3 |\n"))
    page = Page(path)
    page.merge(Table("t", ["a", "b"], [["Node, y", "4"]]), "Node", ["Rust", "Node", "PHP"])
    page.save()
    assert path.read_text() == text.format("| Rust, x | 1 |\n| Node, y | 4 |\n| PHP, x | 3 |\n")
    with pytest.raises(BenchError, match="has no line <!-- bench: other -->"):
        page.get("other")


def test_the_chart_marks_a_miss():
    rows = [["a <b>", "4.00×", "2×"], ["c", "0.50×, missed", "2×"]]
    svg = fromstring(chart(Table("speed", ["case", "times as fast", "target"], rows)))
    assert [it.get("stroke") for it in svg if it.get("stroke-width") == "16"] == [MET, MISSED]
    assert "a <b>" in svg.itertext()


def test_the_manual_has_every_case_and_the_chart_of_its_table():
    speeds = Page(Path("docs/reference/performance.md")).get("speed")
    cases = [f"{it.title}, {case.title}" for it in LANGUAGES.values() for case in it.cases]
    assert [row[0] for row in speeds.rows] == cases
    assert Path("docs/images/performance.svg").read_text() == chart(speeds)
