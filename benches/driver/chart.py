"""The speeds as an SVG chart: a bar from the peer's to Sluicegate's, on a log scale."""

import math
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .page import Table

TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
LEFT, WIDTH, TOP, ROW = 250, 520, 56, 24
INK, GRID, MET, MISSED = "#1f2328", "#d8dee4", "#1a7f64", "#c2590a"


def chart(speeds: Table) -> str:
    bottom = TOP + ROW * len(speeds.rows)
    size = {"width": str(LEFT + WIDTH + 60), "height": str(bottom + 12)}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 13px sans-serif")

    def add(tag: str, text: str | None = None, **attributes: str | float) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        SubElement(svg, tag, named).text = text

    add("rect", width="100%", height="100%", fill="white")
    title = "Times as fast as the peer. A black mark is the target, and orange has missed it."
    add("text", title, x=12, y=22, fill=INK)
    for tick in TICKS:
        add("path", d=f"M{_x(tick)} {TOP - 4}V{bottom}", stroke=INK if tick == 1 else GRID)
        add("text", f"{tick:g}×", x=_x(tick), y=TOP - 10, text_anchor="middle", fill=INK)
    for number, row in enumerate(speeds.rows):
        cells, y = dict(zip(speeds.header, row, strict=True)), TOP + ROW * number
        figure, _, verdict = cells["times as fast"].partition("×")
        start, end = sorted((_x(1), _x(float(figure))))
        add("text", row[0].replace("`", ""), x=LEFT - 12, y=y + 16, text_anchor="end", fill=INK)
        add(
            "path", d=f"M{start} {y + 12}H{end}", stroke=MISSED if verdict else MET, stroke_width=16
        )
        if cells["target"]:
            target = _x(float(cells["target"].rstrip("×")))
            add("path", d=f"M{target} {y + 1}v22", stroke=INK, stroke_width=3)
            end = max(end, target)
        add("text", f"{figure}×", x=end + 8, y=y + 16, fill=INK)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def _x(ratio: float) -> int:
    share = math.log(max(ratio, TICKS[0]) / TICKS[0], TICKS[-1] / TICKS[0])
    return round(LEFT + WIDTH * min(share, 1))
