from asyncio import Future
from collections.abc import Coroutine, Iterator
from types import GenericAlias
from typing import Any, ClassVar, Generic, Literal, TypeVar, final

from typing_extensions import Self, disjoint_base

from ._reports import Record, Rule, Stats, Usage
from ._types import Duration, Items, Key, Proxies, Visit

__all__ = [
    "VERSION",
    "Admission",
    "Claim",
    "Decision",
    "Gate",
    "InFlightLimiter",
    "Inbox",
    "Limiter",
    "PanicException",
    "Request",
    "Store",
    "Waiter",
    "check_call",
    "client_key",
    "consume_all",
    "forget_errands",
    "has_errands",
    "load_types",
    "restore_decision",
    "skip_delay",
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
    def rule(self) -> int:
        """The deciding rule's position among the limiter's rules."""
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
    def refund(self, key: Key, cost: int = 1, at: int | None = None) -> None:
        """Give back cost that was taken at a decision's `at`, or else the newest."""
    def block(self, key: Key, duration: Duration) -> None:
        """Refuse the key for `duration` from now. Zero lifts a block."""
    def reset(self, key: Key) -> None:
        """Forget the key's usage and its block."""
    def usage(self, key: Key) -> list[Usage]:
        """Report how much of each rule the key has used."""
    def keys(self, blocked: bool = False) -> Iterator[str | bytes]:
        """Iterate over this name's live keys, or only the blocked ones, in no particular order.

        Each is a `str`, or `bytes` if it is not UTF-8.
        """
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
class Claim:
    def __new__(cls, limiter: InFlightLimiter, key: Key, timeout: Duration | None) -> Self: ...
    @property
    def is_remote(self) -> bool: ...
    @property
    def allowed(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    @property
    def limit(self) -> int: ...
    @property
    def remaining(self) -> int: ...
    @property
    def degraded(self) -> bool: ...
    def step(self) -> float | None: ...
    def request_step(self) -> Request[float | None]: ...
    def decision(self) -> Decision: ...
    def renew(self) -> bool: ...
    def request_renewal(self) -> Request[bool]: ...
    def release(self) -> None: ...
    def request_release(self) -> Request[None]: ...
    def release_in_background(self) -> None: ...

@final
class Gate:
    def __new__(
        cls, trusted_proxies: Proxies | None, count: str, headers: str, message: str | None
    ) -> Self: ...
    @staticmethod
    def check(costs: list[int]) -> None: ...
    def admit(self, visit: Visit) -> Admission: ...
    def request_admission(self, visit: Visit) -> Request[Admission] | Admission: ...

@final
class Admission:
    CONTENT_TYPE: ClassVar[str]
    @property
    def decision(self) -> Decision | None: ...
    @property
    def headers(self) -> list[tuple[str, str]]: ...
    @property
    def refusal(self) -> tuple[int, str, bytes] | None: ...
    @property
    def delay(self) -> float: ...
    @property
    def has_pass(self) -> bool: ...
    def settle(self, status: int) -> None: ...
    def request_settlement(self, status: int) -> Request[None] | None: ...
    def abort(self, was_served: bool) -> None: ...
    def release(self) -> None: ...
    def release_in_background(self) -> None: ...

@final
class Request(Generic[_T]):
    @staticmethod
    def consume(limiter: Limiter, key: Key, cost: int) -> Request[Decision]: ...
    @staticmethod
    def peek(limiter: Limiter, key: Key, cost: int) -> Request[Decision]: ...
    @staticmethod
    def reserve(
        limiter: Limiter, key: Key, cost: int, max_wait: Duration | None
    ) -> Request[Decision]: ...
    @staticmethod
    def charge(limiter: Limiter, key: Key, cost: int) -> Request[Decision]: ...
    @staticmethod
    def refund(limiter: Limiter, key: Key, cost: int, at: int | None) -> Request[None]: ...
    @staticmethod
    def block(limiter: Limiter, key: Key, duration: Duration) -> Request[None]: ...
    @staticmethod
    def reset(limiter: Limiter, key: Key) -> Request[None]: ...
    @staticmethod
    def usage(limiter: Limiter, key: Key) -> Request[list[Usage]]: ...
    @staticmethod
    def consume_all(items: Items) -> Request[Decision] | Decision: ...
    @staticmethod
    def ping(store: Store) -> Request[None]: ...
    @staticmethod
    def inspect(store: Store, name: str, key: Key) -> Request[Record | None]: ...
    def send_unwatched(self) -> None: ...
    def __class_getitem__(cls, key: object) -> GenericAlias: ...

@final
class Inbox:
    def __new__(cls) -> Self: ...
    def fileno(self) -> int: ...
    def send(self, request: Request[Any], ticket: int) -> None: ...
    def deliver(self, futures: dict[int, Future[Any]]) -> None: ...

@final
class Waiter:
    def __new__(cls, items: Items, timeout: Duration | None) -> Self: ...
    @property
    def is_remote(self) -> bool: ...
    def step(self) -> Decision | float: ...
    def request_step(self) -> Request[Decision | float]: ...
    def keep(self) -> None: ...
    def request_refund(self) -> Request[None]: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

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
    `trusted_proxies` are addresses and networks, such as "10.0.0.0/8"; by default there are none.
    """

def check_call(limiter: Limiter, key: Key, cost: int, timeout: Duration | None) -> None: ...
def forget_errands() -> None: ...
def load_types() -> None: ...
def has_errands() -> bool: ...
def restore_decision(
    fields: dict[str, object], headers: dict[str, list[tuple[str, str]]]
) -> Decision: ...
def skip_delay(store: Store, delay: float) -> float: ...
