"""What arguments may be. Only type checkers import this."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import SupportsIndex, TypeAlias

from ._native import Limiter

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
Duration: TypeAlias = float | timedelta
Items: TypeAlias = Iterable[tuple[Limiter, Key] | tuple[Limiter, Key, int]]
Proxies: TypeAlias = str | Collection[str | IPv4Address | IPv6Address | IPv4Network | IPv6Network]
# A limiter, its key or `None` for the client's, the cost, and whether routes count apart.
Part: TypeAlias = tuple[object, Key | None, int, bool]
# The peer, X-Forwarded-For, the route's template, and the limits.
RequestInfo: TypeAlias = tuple[tuple[str, str | bytes, str | bytes, str], str, str, list[Part]]
