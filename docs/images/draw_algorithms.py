"""Draws algorithms.svg from the core's own decisions on one stretch of traffic.

Run it with bindings/python/run. algorithms.md describes the picture, so keep the two in step.
"""

from collections.abc import Iterator
from pathlib import Path

from sluicegate import Decision, Limiter, Store

PICTURE = Path(__file__).with_name("algorithms.svg")

RULES = [
    "5/10s sliding_log",
    "5/10s fixed_window",
    "5/10s sliding_window",
    "5/10s token_bucket",
    "5/10s leaky_bucket queue=2",
]
PERIOD = 10
END = 30

# The seconds at which calls come. The first opens a window, so the burst lies across its end.
TRAFFIC = {
    "one call": [0.0],
    "a burst, two a second": [half / 2 for half in range(15, 27)],
    "one a second: twice the limit": [float(second) for second in range(16, 28)],
}

LEFT, SECOND_WIDTH, TOP, ROW_HEIGHT = 25, 26, 72, 64
WIDTH = 2 * LEFT + END * SECOND_WIDTH
BOTTOM = TOP + len(RULES) * ROW_HEIGHT
# How far below a delayed call its turn is drawn.
DROP = 22

INK, GRID, BLUE, ORANGE = "#1f2328", "#d8dee4", "#0969da", "#c2590a"


def decisions(rule: str) -> Iterator[tuple[float, Decision]]:
    store = Store("memory://?clock=manual")
    limiter = Limiter("picture", rule, store)
    now = 0.0
    for seconds in TRAFFIC.values():
        for second in seconds:
            store.advance(second - now)
            now = second
            yield second, limiter.consume("key")


def x_of(second: float) -> int:
    return round(LEFT + second * SECOND_WIDTH)


def text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{INK}">{words}</text>'


def admitted(x: int, y: int) -> str:
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{BLUE}" />'


def refused(x: int, y: int) -> str:
    return f'<path d="M{x - 4} {y - 4}l8 8m0 -8l-8 8" stroke="{ORANGE}" stroke-width="2" />'


def delayed(x: int, y: int, turn_x: int, turn_y: int) -> Iterator[str]:
    yield f'<path d="M{x} {y + 6}L{turn_x} {turn_y}" stroke="{BLUE}" />'
    yield f'<path d="M{x} {y - 5}l5 5l-5 5l-5 -5z" fill="white" stroke="{BLUE}" stroke-width="2" />'
    yield admitted(turn_x, turn_y)


def legend(y: int) -> Iterator[str]:
    yield admitted(LEFT, y)
    yield text(LEFT + 12, y + 4, "admitted")
    yield refused(LEFT + 110, y)
    yield text(LEFT + 122, y + 4, "refused")
    yield from delayed(LEFT + 210, y, LEFT + 240, y + 6)
    yield text(LEFT + 252, y + 4, "delayed, and when it goes ahead")


def axis() -> Iterator[str]:
    for label, seconds in TRAFFIC.items():
        start, end = x_of(seconds[0]) - 6, x_of(seconds[-1]) + 6
        yield text(start, TOP - 18, label)
        yield f'<path d="M{start} {TOP - 6}v-5H{end}v5" fill="none" stroke="{INK}" />'
    for tick in range(0, END + 1, PERIOD):
        yield text(x_of(tick), BOTTOM + 20, f"{tick} s", "middle")


def row(rule: str, top: int) -> Iterator[str]:
    y = top + 36
    yield f'<path d="M0 {top}H{WIDTH}" stroke="{GRID}" />'
    for tick in range(0, END + 1, PERIOD):
        yield f'<path d="M{x_of(tick)} {y - 12}V{top + ROW_HEIGHT}" stroke="{GRID}" />'
    yield text(LEFT - 6, top + 18, f'<tspan font-weight="bold">{rule}</tspan>')
    for second, decision in decisions(rule):
        if not decision.allowed:
            yield refused(x_of(second), y)
        elif decision.delay:
            yield from delayed(x_of(second), y, x_of(second + decision.delay), y + DROP)
        else:
            yield admitted(x_of(second), y)


def draw() -> str:
    # A ground of its own keeps it legible on a dark page.
    parts = ['<rect width="100%" height="100%" fill="white" />', *legend(20), *axis()]
    for number, rule in enumerate(RULES):
        parts += row(rule, TOP + number * ROW_HEIGHT)
    height = BOTTOM + 32
    lines = [
        f'<svg width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img"'
        ' xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="13">',
        "<title>The calls that each algorithm admits, delays and refuses</title>",
        *parts,
    ]
    return "\n  ".join(lines) + "\n</svg>\n"


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
