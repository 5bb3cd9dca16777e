"""Draws top.svg from what `sluicegate top` prints.

Run it as: target/debug/servers redis python3 docs/images/draw_top.py target/debug/sluicegate
"""

import os
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

PICTURE = Path(__file__).with_name("top.svg")
FONTS = "Menlo, Consolas, DejaVu Sans Mono, monospace"
LETTER, LINE, MARGIN = 8.45, 21, 18

# Each command, and how many times it is run.
TRAFFIC = [
    ("consume api acme 20/minute", 57),
    ("consume api globex 1000/minute --cost 31", 1),
    ("override api initech 500/minute", 1),
    ("consume api initech 100/minute --cost 412", 1),
    ("consume login 203.0.113.7 5/hour", 5),
    ("block login 203.0.113.7 2h", 1),
    ("consume login 203.0.113.7 5/hour", 12),
]
HOLD_A_SLOT = "run exports acme unlimited --in-flight 2 --"


def output_of_top(program: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SLUICEGATE_STORE"] = os.environ["SERVER_URL"]
        os.environ["SLUICEGATE_METRICS"] = f"{folder}/metrics"
        for command, times in TRAFFIC:
            for _ in range(times):
                subprocess.run([program, *command.split()], capture_output=True, check=False)
        holder = [program, *HOLD_A_SLOT.split()]
        return subprocess.check_output([*holder, *holder, program, "top"], text=True)


def draw(lines: list[str]) -> str:
    width = round(max(map(len, lines)) * LETTER) + 2 * MARGIN
    height = len(lines) * LINE + 2 * MARGIN
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    texts = "".join(
        f'<text x="{MARGIN}" y="{y}" xml:space="preserve">{escape(line)}</text>\n'
        for y, line in zip(range(MARGIN + 15, height, LINE), lines, strict=False)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n'
        '<rect width="100%" height="100%" rx="8" fill="#16181d"/>\n'
        f'<g fill="#e6e6e6" font-family="{FONTS}" font-size="14">\n{texts}</g>\n</svg>\n'
    )


if __name__ == "__main__":
    PICTURE.write_text(draw(["$ sluicegate top", *output_of_top(sys.argv[1]).splitlines()]))
