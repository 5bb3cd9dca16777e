"""Reading and replacing a Markdown page's tables. Each follows a line `<!-- bench: NAME -->`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .worker import BenchError

Row = Sequence[str]


@dataclass(frozen=True)
class Table:
    name: str
    header: Row
    rows: Sequence[Row]

    @classmethod
    def parse(cls, name: str, markdown: str) -> "Table":
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in markdown.splitlines()]
        return cls(name, lines[0] if lines else [], lines[2:])

    def __str__(self) -> str:
        lines = [f"| {' | '.join(row)} |\n" for row in (self.header, *self.rows)]
        return "".join([lines[0], f"|{'---|' * len(self.header)}\n", *lines[1:]])


class Page:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, path.read_text()

    def get(self, name: str) -> Table:
        return Table.parse(name, self._find(name)[1])

    def put(self, table: Table) -> None:
        start, end = self._find(table.name).span(1)
        self._text = f"{self._text[:start]}{table}{self._text[end:]}"

    def merge(self, table: Table, owner: str, owners: Sequence[str]) -> None:
        """Replaces the rows that begin with `owner`, and keeps the order of `owners`."""
        kept = [row for row in self.get(table.name).rows if _owner_of(row) != owner]
        rows = sorted([*kept, *table.rows], key=lambda row: owners.index(_owner_of(row)))
        self.put(Table(table.name, table.header, rows))

    def save(self) -> None:
        self._path.write_text(self._text)

    def _find(self, name: str) -> re.Match[str]:
        found = re.search(rf"<!-- bench: {name} -->\n\n((?:\|.*\n)*)", self._text)
        if not found:
            raise BenchError(f"{self._path} has no line <!-- bench: {name} --> before an empty one")
        return found


def _owner_of(row: Row) -> str:
    return row[0].partition(",")[0]
