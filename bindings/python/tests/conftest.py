"""The stores that the tests run on, and the two ways to call one."""

import asyncio
import subprocess
import sys
import textwrap

import django_project  # noqa: F401
import pytest
from servers import Servers

from sluicegate import Store

LOCAL_URLS = {"memory": "memory://", "shared": "shared://{folder}/limits"}


@pytest.fixture(autouse=True)
def default_file(tmp_path, monkeypatch):
    """Keeps a test that names no store out of the user's own shared file."""
    path = tmp_path / "default"
    monkeypatch.setenv("SLUICEGATE_STORE", f"shared://{path}?size=1MB")
    return path


@pytest.fixture(scope="session")
def redis():
    """A Redis that is always well."""
    with Servers("redis") as servers:
        yield servers


@pytest.fixture(scope="session")
def memcached():
    """A Memcached that is always well."""
    with Servers("memcached") as servers:
        yield servers


@pytest.fixture
def frail():
    """A Redis that this test may freeze or kill."""
    with Servers("redis") as servers:
        yield servers


@pytest.fixture(params=[*LOCAL_URLS, "redis"])
def url(request, tmp_path):
    """A fresh store's URL, on real time. More options may follow after `&`."""
    if request.param not in LOCAL_URLS:
        return request.getfixturevalue(request.param).url()
    return LOCAL_URLS[request.param].format(folder=tmp_path) + "?size=1MB"


@pytest.fixture(params=["shared", "redis"])
def public_url(request, tmp_path):
    """A fresh store that other processes can open, and that outlasts a pause of any of them."""
    if request.param == "redis":
        return request.getfixturevalue("redis").url()
    return f"shared://{tmp_path}/limits?size=1MB&timeout=30s"


@pytest.fixture
def store(url):
    """A fresh store on a manual clock."""
    store = Store(f"{url}&clock=manual")
    store.set_time(1_800_000_000_000_000)
    return store


@pytest.fixture(params=["sync", "async"])
def call(request):
    """`call(owner, "consume", ...)` calls that function, or awaits its async form."""
    if request.param == "sync":
        yield lambda owner, name, *args, **kwargs: getattr(owner, name)(*args, **kwargs)
        return
    loop = asyncio.new_event_loop()
    yield lambda owner, name, *args, **kwargs: loop.run_until_complete(
        getattr(owner, f"{name}_async")(*args, **kwargs)
    )
    loop.close()


@pytest.fixture
def run_python():
    """Runs source in a new interpreter, checks its status, and returns the finished process."""

    def run(source, *args, status=0):
        command = [sys.executable, "-c", textwrap.dedent(source), *map(str, args)]
        process = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert process.returncode == status, process.stderr
        return process

    return run
