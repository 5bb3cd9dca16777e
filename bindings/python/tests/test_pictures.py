"""The manual's pictures show what the core does."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs/images"


def test_the_picture_of_the_algorithms_is_what_the_core_draws():
    drawn = runpy.run_path(str(DOCS / "draw_algorithms.py"))["draw"]()
    assert (DOCS / "algorithms.svg").read_text(encoding="utf-8") == drawn, (
        "docs/images/algorithms.svg is out of date:"
        " run bindings/python/run docs/images/draw_algorithms.py"
    )
