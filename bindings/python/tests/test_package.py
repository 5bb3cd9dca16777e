"""The package as a user gets it."""

import os
import subprocess
import sys
from pathlib import Path

import sluicegate

ROOT = Path(__file__).parents[3]


def test_only_the_listed_names_are_public():
    assert dir(sluicegate) == sorted([*sluicegate.__all__, "__version__"])
    assert all(getattr(sluicegate, name).__doc__ for name in sluicegate.__all__)
    assert not hasattr(sluicegate, "Waiter")


def test_a_first_decision_imports_nothing_slow(run_python):
    source = """
        import sys

        slow = {"asyncio", "dataclasses", "inspect", "logging", "typing"}
        for name in slow:
            sys.modules.pop(name, None)
        from sluicegate import Limiter

        limiter = Limiter("api", "5/s")
        assert limiter.consume("a") and limiter.wait("a")
        print(sorted(slow & set(sys.modules)))
    """
    assert run_python(source).stdout == "[]\n"


def test_type_checkers_see_through_the_decorator_and_the_twins(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""
import asyncio
from sluicegate import InFlightLimiter, Lease, Limiter, Usage, consume_all

api = Limiter("api", "1/s", on_error="deny")

@api.limit(key=lambda user: user, wait=2)
async def greet(user: int) -> str:
    usage: list[Usage] = await api.usage_async(user)
    return consume_all([(api, user), (api, "all", usage[0].used)]).reason

async def main() -> None:
    await greet("ada")  # type: ignore[arg-type]
    api.consume(None)  # type: ignore[arg-type]
    api.consume("a").retry_after + 1  # type: ignore[operator]

async def log_in() -> str:
    async with api.attempt_async("a") as attempt:
        attempt.release()  # type: ignore[attr-defined]
        return attempt.decision.reason

async def download(slots: InFlightLimiter) -> Lease:
    async with slots.acquire_async("a") as lease:
        lease.retry_after  # type: ignore[attr-defined]
    return await asyncio.create_task(slots.acquire_async("a"))
""")
    command = [sys.executable, "-m", "mypy", "--strict", program]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_pip_installs_the_checkout(tmp_path, monkeypatch, run_python):
    # Stripping is a compiler flag, and all that differs from the build that `make` has just done.
    environment = os.environ | {"MATURIN_STRIP": "false"}
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", site, "."]
    subprocess.run(pip, cwd=ROOT, env=environment, check=True)

    monkeypatch.setenv("PYTHONPATH", str(site))
    source = """
        import sluicegate
        print(sluicegate.__file__, sluicegate.Limiter("api", "5/s").consume("a").remaining)
    """
    assert run_python(source).stdout == f"{site}/sluicegate/__init__.py 4\n"
    installed = {path.name for path in (site / "sluicegate").iterdir()}
    assert {"py.typed", "_native.pyi", "_native.abi3.so"} <= installed
    assert (site / f"sluicegate-{sluicegate.__version__}.dist-info/licenses/LICENSE").exists()
