"""The calls that change a limiter's limits while the service runs."""

from __future__ import annotations

from ._awaiting import perform
from ._errors import ConfigError
from ._native import Operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reports import Override
    from ._types import Duration, Key, Network, Target


class Overridable:
    """The methods that both kinds of limiter have for their overrides."""

    __slots__ = ()

    def set_override(
        self,
        limit: str | int,
        *,
        key: Key | None = None,
        network: Network | None = None,
        prefix: Key | None = None,
        all: bool = False,
        duration: Duration | None = None,
        note: str = "",
    ) -> None:
        """Give another limit to one `key`, a `network`, the keys with a `prefix`, or `all` keys.

        `limit` is rule text, which replaces all of the rules. For an in-flight limiter it is a
        number or "unlimited". With no `duration` it lasts until it is removed. Every limiter of
        this name on the store obeys it within a second, and in this process at once.
        """
        Operation.set_override(self, target(key, network, prefix, all), limit, duration, note).run()

    def remove_override(
        self,
        *,
        key: Key | None = None,
        network: Network | None = None,
        prefix: Key | None = None,
        all: bool = False,
    ) -> bool:
        """Remove the override that was set with this argument, and say whether there was one."""
        return Operation.remove_override(self, target(key, network, prefix, all)).run()

    def overrides(self) -> list[Override]:
        """List the overrides of this limiter's name."""
        return list(Operation.overrides(self).run())

    async def set_override_async(
        self,
        limit: str | int,
        *,
        key: Key | None = None,
        network: Network | None = None,
        prefix: Key | None = None,
        all: bool = False,
        duration: Duration | None = None,
        note: str = "",
    ) -> None:
        """Await `set_override`."""
        keys = target(key, network, prefix, all)
        await perform(Operation.set_override(self, keys, limit, duration, note))

    async def remove_override_async(
        self,
        *,
        key: Key | None = None,
        network: Network | None = None,
        prefix: Key | None = None,
        all: bool = False,
    ) -> bool:
        """Await `remove_override`."""
        return await perform(Operation.remove_override(self, target(key, network, prefix, all)))

    async def overrides_async(self) -> list[Override]:
        """Await `overrides`."""
        return list(await perform(Operation.overrides(self)))


def target(key: Key | None, network: Network | None, prefix: Key | None, all: bool) -> Target:
    """Return the kind and the pattern of the one argument that is given."""
    if not isinstance(all, bool):
        raise ConfigError(f"all must be True or False, not {all!r}")
    patterns = {
        "key": key,
        "network": None if network is None else str(network),
        "prefix": prefix,
        "all": "" if all else None,
    }
    given = [(kind, pattern) for kind, pattern in patterns.items() if pattern is not None]
    if len(given) != 1:
        found = " and ".join(kind for kind, _ in given) or "none"
        raise ConfigError(
            "an override needs exactly one of key=, network=, prefix= or all=True,"
            f" but was given {found}"
        )
    return given[0]
