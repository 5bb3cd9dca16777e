"""An exact, fast rate limiter whose limits are shared across threads, processes and languages.

>>> api = Limiter("api", "2/minute", store="memory://")
>>> [api.consume("user_123").allowed for _ in range(3)]
[True, True, False]
"""

from . import _loading as _loading
from . import _process as _process
from ._attempt import Attempt, attempt_all, attempt_all_async
from ._awaiting import consume_all_async
from ._errors import ConfigError, LimitExceeded, SluicegateError, StoreError
from ._in_flight import InFlightLimiter
from ._lease import Lease
from ._limiter import Limiter
from ._native import VERSION as _VERSION
from ._native import Decision, Store, client_key, consume_all, metrics
from ._waiting import wait_all, wait_all_async

__version__: str = _VERSION

__all__ = [
    "Attempt",
    "ConfigError",
    "Decision",
    "InFlightLimiter",
    "Lease",
    "Limit",
    "LimitExceeded",
    "Limiter",
    "Override",
    "Record",
    "Refusal",
    "Rule",
    "Section",
    "ShadowResult",
    "SluicegateError",
    "Stats",
    "Store",
    "StoreError",
    "Usage",
    "attempt_all",
    "attempt_all_async",
    "client_key",
    "consume_all",
    "consume_all_async",
    "metrics",
    "wait_all",
    "wait_all_async",
]

# Importing `typing` or `dataclasses` takes several times as long as the whole of this package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reports import Override, Record, Rule, Section, ShadowResult, Stats, Usage
    from ._request_limit import Limit, Refusal
else:

    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _reports, _request_limit

        return getattr(_request_limit if name in _request_limit.__all__ else _reports, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
