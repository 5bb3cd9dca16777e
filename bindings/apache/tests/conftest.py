"""The servers that the tests share or start."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from apache import MPMS, ROOT, Apache, Everywhere, Maker

sys.path.append(str(ROOT / "bindings/python/tests"))
from servers import Servers

Scenario = Callable[[Apache], None]


@pytest.fixture(scope="session")
def redis() -> Iterator[Servers]:
    """A Redis that is always well."""
    with Servers("redis") as servers:
        yield servers


@pytest.fixture
def frail() -> Iterator[Servers]:
    """A Redis that this test may kill."""
    with Servers("redis") as servers:
        yield servers


@pytest.fixture
def prepare() -> Iterator[Maker]:
    """Takes `Apache`'s arguments, and gives one that lasts as long as the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **more: stack.enter_context(Apache(*arguments, **more))


@pytest.fixture
def serve(prepare: Maker) -> Maker:
    """The same, started."""
    return lambda *arguments, **more: prepare(*arguments, **more).start()


@pytest.fixture
def everywhere(redis: Servers) -> Everywhere:
    """Plays a scenario on each MPM and store, all at once, since most of it is waiting."""

    def play(scenario: Scenario, config: str, *modules: str, mpms: list[str] = MPMS) -> None:
        def play_on(mpm: str, url: str) -> None:
            with Apache(f"SluicegateStore {url}&on_error=raise\n{config}", modules, mpm) as apache:
                try:
                    scenario(apache.start())
                except Exception as error:
                    raise AssertionError(f"under {mpm}, on {url}") from error

        shared = "shared://${FOLDER}/limits?size=1MB&timeout=30s"
        cases = [(mpm, url) for mpm in mpms for url in (shared, redis.url())]
        with ThreadPoolExecutor(len(cases)) as pool:
            list(pool.map(lambda case: play_on(*case), cases))

    return play
