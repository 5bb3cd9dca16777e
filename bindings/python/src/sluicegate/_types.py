"""What arguments may be. Only type checkers import this."""

from collections.abc import Iterable
from datetime import timedelta
from typing import SupportsIndex, TypeAlias

from ._limiter import Limiter

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
Duration: TypeAlias = float | timedelta
Items: TypeAlias = Iterable[tuple[Limiter, Key] | tuple[Limiter, Key, int]]
