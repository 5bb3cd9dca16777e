"""The servers that the tests share or start."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

import pytest
from apache import ROOT, Apache, Maker

sys.path.append(str(ROOT / "bindings/python/tests"))
from servers import Servers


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
