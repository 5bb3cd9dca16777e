"""What is compared with what, and how much faster Sluicegate is meant to be."""

from dataclasses import dataclass, replace

KEYS = 10_000


@dataclass(frozen=True)
class Case:
    title: str
    # `memory`, `shared` or `redis`.
    store: str
    # Sluicegate's algorithm that is most like the peers'.
    algorithm: str
    # The ratio is to the fastest of these.
    peers: tuple[str, ...]
    # How many times as fast as that peer.
    target: float | None
    # In a round, for Sluicegate and its peers alike, so that the caches are as warm for each.
    calls: int
    # How many keys the default rule is tried on, if it is.
    default_keys: int = KEYS
    keys: int = KEYS
    lanes: int = 1
    contender: str = "sluicegate"
    # Whether its contenders' memory and start-up are measured too.
    is_main: bool = False
    # The workers' program, if it isn't the language's.
    command: tuple[str, ...] = ()
    # The same as `target`, for the default rule.
    default_target: float | None = None
    # More of Sluicegate's store URL.
    options: str = ""


@dataclass(frozen=True)
class Language:
    title: str
    command: tuple[str, ...]
    # A command whose first line of output names the runtime.
    version: tuple[str, ...]
    cases: tuple[Case, ...]


def _rust() -> Language:
    memory = Case("`memory://`", "memory", "token_bucket", ("governor",), 1.25, 200_000)
    bare = replace(memory, default_keys=0)
    return Language(
        "Rust",
        ("target/release/bench-worker",),
        ("rustc", "--version"),
        (
            replace(memory, is_main=True, default_target=0.7),
            replace(bare, title="`memory://`, one key", keys=1),
            replace(bare, title="`memory://`, a million keys", keys=1_000_000),
            replace(memory, title="`memory://`, two threads", lanes=2),
            replace(memory, title="`shared://`", store="shared", target=0.5, is_main=True),
            Case("Redis", "redis", "fixed_window", ("INCR",), 0.67, 500, 250, is_main=True),
        ),
    )


def _python() -> Language:
    peers = ("throttled-py", "limits")
    memory = Case("`memory://`", "memory", "fixed_window", peers, 15, 40_000, is_main=True)
    return Language(
        "Python",
        ("env", "PYTHONPATH=target/python/site", _PYTHON, "benches/python/worker.py"),
        (_PYTHON, "--version"),
        (
            replace(memory, default_target=15),
            Case("Redis", "redis", "fixed_window", ("limits",), 1.5, 500, 250, is_main=True),
        ),
    )


def _node() -> Language:
    flexible, express = ("rate-limiter-flexible",), ("express-rate-limit",)
    piped = ("rate-limiter-flexible+pipelining",)
    awaited = Case("`memory://`, awaited", "memory", "fixed_window", flexible, 2, 50_000)
    sync = replace(awaited, title="`memory://`, `consumeSync`", contender="sluicegate-sync")
    redis = Case("Redis, 64 in flight", "redis", "fixed_window", flexible, 1.5, 5000, 2500)
    redis = replace(redis, lanes=64)
    hot = replace(redis, title="Redis, one hot key", keys=1, target=3, default_keys=0)
    beside_express = replace(awaited, title="beside Express's store", peers=express, target=1)
    return Language(
        "Node",
        (
            "env",
            "NODE_PATH=bindings/node/checkout",
            "node",
            "--expose-gc",
            "benches/node/worker.mjs",
        ),
        ("node", "--print", "`Node ${process.versions.node}`"),
        (
            replace(sync, target=2.5),
            replace(awaited, is_main=True, default_target=2),
            replace(beside_express, is_main=True, default_target=1),
            replace(redis, is_main=True, default_target=1.5),
            replace(
                redis, title="Redis, the peer pipelining", peers=piped, target=None, default_keys=0
            ),
            hot,
            replace(hot, title=f"{hot.title}, prefetching", target=10, options="&prefetch=20ms"),
        ),
    )


def _php() -> Language:
    apcu = ("apc.enable_cli=1", "apc.shm_size=2G", "apc.entries_hint=1000000")
    settings = (*apcu, "opcache.enable_cli=1", "memory_limit=-1")
    shared = Case("`shared://`", "shared", "fixed_window", ("Symfony",), 15, 10_000)
    request = replace(shared, title="a whole FPM request", target=None, calls=250)
    return Language(
        "PHP",
        ("php", *(f"-d{setting}" for setting in settings), "benches/php/worker.php"),
        ("php", "-r", "echo 'PHP ', PHP_VERSION;"),
        (
            replace(shared, is_main=True),
            replace(request, default_keys=125, command=("python3", "benches/php/fpm.py")),
            Case("Redis", "redis", "fixed_window", ("Symfony",), 6, 500, 250, is_main=True),
        ),
    )


def _dotnet() -> Language:
    peers = ("PartitionedRateLimiter",)
    memory = Case("`memory://`", "memory", "token_bucket", peers, 1.1, 200_000, is_main=True)
    return Language(
        ".NET",
        ("bindings/dotnet/run", "benches/dotnet/worker.cs"),
        ("sh", "-c", "echo .NET SDK $(bindings/dotnet/sdk --version)"),
        (replace(memory, default_target=0.8),),
    )


_PYTHON = ".tools/python-peers/bin/python"
LANGUAGES = {
    "rust": _rust(),
    "python": _python(),
    "node": _node(),
    "php": _php(),
    "dotnet": _dotnet(),
}
