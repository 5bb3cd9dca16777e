from asyncio import Future
from collections.abc import Coroutine
from types import GenericAlias
from typing import Any, ClassVar, Generic, Literal, TypeVar, final

from typing_extensions import Self, disjoint_base

from ._overrides import Overridable
from ._reports import Override, Record, Rule, ShadowResult, Stats, Usage
from ._types import Duration, Items, Key, Part, Proxies, RequestInfo, Target

__all__ = [
    "VERSION",
    "Admission",
    "CompletionQueue",
    "Decision",
    "Gate",
    "InFlightLimiter",
    "Limiter",
    "Operation",
    "OutboundPolicy",
    "PanicException",
    "Resource",
    "Store",
    "check_call",
    "client_key",
    "consume_all",
    "load_types",
    "machine_metrics_json",
    "metrics",
    "name_lease",
    "process_metrics_json",
    "restore_decision",
    "shutdown",
]

_T = TypeVar("_T")

VERSION: str

class PanicException(BaseException): ...

@final
class Decision:
    """Whether a call may go ahead, and what is left of the limit. True when it is allowed."""

    @property
    def allowed(self) -> bool:
        """Whether the call may go ahead: the reason is `ok`, or the limiter is in shadow mode."""
    @property
    def reason(self) -> str:
        """Why: `ok`, `limited`, `blocked`, `too_large`, `store_error`, or one added later."""
    @property
    def limiter(self) -> str:
        """The name of the limiter that decided."""
    @property
    def rule(self) -> int:
        """The deciding rule's position among the limiter's rules, or its override's."""
    @property
    def limit(self) -> int:
        """The deciding rule's capacity."""
    @property
    def remaining(self) -> int:
        """What the deciding rule has left after the call."""
    @property
    def retry_after(self) -> float | None:
        """Seconds until the same call is allowed: 0 when it was, `None` when no wait helps."""
    @property
    def reset_after(self) -> float:
        """Seconds until the deciding rule is unused, or a refusing block ends if later."""
    @property
    def delay(self) -> float:
        """Seconds to hold an allowed call that a bucket has queued. `wait` has slept them."""
    @property
    def cost(self) -> int:
        """What was taken: 0 for a refusal or a peek."""
    @property
    def at(self) -> int:
        """The store's time in Unix microseconds, which `refund` takes."""
    @property
    def degraded(self) -> bool:
        """Whether the store failed, so that the answer came from `on_error`."""
    @property
    def index(self) -> int:
        """The deciding item's position in `consume_all` or `wait_all`; 0 for any other call."""
    def headers(self, style: Literal["ietf", "legacy", "both"] = "ietf") -> dict[str, str]:
        """Return the HTTP response headers."""
    def __bool__(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Store:
    """Where limiters keep their counts.

    With no URL it is the store that SLUICEGATE_STORE names, or else `shared://`. The same URL
    gives the same store again, except a `memory://` with no name.
    """

    def __new__(cls, url: str | None = None) -> Self: ...
    @property
    def url(self) -> str:
        """The URL, with a shared file's path and without the options, user or password."""
    def ping(self) -> None:
        """Raise `StoreError` unless the store answers."""
    def ping_async(self) -> Coroutine[Any, Any, None]:
        """Await `ping`."""
    def stats(self) -> Stats:
        """Report how the store is doing."""
    def inspect(self, name: str, key: Key) -> Record | None:
        """Report what the store holds for a limiter's name and a key, if anything."""
    def inspect_async(self, name: str, key: Key) -> Coroutine[Any, Any, Record | None]:
        """Await `inspect`."""
    def advance(self, seconds: Duration) -> None:
        """Move a `clock=manual` store's time forward."""
    def set_time(self, microseconds: int) -> None:
        """Set a `clock=manual` store's time, in Unix microseconds."""
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...

@disjoint_base
class Limiter:
    def __new__(
        cls,
        name: str,
        rules: str,
        store: Store | str | None = None,
        *,
        shadow: bool = False,
        on_error: Literal["local", "allow", "deny", "raise"] | None = None,
    ) -> Self: ...
    @property
    def name(self) -> str:
        """The name. Limiters of one name on one store count together."""
    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules, in order; none for `unlimited`."""
    @property
    def store(self) -> Store:
        """The store that keeps the counts."""
    @property
    def shadow(self) -> bool:
        """Whether it counts as usual but allows every call."""
    @property
    def _is_remote(self) -> bool: ...
    def consume(self, key: Key, cost: int = 1) -> Decision:
        """Take `cost` from every rule if it fits them all, else from none."""
    def peek(self, key: Key, cost: int = 1) -> Decision:
        """Say whether `consume` would be allowed, and change nothing."""
    def reserve(self, key: Key, cost: int = 1, max_wait: Duration | None = None) -> Decision:
        """Like `consume`, but a bucket admits the call if its `delay` is at most `max_wait`.

        Serving the delay is left to the caller. Never starts a block.
        """
    def charge(self, key: Key, cost: int = 1) -> Decision:
        """Take `cost` whether or not it fits, for work that is already done."""
    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]: ...

@disjoint_base
class InFlightLimiter:
    def __new__(
        cls,
        name: str,
        limit: int,
        lease: Duration = 30,
        store: Store | str | None = None,
        *,
        max_hold: Duration | None = None,
        shadow: bool = False,
        on_error: Literal["local", "allow", "deny", "raise"] | None = None,
    ) -> Self: ...
    @property
    def name(self) -> str:
        """The name. In-flight limiters of one name on one store count together."""
    @property
    def limit(self) -> int:
        """How many leases a key may have at once."""
    @property
    def store(self) -> Store:
        """The store that keeps the leases."""
    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]: ...

@final
class Resource:
    @staticmethod
    def wait(items: Items, timeout: Duration | None, priority: int) -> Resource: ...
    @staticmethod
    def delay(items: Items, decision: Decision) -> Resource: ...
    @staticmethod
    def slot(
        limiter: InFlightLimiter, key: Key, timeout: Duration | None, priority: int
    ) -> Resource: ...
    @staticmethod
    def listing(limiter: Limiter, blocked: bool) -> Resource: ...

@final
class Gate:
    @staticmethod
    def is_preflight(headers: str | bytes) -> bool: ...
    def __new__(cls, limits: list[Part], **options: object) -> Self: ...

@final
class OutboundPolicy:
    def __new__(cls, limits: list[Part], **options: object) -> Self: ...
    def begin(self, host: str, limits: list[Part]) -> Resource: ...

@final
class Admission:
    CONTENT_TYPE: ClassVar[str]
    @property
    def applied(self) -> str: ...
    @property
    def decision(self) -> Decision | None: ...
    @property
    def headers(self) -> list[tuple[str, str]]: ...
    @property
    def refusal(self) -> tuple[int, str, bytes] | None: ...
    @property
    def delay(self) -> float: ...
    @property
    def shadows(self) -> tuple[ShadowResult, ...]: ...
    @property
    def permit(self) -> Resource | None: ...

@final
class Operation(Generic[_T]):
    @property
    def is_remote(self) -> bool: ...
    def run(self) -> _T: ...
    def run_blocking(self) -> _T: ...
    def start(self) -> None: ...
    @staticmethod
    def consume(limiter: Limiter, key: Key, cost: int) -> Operation[Decision]: ...
    @staticmethod
    def peek(limiter: Limiter, key: Key, cost: int) -> Operation[Decision]: ...
    @staticmethod
    def reserve(
        limiter: Limiter, key: Key, cost: int, max_wait: Duration | None
    ) -> Operation[Decision]: ...
    @staticmethod
    def charge(limiter: Limiter, key: Key, cost: int) -> Operation[Decision]: ...
    @staticmethod
    def consume_all(items: Items) -> Operation[Decision]: ...
    @staticmethod
    def refund(limiter: Limiter, key: Key, cost: int, at: int | None) -> Operation[None]: ...
    @staticmethod
    def block(limiter: Limiter, key: Key, duration: Duration) -> Operation[None]: ...
    @staticmethod
    def reset(limiter: Limiter, key: Key) -> Operation[None]: ...
    @staticmethod
    def usage(limiter: Limiter, key: Key) -> Operation[tuple[Usage, ...]]: ...
    @staticmethod
    def attempt(items: Items) -> Operation[Admission]: ...
    @staticmethod
    def end_attempt(permit: Resource, has_succeeded: bool) -> Operation[None]: ...
    @staticmethod
    def set_override(
        limiter: Overridable,
        pattern: Target,
        limit: str | int,
        duration: Duration | None,
        note: str,
    ) -> Operation[None]: ...
    @staticmethod
    def remove_override(limiter: Overridable, pattern: Target) -> Operation[bool]: ...
    @staticmethod
    def overrides(limiter: Overridable) -> Operation[tuple[Override, ...]]: ...
    @staticmethod
    def ping(store: Store) -> Operation[None]: ...
    @staticmethod
    def inspect(store: Store, name: str, key: Key) -> Operation[Record | None]: ...
    @staticmethod
    def next_keys(listing: Resource) -> Operation[list[str | bytes]]: ...
    @staticmethod
    def step(wait: Resource) -> Operation[Decision | Admission | float]: ...
    @staticmethod
    def pause(wait: Resource, at_most: Duration | None) -> Operation[None]: ...
    @staticmethod
    def respond(call: Resource, status: int, headers: str, can_resend: bool) -> Operation[bool]: ...
    @staticmethod
    def settle_costs(call: Resource, costs: list[int | None]) -> Operation[None]: ...
    @staticmethod
    def renew(lease: Resource) -> Operation[bool]: ...
    @staticmethod
    def release(resource: Resource) -> Operation[None]: ...
    @staticmethod
    def admit(gate: Gate, request: RequestInfo) -> Operation[Admission]: ...
    @staticmethod
    def settle(permit: Resource, status: int) -> Operation[None]: ...
    @staticmethod
    def abort(permit: Resource) -> Operation[None]: ...
    def __class_getitem__(cls, key: object) -> GenericAlias: ...

@final
class CompletionQueue:
    def __new__(cls) -> Self: ...
    def fileno(self) -> int: ...
    def submit(self, operation: Operation[Any], ticket: int) -> None: ...
    def deliver(self, futures: dict[int, Future[Any]]) -> None: ...

def consume_all(items: Items) -> Decision:
    """Consume from 1 to 16 different records of one store: from all of them, or from none.

    Each item is `(limiter, key)` or `(limiter, key, cost)`. The decision is the deciding item's,
    with its `index`.
    """

def client_key(
    peer: str | bytes,
    forwarded_for: str | bytes | None = None,
    trusted_proxies: Proxies | None = None,
) -> str:
    """Return the key of the nearest address that isn't a trusted proxy's.

    `peer` is the connection's remote address, and `forwarded_for` the X-Forwarded-For header.
    `trusted_proxies` are addresses and networks, such as "10.0.0.0/8", or the number of proxies.
    By default there are none.
    """

def metrics() -> str:
    """Return the metrics of all of this user's processes on this machine, as Prometheus text.

    Every process gives the same counts, so scrape one for each machine. It never waits for the
    network.
    """

def machine_metrics_json() -> str: ...
def process_metrics_json() -> str: ...
def name_lease(lease: Decision, limiter: str) -> Decision: ...
def check_call(limiter: Limiter, key: Key, cost: int, timeout: Duration | None) -> None: ...
def load_types() -> None: ...
def shutdown() -> None: ...
def restore_decision(
    fields: dict[str, object], headers: dict[str, list[tuple[str, str]]]
) -> Decision: ...
