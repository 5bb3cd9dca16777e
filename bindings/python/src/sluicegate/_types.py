"""What arguments may be. Only type checkers import this."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import SupportsIndex, TypeAlias

from ._native import Limiter

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
Duration: TypeAlias = float | timedelta
Items: TypeAlias = Iterable[tuple[Limiter, Key] | tuple[Limiter, Key, int]]
Network: TypeAlias = str | IPv4Network | IPv6Network
# An override's kind, and its key, network or prefix.
Target: TypeAlias = tuple[str, Key]
Proxy: TypeAlias = str | IPv4Address | IPv6Address | IPv4Network | IPv6Network
Proxies: TypeAlias = str | int | Collection[Proxy]
# A limiter, its key or `None` for the client's, the cost, and whether routes count apart.
Part: TypeAlias = tuple[object, Key | None, int, bool]
# The peer, X-Forwarded-For, Forwarded, and the framework's client or `*` if it trusts every proxy.
Addresses: TypeAlias = tuple[str, str | bytes, str | bytes, str]
# The addresses, the route's template, what earlier gates have applied, and the limits.
RequestInfo: TypeAlias = tuple[Addresses, str, str, list[Part]]
